"""Maximum likelihood for one linear or logistic model, by Newton's method."""

from typing import Any

import numpy as np

from heldout.arrays import Flags, Floats, expit, logit, row_deviance
from heldout.solvers.standardise import gram


def mean_and_variance(lp: Floats, binary: bool) -> tuple[Floats, Any]:
    if not binary:
        return lp, 1.0
    risk = expit(lp)
    return risk, risk * (1 - risk)


def null_start(size: int, y: Floats, weights: Floats, binary: bool) -> Floats:
    """The model with an intercept alone, kept finite if every outcome is the same."""
    start = np.zeros(size)
    mean = (weights @ y + 0.5 * binary) / (weights.sum() + binary)
    start[0] = logit(mean) if binary else mean
    return start


def newton(
    z: Floats,
    y: Floats,
    weights: Floats,
    binary: bool,
    start: Floats,
    free: Flags | None = None,
    curvature: Floats | None = None,
    tolerance: float = 1e-10,
) -> Floats | None:
    """The estimates, or None if the outcome is separated and they don't exist.

    Coefficients that are not `free` keep their starting values. `curvature` is the information
    matrix near the start, if it is at hand; it is renewed whenever progress slows.
    """
    beta, step, last = start.copy(), np.zeros(len(z)), np.inf
    moving = np.arange(len(z)) if free is None else np.flatnonzero(free)
    lp = beta @ z
    for _ in range(150):
        mean, variance = mean_and_variance(lp, binary)
        fresh = curvature is None
        if curvature is None:
            curvature = gram(z, weights * variance)
        score = z @ (weights * (y - mean))
        try:
            step[moving] = np.linalg.solve(curvature[moving][:, moving], score[moving])
        except np.linalg.LinAlgError:
            return None
        change = step @ z
        size = max(change.max(), -change.min())
        # A fresh Newton step leaves an error of about its own size squared.
        if size < (tolerance**0.5 / 10 if fresh else tolerance * (1 + np.abs(beta).max())):
            return beta + step
        if not np.isfinite(size):
            return None
        if binary and size > 0.5:
            if _separates(change, y, weights, -1e-8 * size):
                return None
            length = _safe_length(lp, change, y, weights) if size > 1 else 1.0
            step, change = length * step, length * change
        beta += step
        lp += change
        cheap = len(z) <= 8
        if cheap or size > 0.2 * last or (binary and size > 0.5):
            curvature = None
        last = size
    return None


def _separates(direction: Floats, y: Floats, weights: Floats, floor: float) -> bool:
    """A direction along which no row's fit gets worse proves separation (Albert and Anderson)."""
    return bool(np.min(direction * (2 * y - 1), where=weights > 0, initial=np.inf) >= floor)


def _safe_length(lp: Floats, change: Floats, y: Floats, weights: Floats) -> float:
    """Halve a long step until the deviance falls."""
    ceiling, length = (1 + 1e-12) * (weights @ row_deviance(lp, y, True)), 1.0
    while length > 1e-12 and weights @ row_deviance(lp + length * change, y, True) > ceiling:
        length /= 2
    return length
