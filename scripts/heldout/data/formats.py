"""Read any supported file into untyped columns. Each library is imported only if it is needed."""

import datetime
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout import limits
from heldout.data.numbers import decimal_mark
from heldout.data.raw import (
    RawColumn,
    RawTable,
    assemble,
    check_unique,
    choose,
    header_position,
    tidy_name,
)
from heldout.data.text import read_text
from heldout.errors import UserError, concerning
from heldout.expression import number_text
from heldout.spec import Source

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_R = (".rds", ".rda", ".rdata")
_READSTAT = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_PARQUET = (".parquet", ".pq")


def read_file(source: Source) -> RawTable:
    path = Path(source.path)
    with concerning(source.path):
        try:
            table = _by_suffix(path, source)
        except (UserError, MemoryError):
            raise
        except Exception as error:  # each library has its own exceptions for a damaged file
            raise UserError(f"it can't be read as a {path.suffix} file: {error}") from None
        if not table.columns or not table.n:
            raise UserError("it has no rows of data.")
    return table


def _by_suffix(path: Path, source: Source) -> RawTable:
    suffix = path.suffix.lower()
    if suffix in _TEXT or path.name.lower().removesuffix(".gz").endswith(_TEXT):
        return read_text(path, source.decimal)
    if suffix in _WORKBOOKS:
        return _workbook(path, source)
    if suffix in _READSTAT:
        return _readstat(path, _READSTAT[suffix])
    if suffix in _R:
        return _r_file(path, source.sheet)
    if suffix in _PARQUET:
        return _parquet(path)
    known = " ".join([*_TEXT, *_WORKBOOKS, *_READSTAT, *_R, *_PARQUET])
    raise UserError(f"its name must end in one of {known} (text may also end in .gz).")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, datetime.date):
        return cell.isoformat().removesuffix("T00:00:00")
    return number_text(cell) if isinstance(cell, float) else str(cell)


def _workbook(path: Path, source: Source) -> RawTable:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(path)
    wanted = [source.sheet] if source.sheet in book.sheet_names else book.sheet_names
    sheets = {name: book.get_sheet_by_name(name) for name in wanted if name}
    sheet = sheets[choose([n for n, s in sheets.items() if s.height], source.sheet, "sheet")]
    limits.enforce(sheet.height * sheet.width, limits.CELLS, "cells")
    rows = sheet.to_python(skip_empty_area=False)
    position = header_position([list(map(_cell_text, row)) for row in rows[:60]])
    body = rows[position + 1 :]
    typed = decimal_mark(cell for row in body[:60] for cell in row if isinstance(cell, str))
    decimal = source.decimal or typed or "."

    def text(cell: Any) -> str:
        is_number = isinstance(cell, float)
        return number_text(cell).replace(".", decimal) if is_number else _cell_text(cell)

    header = list(map(_cell_text, rows[position]))
    columns = [pa.array([text(row[i]) for row in body], pa.string()) for i in range(len(header))]
    return assemble(header, columns, np.arange(len(body)) + position + 2, decimal)


def _from_arrow(cells: Any, labels: dict[Any, Any] | None = None, label: Any = "") -> RawColumn:
    named = {_cell_text(code): str(text) for code, text in (labels or {}).items()}
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if pa.types.is_dictionary(cells.type):
        named = {level: level for level in map(_cell_text, cells.dictionary.to_pylist())}
        cells = cells.dictionary_decode()
    kind = cells.type
    # An id can have more digits than a float keeps.
    exact = pa.types.is_integer(kind) and (pc.max(cells).as_py() or 0) < 2**53
    if exact or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        cells = cells.cast(pa.float64(), safe=False).fill_null(np.nan)
    elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
        cells = cells.fill_null("")
    else:
        texts = ["" if cell is None else _cell_text(cell) for cell in cells.to_pylist()]
        cells = pa.array(texts, pa.string())
    return RawColumn(cells, named, str(label or ""))


def _named(names: list[Any], columns: list[RawColumn]) -> RawTable:
    names = list(map(tidy_name, names))
    check_unique(names)
    return RawTable(dict(zip(names, columns, strict=True)))


def _readstat(path: Path, kind: str) -> RawTable:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    _, about = read(str(path), metadataonly=True)
    limits.enforce((about.number_rows or 0) * about.number_columns, limits.CELLS, "cells")
    frame, about = read(str(path))
    columns = [
        _from_arrow(
            pa.array(frame[name]),
            about.variable_value_labels.get(name),
            about.column_names_to_labels.get(name),
        )
        for name in frame
    ]
    return _named(list(frame), columns)


def _r_file(path: Path, name: str | None) -> RawTable:
    import pandas as pd
    import rdata

    def dates(days: Any, _: Any) -> Any:
        return pd.to_datetime(np.ma.filled(np.ma.asarray(days, float), np.nan), unit="D")

    def times(seconds: Any, attributes: Any) -> Any:
        return dates(seconds / 86_400, attributes).round("s")

    parsed = rdata.parser.parse_file(path)
    classes: Any = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": dates, "POSIXct": times}
    with warnings.catch_warnings(action="ignore"):  # one for each class that it reads as plain
        content = rdata.conversion.convert(parsed, classes)
    if isinstance(content, pd.DataFrame):
        frame, stored = content, parsed.object
    else:
        objects = content if isinstance(content, dict) and path.suffix.lower() != ".rds" else {}
        frames = [key for key, value in objects.items() if isinstance(value, pd.DataFrame)]
        name = choose(frames, name, "data frame")
        frame, pair = objects[name], parsed.object
        for _ in range(list(objects).index(name)):
            pair = pair.value[1]
        stored = pair.value[0]
    limits.enforce(frame.size, limits.CELLS, "cells")
    columns = [
        _r_column(frame.iloc[:, position], vector) for position, vector in enumerate(stored.value)
    ]
    return _named(list(frame), columns)


def _r_column(series: Any, vector: Any) -> RawColumn:
    """A column with the labels and missing codes that haven and Hmisc keep as attributes."""
    import rdata

    attributes: Any = rdata.conversion.convert(vector.attributes) if vector.attributes else {}
    labels = {}
    if (codes := attributes.get("labels")) is not None and hasattr(codes, "coords"):
        labels = dict(zip(codes.values.tolist(), codes[codes.dims[0]].values, strict=True))
    if "na_values" in attributes:
        series = series.mask(series.isin(attributes["na_values"]))
    if "na_range" in attributes:
        series = series.mask(series.between(*attributes["na_range"]))
    return _from_arrow(pa.array(series), labels, np.ravel(attributes.get("label", ""))[0])


def _parquet(path: Path) -> RawTable:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path)
    limits.enforce(file.metadata.num_rows * file.metadata.num_columns, limits.CELLS, "cells")
    table = file.read()
    # pandas notes which columns were categorical; Parquet itself forgets it for numbers.
    about = (table.schema.pandas_metadata or {}).get("columns", [])
    factors = {column["field_name"] for column in about if column["pandas_type"] == "categorical"}
    names, columns = [], []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if not name.startswith("__index_level_"):
            coded = name in factors and not pa.types.is_dictionary(cells.type)
            codes = sorted(pc.unique(cells).drop_null().to_pylist()) if coded else []
            names.append(name)
            columns.append(_from_arrow(cells, {code: _cell_text(code) for code in codes}))
    return _named(names, columns)
