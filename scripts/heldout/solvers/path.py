"""Follow the elastic net along a falling λ, for a batch of weight vectors together.

At each λ, the coefficients and the gradient are extrapolated from the last two, which gives a
first step for free. Proximal Newton steps follow. Each checks the optimality condition of every
column, and works on those that are in the model or that fail it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Flags, Floats, Ints, pieces
from heldout.solvers.held_signs import held_signs_step
from heldout.solvers.likelihood import Family, Local
from heldout.solvers.standardise import gram

# With this many rows a column, members are alike enough to share the first one's curvature.
_TALL = 8
_SHARED_STEPS = 5
# In a smaller design, picking out columns costs more than multiplying by them all.
_FEW_CELLS = 150_000
# A member that takes more steps than these gets a full Newton step after each, if its model has no
# more columns than those.
_QUICK_STEPS, _MOST_HASTENED = 60, 1000
_MOST_STEPS = 150
# Stands in for the standard deviation of a constant column, whose penalty then keeps it out.
_CONSTANT = 1e12


@dataclass(frozen=True)
class Visit:
    """At one λ, the last point at which the gradient was found."""

    lam: float
    beta: Floats
    gradient: Floats
    local: Local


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
        family: Family,
        unit_scale: bool = False,
        unpenalised: Flags | None = None,
    ) -> None:
        share = weights / weights.sum(axis=1, keepdims=True)
        self.z, self.family, self.members = z, family, len(weights)
        self.y, self.weights = y, weights
        self.by_row = np.ascontiguousarray(z.T) if self.members > 1 else z.T
        self.likelihood = family.on(y, weights, share.astype(z.dtype))
        self.least_curvature = 1e-6 * self.likelihood.weights
        scale = np.ones((self.members, len(z))) if unit_scale else spreads(z, share)[1]
        self.scale = scale.astype(z.dtype)
        self.scale[:, 0] = 0
        if unpenalised is not None:
            self.scale[unpenalised & (scale < _CONSTANT)] = 0
        # glmnet scales a continuous outcome to unit variance, which divides the ridge part.
        self.y_scale = (
            spreads(y[None], share)[1][:, 0] if family.is_linear else np.ones(self.members)
        )
        self.beta = np.array([family.null_start(len(z), y, w) for w in weights], z.dtype)
        # Every column that has been in any member's model.
        self.entered = np.arange(len(z)) == 0
        self.tall = len(y) >= _TALL * len(z)
        self.shared: tuple[Floats, Floats] | None = None
        self.moved = np.zeros(self.members)
        # Whether the latest λ was solved within the steps allowed.
        self.converged = True
        self.visited: list[Visit] = []

    def start_at(self, beta: Floats) -> None:
        self.beta[:] = beta
        self.entered |= beta != 0

    def solutions(
        self, alpha: float, lambdas: Iterable[float], tolerance: float
    ) -> Iterator[tuple[Ints, Floats]]:
        """For each λ, the columns that have entered and every member's coefficients for them.

        The first λ that does not converge is the last.
        """
        self.visited = []
        for lam in lambdas:
            self.solve(alpha, lam, tolerance)
            yield self.solution
            if not self.converged:
                return

    @property
    def solution(self) -> tuple[Ints, Floats]:
        columns = np.flatnonzero(self.entered)
        return columns, self.beta.take(columns, axis=1)

    def solve(self, alpha: float, lam: float, tolerance: float) -> None:
        penalty = lam * alpha, lam * (1 - alpha) / self.y_scale
        if len(self.visited) == 2 and self.visited[1].lam < 1.2 * lam:
            before, last = self.visited
            np.subtract(2 * last.beta, before.beta, out=self.beta)
            ahead = 2 * last.gradient - before.gradient
            self._step(ahead, last.local, penalty, np.ones(self.members, bool), tolerance, 0)
        self.visited = [*self.visited[-1:], Visit(lam, *self._minimise(penalty, tolerance))]

    def linear_predictors(self, beta: Floats) -> Floats:
        if self.z.size < _FEW_CELLS or 2 * np.count_nonzero(self.entered) > len(self.z):
            return product(beta, self.z)
        columns = np.flatnonzero(self.entered)
        return product(beta.take(columns, axis=1), self.z[columns])

    def _objective(self, beta: Floats, lp: Floats, penalty: tuple[float, Floats]) -> Floats:
        loss = self.likelihood.deviance(lp) / 2
        size = np.abs(beta[:, self.entered]) * self.scale[:, self.entered]
        return loss + penalty[0] * size.sum(axis=1) + penalty[1] * (size**2).sum(axis=1) / 2

    def _minimise(
        self, penalty: tuple[float, Floats], tolerance: float
    ) -> tuple[Floats, Floats, Local]:
        """Returns the last point at which the gradient was found, with it and the curvature."""
        todo, beta = np.ones(self.members, bool), self.beta
        safe = safe_lp = beta
        for step in range(_MOST_STEPS):
            lp = self.linear_predictors(beta)
            # Small steps are safe. After a large one, go halfway back if the objective rose.
            if step > 2 or (step and self.moved.max() > 1e-3):
                best = self._objective(safe, safe_lp, penalty)
                for _ in range(30):
                    worse = self._objective(beta, lp, penalty) > best + 1e-5 * (1 + best)
                    if not worse.any():
                        break
                    beta[worse], lp[worse] = (beta + safe)[worse] / 2, (lp + safe_lp)[worse] / 2
            local = self.likelihood.at(lp)
            gradient = product(local.residual, self.by_row)
            safe, safe_lp = beta.copy(), lp
            self._step(gradient, local, penalty, todo, tolerance, step)
            todo = todo & (self.moved >= tolerance)
            if not todo.any():
                break
            if step >= _QUICK_STEPS:
                self._hasten(penalty, todo)
        self.converged = not todo.any()
        return safe, gradient, local

    def _step(
        self,
        gradient: Floats,
        local: Local,
        penalty: tuple[float, Floats],
        todo: Flags,
        tolerance: float,
        step: int,
    ) -> None:
        from heldout.solvers.descent import descend  # Numba takes half a second to import

        if self.tall and (step < _SHARED_STEPS or self.members == 1):
            factor = self._shared_factor(local, renew=step >= _SHARED_STEPS)
            curvature = np.ones_like(self.beta)
        else:
            factor, curvature = self.z, np.maximum(local.curvature, self.least_curvature)
        state = self.beta, self.entered, self.moved
        descend(factor, curvature, gradient, self.scale, *penalty, todo, tolerance, *state)

    def _hasten(self, penalty: tuple[float, Floats], todo: Flags) -> None:
        """For the members that converge slowly, one at a time and in double precision."""
        for member in np.flatnonzero(todo):
            beta, weights = self.beta[member], self.weights[member]
            columns = np.flatnonzero(np.append(True, beta[1:] != 0))
            if len(columns) <= _MOST_HASTENED:
                z, start, scale = (
                    own[columns].astype(float) for own in (self.z, beta, self.scale[member])
                )
                likelihood = self.family.on(self.y, weights, weights / weights.sum())
                lasso, ridge = penalty[0] * scale, penalty[1][member] * scale**2
                beta[columns] = held_signs_step(z, likelihood, start, lasso, ridge)

    def _shared_factor(self, local: Local, renew: bool) -> Floats:
        """A square root of the first member's curvature, renewed once that has drifted."""
        rows = np.maximum(local.curvature[0], self.least_curvature[0])
        drift = np.abs(rows - self.shared[0]).sum() if self.shared else np.inf
        if self.shared is None or renew or drift > 0.12 * rows.sum():
            curvature = gram(self.z, rows)
            # Outweighs rounding where columns are redundant. It changes steps, not answers.
            curvature += 10 * np.finfo(self.z.dtype).eps * np.trace(curvature) * np.eye(len(self.z))
            self.shared = rows, np.linalg.cholesky(curvature).astype(self.z.dtype)
        return self.shared[1]


def product(batch: Floats, matrix: Floats) -> Floats:
    """BLAS multiplies twelve rows in little more than half the time that it takes for eleven."""
    if len(batch) < 4 or len(batch) % 4 == 0:
        return batch @ matrix
    return (np.concatenate([batch, batch[: -len(batch) % 4]]) @ matrix)[: len(batch)]


def spreads(z: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation under each row of weights that sum to 1."""
    mean, square = np.empty((2, len(z), len(share)))
    for own in pieces(len(z), max(1, 50_000 // z.shape[1])):
        piece = z[own].astype(float)
        mean[own] = piece @ share.T
        square[own] = np.square(piece, out=piece) @ share.T
    variance = square - mean**2
    sd = np.where(variance > 1e-12 * square, np.sqrt(np.abs(variance)), _CONSTANT)
    return mean.T, np.ascontiguousarray(sd.T)
