"""Regress the outcome on the linear predictor: the calibration intercept and slope."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.arrays import Floats, Ints, expit, logit
from heldout.measures.intervals import variance
from heldout.measures.ranked import Ranked
from heldout.solvers.newton import mean_and_variance, newton, null_start
from heldout.solvers.standardise import gram

_INTERCEPT_ALONE = np.array([True, False])


@dataclass(frozen=True)
class Recalibration:
    """Each fit is (intercept, slope), and NaN where it does not exist."""

    ranked: Ranked
    weights: Floats

    @cached_property
    def _centre(self) -> float:
        return float(self.ranked.lp[self.ranked.n // 2])

    @cached_property
    def _z(self) -> Floats:
        return np.array([np.ones(self.ranked.n), self.ranked.lp - self._centre])

    def _fit(self, free: np.ndarray | None) -> Floats:
        y, binary, weights = self.ranked.y, self.ranked.binary, self.weights
        beta = newton(self._z, y, weights, binary, np.array([self._centre, 1.0]), free)
        if beta is None and free is None:  # wild predictions make the identity a hopeless start
            beta = newton(self._z, y, weights, binary, null_start(2, y, weights, binary))
        return np.full(2, np.nan) if beta is None else beta - [beta[1] * self._centre, 0]

    @cached_property
    def intercept_only(self) -> Floats:
        """With the slope held at 1."""
        return self._fit(_INTERCEPT_ALONE)

    @cached_property
    def joint(self) -> Floats:
        return np.full(2, np.nan) if self.ranked.constant else self._fit(None)

    def variances(self, patient: Ints | None) -> tuple[float, float]:
        """Of the lone intercept and the slope: the regression's own, or a sandwich by patient."""
        found = []
        for (intercept, slope), z in ((self.intercept_only, self._z[:1]), (self.joint, self._z)):
            ranked = self.ranked
            if np.isnan(intercept) or ranked.n <= len(z):
                found.append(np.nan)
                continue
            mean, spread = mean_and_variance(intercept + slope * ranked.lp, ranked.binary)
            residual = ranked.y - mean
            inverse = np.linalg.pinv(gram(z, self.weights * spread), rcond=0, hermitian=True)
            if patient is not None:
                found.append(variance(inverse[-1] @ z * residual, patient))
            else:
                dispersion = 1 if ranked.binary else residual @ residual / (ranked.n - len(z))
                found.append(float(inverse[-1, -1] * dispersion))
        return found[0], found[1]

    def largest_gap(self) -> float:
        """The largest distance between a risk and its recalibrated value."""
        return float(np.abs(_RISKS - expit(self.joint[0] + self.joint[1] * _LOGITS)).max())


_RISKS = np.linspace(0, 1, 2001)
_LOGITS = np.concatenate([[-1e9], logit(_RISKS[1:-1]), [1e9]])
