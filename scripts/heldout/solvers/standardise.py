"""Centre and scale a design on its training rows, and find its redundant columns.

Throughout the library a design matrix has one row a column and one column a patient, so that each
predictor is contiguous in memory.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from heldout.arrays import Flags, Floats, Ints, pieces
from heldout.solvers.likelihood import Family, Likelihood

# A Gram matrix can't show that a column adds under this share of its variance to the earlier ones.
_UNEXPLAINED = 1e-9
# A column is redundant if it adds under this share of its standard deviation, as in R's lm().
_REDUNDANT = 1e-7
_FEW_ROWS = 2000


@dataclass(frozen=True)
class Standardised:
    """The training rows alone. The first row of `z` is the intercept's; constants become zeros."""

    z: Floats
    y: Floats
    weights: Floats
    rows: Ints
    family: Family
    mean: Floats
    sd: Floats
    y_mean: float
    y_sd: float
    # The columns that a penalty leaves alone, besides the intercept.
    unpenalised: Flags | None = None

    @property
    def penalty_factor(self) -> float:
        """As in glmnet, the other columns make up for those."""
        spared = 0 if self.unpenalised is None else int(self.unpenalised.sum())
        return (len(self.z) - 1) / max(len(self.z) - 1 - spared, 1)

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.family.on(self.y, self.weights)

    def mean_deviance(self, lp: Floats) -> float:
        return float(self.likelihood.deviance(lp) / self.weights.sum())

    @property
    def null_deviance(self) -> float:
        """The mean deviance of the intercept alone."""
        return self.mean_deviance(self.likelihood.null_lp())

    def only(self, columns: Flags) -> "Standardised":
        """`columns` includes the intercept."""
        return replace(
            self, z=self.z[columns], mean=self.mean[columns[1:]], sd=self.sd[columns[1:]]
        )

    def original(self, beta: Floats) -> Floats:
        """Coefficients on the data's own scale."""
        slopes = beta[..., 1:] * (self.y_sd / self.sd)
        intercept = self.y_mean + self.y_sd * beta[..., 0] - slopes @ self.mean
        return np.concatenate([intercept[..., None], slopes], axis=-1)

    def standard(self, coefficients: Floats) -> Floats:
        slopes = coefficients[1:]
        intercept = coefficients[0] + slopes @ self.mean - self.y_mean
        return np.append(intercept, slopes * np.where(np.isinf(self.sd), 0, self.sd)) / self.y_sd


def standardise(x: Floats, y: Floats, weights: Floats, family: Family) -> Standardised:
    rows = np.flatnonzero(weights > 0)
    y, weights = y[rows], weights[rows]
    share = weights / weights.sum()
    z = np.empty((len(x) + 1, len(rows)))
    z[0] = 1
    mean, sd = np.empty((2, len(x)))
    step = max(1, 40_000 // len(rows))  # a few columns at a time stay in the cache
    for own in pieces(len(x), step):
        body = np.take(x[own], rows, axis=1, out=z[1:][own], mode="clip")
        mean[own] = body @ share
        body -= mean[own, None]
        spread = np.sqrt((body * body) @ share)
        sd[own] = np.where(spread > 1e-12 * np.abs(mean[own]), spread, np.inf)
        body *= 1 / sd[own, None]
    y_mean, y_sd = 0.0, 1.0
    if family.is_linear:
        y_mean = float(y @ share)
        y_sd = float(np.sqrt((y - y_mean) ** 2 @ share)) or 1.0
    return Standardised(z, (y - y_mean) / y_sd, weights, rows, family, mean, sd, y_mean, y_sd)


def gram(z: Floats, weights: Floats) -> Floats:
    """Z W Z', in pieces that fit the cache."""
    total = np.zeros((len(z), len(z)))
    root, step = np.sqrt(weights), max(1024, 100_000 // len(z))
    for rows in pieces(len(weights), step):
        piece = z[:, rows] * root[rows]
        total += piece @ piece.T
    return total


def _added(products: Floats) -> Floats:
    """From a Gram matrix, what each column adds to the columns before it."""
    try:
        return np.diag(np.linalg.cholesky(products)) ** 2
    except np.linalg.LinAlgError:
        return np.zeros(len(products))


def clearly_independent(products: Floats) -> bool:
    return bool((_added(products) > _UNEXPLAINED * np.diag(products)).all())


@dataclass(frozen=True)
class Estimable:
    """The columns that add something to those before them.

    Where they are nearly dependent, as a year and its cube are, `whitener` makes them orthonormal.
    """

    kept: Flags
    whitener: Floats | None = None

    def design(self, z: Floats) -> Floats:
        z = z if self.kept.all() else z[self.kept]
        return z if self.whitener is None else self.whitener @ z


def estimable(data: Standardised) -> Estimable:
    # A column adds no less among all rows than among the first few.
    few = max(_FEW_ROWS, 10 * len(data.z))
    if len(data.y) > 2 * few:
        added = _added(gram(data.z[:, :few], data.weights[:few]))
        if (added > _UNEXPLAINED * data.weights.sum()).all():
            return Estimable(np.ones(len(data.z), bool))
    products = gram(data.z, data.weights)
    kept = np.diag(products) > 0
    if clearly_independent(products[kept][:, kept]):
        return Estimable(kept)
    columns = np.transpose(np.linalg.qr((data.z * np.sqrt(data.weights)).T, mode="r"))
    basis, size = np.zeros((min(columns.shape), columns.shape[1])), 0
    for j, column in enumerate(columns):
        rest = column
        for _ in range(2):  # the second pass removes what rounding left of the first
            rest = rest - basis[:size] @ rest @ basis[:size]
        kept[j] = size < len(basis) and np.linalg.norm(rest) > _REDUNDANT * np.linalg.norm(column)
        if kept[j]:
            basis[size], size = rest / np.linalg.norm(rest), size + 1
    if clearly_independent(products[kept][:, kept]):
        return Estimable(kept)
    total = data.weights.sum()
    whitener = np.linalg.inv(np.tril(columns[kept] @ basis[:size].T)) * np.sqrt(total)
    return Estimable(kept, whitener)
