"""Risks by a horizon, scored on censored follow-up. The outcome is the event by that time."""

from dataclasses import dataclass
from functools import cached_property

from heldout.arrays import Floats
from heldout.scoring.concordance import Concordance
from heldout.scoring.follow_up import Censoring, FollowUp
from heldout.scoring.hazard_fits import CoxRecalibration, HazardCurve
from heldout.scoring.lowess import lowess
from heldout.scoring.ranked import Ranked, rank
from heldout.scoring.recalibration import Recalibration
from heldout.scoring.scored import Scored
from heldout.solvers.cox import Cox
from heldout.solvers.families import LOG_HAZARD


@dataclass(frozen=True)
class CensoredRanked(Ranked):
    follow_up: FollowUp


def rank_censored(lp: Floats, follow_up: FollowUp) -> CensoredRanked:
    ranked = rank(lp, follow_up.event, LOG_HAZARD)
    own = follow_up.take(ranked.order)
    return CensoredRanked(ranked.lp, 1.0 * ranked.y, LOG_HAZARD, ranked.order, ranked.runs, own)


@dataclass(frozen=True)
class CensoredScored(Scored):
    ranked: CensoredRanked

    @cached_property
    def censoring(self) -> Censoring:
        return Censoring(self.ranked.follow_up, self.weights)

    @cached_property
    def known(self) -> Floats:
        return self.weights * self.censoring.inverse

    def completed(self, values: Floats) -> Floats:
        return self.censoring.completed(values)

    @cached_property
    def as_observed(self) -> Ranked:
        own = self.ranked
        return Ranked(own.lp, self.completed(own.y), own.family, own.order, own.runs)

    @cached_property
    def concordance(self) -> Concordance:
        return Concordance(self.ranked.lp, self.ranked.follow_up, self.weights)

    @property
    def _cox(self) -> Cox:
        return Cox(self.sampling)

    @cached_property
    def recalibration(self) -> Recalibration:
        """A hazard says nothing of a risk where events compete, so pseudo-values serve there."""
        if self.ranked.follow_up.has_competing:
            return Recalibration(self.as_observed, self.weights)
        return CoxRecalibration(self.as_observed, self.weights, self.ranked.follow_up, self._cox)

    @cached_property
    def hazard_curve(self) -> HazardCurve | None:
        follow_up = self.ranked.follow_up
        if follow_up.has_competing:
            return None
        # A Cox model on the prediction takes censoring to depend on nothing else.
        risk = None if follow_up.relative is None else self.mean
        return HazardCurve(self.ranked.lp, follow_up, self.weights, self._cox, risk)

    def smoothed(self) -> Floats:
        if self.hazard_curve is None:
            return lowess(self.as_observed, self.weights).clip(0, 1)
        return LOG_HAZARD.mean(self.hazard_curve(self.ranked.lp))

    def observed(self, rows: slice) -> Floats:
        return self.ranked.follow_up.take(rows).pseudo_values(self.weights[rows])
