"""Find the event among the values of an outcome."""

from collections.abc import Sequence

from heldout.arrays import Floats
from heldout.errors import UserError, listing
from heldout.formula import syntax
from heldout.outcomes.outcome import MOST_CODES
from heldout.table import Column, answer_key


def position_of(column: Column, value: str) -> int | None:
    """1, true and yes are one value, and so are 0, false and no."""
    found = column.position(value)
    keys = {answer_key(level) for level in column.levels or ()}
    alike = {"yes": "1", "no": "0", "1": "yes", "0": "no"}.get(answer_key(value))
    if found is None and alike and (keys <= {"0", "1"} or keys <= {"no", "yes"}):
        return column.position(alike)
    return found


def event_and_others(name: str, column: Column, event: str | None) -> tuple[str, list[str]]:
    count = len(column.present())
    if count > MOST_CODES:
        fault = "data.event is set, but the" if event else "the"
        raise UserError(
            f"{fault} outcome '{name}' has {count:,} different values "
            f"({listing(map(column.text, column.present()[:9]))}). Derive a binary one."
        )
    column = column.categorical()
    levels = column.levels or ()
    if count == 1:
        raise UserError(f"the outcome '{name}' has only one value, '{levels[0]}', after cleaning.")
    # A third text may be a slip of the keyboard, so it never becomes a non-event unasked.
    if count > 2 and (event is None or column.codes is None):
        rule = syntax.show(syntax.is_level(name, event or levels[-1]))
        raise UserError(
            f"the outcome '{name}' has {count} values ({listing(levels)}), but a categorical "
            f"outcome must have two. Declare a value missing, or derive an outcome such as {rule}."
        )
    if event is not None:
        position = position_of(column, event)
    elif {answer_key(level) for level in levels} == {"no", "yes"}:
        position = column.position("yes")
    else:
        position = column.position("1") if set(column.codes or ()) == {0, 1} else None
    if position is None:
        fault = f"data.event is '{event}', but" if event else "set data.event to the event:"
        raise UserError(f"{fault} the outcome '{name}' has the values {listing(levels)}.")
    return levels[position], [level for level in levels if level != levels[position]]


def indicator(name: str, column: Column, event: str, others: Sequence[str]) -> Floats:
    """1 for an event, and 0 otherwise."""
    column = column.categorical()
    known = {position_of(column, value) for value in (event, *others)}
    if unknown := [level for i, level in enumerate(column.levels or ()) if i not in known]:
        raise UserError(
            f"the outcome '{name}' has the value(s) {listing(unknown)}, where the development "
            f"data have {listing([*others, event])}."
        )
    return (column.values == position_of(column, event)).astype(float)
