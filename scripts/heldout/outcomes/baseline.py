"""The baseline hazard, which turns a linear predictor into the risks by given times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Floats, pieces
from heldout.solvers.families import LOG_HAZARD

_LEAST_RISK = 1e-15
# The sum over steps runs on this many patients at a time, so that its arrays stay in the cache.
_PATIENTS_AT_ONCE = 8192


@dataclass(frozen=True)
class Baseline:
    """Every hazard here is that of a patient whose linear predictors are 0."""

    times: list[float]
    # The cumulative hazard of the event by each of the times.
    hazards: list[float]
    # With competing events, follow-up is divided into steps. Each step is [h, H, C, c]: h and c
    # are the hazards of the event and of the competing events within the step, and H and C are
    # their cumulative hazards before it. `reached` is the number of steps up to each time.
    steps: list[list[float]] | None = None
    reached: list[int] | None = None
    # Model files of format 2 took every step to be infinitely small, so that it added
    # hazard × survival to the risk. They keep that formula, whose sum has to be cut at 1.
    small_steps: bool = False

    @classmethod
    def of_survival(cls, survival: dict[float, float]) -> Self:
        """Return the baseline that has the given survival probability at each time."""
        times = sorted(survival)
        return cls(times, [float(-np.log(survival[time])) for time in times])

    def hazard_by(self, time: float) -> float:
        """Return the cumulative hazard of the event by one of the times, or by 0."""
        return self.hazards[self.times.index(time)] if time else 0.0

    def scaled_after(self, time: float, factor: float) -> Self:
        """Return it with the hazard of the event multiplied, after one of the times or after 0."""
        before = self.hazard_by(time)

        def scaled(cumulative: Floats) -> Floats:
            return cumulative + (factor - 1) * np.maximum(cumulative - before, 0)

        hazards = scaled(np.array(self.hazards)).tolist()
        if not self.steps or self.reached is None:
            return replace(self, hazards=hazards)
        steps, first = np.array(self.steps), self.reached[self.times.index(time)] if time else 0
        steps[first:, 0] *= factor
        steps[:, 1] = scaled(steps[:, 1])
        return replace(self, hazards=hazards, steps=steps.tolist())

    def log_hazards(self, times: Sequence[float], lp: Floats, competing: Floats | None) -> Floats:
        """Return log(-log(1 - risk)) by each of some increasing times, shape (times, n).

        `lp` and `competing` are the linear predictors of the two causes, each of shape (n,).
        """
        places = [self.times.index(time) for time in times]
        if self.steps is None or competing is None:
            return np.log(np.maximum(self.hazards, _LEAST_RISK))[places, None] + lp
        risks = np.empty((len(places), len(lp)))
        for rows in pieces(len(lp), _PATIENTS_AT_ONCE):
            risks[:, rows] = self._cumulative_incidence(places, lp[rows], competing[rows])
        return LOG_HAZARD.link(risks.clip(_LEAST_RISK, 1 - _LEAST_RISK))

    def _cumulative_incidence(self, places: list[int], lp: Floats, competing: Floats) -> Floats:
        """Return the risk of the event by the times at these places, shape (places, n).

        A step adds the chance of reaching it free of both events, times the chance of either
        event within it, times the event's share of the two hazards. So no risk can pass 1.
        """
        assert self.steps is not None and self.reached is not None
        event_ratio, competing_ratio = (np.exp(own.clip(-300, 300)) for own in (lp, competing))
        risks, total, done = np.empty((len(places), len(lp))), np.zeros(len(lp)), 0
        for risk, place in zip(risks, places, strict=True):
            for h, event_before, competing_before, c in self.steps[done : self.reached[place]]:
                added = h * np.exp(-event_before * event_ratio - competing_before * competing_ratio)
                if not self.small_steps:
                    minus_hazard = -h * event_ratio - c * competing_ratio
                    added *= np.expm1(minus_hazard) / minus_hazard
                total += added
            risk[:], done = event_ratio * total, self.reached[place]
        return risks


# Estimates a baseline from the linear predictor of each cause and the rows' training weights.
BaselineEstimator = Callable[[Sequence[Floats], Floats], Baseline]
