"""Recognise a monotone function of the outcome or the time, such as a logarithm or a cut."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.table import Column

# A gap between two groups is compared with this many steps between values on either side of it.
_NEARBY_STEPS = 5
_MOST_CUT_GROUPS = 10


@dataclass(frozen=True)
class SortedResponse:
    """An outcome or a time, sorted once so that each column takes a single pass."""

    # The rows in increasing order of the response, and its values in that order.
    order: Ints
    values: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Return the finite values of a response, sorted."""
        finite = np.flatnonzero(np.isfinite(values))
        order = finite[np.argsort(values[finite], kind="stable")]
        return cls(order, values[order])


def monotone_relation(column: Column, response: SortedResponse, least_evidence: float) -> str:
    """Return how the column is tied to the response, or an empty text if it is not.

    The words fit before the response's name. `least_evidence` is minus the logarithm of the
    probability with which an unrelated column may fall into the same order.
    """
    x = column.values[response.order]
    known = np.isfinite(x)
    x, y = x[known], response.values[known]
    if len(x) < 20 or y[0] == y[-1]:
        return ""
    starts = np.flatnonzero(np.r_[True, y[1:] != y[:-1]])
    if column.levels is not None:
        # Levels have no order, so each gets the mean position of its rows.
        level = x.astype(np.intp)
        x = np.bincount(level, np.arange(len(x)))[level] / np.bincount(level)[level]
    lowest, highest = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
    if not ((highest[:-1] <= lowest[1:]).all() or (lowest[:-1] >= highest[1:]).all()):
        return ""
    distinct = len(np.unique(x))
    if distinct <= len(starts) and _is_cut_of(x, y, least_evidence):
        return "is a cut of" if distinct <= _MOST_CUT_GROUPS else "is a monotone function of"
    if distinct > len(starts) and column.levels is None and _is_cut_of(y, x, least_evidence):
        is_cut = len(starts) <= _MOST_CUT_GROUPS
        return "is a measurement that was cut to give" if is_cut else "is a monotone function of"
    return ""


def _is_cut_of(coarse: Floats, fine: Floats, least_evidence: float) -> bool:
    """Return whether `fine` determines `coarse`, given that no pair of rows is discordant."""
    values, first_row, place = np.unique(fine, return_index=True, return_inverse=True)
    group = coarse[first_row]
    # After rounding, a value at a cut point can occur on both sides of it.
    is_ambiguous = np.isin(place, place[coarse != group[place]])
    if len(values) < 10 or is_ambiguous.mean() > 0.2:
        return False
    sizes = np.unique(coarse[~is_ambiguous], return_counts=True)[1]
    # The number of ways to order the groups' rows is about exp(rows × entropy).
    if -sizes @ np.log(sizes / sizes.sum()) < least_evidence:
        return False
    # A cut passes through the values. Groups that lie well apart, as two species may, are real.
    before = np.flatnonzero(group[1:] != group[:-1])
    gaps = values[before + 1] - values[before]
    low = values[np.maximum(before - _NEARBY_STEPS, 0)]
    high = values[np.minimum(before + 1 + _NEARBY_STEPS, len(values) - 1)]
    is_narrow = 2 * gaps <= high - low
    return bool(is_narrow.all() if len(gaps) < _MOST_CUT_GROUPS else is_narrow.mean() > 0.5)
