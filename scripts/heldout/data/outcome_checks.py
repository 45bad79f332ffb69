"""Check that the outcome is of the kind that the config takes it for."""

import re
from collections.abc import Sequence

import numpy as np

from heldout import limits
from heldout.arrays import Flags, Floats
from heldout.data.association import rank_comparison
from heldout.data.doubts import Answer, Doubt, derived_as, for_column, quoted
from heldout.errors import listing
from heldout.formula import syntax
from heldout.outcomes import position_of
from heldout.outcomes.outcome import MOST_CODES
from heldout.table import Column
from heldout.words import exact

# The Glasgow Coma Scale has 13 grades. A longer scale is treated as an amount.
_MOST_GRADES = 13
# The size of the least-squares fit that looks for impossible predictions.
_MOST_FITTED_ROWS = 5000
_MOST_FITTED_COLUMNS = 200
_NAMED_CENSORING = re.compile(r"(?<![a-z])(cnsr|cens(or(ed|ing)?)?)(?![a-z])|cnsr$", re.IGNORECASE)
_NAMED_SURVIVING = re.compile(r"(is[\W_]?)?(alive|survived|living|.*[\W_]free)", re.IGNORECASE)


def event_rows(outcome: Column, event: str | None) -> Flags | None:
    """Return which rows have the event, or None if the outcome has no such value."""
    if len(outcome.present()) > 4 * MOST_CODES:
        return None
    outcome = outcome.categorical()
    position = position_of(outcome, event or "1")
    return None if position is None else outcome.values == position


def outcome_codes(column: Column) -> list[str]:
    """Return the values of a numeric outcome, if they are so few that they may stand for states."""
    values = column.present()[:20]
    few = 2 < len(values) <= min(MOST_CODES, len(column.values) / 3)
    whole = column.levels is None and all(value in range(-1, 10) for value in values)
    return list(map(exact, values)) if few and whole and values[0] <= 1 else []


def doubt_about_amount(
    name: str, column: Column, ignored: Sequence[str] = (), definition: syntax.Node | None = None
) -> Doubt | None:
    """Return a doubt if a numeric outcome seems to hold codes, grades or counts.

    Linear regression would predict values that such an outcome can't have. The `ignored` values
    are suspected codes for missing, and `definition` is the rule of a derived outcome.
    """
    if column.levels is not None:
        return None
    column = column.take(
        ~np.isnan(column.values) & ~np.isin(column.values, list(map(float, ignored)))
    )
    is_amount = for_column("it is an amount, for a linear model", name, "type: numeric")
    if codes := outcome_codes(column):
        is_event = Answer("one is the event, and the others are not", "data", f"event: {codes[-1]}")
        return Doubt(
            f"The outcome '{name}' has only the values {listing(codes)}.", (is_event, is_amount)
        )
    if not (evidence := _count_or_grade(column)):
        return None
    cut = max(float(np.quantile(column.values, 0.5, method="higher")), column.present()[1])
    reaches = syntax.call(">=", definition or syntax.name(name), syntax.number(cut))
    return Doubt(
        f"The outcome '{name}' {evidence}. A linear model may predict impossible values.",
        (
            derived_as(
                f"what matters is whether it reaches a value, such as {cut:g}", name, reaches
            ),
            is_amount,
        ),
    )


def _count_or_grade(column: Column) -> str:
    """Return the evidence that the values are counts or grades, or an empty text."""
    values, distinct = column.values, column.present()
    if len(distinct) < 3 or np.abs(distinct).max() > limits.MAGNITUDE:
        return ""
    low, high = distinct[0], distinct[-1]
    whole = not (distinct % 1).any()
    # A count matters only where it piles up near its floor. Far above, it is nearly normal.
    near_floor = values.mean() - low < 1.5 * values.std() and np.median(values) <= 20
    if whole and low in (0, 1) and near_floor and len(values) >= 2 * len(distinct):
        return f"looks like a count or a grade: it has whole numbers from {low:g} to {high:g}"
    steps = np.diff(distinct)
    is_scale = len(distinct) <= _MOST_GRADES and np.isclose(np.median(steps), steps.min())
    if (is_scale or len(distinct) <= MOST_CODES) and len(values) >= 5 * len(distinct):
        return f"looks like a grade: it has only {len(distinct)} values, from {low:g} to {high:g}"
    return ""


def suits_linear_model(outcome: Column, predictors: Sequence[Column]) -> bool:
    """Return whether linear regression suits a long scale, such as a questionnaire's total.

    That is so if few patients are at its floor, and least squares predicts hardly any below it.
    """
    y, distinct = outcome.values, outcome.present()
    if outcome.levels is not None or len(distinct) <= _MOST_GRADES:
        return False
    width = sum(len(column.levels or (0,)) for column in predictors)
    if (y == distinct[0]).mean() > 0.2 or width > min(len(y) / 2, _MOST_FITTED_COLUMNS):
        return False
    rows = slice(None, None, len(y) // _MOST_FITTED_ROWS + 1)
    y, columns = y[rows], [np.ones(len(y[rows]))]
    for column in predictors:
        x = column.values[rows]
        if column.levels is not None:
            columns += [1.0 * (x == level) for level in range(len(column.levels))]
        elif (known := np.abs(x) < limits.MAGNITUDE).any():
            centred = np.where(known, x - x[known].mean(), 0)
            columns.append(centred / (np.abs(centred).max() or 1))
    if not np.abs(y).max() < limits.MAGNITUDE:
        return False
    design = np.column_stack(columns)
    predicted = design @ np.linalg.lstsq(design, y)[0]
    return bool((predicted < distinct[0]).mean() <= 0.02)


def doubt_about_censoring_flag(name: str, outcome: Column, time: Floats | None) -> Doubt | None:
    """Return a doubt if the 1 of a 0/1 outcome may mark censoring, as in CDISC's CNSR.

    The likelier answer comes first. `time` is the follow-up, with no missing values.
    """
    outcome = outcome.categorical() if len(outcome.present()) == 2 else outcome
    levels = outcome.levels or ()
    one, zero = position_of(outcome, "1"), position_of(outcome, "0")
    if len(levels) != 2 or one is None or zero is None:
        return None
    is_one = outcome.values == one
    evidence, likely = ("", False) if time is None else _ends_like_censoring(is_one, time)
    named = _NAMED_CENSORING.search(name) or (time is not None and _NAMED_SURVIVING.fullmatch(name))
    if not evidence and not named:
        return None
    if evidence:
        likely = likely or bool(named)
    else:
        evidence = "its name says so"
        _, z = (0.5, 0.0) if time is None else rank_comparison(time, is_one)
        # In many older data sets "cens" is 1 for the event, so it counts only if the times agree.
        if name.casefold() == "cens" and z < 1:
            return None
        likely = "cnsr" in name.casefold() or z > -2
    answers = (
        Answer(f"{levels[one]} means no event", "data", f"event: {quoted(levels[zero])}"),
        Answer(f"{levels[one]} is the event", "data", f"event: {quoted(levels[one])}"),
    )
    return Doubt(
        f"In the outcome '{name}', {levels[one]} may mark censoring and not the event: {evidence}.",
        answers if likely else answers[::-1],
    )


def _ends_like_censoring(is_one: Flags, time: Floats) -> tuple[str, bool]:
    """Return the evidence that the flagged rows are the censored ones, and whether it is strong."""
    at_end = time == time.max()
    # Follow-up that stops at a fixed time censors many patients at once. Events don't coincide.
    others_at_a_time = (is_one & ~at_end).sum() / max(len(np.unique(time[~at_end])), 1)
    piled = at_end.sum() >= max(4, 3 * others_at_a_time) and is_one[at_end].mean() > 0.9
    if piled and is_one.mean() ** is_one[at_end].sum() < 0.01:
        count = is_one[at_end].sum()
        return f"{count:,} of the {at_end.sum():,} rows with the longest follow-up have it", True
    chance, z = rank_comparison(time, is_one)
    if chance > 0.75 and z > 4:
        return "the rows that have it were followed much longer than the others", False
    return "", False
