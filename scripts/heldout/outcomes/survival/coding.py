"""Tell the event, the competing events and censoring apart among the values of an outcome."""

from collections.abc import Sequence

import numpy as np

from heldout.arrays import Floats
from heldout.errors import UserError, listing
from heldout.outcomes.binary.coding import position_of
from heldout.table import Column, answer_key

_MOST_STATES = 20


def states(
    name: str, column: Column, event: str | None, competing: Sequence[str] | None
) -> tuple[str, list[str], list[str]]:
    """The event, the competing events and censoring, as the column spells them."""
    if (count := len(column.present())) > _MOST_STATES:
        raise UserError(
            f"with data.time, the outcome says how follow-up ended, but '{name}' has {count:,} "
            "different values. Are data.outcome and data.time the right way round?"
        )
    column = column.categorical()
    levels = column.levels or ()
    has = f"the outcome '{name}' has the values {listing(levels, _MOST_STATES)}"

    def found(key: str, value: str) -> str:
        if (position := position_of(column, value)) is None:
            raise UserError(f"data.{key} has '{value}', but {has}.")
        return levels[position]

    rivals = [found("competing", value) for value in competing or ()]
    if event is None:
        keys = {answer_key(level) for level in levels if level not in rivals}
        if not (keys <= {"0", "1"} or keys <= {"no", "yes"} or set(column.codes or ()) == {0, 1}):
            raise UserError(
                f"{has}. Which is which? Name the event as data.event"
                + (", and any that rule it out as data.competing" if count > 2 else "")
                + ". The one value left is censoring."
            )
        event = "1"
    event = found("event", event)
    if event in rivals:
        raise UserError(f"'{event}' is the event, so it can't be in data.competing too.")
    censored = [level for level in levels if level != event and level not in rivals]
    if len(censored) > 1 and competing != []:
        raise UserError(
            f"{has}. '{event}' is the event; which of {listing(censored)} is censoring? List those "
            "that rule the event out, such as death, as data.competing, so that one value is left. "
            "If they all mean censoring, write `competing: []`."
        )
    return event, rivals, censored


def status(name: str, column: Column, by_status: Sequence[Sequence[str]]) -> Floats:
    """The place in `by_status` of each row's value."""
    column = column.categorical()
    codes = {
        position_of(column, value): code for code, own in enumerate(by_status) for value in own
    }
    levels = column.levels or ()
    if unknown := [level for i, level in enumerate(levels) if i not in codes]:
        known = [value for own in by_status for value in own]
        raise UserError(
            f"the outcome '{name}' has the value(s) {listing(unknown)}, where the development "
            f"data have {listing(known)}."
        )
    return column.recoded([codes[i] for i in range(len(levels))])


def without_rounding_error(time: Floats) -> Floats:
    """Times that were worked out as 5.3 - 1.1 and 6.3 - 2.1 are tied."""
    return np.round(time, 10 - int(np.ceil(np.log10(time.max() or 1))))
