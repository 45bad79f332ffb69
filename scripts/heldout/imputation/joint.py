"""The joint distribution of a model's predictors, estimated without the outcome.

Their features (see `margins`) are taken to be multivariate normal, with the mean and covariance
that the EM algorithm finds in the training rows (Dempster, Laird and Rubin 1977).
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.formula.syntax import Node, names_in, walk
from heldout.imputation.margins import MOST_LEVELS, Margin, learn_margin
from heldout.imputation.points import Points, quadrature_points
from heldout.solvers.standardise import gram
from heldout.table import Table

# Predictors with more features than this are divided into blocks of related ones. A block has one
# predictor for every ten rows, and no more than 50.
_MOST_FEATURES = 200
_LARGEST_BLOCK, _ROWS_PER_PREDICTOR = 50, 10
# EM stops when no mean or covariance changes by more than this, in standard deviations.
_TOLERANCE, _MOST_ITERATIONS = 1e-3, 100
_LEAST_SHRINKAGE = 1e-4


@dataclass(frozen=True)
class Block:
    """Predictors that are imputed together."""

    margins: list[Margin]
    # The predictors that this block imputes. The others only help to do so.
    targets: list[str]
    # The row of the points at which its draws start. Blocks are independent, so these differ.
    first_point: int
    # Of the features, in the order of the margins.
    means: list[float]
    covariance: list[list[float]]

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the covariance, shape (features, features)."""
        size = len(self.means)
        return np.linalg.inv(np.reshape(self.covariance, (size, size)))

    def check(self) -> None:
        """Raise a ValueError unless its parts fit together."""
        size = sum(margin.width for margin in self.margins)
        fits = all(0 < len(margin.values) == len(margin.shares) for margin in self.margins)
        fits &= all(margin.categorical or len(margin.values) > 1 for margin in self.margins)
        if not fits or len(self.means) != size or not isinstance(self.first_point, int):
            raise ValueError("the parts of its imputation do not fit together")
        np.linalg.cholesky(self.precision)

    def with_moments(self, means: Floats, covariance: Floats) -> Self:
        return replace(self, means=means.tolist(), covariance=covariance.tolist())


@dataclass(frozen=True)
class Imputation:
    """All that a model needs in order to predict for a patient who lacks some predictors."""

    blocks: list[Block] = field(default_factory=list)
    # The standard normal values over which a prediction is averaged (see `points`).
    points: list[list[float]] = field(default_factory=list)

    @property
    def targets(self) -> list[str]:
        """The predictors that it can impute."""
        return [name for block in self.blocks for name in block.targets]

    @property
    def inputs(self) -> list[str]:
        """Those predictors, and any others that help to impute them."""
        names = (margin.name for block in self.blocks for margin in block.margins)
        return list(dict.fromkeys(names))

    def needed_for(self, names: Collection[str]) -> Self:
        """Return it without the blocks that impute none of these predictors."""
        blocks = [block for block in self.blocks if not set(block.targets).isdisjoint(names)]
        return replace(self, blocks=blocks, points=self.points if blocks else [])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        blocks = [
            Block(**block | {"margins": [Margin(**margin) for margin in block["margins"]]})
            for block in stored["blocks"]
        ]
        # The compiled loops check no index, so a damaged file must not reach them.
        for block in blocks:
            block.check()
        if blocks and not np.isfinite(Points.fixed(stored["points"]).normals).all():
            raise ValueError("the points of its imputation are not numbers")
        return cls(blocks, stored["points"])


def features_of(margins: Sequence[Margin], table: Table, rows: Ints) -> Floats:
    """Return the features of some rows, shape (features, rows), with NaN where they are missing."""
    return np.concatenate([margin.features(table[margin.name], rows) for margin in margins])


def shrunk(covariance: Floats, observed: Floats) -> Floats:
    """Shrink the correlations of each feature that was observed in few rows for so many features.

    `observed` is the number of such rows for each feature. Variances stay as they are.
    """
    shrinkage = np.maximum((len(observed) / observed) ** 2, _LEAST_SHRINKAGE)
    factors = 1 / np.sqrt(1 + shrinkage)
    result = covariance * np.outer(factors, factors)
    np.fill_diagonal(result, np.maximum(np.diag(covariance), 1e-12))
    return result


def learn_imputation(
    table: Table, names: list[str], targets: list[str], uses: Sequence[Node], weights: Floats
) -> Imputation:
    """Return the imputation of `targets` from the predictors in `names`, which include them.

    `uses` are the expressions that the model makes of them. `weights` has shape (n,), and is 0 for
    a row that must not be learnt from.
    """
    calls = [node for use in uses if use.op != "name" for node in walk(use)]
    factors = set(names_in(*(node for node in calls if node.op == "factor")))
    confined = set(names_in(*filter(_may_not_exist, calls)))
    rows = np.flatnonzero(weights > 0)
    margins: dict[str, Margin] = {}
    blocks, first_point = [], 0
    for members, imputed in _groups(table, names, targets, rows, weights[rows]):
        for name in (name for name in members if name not in margins):
            margins[name] = learn_margin(
                name, table[name], weights, name in factors, name in confined
            )
        block = Block([margins[name] for name in members], imputed, first_point, [], [])
        moments = _by_em(features_of(block.margins, table, rows), weights[rows])
        blocks.append(block.with_moments(*moments))
        first_point += len(imputed)
    return Imputation(blocks, quadrature_points().tolist())


def _may_not_exist(node: Node) -> bool:
    """Whether an expression, such as log(100 - x), could fail just beyond the observed values."""
    if node.op == "^":
        base, exponent = node.args
        is_whole = exponent.op == "number" and exponent.value % 1 == 0
        return base.op != "name" and not is_whole
    is_partial = node.op in ("log", "log2", "log10", "sqrt", "/")
    return is_partial and node.args[-1].op not in ("name", "number")


def _groups(
    table: Table, names: list[str], targets: list[str], rows: Ints, weights: Floats
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the members and the targets of each block.

    In wide data, a block is a target with the predictors that are most correlated with it.
    """
    widths = (len(levels) - 1 if (levels := table[name].levels) else 1 for name in names)
    if sum(width for width in widths if width < MOST_LEVELS) <= _MOST_FEATURES:
        yield names, targets
        return
    # For this choice alone, a factor's levels count as the numbers 0, 1, 2 and so on.
    values = np.array([table[name].values[rows] for name in names])
    observed = ~np.isnan(values)
    values[~observed] = 0
    values -= (values @ weights / np.maximum(observed @ weights, 1e-300))[:, None]
    values *= observed * np.sqrt(weights)
    values /= np.maximum(np.linalg.norm(values, axis=1), 1e-300)[:, None]
    size = min(_LARGEST_BLOCK, 1 + len(rows) // _ROWS_PER_PREDICTOR)
    waiting, places = dict.fromkeys(targets), {name: i for i, name in enumerate(names)}
    while waiting:
        first = places[next(iter(waiting))]
        strength = np.abs(values @ values[first]).round(12)
        strength[first] = np.inf
        members = [names[i] for i in np.argsort(-strength, kind="stable")[:size]]
        imputed = [name for name in members if name in waiting]
        for name in imputed:
            del waiting[name]
        yield members, imputed


def _by_em(features: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the means and the covariance of features of shape (features, rows), with NaNs."""
    if not len(features):
        return np.empty(0), np.empty((0, 0))
    missing, total = np.isnan(features), weights.sum()
    features[missing] = 0
    observed = np.maximum(~missing @ weights, 1e-9)
    start = features @ weights / observed
    features -= start[:, None]
    features[missing] = 0
    products = gram(features, weights)
    covariance, variances = products / total, np.diag(products) / observed
    np.fill_diagonal(covariance, variances)
    covariance, shift = shrunk(covariance, observed), np.zeros(len(features))
    incomplete = np.flatnonzero(missing.any(axis=0))
    if not len(incomplete):
        return start, covariance
    from heldout.imputation.kernels import fill_in_means  # Numba takes half a second to import

    known = np.ascontiguousarray(features.T[incomplete])
    gaps = np.ascontiguousarray(missing.T[incomplete])
    weights, sd = weights[incomplete], np.sqrt(np.diag(covariance))
    # The complete rows add the same sums in every iteration.
    complete_sums, complete_products = -weights @ known, products - gram(known.T, weights)
    for _ in range(_MOST_ITERATIONS):
        precision, filled = np.linalg.inv(covariance), known - shift
        filled[gaps] = 0
        unexplained = fill_in_means(filled, gaps, filled @ precision, precision, weights)
        filled += shift
        new_shift = (complete_sums + weights @ filled) / total
        products = complete_products + gram(filled.T, weights) + unexplained
        new_covariance = shrunk(products / total - np.outer(new_shift, new_shift), observed)
        change = np.abs(new_covariance - covariance) / np.outer(sd, sd)
        change = max(change.max(), np.abs((new_shift - shift) / sd).max())
        shift, covariance = new_shift, new_covariance
        if change < _TOLERANCE:
            break
    return start + shift, covariance
