"""The marginal distribution of one predictor, and the features by which it enters the joint one.

A categorical predictor has an indicator for each level but the first. A numeric predictor is
divided into narrow classes, and its one feature is its normal score. That is a Gaussian copula: it
lets a predictor be skewed or have many zeros.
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
# The tails are continued to these points on the normal scale.
_TAIL_BOUNDARIES = np.arange(1.5, 3.8, 0.25)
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
        means = _normal_means(np.concatenate([[-np.inf], self.thresholds, [np.inf]]), self.shares)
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
            from heldout.imputation.kernels import interpolate  # Numba is slow to import

            missing = np.isnan(values)
            scores = interpolate(np.where(missing, 0, values), known, self.scores)
            scores[missing] = np.nan
            return scores[None]
        nearest = values
        if column.levels is None:
            nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
        return np.where(np.isnan(values), np.nan, nearest == known[1 : 1 + self.width, None])


def _normal_means(boundaries: Floats, shares: Any) -> Floats:
    """Return the mean of a standard normal variable between each two boundaries."""
    return -np.diff(np.exp(-(boundaries**2) / 2)) / (np.sqrt(2 * np.pi) * np.asarray(shares))


def learn_margin(
    name: str, column: Column, weights: Floats, as_factor: bool, is_confined: bool
) -> Margin:
    """Return a predictor's distribution in the training rows, whose weights have shape (n,).

    The values of a predictor that `is_confined` stay within the observed range.
    """
    used = (weights > 0) & ~np.isnan(column.values)
    values, weights = column.values[used], weights[used]
    if not len(values):  # 1 is a number that every function accepts
        return Margin(name, [column.levels[0] if column.levels else 1.0], [1.0], True)
    if column.levels is None and not as_factor:
        ordered = np.sort(copies(values, weights / min(weights.mean(), 1)))
        if np.count_nonzero(ordered[1:] != ordered[:-1]) >= _FEW_VALUES:
            margin = _in_classes(name, ordered)
            return margin if is_confined or len(margin.values) < 4 else _with_tails(margin, ordered)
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


def _with_tails(margin: Margin, ordered: Floats) -> Margin:
    """Spread each end class out beyond the observed values, as the missing ones may lie there.

    Without that, a curve would be too steep where the extreme values are the ones that are missing.
    A floor or a ceiling, at which a whole class is tied, stays. Positive values stay positive.
    """
    values, shares = np.array(margin.values), np.array(margin.shares)
    if values[-1] < ordered[-1]:
        values, shares = _with_upper_tail(values, shares)
    if values[0] > ordered[0] > 0:
        mirrored, shares = _with_upper_tail(-np.log(values[::-1]), shares[::-1])
        added = len(mirrored) - len(values) + 1
        values, shares = np.append(np.exp(-mirrored[::-1][:added]), values[1:]), shares[::-1]
    elif values[0] > ordered[0] and ordered[0] < 0:
        mirrored, shares = _with_upper_tail(-values[::-1], shares[::-1])
        values, shares = -mirrored[::-1], shares[::-1]
    return Margin(margin.name, values.tolist(), shares.tolist(), categorical=False)


def _with_upper_tail(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Divide the last class into several, along a line in the normal score that keeps its mean."""
    inner = [_NORMAL.inv_cdf(share) for share in np.cumsum(shares[:-1])]
    scores = _normal_means(np.array([-np.inf, *inner, np.inf]), shares)
    boundaries = np.array(
        [inner[-1], *_TAIL_BOUNDARIES[inner[-1] + 0.1 < _TAIL_BOUNDARIES], np.inf]
    )
    tail_shares = np.diff([_NORMAL.cdf(boundary) for boundary in boundaries])
    offsets = _normal_means(boundaries, tail_shares) - scores[-1]
    slope = values[-1] - np.interp(scores[-1] - 1, scores, values)
    # The first of the new classes must stay above the class before it.
    slope = min(slope, 0.9 * (values[-1] - values[-2]) / max(-offsets[0], 1e-9))
    return np.append(values[:-1], values[-1] + slope * offsets), np.append(shares[:-1], tail_shares)
