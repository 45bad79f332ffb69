"""Find the table among the rows of a text file or a sheet."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from heldout.arrays import Flags, Ints
from heldout.errors import UserError, listing
from heldout.read.raw import RawTable, named, text_columns

# How many rows and columns are looked at to tell a file's form.
HEAD, SOME_COLUMNS = 60, 300
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|mean|average|gesamt|summe):?\s*", re.IGNORECASE)
is_number = re.compile(r"\s*[+-]?[\d.,]*\d\s*").fullmatch


def is_note(cell: str) -> bool:
    """Whether the only cell of a row below the table is a remark, and not the start of a record."""
    return len(cell.split()) > 2


def is_blank(cells: Any) -> Flags:
    return np.asarray(pc.binary_length(pc.utf8_trim_whitespace(cells))) == 0


def leading_comments(first_cells: Iterable[str]) -> int:
    """Return the number of rows up to the last of those at the top that start with #."""
    count = 0
    for position, cell in enumerate(first_cells, 1):
        if cell.lstrip('" ').startswith("#"):
            count = position
        elif cell.strip():
            break
    return count


def comments_above_header(count: int, rows: Sequence[Sequence[str]]) -> int:
    """Return how many of the `count` leading rows that start with # are comments.

    `rows` begins with the last of them. That one is the header itself, as in "#id,age", if
    records follow it at once.
    """
    last_comment, *below = (row[:SOME_COLUMNS] for row in rows if any(map(str.strip, row)))
    if len(below) < 2:
        return 0
    first, *later = below
    numbers_in_a_record = np.median([sum(map(bool, map(is_number, row))) for row in later])

    def is_record(row: Sequence[str]) -> bool:
        has_numbers = 0 < numbers_in_a_record <= 2 * sum(map(bool, map(is_number, row)))
        cells_recur = (a and a == b for other in later for a, b in zip(row, other, strict=False))
        return bool(has_numbers or any(cells_recur))

    if not is_record(first):
        return count
    return 0 if is_record(last_comment) else count - 1


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that names most of the columns in use. Rows above it are titles."""
    filled = [{i for i, cell in enumerate(row[:SOME_COLUMNS]) if cell.strip()} for row in rows]
    widths = sorted(len(cells) for cells in filled if cells)
    if not widths:
        raise UserError("it is empty.")
    position = next(
        i for i, row in enumerate(filled) if 2 * len(row) > widths[len(widths) * 3 // 4]
    )
    for later in range(position + 1, min(position + 6, len(rows))):
        if any(map(is_number, rows[later])):
            break
        # A wide title, or a row of group headings, leaves gaps that the real header fills.
        if len(filled[later]) > len(filled[position] | {0}):
            position = later
    return position


def assemble(header: list[str], columns: list[Any], lines: Ints, guesses: list[str]) -> RawTable:
    """Name columns of text, without empty rows and columns, closing notes and row names."""
    if lines[0] > 2:
        guesses.append(f"The header was taken to end on line {lines[0] - 1}, below a title.")
    empty = np.ones(len(lines), bool)
    for cells in columns:
        if empty.any():
            empty &= is_blank(cells)
    for row in np.flatnonzero(~empty)[::-1][:20].tolist() if len(columns) > 2 else []:
        filled = [text for cells in columns if (text := cells[row].as_py().strip())]
        if len(filled) > 1 or not is_note(filled[0]):
            break
        empty[row] = True
        guesses.append(f"Line {lines[row]} was passed over as a closing note.")
    if empty.all():
        raise UserError("it has no rows of data.")
    used = [
        (name.strip(), cells.filter(~empty) if empty.any() else cells)
        for name, cells in zip(header, columns, strict=True)
        if name.strip() or not is_blank(cells).all()
    ]
    lines, (name, cells) = lines[~empty], used[0]
    _refuse_totals(cells, lines)
    _check_header(
        [[name, *cells[:HEAD].to_pylist()] for name, cells in used[:SOME_COLUMNS]], lines[0]
    )
    if name in ("", "Unnamed: 0", "...1") and len(pc.unique(cells)) == len(cells):
        del used[0]
        if not used:
            raise UserError("it has no column but the row numbers.")
        guesses.append("The first column has no name, and was passed over as row numbers.")
    table = named((name for name, _ in used), text_columns([cells for _, cells in used]))
    return RawTable(table, lines, guesses=guesses)


def _check_header(heads: list[list[str]], first_line: int) -> None:
    """Each head is a column's name and its first cells."""
    numeric = [head for head in heads if 2 * len(list(filter(is_number, head))) > len(head)]
    names = [head[0] for head in heads]
    if all(map(is_number, filter(None, names))) or (
        numeric and all(is_number(head[0]) for head in numeric) and not any(map(_is_name, heads))
    ):
        raise UserError(f"it has no header: its first row holds values ({listing(names, 3)}).")
    below = {head[1] for head in numeric} - {"", "NA"}
    if len(below) > 1 and not any(map(is_number, below)):
        raise UserError(
            f"line {first_line} has text ({listing(sorted(below), 3)}) above columns of numbers, "
            "so it is an extra header row, as of units or a survey's questions. Delete such rows."
        )


def _is_name(head: list[str]) -> bool:
    return head[0] not in head[1:] and not any(map(str.isdigit, head[0]))


def _refuse_totals(first_column: Any, lines: Ints) -> None:
    """A spreadsheet's closing row of sums or means would pass for a patient."""
    for row in range(max(len(lines) - 3, 0), len(lines)):
        cell = first_column[row].as_py()
        if _TOTAL.fullmatch(cell) and pc.sum(pc.match_substring(first_column, cell)).as_py() == 1:
            raise UserError(
                f"line {lines[row]} starts with '{cell}', and is no patient. Delete it."
            )
