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
    """The rows are in increasing order of `lp`. Uno's C takes 1 / G for each; Harrell's none."""

    def __init__(self, lp: Floats, follow_up: FollowUp, weights: Floats) -> None:
        self.follow_up, self.weights = follow_up, weights
        runs = np.flatnonzero(np.concatenate([[True], lp[1:] != lp[:-1], [True]]))
        self.outlasting = _Pairs(
            runs, 2 * follow_up.slot + ~follow_up.event, follow_up.event, weights
        )

    def _kinds(self, inverse: Floats | None) -> Iterator[tuple[_Pairs, Floats]]:
        """Each kind of pair, with the events' weights in it."""
        follow_up, pairs = self.follow_up, self.outlasting
        weights = self.weights if inverse is None else self.weights * inverse
        events = weights * follow_up.event
        yield pairs, events if inverse is None else events * inverse
        if follow_up.has_competing:
            backwards, others = pairs.stage.max() - pairs.stage, follow_up.status == COMPETING
            yield _Pairs(pairs.runs, backwards, follow_up.event, weights * others), events

    def counts(self, inverse: Floats | None = None) -> tuple[float, float]:
        """Of concordant pairs, and of all."""
        kinds = [
            [events @ own for own in pairs.of_events] for pairs, events in self._kinds(inverse)
        ]
        concordant, total = np.sum(kinds, axis=0)
        return concordant, total

    def counts_by_row(self, inverse: Floats | None = None) -> Floats:
        """The same of the pairs that each row is in."""
        found = np.zeros((2, len(self.weights)))
        for pairs, events in self._kinds(inverse):
            found += events * np.array(pairs.of_events) + pairs.of_others(events)
        return found


def with_influence(counts_by_row: Floats) -> tuple[float, Floats]:
    concordant, total = counts_by_row
    if not (pairs := total.sum() / 2):
        return np.nan, np.full(len(total), np.nan)
    value = concordant.sum() / total.sum()
    return float(value), (concordant - value * total) / pairs
