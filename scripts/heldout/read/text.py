"""Read delimited text as spreadsheets and statistics programs save it."""

import csv
import io
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit
from pyarrow import csv as arrow_csv

from heldout import limits
from heldout.errors import UserError
from heldout.read.layout import (
    HEAD,
    SOME_COLUMNS,
    assemble,
    comments_above_header,
    header_position,
    is_blank,
    is_note,
    is_number,
    leading_comments,
)
from heldout.read.numbers import decimal_mark
from heldout.read.raw import RawTable


def decoded(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _unzipped(path: Path) -> bytes:
    limits.enforce(path.stat().st_size, limits.TEXT_BYTES, "bytes")
    content = io.BytesIO()
    with pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None) as file:
        while content.write(file.read(2**24)):
            limits.enforce(content.tell(), limits.TEXT_BYTES, "bytes")
    return content.getvalue()


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _delimiter(lines: list[str]) -> str:
    """The mark that cuts the most rows into one number of cells. A space is the last resort."""

    @cache
    def agreement(mark: str) -> float:
        if not any(mark in line for line in lines):
            return 0.0
        widths = [len(row) for row in csv.reader(lines, delimiter=mark) if row] or [1]
        return max(Counter(w for w in widths if w > 1).values(), default=0) / len(widths)

    best = max("\t;|,", key=agreement)
    return " " if agreement(" ") > 2 * agreement(best) else best


def _without_comments(content: bytes) -> tuple[bytes, int]:
    """Return the text without the comment lines above its header, and the number of those lines."""
    if not (count := leading_comments(_lines(content))):
        return content, 0
    lines = list(islice(_lines(content), count + HEAD))
    delimiter = _delimiter(lines[count:])
    # Each line is split alone, since a comment may have an unclosed quotation mark.
    rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines[count - 1 :]]
    count = comments_above_header(count, rows)
    return content[sum(len(line.encode()) for line in lines[:count]) :], count


def read_text(path: Path, decimal: str | None) -> RawTable:
    content = decoded(_unzipped(path)).encode()
    if b"\0" in content[:100_000]:
        raise UserError("it holds NUL bytes, so it is not a text file. Is its name's ending right?")
    csv.field_size_limit(2**30)
    content, comments = _without_comments(content)
    lines = list(islice(_lines(content), HEAD))
    delimiter = _delimiter(lines)
    if delimiter != " " and any(f'{delimiter} "' in line for line in lines):
        # Arrow takes a quotation mark after a space for part of the text.
        tidy, rows = (
            io.StringIO(),
            csv.reader(_lines(content), delimiter=delimiter, skipinitialspace=True),
        )
        csv.writer(tidy, delimiter=delimiter).writerows(rows)
        content = tidy.getvalue().encode()
        lines = list(islice(_lines(content), HEAD))
    reader = csv.reader(lines, delimiter=delimiter)
    head, ends = zip(*[(row, reader.line_num) for row in reader] or [([], 0)], strict=True)
    position = header_position(head)
    header, body = list(head[position]), [row for row in head[position + 1 :] if any(row)]
    if not body:
        raise UserError("it has no rows of data.")
    if all(len(row) == len(header) + 1 for row in body):
        # A delimiter ends every data row, or R's write.table gave the row names no heading.
        header.insert(0 if any(row[-1].strip() for row in body) else len(header), "")
    line_count, above = max(content.count(b"\n"), content.count(b"\r")), ends[position]
    limits.enforce(line_count * len(header), limits.CELLS, "cells")
    start = sum(len(line.encode()) for line in lines[:above])
    records = memoryview(content)[start:]
    columns, numbers, notes = _cells(records, delimiter, len(header), comments + above)
    if line_count + (not content.endswith((b"\n", b"\r"))) > above + len(numbers):
        _refuse_swallowed_lines(columns, numbers, delimiter)
    guesses = [f"Line {line} was passed over as a closing note." for line in notes]
    if comments:
        guesses.append(f"The first {comments:,} line(s) were passed over as comments.")
    usual = None if delimiter == ";" else "."
    decimal = decimal or decimal_mark(cell for row in body for cell in row[:SOME_COLUMNS]) or usual
    return replace(assemble(header, columns, numbers, guesses), decimal=decimal)


def _refuse_swallowed_lines(columns: list[Any], lines: Any, delimiter: str) -> None:
    """A quotation mark that is never closed takes the following records into its cell."""
    numeric = [i for i, cells in enumerate(columns) if is_number(cells[0].as_py())]
    for cells in columns if len(columns) > 1 else []:
        for row in pc.indices_nonzero(pc.match_substring_regex(cells, "[\r\n]")).to_pylist():
            for line in cells[row].as_py().splitlines()[1:]:
                parts = line.split(delimiter)
                if len(parts) == len(columns) and 2 * sum(
                    bool(is_number(parts[i])) for i in numeric
                ) >= len(numeric):
                    raise UserError(
                        f"a cell that starts on line {lines[row]} runs on over what seems the "
                        "next record. Is a quotation mark not closed?"
                    )


def _cells(body: memoryview, delimiter: str, width: int, above: int) -> tuple[Any, Any, list[int]]:
    """Every column as text, the line that each row is on, and the lines of closing notes."""
    names = list(map(str, range(width)))
    uneven: list[Any] = []
    table = arrow_csv.read_csv(
        pa.py_buffer(body),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: uneven.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    notes = []
    for skipped, row in enumerate(uneven):
        if row.text.replace(delimiter, "").strip(" \t\x1a"):
            # With records below it, a note is more likely a broken line.
            below = (is_blank(cells[row.number - 1 - skipped :]) for cells in table.columns[1:])
            if row.actual_columns > 1 or not is_note(row.text) or not all(map(np.all, below)):
                raise UserError(
                    f"line {above + row.number} has {row.actual_columns} cell(s) where the header "
                    f"has {width}: '{row.text[:60]}'. Is it a note, or is a delimiter astray?"
                )
            notes.append(above + row.number)
    lines = np.arange(1, len(table) + len(uneven) + 1)
    return table.columns, above + np.delete(lines, [row.number - 1 for row in uneven]), notes
