"""A hazard model for each kind of event, and the baseline that makes risks of them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import FormulaSpec, ModelSpec
from heldout.errors import concerning
from heldout.imputation.uncertain_design import UncertainDesign
from heldout.learners.formula import FormulaLearner
from heldout.learners.learner import LEARNERS, Developed, Learner
from heldout.learners.marginal import Cause, fit_marginal
from heldout.outcomes.baseline import BaselineEstimator
from heldout.sample import Sample
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


class ByCause(Learner[FormulaSpec]):
    """Each cause has the same training rows, and so the same imputation and knots."""

    def __init__(self, sample: Sample, spec: FormulaSpec, final: bool = False) -> None:
        super().__init__(sample, spec, final)
        kind = LEARNERS[type(spec)]
        assert issubclass(kind, FormulaLearner)
        self.causes: dict[str, FormulaLearner[Any]] = {
            name: kind(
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
        learners = list(self.causes.values())
        each: Iterable[Sequence[Developed]]
        if self.event.incomplete:
            each = (
                self.event.fit_causes(learners, counts, stream, in_batch=len(weights) > 1)
                for counts, stream in zip(weights, streams, strict=True)
            )
        else:
            each = zip(*(learner.fit_many(weights, streams) for learner in learners), strict=True)
        samples = [learner.sample for learner in learners]
        return [with_baseline(self.baseline, samples, fits) for fits in each]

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


def _fitted_predictors(samples: Sequence[Sample], fits: Sequence[Developed]) -> list[Floats]:
    """Return, for each cause, the linear predictor by which each row counts in the risk sets."""
    if fits[0].fitted_lp is not None or fits[0].alternatives is None:
        return [fit.lp if fit.fitted_lp is None else fit.fitted_lp for fit in fits]
    causes = [
        Cause(sample, UncertainDesign.of_predictor(fit.lp, fit.alternatives), np.array([0.0, 1.0]))
        for sample, fit in zip(samples, fits, strict=True)
        if fit.alternatives
    ]
    return [lp for _, lp in fit_marginal(causes, fits[0].weights)]


def with_baseline(
    estimator: BaselineEstimator, samples: Sequence[Sample], fits: Sequence[Developed]
) -> Developed:
    """Return one model from the fit for each cause, whose own sample is given."""
    event, competing = fits[0], fits[1] if len(fits) > 1 else None
    baseline = estimator(_fitted_predictors(samples, fits), event.weights)
    model = replace(event.model, baseline=baseline, competing=None)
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
