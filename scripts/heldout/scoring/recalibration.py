"""Regress the outcome on the linear predictor: the calibration intercept and slope."""

from functools import cached_property

import numpy as np

from heldout.arrays import Floats
from heldout.scoring.ranked import Ranked
from heldout.solvers.families import LOG_HAZARD
from heldout.solvers.newton import Failure, best_shift, newton
from heldout.solvers.standardise import gram


class Recalibration:
    """Each fit is (intercept, slope), and NaN where it does not exist."""

    def __init__(self, ranked: Ranked, weights: Floats) -> None:
        self.ranked, self.weights = ranked, weights
        self._lp, self._y, self._weights = ranked.condensed(weights)
        self._centre = float(ranked.lp[ranked.n // 2])
        self._z = self._design(self._lp)

    def _design(self, lp: Floats) -> Floats:
        return np.array([np.ones(len(lp)), lp - self._centre])

    def deviance(self, intercept: float = 0.0, slope: float = 1.0) -> float:
        lp = intercept + slope * self._lp
        return float(self._weights @ self.ranked.family.deviance(lp, self._y))

    @cached_property
    def intercept_only(self) -> Floats:
        """With the slope held at 1."""
        shift = best_shift(self._lp, self._y, self._weights, self.ranked.family)
        return np.array([shift, np.nan if np.isnan(shift) else 1.0])

    @property
    def slope(self) -> float:
        return float(self.joint[1])

    @cached_property
    def joint(self) -> Floats:
        data = self._z, self._y, self._weights, self.ranked.family
        # Wild predictions make the identity a hopeless start.
        flat = self.ranked.family.null_start(2, self._y, self._weights)
        for start in () if self.ranked.constant else (np.array([self._centre, 1.0]), flat):
            if not isinstance(beta := newton(*data, start), Failure):
                return beta - [beta[1] * self._centre, 0]
        return np.full(2, np.nan)

    def is_likelihood_fit(self, size: int) -> bool:
        """Whether the model's own variance holds for the lone intercept (1) or the slope (2).

        It does not for pseudo-values, which vary the more as more patients are censored.
        """
        return self.ranked.family != LOG_HAZARD

    def influence(self, size: int) -> tuple[Floats, float]:
        """Of the lone intercept (size 1) or the slope (2), with the model's variance for it."""
        ranked, (intercept, slope) = self.ranked, self.intercept_only if size == 1 else self.joint
        if np.isnan(intercept) or ranked.n <= size:
            return np.full(ranked.n, np.nan), np.nan
        z = self._design(ranked.lp)[:size]
        lp = intercept + slope * ranked.lp
        mean, spread = ranked.family.mean_and_variance(lp)
        residual = ranked.y - mean
        inverse = np.linalg.pinv(gram(z, self.weights * spread), rcond=0, hermitian=True)
        dispersion = ranked.family.dispersion(lp, residual, size)
        return inverse[-1] @ z * residual * self.weights, float(inverse[-1, -1] * dispersion)
