"""Follow the elastic net along a falling λ, for a batch of weight vectors together.

Each λ starts from an extrapolation of the last two solutions and takes proximal Newton steps.
Strong rules (Tibshirani et al. 2012) choose the columns to work on, and a check of every column's
optimality condition confirms the choice.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints, row_deviance
from heldout.solvers.newton import mean_and_variance, null_start
from heldout.solvers.standardise import gram

# With this many rows a column, members are alike enough to share the first one's curvature.
_TALL = 8
_SHARED_STEPS = 6
_MOST_STEPS = 300
_NEVER_ENTERS = 1e12


class PathSolver:
    """Minimise mean loss + λ(α Σ s|β| + (1 - α) Σ (sβ)²/2) for each row of `weights`.

    s is the column's standard deviation under that row's weights, unless `unit_scale` is set.
    Arithmetic runs in the precision of `z`.
    """

    def __init__(
        self,
        z: Floats,
        y: Floats,
        weights: Floats,
        binary: bool,
        tolerance: float,
        unit_scale: bool = False,
    ) -> None:
        share = weights / weights.sum(axis=1, keepdims=True)
        self.z, self.binary, self.tolerance = z, binary, tolerance
        self.y, self.share = y.astype(z.dtype), share.astype(z.dtype)
        self.scale = np.ones((len(share), len(z))) if unit_scale else spreads(z, share)[1]
        self.scale[:, 0] = 0
        self.inverse_scale = (1 / np.where(self.scale > 0, self.scale, 1)).astype(z.dtype)
        # glmnet scales a continuous outcome to unit variance, which divides the ridge part.
        self.y_scale = np.ones((len(share), 1)) if binary else spreads(y[None], share)[1]
        self.null = np.array([null_start(len(z), y, w, binary) for w in weights])
        self.tall = len(y) >= _TALL * len(z)
        self.shared: tuple[Any, Floats] | None = None

    def solutions(
        self, alpha: float, lambdas: Iterable[float], start: Floats | None = None
    ) -> Iterator[tuple[Ints, Floats]]:
        """For each λ, the columns in play and every member's coefficients for them."""
        beta = (self.null if start is None else start).copy()
        earlier, columns = beta.copy(), np.flatnonzero(beta.any(axis=0))
        pull = self._pull(self._residual(beta[:, columns], self.z[columns])[0])
        previous = None
        for lam in lambdas:
            working = self.tall | (pull > alpha * (2 * lam - (previous or lam)))
            working[columns] = working[0] = True
            columns = np.flatnonzero(working)
            now, before = beta[:, columns], earlier[:, columns]
            ahead = now + (now - before) * (previous is not None and previous < 1.2 * lam)
            earlier[:, columns], beta[:, columns] = now, np.where(ahead * now > 0, ahead, 0)
            while True:
                beta[:, columns], residual = self._minimise(beta, columns, alpha, lam)
                if len(columns) == len(self.z):
                    break
                pull = self._pull(residual)
                missed = (pull > alpha * lam) & ~working
                if not missed.any():
                    break
                working |= missed
                columns = np.flatnonzero(working)
            columns = columns[(beta[:, columns] != 0).any(axis=0) | (columns == 0)]
            earlier[:, np.setdiff1d(np.flatnonzero(working), columns, assume_unique=True)] = 0
            previous = lam
            yield columns, beta[:, columns]

    def linear_predictor(self, columns: Ints, beta: Floats) -> Floats:
        if self.tall:  # cheaper than copying the columns
            beta, columns = np.bincount(columns, beta, len(self.z)), np.s_[:]
        return (beta.astype(self.z.dtype) @ self.z[columns]).astype(float)

    def _residual(self, beta: Floats, z: Floats) -> tuple[Floats, Floats, Any]:
        lp = beta.astype(z.dtype) @ z
        mean, variance = mean_and_variance(lp, self.binary)
        return self.share * (self.y - mean), lp, variance

    def _pull(self, residual: Floats) -> Floats:
        """Each column's largest gradient among the members, on the scale of λα."""
        gradient = np.abs(residual @ self.z.T)
        gradient *= self.inverse_scale
        return gradient.max(axis=0)

    def _minimise(
        self, full: Floats, columns: Ints, alpha: float, lam: float
    ) -> tuple[Floats, Floats]:
        from heldout.solvers.descent import descend  # Numba takes half a second to import

        z = self.z if len(columns) == len(self.z) else self.z[columns]
        beta, scale = full.take(columns, axis=1), self.scale.take(columns, axis=1)
        l1 = lam * alpha * scale + _NEVER_ENTERS * (scale == _NEVER_ENTERS)
        l2 = lam * (1 - alpha) * scale**2 / self.y_scale
        todo, moved = np.ones(len(beta), bool), np.zeros(len(beta))
        best, safe = np.full(len(beta), np.inf), beta.copy()

        def objective(beta: Floats, lp: Floats) -> Floats:
            loss = np.einsum("fi,fi->f", self.share, row_deviance(lp, self.y, self.binary)) / 2
            return loss + (l1 * np.abs(beta) + l2 * beta**2 / 2).sum(axis=1)

        for step in range(_MOST_STEPS):
            residual, lp, variance = self._residual(beta, z)
            stepping = todo
            # Small steps are safe. After a large one, go halfway back if the objective rose.
            if step > 1 or moved.max() > 1e-3:
                if np.isinf(best).all():
                    best = objective(safe, self._residual(safe, z)[1])
                reached = objective(beta, lp)
                worse = todo & ~(reached <= best + 1e-5 * (1 + best))
                beta[worse] = (beta[worse] + safe[worse]) / 2
                best[~worse], safe[~worse] = reached[~worse], beta[~worse]
                stepping = todo & ~worse
            if self.tall and (step < _SHARED_STEPS or len(beta) == 1):
                factor = self._shared_factor(variance, renew=step >= _SHARED_STEPS)
                curvature = np.ones((len(beta), len(z)), z.dtype)
            else:
                factor, curvature = z, self.share * np.maximum(variance, z.dtype.type(1e-6))
            descend(factor, curvature, residual @ z.T, beta, l1, l2, stepping, self.tolerance, moved)
            todo = todo & ~(stepping & (moved < self.tolerance))
            if not todo.any():
                break
        return beta, residual

    def _shared_factor(self, variance: Any, renew: bool) -> Floats:
        """A Cholesky factor of the first member's curvature, renewed once that has drifted."""
        variance = np.maximum(variance[0], 1e-6) if self.binary else np.ones(1, self.z.dtype)
        if self.shared is None or renew or np.abs(variance - self.shared[0]).sum() > 0.05 * variance.sum():
            curvature = gram(self.z, self.share[0] * variance)
            jitter = 100 * np.finfo(self.z.dtype).eps * np.trace(curvature) / len(curvature)
            try:
                factor = np.linalg.cholesky(curvature + jitter * np.eye(len(curvature)))
            except np.linalg.LinAlgError:
                values, vectors = np.linalg.eigh(curvature)
                factor = vectors * np.sqrt(np.maximum(values, jitter))
            self.shared = variance, np.ascontiguousarray(factor, self.z.dtype)
        return self.shared[1]


def spreads(z: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation under each row of weights that sum to 1."""
    mean, square = np.zeros((2, len(share), len(z)))
    step = max(256, 1_000_000 // len(z))
    for start in range(0, share.shape[1], step):
        piece, part = z[:, start : start + step].astype(float), share[:, start : start + step]
        mean += part @ piece.T
        square += part @ (piece * piece).T
    variance = square - mean**2
    return mean, np.where(variance > 1e-12 * square, np.sqrt(np.abs(variance)), _NEVER_ENTERS)
