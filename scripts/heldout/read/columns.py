"""Give a column its type: numbers or levels. A stray cell never changes it."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Flags, Floats
from heldout.config.spec import ColumnRule
from heldout.dates import are_dates
from heldout.errors import UserError, concerning, listing
from heldout.read.cells import Cells, distinct_cells
from heldout.read.codes import is_no_value, labelled_gaps
from heldout.read.levels import categorical
from heldout.read.numbers import read_numbers
from heldout.read.raw import DAY, RawColumn, RawTable
from heldout.table import Column, level_key
from heldout.words import exact

_ABSENT = pc.SetLookupOptions(pa.array(["", "NA", "."]))
_DURATION = re.compile(r"-?\d{1,5} days?( \+?\d\d:\d\d:\d\d(\.\d+)?)?")
_NUMBER_WITH_UNIT = re.compile(r"[<>=~$€£ ]*[+-]?[\d.,]+ ?[^\d]{0,6}")


def _plain_numbers(cells: Any, decimal: str | None) -> Floats | None:
    """The fast way for a column of nothing but plain numbers and missing cells."""
    if pa.types.is_floating(cells.type):
        return np.asarray(cells)
    if decimal != ".":
        if pc.any(pc.match_substring_regex(cells, r"\.\d|,.*," if decimal else "[.,]")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    cells = pc.utf8_trim_whitespace(cells)
    absent = pc.is_in(cells, options=_ABSENT)
    cells = pc.if_else(absent, None, cells) if pc.any(absent).as_py() else cells
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _as_plain_numbers(raw: RawColumn, decimal: str | None) -> Floats | None:
    if raw.block and (values := raw.block.once(_plain_numbers, decimal)) is not None:
        return values.reshape(len(raw.block.columns), -1)[raw.position]
    return _plain_numbers(raw.cells, decimal)


def read_column(
    table: RawTable, name: str, rule: ColumnRule, strays: dict[int, str] | None = None
) -> Column:
    """A cell that does not fit stops the run, or is noted in `strays` by its row, if given."""
    raw, missing = table.column(name), rule.missing or []
    label = rule.label or raw.label
    if not (rule.labels or rule.reference or raw.labels or rule.type == "categorical"):
        values = _as_plain_numbers(raw, table.decimal)
        if values is not None:
            if missing:
                values = np.where(np.isin(values, read_numbers(missing, ".")), np.nan, values)
            return Column(values, label=label)
    with concerning(f"column '{name}'"):
        cells = distinct_cells(raw, table.decimal)
        declared = {level_key(code) for code in missing}
        by_label = [code for code, text in raw.labels.items() if level_key(text) in declared]
        known = {*rule.labels, *raw.labels, rule.reference or ""} - {"nan"}
        present = cells.present([*missing, *by_label], known)
        no_value = present & np.array([is_no_value(text) for text in cells.texts])
        durations = _durations(cells, present & ~no_value, rule)
        if durations is not None:
            cells = replace(cells, numbers=durations)
            table.guess(f"Column '{name}' holds durations, which were read as days.")
        is_declared = rule.type == "numeric" or durations is not None
        if is_declared or _is_numeric(cells, present & ~no_value, raw, rule):
            codes = missing_by_label(raw, cells, rule)
            unstated = present & (no_value | np.isin(cells.numbers, codes))
            if unstated.any():
                texts = listing(np.array(cells.texts, object)[unstated])
                rows = cells.counts[unstated].sum()
                table.guess(f"In column '{name}', {rows:,} cell(s) were taken as missing: {texts}.")
            present &= ~unstated
            column = Column(np.where(present, cells.numbers, np.nan)[cells.index])
            fault = "is not a number"
        else:
            column, fault = categorical(cells, present, raw, rule), "has no label"
            if merged := present.sum() - len(column.present()) if not raw.labels else 0:
                table.guess(f"In column '{name}', {merged:,} spelling(s) joined another's level.")
    for row in np.flatnonzero(present[cells.index] & np.isnan(column.values)).tolist():
        text = cells.texts[cells.index[row]][:60]
        if strays is None:
            raise _stray(name, table, row, f"'{text}' {fault}", text, rule)
        strays[row] = f"{name}: '{text}' {fault}"
    return replace(column, label=label)


def _durations(cells: Cells, present: Flags, rule: ColumnRule) -> Floats | None:
    """Return each cell in days, if all are durations as pandas writes them: "242 days".

    A few such texts may be the arms of a trial, and stay levels unless the rule says otherwise.
    """
    if rule.type != "numeric" and (
        rule.type or rule.labels or rule.reference or present.sum() <= 20
    ):
        return None
    texts = np.array(cells.texts, object)
    if not present.any() or not all(map(_DURATION.fullmatch, texts[present])):
        return None
    return np.asarray(pd.to_timedelta(np.where(present, texts, "NaT")) / DAY)


def missing_by_label(raw: RawColumn, cells: Cells, rule: ColumnRule) -> list[float]:
    """As a level, "Not asked" may have its uses. As an age of -4 it has none."""
    codes = read_numbers(list(raw.labels), ".")
    others = cells.numbers[np.isfinite(cells.numbers) & ~np.isin(cells.numbers, codes)]
    pairs = zip(codes.tolist(), raw.labels.values(), strict=True)
    labels = {code: label for code, label in pairs if np.isfinite(code) and rule.missing != []}
    # A few rows don't show how far the measurements reach.
    return labelled_gaps(labels, others if len(cells.index) >= 50 else others[:0])


def _stray(
    name: str, table: RawTable, row: int, fault: str, text: str, rule: ColumnRule
) -> UserError:
    other = "add it to `labels`" if rule.labels else "declare `type: categorical`"
    advice = f"If it is a level, {other}."
    for mark in ".,":
        if not rule.labels and np.isfinite(value := read_numbers([text], mark)[0]):
            advice += f' If it is {exact(value)}, set `decimal: "{mark}"` beside `path`.'
    if row == 0 and not any(map(str.isdigit, text)):
        advice += " If this is a second header row, as of units, delete it."
    return UserError(
        f"column '{name}', {table.place(row)}: {fault}. Correct it, or declare it missing under "
        f'data.columns with `{name}: {{missing: ["{text}"]}}`. {advice}'
    )


def _is_numeric(cells: Cells, present: Flags, raw: RawColumn, rule: ColumnRule) -> bool:
    """A column that is mostly numbers is numeric, so that a typo never makes it categorical."""
    if rule.type or rule.labels or rule.reference:
        return False
    texts = [text for text, kept in zip(cells.texts, present, strict=True) if kept]
    if 2 * sum(text in raw.labels for text in texts) > len(texts) or are_dates(texts):
        return False
    if raw.labels and not pa.types.is_floating(raw.cells.type):
        return False
    is_number = ~(np.isnan(read_numbers(texts, ".")) & np.isnan(read_numbers(texts, ",")))
    counts = cells.counts[present]
    with_units = sum(bool(_NUMBER_WITH_UNIT.fullmatch(text)) for text in texts)
    mostly = 2 * counts[is_number].sum() >= counts.sum() or 2 * is_number.sum() > len(texts)
    return bool(mostly or with_units > max(20, len(texts) / 2))
