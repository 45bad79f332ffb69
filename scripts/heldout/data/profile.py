"""A first look at each column of a file, and whether it can serve as a predictor as it is."""

from dataclasses import dataclass, field, replace

import numpy as np

from heldout import limits
from heldout.arrays import Floats, Ints
from heldout.config.spec import NO_RULE, ColumnRule
from heldout.data import doubts
from heldout.data.repeats import is_named_like_centre
from heldout.data.variables import Variables
from heldout.dates import are_dates
from heldout.errors import UserError, listing
from heldout.read.columns import read_column
from heldout.table import Column

_MOST_MISSING = 0.3
_MOST_LEVELS = 20


@dataclass(frozen=True)
class Profile:
    name: str
    description: str
    # Why it is no predictor, if it isn't.
    unfit: str = ""
    # What would stop a run. The first answer is the likelier, and the rest assumes it.
    doubt: doubts.Doubt | None = None
    is_id: bool = False
    gaps: Ints = field(default_factory=lambda: np.empty(0, int))


def describe_column(column: Column) -> str:
    values = column.present()
    if column.levels is not None:
        kind = f"categorical, {len(values)} levels: {listing(map(column.text, values[:9]), 8)}"
    elif len(values):
        kind = f"numeric, {values[0]:g} to {values[-1]:g}"
        if 2 < len(values) <= 10 and (values % 1 == 0).all():
            kind += f", only {len(values)} values (give `labels` if they are categories)"
    else:
        kind = "empty"
    return "; ".join(
        filter(None, [column.label, kind, f"{np.isnan(column.values).sum():,} missing"])
    )


def settled(
    variables: Variables, name: str, rows: Ints, is_outcome: bool = False
) -> tuple[Column, doubts.Doubt | None]:
    """A column with any doubt about its cells, read as the likelier answer has it."""
    if cell := doubts.padded_code(variables, name):
        rule, doubt = ColumnRule(type="categorical"), doubts.about_padded_code(name, cell)
    elif codes := doubts.missing_codes(variables, name, rows, is_outcome):
        rule, doubt = (
            ColumnRule(missing=codes),
            doubts.about_missing_codes(variables, name, rows, codes),
        )
    else:
        return variables[name], None
    return read_column(variables.raw, name, rule), doubt


def profile(
    variables: Variables, name: str, rows: Ints, outcome: Floats, ending: Floats
) -> Profile:
    """`rows` are those with an outcome, as the others can't count against a predictor.

    `ending` is the outcome too, but with two values if that says how follow-up ended.
    """
    strays: dict[int, str] = {}
    try:
        column = read_column(variables.raw, name, NO_RULE, strays)
    except UserError as error:
        return Profile(name, str(error), "it can't be read as it is")
    if strays:
        odd = sorted({variables.raw.columns[name].cells[row].as_py().strip() for row in strays})
        advice = "declare them missing, or give it `type: categorical`"
        unfit = f"it has cells that are not numbers ({listing(odd, 3)}): {advice}"
        return Profile(name, describe_column(column.take(rows)), unfit)
    if are_dates(column.levels or ()):
        return Profile(name, "dates", "it holds dates, which can serve as split.date")
    if is_named_like_centre(name):
        return Profile(
            name,
            describe_column(column),
            f"it looks like a centre; try `centre: {doubts.quoted(name)}`",
        )
    if doubts.identifies_rows(name, column.take(rows)):
        count = len(column.take(rows).present())
        return Profile(
            name, f"{count:,} different values", "it looks like an id", is_id=count == len(rows)
        )
    column, doubt = settled(variables, name, rows)
    column = column.take(rows)
    gaps = np.flatnonzero(np.isnan(column.values))
    found = Profile(name, describe_column(column), doubt=doubt, gaps=gaps)
    return replace(found, unfit=_why_unfit(name, column, outcome, ending))


def _why_unfit(name: str, column: Column, outcome: Floats, ending: Floats) -> str:
    values, n = column.present(), len(outcome)
    if len(values) < 2:
        return "it has fewer than two values"
    if column.levels and len(values) > min(_MOST_LEVELS, max(10, n / 5)):
        return "it has too many levels"
    if np.isnan(column.values).mean() > _MOST_MISSING:
        return f"over {_MOST_MISSING:.0%} is missing"
    if np.abs(values).max() > limits.MAGNITUDE:
        return "it has infinite or enormous values"
    if doubts.is_follow_up(name, column, ending):
        return (
            "it looks like follow-up time, which is not known in advance and gives the outcome "
            "away (--time names the follow-up of a time-to-event outcome)"
        )
    if doubts.restates_outcome(column, outcome):
        return doubts.RESTATES
    return ""
