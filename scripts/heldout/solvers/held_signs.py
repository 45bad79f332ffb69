"""A full Newton step on the coefficients that are in a penalised model, with their signs held.

Coordinate descent crawls where columns are nearly alike, as in spectra, or where the curvature
that it is given is only a bound, as for a Cox model near a perfect fit. This step does not.
"""

import numpy as np

from heldout.arrays import Floats
from heldout.solvers.likelihood import Likelihood

_MOST_DROPPED = 25


def held_signs_step(
    z: Floats, likelihood: Likelihood, beta: Floats, lasso: Floats, ridge: Floats
) -> Floats:
    """Coefficients with no higher a loss + Σ lasso |β| + Σ ridge β²/2."""

    def objective(own: Floats) -> float:
        return float(likelihood.deviance(own @ z) / 2 + lasso @ np.abs(own) + ridge @ own**2 / 2)

    local = likelihood.at(beta @ z)
    slope = z @ local.residual - lasso * np.sign(beta) - ridge * beta
    curvature = local.information(z) + np.diag(ridge)
    # Between copies of a column there is no curvature, and the step runs on until one is 0.
    curvature += 1e-13 * np.trace(curvature) * np.eye(len(z))
    found, moving = beta.copy(), np.ones(len(z), bool)
    for _ in range(_MOST_DROPPED):
        step, left = np.zeros(len(z)), slope - curvature @ (found - beta)
        step[moving] = np.linalg.solve(curvature[moving][:, moving], left[moving])
        crossing = np.flatnonzero((lasso > 0) & (found * (found + step) < 0))
        if not len(crossing):
            found += step
            break
        first = crossing[np.argmin(-found[crossing] / step[crossing])]
        found -= found[first] / step[first] * step
        found[first], moving[first] = 0, False
    ceiling = objective(beta) * (1 + 1e-14)
    for _ in range(20):
        if objective(found) <= ceiling:
            return found
        found = (found + beta) / 2
    return beta
