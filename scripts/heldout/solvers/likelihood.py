"""What the solvers ask of a likelihood. The first row of a design is always the intercept's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from heldout.arrays import Flags, Floats, Ints


class Local(ABC):
    """A likelihood's derivatives at one linear predictor, with the rows' weights in them."""

    # The score is the design times this.
    residual: Floats
    # Row weights whose Gram matrix is the information, or an upper bound on it.
    curvature: Floats

    @abstractmethod
    def information(self, z: Floats) -> Floats:
        """For one vector of weights."""

    def scores(self, z: Floats) -> Floats:
        """Each row's part in the score, as a column."""
        return z * self.residual

    def influence(self, z: Floats) -> Floats:
        """Of each row on each coefficient."""
        return np.linalg.pinv(self.information(z), hermitian=True) @ self.scores(z)


class Likelihood(ABC):
    """Of one response, under a vector of row weights or under each of a batch."""

    weights: Floats

    @abstractmethod
    def at(self, lp: Floats) -> Local: ...

    @abstractmethod
    def deviance(self, lp: Floats) -> Any:
        """In total: a number, or one for each of the batch."""

    @abstractmethod
    def null_lp(self) -> Floats:
        """The best linear predictor that is the same in every row."""

    @abstractmethod
    def separates(self, direction: Floats, floor: float) -> bool:
        """Whether no row's fit gets worse along a direction, so that no estimate exists."""

    @abstractmethod
    def at_alternatives(self, lp: Floats, rows: Ints, alternatives: Floats) -> Floats:
        """Return the log likelihood of some rows at other linear predictors, shape (rows, k).

        `lp` has the present linear predictor of all rows, from which any baseline hazard or
        residual variance is estimated. Constants are left out.
        """

    @abstractmethod
    def marginal(
        self,
        lp: Floats,
        rows: Ints,
        alternatives: Floats,
        weights: Floats,
        posterior: Callable[[], Floats],
    ) -> tuple[Floats, Floats]:
        """Reduce rows that have several possible linear predictors to rows that have one.

        `alternatives` and their probabilities `weights` have shape (rows, k), and `posterior`
        returns their probabilities given the outcome. The first result, shape (rows,), is the
        linear predictor that gives each row its right residual. The second, shape (rows, k), is
        each alternative's share in the derivative of the row's prediction.
        """

    def safe_length(self, lp: Floats, change: Floats) -> float:
        """Halve a long step until the deviance falls."""
        ceiling, length = (1 + 1e-12) * self.deviance(lp), 1.0
        while length > 1e-12 and self.deviance(lp + length * change) > ceiling:
            length /= 2
        return length


@dataclass(frozen=True)
class Family(ABC):
    # Whether the mean is the linear predictor. Then the outcome is standardised, and one step fits.
    is_linear: ClassVar[bool] = False
    # Without one, the first coefficient only centres the linear predictor.
    has_intercept: ClassVar[bool] = True

    @abstractmethod
    def on(self, y: Floats, counts: Floats, weights: Floats | None = None) -> Likelihood:
        """`counts` say how often each row was drawn, and `weights` what its copies weigh in all."""

    def sampled(self, sampling: Floats) -> "Family":
        """For rows whose `counts` will be given times these sampling weights."""
        return self

    def null_start(self, size: int, y: Floats, weights: Floats) -> Floats:
        """Coefficients to start from."""
        return np.zeros(size)

    @abstractmethod
    def held_out_deviance(
        self, betas: Floats, z: Floats, y: Floats, counts: Floats, held_out: Flags
    ) -> Floats:
        """As cv.glmnet has it, for each row of coefficients that were fitted to the other rows."""
