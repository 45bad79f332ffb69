"""A file's columns before they are typed."""

import datetime
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Ints, pieces
from heldout.errors import UserError, listing, suggestion
from heldout.words import exact

_BLOCK_CELLS = 10_000
DAY = datetime.timedelta(days=1)


class Block:
    """Short columns of text, end to end. A pass over them all takes little longer than over one."""

    def __init__(self, columns: Sequence[Any]) -> None:
        self.columns = columns
        self._found: dict[tuple[Any, ...], Any] = {}

    def once(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """What a function makes of all the cells."""
        if (key := (work, *arguments)) not in self._found:
            parts = (getattr(cells, "chunks", [cells]) for cells in self.columns)
            self._found[key] = work(pa.concat_arrays(list(chain(*parts))), *arguments)
        return self._found[key]


@dataclass(frozen=True)
class RawColumn:
    # An Arrow array of text or of float64.
    cells: Any
    # Value labels by code, or a factor's levels by themselves, in their stored order.
    labels: dict[str, str] = field(default_factory=dict)
    label: str = ""
    # Why it can't be used. That stops only an analysis that asks for it.
    fault: str = ""
    # A block that has its cells too, and which of the block's columns it is.
    block: Block | None = None
    position: int = 0


def text_columns(columns: Sequence[Any]) -> Iterator[RawColumn]:
    for own in pieces(len(columns), max(1, _BLOCK_CELLS // len(columns[0]))):
        together = columns[own]
        block = Block(together) if len(together) > 1 else None
        for position, cells in enumerate(together):
            yield RawColumn(cells, block=block, position=position)


@dataclass(frozen=True)
class RawTable:
    columns: dict[str, RawColumn]
    # Where each data row is in a text file or a sheet.
    lines: Ints | None = None
    # The decimal mark, where the config gives it or the file shows it.
    decimal: str | None = "."
    # Each guess that was made in reading it, for the report.
    guesses: list[str] = field(default_factory=list)

    @property
    def n(self) -> int:
        return len(next(iter(self.columns.values())).cells)

    def place(self, index: int) -> str:
        line = "" if self.lines is None else f" (line {self.lines[index]} of the file)"
        return f"row {index + 1}{line}"

    def column(self, name: str) -> RawColumn:
        if name not in self.columns:
            raise no_such_column(name, list(self.columns))
        if fault := self.columns[name].fault:
            raise UserError(f"column '{name}' {fault}")
        return self.columns[name]

    def guess(self, text: str) -> None:
        if text not in self.guesses:
            self.guesses.append(text)

    def spelt_as(self, wanted: Iterable[str]) -> Self:
        """Rename each column that differs from a wanted name in case alone, if no other does."""
        absent = {name.casefold(): name for name in wanted if name not in self.columns}
        alike = Counter(name.casefold() for name in self.columns)
        columns = {}
        for name, column in self.columns.items():
            spelling = absent.get(name.casefold(), name) if alike[name.casefold()] == 1 else name
            columns[spelling] = column
            if spelling != name:
                self.guess(f"Column '{name}' was taken for '{spelling}'.")
        return replace(self, columns=columns)


def no_such_column(name: str, known: Sequence[str]) -> UserError:
    hint = suggestion(name, known) or f" The columns are {listing(known, 12)}."
    return UserError(f"there is no column '{name}'.{hint}")


def cell_text(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, datetime.datetime):  # as the clock read in its own time zone
        return cell.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")
    if isinstance(cell, datetime.timedelta):
        return exact(cell / DAY)
    return "" if cell is None else exact(cell) if isinstance(cell, float) else str(cell)


def unusable(rows: int, fault: str) -> RawColumn:
    return RawColumn(pa.repeat("", rows), fault=fault)


def from_arrow(cells: Any, labels: dict[Any, Any] | None = None, label: Any = "") -> RawColumn:
    names = {cell_text(code): str(text) for code, text in (labels or {}).items()}
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if pa.types.is_dictionary(cells.type):
        names = {level: level for level in map(cell_text, cells.dictionary.to_pylist())}
        cells = cells.dictionary_decode()
    kind = cells.type
    if pa.types.is_nested(kind):
        return unusable(len(cells), "holds several values a row. Save each as a column of its own.")
    if pa.types.is_duration(kind):
        cells = pa.array(cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"))
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        cells = _as_typed(cells).fill_null(np.nan)
    elif pa.types.is_integer(kind) and (pc.max(cells).as_py() or 0) < 2**53:  # ids can be longer
        cells = cells.cast(pa.float64(), safe=False).fill_null(np.nan)
    elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
        cells = cells.fill_null("")
    else:
        cells = pa.array(map(cell_text, cells.to_pylist()), pa.string())
    return RawColumn(cells, names, str(label or ""))


def _as_typed(numbers: Any) -> Any:
    """A 1.2 that has ever been held in 32 bits is 1.2000000477, but it still prints as 1.2."""
    if pa.types.is_decimal(numbers.type):
        return numbers.cast(pa.string()).cast(pa.float64())
    numbers, single = numbers.cast(pa.float64()), numbers.cast(pa.float32(), safe=False)
    whole = pc.equal(numbers, pc.floor(numbers))
    if pc.all(whole).as_py() or pc.any(pc.greater(pc.abs(pc.subtract(numbers, single)), 0)).as_py():
        return numbers
    return pc.if_else(whole, numbers, single.cast(pa.string()).cast(pa.float64()))


def named(names: Iterable[object], columns: Iterable[RawColumn]) -> dict[str, RawColumn]:
    found: dict[str, RawColumn] = {}
    for position, (given, column) in enumerate(zip(names, columns, strict=True), 1):
        name = " ".join(unicodedata.normalize("NFC", str(given)).split())
        if name in found:
            column = replace(column, fault="is a duplicate column name. Give each its own.")
        elif not name:
            name, column = f"#{position}", replace(column, fault="has values but no name.")
        found[name] = column
    return found


def choose(parts: Sequence[str], sheet: str | None, what: str) -> str:
    """The sheet of a workbook, or the data frame of an R file."""
    if not parts:
        raise UserError(f"it holds no {what} with data.")
    if sheet is None and len(parts) > 1:
        raise UserError(f"it holds several {what}s ({listing(parts)}). Name one with `sheet`.")
    if sheet is not None and sheet not in parts:
        raise UserError(f"it has no {what} '{sheet}'. It has {listing(parts)}.")
    return sheet or parts[0]
