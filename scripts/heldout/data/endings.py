"""Recognise columns that show how or when follow-up ended, though none restates the outcome."""

from collections.abc import Mapping

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.data.association import likelihood_ratio
from heldout.table import Column


def indicators_that_divide(
    columns: Mapping[str, Column], side: Flags, threshold: float
) -> list[str]:
    """Return the yes/no columns that divide up the patients on one side of the outcome.

    One sign that occurs only with the event may be a very specific predictor. Several that exclude
    each other, and between them cover nearly all of those patients, are the kinds of the event, or
    of censoring. `threshold` is the χ² beyond which an association is no chance.
    """
    indicators = {
        name: marked
        for name, column in columns.items()
        if (marked := _one_sided_value(column.values, side)) is not None
    }
    by_size = sorted(indicators, key=lambda name: -indicators[name].sum())
    clear = [name for name in by_size if likelihood_ratio(indicators[name], side) > threshold / 2]
    kinds, covered = [], np.zeros(len(side), bool)
    for name in clear:
        if not covered[indicators[name]].any():
            kinds.append(name)
            covered |= indicators[name]
    if len(kinds) < 2 or covered[side].mean() < 0.9:
        return []
    rare_kinds = [name for name in by_size if not covered[indicators[name]].any()]
    within_a_kind = [
        name for name in clear if any(indicators[kind][indicators[name]].all() for kind in kinds)
    ]
    return [*within_a_kind, *rare_kinds]


def _one_sided_value(values: Floats, side: Flags) -> Flags | None:
    """Return the rows in which a yes/no column has a value that only some rows of `side` have."""
    others = values[~side & ~np.isnan(values)]
    if not len(others) or (others != others[0]).any():
        return None
    marked = ~np.isnan(values) & (values != others[0])
    is_part = 3 <= marked.sum() < side.sum()
    return marked if is_part and len(np.unique(values[marked])) == 1 else None


def missing_after_follow_up(
    columns: Mapping[str, Column], time: Floats, is_event: Flags, threshold: float
) -> list[str]:
    """Return the columns that are missing for everyone whose follow-up ended before some time.

    Such a column was recorded at that time. Only the events count as evidence, since a test that
    was given up during recruitment is missing for all who were censored early.
    """
    clear, exact = [], []
    for name, column in columns.items():
        missing = np.isnan(column.values)
        if missing.all() or not missing.any():
            continue
        ended = time < time[~missing].min()
        if not ended.any() or missing[~ended].mean() > 0.5:
            continue
        if -2 * (ended & is_event).sum() * np.log(missing.mean()) > threshold:
            clear.append(name)
        elif not missing[~ended].any():
            exact.append(name)
    # The first of a series of visits lacks too few patients to show the pattern by itself.
    return clear + exact if clear else []
