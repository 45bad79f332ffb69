"""Ridge, lasso and elastic net, with λ and α chosen by inner cross-validation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import PenalisedSpec
from heldout.errors import UserError
from heldout.formula.terms import term_label
from heldout.learners import identify
from heldout.learners.equation import EquationLearner
from heldout.learners.learner import Developed, Notes, Penalty, learns
from heldout.learners.prepared import Estimates, Prepared
from heldout.learners.tuning import Tuning, inner_folds, tune
from heldout.solvers.elastic_net import fit_at, on_first_copies
from heldout.solvers.standardise import Standardised
from heldout.streams import Purpose, Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation

# For a resample of one patient, from whom no slope can be learnt.
_NULL_LAMBDA = 1e12


@learns(PenalisedSpec)
class Penalised(EquationLearner[PenalisedSpec]):
    def check_size(self, columns: int) -> None:
        if not columns:
            raise UserError("a penalty needs at least one predictor.")
        if set(self.terms) <= set(self.kept_terms(self.spec.keep)):
            raise UserError("keep: it leaves no term to penalise. Remove the penalty.")

    def standardised(self, prepared: Prepared, counts: Floats, *more: Prepared) -> Standardised:
        data = super().standardised(prepared, counts, *more)
        if not self.spec.keep:
            return data
        kept = list(map(term_label, self.kept_terms(self.spec.keep)))
        return replace(data, unpenalised=np.append(False, np.isin(prepared.design.terms, kept)))

    def estimate(
        self, prepared: Prepared, counts: Floats, stream: Stream, in_batch: bool
    ) -> Estimates:
        data = self.standardised(prepared, counts)
        alpha, lam = self.spec.alphas[0], self.spec.fixed_lambda or _NULL_LAMBDA
        start = tuning = None
        if self.spec.tuned and (fold := inner_folds(self.sample, counts, stream)[data.rows]).any():
            tuning = tune(self.spec, data, fold)
            alpha, lam = tuning.chosen.alpha, float(tuning.chosen.lambdas[tuning.index])
            start = tuning.chosen.beta(tuning.index, len(data.z))
        return _fitted(data, alpha, lam, start, tuning)

    def refit(self, data: Standardised, previous: Estimates, tolerance: float) -> Estimates:
        penalty, start = previous.notes.penalty, data.standard(previous.coefficients)
        assert penalty is not None
        return _fitted(data, penalty.alpha, penalty.lam, start, previous.tuning)

    def pooled(
        self, designs: Iterable[Prepared], each: list[Estimates], counts: Floats
    ) -> Estimates:
        """Return one fit to the stacked imputations, as a mean of lassos would keep too much."""
        first, *others = designs
        return self.refit(self.standardised(first, counts, *others), each[-1], 0)

    def developed(self, prepared: Prepared, estimates: Estimates, counts: Floats) -> Developed:
        developed, penalty = super().developed(prepared, estimates, counts), estimates.notes.penalty
        if not (penalty and penalty.alpha):
            return developed
        kept = [prepared.design.names[j] for j in np.flatnonzero(estimates.coefficients[1:])]
        return replace(developed, notes=replace(developed.notes, selected=kept))

    def finish(self, developed: Developed) -> Developed:
        if developed.tuning and not developed.notes.unconverged:
            return developed
        prepared = self.prepare(developed.weights)
        data = self.standardised(prepared, developed.weights)
        if developed.notes.unconverged:
            identify.refuse_extreme_value(data, prepared.design)
            identify.refuse_unconverged()
        # With a fixed λ the path is only drawn, so its folds don't follow the seed.
        fold = inner_folds(self.sample, developed.weights, (0, Purpose.FULL_FIT))
        return replace(developed, tuning=tune(self.spec, data, fold[data.rows]))

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain import PenalisedExplanation

        return PenalisedExplanation(self, developed)


def _fitted(
    data: Standardised, alpha: float, lam: float, start: Floats | None, tuning: Tuning | None
) -> Estimates:
    """Return the fit at one λ. `start` is on the standardised scale."""
    beta, converged = fit_at(data, alpha, lam, start)
    # At the λ where a column is about to enter, rounding can leave a trace of it.
    beta[1:][np.abs(beta[1:]) < (1e-10 if alpha else 0)] = 0
    beta = on_first_copies(data, beta) if alpha == 1 else beta
    notes = Notes(
        unconverged=not converged or (tuning is not None and tuning.cut_short),
        penalty=Penalty(lam, alpha, int(np.count_nonzero(beta[1:]))),
    )
    return Estimates(data.original(beta), notes, tuning)
