"""Result tables as lists of rows, and their CSV form."""

import csv
import math
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Tables = dict[str, list[Row]]

_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*[+-]+\s*|\s*[+-][\d.,]+([eE][+-]?\d+)?\s*")


def where(rows: Iterable[Row], **wanted: Any) -> list[Row]:
    found = list(rows)
    for key, value in wanted.items():
        found = [row for row in found if row.get(key) == value]
    return found


def first(rows: Iterable[Row], **wanted: Any) -> Row:
    """The first matching row, or an empty one."""
    return next(iter(where(rows, **wanted)), {})


def distinct(rows: Iterable[Row], *columns: str) -> list[Any]:
    """The values of a column, or tuples of several, in order of appearance."""
    keys = dict.fromkeys(tuple(row.get(name) for name in columns) for row in rows)
    return [key if len(columns) > 1 else key[0] for key in keys]


def rows_of(**columns: Any) -> list[Row]:
    """Rows from columns of one length."""
    lists = [c.tolist() if hasattr(c, "tolist") else c for c in columns.values()]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True)]


def extend(tables: Tables, more: Tables, **keys: Any) -> None:
    """Append rows to the tables of the same names, with key columns in front."""
    for name, rows in more.items():
        tables.setdefault(name, []).extend(keys | row for row in rows)


def known(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


@lru_cache(maxsize=2**16)
def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if _STARTS_A_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def write_csv(path: Path, header: Iterable[str], records: Iterable[Iterable[Any]]) -> None:
    def cell(value: Any) -> Any:
        return as_text(value) if type(value) is str else value if value == value else None

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows(map(cell, record) for record in records)


def write_table(path: Path, rows: list[Row]) -> None:
    header = list(dict.fromkeys(name for row in rows for name in row))
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))
