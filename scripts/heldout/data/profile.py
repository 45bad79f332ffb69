"""A first look at each column of a file, and whether it can serve as a predictor as it is."""

import re
from dataclasses import dataclass, field

import numpy as np

from heldout.data.codes import suspects
from heldout.data.columns import read_column
from heldout.data.raw import RawTable
from heldout.data.screening import looks_like_id
from heldout.data.table import Column
from heldout.errors import UserError, listing
from heldout.spec import NO_RULE

_MOST_MISSING = 0.3
_MOST_LEVELS = 20
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d{1,4}([./-])\d{1,2}\1\d{2,4}")
_CENTRE = re.compile(r"(site|cent(re|er)|facility|hospital|clinic)[\W_]?(id|no|code)?", re.I)


@dataclass(frozen=True)
class Profile:
    name: str
    description: str
    # Why it is no predictor, if it isn't.
    unfit: str = ""
    # Cells that may mean "missing".
    suspects: list[str] = field(default_factory=list)
    # For a likely id with no gaps, how many different values it has.
    ids: int = 0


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
    return (
        f"{column.label}; " * bool(column.label)
        + f"{kind}; {np.isnan(column.values).sum():,} missing"
    )


def profile(raw: RawTable, name: str) -> Profile:
    cells = [str(cell).strip() for cell in raw.columns[name].cells[:50].to_pylist()]
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in cells) > sum(map(bool, cells)):
        return Profile(name, "dates", "it holds dates, which can serve as split.date")
    strays: dict[int, str] = {}
    try:
        column = read_column(raw, name, NO_RULE, strays)
    except UserError as error:
        return Profile(name, str(error), "its decimal mark is in doubt")
    description, n = describe_column(column), raw.n
    if strays:
        odd = sorted({raw.columns[name].cells[row].as_py().strip() for row in strays})
        advice = "declare them missing, or give it `type: categorical`"
        unfit = f"it has cells that are not numbers ({listing(odd, 3)}): {advice}"
        return Profile(name, description, unfit, odd if len(odd) <= 5 else [])
    values, missing = column.present(), int(np.isnan(column.values).sum())
    if _CENTRE.fullmatch(name):
        return Profile(name, description, f"it looks like a centre; try `centre: {name}`")
    counts_rows = column.levels is None and (np.diff(column.values) == 1).all()
    if len(values) > 10 and (counts_rows or looks_like_id(name, raw.columns[name])):
        return Profile(name, description, "it is a likely id", ids=0 if missing else len(values))
    reasons = {
        "it has fewer than two values": len(values) < 2,
        "it has too many levels": column.levels and len(values) > min(_MOST_LEVELS, max(10, n / 5)),
        f"over {_MOST_MISSING:.0%} is missing": missing > _MOST_MISSING * n,
        "it has infinite values": np.isinf(values).any(),
    }
    unfit = next((reason for reason, holds in reasons.items() if holds), "")
    return Profile(name, description, unfit, suspects(column))
