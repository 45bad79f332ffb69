"""Read any supported file into untyped columns, with a library that is imported if it is needed."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from heldout import limits
from heldout.config.spec import Source
from heldout.errors import UserError, concerning
from heldout.read.raw import RawTable, cell_text, from_arrow, named
from heldout.read.text import decoded, read_text
from heldout.read.workbook import read_workbook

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
            advice = "Save it again from the program that made it, as CSV if need be."
            raise UserError(
                f"it can't be read as a {path.suffix} file: {error}. {advice}"
            ) from None
        if not table.columns or not table.n:
            raise UserError("it has no rows of data.")
    return table


def _by_suffix(path: Path, source: Source) -> RawTable:
    suffix = path.suffix.lower()
    if path.name.lower().removesuffix(".gz").endswith(_TEXT):
        return read_text(path, source.decimal)
    if suffix in _WORKBOOKS:
        return read_workbook(path, source.sheet, source.decimal)
    if suffix in _READSTAT:
        return _readstat(path, _READSTAT[suffix])
    if suffix in _R:
        from heldout.read.r import read_r

        return read_r(path, source.sheet)
    if suffix in _PARQUET:
        file = ParquetFile(path)
        limits.enforce(file.metadata.num_rows * file.metadata.num_columns, limits.CELLS, "cells")
        return from_table(file.read())
    known = " ".join([*_TEXT, *_WORKBOOKS, *_READSTAT, *_R, *_PARQUET])
    raise UserError(f"its name must end in one of {known} (text may also end in .gz).")


def _readstat(path: Path, kind: str) -> RawTable:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    # A transport file does not say its encoding. Latin-1 hands over its bytes as they are.
    options: dict[str, Any] = {"encoding": "ISO-8859-1"} if kind == "xport" else {}
    _, about = read(str(path), metadataonly=True, **options)
    limits.enforce((about.number_rows or 0) * about.number_columns, limits.CELLS, "cells")
    if kind == "dta":  # pyreadstat knows few of the ways in which Stata displays a date
        shown = set(filter(None, about.original_variable_types.values()))
        options["extra_date_formats"] = [f for f in shown if re.match(r"%-?t?d", f)]
        options["extra_datetime_formats"] = [f for f in shown if re.match(r"%-?t[cC](?!HH)", f)]
    frame, about = read(str(path), **options)
    labels, titles = about.variable_value_labels, about.column_names_to_labels
    if kind == "xport":
        titles = {name: decoded((title or "").encode("latin-1")) for name, title in titles.items()}
        for name in frame.select_dtypes(exclude=["number"]):
            texts = (cell for cell in frame[name].unique() if isinstance(cell, str))
            frame[name] = frame[name].replace(
                {t: decoded(t.encode("latin-1")) for t in texts if not t.isascii()}
            )
    columns = (from_arrow(pa.array(frame[n]), labels.get(n), titles.get(n)) for n in frame)
    return RawTable(named(frame, columns))


def as_arrow(frame: pd.DataFrame) -> pa.Table:
    """A column of mixed objects becomes text, as it would in a CSV file."""
    if repeated := frame.columns[frame.columns.duplicated()].tolist():
        raise UserError(f"the frame has a duplicate column name '{repeated[0]}'.")
    texts = {
        name: column.map(cell_text, na_action="ignore")
        for name, column in frame.items()
        if column.dtype == object
    }
    return pa.Table.from_pandas(
        pd.DataFrame(dict(frame.items()) | texts).rename(columns=str), preserve_index=False
    )


def from_table(table: pa.Table) -> RawTable:
    # pandas notes which columns were categorical; Parquet itself forgets it for numbers.
    about = (table.schema.pandas_metadata or {}).get("columns", [])
    factors = {column["field_name"] for column in about if column["pandas_type"] == "categorical"}
    names, columns, guesses = [], [], []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if not name.startswith("__index_level_"):
            coded = name in factors and not pa.types.is_dictionary(cells.type)
            codes = sorted(pc.unique(cells).drop_null().to_pylist()) if coded else []
            names.append(name)
            label = ""
            if pa.types.is_duration(cells.type):
                label = name if "day" in name.casefold() else f"{name}, days"
                guesses.append(f"Column '{name}' holds durations, which were read as days.")
            columns.append(from_arrow(cells, {code: cell_text(code) for code in codes}, label))
    return RawTable(named(names, columns), guesses=guesses)
