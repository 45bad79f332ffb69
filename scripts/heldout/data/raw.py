"""A file's cells before they are typed, and how a header is found among a spreadsheet's rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Flags, Ints
from heldout.errors import UserError, listing, suggestion

_TOTAL = re.compile(r"\s*((grand )?totals?|sum|mean|average|gesamt|summe):?\s*", re.IGNORECASE)
_MOST_NOTES = 20
_NUMBER = re.compile(r"[+-]?[\d.,]*\d")


@dataclass(frozen=True)
class RawColumn:
    # An Arrow array of text or of float64.
    cells: Any
    # Value labels by code, or a factor's levels by themselves, in their stored order.
    labels: dict[str, str] = field(default_factory=dict)
    label: str = ""


@dataclass(frozen=True)
class RawTable:
    columns: dict[str, RawColumn]
    # Where each data row is in a text file or a sheet.
    lines: Ints | None = None
    # The decimal mark, where the config gives it or the file shows it.
    decimal: str | None = "."

    @property
    def n(self) -> int:
        return len(next(iter(self.columns.values())).cells)

    def place(self, index: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[index]} of the file)"
        return f"row {index + 1}{line}"

    def column(self, name: str) -> RawColumn:
        if name not in self.columns:
            raise no_such_column(name, list(self.columns))
        return self.columns[name]


def no_such_column(name: str, known: Sequence[str]) -> UserError:
    hint = suggestion(name, known) or f" The columns are {listing(known, 12)}."
    return UserError(f"there is no column '{name}'.{hint}")


def to_numpy(array: Any) -> Any:
    """An Arrow array with no nulls as a NumPy array. Arrow's own method would import pandas."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array) if len(array) else np.empty(0, array.type.to_pandas_dtype())


def tidy_name(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def is_note(cell: str) -> bool:
    """Whether the only cell of a row below the table is a remark, and not the start of a record."""
    return len(cell.split()) > 2


def is_blank(cells: Any) -> Flags:
    return to_numpy(pc.binary_length(pc.utf8_trim_whitespace(cells))) == 0


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names most of the columns in use. Rows above it are titles."""
    filled = [{i for i, cell in enumerate(row) if cell.strip()} for row in rows]
    widths = sorted(len(cells) for cells in filled if cells)
    if not widths:
        raise UserError("it is empty.")
    usual = widths[len(widths) * 3 // 4]

    def names_only(position: int) -> bool:
        return not any(_NUMBER.fullmatch(cell.strip()) for cell in rows[position])

    position = next(i for i, cells in enumerate(filled) if 2 * len(cells) > usual)
    for later in range(position + 1, min(position + 6, len(rows))):
        if filled[later] and not names_only(later):
            break
        # A wide title, or a row of group headings, leaves gaps that the real header fills.
        if len(filled[later]) > len(filled[position] | {0}):
            position = later
    return position


def assemble(
    header: Sequence[str], columns: Sequence[Any], lines: Ints, decimal: str | None
) -> RawTable:
    """Name columns of text, without empty rows and columns, closing notes and row names."""
    names = list(map(tidy_name, header))
    empty = np.ones(len(lines), bool)
    for cells in columns:
        if empty.any():
            empty &= is_blank(cells)
    for row in np.flatnonzero(~empty)[::-1][:_MOST_NOTES].tolist() if len(columns) > 2 else []:
        filled = [text for cells in columns if (text := cells[row].as_py().strip())]
        if len(filled) > 1 or not is_note(filled[0]):
            break
        empty[row] = True
    if empty.all():
        raise UserError("it has no rows of data.")
    if empty.any():
        columns = [cells.filter(pa.array(~empty)) for cells in columns]
    used = [
        (position, name, cells)
        for position, (name, cells) in enumerate(zip(names, columns, strict=True), 1)
        if name or not is_blank(cells).all()
    ]
    _refuse_totals(used[0][2], lines[~empty])
    if all(_NUMBER.fullmatch(name) for _, name, _ in used if name):
        raise UserError(f"the first row holds numbers ({listing(names, 3)}), not column names.")
    _, name, cells = used[0]
    if name in ("", "Unnamed: 0", "...1") and len(pc.unique(cells)) == len(cells):
        del used[0]
    for position, name, _ in used:
        if not name:
            raise UserError(f"column {position} has values but no name in the header.")
    check_unique([name for _, name, _ in used])
    return RawTable({name: RawColumn(cells) for _, name, cells in used}, lines[~empty], decimal)


def _refuse_totals(first_column: Any, lines: Ints) -> None:
    """A spreadsheet's closing row of sums or means would pass for a patient."""
    for row in range(max(len(lines) - 3, 0), len(lines)):
        cell = first_column[row].as_py()
        if _TOTAL.fullmatch(cell) and pc.sum(pc.match_substring(first_column, cell)).as_py() == 1:
            raise UserError(
                f"line {lines[row]} starts with '{cell}', so it is no patient. Delete it."
            )


def check_unique(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"duplicate column name {listing(repeated)}. Give each column its own.")


def choose(parts: Sequence[str], sheet: str | None, what: str) -> str:
    """The sheet of a workbook, or the data frame of an R file."""
    if not parts:
        raise UserError(f"it holds no {what} with data.")
    if sheet is None and len(parts) > 1:
        raise UserError(f"it holds several {what}s ({listing(parts)}). Name one with `sheet`.")
    if sheet is not None and sheet not in parts:
        raise UserError(f"it has no {what} '{sheet}'. It has {listing(parts)}.")
    return sheet or parts[0]
