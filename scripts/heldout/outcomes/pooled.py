"""Inference from several imputations, by Rubin's (1987) rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.arrays import Flags, Floats
from heldout.outcomes.inference import Inference, Test
from heldout.solvers.standardise import Standardised
from heldout.solvers.uncertainty import Uncertainty
from heldout.tables import Tables


class PooledInference(Inference):
    def __init__(self, data: Standardised, estimates: Floats, parts: Sequence[Inference]) -> None:
        self.parts, self.count = parts, len(parts)
        each = np.array([part.estimates for part in parts])
        # Square roots of the covariance within imputations, and of what their differences add.
        self.within = np.hstack([part.uncertainty.root for part in parts]) / np.sqrt(self.count)
        self.between = (each - each.mean(axis=0)).T * np.sqrt(
            (1 + 1 / self.count) / (self.count - 1)
        )
        root = np.transpose(np.linalg.qr(np.hstack([self.within, self.between]).T, mode="r"))
        super().__init__(data, estimates, Uncertainty(root, "rubin", parts[0].uncertainty.df))

    def _df(self, lost: Any) -> Any:
        """Barnard and Rubin's (1999), where this share of the variance is due to imputation."""
        complete = self.uncertainty.df or max(len(self.data.y) - len(self.data.z), 1)
        observed = (complete + 1) / (complete + 3) * complete * (1 - lost)
        return 1 / (lost**2 / (self.count - 1) + 1 / observed)

    def coefficients(self) -> pd.DataFrame:
        table = super().coefficients()
        lost = ((self.between**2).sum(axis=1) / table.se.where(table.se > 0) ** 2).clip(0, 1 - 1e-9)
        df = self._df(lost)
        margin = special.stdtrit(df, 0.975) * table.se
        return table.assign(
            p_value=special.fdtrc(1, df, table.statistic**2),
            lower=table.estimate - margin,
            upper=table.estimate + margin,
            df=df,
            fmi=lost + 2 * (1 - lost) / (df + 3),
        )

    def test(self, dropped: Flags) -> Test:
        """The D1 of Li, Raghunathan and Rubin (1991), as a chi-square with its own p-value."""
        within, size = Uncertainty(self.within, "model"), int(dropped.sum())
        increase = sum(within.chi2(own, dropped) for own in self.between.T) / size
        chi2, t = within.chi2(self.estimates, dropped) / (1 + increase), size * (self.count - 1)
        df = self._df(increase / (1 + increase))
        if size > 1 and increase > 0:
            large = t * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
            if t > 4:
                large = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
            df = min(large, self._df(0))
        return Test("wald", chi2, p_value=special.fdtrc(size, df, chi2 / size))

    def assumptions(self, terms: dict[str, Flags]) -> Tables:
        return self.parts[0].assumptions(terms)
