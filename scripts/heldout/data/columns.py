"""Give a column its type: numbers, or levels in their order."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Floats, Ints
from heldout.data.numbers import read_numbers
from heldout.data.raw import RawColumn, RawTable, to_numpy
from heldout.data.table import Column, answer_key, level_key
from heldout.errors import UserError, concerning, listing, suggestion
from heldout.expression import number_text
from heldout.spec import ColumnRule

MISSING = ("", "NA", ".", "NaN", "nan")
_NUMBER_WITH_UNIT = re.compile(r"[<>=~$€£ ]*[+-]?[\d.,]+ ?[^\d]{0,6}")


@dataclass(frozen=True)
class Cells:
    """A column as its distinct cells: their text, their value as numbers, and where they are."""

    texts: list[str]
    numbers: Floats
    index: Ints

    def present(self, missing: Sequence[str] = ()) -> Any:
        codes = {level_key(code) for code in missing}
        absent = np.array([text in MISSING or level_key(text) in codes for text in self.texts])
        return ~absent & ~np.isin(self.numbers, read_numbers(missing, "."))

    @property
    def counts(self) -> Ints:
        return np.bincount(self.index, minlength=len(self.texts))


def distinct_cells(raw: RawColumn, decimal: str | None = ".", numbers: bool = True) -> Cells:
    if pa.types.is_floating(raw.cells.type):
        values, index = np.unique(to_numpy(raw.cells), return_inverse=True)
        return Cells(list(map(number_text, values.tolist())), values, index)
    trimmed = pc.utf8_trim_whitespace(raw.cells)
    distinct = pc.unique(trimmed)
    texts = distinct.to_pylist()
    values = read_numbers(texts, decimal) if numbers else np.full(len(texts), np.nan)
    return Cells(texts, values, to_numpy(pc.index_in(trimmed, value_set=distinct)))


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
            column = Column(np.where(present, cells.numbers, np.nan)[cells.index])
            fault = "is not a number"
        else:
            column, fault = _levels(cells, present, raw, rule), "has no label"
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


def _is_numeric(cells: Cells, present: Any, raw: RawColumn, rule: ColumnRule) -> bool:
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


def _levels(cells: Cells, present: Any, raw: RawColumn, rule: ColumnRule) -> Column:
    """Labelled levels in the labels' order, then the rest by number or by the alphabet."""
    labels = rule.labels or raw.labels
    as_numbers = read_numbers(list(labels), ".").tolist()
    code_of = dict(zip(labels.values(), as_numbers, strict=True))
    lookup: dict[Any, str] = {answer_key(text): text for text in labels.values()}
    lookup |= {answer_key(code): text for code, text in labels.items()}
    lookup |= dict(zip(as_numbers, labels.values(), strict=True))

    named: dict[int, str] = {}
    spellings: dict[Any, Counter[str]] = {}
    unlabelled: dict[int, Any] = {}
    counts = cells.counts
    # Two files may code the same labels differently, so a file's own labels outrank its codes.
    by_label = rule.type and any(answer_key(text) in lookup for text in raw.labels.values())
    for i in np.flatnonzero(present).tolist():
        text, value = cells.texts[i], float(cells.numbers[i])
        if by_label and text in raw.labels:
            text, value = raw.labels[text], np.nan
        found = labels.get(text) or lookup.get(value) or lookup.get(answer_key(text))
        found = found or lookup.get(answer_key(raw.labels.get(text, "")))
        if found:
            named[i] = found
        elif not rule.labels or rule.type == "categorical":
            text = raw.labels.get(text, text)
            unlabelled[i] = (1, level_key(text)) if np.isnan(value) else (0, value)
            spelt = " ".join(text.split()) if np.isnan(value) else number_text(value)
            spellings.setdefault(unlabelled[i], Counter())[spelt] += counts[i]
    commonest = {
        key: min(seen, key=lambda s: (-seen[s], not s.istitle(), s))
        for key, seen in sorted(spellings.items())
    }
    for key, truth in (((1, "false"), 0.0), ((1, "true"), 1.0)):
        if key in commonest:
            commonest[key] = commonest[key].upper()
            code_of[commonest[key]] = truth
    code_of |= {text: key[1] for key, text in commonest.items() if key[0] == 0}
    named |= {i: commonest[key] for i, key in unlabelled.items()}

    levels = list(dict.fromkeys([*labels.values(), *commonest.values()]))
    place = {level: position for position, level in enumerate(levels)}
    positions = np.full(len(cells.texts), np.nan)
    positions[list(named)] = [place[level] for level in named.values()]
    codes = tuple(code_of.get(level, np.nan) for level in levels)
    column = Column(positions[cells.index], tuple(levels), None if np.isnan(codes).any() else codes)
    return column if rule.reference is None else with_reference(column, rule.reference)


def with_reference(column: Column, reference: str) -> Column:
    levels, position = column.levels or (), column.position(reference)
    if position is None:
        hint = suggestion(reference, levels) or f" Its levels are {listing(levels)}."
        raise UserError(f"the reference '{reference}' is not one of its levels.{hint}")
    return column.with_levels([position, *(i for i in range(len(levels)) if i != position)])
