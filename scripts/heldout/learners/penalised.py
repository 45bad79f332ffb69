"""Ridge, lasso and elastic net, with λ and α chosen by inner cross-validation."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import PenalisedSpec
from heldout.errors import UserError
from heldout.formula.terms import term_label
from heldout.learners import identify
from heldout.learners.formula import FormulaLearner, Prepared
from heldout.learners.learner import Developed, Notes, Penalty, learns
from heldout.learners.tuning import inner_folds, tune
from heldout.model.chained import Draw
from heldout.solvers.elastic_net import fit_at, on_first_copies
from heldout.solvers.standardise import Standardised
from heldout.streams import Purpose, Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation

# For a resample of one patient, from whom no slope can be learnt.
_NULL_LAMBDA = 1e12


@learns(PenalisedSpec)
class Penalised(FormulaLearner[PenalisedSpec]):
    def check_size(self, columns: int) -> None:
        if not columns:
            raise UserError("a penalty needs at least one predictor.")
        if set(self.terms) <= set(self.kept_terms(self.spec.keep)):
            raise UserError("keep: it leaves no term to penalise. Remove the penalty.")

    def standardised(self, prepared: Prepared, counts: Floats, *draws: Draw) -> Standardised:
        data = super().standardised(prepared, counts, *draws)
        if not self.spec.keep:
            return data
        kept = list(map(term_label, self.kept_terms(self.spec.keep)))
        return replace(data, unpenalised=np.append(False, np.isin(prepared.design.terms, kept)))

    def fit(self, weights: Floats, stream: Stream) -> Developed:
        prepared = self.prepare(weights)
        data = self.standardised(prepared, weights)
        alpha, lam = self.spec.alphas[0], self.spec.fixed_lambda or _NULL_LAMBDA
        start = tuning = None
        if self.spec.tuned and (fold := inner_folds(self.sample, weights, stream)[data.rows]).any():
            tuning = tune(self.spec, data, fold)
            alpha, lam = tuning.chosen.alpha, float(tuning.chosen.lambdas[tuning.index])
            start = tuning.chosen.beta(tuning.index, len(data.z))
        # Inner folds must not see imputations that were drawn with their outcomes.
        if draws := self.draws(prepared, weights, stream):
            data, start = self.standardised(prepared, weights, *draws), None
        beta, converged = fit_at(data, alpha, lam, start)
        # At the λ where a column is about to enter, rounding can leave a trace of it.
        beta[1:][np.abs(beta[1:]) < (1e-10 if alpha else 0)] = 0
        beta = on_first_copies(data, beta) if alpha == 1 else beta
        kept = [prepared.design.names[j] for j in np.flatnonzero(beta[1:])]
        notes = Notes(
            unconverged=not converged or (tuning is not None and tuning.cut_short),
            penalty=Penalty(lam, alpha, len(kept)),
            selected=kept if alpha else (),
        )
        return replace(
            self.developed(prepared, data.original(beta), weights, notes, tuning), draws=draws
        )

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
