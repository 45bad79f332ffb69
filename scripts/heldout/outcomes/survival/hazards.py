"""Estimate a Cox model's baseline, as survfit.coxph does, and with competing events its steps."""

from collections.abc import Sequence

import numpy as np

from heldout.arrays import Floats
from heldout.outcomes.baseline import Baseline
from heldout.solvers.cox import COX

# Past this many event times, neighbours share a step, so that a risk takes no longer to work out
# from a larger sample. That changes it by about a hundred-thousandth of itself.
_MOST_STEPS = 128


class CumulativeHazard:
    """Of one cause, at a linear predictor of 0."""

    def __init__(
        self, event_times: Floats, response: Floats, sampling: Floats, lp: Floats, counts: Floats
    ) -> None:
        weights = counts * sampling
        partial, self.event_times = COX.on(response, counts, weights), event_times
        centre = float(weights @ lp / weights.sum())
        self.by_slot = np.cumsum(partial.by_slot(partial.at(lp - centre).jumps)) * np.exp(-centre)

    def by(self, times: Floats) -> Floats:
        return self.by_slot[np.searchsorted(self.event_times, times, side="right")]

    def before(self, times: Floats) -> Floats:
        return self.by_slot[np.searchsorted(self.event_times, times)]


def baseline(
    times: Sequence[float], event: CumulativeHazard, competing: CumulativeHazard | None = None
) -> Baseline:
    hazards = event.by(np.array(times)).tolist()
    if competing is None:
        return Baseline(list(times), hazards)
    at = event.event_times[event.event_times <= times[-1]]
    at = at[event.by(at) > event.before(at)]
    jumps, before = (
        event.by(at) - event.before(at),
        np.array([event.before(at), competing.before(at)]),
    )
    period, step = np.searchsorted(times, at), np.arange(len(at))
    if len(at) > _MOST_STEPS:
        # Narrow at first, where a patient of very high risk has all of it.
        progress = (before / np.maximum(before[:, -1:], 1e-300)).mean(axis=0)
        merged = np.floor(_MOST_STEPS * np.sqrt(progress)) + period
        step = np.unique(merged, return_inverse=True)[1]
    total = np.bincount(step, jumps)
    steps = np.array([total, *(np.bincount(step, jumps * own) / total for own in before)]).T
    reached = [len(np.unique(step[period <= place])) for place in range(len(times))]
    return Baseline(list(times), hazards, steps.tolist(), reached)
