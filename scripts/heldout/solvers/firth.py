"""Logistic regression with Firth's (1993) penalty: half the log determinant of the information."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Flags, Floats, expit
from heldout.solvers.families import LOGISTIC
from heldout.solvers.newton import best_shift
from heldout.solvers.standardise import gram

_MOST_STEPS = 500


@dataclass(frozen=True)
class FirthFit:
    beta: Floats
    penalised_deviance: float
    # Of the data augmented by half a leverage to each outcome, as in R's logistf.
    information: Floats
    converged: bool


def leverages(z: Floats, information: Floats, weights: Floats) -> Floats:
    """The diagonal of the hat matrix."""
    whitener = np.linalg.inv(np.linalg.cholesky(information))
    pieces = (whitener @ z[:, start : start + 4096] for start in range(0, len(weights), 4096))
    return np.concatenate([np.einsum("ji,ji->i", piece, piece) for piece in pieces]) * weights


def firth(
    z: Floats,
    y: Floats,
    weights: Floats,
    start: Floats,
    free: Flags | None = None,
    offset: Floats | float = 0.0,
) -> FirthFit:
    """Coefficients that are not `free` keep their starting values, for profiles and tests."""

    def assess(beta: Floats) -> tuple[float, Floats, Floats]:
        lp = beta @ z + offset
        risk = expit(lp)
        information = gram(z, weights * risk * (1 - risk))
        try:
            penalty = 2 * np.log(np.diag(np.linalg.cholesky(information))).sum()
        except np.linalg.LinAlgError:
            penalty = -np.inf
        return float(weights @ LOGISTIC.deviance(lp, y) - penalty), risk, information

    moving = np.arange(len(z)) if free is None else np.flatnonzero(free)
    beta, step = start.copy(), np.zeros(len(z))
    deviance, risk, information = assess(beta)
    if np.isinf(deviance):
        return FirthFit(beta, deviance, information, converged=False)
    size = np.inf
    for _ in range(_MOST_STEPS):
        variance = risk * (1 - risk)
        leverage = leverages(z, information, weights * variance)
        if size > 1e-3:
            augmented = information + gram(z, leverage * variance)
        score = z @ (weights * (y - risk) + leverage * (0.5 - risk))
        step[moving] = np.linalg.solve(augmented[moving][:, moving], score[moving])
        size = np.abs(step @ z).max()
        if size < 1e-8:
            break
        step *= min(1.0, 5 / size)
        while (trial := assess(beta + step))[0] > deviance + 1e-11 * (1 + abs(deviance)):
            step /= 2
        beta += step
        deviance, risk, information = trial
    return FirthFit(beta + step, deviance, information + gram(z, leverage * variance), size < 1e-5)


def corrected_intercept(
    z: Floats, y: Floats, weights: Floats, beta: Floats, offset: Floats | float = 0.0
) -> Floats:
    """Refit the intercept, so that mean risk equals the event rate (FLIC; Puhr et al. 2017)."""
    corrected = beta.copy()
    corrected[0] += np.nan_to_num(best_shift(beta @ z + offset, y, weights, LOGISTIC)) / z[0, 0]
    return corrected
