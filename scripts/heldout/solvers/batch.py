"""Refit one model under a batch of row weights, all at once.

The batch starts from the solution for all rows and shares its curvature, so a step is two matrix
products. A member that this does not settle is handed back, to be fitted on its own.
"""

from functools import partial

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.families import RowFamily
from heldout.solvers.likelihood import Likelihood
from heldout.solvers.standardise import Standardised, clearly_independent, gram

# The root mean square change in the linear predictor at which to stop: on the logit scale, or in
# residual standard deviations.
REFIT_TOLERANCE = 3e-7
_CACHE_CELLS = 65_536


class SharedCurvature:
    """Only the small shifts from `beta` are worked out in single precision, on a design made
    orthonormal in double. Their rounding error stays below the tolerance.
    """

    def __init__(self, data: Standardised, beta: Floats) -> None:
        self.data, self.beta = data, beta
        n, lp = len(data.y), beta @ data.z
        local = data.likelihood.at(lp)
        self.whitener = np.linalg.inv(np.linalg.cholesky(gram(data.z, np.full(n, 1 / n))))
        z = self.whitener @ data.z
        self.inverse = np.linalg.inv(local.information(z) / n)
        # About twenty rows for each direction of the design, however few rows carry it.
        reach = np.cumsum(np.einsum("ji,ji->i", z, z)) / n
        self.witnesses = np.unique(np.searchsorted(reach, np.arange(0.025, len(z), 0.05)))
        self.witness_design = data.z[:, self.witnesses]
        residual = local.residual / data.weights
        self.unit = (float(np.std(residual)) or 1.0) if data.family.is_linear else 1.0
        self.z, self.lp, self.y, self.residual = (
            values.astype(np.float32) for values in (z, lp, data.y, residual / self.unit)
        )

    def refit(self, weights: Floats) -> tuple[Floats, Flags]:
        """For these counts: coefficients on the original scale, and which of them converged."""
        weights = weights * self.data.weights
        count, family = len(weights), self.data.family
        if isinstance(family, RowFamily):
            scores = partial(self._scores_by_row, family, weights.astype(np.float32))
        else:
            scores = partial(self._scores, [family.on(self.data.y, own) for own in weights])
        shift = np.zeros((count, len(self.beta)))
        totals, last = weights.sum(axis=1), np.full(count, np.inf)
        converged = np.zeros(count, bool)
        # Where a level is absent its coefficient would stay at the start, unnoticed.
        live = np.flatnonzero([self._has_full_rank(w) for w in weights])
        for _ in range(40):
            if not len(live):
                break
            step = scores(shift[live], live) @ self.inverse / totals[live, None]
            size = np.linalg.norm(step, axis=1)
            slow = (size > 0.7 * last[live]) | ~(size < 5)
            shift[live[~slow]] += step[~slow]
            converged[live], last[live] = size < REFIT_TOLERANCE, size
            live = live[~slow & ~converged[live]]
        return self.data.original(self.beta + self.unit * shift @ self.whitener), converged

    def _has_full_rank(self, weights: Floats) -> bool:
        """Full rank among the witnesses implies it for the whole resample."""
        return clearly_independent(gram(self.witness_design, weights[self.witnesses]))

    def _scores(self, likelihoods: list[Likelihood], shift: Floats, live: Ints) -> Floats:
        rows = shift.astype(np.float32) @ self.z
        for own, member in zip(rows, live, strict=True):
            own[:] = likelihoods[member].at(own + self.lp).residual
        return rows @ self.z.T

    def _scores_by_row(
        self, family: RowFamily, weights: Floats, shift: Floats, live: Ints
    ) -> Floats:
        """The same, a few rows at a time so that they stay in the cache."""
        members = slice(None) if len(live) == len(weights) else live
        total, step = np.zeros_like(shift), _CACHE_CELLS // len(weights)
        single, at_start = shift.astype(np.float32), not shift.any()
        for start in range(0, len(self.y), step):
            rows = slice(start, start + step)
            z = self.z[:, rows]
            residual: Floats
            if at_start:
                residual = self.residual[rows]
            elif family.is_linear:
                residual = self.residual[rows] - single @ z
            else:
                residual = self.y[rows] - family.mean(single @ z + self.lp[rows])
            total += (residual * weights[members, rows]) @ z.T
        return total
