"""Centre and scale a design on its training rows, and find its redundant columns.

Throughout the library a design matrix has one row a column and one column a patient, so that each
predictor is contiguous in memory.
"""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Flags, Floats, Ints, null_deviance, row_deviance

# A column is redundant if the earlier ones leave less than this share of its variance unexplained.
_UNEXPLAINED = 1e-11


@dataclass(frozen=True)
class Standardised:
    """The training rows alone. The first row of `z` is the intercept's; constants become zeros."""

    z: Floats
    y: Floats
    weights: Floats
    rows: Ints
    binary: bool
    mean: Floats
    sd: Floats
    y_mean: float
    y_sd: float

    def mean_deviance(self, lp: Floats) -> float:
        return float(row_deviance(lp, self.y, self.binary) @ self.weights / self.weights.sum())

    @property
    def null_deviance(self) -> float:
        """The mean deviance of the intercept alone."""
        return null_deviance(np.average(self.y, weights=self.weights)) if self.binary else 1.0

    def original(self, beta: Floats) -> Floats:
        """Coefficients on the data's own scale."""
        slopes = beta[..., 1:] * (self.y_sd / self.sd)
        intercept = self.y_mean + self.y_sd * beta[..., 0] - slopes @ self.mean
        return np.concatenate([intercept[..., None], slopes], axis=-1)

    def standard(self, coefficients: Floats) -> Floats:
        slopes = coefficients[1:]
        intercept = coefficients[0] + slopes @ self.mean - self.y_mean
        return np.append(intercept, slopes * np.where(np.isinf(self.sd), 0, self.sd)) / self.y_sd


def standardise(x: Floats, y: Floats, weights: Floats, binary: bool) -> Standardised:
    rows = np.flatnonzero(weights)
    y, weights = y[rows], weights[rows]
    share = weights / weights.sum()
    z = np.empty((len(x) + 1, len(rows)))
    z[0] = 1
    body = np.take(x, rows, axis=1, out=z[1:], mode="clip")
    mean = body @ share
    body -= mean[:, None]
    sd = np.sqrt(np.einsum("ji,ji,i->j", body, body, share))
    sd[sd <= 1e-12 * np.abs(mean)] = np.inf
    body *= (1 / sd)[:, None]
    y_mean = 0.0 if binary else float(y @ share)
    y_sd = 1.0 if binary else float(np.sqrt((y - y_mean) ** 2 @ share)) or 1.0
    return Standardised(z, (y - y_mean) / y_sd, weights, rows, binary, mean, sd, y_mean, y_sd)


def gram(z: Floats, weights: Floats) -> Floats:
    """Z W Z', in pieces that fit the cache."""
    total = np.zeros((len(z), len(z)))
    root, step = np.sqrt(weights), max(1024, 100_000 // len(z))
    for start in range(0, len(weights), step):
        piece = z[:, start : start + step] * root[start : start + step]
        total += piece @ piece.T
    return total


def independent(matrix: Floats) -> Flags:
    """Which columns of a Gram matrix add something to the columns before them."""
    floor = _UNEXPLAINED * np.diag(matrix)
    try:
        if (np.diag(np.linalg.cholesky(matrix)) ** 2 > floor).all():
            return np.ones(len(matrix), bool)
    except np.linalg.LinAlgError:
        pass
    lower, kept = np.zeros_like(matrix), np.zeros(len(matrix), bool)
    for j in range(len(matrix)):
        rest = matrix[j:, j] - lower[j:, :j] @ lower[j, :j]
        if rest[0] > floor[j]:
            kept[j], lower[j:, j] = True, rest / np.sqrt(rest[0])
    return kept
