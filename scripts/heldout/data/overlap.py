"""Find the patients of an external cohort who are also in the development data."""

import numpy as np
import pandas as pd

from heldout.arrays import Flags, Ints
from heldout.data.repeats import likeness
from heldout.table import Column, Table


def rows_with_same_id(ours: Column, theirs: Column) -> Ints:
    """For each row of theirs, a row of ours with its id, or -1."""
    values, first = np.unique(ours.values, return_index=True)
    row_of = {ours.text(v): row for v, row in zip(values, first, strict=True) if not np.isnan(v)}
    rows = theirs.recoded([row_of.get(level, -1) for level in theirs.levels or ()])
    return np.nan_to_num(rows, nan=-1).astype(np.intp)


def _stacked(ours: Table, theirs: Table) -> Table:
    """Our rows and then theirs, with their levels numbered as ours."""
    stacked = {}
    for name, own in ours.items():
        values = theirs[name].values
        if own.levels is not None:
            places = (own.position(level) for level in theirs[name].levels or ())
            values = theirs[name].recoded([-1 if place is None else place for place in places])
        stacked[name] = Column(np.concatenate([own.values, values]), own.levels)
    return stacked


def disagreeing(ours: Table, theirs: Table, matches: Ints) -> list[str]:
    """The columns that differ, if rows with the same id are no more alike than any others."""
    table, n = _stacked(ours, theirs), len(next(iter(ours.values())).values)
    own, other = matches[matches >= 0], n + np.flatnonzero(matches >= 0)
    alike = likeness(table, other, own, np.roll(own, 1))
    if alike.mean > 0.5 or any(alike.shares[name] > 0.8 for name in alike.certain):
        return []
    return [
        name
        for name, column in table.items()
        if (np.abs(column.values[own] - column.values[other]) > 0).mean() > 0.25
    ]


def identical_rows(ours: Table, theirs: Table) -> Flags:
    """Return which of their rows repeat one of ours, or none if chance explains that many."""
    n = len(next(iter(ours.values())).values)
    frame = pd.DataFrame({name: column.values for name, column in _stacked(ours, theirs).items()})
    patterns, pattern_of_row = np.unique(
        pd.util.hash_pandas_object(frame, index=False).to_numpy(), return_inverse=True
    )
    our_counts = np.bincount(pattern_of_row[:n], minlength=len(patterns))
    their_counts = np.bincount(pattern_of_row[n:], minlength=len(patterns))
    matches = our_counts[pattern_of_row[n:]] > 0
    expected = len(matches) * our_counts[our_counts > 1].sum() / n
    too_many = matches.sum() > expected + 4 * np.sqrt(expected) + 2
    return matches & (too_many and _rare_rows_match_too_often(our_counts, their_counts))


def _rare_rows_match_too_often(our_counts: Ints, their_counts: Ints) -> bool:
    """Return whether rows that occur just twice are too often split between the two files.

    Common rows match whether or not the patients are the same, and one trial may have far more of
    them than another. However two populations differ, the Cauchy-Schwarz inequality bounds the
    expected number of split pairs by twice the geometric mean of the pairs within each file.
    """
    occurs_twice = our_counts + their_counts == 2
    within_theirs, split, within_ours = np.bincount(our_counts[occurs_twice], minlength=3)
    if not within_ours and not within_theirs:
        return bool(split > 4)
    # A small file may have no pair by luck, so the other file's rate of pairs stands in.
    size_ratio = max(their_counts.sum(), 1) / our_counts.sum()
    within = np.array(
        [within_ours or within_theirs / size_ratio**2, within_theirs or within_ours * size_ratio**2]
    )
    expected = 2 * np.sqrt(within.prod())
    variance = expected + expected**2 / 4 * (1 / np.maximum(within, 1)).sum()
    return bool(split > expected + 3 * np.sqrt(variance) + 2)
