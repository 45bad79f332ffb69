"""Harrell's and Uno's C up to a horizon, as R's survival::concordance with `ymax`.

An event is compared with everyone who outlasts it. A competing event rules the event out, so such
a patient is also compared with all later events (Wolbers et al. 2014).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.scoring.follow_up import COMPETING, FollowUp


@dataclass(frozen=True)
class _Pairs:
    """Each event with every row of a later stage, whose weight is in `others`."""

    runs: Ints
    stage: Ints
    event: Flags
    others: Floats

    def _among_later(self, stage: Ints, weights: Floats, asked: Flags) -> tuple[Floats, Floats]:
        """The weight of the later rows that have a lower risk, and of them all."""
        from heldout.scoring.pair_count import lower_and_later

        totals = np.bincount(stage, weights)
        later = np.append(np.cumsum(totals[:0:-1])[::-1], 0)
        return lower_and_later(self.runs, stage, weights, asked), later[stage]

    @cached_property
    def of_events(self) -> tuple[Floats, Floats]:
        """For each event, its concordant pairs and all its pairs."""
        return self._among_later(self.stage, self.others, self.event)

    def of_others(self, events: Floats) -> tuple[Floats, Floats]:
        """The same for each row as the other of a pair, given the events' weights."""
        lower, total = self._among_later(self.stage.max() - self.stage, events, self.others > 0)
        return (total - lower) * self.others, total * self.others


class Concordance:
    """The rows are in increasing order of `lp`.

    A method's `by_slot` is what a row weighs in each slot, shape (strata, slots). For Uno's C that
    is the inverse probability of remaining uncensored. Harrell's C has none, unless censoring
    depends on the patient: the relative weights then take that dependence out of it.
    """

    def __init__(self, lp: Floats, follow_up: FollowUp, weights: Floats) -> None:
        self.follow_up, self.weights = follow_up, weights
        runs = np.flatnonzero(np.concatenate([[True], lp[1:] != lp[:-1], [True]]))
        stage, each = 2 * follow_up.slot + ~follow_up.event, [weights]
        if follow_up.relative is not None:
            each = [weights * (follow_up.stratum == s) for s in range(len(follow_up.relative))]
        # The pairs in which a row of each stratum outlasts an event.
        self.outlasting = [_Pairs(runs, stage, follow_up.event, others) for others in each]

    def _kinds(self, by_slot: Floats | None) -> Iterator[tuple[_Pairs, Floats]]:
        """Yield each kind of pair, with the events' weights in it."""
        follow_up, weights = self.follow_up, self.weights
        if by_slot is not None:
            stratum = 0 if follow_up.stratum is None else follow_up.stratum
            weights = weights * by_slot[stratum, follow_up.slot]
        events = weights * follow_up.event
        for s, pairs in enumerate(self.outlasting):
            yield pairs, events if by_slot is None else events * by_slot[s, follow_up.slot]
        if follow_up.has_competing:
            backwards, others = pairs.stage.max() - pairs.stage, follow_up.status == COMPETING
            yield _Pairs(pairs.runs, backwards, follow_up.event, weights * others), events

    def counts(self, by_slot: Floats | None = None) -> tuple[float, float]:
        """Of concordant pairs, and of all."""
        kinds = [
            [events @ own for own in pairs.of_events] for pairs, events in self._kinds(by_slot)
        ]
        concordant, total = np.sum(kinds, axis=0)
        return concordant, total

    def counts_by_row(self, by_slot: Floats | None = None) -> Floats:
        """The same of the pairs that each row is in."""
        found = np.zeros((2, len(self.weights)))
        for pairs, events in self._kinds(by_slot):
            found += events * np.array(pairs.of_events) + pairs.of_others(events)
        return found


def with_influence(counts_by_row: Floats) -> tuple[float, Floats]:
    concordant, total = counts_by_row
    if not (pairs := total.sum() / 2):
        return np.nan, np.full(len(total), np.nan)
    value = concordant.sum() / total.sum()
    return float(value), (concordant - value * total) / pairs
