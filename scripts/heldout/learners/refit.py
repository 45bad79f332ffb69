"""Refit a regression under a batch of resamples, from its fit to all rows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from heldout.arrays import Floats, pieces
from heldout.formula.terms import is_learnt
from heldout.learners.formula import FormulaLearner
from heldout.learners.learner import Developed
from heldout.learners.prepared import Prepared
from heldout.solvers.batch import Changes, SharedCurvature
from heldout.solvers.standardise import Standardised

# With fewer rows, knots move so far between resamples that the shared curvature settles few.
STEADY_ROWS = 20_000
# How many values of the resamples' own columns are held at once.
_OWN_CELLS = 3_000_000


class Refitter:
    """For complete data. Only the columns with knots or scales are built anew for each resample."""

    def __init__(
        self, learner: FormulaLearner[Any], whole: Prepared, data: Standardised, fit: Developed
    ) -> None:
        self.learner, self.whole = learner, whole
        self.curvature = SharedCurvature(data, data.standard(fit.model.coefficients[: len(data.z)]))
        self.varying = np.flatnonzero(
            [
                value.op != "name" and any(is_learnt(part.factor) for part in kind.parts)
                for value, kind in zip(whole.design.values, whole.design.kinds, strict=True)
            ]
        )

    def refit(self, weights: Floats) -> Iterator[Developed | None]:
        """None for a resample that has to be fitted on its own."""
        if self.learner.prepares_alike:
            yield from self._with_same_columns(weights)
            return
        step = max(1, _OWN_CELLS // max(len(self.varying) * self.learner.sample.n, 1))
        for members in pieces(len(weights), step):
            yield from self._with_own_columns(weights[members])

    def _with_same_columns(self, weights: Floats) -> Iterator[Developed | None]:
        whole, (coefficients, converged) = self.whole, self.curvature.refit(weights)
        lps = coefficients[:, 1:] @ whole.x
        lps += coefficients[:, :1] if whole.offset is None else coefficients[:, :1] + whole.offset
        for beta, lp, own, settled in zip(coefficients, lps, weights, converged, strict=True):
            yield Developed(self.learner.model(whole, beta), lp, own) if settled else None

    def _with_own_columns(self, weights: Floats) -> Iterator[Developed | None]:
        each = {i: found for i, own in enumerate(weights) if (found := self._prepare(own))}
        fits: list[Developed | None] = [None] * len(weights)
        if each:
            changes = Changes.between(self.whole.x, self.varying, [own.x for own in each.values()])
            coefficients, converged = self.curvature.refit(weights[list(each)], changes)
            fixed = coefficients[:, 1:].copy()
            fixed[:, self.varying] = 0
            for (i, prepared), beta, lp, settled in zip(
                each.items(), coefficients, fixed @ self.whole.x, converged, strict=True
            ):
                if settled:
                    lp += beta[0] + beta[1:][self.varying] @ prepared.x
                    fits[i] = Developed(self.learner.model(prepared, beta), lp, weights[i])
        yield from fits

    def _prepare(self, counts: Floats) -> Prepared | None:
        """Its matrix has the varying columns alone. None if they can't replace the full fit's."""
        imputation, table = self.learner.completed(counts)[0], self.learner.sample.table
        design = self.learner.learnt_design(table, counts)
        if design.names != self.whole.design.names:
            return None
        x = design.only(self.varying).matrix(table, self.learner.sample.n)
        if not np.isfinite(x).all():
            return None
        return replace(self.whole, imputation=imputation, design=design, x=x)
