"""Read a sheet of a workbook as it looks on screen."""

import datetime
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook

from heldout import limits
from heldout.errors import UserError
from heldout.read.layout import (
    HEAD,
    assemble,
    comments_above_header,
    header_position,
    is_number,
    leading_comments,
)
from heldout.read.numbers import decimal_mark
from heldout.read.raw import DAY, RawTable, cell_text, choose

# calamine gives both as empty cells.
_NEVER_CALCULATED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>'
)
_MERGED_IN_ODS = re.compile(rb'number-rows-spanned="(?!1")')


def read_workbook(path: Path, sheet: str | None, decimal: str | None) -> RawTable:
    book, guesses = CalamineWorkbook.from_path(path), []
    is_ods = path.suffix.lower() == ".ods"
    wanted = [sheet] if sheet and sheet in book.sheet_names else book.sheet_names
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in wanted}
    filled = [name for name in wanted if sheets[name].height]
    tables = [name for name in filled if _holds_records(sheets[name])]
    name = choose(tables if tables and not sheet else filled, sheet, "sheet")
    if len(filled) > 1:
        guesses.append(f"Sheet '{name}' was read, as the others hold only text.")
    limits.enforce(sheets[name].height * sheets[name].width, limits.CELLS, "cells")
    rows: list[list[Any]] = sheets[name].to_python(skip_empty_area=False)
    if is_ods and _MERGED_IN_ODS.search(_xml(path, "content.xml")):
        raise UserError("it has merged cells, which can't be read from .ods. Save it as .xlsx.")
    for (top, left), (bottom, right) in [] if is_ods else sheets[name].merged_cell_ranges:
        # Text that spans columns is a heading or a remark, and no value of the later ones.
        for row in rows[top : bottom + 1] if top < len(rows) and left < len(rows[0]) else []:
            end = left + 1 if isinstance(rows[top][left], str) else min(right + 1, len(row))
            row[left:end] = [rows[top][left]] * (end - left)
        guesses[len(filled) > 1 :] = ["Merged cells were given the value that they show."]
    position = _header_row(rows)
    header, body = list(map(cell_text, rows[position])), rows[position + 1 :]
    if not body:
        raise UserError("it has no rows of data.")
    mark = decimal or decimal_mark(c for row in body[:HEAD] for c in row if type(c) is str) or "."

    def text(cell: Any) -> str:
        """A spreadsheet shows 15 digits, so that its 0.1 + 0.2 is 0.3."""
        if type(cell) is datetime.timedelta:
            cell = cell / DAY
        return f"{cell:.15g}".replace(".", mark) if type(cell) is float else cell_text(cell)

    columns = [pa.array(map(text, cells), pa.string()) for cells in zip(*body, strict=True)]
    table = assemble(header, columns, np.arange(len(body)) + position + 2, guesses)
    for letters, line in _NEVER_CALCULATED.findall(_xml(path, "xl/worksheets/sheet")):
        at = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1
        if (
            at < len(header)
            and position < int(line) - 1 < len(rows)
            and rows[int(line) - 1][at] == ""
        ):
            fault = "has formulas with no stored value. Open it in a spreadsheet, and save it."
            if (heading := " ".join(header[at].split())) in table.columns:
                table.columns[heading] = replace(table.columns[heading], fault=fault)
    return replace(table, decimal=mark)


def _header_row(rows: list[list[Any]]) -> int:
    """Return the position of the header, which lies below any comments and titles."""

    def head(start: int) -> list[list[str]]:
        return [list(map(cell_text, row)) for row in rows[start : start + HEAD]]

    if comments := leading_comments("".join(map(cell_text, row)) for row in rows):
        comments = comments_above_header(comments, head(comments - 1))
    return comments + header_position(head(comments))


def _holds_records(sheet: Any) -> bool:
    """A "Read me" or a codebook has few rows with a number."""
    rows = [row for row in sheet.to_python(nrows=HEAD) if any(cell != "" for cell in row)]
    return sheet.width > 1 and 2 * sum(any(is_number(str(c)) for c in row) for row in rows) >= len(
        rows
    )


def _xml(path: Path, prefix: str) -> bytes:
    if not zipfile.is_zipfile(path):
        return b""
    with zipfile.ZipFile(path) as archive:
        return b"".join(
            archive.read(name) for name in archive.namelist() if name.startswith(prefix)
        )
