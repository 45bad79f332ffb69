"""Follow-up to a horizon, and the weights by which those who stay stand for the censored."""

from collections.abc import Callable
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
    # Where censoring depends on the patient: each row's stratum, and how much more than average a
    # patient of each stratum weighs at the start of each slot, shape (strata, slots).
    stratum: Ints | None = None
    relative: Floats | None = None

    @classmethod
    def until(
        cls,
        horizon: float,
        time: Floats,
        status: Ints,
        stratum: Ints | None = None,
        relative_weights: Callable[[Floats], Floats] | None = None,
    ) -> Self:
        """`relative_weights` returns the strata's weights just before each of some times."""
        status = np.where(time <= horizon, status, CENSORED).astype(np.intp)
        times = np.unique(time[status != CENSORED])
        slot = np.searchsorted(times, time, side="right")
        slot[(status == CENSORED) & (time >= horizon)] = len(times) + 1
        if relative_weights is None:
            return cls(slot, status, len(times) + 2)
        relative = relative_weights(np.concatenate([[0], times, [horizon]]))
        return cls(slot, status, len(times) + 2, stratum, relative)

    def take(self, rows: Any) -> Self:
        stratum = None if self.stratum is None else self.stratum[rows]
        return replace(self, slot=self.slot[rows], status=self.status[rows], stratum=stratum)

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
        """Return outcomes whose mean is the observed risk, shape (n,).

        That is the Kaplan-Meier risk, or Aalen-Johansen's if events compete.
        """
        return Censoring(self, weights).completed(1.0 * self.event)


class Censoring:
    """The inverse probabilities of remaining uncensored, under row weights.

    The weight of each censored row passes to those who are still followed (Efron 1967). With one
    stratum they share it equally, which gives the inverse of the Kaplan-Meier curve of censoring.
    With several, they share it by their relative weights (Robins and Finkelstein 2000).
    """

    def __init__(self, follow_up: FollowUp, weights: Floats) -> None:
        self.follow_up, self.weights, slots = follow_up, weights, follow_up.slots
        relative: Floats = np.ones((1, slots))
        self._cell = follow_up.cell
        if follow_up.relative is not None and follow_up.stratum is not None:
            relative, self._cell = follow_up.relative, self._cell + 2 * slots * follow_up.stratum
        totals = np.bincount(self._cell, weights, 2 * relative.size).reshape(-1, slots, 2)
        censored, ended = totals[..., 0], totals[..., 1]
        # For each slot but the last, those who go on to the next one.
        staying = np.cumsum((censored + ended)[:, :0:-1], axis=1)[:, ::-1]
        before = ((staying + censored[:, :-1]) * relative[:, :-1]).sum(axis=0)
        after = (staying * relative[:, 1:]).sum(axis=0)
        growth = np.divide(before, after, out=np.zeros(slots - 1), where=after > 0)
        scale = np.append(1, np.cumprod(growth))
        # The weight of those who are free of both events after each slot but the last.
        self._event_free = before * scale[:-1]
        # What a row of each stratum weighs at the start of each slot, shape (strata, slots).
        self.by_slot = relative * scale
        table = np.zeros(totals.shape)
        table[..., 1], table[:, -1, 0] = self.by_slot, self.by_slot[:, -1]
        # What each row weighs at its event or at the horizon. It is 0 if it was censored earlier.
        self.inverse = table.ravel()[self._cell]

    def completed(self, values: Floats) -> Floats:
        """Return each row's part in a censoring-weighted mean, with what it does to the weights.

        These are the infinitesimal jackknife's pseudo-values. A censored row gets the mean of those
        who stayed, and every row pays for the chance that it had of being censored.
        """
        follow_up, weighted = self.follow_up, np.where(self.inverse > 0, values, 0) * self.inverse
        totals = np.bincount(follow_up.slot, self.weights * weighted, follow_up.slots)
        later = np.cumsum(totals[:0:-1])[::-1] / np.maximum(self._event_free, 1e-300)
        table = np.zeros((*self.by_slot.shape, 2))
        table[:, 1:] = -np.cumsum(later * np.diff(self.by_slot), axis=1)[..., None]
        table[:, :-1, 0] += later * self.by_slot[:, :-1]
        return weighted + table.ravel()[self._cell]
