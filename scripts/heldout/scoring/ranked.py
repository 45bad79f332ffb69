"""Predictions in increasing order with their ties found, as every measure needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.arrays import Floats, Ints, Responses, in_order
from heldout.solvers.families import LOGISTIC, RowFamily

_CONDENSE_FROM = 10_000
_STEP = 0.02


@dataclass(frozen=True)
class Ranked:
    lp: Floats
    y: Floats
    family: RowFamily
    # Where each ranked row was in the input.
    order: Ints
    # The first row of each run of equal predictions, or None if there are no ties.
    runs: Ints | None

    @property
    def n(self) -> int:
        return len(self.y)

    @cached_property
    def prediction(self) -> Floats:
        return self.family.mean(self.lp)

    def first_from(self, thresholds: Floats) -> Ints:
        """The first row at or above each. A risk given as exactly that may be a hair below."""
        return np.searchsorted(self.prediction, thresholds * (1 - 1e-14))

    def condensed(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """A few thousand rows (lp, y, weight) that have the logistic likelihood of all these.

        Within each narrow step of the linear predictor, two rows keep the weight, mean and variance
        of the events, and two those of the non-events. A calibration slope from them is within
        about 1e-8 of that from all rows.
        """
        if self.family != LOGISTIC or self.n < _CONDENSE_FROM:
            return self.lp, self.y, weights
        starts, offset = self._steps
        lps, counts, event_weights = [], [], weights * self.y
        for own in (weights - event_weights, event_weights):
            first = own * offset
            count, total, square = (
                np.add.reduceat(v, starts) for v in (own, first, first * offset)
            )
            used = count > 0
            mean = total[used] / count[used]
            sd = np.sqrt(np.maximum(square[used] / count[used] - mean**2, 0))
            mean += self.lp[starts[used]]
            lps += [mean - sd, mean + sd]
            counts += [count[used] / 2] * 2
        y = np.repeat([0.0, 0.0, 1.0, 1.0], [len(count) for count in counts])
        return np.concatenate(lps), y, np.concatenate(counts)

    @cached_property
    def _steps(self) -> tuple[Ints, Floats]:
        """The first row of each step, and each row's distance from that one."""
        width = min(_STEP, _STEP * (self.lp[self.n * 9 // 10] - self.lp[self.n // 10])) or _STEP
        step = np.floor(self.lp * (1 / width))
        starts = np.flatnonzero(np.append(True, step[1:] != step[:-1]))
        return starts, self.lp - np.repeat(self.lp[starts], np.diff(starts, append=self.n))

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


def rank(lp: Floats, y: Responses, family: RowFamily) -> Ranked:
    order, lp = in_order(lp)
    # A matrix product can round two identical patients differently. They are still a tie.
    scale = abs(lp[len(lp) // 2]) + family.lp_unit
    rises = lp[1:] - lp[:-1] > 1e-13 * scale
    if rises.all():
        return Ranked(lp, y[order], family, order, None)
    runs = np.flatnonzero(np.append(True, rises))
    lp = np.repeat(lp[runs], np.diff(runs, append=len(lp)))
    return Ranked(lp, y[order], family, order, runs)
