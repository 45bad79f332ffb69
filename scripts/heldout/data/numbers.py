"""Read numbers however they are spelt: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from heldout.arrays import Floats
from heldout.errors import UserError


def _spelling(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '\u2019\u00a0\u202f]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+\-\u2212]?(?:(?:{digits})(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.A)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_PLAIN = {
    mark: str.maketrans({"\u2212": "-", mark: "."} | dict.fromkeys(f"{group} '\u2019\u00a0\u202f"))
    for mark, group in (".,", ",.")
}


def _read(cells: Sequence[str], mark: str) -> Floats:
    fits, plain = _SPELLINGS[mark].fullmatch, _PLAIN[mark]
    return np.array([float(c.translate(plain)) if fits(c) else np.nan for c in cells])


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the cells that can be read in one way only."""
    votes = 0
    for cell in map(str.strip, cells):
        votes += bool(_SPELLINGS["."].fullmatch(cell)) - bool(_SPELLINGS[","].fullmatch(cell))
    return None if votes == 0 else "." if votes > 0 else ","


def read_numbers(cells: Sequence[str], decimal: str | None) -> Floats:
    """NaN where a cell is no number. The column's own spelling counts first, then the file's."""
    point, comma = _read(cells, "."), _read(cells, ",")
    lead = np.isnan(comma).sum() - np.isnan(point).sum()
    both = np.flatnonzero((point != comma) & ~np.isnan(point + comma))
    # In a column of 1,234 and 2,345, one mistyped 3,45 must not turn the rest into decimals.
    if abs(lead) > len(both) or not len(both):
        return point if lead > 0 or (lead == 0 and decimal != ",") else comma
    if decimal is None and lead == 0:
        i = both[0]
        raise UserError(
            f"'{cells[i]}' could be {point[i]:g} or {comma[i]:g}. "
            """Say which mark is the decimal one: `decimal: "."` or `decimal: ","` beside `path`."""
        )
    return point if decimal == "." or (decimal is None and lead > 0) else comma
