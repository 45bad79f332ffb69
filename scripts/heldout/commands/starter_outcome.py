"""Choose, for `heldout init`, the lines that define the outcome and its follow-up."""

import re

import numpy as np
import yaml

from heldout.arrays import Ints
from heldout.commands import starter_time
from heldout.commands.starter_draft import Choice, Draft
from heldout.data import follow_up
from heldout.data.doubts import Doubt, quoted
from heldout.data.outcome_checks import (
    doubt_about_amount,
    doubt_about_censoring_flag,
    outcome_codes,
)
from heldout.errors import UserError, concerning, listing
from heldout.formula.syntax import name as column_name
from heldout.formula.syntax import show
from heldout.outcomes import define_outcome
from heldout.outcomes.outcome import MOST_CODES
from heldout.words import exact, series

# The negation of a good outcome, such as "non-survivor" or "nonunion", is itself the event.
_means_no_event = re.compile(
    r"(?i)n|no|(non|not?[ _-])(?!.*(surviv|alive|respon|union|adher|complian|recover|heal|cure)).*"
    r"|(?!un).*censored.*|controls?|healthy|normal|benign|neg(ative)?|absent|alive"
).fullmatch


def _likelier_event(doubt: Doubt) -> str:
    """Return the event that the first answer to a doubt names."""
    return str(yaml.load(doubt.answers[0].line, yaml.BaseLoader)["event"])


def choose_outcome(draft: Draft, name: str, event: str | None) -> str | None:
    """Add the lines for an outcome with no follow-up time, and return its event if it has one."""
    column = draft.variables[name].take(draft.rows_with(name))
    if not len(column.values):
        raise UserError(f"column '{name}' is empty.")
    if event is None and (doubt := doubt_about_amount(name, column)):
        if len(outcome_codes(column)) != 3:
            draft.declare_numeric(name, Choice.of(doubt, answer=1))
            return None
        draft.in_data.append(Choice.of(doubt))
        return _likelier_event(doubt)
    if event is None and (doubt := doubt_about_censoring_flag(name, column, None)):
        draft.in_data.append(Choice.of(doubt))
        return _likelier_event(doubt)
    values = column.present()
    try:
        event, why = define_outcome(name, {name: column}, event).to_json()["event"], ""
    except UserError:
        if event is not None or len(values) != 2:
            raise
        levels = [column.text(v) for v in sorted(values, key=lambda v: (column.values == v).sum())]
        event, reason = levels[0], "it is the rarer value"
        if _means_no_event(event) and not _means_no_event(levels[1]):
            event, reason = levels[1], f"the other value is '{levels[0]}'"
        why = f"'{event}' was taken for the event because {reason}."
    if event is not None:
        draft.in_data.append(Choice(f"event: {quoted(event)}", why))
    return event


def choose_follow_up(draft: Draft, outcome: str, event: str | None, time: str) -> tuple[str, str]:
    """Add the lines for a time-to-event outcome, and return its event and the time's name."""
    rows = draft.rows_with(outcome)
    with concerning("--outcome"):
        if not 0 < (count := len(draft.variables[outcome].present())) <= 2 * MOST_CODES:
            raise UserError(
                f"with --time it says how follow-up ended, but it has {count:,} values."
            )
    with concerning("--time"):
        draft.settle_cells(time, rows)
        time = _length_of_follow_up(draft, time, rows)
        if draft.variables[time].levels is not None or not len(draft.rows_with(outcome, time)):
            raise UserError(f"column '{time}' must hold numbers or dates.")
        likely_event = starter_time.states(
            outcome, draft.variables[outcome], event, draft.variables[time].values
        )[0]
        _fill_in_times(draft, time, outcome, likely_event, rows)
    draft.in_data.append(Choice(f"time: {quoted(time)}"))
    with concerning("--outcome"):
        event = _choose_states(draft, outcome, event, time)
    with concerning("--time"):
        _choose_horizon(draft, outcome, event, time)
    return event, time


def _length_of_follow_up(draft: Draft, time: str, rows: Ints) -> str:
    """Return the name of the time, which is derived from two dates if the column holds dates."""
    column = draft.variables[time].take(rows)
    has_dates = follow_up.holds_dates(column)
    if not has_dates and not follow_up.holds_day_numbers(column):
        return time
    starts = follow_up.start_columns(draft.variables, time, rows)
    if not starts and has_dates:
        raise UserError(
            f"column '{time}' holds dates, and no other column seems to hold the dates on which "
            "follow-up began. Add one to the file, or a column with the length of follow-up. If "
            "everyone began on one day, write a config with `time: days` and, under data.derive, "
            f"""`days: {show(column_name(time))} - "2020-01-01"`."""
        )
    if not starts:
        return time  # the run asks whether these numbers are dates
    draft.settle_cells(starts[0], rows)
    name = f"follow_up{follow_up.unit_of_dates(column)}"
    while name in draft.variables:
        name = f"derived_{name}"
    why = f"Column '{time}' holds dates. Assumed: follow-up began on '{starts[0]}'"
    why += f", and not on {listing(starts[1:], 4)}." if starts[1:] else "."
    rule = show(follow_up.time_since(time, starts[0]))
    draft.derive(Choice(f"{name}: {quoted(rule)}", why))
    return name


def _fill_in_times(draft: Draft, time: str, outcome: str, event: str, rows: Ints) -> None:
    """Take missing times from another column, if one kind of ending has its times there."""
    variables = draft.variables
    doubt = follow_up.doubt_about_missing_times(
        variables, time, variables[outcome], event, rows, []
    )
    if doubt and doubt.answers[0].line:
        draft.derive(Choice.of(doubt))
        for source in sorted(draft.variables.sources([time], leaves=True)):
            draft.settle_cells(source, rows)


def _choose_states(draft: Draft, name: str, event: str | None, time: str) -> str:
    """Add the lines that say what each value of the outcome means, and return the event."""
    column, times = draft.variables[name], draft.variables[time].values
    rows = draft.rows_with(name, time)
    if event is None and (
        doubt := doubt_about_censoring_flag(name, column.take(rows), times[rows])
    ):
        draft.in_data.append(Choice.of(doubt))
        return _likelier_event(doubt)
    chosen, competing, censored = starter_time.states(name, column, event, times)
    is_plain = not competing and (event or (chosen.casefold(), *censored) in (("1", "0"), ("1",)))
    counts = (f"'{column.text(v)}' in {(column.values == v).sum():,}" for v in column.present())
    why = f"Column '{name}' is {series(list(counts))} rows. Assumed: "
    why += f"{listing(censored)} is censoring" + ("." if event else f", and '{chosen}' the event.")
    draft.in_data.append(Choice(f"event: {quoted(chosen)}", "" if is_plain else why))
    if competing or len(censored) > 1:
        why = f"Assumed: after {listing(competing)}, the event can't happen." if competing else ""
        draft.in_data.append(Choice(f"competing: [{', '.join(map(quoted, competing))}]", why))
    return chosen


def _choose_horizon(draft: Draft, outcome: str, event: str, name: str) -> None:
    """Add the line with a round time by which to predict risks."""
    rows = draft.rows_with(outcome, name)
    states, column = draft.variables[outcome].categorical(), draft.variables[name]
    is_event, time = states.values[rows] == states.position(event), column.values[rows]
    if not is_event.any():
        raise UserError(f"column '{name}' must hold a number for some patients with the event.")
    in_days = "day" in f"{name} {column.label}".casefold() or bool(np.max(time) > 1000)
    horizon = starter_time.horizon(time, time[is_event], in_days)
    why = f"Risks are predicted by {name} = {horizon:g}. Choose the time that matters, or a list."
    draft.at_top.append(Choice(f"horizon: {exact(horizon)}", why))
