"""A column as its distinct cells, so that each spelling is looked at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.arrays import Flags, Floats, Ints
from heldout.data.numbers import read_numbers
from heldout.data.raw import RawColumn, to_numpy
from heldout.data.table import level_key
from heldout.expression import number_text

MISSING = ("", "NA", ".", "NaN", "nan")


@dataclass(frozen=True)
class Cells:
    """Each distinct cell's text and its value as a number; and which of them each row holds."""

    texts: list[str]
    numbers: Floats
    index: Ints

    def present(self, missing: Sequence[str] = ()) -> Flags:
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
