"""A first look at each column of a file, and whether it can serve as a predictor as it is."""

from dataclasses import dataclass, field, replace

import numpy as np

from heldout import limits
from heldout.arrays import Ints
from heldout.config.spec import NO_RULE, ColumnRule, Reading
from heldout.data import doubts
from heldout.data.leakage import Endpoint, find_leaks
from heldout.data.long_format import ON_OTHER_ROWS, bookkeeping, is_on_other_rows
from heldout.data.other_endpoints import is_named_like_time
from heldout.data.repeats import is_named_like_centre
from heldout.data.variables import Variables
from heldout.dates import are_dates
from heldout.errors import UserError, listing
from heldout.outcomes.outcome import MOST_CODES
from heldout.read.codes import means_missing
from heldout.read.columns import read_column
from heldout.read.raw import RawTable
from heldout.table import Column

_MOST_MISSING = 0.3
_MOST_DROPPED = 0.1
_MOST_LEVELS = 20
_MOST_SCHOOL_YEARS = 25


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
    # Its value in every row of the file, if it may be a predictor.
    column: Column | None = None


def describe_column(column: Column) -> str:
    values = column.present()
    if column.levels is not None:
        kind = f"categorical, {len(values)} levels: {listing(map(column.text, values[:9]), 8)}"
    elif len(values):
        kind = f"numeric, {values[0]:g} to {values[-1]:g}"
        if 2 < len(values) <= 10 and (values == values.round()).all():
            kind += f", only {len(values)} values (give `labels` if they are categories)"
    else:
        kind = "empty"
    return "; ".join(
        filter(None, [column.label, kind, f"{np.isnan(column.values).sum():,} missing"])
    )


def _stray_cells(variables: Variables, name: str) -> tuple[Column, list[str]]:
    """Return a file's column and, if it is numeric, the different cells that are not numbers."""
    strays: dict[int, str] = {}
    column = read_column(variables.raw, name, NO_RULE, strays)
    cells = variables.raw.columns[name].cells
    return column, sorted({cells[row].as_py().strip() for row in strays})


def likely_rule(
    variables: Variables, name: str, rows: Ints | None, is_outcome: bool = False
) -> tuple[ColumnRule, doubts.Doubt | None]:
    """Return the likelier rule for an outcome or a time, and the doubt that it settles.

    The doubt's first answer is that rule. Only `rows` are looked at, or all if that is None.
    """
    column, words = _stray_cells(variables, name)
    if with_digits := [cell for cell in words if any(map(str.isdigit, cell))]:
        raise UserError(
            f"column '{name}' has cells that are not numbers ({listing(with_digits, 3)}). "
            "Correct or empty them in the file."
        )
    rows = np.arange(variables.raw.n) if rows is None else rows
    rule, doubt = _rule_for_cells(variables.raw, name, column, words, rows, is_outcome)
    # A patient with no outcome or time is dropped, which is too much to do on a guess about zeros.
    drops_too_many = is_outcome or (column.values[rows] == 0).mean() > _MOST_DROPPED
    if doubt and "0" in (rule.missing or []) and drops_too_many:
        other_codes = [code for code in rule.missing or [] if code != "0"]
        condition = "0 is a real value" + (", and the rest means missing" if other_codes else "")
        keeps_zeros = doubts.for_column(condition, name, doubts.missing_setting(other_codes))
        answers = keeps_zeros, doubt.answers[0]
        return ColumnRule(missing=other_codes), replace(doubt, answers=answers)
    return rule, doubt


def _rule_for_cells(
    raw: RawTable, name: str, column: Column, words: list[str], rows: Ints, is_outcome: bool = False
) -> tuple[ColumnRule, doubts.Doubt | None]:
    """Return what `likely_rule` does, for a column that was read with its `words` as missing."""
    rule = ColumnRule(missing=words) if words else NO_RULE
    variables = Variables(raw, Reading({name: rule}))
    variables.from_file[name] = column
    if not words and (cell := doubts.padded_code(variables, name)):
        return ColumnRule(type="categorical"), doubts.about_padded_code(name, cell)
    if codes := doubts.missing_codes(variables, name, rows, NO_RULE, is_outcome):
        doubt = doubts.about_missing_codes(variables, name, rows, rule, codes)
        return ColumnRule(missing=[*words, *codes]), doubt
    return rule, doubts.about_words(name, words) if words else None


def profile_columns(
    variables: Variables, names: list[str], rows: Ints, endpoint: Endpoint
) -> list[Profile]:
    """Return the profile of each column, judged on the rows that have an outcome."""
    first_looks = [_first_look(variables, name, rows) for name in names]
    columns = {look.name: look.column for look in first_looks if look.column is not None}
    leaks = find_leaks(columns, endpoint, rows, list(variables.raw.columns))
    return [
        replace(look, unfit=leaks[look.name].reason) if look.name in leaks else look
        for look in first_looks
    ]


def _first_look(variables: Variables, name: str, rows: Ints) -> Profile:
    """Return the profile of a column as far as it can be judged without the outcome."""
    try:
        column, strays = _stray_cells(variables, name)
    except UserError as error:
        return Profile(name, str(error), "it can't be read as it is")
    if not all(map(means_missing, strays)):
        advice = "declare them missing, or give it `type: categorical`"
        unfit = f"it has cells that are not numbers ({listing(strays, 3)}): {advice}"
        return Profile(name, describe_column(column.take(rows)), unfit)
    if are_dates(column.levels or ()):
        return Profile(name, "dates", "it holds dates, which can serve as split.date")
    if is_named_like_centre(name) and could_be_centre(name, column):
        unfit = f"it looks like a centre; try `centre: {doubts.quoted(name)}`"
        return Profile(name, describe_column(column), unfit)
    if unfit := bookkeeping(name):
        return Profile(name, describe_column(column), unfit)
    if is_on_other_rows(column.values, rows):
        return Profile(name, describe_column(column), f"it is {ON_OTHER_ROWS}")
    if doubts.identifies_rows(name, column.take(rows)):
        count = len(column.take(rows).present())
        return Profile(
            name, f"{count:,} different values", "it looks like an id", is_id=count == len(rows)
        )
    rule, doubt = _rule_for_cells(variables.raw, name, column, strays, rows)
    column = read_column(variables.raw, name, rule) if doubt else column
    in_rows = column.take(rows)
    gaps = np.flatnonzero(np.isnan(in_rows.values))
    unfit = _why_unfit(in_rows)
    if unfit and rule.missing:
        unfit += f", with {listing(rule.missing)} taken as missing"
    return Profile(name, describe_column(in_rows), unfit, doubt, gaps=gaps, column=column)


def could_be_centre(name: str, column: Column) -> bool:
    """Return whether the values could name centres, being neither yes/no nor years of schooling."""
    values = column.present()
    if column.levels is not None:
        return not {level.casefold() for level in column.levels} <= {"yes", "no", "true", "false"}
    is_schooling = name.casefold() == "school" and values.max(initial=0) <= _MOST_SCHOOL_YEARS
    return not (is_schooling or set(values) == {0, 1})


def caution_about_name(profile: Profile, outcome: Column) -> str:
    """Return what to check about a predictor that is kept in spite of its name, if anything."""
    name = profile.name
    if is_named_like_centre(name):
        return (
            f"Column '{name}' is named like a centre, but its values look like a predictor's. If "
            f"it is the centre, move it from the formula to `centre: {doubts.quoted(name)}`."
        )
    if (
        profile.column
        and is_named_like_time(name, profile.column)
        and len(outcome.present()) <= MOST_CODES
    ):
        return (
            f"Column '{name}' is named like a time, but does not behave as follow-up does. If it "
            "is not known at the moment of prediction, take it out of the formula."
        )
    return ""


def _why_unfit(column: Column) -> str:
    """Return why a model could not use the column, or an empty text."""
    values, n = column.present(), len(column.values)
    if len(values) < 2:
        return "it has fewer than two values"
    if column.levels and len(values) > min(_MOST_LEVELS, max(10, n / 5)):
        return "it has too many levels"
    if np.isnan(column.values).mean() > _MOST_MISSING:
        return f"over {_MOST_MISSING:.0%} is missing"
    if np.abs(values).max() > limits.MAGNITUDE:
        return "it has infinite or enormous values"
    return ""
