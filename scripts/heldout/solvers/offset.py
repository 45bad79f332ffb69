"""A part of the linear predictor that is given, and not fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.likelihood import Family, Likelihood, Local
from heldout.solvers.newton import Failure, newton


@dataclass(frozen=True, eq=False)
class WithOffset(Family):
    """For the rows that `offset` belongs to. A linear model takes it from the outcome instead."""

    inner: Family
    offset: Floats

    @property
    def has_intercept(self) -> bool:  # type: ignore[override]
        return self.inner.has_intercept

    def on(self, y: Floats, counts: Floats, weights: Floats | None = None) -> Likelihood:
        return _Shifted(self, y, self.inner.on(y, counts, weights))

    def null_start(self, size: int, y: Floats, weights: Floats) -> Floats:
        return self.inner.null_start(size, y, weights)

    def held_out_deviance(
        self, betas: Floats, z: Floats, y: Floats, counts: Floats, held_out: Flags
    ) -> Floats:
        betas, z = np.column_stack([betas, np.ones(len(betas))]), np.vstack([z, self.offset])
        return self.inner.held_out_deviance(betas, z, y, counts, held_out)


def offset_of(family: Family) -> Any:
    return family.offset if isinstance(family, WithOffset) else 0.0


class _Shifted(Likelihood):
    def __init__(self, family: WithOffset, y: Floats, inner: Likelihood) -> None:
        self.family, self.y, self.inner, self.weights = family, y, inner, inner.weights
        self.offset = family.offset.astype(inner.weights.dtype, copy=False)

    def at(self, lp: Floats) -> Local:
        return self.inner.at(lp + self.offset)

    def deviance(self, lp: Floats) -> Any:
        return self.inner.deviance(lp + self.offset)

    def null_lp(self) -> Floats:
        start, ones = self.family.null_start(1, self.y, self.weights), np.ones((1, len(self.y)))
        found = newton(ones, self.y, self.weights, self.family, start)
        return (start if isinstance(found, Failure) else found) @ ones

    def at_alternatives(self, lp: Floats, rows: Ints, alternatives: Floats) -> Floats:
        shifted = alternatives + self.offset[rows, None]
        return self.inner.at_alternatives(lp + self.offset, rows, shifted)

    def marginal(
        self,
        lp: Floats,
        rows: Ints,
        alternatives: Floats,
        weights: Floats,
        posterior: Callable[[], Floats],
    ) -> tuple[Floats, Floats]:
        shifted = alternatives + self.offset[rows, None]
        reduced, shares = self.inner.marginal(lp + self.offset, rows, shifted, weights, posterior)
        return reduced - self.offset[rows], shares

    def separates(self, direction: Floats, floor: float) -> bool:
        return self.inner.separates(direction, floor)
