"""95% limits for an optimism-corrected figure, from its values in and out of each replicate."""

import numpy as np

from heldout.arrays import Floats, Z, expit, logit


def shifted(corrected: float, training: Floats, _test: Floats) -> tuple[float, float]:
    """The location shift of Noma et al. (2021): the apparent figure's bootstrap interval, moved to
    the corrected one. It is normal on the logit scale, as percentiles cover too little.
    """
    if min(corrected, training.min()) <= 0 or max(corrected, training.max()) >= 1:
        return np.nan, np.nan
    lower, upper = expit(logit(corrected) + _margins(logit(training)))
    return lower, upper


def shifted_in_logs(corrected: float, training: Floats, _test: Floats) -> tuple[float, float]:
    """The same for an error in the outcome's units."""
    if min(corrected, training.min()) <= 0:
        return np.nan, np.nan
    lower, upper = corrected * np.exp(_margins(np.log(training)))
    return lower, upper


def _margins(values: Floats) -> Floats:
    return Z * values.std(ddof=1) * np.array([-1, 1])


def abcloc(corrected: float, training: Floats, test: Floats) -> tuple[float, float]:
    """Harrell's asymmetric limits, as in validate() of rms 8."""
    spread = training - 1.25 * test
    spread -= spread.mean()
    above, below = spread[spread > 0], spread[spread < 0]
    if min(len(above), len(below)) < 2:
        return np.nan, np.nan
    top, bottom = (np.sqrt(side @ side / (len(side) - 1)) for side in (above, below))
    return corrected - Z * top, corrected + Z * bottom
