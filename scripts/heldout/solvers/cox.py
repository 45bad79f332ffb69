"""Cox's (1972) partial likelihood with Efron's (1977) ties, in time that is linear in the rows.

A row's slot is the number of event times that it lived to see. Its response is twice that, plus 1
if it ended in the event. Sums over risk sets are then one count by response and one cumulative sum,
in whatever order the rows come. A row that was drawn twice is tied with itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from heldout.arrays import Flags, Floats, Ints, totals_by
from heldout.solvers.families import LOG_HAZARD
from heldout.solvers.likelihood import Family, Likelihood, Local
from heldout.solvers.standardise import gram

# Relative hazards stay so far from overflow that their squares do too.
_LP_LIMIT = 300


def cox_response(time: Floats, event: Flags) -> Floats:
    return 2.0 * np.searchsorted(np.unique(time[event]), time, side="right") + event


class Partial(Likelihood):
    """It has a term for each event. Of d tied ones, the k-th lacks k/d of their hazard."""

    def __init__(self, y: Floats, counts: Floats, weights: Floats) -> None:
        self.response, self.weights = y.astype(np.intp), weights
        self.members, self.slots = weights.size // len(y), int(self.response.max()) // 2 + 1
        # The members of a batch have their slots one after another.
        self.cell: Ints = self.response
        if weights.ndim > 1:
            self.cell = self.response + 2 * self.slots * np.arange(self.members)[:, None]
        self.event_weights = weights * (self.response & 1)
        tied = self.totals(counts)[1]
        total = tied if weights is counts else self.totals(weights)[1]
        self.term = np.repeat(np.arange(len(tied)), tied.astype(np.intp))
        ties, earlier = tied[self.term], (np.cumsum(tied) - tied)[self.term]
        self.fraction = (np.arange(len(self.term)) - earlier) / ties
        self.term_weight, self.ties = total[self.term] / ties, ties

    def totals(self, values: Floats) -> tuple[Floats, Floats]:
        """By slot: over the rows that end there without the event, and with it."""
        sums = totals_by(self.cell.ravel(), values.ravel(), 2 * self.members * self.slots)
        return sums[0::2], sums[1::2]

    def at_risk(self, values: Floats) -> Floats:
        """For each term, the sum over its risk set."""
        others, events = self.totals(values)
        backwards = (others + events).reshape(self.members, self.slots)[:, ::-1]
        sums = np.cumsum(backwards, axis=1)[:, ::-1].ravel()
        return sums[self.term] - self.fraction * events[self.term]

    def by_slot(self, values: Floats) -> Floats:
        """The sum of the terms' values in each slot."""
        return totals_by(self.term, values, self.members * self.slots)

    def exposure(self, values: Floats) -> Floats:
        """For each row, the sum of the terms' values in so far as it was at risk in them."""
        table = np.empty((self.members, self.slots, 2))
        np.cumsum(self.by_slot(values).reshape(self.members, -1), axis=1, out=table[:, :, 0])
        spared = self.by_slot(values * self.fraction).reshape(self.members, -1)
        np.subtract(table[:, :, 0], spared, out=table[:, :, 1])
        return table.ravel().take(self.cell)

    def _by_member(self, values: Floats) -> Any:
        sums = np.bincount(self.term // self.slots, values, self.members)
        return sums if self.weights.ndim > 1 else sums[0]

    @cached_property
    def saturated(self) -> Any:
        """The largest log likelihood that the ties allow."""
        least = self.term_weight * self.ties * (1 - self.fraction)
        return -self._by_member(self.term_weight * np.log(least))

    def at(self, lp: Floats) -> "Hazards":
        return Hazards(self, lp)

    def deviance(self, lp: Floats) -> Any:
        local = self.at(lp)
        own = np.einsum("...i,...i->...", self.event_weights, local.lp, dtype=float)
        return 2 * (self._by_member(self.term_weight * np.log(local.sums)) - own + self.saturated)

    def null_lp(self) -> Floats:
        return np.zeros(len(self.response))

    def separates(self, direction: Floats, floor: float) -> bool:
        """Along it, each event has the highest value of its risk set."""
        slot, highest = self.response // 2, np.full(self.slots, -np.inf)
        np.maximum.at(highest, slot[self.weights > 0], direction[self.weights > 0])
        lead = direction - np.maximum.accumulate(highest[::-1])[::-1][slot]
        return bool(np.min(lead, where=self.event_weights > 0, initial=np.inf) >= floor)

    def _baseline_by_row(self, lp: Floats) -> Floats:
        """Return the cumulative baseline hazard at the end of each row's follow-up, shape (n,)."""
        return self.exposure(self.at(lp).jumps)

    def at_alternatives(self, lp: Floats, rows: Ints, alternatives: Floats) -> Floats:
        alternatives = alternatives.clip(-_LP_LIMIT, _LP_LIMIT)
        expected = self._baseline_by_row(lp)[rows, None] * np.exp(alternatives)
        return (self.response[rows, None] & 1) * alternatives - expected

    def marginal(
        self,
        lp: Floats,
        rows: Ints,
        alternatives: Floats,
        weights: Floats,
        posterior: Callable[[], Floats],
    ) -> tuple[Floats, Floats]:
        """As in a frailty model, a row's relative hazard is its mean given the row's follow-up.

        The derivative is that of the risk by a typical event time.
        """
        alternatives = alternatives.clip(-_LP_LIMIT, _LP_LIMIT)
        hazard = np.einsum("ik,ik->i", np.exp(alternatives), posterior())
        events = self.event_weights
        typical = float(self._baseline_by_row(lp) @ events) / max(float(events.sum()), 1e-300)
        log_hazards = alternatives + np.log(max(typical, 1e-300))
        return np.log(hazard), LOG_HAZARD.shares_of_slope(log_hazards, weights)


class Hazards(Local):
    def __init__(self, partial: Partial, lp: Floats) -> None:
        self.partial, self.lp = partial, lp.clip(-_LP_LIMIT, _LP_LIMIT)
        self.risk = partial.weights * np.exp(self.lp, dtype=float)
        self.sums = partial.at_risk(self.risk)
        # What each term adds to the baseline's cumulative hazard.
        self.jumps = partial.term_weight / self.sums

    def expected(self, by_term: Any = None) -> Floats:
        """Each row's expected events, with each term counted `by_term` times."""
        return self.risk * self.partial.exposure(
            self.jumps if by_term is None else self.jumps * by_term
        )

    @cached_property
    def curvature(self) -> Floats:  # type: ignore[override]
        return self.expected().astype(self.lp.dtype, copy=False)

    @cached_property
    def residual(self) -> Floats:  # type: ignore[override]
        return (self.partial.event_weights - self.curvature).astype(self.lp.dtype, copy=False)

    def means(self, x: Floats) -> Floats:
        """Of each column over each term's risk set, weighted by hazard."""
        sums = np.array([self.partial.at_risk(self.risk * column) for column in x])
        return sums.reshape(len(x), len(self.sums)) / self.sums

    def information(self, z: Floats, by_term: Floats | None = None) -> Floats:
        """The intercept has none, and no score. It is given some, which holds it in place."""
        expected = self.curvature if by_term is None else self.expected(by_term)
        weights = self.partial.term_weight * (1 if by_term is None else by_term)
        information = np.zeros((len(z), len(z)))
        information[0, 0] = weights.sum()
        if len(z) > 1:
            information[1:, 1:] = gram(z[1:], expected) - gram(self.means(z[1:]), weights)
        return information

    def at_own_event(self, by_term: Floats) -> Floats:
        """For a row with the event, its weight times the mean of its tied terms' values."""
        partial = self.partial
        return (
            partial.event_weights * partial.by_slot(by_term / partial.ties)[partial.response // 2]
        )

    def scores(self, z: Floats, by_term: Floats | None = None) -> Floats:
        """Return each row's part in the score (Lin and Wei 1989), shape (columns, n).

        Each term of the likelihood counts `by_term` times, if that is given.
        """
        scores, residual = np.zeros(z.shape), self.residual
        counts: Floats = np.ones(len(self.sums))
        if by_term is not None:
            residual, counts = self.at_own_event(by_term) - self.expected(by_term), by_term
        for own, column, mean in zip(scores[1:], z[1:], self.means(z[1:]) * counts, strict=True):
            own[:] = column * residual - self.at_own_event(mean) + self.expected(mean)
        return scores


@dataclass(frozen=True, eq=False)
class Cox(Family):
    """Tied events are counted by rows and weighted by their mean weight, as in R's coxph."""

    sampling: Floats | None = None

    has_intercept = False

    def sampled(self, sampling: Floats) -> "Cox":
        return Cox(sampling)

    def on(self, y: Floats, counts: Floats, weights: Floats | None = None) -> Partial:
        drawn = counts if self.sampling is None else np.rint(counts / self.sampling)
        return Partial(y, drawn, counts if weights is None else weights)

    def held_out_deviance(
        self, betas: Floats, z: Floats, y: Floats, counts: Floats, held_out: Flags
    ) -> Floats:
        """What the held-out rows add to the deviance (Verweij and van Houwelingen 1993)."""
        whole, rest = self.on(y, counts), self.on(y, counts * ~held_out)
        return np.array([whole.deviance(lp) - rest.deviance(lp) for lp in betas @ z])


COX = Cox()
