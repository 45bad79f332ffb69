"""Predictions in increasing order with their ties found, as every measure needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.arrays import Floats, Ints, expit, row_deviance


@dataclass(frozen=True)
class Ranked:
    lp: Floats
    y: Floats
    binary: bool
    # Where each ranked row was in the input.
    order: Ints
    # The first row of each run of equal predictions, or None if there are no ties.
    runs: Ints | None

    @property
    def n(self) -> int:
        return len(self.y)

    @cached_property
    def prediction(self) -> Floats:
        return expit(self.lp) if self.binary else self.lp

    @cached_property
    def deviance(self) -> Floats:
        return row_deviance(self.lp, self.y, self.binary)

    @property
    def constant(self) -> bool:
        return bool(self.lp[0] == self.lp[-1])

    def by_run(self, values: Floats) -> Floats:
        return values if self.runs is None else np.add.reduceat(values, self.runs)

    def by_row(self, values: Floats) -> Floats:
        return values if self.runs is None else np.repeat(values, np.diff(self.runs, append=self.n))

    def unranked(self, values: Floats) -> Floats:
        original = np.empty(self.n)
        original[self.order] = values
        return original


def rank(lp: Floats, y: Floats, binary: bool) -> Ranked:
    order = np.argsort(lp)
    lp = lp[order]
    # A matrix product can round two identical patients differently. They are still a tie.
    scale = 1 + abs(lp[len(lp) // 2]) if binary else abs(lp[len(lp) // 2])
    rises = lp[1:] - lp[:-1] > 1e-13 * scale
    if rises.all():
        return Ranked(lp, y[order], binary, order, None)
    runs = np.flatnonzero(np.append(True, rises))
    lp = np.repeat(lp[runs], np.diff(runs, append=len(lp)))
    return Ranked(lp, y[order], binary, order, runs)
