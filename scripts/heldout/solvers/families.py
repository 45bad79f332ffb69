"""The families in which each row has a likelihood of its own."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from heldout.arrays import Flags, Floats, Ints, expit, logit
from heldout.solvers.likelihood import Family, Likelihood, Local
from heldout.solvers.standardise import gram


class RowFamily(Family):
    # A change in the linear predictor that matters in any data, or 0 if that depends on the units.
    lp_unit: ClassVar[float] = 1.0
    # cv.glmnet keeps held-out linear predictors within this.
    lp_limit: ClassVar[float] = math.inf

    @abstractmethod
    def mean(self, lp: Floats) -> Floats: ...

    @abstractmethod
    def link(self, mean: Any) -> Any: ...

    @abstractmethod
    def mean_and_variance(self, lp: Floats) -> tuple[Floats, Any]:
        """The variance is the derivative of the mean, but for the dispersion."""

    @abstractmethod
    def deviance(self, lp: Floats, y: Floats) -> Floats:
        """Of each row."""

    def dispersion(self, lp: Floats, residual: Floats, size: int) -> float:
        return 1.0

    def averaged(self, alternatives: Floats, weights: Floats) -> Floats:
        """Return the link of the mean prediction over the last axis, whose weights sum to 1."""
        mean = np.einsum("...k,...k->...", self.mean(alternatives), weights)
        return self.link(mean if self.is_linear else mean.clip(1e-300, 1 - 1e-15))

    def shares_of_slope(self, alternatives: Floats, weights: Floats) -> Floats:
        """Return each alternative's share in the derivative of the mean prediction, (rows, k)."""
        shares = weights * (self.mean_and_variance(alternatives)[1] + 1e-100)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def on(self, y: Floats, counts: Floats, weights: Floats | None = None) -> Likelihood:
        return _ByRow(self, y, counts if weights is None else weights)

    def null_start(self, size: int, y: Floats, weights: Floats) -> Floats:
        """Half a row of each outcome keeps it finite where all outcomes are the same."""
        return np.append(self.link((weights @ y + 0.5) / (weights.sum() + 1)), np.zeros(size - 1))

    def held_out_deviance(
        self, betas: Floats, z: Floats, y: Floats, counts: Floats, held_out: Flags
    ) -> Floats:
        lp = np.clip(betas @ z[:, held_out], -self.lp_limit, self.lp_limit)
        return self.deviance(lp, y[held_out].astype(lp.dtype)) @ counts[held_out]


class _RowLocal(Local):
    def __init__(self, residual: Floats, variance: Any, weights: Floats) -> None:
        self.residual, self._variance, self._weights = weights * residual, variance, weights

    @cached_property
    def curvature(self) -> Floats:  # type: ignore[override]
        return self._weights * self._variance

    def information(self, z: Floats) -> Floats:
        return gram(z, self.curvature)


@dataclass
class _ByRow(Likelihood):
    family: RowFamily
    y: Floats
    weights: Floats

    def __post_init__(self) -> None:
        self.y = self.y.astype(self.weights.dtype, copy=False)

    def at(self, lp: Floats) -> Local:
        mean, variance = self.family.mean_and_variance(lp)
        return _RowLocal(self.y - mean, variance, self.weights)

    def deviance(self, lp: Floats) -> Any:
        return np.einsum("...i,...i->...", self.weights, self.family.deviance(lp, self.y))

    def null_lp(self) -> Floats:
        mean = float(np.average(self.y, weights=self.weights))
        inside = mean if self.family.is_linear else min(max(mean, 1e-12), 1 - 1e-12)
        return np.full(len(self.y), self.family.link(inside))

    def separates(self, direction: Floats, floor: float) -> bool:
        """After Albert and Anderson (1984)."""
        gain = direction * (2 * self.y - 1)
        return bool(np.min(gain, where=self.weights > 0, initial=np.inf) >= floor)

    def at_alternatives(self, lp: Floats, rows: Ints, alternatives: Floats) -> Floats:
        variance = self.deviance(lp) / self.weights.sum() if self.family.is_linear else 1.0
        return self.family.deviance(alternatives, self.y[rows, None]) / (-2 * variance or -1)

    def marginal(
        self,
        lp: Floats,
        rows: Ints,
        alternatives: Floats,
        weights: Floats,
        posterior: Callable[[], Floats],
    ) -> tuple[Floats, Floats]:
        family = self.family
        return family.averaged(alternatives, weights), family.shares_of_slope(alternatives, weights)


class Gaussian(RowFamily):
    is_linear, lp_unit = True, 0.0

    def mean(self, lp: Floats) -> Floats:
        return lp

    def link(self, mean: Any) -> Any:
        return mean

    def mean_and_variance(self, lp: Floats) -> tuple[Floats, Any]:
        return lp, 1.0

    def deviance(self, lp: Floats, y: Floats) -> Floats:
        return (y - lp) ** 2

    def null_start(self, size: int, y: Floats, weights: Floats) -> Floats:
        return np.append(weights @ y / weights.sum(), np.zeros(size - 1))

    def dispersion(self, lp: Floats, residual: Floats, size: int) -> float:
        return float(residual @ residual / (len(residual) - size))


class Logistic(RowFamily):
    lp_limit = float(logit(1 - 1e-5))

    def mean(self, lp: Floats) -> Floats:
        return expit(lp)

    def link(self, mean: Any) -> Any:
        return logit(mean)

    def mean_and_variance(self, lp: Floats) -> tuple[Floats, Any]:
        risk = expit(lp)
        return risk, risk * (1 - risk)

    def deviance(self, lp: Floats, y: Floats) -> Floats:
        """In a form that stays finite at a risk of 0 or 1."""
        against = lp * (1 - 2 * y)
        return 2 * (np.maximum(against, 0) + np.log(1 + np.exp(-np.abs(lp))))


class LogHazard(RowFamily):
    """A risk by some time, on the scale of its log cumulative hazard: log(-log(1 - risk)).

    Fits make the residuals sum to 0, and not the binomial score. So the outcomes may be
    pseudo-values, which lie outside 0 and 1.
    """

    def mean(self, lp: Floats) -> Floats:
        return -np.expm1(-_hazard(lp))

    def link(self, mean: Any) -> Any:
        return np.log(-np.log1p(-mean))

    def mean_and_variance(self, lp: Floats) -> tuple[Floats, Any]:
        hazard = _hazard(lp)
        risk = -np.expm1(-hazard)
        return risk, hazard * (1 - risk)

    def deviance(self, lp: Floats, y: Floats) -> Floats:
        return -2 * (y * np.log(self.mean(lp)) - (1 - y) * _hazard(lp))

    def dispersion(self, lp: Floats, residual: Floats, size: int) -> float:
        risk, slope = self.mean_and_variance(lp)
        return float(risk @ (1 - risk) / (slope.sum() or np.nan))

    def on(self, y: Floats, counts: Floats, weights: Floats | None = None) -> Likelihood:
        return _WithShortSteps(self, y, counts if weights is None else weights)


def _hazard(lp: Floats) -> Floats:
    return np.exp(lp.clip(-700, 5))


class _WithShortSteps(_ByRow):
    def safe_length(self, lp: Floats, change: Floats) -> float:
        """The deviance is not what is minimised, so it can't judge a step."""
        return 1 / max(float(np.quantile(np.abs(change), 0.9)), 1)


GAUSSIAN, LOGISTIC, LOG_HAZARD = Gaussian(), Logistic(), LogHazard()
