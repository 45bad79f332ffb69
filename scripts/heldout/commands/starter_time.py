"""Guess, for `heldout init --time`, what each value of the outcome means, and a horizon."""

import re

import numpy as np

from heldout.arrays import Floats
from heldout.errors import UserError
from heldout.table import Column

_CENSORED = re.compile(
    r"0|no|false|none|(?!un|not).*(cens|alive|living|surviv|lost|free).*", re.IGNORECASE
)
_DEATH = re.compile(r".*(death|dead|died|deceased|expired).*", re.IGNORECASE)
_DAYS_A_YEAR = 365.25


def states(
    name: str, column: Column, event: str | None, time: Floats
) -> tuple[str, list[str], list[str]]:
    """Return the event, the competing events and the values that mean censoring.

    If no name says which is censoring, it is the first of two values, or of more the one with the
    longest follow-up.
    """
    column = column.categorical()
    levels = list(column.levels or ())
    times = {level: time[column.values == position] for position, level in enumerate(levels)}
    if event is not None and (position := column.position(event)) is not None:
        event = levels[position]
    # In CDISC's CNSR, 0 is the event and each other number is a reason for censoring.
    if "cnsr" in name.casefold() and "0" in levels and event in (None, "0"):
        return "0", [], [level for level in levels if level != "0"]
    others = [level for level in levels if level != event]
    censored = [level for level in others if _CENSORED.fullmatch(level)]
    if not censored and len(levels) == 2:
        censored = sorted(others, key=lambda level: bool(_DEATH.fullmatch(level)))[:1]
    elif not censored and len(levels) > 2:
        censored = [max(others, key=lambda level: np.median(np.nan_to_num(times[level])))]
    rest = [level for level in others if level not in censored]
    if event is None and not rest:
        raise UserError(
            "every value of the outcome seems to mean censoring. Name one with --event."
        )
    # Death rules other events out, and they don't rule it out. Otherwise the commonest is meant.
    event = event or min(rest, key=lambda own: (bool(_DEATH.fullmatch(own)), -len(times[own])))
    return event, [level for level in rest if level != event], censored


def horizon(time: Floats, event_times: Floats, in_days: bool) -> float:
    """A round time by which many of the events have come, and many patients are still followed."""
    latest = min(np.quantile(time, 0.75), np.quantile(event_times, 0.9))
    rounds = np.outer(10.0 ** np.arange(-6, 12), [1, 2, 3, 5]).ravel()
    if in_days and latest >= _DAYS_A_YEAR:
        rounds = np.floor(rounds[rounds >= 1] * _DAYS_A_YEAR)
    usable = rounds[(rounds <= latest) & (rounds >= event_times.min())]
    return float(f"{usable[-1]:.6g}") if len(usable) else float(np.median(event_times))
