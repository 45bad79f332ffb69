"""Typed columns: numbers or levels."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.words import exact

# The label of a column whose values are day numbers.
DATE = "day number"
_SAME_ANSWER = {"true": "yes", "false": "no"}


def level_key(level: str) -> str:
    """What two spellings of one level have in common."""
    spelling = " ".join(unicodedata.normalize("NFKC", level).split()).casefold()
    return spelling.removesuffix(".") or spelling


def answer_key(level: str) -> str:
    """As `level_key`, with true as yes and false as no: YAML reads both pairs alike."""
    return _SAME_ANSWER.get(level_key(level), level_key(level))


@dataclass(frozen=True)
class Column:
    """Numbers, or positions in `levels`. NaN is missing."""

    values: Floats
    levels: tuple[str, ...] | None = None
    # The number that stood for each level in the file, if one did.
    codes: tuple[float, ...] | None = None
    label: str = ""

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        levels = self.levels or ()
        spellings = (levels, map(answer_key, levels), map(exact, self.codes or ()))
        return [dict(reversed([(text, i) for i, text in enumerate(kind)])) for kind in spellings]

    def position(self, level: str) -> int | None:
        """Where a level stands, found by its label, its label in another case, or its code."""
        by_label, by_spelling, by_code = self._places
        if level in by_label:
            return by_label[level]
        return by_spelling.get(answer_key(level), by_code.get(level))

    def recoded(self, per_level: Any) -> Floats:
        """Each row's entry in a list that has one entry a level."""
        lookup = np.append(np.asarray(per_level, float), np.nan)
        return lookup[np.nan_to_num(self.values, nan=-1).astype(np.intp)]

    def with_levels(self, order: list[int]) -> Self:
        """Keep these levels, in this order."""
        assert self.levels is not None
        moved = np.full(len(self.levels), np.nan)
        moved[order] = np.arange(len(order))
        codes = tuple(self.codes[i] for i in order) if self.codes else None
        levels = tuple(self.levels[i] for i in order)
        return replace(self, values=self.recoded(moved), levels=levels, codes=codes)

    def including(self, levels: Iterable[str]) -> "Column":
        """Return this categorical column with any of these levels that it lacks added last."""
        assert self.levels is not None
        absent = [level for level in map(str, levels) if self.position(level) is None]
        return Column(self.values, (*self.levels, *absent), None, self.label) if absent else self

    def present(self) -> Floats:
        """The distinct values that occur, in increasing order."""
        return np.unique(self.values[~np.isnan(self.values)])

    def categorical(self) -> Self:
        """This column with a level for each value that occurs."""
        present = self.present()
        if self.levels is not None:
            return self.with_levels(present.astype(int).tolist())
        positions = np.where(np.isnan(self.values), np.nan, np.searchsorted(present, self.values))
        codes = tuple(present.tolist())
        return replace(self, values=positions, levels=tuple(map(exact, codes)), codes=codes)

    def text(self, value: float) -> str:
        return exact(value) if self.levels is None else self.levels[int(value)]

    def holding(self, values: Floats) -> "Column":
        return Column(values, self.levels, self.codes, self.label)

    def take(self, rows: Flags | Ints) -> "Column":
        return self.holding(self.values[rows])


@dataclass(frozen=True, kw_only=True)
class Completed(Column):
    """A column whose missing values were imputed."""

    imputed: Flags
    # For a factor that a model file of format 2 imputed: the value of each level, and its
    # probability in each imputed row, shape (levels, imputed rows).
    options: Floats | None = None
    probabilities: Floats | None = None

    def take(self, rows: Flags | Ints) -> Self:
        imputed, chances = self.imputed[rows], self.probabilities
        if chances is not None:
            chances = chances[:, (np.cumsum(self.imputed) - 1)[rows][imputed]]
        return replace(self, values=self.values[rows], imputed=imputed, probabilities=chances)


Table = dict[str, Column]
