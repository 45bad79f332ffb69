"""Refit one model under a batch of row weights, all at once.

The batch starts from the solution for all rows and shares its curvature, so a step is two matrix
products. A member that this does not settle is handed back, to be fitted on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints, pieces
from heldout.solvers.families import RowFamily
from heldout.solvers.standardise import Standardised, clearly_independent, gram

# The root mean square change in the linear predictor at which to stop: on the logit scale, or in
# residual standard deviations.
REFIT_TOLERANCE = 3e-7
_CACHE_CELLS = 65_536

# From some members' changes in the linear predictor of some rows, their weighted residuals.
_Residuals = Callable[[Floats, Ints | slice, slice], Floats]


@dataclass(frozen=True)
class Changes:
    """How each member's own knots or scales alter some columns of the full fit's design."""

    # Counted with the intercept.
    columns: Ints
    # By member, column and row, in the data's units.
    differences: Floats

    @classmethod
    def between(cls, x: Floats, varying: Ints, own: list[Floats]) -> Self:
        differences = np.empty((len(own), len(varying), x.shape[1]), np.float32)
        for position, column in enumerate(varying):
            for member, values in enumerate(own):
                np.subtract(values[position], x[column], out=differences[member, position])
        return cls(varying + 1, differences)


class SharedCurvature:
    """Only the small shifts from `beta` are worked out in single precision, on a design made
    orthonormal in double. Their rounding error stays below the tolerance.
    """

    def __init__(self, data: Standardised, beta: Floats) -> None:
        # The design is kept in single precision alone.
        self.data, self.beta = replace(data, z=np.empty((len(data.z), 0))), beta
        n, lp = len(data.y), beta @ data.z
        local = data.likelihood.at(lp)
        self.whitener = np.linalg.inv(np.linalg.cholesky(gram(data.z, np.full(n, 1 / n))))
        self.z = z = np.empty(data.z.shape, np.float32)
        for rows in pieces(n, max(1024, _CACHE_CELLS // len(z))):
            z[:, rows] = self.whitener @ data.z[:, rows]
        self.inverse = np.linalg.inv(local.information(z) / n)
        # About twenty rows for each direction of the design, however few rows carry it.
        reach = np.cumsum(np.einsum("ji,ji->i", z, z), dtype=float) / n
        self.witnesses = np.unique(np.searchsorted(reach, np.arange(0.025, len(z), 0.05)))
        self.witness_design = data.z[:, self.witnesses]
        residual = local.residual / data.weights
        self.unit = (float(np.std(residual)) or 1.0) if data.family.is_linear else 1.0
        self.lp, self.y, self.residual = (
            values.astype(np.float32) for values in (lp, data.y, residual / self.unit)
        )

    def refit(self, weights: Floats, changes: Changes | None = None) -> tuple[Floats, Flags]:
        """For these counts: coefficients on the original scale, and which of them converged."""
        if (self.data.weights != 1).any():  # sampling weights
            weights = weights * self.data.weights
        count, residuals = len(weights), self._residuals(weights)
        shift = np.zeros((count, len(self.beta)))
        totals, last = weights.sum(axis=1), np.full(count, np.inf)
        converged = np.zeros(count, bool)
        # Where a level is absent its coefficient would stay at the start, unnoticed.
        live = np.flatnonzero([self._has_full_rank(weights, changes, i) for i in range(count)])
        for _ in range(40):
            if not len(live):
                break
            members = slice(None) if len(live) == count else live
            scores = self._scores(residuals, changes, shift[live], members)
            step = scores @ self.inverse / totals[live, None]
            size = np.linalg.norm(step, axis=1)
            slow = (size > 0.7 * last[live]) | ~(size < 5)
            shift[live[~slow]] += step[~slow]
            converged[live], last[live] = size < REFIT_TOLERANCE, size
            live = live[~slow & ~converged[live]]
        return self.data.original(self.beta + self.unit * shift @ self.whitener), converged

    def _has_full_rank(self, weights: Floats, changes: Changes | None, member: int) -> bool:
        """Full rank among the witnesses implies it for the whole resample."""
        z = self.witness_design
        if changes:
            z, moved = z.copy(), changes.differences[member][:, self.witnesses]
            z[changes.columns] += moved / self.data.sd[changes.columns - 1, None]
        return clearly_independent(gram(z, weights[member, self.witnesses]))

    def _residuals(self, weights: Floats) -> _Residuals:
        family, single = self.data.family, weights.astype(np.float32)
        if not isinstance(family, RowFamily):
            likelihoods = np.array([family.on(self.data.y, own) for own in weights], object)

        def residuals(moved: Floats, members: Ints | slice, rows: slice) -> Floats:
            if family.is_linear:
                return (self.residual[rows] - moved) * single[members, rows]
            moved += self.lp[rows]
            if isinstance(family, RowFamily):
                return (self.y[rows] - family.mean(moved)) * single[members, rows]
            for own, likelihood in zip(moved, likelihoods[members], strict=True):
                own[:] = likelihood.at(own).residual
            return moved

        return residuals

    def _scores(
        self, residuals: _Residuals, changes: Changes | None, shift: Floats, members: Ints | slice
    ) -> Floats:
        """Where rows are independent, a few at a time so that they stay in the cache."""
        n, total, single = len(self.y), np.zeros_like(shift), shift.astype(np.float32)
        step = _CACHE_CELLS // max(len(shift), 16) if isinstance(self.data.family, RowFamily) else n
        if changes:
            to_own = self.whitener[:, changes.columns] / self.data.sd[changes.columns - 1]
            at_start = self.beta[changes.columns] / self.data.sd[changes.columns - 1] / self.unit
            slopes = (at_start + shift @ to_own).astype(np.float32)
        for rows in pieces(n, step):
            z = self.z[:, rows]
            moved = single @ z
            if changes:
                differences = changes.differences[members, :, rows]
                moved += np.vecmat(slopes, differences)
            residual = residuals(moved, members, rows)
            total += residual @ z.T
            if changes:
                total += np.matvec(differences, residual) @ to_own.T
        return total
