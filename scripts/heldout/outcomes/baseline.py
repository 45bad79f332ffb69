"""What turns a linear predictor into the risks by some times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from heldout.arrays import Floats
from heldout.solvers.families import LOG_HAZARD

_LEAST_RISK = 1e-15


@dataclass(frozen=True)
class Baseline:
    times: list[float]
    # The event's cumulative hazard by each time, at a linear predictor of 0.
    hazards: list[float]
    # With competing events. A step has the event's hazard in it, and the cumulative hazards of
    # the event and of the competing ones just before. `reached` counts the steps by each time.
    steps: list[list[float]] | None = None
    reached: list[int] | None = None

    @classmethod
    def of_survival(cls, survival: dict[float, float]) -> Self:
        times = sorted(survival)
        return cls(times, [float(-np.log(survival[time])) for time in times])

    def log_hazards(self, times: Sequence[float], lp: Floats, competing: Floats | None) -> Floats:
        """log(-log(1 - risk)), with a row for each of these increasing times."""
        places = [self.times.index(time) for time in times]
        if self.steps is None or self.reached is None or competing is None:
            return np.log(np.maximum(self.hazards, _LEAST_RISK))[places, None] + lp
        own, other = (np.exp(values.clip(max=300)) for values in (lp, competing))
        risks, total, done = [], np.zeros(len(lp)), 0
        for place in places:
            for hazard, own_before, other_before in self.steps[done : self.reached[place]]:
                total += hazard * np.exp(-own_before * own - other_before * other)
            risks.append((own * total).clip(_LEAST_RISK, 1 - _LEAST_RISK))
            done = self.reached[place]
        return LOG_HAZARD.link(np.array(risks))


# From the linear predictor of each cause, and the training weights.
BaselineEstimator = Callable[[Sequence[Floats], Floats], Baseline]
