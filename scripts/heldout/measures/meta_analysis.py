"""A random-effects summary of one measure over centres."""

import numpy as np
from scipy.special import stdtrit

from heldout.arrays import Floats


def random_effects(estimates: Floats, variances: Floats) -> dict[str, float]:
    """REML, with Hartung and Knapp's interval and Higgins's prediction interval for a new centre.

    The Hartung-Knapp variance is never taken below the ordinary one (Jackson et al. 2017).
    """
    k, between = len(estimates), float(np.var(estimates))
    for _ in range(10_000):
        weights = 1 / (variances + between)
        mean = weights @ estimates / weights.sum()
        excess = weights**2 @ ((estimates - mean) ** 2 - variances) / (weights @ weights)
        updated = max(excess + 1 / weights.sum(), 0.0)
        if abs(updated - between) <= 1e-12 * variances.mean():
            break
        between = updated
    variance = max(weights @ (estimates - mean) ** 2 / (k - 1), 1.0) / weights.sum()
    margin = stdtrit(k - 1, 0.975) * np.sqrt(variance)
    reach = stdtrit(k - 2, 0.975) * np.sqrt(variance + between)
    found = {"estimate": mean, "lower": mean - margin, "upper": mean + margin}
    found |= {"prediction_lower": mean - reach, "prediction_upper": mean + reach}
    return found | {"tau": np.sqrt(between)}
