"""95% intervals and tests from influence values, counting patients where rows share one.

A measure's influence values sum to its error, to first order. Their squares therefore sum to its
variance, once the rows of each patient have been added up.
"""

import math
from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints, Z


def of_mean(values: Floats, weights: Floats | float = 1.0) -> Floats:
    """The influence values of a mean, scaled to give its unbiased variance. Weights average 1."""
    if (n := len(values)) < 2:
        return np.full(n, np.nan)
    return weights * (values - np.mean(weights * values)) / math.sqrt(n * (n - 1))


def variance(influence: Floats, patient: Ints | None) -> float:
    if patient is None:
        return float(influence @ influence)
    totals, n = np.bincount(patient, influence), len(influence)
    count = np.count_nonzero(np.bincount(patient))
    return float(totals @ totals * count / (count - 1) * (n - 1) / n) if count > 1 else np.nan


def guarded_variance(influence: Floats, patient: Ints | None) -> float:
    """Larger where a few patients make most of it: it is then itself unsure, and often too low."""
    squares = (influence if patient is None else np.bincount(patient, influence)) ** 2
    if not (total := squares.sum()) > 0:
        return variance(influence, patient)
    return variance(influence, patient) * (1 + 3 * float(np.sum((squares / total) ** 2)))


def design_effect(values: Floats, patient: Ints | None) -> float:
    """How many rows are worth one independent row, for the mean of these values."""
    if patient is None:
        return 1.0
    if np.ptp(values) == 0:  # nothing shows how alike a patient's rows are, so assume the worst
        return float((np.bincount(patient) ** 2).sum() / len(patient))
    influence = of_mean(values)
    ratio = variance(influence, patient) / variance(influence, None)
    return max(ratio, 1.0) if np.isfinite(ratio) else float(len(values))


def mean_and_worth(
    values: Floats, weights: Floats, patient: Ints | None
) -> tuple[float, float, float]:
    """The mean and the variance of values, and how many plain rows would give as precise a mean."""
    share = weights / weights.sum()
    mean = float(share @ values) if np.ptp(values) else float(values[0])
    spread, residual = float(share @ (values - mean) ** 2), share * (values - mean)
    worth = spread / (residual @ residual) if spread else 1 / (share @ share)
    return mean, spread, float(worth / design_effect(residual, patient))


def wilson(share: Any, n: Any) -> tuple[Any, Any]:
    """Wilson's (1927) score interval for a proportion."""
    centre, reach = share + Z**2 / (2 * n), Z * np.sqrt((share * (1 - share) + Z**2 / (4 * n)) / n)
    lower, upper = ((centre + side * reach) / (1 + Z**2 / n) for side in (-1, 1))
    return np.where(share == 0, 0.0, lower), np.where(share == 1, 1.0, upper)
