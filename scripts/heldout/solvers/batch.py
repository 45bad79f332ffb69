"""Refit one model under a batch of row weights, all at once.

The batch starts from the solution for all rows and shares its curvature, so a step is two matrix
products. A member that this does not settle is handed back, to be fitted on its own.
"""

import numpy as np

from heldout.arrays import Flags, Floats, expit
from heldout.solvers.firth import leverages
from heldout.solvers.newton import mean_and_variance
from heldout.solvers.standardise import Standardised, gram, independent

# The root mean square change in the linear predictor at which to stop.
_TOLERANCE = 2e-8
_CACHE_CELLS = 32_768


class SharedCurvature:
    def __init__(self, data: Standardised, beta: Floats) -> None:
        self.data, self.beta = data, beta
        z, n = data.z, len(data.y)
        mean, variance = mean_and_variance(beta @ z, data.binary)
        self.residual = data.y - mean
        self.inverse = np.linalg.inv(gram(z, data.weights * variance / data.weights.sum()))
        self.metric = gram(z, np.full(n, 1 / n))
        # About twenty rows for each direction of the design, however few rows carry it.
        reach = np.cumsum(leverages(z, self.metric, np.full(n, 1 / n)))
        self.witnesses = np.unique(np.searchsorted(reach, np.arange(0.025, len(z), 0.05)))
        self.witness_design = z[:, self.witnesses]

    def refit(self, weights: Floats) -> tuple[Floats, Flags]:
        """Coefficients on the original scale, and which of them have converged."""
        count = len(weights)
        beta = np.tile(self.beta, (count, 1))
        totals, last = weights.sum(axis=1), np.full(count, np.inf)
        converged = np.zeros(count, bool)
        # Where a level is absent its coefficient would stay at the start, unnoticed.
        live = np.flatnonzero([self._has_full_rank(w) for w in weights])
        for iteration in range(40):
            if not len(live):
                break
            score = self._scores(beta[live], weights, live, at_start=iteration == 0)
            step = score @ self.inverse / totals[live, None]
            size = np.sqrt(np.abs(np.einsum("bj,bj->b", step @ self.metric, step)))
            slow = (size > 0.7 * last[live]) | ~(size < 5)
            beta[live[~slow]] += step[~slow]
            converged[live] = size < _TOLERANCE
            last[live] = size
            live = live[~slow & ~converged[live]]
        return self.data.original(beta), converged

    def _has_full_rank(self, weights: Floats) -> bool:
        """Full rank among the witnesses implies it for the whole resample."""
        return bool(independent(gram(self.witness_design, weights[self.witnesses])).all())

    def _scores(self, beta: Floats, weights: Floats, live: np.ndarray, at_start: bool) -> Floats:
        z, y = self.data.z, self.data.y
        members = slice(None) if len(live) == len(weights) else live
        total, step = np.zeros_like(beta), _CACHE_CELLS // len(weights)
        for start in range(0, len(y), step):
            rows = slice(start, start + step)
            if at_start:
                residual = weights[members, rows] * self.residual[rows]
            else:
                mean = beta @ z[:, rows]
                mean = expit(mean) if self.data.binary else mean
                residual = np.subtract(y[rows], mean, out=mean)
                residual *= weights[members, rows]
            total += residual @ z[:, rows].T
        return total
