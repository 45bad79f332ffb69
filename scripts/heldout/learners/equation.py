"""What the learners of an equation share: how its fit allows for missing predictors."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from typing import Self, TypeVar

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import RESAMPLE_IMPUTATIONS, FormulaSpec
from heldout.learners import marginal, multiple
from heldout.learners.formula import FormulaLearner
from heldout.learners.learner import Developed, Draw
from heldout.learners.prepared import Estimates, Prepared
from heldout.solvers.standardise import Standardised
from heldout.streams import Stream

Spec = TypeVar("Spec", bound=FormulaSpec)
# The sweeps of the chain between two imputations: for a model that is kept, and in a resample.
_FINAL_SPACING, _RESAMPLE_SPACING = 5, 2


class EquationLearner(FormulaLearner[Spec]):
    """Tuning and selection use each incomplete row's mean, which owes nothing to any outcome.

    The coefficients are then estimated again, allowing for the uncertainty of the missing values.
    """

    @abstractmethod
    def estimate(
        self, prepared: Prepared, counts: Floats, stream: Stream, in_batch: bool
    ) -> Estimates:
        """Return the first fit, with any tuning or selection."""

    @abstractmethod
    def refit(self, data: Standardised, previous: Estimates, tolerance: float) -> Estimates:
        """Return the fit to other values of the same columns, with the same penalty and terms."""

    def pooled(
        self, designs: Iterable[Prepared], each: list[Estimates], counts: Floats
    ) -> Estimates:
        """Return one fit from those to several imputations: their mean, as in Rubin's rules."""
        worst = max(each, key=lambda estimates: estimates.notes.irregular)
        return replace(worst, coefficients=np.mean([fit.coefficients for fit in each], axis=0))

    def fit_causes(
        self, learners: Sequence[Self], counts: Floats, stream: Stream, in_batch: bool = False
    ) -> list[Developed]:
        designs = [learners[0].prepare(counts)]
        designs += [learner.prepare(counts, designs[0]) for learner in learners[1:]]
        estimates = [
            learner.estimate(design, counts, stream, in_batch)
            for learner, design in zip(learners, designs, strict=True)
        ]
        completions = designs[0].completions
        if completions and counts[completions.rows].any():
            if self.spec.imputations:
                return self._by_multiple_imputation(learners, designs, estimates, counts, stream)
            if not self.sample.outcome.family.is_linear:  # there, the fit to the means is right
                return self._by_marginal_fit(learners, designs, estimates, counts, in_batch)
        fits = zip(learners, designs, estimates, strict=True)
        return [learner.developed(design, fit, counts) for learner, design, fit in fits]

    def developed(self, prepared: Prepared, estimates: Estimates, counts: Floats) -> Developed:
        """Return the model of these estimates, with its predictions for all rows."""
        model, alternatives = self.model(prepared, estimates.coefficients), None
        if prepared.uncertain:
            lp, alternatives = prepared.uncertain.predictors(model.coefficients)
        else:
            lp = prepared.predictor(estimates.coefficients)
        notes, tuning = estimates.notes, estimates.tuning
        return Developed(model, lp, counts, notes, tuning, alternatives=alternatives)

    def _by_marginal_fit(
        self,
        learners: Sequence[Self],
        designs: list[Prepared],
        estimates: list[Estimates],
        counts: Floats,
        in_batch: bool,
    ) -> list[Developed]:
        tolerance = marginal.REPLICATE_TOLERANCE if in_batch else marginal.TOLERANCE

        def cause(i: int) -> marginal.Cause:
            learner, design = learners[i], designs[i]

            def refit(x: Floats, offset: Floats) -> Floats:
                data = learner.standardised(design.with_values(x, offset), counts)
                estimates[i] = learner.refit(data, estimates[i], tolerance)
                return learner.model(design, estimates[i].coefficients).coefficients

            assert design.uncertain is not None
            start = learner.model(design, estimates[i].coefficients).coefficients
            return marginal.Cause(learner.sample, design.uncertain, start, refit)

        results = marginal.fit_marginal(list(map(cause, range(len(learners)))), counts, tolerance)
        return [
            replace(learner.developed(design, fit, counts), fitted_lp=lp)
            for learner, design, fit, (_, lp) in zip(
                learners, designs, estimates, results, strict=True
            )
        ]

    def _by_multiple_imputation(
        self,
        learners: Sequence[Self],
        designs: list[Prepared],
        estimates: list[Estimates],
        counts: Floats,
        stream: Stream,
    ) -> list[Developed]:
        count, spacing = self.spec.imputations, _FINAL_SPACING
        if not self.final:
            count, spacing = min(count, RESAMPLE_IMPUTATIONS), _RESAMPLE_SPACING
        chain = multiple.imputations(learners, designs, estimates, counts, stream, spacing)
        imputations = list(islice(chain, count))
        draws = [imputed.draw for imputed in imputations]
        return [
            learner.from_imputations(
                designs[i], draws, [imputed.estimates[i] for imputed in imputations], counts
            )
            for i, learner in enumerate(learners)
        ]

    def from_imputations(
        self, prepared: Prepared, draws: list[Draw], each: list[Estimates], counts: Floats
    ) -> Developed:
        """Return the pooled model of one cause, given the estimates from each imputation."""
        completed = partial(self.in_draw, prepared, counts)
        pooled, fitted_lp = self.pooled(map(completed, draws), each, counts), None
        if not self.sample.outcome.family.has_intercept:  # the baseline needs the mean hazards
            lps = (completed(draw).predictor(pooled.coefficients) for draw in draws)
            fitted_lp = reduce(np.logaddexp, lps) - np.log(len(draws))
        by_draw = [estimates.coefficients for estimates in each]
        developed = self.developed(prepared, pooled, counts)
        return replace(developed, draws=draws, by_draw=by_draw, fitted_lp=fitted_lp)
