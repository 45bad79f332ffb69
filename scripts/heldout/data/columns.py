"""Give a column its type: numbers or levels. A stray cell never changes it."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Flags, Floats
from heldout.data.cells import Cells, distinct_cells
from heldout.data.codes import means_missing
from heldout.data.levels import categorical
from heldout.data.numbers import read_numbers
from heldout.data.raw import RawColumn, RawTable, to_numpy
from heldout.data.table import Column, level_key
from heldout.errors import UserError, concerning
from heldout.spec import ColumnRule

_NUMBER_WITH_UNIT = re.compile(r"[<>=~$€£ ]*[+-]?[\d.,]+ ?[^\d]{0,6}")


def _plain_numbers(cells: Any, decimal: str | None) -> Floats | None:
    """The fast way for a column of nothing but plain numbers and missing cells."""
    if pa.types.is_floating(cells.type):
        return to_numpy(cells)
    if decimal != ".":
        if pc.any(pc.match_substring_regex(cells, r"\.\d|,.*," if decimal else "[.,]")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        cells = pc.utf8_trim_whitespace(cells)
    absent = to_numpy(pc.match_substring_regex(cells, r"^(NA|\.)?$"))
    values = np.full(len(absent), np.nan)
    try:
        kept = cells.filter(pc.invert(pc.match_substring_regex(cells, r"^(NA|\.)?$")))
        values[~absent] = to_numpy(kept.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return values


def read_column(
    table: RawTable, name: str, rule: ColumnRule, strays: dict[int, str] | None = None
) -> Column:
    """A cell that does not fit stops the run, or is noted in `strays` by its row, if given."""
    raw = table.column(name)
    label = rule.label or raw.label
    if not (rule.labels or rule.reference or raw.labels or rule.type == "categorical"):
        values = _plain_numbers(raw.cells, table.decimal)
        if values is not None:
            if rule.missing:
                values = np.where(np.isin(values, read_numbers(rule.missing, ".")), np.nan, values)
            return Column(values, label=label)
    with concerning(f"column '{name}'"):
        cells = distinct_cells(raw, table.decimal)
        declared = {level_key(code) for code in rule.missing}
        by_label = [code for code, text in raw.labels.items() if level_key(text) in declared]
        present = cells.present([*rule.missing, *by_label])
        if rule.type == "numeric" or _is_numeric(cells, present, raw, rule):
            # As a level, "Unknown" may have its uses. As the number 999 it has none.
            present &= cells.present([c for c, text in raw.labels.items() if means_missing(text)])
            column = Column(np.where(present, cells.numbers, np.nan)[cells.index])
            fault = "is not a number"
        else:
            column, fault = categorical(cells, present, raw, rule), "has no label"
    for row in np.flatnonzero(present[cells.index] & np.isnan(column.values)).tolist():
        text = cells.texts[cells.index[row]][:60]
        if strays is None:
            other = "add it to `labels`" if rule.labels else "declare `type: categorical`"
            raise UserError(
                f"column '{name}', {table.place(row)}: '{text}' {fault}. Correct it, or declare it "
                f'missing under data.columns with `{name}: {{missing: ["{text}"]}}`. '
                f"If it is a level, {other}."
            )
        strays[row] = f"{name}: '{text}' {fault}"
    return replace(column, label=label)


def _is_numeric(cells: Cells, present: Flags, raw: RawColumn, rule: ColumnRule) -> bool:
    """A column that is mostly numbers is numeric, so that a typo never makes it categorical."""
    if rule.type or rule.labels or rule.reference:
        return False
    texts = [text for text, kept in zip(cells.texts, present, strict=True) if kept]
    if 2 * sum(text in raw.labels for text in texts) > len(texts):
        return False
    is_number = ~np.isnan(cells.numbers[present])
    counts = cells.counts[present]
    with_units = sum(bool(_NUMBER_WITH_UNIT.fullmatch(text)) for text in texts)
    mostly = 2 * counts[is_number].sum() >= counts.sum() or 2 * is_number.sum() > len(texts)
    return bool(mostly or with_units > max(20, len(texts) / 2))
