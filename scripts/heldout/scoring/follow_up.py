"""Follow-up to a horizon, and the weights by which those who stay stand for the censored."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints

CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True)
class FollowUp:
    """A row's slot is the number of times with an event, of either kind, that it lived to see.

    So events leave before censorings at the same time. Those who reach the horizon without an
    event have the last slot to themselves.
    """

    slot: Ints
    status: Ints
    slots: int

    @classmethod
    def until(cls, horizon: float, time: Floats, status: Ints) -> Self:
        status = np.where(time <= horizon, status, CENSORED).astype(np.intp)
        times = np.unique(time[status != CENSORED])
        slot = np.searchsorted(times, time, side="right")
        slot[(status == CENSORED) & (time >= horizon)] = len(times) + 1
        return cls(slot, status, len(times) + 2)

    def take(self, rows: Any) -> Self:
        return replace(self, slot=self.slot[rows], status=self.status[rows])

    @cached_property
    def event(self) -> Flags:
        return self.status == EVENT

    @cached_property
    def has_competing(self) -> bool:
        return bool((self.status == COMPETING).any())

    @cached_property
    def cell(self) -> Ints:
        """Twice the slot, and 1 more for a row that ended in either event."""
        return 2 * self.slot + (self.status != CENSORED)

    def pseudo_values(self, weights: Floats) -> Floats:
        """Outcomes whose mean is the Kaplan-Meier risk, or Aalen-Johansen's if events compete."""
        return Censoring(self, weights).completed(1.0 * self.event)


class Censoring:
    """The Kaplan-Meier curve G of censoring, under row weights."""

    def __init__(self, follow_up: FollowUp, weights: Floats) -> None:
        self.follow_up, self.weights = follow_up, weights
        totals = np.bincount(follow_up.cell, weights, 2 * follow_up.slots)
        censored, ended = totals[0::2], totals[1::2]
        # For each slot but the last: those who go on to the next, and the share censored in it.
        self._staying = np.cumsum((censored + ended)[:0:-1])[::-1]
        self._hazard = censored[:-1] / np.maximum(censored[:-1] + self._staying, 1e-300)
        before = np.append(1, np.cumprod(1 - self._hazard))
        inverse = np.divide(1, before, out=np.zeros(len(before)), where=before > 0)
        table = np.zeros(len(totals))
        table[1::2], table[-2] = inverse, inverse[-1]
        # 1 / G just before the row's event or the horizon; 0 if it was censored earlier.
        self.inverse = table[follow_up.cell]

    def completed(self, values: Floats) -> Floats:
        """Each row's part in a censoring-weighted mean, with what it does to the weights.

        These are the infinitesimal jackknife's pseudo-values. A censored row gets the mean of those
        who stayed, and every row pays for the chance that it had of being censored.
        """
        follow_up, weighted = self.follow_up, np.where(self.inverse > 0, values, 0) * self.inverse
        totals = np.bincount(follow_up.slot, self.weights * weighted, follow_up.slots)
        later = np.cumsum(totals[:0:-1])[::-1] / np.maximum(self._staying, 1e-300)
        paid = np.append(0, np.cumsum(later * self._hazard))
        table = np.repeat(-paid, 2)
        table[:-2:2] += later * (1 - self._hazard)
        return weighted + table[follow_up.cell]
