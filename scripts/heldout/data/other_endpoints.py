"""Recognise the times and statuses of follow-up among the columns of a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.data.association import commonest, likelihood_ratio, rank_comparison
from heldout.table import Column

_FOLLOW_UP_NAME = re.compile(
    r"fu[\W_]?(time|days|months|y)|follow(?!er)|lenfol|^surv(?!e)"
    r"|(time|days|months|years)[\W_]?(to|until)[\W_]?(death|event|last)"
    r"|^(date[\W_]?(of[\W_]?)?)?last[\W_]?(seen|contact|alive)([\W_]?date)?$"
    r"|^(os|pfs|dfs|rfs|efs|dss)[\W_]?(time|days|months|years)?$",
    re.IGNORECASE,
)
# Such a name may as well be that of a gestational age, a calendar month or a time of day.
_TIME_NAME = re.compile(
    r"^(t|days?|weeks?|months?|years|[a-z]{0,2}times?)$|^time(?!s)|[\W_]time$"
    r"|(days|months|years)[\W_]?(to|until)",
    re.IGNORECASE,
)
_ROLE_WORDS = re.compile(r"(time|day|week|month|year|event)s?|status|cens(or(ed)?)?|cnsr|flag|to|")
_UNIT_WORDS = re.compile(r"time|days|weeks|months|years", re.IGNORECASE)
# Pairs are tried among only this many of a file's columns.
_MOST_PAIRED = 300


@dataclass(frozen=True)
class TimeMatch:
    """How a column goes with the follow-up time."""

    # The words that fit between "it" and the time's name.
    evidence: str
    certain: bool
    # The column's values divided by this are in the time's unit.
    unit: float = 1.0


def _stem(name: str) -> str:
    """Return what the time and the status of an endpoint have in common, as OS in OS_MONTHS."""
    words = re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return " ".join(word for word in words if not _ROLE_WORDS.fullmatch(word))


def is_follow_up(name: str, column: Column, y: Floats, outcome_name: str, has_time: bool) -> bool:
    """Return whether it is the time until a binary outcome, which nobody knows in advance.

    If the analysis `has_time`, a skewed duration is no sign: `tracks_time` can judge it better.
    """
    if column.levels is not None:
        return False
    seen = ~np.isnan(column.values + y)
    time, y = column.values[seen], y[seen]
    if len(time) < 10 or time.min() < 0:
        return False
    is_named = bool(_FOLLOW_UP_NAME.search(name)) or bool(
        _UNIT_WORDS.search(name) and _stem(name) == _stem(outcome_name) != ""
    )
    at_end = time == time.max()
    is_possible = is_named or _TIME_NAME.search(name) or at_end.sum() > 1
    if not is_possible or len(np.unique(y)) != 2 or len(np.unique(time)) < 10:
        return False
    if _TIME_NAME.search(name) and _behaves_as_follow_up(time, y == y.max(), has_time):
        return True
    shorter, longer = sorted((y == y.min(), y == y.max()), key=lambda rows: np.median(time[rows]))
    # Where follow-up has a fixed end, most of those without the event reach it, and few others.
    runs_out = at_end[longer].mean() > 0.5 and at_end[shorter].mean() < 0.05
    # A rating scale can show that pattern too, but then the other group piles up at the lowest
    # value, whereas event times are spread out.
    return is_named or bool(runs_out and (time[shorter] == time.min()).mean() < 0.5)


def _behaves_as_follow_up(time: Floats, has_outcome: Flags, needs_association: bool) -> bool:
    """Return whether the times start near 0, and are shorter for one outcome or are skewed."""
    low, median, high = np.quantile(time, [0.1, 0.5, 0.9])
    chance, z = rank_comparison(time, has_outcome)
    is_associated = abs(chance - 0.5) > 0.08 and abs(z) > 2
    is_skewed = high - median > 1.5 * (median - low) and not needs_association
    return bool(time.min() <= median / 3 and (is_associated or is_skewed))


def is_named_like_time(name: str, column: Column) -> bool:
    """Return whether it could be a follow-up time, to judge by its name and its type alone."""
    is_named = bool(_TIME_NAME.search(name))
    return is_named and column.levels is None and len(column.present()) >= 10


def tracks_time(
    values: Floats, time: Floats, shuffled: Floats, is_event: Flags
) -> TimeMatch | None:
    """Return how the values go with the follow-up time, if they end with the same follow-up.

    Two endpoints of a patient are censored at the same moment, so their times are often equal,
    perhaps in different units. A time within follow-up never exceeds it. `shuffled` holds the times
    in random order, which shows how often either happens by chance.
    """
    known = np.isfinite(values + time)
    if known.sum() < 15 or values[known].min() < 0:
        return None
    values, time, shuffled, is_event = values[known], time[known], shuffled[known], is_event[known]
    equal = values == time
    # Many rows share the longest time if follow-up has a fixed end, and those would match anyway.
    early, early_by_chance = time < time.max(), shuffled < time.max()
    matches, by_chance = (equal & early).sum(), ((values == shuffled) & early_by_chance).sum()
    if matches >= max(8, 0.1 * early.sum(), 4 * by_chance) and len(np.unique(time[equal])) >= 5:
        return TimeMatch(f"is equal in {equal.mean():.0%} of rows to", certain=True)

    for group in (~is_event, is_event):
        group = group & early & (time > 0) & (values > 0)
        if (size := int(group.sum())) < 10:
            continue
        ratios = values[group] / time[group]
        unit = np.partition(ratios, size // 2)[size // 2]
        close = np.abs(ratios / unit - 1) < 0.03
        if close.sum() >= max(10, size / 2):
            by_chance = (
                np.abs(values[group] - unit * shuffled[group]) < 0.03 * values[group]
            ).sum()
            if close.sum() >= 4 * by_chance and _vary_together(values[group], time[group], close):
                return TimeMatch("is often a fixed multiple of", certain=True, unit=float(unit))

    for beyond, words in ((np.greater, "never exceeds"), (np.less, "is never less than")):
        if not beyond(values, time).any():
            by_chance = beyond(values, shuffled).sum()
            if by_chance >= max(12, 0.05 * len(values)) and len(np.unique(values)) >= 10:
                return TimeMatch(words, certain=False)
    return None


def _vary_together(values: Floats, time: Floats, rows: Flags) -> bool:
    """Return whether the values rise with the time in these rows.

    Where many patients are followed about equally long, a constant has a steady ratio to the time.
    """
    values, time = values[rows], time[rows]
    if len(np.unique(time)) < 8 or len(np.unique(values)) < 4:
        return False
    return bool(np.corrcoef(values / values.max(), time / time.max())[0, 1] > 0.9)


def pairs_that_span(columns: Mapping[str, Column], time: Floats) -> list[tuple[str, str]]:
    """Return each pair of columns whose difference is the follow-up, as ages at exit and entry."""
    names = [
        name
        for name, column in islice(columns.items(), _MOST_PAIRED)
        if column.levels is None and np.abs(column.values).max(initial=0) < 1e15
    ]
    if len(names) < 2 or len(time) < 30 or not np.abs(time).max() < 1e15:
        return []
    covariance = np.cov([*(columns[name].values for name in names), time])
    with_time, variances = covariance[:-1, -1], covariance.diagonal()[:-1]
    of_difference = variances[:, None] + variances - 2 * covariance[:-1, :-1]
    with np.errstate(all="ignore"):  # a constant has no correlation
        alone = with_time / np.sqrt(variances * covariance[-1, -1])
        paired = (with_time[:, None] - with_time) / np.sqrt(of_difference * covariance[-1, -1])
    both_needed = np.outer(np.abs(alone) < 0.9, np.abs(alone) < 0.9)
    differ = of_difference > 1e-9 * variances
    return [(names[i], names[j]) for i, j in np.argwhere((paired > 0.97) & both_needed & differ)]


def status_columns(
    columns: Mapping[str, Column], name: str, other_time: Floats, time: Floats, beside: str | None
) -> list[str]:
    """Return the columns that say how the endpoint whose time is in column `name` ended.

    `beside` is the column that stands to it in the file as the outcome does to its own time.
    """
    known = ~np.isnan(other_time + time)
    earlier, later = known & (other_time < 0.95 * time), known & (other_time > 1.05 * time)
    if (earlier | later).sum() < 5:  # it is the same endpoint's time again
        return []
    statuses = []
    for other, column in columns.items():
        # The first rows rule out most columns of a wide file.
        if len(set(np.nan_to_num(column.values[:20]).tolist())) > 5 or other == name:
            continue
        if not 2 <= len(column.present()) <= 4:
            continue
        shares_stem = _stem(other) == _stem(name) != ""
        if shares_stem or _is_settled_by_order(column.values, earlier):
            statuses.append(other)
    if not statuses and beside and beside in columns and len(columns[beside].present()) == 2:
        values = columns[beside].values
        if abs(rank_comparison(other_time[known], (values == np.nanmax(values))[known])[1]) > 2.5:
            statuses.append(beside)
    return statuses


def _is_settled_by_order(status: Floats, earlier: Flags) -> bool:
    """Return whether the status shows an event whenever its time ends before follow-up does."""
    if earlier.sum() < 10 or np.isnan(event := commonest(status[earlier])):
        return False
    has_event = status == event
    return bool(
        has_event[earlier].mean() > 0.95
        and has_event[~earlier].mean() < 0.6
        and likelihood_ratio(has_event, earlier) > 25
    )
