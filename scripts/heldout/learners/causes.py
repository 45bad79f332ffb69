"""A hazard model for each kind of event, and the baseline that makes risks of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import FormulaSpec, ModelSpec
from heldout.errors import concerning
from heldout.learners.learner import LEARNERS, Developed, Learner
from heldout.outcomes.baseline import BaselineEstimator
from heldout.sample import Sample
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


class ByCause(Learner[FormulaSpec]):
    """Each cause has the same training rows, and so the same imputation and knots."""

    def __init__(self, sample: Sample, spec: FormulaSpec, final: bool = False) -> None:
        super().__init__(sample, spec, final)
        self.causes: dict[str, Learner[Any]] = {
            name: LEARNERS[type(spec)](
                replace(sample, outcome=outcome), replace(spec, fits_offsets=name != "event"), final
            )
            for name, outcome in sample.outcome.causes.items()
        }
        self.event = self.causes["event"]
        self.baseline = sample.outcome.baseline_estimator(sample.observed)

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
    model = replace(event.model, baseline=estimator(lps, event.weights), competing=None)
    if competing and competing.model.design.values == model.design.values:
        model = replace(model, competing=competing.model.coefficients)
    elif competing:  # each has its own trees
        own, (intercept, *theirs) = model.coefficients, competing.model.coefficients
        model = replace(
            model,
            design=model.design.joined(competing.model.design),
            coefficients=np.append(own, np.zeros(len(theirs))),
            competing=np.array([intercept, *np.zeros(len(own) - 1), *theirs]),
        )
    notes = replace(event.notes, competing=competing.notes if competing else None)
    return replace(event, model=model, notes=notes, competing=competing)


def learner_for(sample: Sample, spec: ModelSpec, final: bool = False) -> Learner[Any]:
    if sample.outcome.causes and isinstance(spec, FormulaSpec):
        return ByCause(sample, spec, final)
    return LEARNERS[type(spec)](sample, spec, final)
