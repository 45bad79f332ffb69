"""Check that the time column holds a length of follow-up, and holds it for every kind of ending."""

import json
import re

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.data.association import likelihood_ratio
from heldout.data.doubts import Answer, Doubt, derived_as, for_column
from heldout.data.outcome_checks import event_rows
from heldout.data.variables import Variables
from heldout.dates import are_dates, day_numbers
from heldout.errors import UserError
from heldout.formula import syntax
from heldout.formula.syntax import Node
from heldout.table import Column

# Only this many of a file's columns are searched for a second time or date.
_MOST_SEARCHED = 300
_NAMED_START = re.compile(
    r"diag|dx|enrol|entry|enter|rand|base|start|index|incl|surg|admi|accept", re.IGNORECASE
)
# The 0.1% point of χ² with 1 degree of freedom.
_BEYOND_CHANCE = 10.8


def holds_dates(column: Column) -> bool:
    """Return whether its cells are dates that are written as such."""
    return are_dates(column.levels or ())


def holds_day_numbers(column: Column) -> bool:
    """Return whether its numbers are dates: days since 1900, 1960 or 1970, or calendar years.

    Some patients' follow-up is short, whereas no date lies near the calendar's origin.
    """
    values = column.values[np.isfinite(column.values)]
    if column.levels is not None or len(values) < 10:
        return False
    low, high = np.quantile(values, [0.02, 0.98])
    return bool(low < high and (5000 <= low > high / 3 or 1900 <= low < high <= 2100))


def unit_of_dates(column: Column) -> str:
    """Return "_days" or "_years" for the difference of two such dates, or else an empty text."""
    typical = 0 if holds_dates(column) else np.nanmedian(column.values)
    return "_years" if 1900 <= typical <= 2100 else "_days" if typical < 1e6 else ""


def _is_year_month_day(column: Column) -> bool:
    """Return whether its numbers are dates such as 20200416, which can't be subtracted."""
    return column.levels is None and bool(1.9e7 < np.nanmedian(column.values) < 2.1e7)


def _days(column: Column) -> Floats:
    """Return each row's date as a day number, or its number as it is."""
    return column.recoded(day_numbers(column.levels)[0]) if column.levels else column.values


def _columns_like(variables: Variables, name: str, skip: set[str]) -> dict[str, Floats]:
    """Return the file's other columns of dates if this one has dates, and else those of numbers."""
    dated, columns = holds_dates(variables.in_file(name)), {}
    for other in list(variables.raw.columns)[:_MOST_SEARCHED]:
        column = None if other == name or other in skip else variables.glance(other)
        if column and (holds_dates(column) if dated else column.levels is None):
            try:
                columns[other] = _days(column)
            except UserError:  # dates that can't be read are of no use in a rule
                continue
    return columns


def start_columns(variables: Variables, name: str, rows: Ints) -> list[str]:
    """Return the columns that may hold the date on which follow-up began, the likeliest first.

    `name` is the file's column that holds the date on which it ended.
    """
    column = variables.in_file(name)
    if _is_year_month_day(column):
        return []
    end, order = _days(column)[rows], {}
    a_year = {"_years": 1, "_days": 365}.get(unit_of_dates(column), 365 * 24 * 3600)
    for other, values in _columns_like(variables, name, set()).items():
        is_date = holds_dates(column) or holds_day_numbers(Column(values))
        lengths = (end - values[rows])[~np.isnan(end + values[rows])]
        is_complete = len(lengths) > 0.8 * (~np.isnan(end)).sum()
        if is_date and is_complete and (lengths >= 0).mean() > 0.9:
            is_birth = np.median(lengths) > 30 * a_year or re.search("(?i)birth|dob", other)
            if not is_birth and np.median(lengths) > 0:
                order[other] = not _NAMED_START.search(other), -np.median(lengths)
    return sorted(order, key=lambda other: order[other])


def time_since(end: str, start: str) -> Node:
    """Return the rule `end - start`."""
    return syntax.call("+", syntax.name(end), syntax.call("neg", syntax.name(start)))


def doubt_about_day_numbers(variables: Variables, name: str, rows: Ints) -> Doubt | None:
    """Return a doubt if the time seems to be a date that is stored as a number."""
    column = variables[name].take(rows)
    if variables.rule(name).type or not holds_day_numbers(column):
        return None
    starts = [] if name in variables.rules else start_columns(variables, name, rows)
    if starts:
        condition = f"it is a date, and follow-up began on '{starts[0]}' (change `horizon` to suit)"
        is_date = derived_as(condition, name, time_since(name, starts[0]))
    elif _is_year_month_day(column):
        is_date = Answer(
            "it is a date, write dates as 2020-04-16 and derive the time from two", "", ""
        )
    else:
        is_date = Answer(
            "it is a date, derive the time since the start, as in `days: end - start`", "", ""
        )
    return Doubt(
        f"The time '{name}' runs from {np.nanmin(column.values):.10g} to "
        f"{np.nanmax(column.values):.10g}. No follow-up is short, so it looks like a date that is "
        "stored as a number.",
        (
            is_date,
            for_column("it is the length of follow-up", name, "type: numeric"),
        ),
    )


def doubt_about_missing_times(
    variables: Variables,
    name: str,
    outcome: Column,
    event: str | None,
    rows: Ints,
    exclude: list[str],
) -> Doubt | None:
    """Return a doubt if whether the time is missing depends on how follow-up ended.

    Rows with no time are dropped, which would then bias every risk. `exclude` holds the config's
    rules, to which the second answer adds one.
    """
    outcome, lacks_time = outcome.take(rows), np.isnan(variables[name].values[rows])
    endings = outcome.present()
    if not lacks_time.any() or not 2 <= len(endings) <= 20:
        return None
    ending = max(endings, key=lambda value: lacks_time[outcome.values == value].mean())
    has_ending = outcome.values == ending
    difference = lacks_time[has_ending].mean() - lacks_time[~has_ending].mean()
    if difference < 0.05 or likelihood_ratio(lacks_time, has_ending) < _BEYOND_CHANCE:
        return None
    is_event = event_rows(outcome, event)
    filled = _filled_in(
        variables, name, rows, lacks_time, has_ending if is_event is None else is_event
    )
    if filled is None and difference < 0.2:
        return None
    rules = [*exclude, syntax.show(syntax.call("is.na", syntax.name(name)))]
    dropped = Answer(
        "those rows are to be left out all the same",
        "data",
        f"exclude: {json.dumps(rules, ensure_ascii=False)}",
    )
    return Doubt(
        f"The time '{name}' is missing in {lacks_time[has_ending].sum():,} of the "
        f"{has_ending.sum():,} rows whose outcome is '{outcome.text(ending)}', and in "
        f"{lacks_time[~has_ending].sum():,} of the other {(~has_ending).sum():,}. Dropping those "
        "rows would bias every risk.",
        (filled or Answer("their times are known, add them to the file", "", ""), dropped),
    )


def _filled_in(
    variables: Variables, name: str, rows: Ints, lacks_time: Flags, is_event: Flags
) -> Answer | None:
    """Return the line that takes the missing times from another column, if the file has one."""
    sources = variables.sources([name], leaves=True)
    incomplete = max(
        sorted(sources), key=lambda source: np.isnan(variables.in_file(source).values[rows]).sum()
    )
    if variables.in_file(incomplete).levels and not holds_dates(variables.in_file(incomplete)):
        return None
    given = _days(variables.in_file(incomplete))[rows]
    candidates = {}
    for other, values in _columns_like(variables, incomplete, sources).items():
        values = values[rows]
        known = ~np.isnan(values)
        if known[lacks_time].mean() < 0.8 or len(np.unique(values[known & lacks_time])) < 3:
            continue
        both = known & ~np.isnan(given)
        agrees = both.sum() >= 5 and (values[both] == given[both]).mean() > 0.5
        if agrees or (~known[~lacks_time]).sum() > 0.5 * min(is_event.sum(), (~is_event).sum()):
            candidates[other] = known, agrees
    if not candidates:
        return None
    other = min(candidates, key=lambda key: (not candidates[key][1], candidates[key][0].sum()))
    # Where a row has both, the column that records the event's time takes precedence.
    known = candidates[other][0]
    records_event = (
        is_event[known].sum() * (~lacks_time).sum() > is_event[~lacks_time].sum() * known.sum()
    )
    first, second = map(syntax.name, (other, incomplete) if records_event else (incomplete, other))
    either = syntax.call("ifelse", syntax.call("is.na", first), second, first)
    condition = f"'{other}' has the time for those rows"
    for derived, rule in variables.rules.items():
        if derived in variables.sources([name]) and incomplete in syntax.names_in(rule):
            return derived_as(condition, derived, _replaced(rule, incomplete, either))
    return derived_as(condition, name, either)


def _replaced(rule: Node, column: str, replacement: Node) -> Node:
    """Return the rule with the replacement wherever it names the column."""
    if rule.op == "name" and rule.value == column:
        return replacement
    return rule._replace(args=tuple(_replaced(part, column, replacement) for part in rule.args))
