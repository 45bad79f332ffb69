"""Estimate a Cox model's baseline, as survfit.coxph does, and with competing events its steps."""

from collections.abc import Sequence

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.outcomes.baseline import Baseline
from heldout.solvers.cox import COX

# Past this many event times, neighbours share a step, so that a risk takes no longer to work out
# from a larger sample. That changes it by about a hundred-thousandth of itself.
_MOST_STEPS = 128


class CumulativeHazard:
    """The cumulative hazard of one cause, at a linear predictor of 0.

    `tied_rivals` are the rows that had the other cause at one of this cause's event times. Where
    times are recorded coarsely, as in whole years, they left on average halfway through the step.
    Counting them as at risk for all of it, as R does, would make the hazard too low.
    """

    def __init__(
        self,
        event_times: Floats,
        response: Floats,
        tied_rivals: Ints,
        sampling: Floats,
        lp: Floats,
        counts: Floats,
    ) -> None:
        weights = counts * sampling
        partial, self.event_times = COX.on(response, counts, weights), event_times
        centre = float(weights @ lp / weights.sum())
        hazards = partial.at(lp - centre)
        jumps = partial.by_slot(hazards.jumps)
        if len(tied_rivals):
            events = partial.by_slot(partial.term_weight)
            slots = partial.response[tied_rivals] // 2
            leaving = np.bincount(slots, hazards.risk[tied_rivals], len(jumps))
            jumps /= 1 - jumps * leaving / (2 * np.maximum(events, 1e-300))
        self.by_slot = np.cumsum(jumps) * np.exp(-centre)

    def by(self, times: Floats) -> Floats:
        return self.by_slot[np.searchsorted(self.event_times, times, side="right")]

    def before(self, times: Floats) -> Floats:
        return self.by_slot[np.searchsorted(self.event_times, times)]


def baseline(
    times: Sequence[float], event: CumulativeHazard, competing: CumulativeHazard | None = None
) -> Baseline:
    """Return the baseline at these increasing times, with its steps if events compete."""
    hazards = event.by(np.array(times)).tolist()
    if competing is None:
        return Baseline(list(times), hazards)
    at = event.event_times[event.event_times <= times[-1]]
    at = at[event.by(at) > event.before(at)]
    jumps = event.by(at) - event.before(at)
    before = np.array([event.before(at), competing.before(at)])
    period, step = np.searchsorted(times, at), np.arange(len(at))
    if len(at) > _MOST_STEPS:
        # The steps are narrow at first, where a patient of very high risk has all of that risk.
        progress = (before / np.maximum(before[:, -1:], 1e-300)).mean(axis=0)
        merged = np.floor(_MOST_STEPS * np.sqrt(progress)) + period
        step = np.unique(merged, return_inverse=True)[1]
    numbers = np.unique(step)
    first, last = np.searchsorted(step, numbers), np.searchsorted(step, numbers, "right") - 1
    hazard, competing_after = np.bincount(step, jumps), competing.by(at)
    # A merged step is centred on the competing hazard that its events met on average. It stays
    # within the times that it replaces, so that no two steps overlap.
    centre = np.bincount(step, jumps * (before[1] + competing_after) / 2) / hazard
    half = np.minimum(centre - before[1, first], competing_after[last] - centre).clip(0)
    steps = np.array([hazard, before[0, first], centre - half, 2 * half]).T
    reached = np.searchsorted(period[first], np.arange(len(times)), side="right")
    return Baseline(list(times), hazards, steps.tolist(), reached.tolist())
