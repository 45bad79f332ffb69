"""Read delimited text as spreadsheets and statistics programs save it."""

import csv
import gzip
import io
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit
from pyarrow import csv as arrow_csv

from heldout import limits
from heldout.data.numbers import decimal_mark
from heldout.data.raw import RawTable, assemble, header_position, is_blank, is_note, to_numpy
from heldout.errors import UserError

_HEAD_LINES = 60


def _decoded(path: Path) -> str:
    zipped = path.suffix.lower() == ".gz"
    limits.enforce(path.stat().st_size, limits.TEXT_BYTES, "bytes")
    with gzip.open(path) if zipped else path.open("rb") as file:
        content = file.read(limits.TEXT_BYTES + 1 if zipped else -1)
    limits.enforce(len(content), limits.TEXT_BYTES, "bytes")
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _head(content: bytes) -> list[str]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    head = list(islice(lines, _HEAD_LINES))
    return head if sum(map(len, head)) < 500_000 else head[: _HEAD_LINES // 4]


def _delimiter(lines: list[str]) -> str:
    """The mark that cuts the most lines into one number of cells. A space is the last resort."""

    def agreement(mark: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=mark) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max("\t;|,", key=agreement)
    return " " if agreement(" ") > 2 * agreement(best) else best


def read_text(path: Path, decimal: str | None) -> RawTable:
    content = _decoded(path).encode()
    lines = _head(content)
    if any("\0" in line for line in lines):
        raise UserError("it is not a text file. Does its name end as its format does?")
    csv.field_size_limit(2**30)
    delimiter = _delimiter(lines)
    if delimiter != " " and any(f'{delimiter} "' in line for line in lines):
        # Arrow takes a quotation mark after a space for part of the text.
        content = _without_leading_spaces(content, delimiter)
        lines = _head(content)
    reader = csv.reader(lines, delimiter=delimiter)
    rows, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
    position = header_position(rows)
    header, body = list(rows[position]), [row for row in rows[position + 1 :] if "".join(row)]
    if not body:
        raise UserError("it has no rows of data.")
    if all(len(row) == len(header) + 1 for row in body):
        # A delimiter ends every data row, or R's write.table gave the row names no heading.
        header.insert(0 if any(row[-1].strip() for row in body) else len(header), "")
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    limits.enforce(line_count * len(header), limits.CELLS, "cells")
    start = sum(len(line.encode()) for line in lines[: ends[position]])
    columns, numbers = _cells(memoryview(content)[start:], delimiter, len(header), ends[position])
    if line_count + (not content.endswith((b"\n", b"\r"))) > ends[position] + len(numbers):
        _refuse_swallowed_lines(columns, numbers, delimiter)
    shown = decimal_mark(cell for row in body for cell in row[:300])
    return assemble(
        header, columns, numbers, decimal or shown or ("." if delimiter != ";" else None)
    )


def _refuse_swallowed_lines(columns: list[Any], lines: Any, delimiter: str) -> None:
    """A quotation mark that is never closed takes the following records into its cell."""
    record = rf"[\r\n]([^\r\n{delimiter}]*[{delimiter}]){{{min(len(columns) - 1, 100)}}}"
    for cells in columns if len(columns) > 1 else []:
        found = to_numpy(pc.match_substring_regex(cells, record))
        if found.any():
            raise UserError(
                f"a cell that starts on line {lines[np.argmax(found)]} runs on over what seems "
                "the next record. Is a quotation mark not closed?"
            )


def _without_leading_spaces(content: bytes, delimiter: str) -> bytes:
    source, tidy = io.StringIO(content.decode(), newline=""), io.StringIO()
    rows = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    csv.writer(tidy, delimiter=delimiter).writerows(rows)
    return tidy.getvalue().encode()


def _cells(body: memoryview, delimiter: str, width: int, above: int) -> tuple[list[Any], Any]:
    """Every column as text, and the line that each row is on."""
    names = list(map(str, range(width)))
    uneven: list[Any] = []

    def set_aside(row: Any) -> str:
        uneven.append(row)
        return (
            "skip" if is_empty(row) or (row.actual_columns == 1 and is_note(row.text)) else "error"
        )

    def is_empty(row: Any) -> bool:
        return not row.text.replace(delimiter, "").strip(" \t\x1a")

    def refusal(row: Any) -> UserError:
        return UserError(
            f"line {above + row.number} has {row.actual_columns} cell(s) where the header has "
            f"{width}: '{row.text[:60]}'. Look for a stray delimiter or quotation mark, or a note."
        )

    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(body),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not uneven:
            raise
        raise refusal(uneven[-1]) from None
    for skipped, row in enumerate(uneven):
        if is_empty(row):
            continue
        # A note may close the file, but with records below it, it is more likely a broken line.
        if not all(is_blank(c.slice(row.number - 1 - skipped)).all() for c in table.columns[1:]):
            raise refusal(row)
    lines = np.arange(1, len(table) + len(uneven) + 1)
    return table.columns, above + np.delete(lines, [row.number - 1 for row in uneven])
