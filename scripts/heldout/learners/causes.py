"""A hazard model for each kind of event, and the baseline that makes risks of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from heldout.arrays import Floats
from heldout.config.models import ModelSpec
from heldout.errors import concerning
from heldout.learners.learner import LEARNERS, Developed, Learner
from heldout.outcomes.baseline import BaselineEstimator
from heldout.sample import Sample
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


class ByCause(Learner[ModelSpec]):
    """Each cause has the same training rows, and so the same imputation, knots and columns."""

    def __init__(self, sample: Sample, spec: ModelSpec, final: bool = False) -> None:
        super().__init__(sample, spec, final)
        self.causes: dict[str, Learner[Any]] = {
            name: LEARNERS[type(spec)](replace(sample, outcome=outcome), spec, final)
            for name, outcome in sample.outcome.causes.items()
        }
        self.event = self.causes["event"]
        self.baseline = sample.outcome.baseline_estimator(sample.y)

    def check(self) -> None:
        self.event.check()

    def check_cohort(self, cohort: Sample) -> None:
        self.event.check_cohort(cohort)

    def fit(self, weights: Floats, stream: Stream) -> Developed:
        return self.fit_many(weights[None], [stream])[0]

    def fit_many(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        each = (learner.fit_many(weights, streams) for learner in self.causes.values())
        return [with_baseline(self.baseline, *fits) for fits in zip(*each, strict=True)]

    def finish(self, developed: Developed) -> Developed:
        """A level in which nobody has a competing event is no reason to stop."""
        event, competing = self.event.finish(developed.of_event), developed.competing
        if competing and not competing.notes.separated:
            with concerning("for the competing events"):
                competing = self.causes["competing"].finish(competing)
        return replace(developed, tuning=event.tuning, competing=competing)

    @property
    def needs_replicates(self) -> bool:
        return self.event.needs_replicates

    @property
    def parameters(self) -> int:
        return self.event.parameters

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain import CausesExplanation

        fits = [developed.of_event, *([developed.competing] if developed.competing else [])]
        parts = {
            name: learner.explain(fit, None if replicates is None else replicates[:, [i]])
            for i, ((name, learner), fit) in enumerate(zip(self.causes.items(), fits, strict=True))
        }
        return CausesExplanation(self.sample, developed, parts)


def with_baseline(
    estimator: BaselineEstimator, event: Developed, competing: Developed | None = None
) -> Developed:
    lps = [event.lp, competing.lp] if competing else [event.lp]
    model = replace(
        event.model,
        baseline=estimator(lps, event.weights),
        competing=competing.model.coefficients if competing else None,
    )
    notes = replace(event.notes, competing=competing.notes if competing else None)
    return replace(event, model=model, notes=notes, competing=competing)


def learner_for(sample: Sample, spec: ModelSpec, final: bool = False) -> Learner[Any]:
    kind = ByCause if sample.outcome.causes and spec.by_cause else LEARNERS[type(spec)]
    return kind(sample, spec, final)
