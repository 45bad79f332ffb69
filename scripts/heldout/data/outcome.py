"""Decide whether the outcome is binary or continuous, and which value is the event."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats
from heldout.data.table import Column, answer_key
from heldout.errors import UserError, listing


@dataclass(frozen=True)
class Outcome:
    name: str
    event: str | None = None
    non_event: str | None = None
    label: str = ""

    @property
    def binary(self) -> bool:
        return self.event is not None

    def values(self, column: Column) -> Floats:
        """The outcome as numbers: 1 for an event and 0 otherwise, if it is binary."""
        if self.event is None or self.non_event is None:
            return column.values
        column = column.categorical()
        levels = column.levels or ()
        event, other = _position(column, self.event), _position(column, self.non_event)
        if unknown := [level for i, level in enumerate(levels) if i not in (event, other)]:
            raise UserError(
                f"the outcome '{self.name}' has the value(s) {listing(unknown)}, where the "
                f"development data have '{self.non_event}' and '{self.event}'."
            )
        return (column.values == event).astype(float)


def _position(column: Column, value: str) -> int | None:
    """Find a value of the outcome. 1, true and yes are one value, and so are 0, false and no."""
    found = column.position(value)
    keys = {answer_key(level) for level in column.levels or ()}
    alike = {"yes": "1", "no": "0", "1": "yes", "0": "no"}.get(answer_key(value))
    if found is None and alike and (keys <= {"0", "1"} or keys <= {"no", "yes"}):
        return column.position(alike)
    return found


def _is_binary_with_codes(values: Floats) -> bool:
    """0 and 1, or 1 and 2, beside a few far-off whole numbers such as 9 or -1."""
    codes = (values < 0) | (values > 6)
    plain = set(values[~codes].tolist()) in ({0, 1}, {1, 2})
    return bool(plain and len(values) <= 5 and (values % 1 == 0).all())


def define_outcome(
    name: str, column: Column, event: str | None, declared_numeric: bool = False
) -> Outcome:
    count = len(column.present())
    if count > 2 and column.levels is None:
        if event is not None:
            raise UserError(
                f"data.event is set, but the outcome '{name}' has {count:,} different values: "
                f"{listing(map(column.text, column.present()[:9]))}. A binary outcome has two."
            )
        if not declared_numeric and _is_binary_with_codes(column.present()):
            raise UserError(
                f"the outcome '{name}' has the values {listing(map(column.text, column.present()))}"
                ". If it is binary, declare the odd ones missing under data.columns; if not, give "
                "it `type: numeric` there."
            )
        return Outcome(name, label=column.label)
    column = column.categorical()
    levels = column.levels or ()
    if count == 1:
        raise UserError(f"the outcome '{name}' has only one value, '{levels[0]}', after cleaning.")
    if count > 2:
        raise UserError(
            f"the outcome '{name}' has {count} values ({listing(levels)}), but a categorical "
            "outcome must have two. Derive a binary one, or declare a value missing."
        )
    if event is not None:
        position = _position(column, event)
    elif {answer_key(level) for level in levels} == {"no", "yes"}:
        position = column.position("yes")
    else:
        position = column.position("1") if set(column.codes or ()) == {0, 1} else None
    if position is None:
        fault = f"data.event is '{event}', but" if event else "set data.event to the event:"
        raise UserError(f"{fault} the outcome '{name}' has the values {listing(levels)}.")
    return Outcome(name, levels[position], levels[1 - position], column.label)


def check_varies(outcome: Outcome, y: Floats) -> None:
    if np.ptp(y) == 0:
        raise UserError(f"the outcome '{outcome.name}' has only one value after cleaning.")
