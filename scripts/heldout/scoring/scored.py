"""Ranked predictions under row weights: what a measure is worked out from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from heldout.arrays import Floats, Ints
from heldout.scoring.intervals import of_mean
from heldout.scoring.lowess import lowess
from heldout.scoring.ranked import Ranked
from heldout.scoring.recalibration import Recalibration

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class Scored:
    """Every array is in ranked order. `weights` are counts times any `sampling` weights.

    Influence values and curves are for the sample itself, whose weights average 1.
    """

    ranked: Ranked
    weights: Floats
    patient: Ints | None = None
    fold: Ints | None = None
    sampling: Floats | None = None
    _pieces: dict[Callable[..., Any], Any] = field(default_factory=dict)

    def once(self, work: Callable[["Scored"], Piece]) -> Piece:
        """For a piece of work that several measures share."""
        if work not in self._pieces:
            self._pieces[work] = work(self)
        return self._pieces[work]

    @cached_property
    def known(self) -> Floats:
        """The weights under which the rows with a known outcome stand for all."""
        return self.weights

    def completed(self, values: Floats) -> Floats:
        """Values that need the outcome, made good for the rows where it is unknown."""
        return values

    @cached_property
    def as_observed(self) -> Ranked:
        """With the outcomes made good so."""
        return self.ranked

    def observed(self, rows: slice) -> Floats:
        """Outcomes for these rows, with the mean that they show when taken on their own."""
        return self.ranked.y[rows]

    def average(self, values: Floats) -> float:
        return float(self.known @ values / self.n)

    def influence(self, values: Floats) -> Floats:
        """Of each row on their average."""
        return of_mean(self.completed(values), self.weights)

    def smoothed(self) -> Floats:
        """The calibration curve at each row."""
        return lowess(self.ranked, self.weights)

    @cached_property
    def n(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def mean(self) -> float:
        """Of the outcome."""
        return self.average(self.ranked.y)

    @cached_property
    def error(self) -> Floats:
        return self.ranked.y - self.ranked.prediction

    @cached_property
    def squared_error(self) -> float:
        return self.average(self.error * self.error)

    @cached_property
    def recalibration(self) -> Recalibration:
        return Recalibration(self.ranked, self.weights)
