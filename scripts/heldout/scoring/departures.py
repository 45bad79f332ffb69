"""Score tests of calibration: whether residuals follow a constant, a line or a bend."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chndtrinc

from heldout.arrays import Floats
from heldout.scoring.intervals import variance
from heldout.scoring.scored import Scored

# What a power of the standardised prediction must add to the lower ones. Predictions in two tight
# clusters add less: all that could bend there is the noise between the folds' models.
_LEAST_NEW = 0.4


@dataclass(frozen=True)
class Departure:
    """Its size along each direction, as a root mean square on the linear predictor's scale."""

    sizes: Floats
    variance: float

    @property
    def chi2(self) -> float:
        return float(self.sizes @ self.sizes / self.variance) if self.variance > 0 else np.nan


def size_limits(chi2: float, df: int, variance: float) -> tuple[float, float]:
    """95% limits for the size of a departure, from the non-central chi-square distribution."""
    lower, upper = np.sqrt(variance * chndtrinc(chi2, df, np.array([0.975, 0.025])))
    return float(lower), float(upper)


def different_values(scored: Scored) -> int:
    """How many predictions one model gives. Under cross-validation, each fold has its own."""
    lp = scored.ranked.lp
    folds = [lp] if scored.fold is None else [lp[scored.fold == k] for k in np.unique(scored.fold)]
    return max(1 + int(np.count_nonzero(np.diff(own))) for own in folds)


def _unit(direction: Floats, earlier: list[Floats], share: Floats) -> tuple[Floats, float]:
    """The part of a direction that is new, scaled to a root mean square of 1; and its length."""
    for other in earlier:
        direction = direction - other * (share @ (direction * other))
    length = float(np.sqrt(share @ direction**2))
    return direction / (length or 1), length


def departure(scored: Scored, degree: int) -> Departure:
    """Degree 0 is the level, 1 the slope, and 2 a bend like a U or an S.

    Each is judged once the lower degrees have been put right. The variance is the larger of the
    model's and the sandwich's, as each alone is too small somewhere.
    """
    ranked, fits = scored.as_observed, scored.recalibration
    intercept, slope = (0, 1) if degree == 0 else fits.intercept_only if degree == 1 else fits.joint
    lp = intercept + slope * ranked.lp
    mean, spread = ranked.family.mean_and_variance(lp)
    residual, spread = scored.weights * (ranked.y - mean), scored.weights * spread
    if not (information := spread.sum()) > 0 or ranked.n <= degree + 2:
        return Departure(np.full(1, np.nan), np.nan)
    share = spread / information
    directions: list[Floats] = [np.ones(ranked.n)]
    if degree >= 1:
        directions.append(_unit(ranked.lp, directions, share)[0])
    if degree == 2:
        # A few wild predictions must neither make a bend nor hide one.
        tamed = ranked.lp.clip(*np.quantile(ranked.lp, [0.02, 0.98]))
        z = _unit(tamed, directions[:1], share)[0].clip(-2.5, 2.5)
        for power in (2, 3):
            bend, length = _unit(z**power, directions, share)
            is_new = length > _LEAST_NEW and different_values(scored) > power
            directions.append(bend if is_new else np.zeros(ranked.n))
    tested = np.array(directions[degree:])
    by_model = ranked.family.dispersion(lp, residual, degree) / information
    by_model = by_model if scored.sampling is None else 0.0
    sandwich = max(variance(own * residual / information, scored.patient) for own in tested)
    return Departure(tested @ residual / information, max(by_model, sandwich))
