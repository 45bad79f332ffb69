"""One model's predictions for some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.imputation.uncertain_design import Alternatives
from heldout.outcomes.baseline import Baseline
from heldout.solvers.families import LOG_HAZARD, RowFamily


@dataclass(frozen=True)
class Forecast:
    """A hazard model's forecast gives the risk by any time that its baseline knows."""

    # The linear predictor of each row, shape (n,), and that for any competing events.
    lp: Floats
    competing: Floats | None = None
    baseline: Baseline | None = None
    # For each cause of a hazard model, the linear predictors that the incomplete rows may have.
    alternatives: Sequence[Alternatives] = ()

    @classmethod
    def of(
        cls,
        lps: Sequence[Floats],
        alternatives: Sequence[Alternatives],
        baseline: Baseline | None,
        link: RowFamily,
    ) -> Self:
        """`lps` has the mean linear predictor for each cause, and `alternatives` may be empty.

        Without a baseline there is only one prediction. So an incomplete row's is averaged at
        once, and the row gets the linear predictor that stands for that average.
        """
        lp, *competing = lps
        if baseline is None and alternatives:
            (possible,), lp, alternatives = alternatives, lp.copy(), ()
            lp[possible.rows] = link.averaged(possible.lp, possible.weights)
        return cls(lp, next(iter(competing), None), baseline, alternatives)

    def take(self, rows: Flags | Ints) -> Self:
        competing = None if self.competing is None else self.competing[rows]
        alternatives = [cause.take(rows, len(self.lp)) for cause in self.alternatives]
        return replace(self, lp=self.lp[rows], competing=competing, alternatives=alternatives)

    def at(self, horizon: float | None) -> Floats:
        """Return the predictions on the scale of the outcome's link, shape (n,).

        With no horizon, that is the linear predictor.
        """
        return self.lp if horizon is None else self.over([horizon])[horizon]

    def over(self, times: Sequence[float]) -> dict[float, Floats]:
        """Return log(-log(1 - risk)) by each of these increasing times that the baseline knows."""
        assert self.baseline is not None
        known = [time for time in times if time in self.baseline.times]
        log_hazards = self.baseline.log_hazards(known, self.lp, self.competing)
        if self.alternatives:
            event, *others = self.alternatives
            competing = others[0].lp.ravel() if others else None
            each = self.baseline.log_hazards(known, event.lp.ravel(), competing)
            for result, values in zip(log_hazards, each, strict=True):
                values = np.reshape(values, event.lp.shape)
                result[event.rows] = LOG_HAZARD.averaged(values, event.weights)
        return dict(zip(known, log_hazards, strict=True))
