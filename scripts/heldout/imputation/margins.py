"""The marginal distribution of one predictor, and the features by which it enters the joint one.

A categorical predictor has an indicator for each level but the first. A numeric predictor is
divided into narrow classes, and its one feature is its normal score. That is a Gaussian copula: it
lets a predictor be skewed or have many zeros, and keeps imputed values within the observed range.
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints, copies
from heldout.limits import FEWEST_PATIENTS
from heldout.table import Column

_NORMAL = NormalDist()
# Classes are an eighth of a standard deviation wide on the normal scale.
_CLASS_BOUNDARIES = np.array([_NORMAL.cdf(eighths / 8) for eighths in range(-24, 25)])
# A number with no more different values than this is treated as categorical.
_FEW_VALUES = 5
# A factor with more levels than this has no features, and is drawn from its shares alone.
MOST_LEVELS = 50


@dataclass(frozen=True)
class Margin:
    name: str
    # The levels of a categorical predictor, or the mean of each class of a numeric one.
    values: list[Any]
    # The share of the training rows at each of those values.
    shares: list[float]
    categorical: bool

    @property
    def width(self) -> int:
        """The number of its features."""
        if not self.categorical:
            return 1
        return len(self.values) - 1 if len(self.values) <= MOST_LEVELS else 0

    @cached_property
    def thresholds(self) -> Floats:
        """The boundaries between the classes on the normal scale, shape (classes - 1,)."""
        return np.array([_NORMAL.inv_cdf(share) for share in np.cumsum(self.shares[:-1])])

    @cached_property
    def scores(self) -> Floats:
        """The mean of each class on the normal scale, rescaled to variance 1, shape (classes,)."""
        density = np.concatenate([[0], np.exp(-(self.thresholds**2) / 2), [0]])
        means = -np.diff(density) / self.shares
        return means / np.sqrt(means**2 @ self.shares)

    def positions(self, column: Column) -> Floats:
        """Return the values as the column codes them, with NaN for a level that it lacks."""
        if isinstance(self.values[0], str):
            return np.array([column.position(level) for level in self.values], float)
        return np.array(self.values, float)

    def features(self, column: Column, rows: Ints | slice = slice(None)) -> Floats:
        """Return the features of some rows, shape (width, rows), with NaN where they are missing.

        A level that the training rows did not have counts as the first level, and a number that
        they did not have as the nearest one that they did.
        """
        values, known = column.values[rows], self.positions(column)
        if not self.categorical:
            return np.interp(values, known, self.scores)[None]
        nearest = values
        if column.levels is None:
            nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
        return np.where(np.isnan(values), np.nan, nearest == known[1 : 1 + self.width, None])


def learn_margin(name: str, column: Column, as_factor: bool, weights: Floats) -> Margin:
    """Return a predictor's distribution in the training rows, whose weights have shape (n,)."""
    used = (weights > 0) & ~np.isnan(column.values)
    values, weights = column.values[used], weights[used]
    if not len(values):  # 1 is a number that every function accepts
        return Margin(name, [column.levels[0] if column.levels else 1.0], [1.0], True)
    if column.levels is None and not as_factor:
        ordered = np.sort(copies(values, weights / min(weights.mean(), 1)))
        if np.count_nonzero(ordered[1:] != ordered[:-1]) >= _FEW_VALUES:
            return _in_classes(name, ordered)
    distinct = np.unique(values)
    totals = np.bincount(np.searchsorted(distinct, values), weights)
    levels = [column.text(value) for value in distinct] if column.levels else distinct.tolist()
    return Margin(name, levels, (totals / totals.sum()).tolist(), True)


def _in_classes(name: str, ordered: Floats) -> Margin:
    """Divide sorted values into classes of at least five rows, without splitting any tie."""
    n = len(ordered)
    at_boundaries = ordered[(_CLASS_BOUNDARIES * n).astype(np.intp)]
    starts = np.searchsorted(ordered, at_boundaries)
    ends = np.searchsorted(ordered, at_boundaries, side="right")
    # A value that many rows share, such as a zero, gets a class to itself.
    candidates = np.union1d(starts, ends[ends - starts >= max(FEWEST_PATIENTS, n / 50)])
    edges = [0]
    for edge in candidates.tolist():
        if min(edge - edges[-1], n - edge) >= FEWEST_PATIENTS:
            edges.append(edge)
    sizes = np.diff([*edges, n])
    means = np.add.reduceat(ordered, edges) / sizes
    # Rounding must not move the mean of a class of equal values off that value.
    means = means.clip(ordered[edges], ordered[edges + sizes - 1])
    return Margin(name, means.tolist(), (sizes / n).tolist(), categorical=len(edges) == 1)
