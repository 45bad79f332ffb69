"""A first look at each column of a file, and whether it can serve as a predictor as it is."""

import re
from dataclasses import dataclass

import numpy as np

from heldout.data.screening import looks_like_id
from heldout.data.table import Column
from heldout.data.variables import Variables
from heldout.errors import UserError, listing

_MISSING_CODE = re.compile(r"-?9{2,}[78]?|-[1789]|-?(7{2,}|8{2,})")
_MOST_MISSING = 0.3
_MOST_LEVELS = 20


@dataclass(frozen=True)
class Profile:
    name: str
    description: str
    # Why it is no predictor, if it isn't.
    unfit: str = ""
    # Values that look like codes for "missing".
    suspects: tuple[str, ...] = ()
    # For a likely id with no gaps, how many different values it has.
    ids: int = 0


def profile(variables: Variables, name: str) -> Profile:
    try:
        column = variables[name]
    except UserError as error:
        return Profile(name, str(error).split(" Correct it")[0], "it can't be read as it is")
    values, n = column.present(), len(column.values)
    missing = int(np.isnan(column.values).sum())
    if column.levels is not None:
        kind = f"categorical, {len(values)} levels: {listing(map(column.text, values[:9]), 8)}"
    elif len(values):
        kind = f"numeric, {values[0]:g} to {values[-1]:g}"
        if 2 < len(values) <= 10 and (values % 1 == 0).all():
            kind += f", only {len(values)} values (give `labels` if they are categories)"
    else:
        kind = "empty"
    description = f"{column.label}; " * bool(column.label) + f"{kind}; {missing:,} missing"
    counts_rows = column.levels is None and n > 10 and (np.diff(column.values) == 1).all()
    if len(values) > 10 and (counts_rows or looks_like_id(name, variables.raw.columns[name])):
        return Profile(name, description, "a likely id", ids=0 if missing else len(values))
    reasons = {
        "it has fewer than two values": len(values) < 2,
        "it has too many levels": column.levels and len(values) > min(_MOST_LEVELS, max(10, n / 5)),
        f"over {_MOST_MISSING:.0%} is missing": missing > _MOST_MISSING * n,
        "it has infinite values": np.isinf(values).any(),
    }
    unfit = next((reason for reason, holds in reasons.items() if holds), "")
    return Profile(name, description, unfit, _suspects(column) if len(values) > 1 else ())


def _suspects(column: Column) -> tuple[str, ...]:
    """An extreme value that is spelt like a code, and stands apart from the rest."""
    if column.levels is not None:
        return ()
    values, found = column.present(), []
    for value, rest in ((values[0], values[1:]), (values[-1], values[:-1])):
        gap = np.abs(rest - value).min()
        apart = (value < 0 <= rest.min()) or gap > max(0.25 * np.ptp(rest), 1)
        if apart and _MISSING_CODE.fullmatch(column.text(value)):
            found.append(column.text(value))
    return tuple(found)
