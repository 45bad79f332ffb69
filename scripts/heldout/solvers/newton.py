"""Maximum likelihood for one model, by Newton's method."""

from enum import Enum, auto

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.solvers.families import RowFamily
from heldout.solvers.likelihood import Family

_MOST_STEPS = 150
# No finite estimates spread the log odds or log hazards of most patients as widely as this.
_DIVERGED = 30


class Failure(Enum):
    # The estimates don't exist.
    SEPARATED = auto()
    # They were not found, within the steps allowed or the precision at hand.
    STALLED = auto()


def newton(
    z: Floats,
    y: Floats,
    weights: Floats,
    family: Family,
    start: Floats,
    free: Flags | None = None,
    curvature: Floats | None = None,
    tolerance: float = 1e-10,
) -> Floats | Failure:
    """The estimates, or why there are none.

    Coefficients that are not `free` keep their starting values. `curvature` is the information
    matrix near the start, if it is at hand; it is renewed whenever progress slows.
    """
    beta, step, last = start.copy(), np.zeros(len(z)), np.inf
    moving = slice(None) if free is None else np.flatnonzero(free)
    lp, likelihood = beta @ z, family.on(y, weights)
    for _ in range(_MOST_STEPS):
        local = likelihood.at(lp)
        fresh = curvature is None
        if curvature is None:
            curvature = local.information(z)
        score = z @ local.residual
        try:
            step[moving] = np.linalg.solve(curvature[moving][:, moving], score[moving])
        except np.linalg.LinAlgError:
            break
        change = step @ z
        size = max(change.max(), -change.min())
        # A fresh Newton step leaves an error of about its own size squared.
        if size < (tolerance**0.5 / 10 if fresh else tolerance * (1 + np.abs(beta).max())):
            return beta + step
        if not np.isfinite(size):
            break
        far = size > 0.5 and not family.is_linear
        if far:
            if likelihood.separates(change, -1e-8 * size):
                return Failure.SEPARATED
            length = likelihood.safe_length(lp, change) if size > 1 else 1.0
            step, change = length * step, length * change
        beta += step
        lp += change
        cheap = len(z) <= 8 and not family.is_linear
        if cheap or size > 0.2 * last or far:
            curvature = None
        last = size
    # With very few events, precision can run out before a step shows the direction of separation.
    diverged = not family.is_linear and np.ptp(np.quantile(lp, [0.1, 0.9])) > _DIVERGED
    return Failure.SEPARATED if diverged else Failure.STALLED


def best_shift(lp: Floats, y: Floats, weights: Floats, family: RowFamily) -> float:
    """What to add to a linear predictor for the mean prediction to be the mean outcome.

    NaN if every outcome is the same. The search keeps within bounds, so no start is too far off.
    """
    share = weights / weights.sum()
    rate = float(share @ y)
    if family.is_linear:
        return rate - float(share @ lp)
    if not 1e-12 < rate < 1 - 1e-12:
        return np.nan
    low, high = family.link(rate) - lp.max(), family.link(rate) - lp.min()
    shift = min(max(0.0, low), high)
    for _ in range(2000):  # enough halvings to cross all floats
        risk, variance = family.mean_and_variance(lp + shift)
        excess, slope = float(share @ risk) - rate, float(share @ variance)
        if abs(excess) <= 1e-6 * slope or high - low < 1e-12 * (1 + abs(shift)):
            break
        low, high = (low, shift) if excess > 0 else (shift, high)
        trial = shift - excess / max(slope, 1e-300)
        shift = trial if low < trial < high else (low + high) / 2
    return float(shift - excess / slope if abs(excess) < 1e-6 * slope else shift)
