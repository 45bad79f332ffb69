"""Inference from several imputations, by Rubin's (1987) rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from heldout.arrays import Floats
from heldout.outcomes.inference import Inference, Test
from heldout.solvers.standardise import Standardised
from heldout.solvers.uncertainty import Uncertainty


@dataclass(frozen=True, kw_only=True)
class RubinUncertainty(Uncertainty):
    """Each contrast has degrees of freedom of its own, by the information that it has lost."""

    # Square roots of the covariance within imputations, and of what their differences add.
    within: Floats
    between: Floats
    complete_df: float

    def df_for(self, lost: Any) -> Any:
        """Barnard and Rubin's (1999), where this share of the variance is due to imputation."""
        complete = self.complete_df
        observed = (complete + 1) / (complete + 3) * complete * (1 - lost)
        return 1 / (lost**2 / (self.between.shape[1] - 1) + 1 / observed)

    def lost(self, contrasts: Floats) -> Floats:
        """Return the share of each contrast's variance that is due to imputation."""
        contrasts = contrasts[:, : len(self.between)]  # any further columns are offsets
        between, within = (((contrasts @ r) ** 2).sum(axis=1) for r in (self.between, self.within))
        return (between / np.maximum(between + within, 1e-300)).clip(0, 1 - 1e-9)

    def interval(self, estimates: Floats, contrasts: Floats) -> tuple[Floats, Floats, Floats]:
        se = np.linalg.norm(contrasts @ self.root, axis=1)
        margin = special.stdtrit(self.df_for(self.lost(contrasts)), 0.975) * se
        return se, estimates - margin, estimates + margin


class PooledInference(Inference):
    uncertainty: RubinUncertainty

    def __init__(
        self, data: Standardised, estimates: Floats, parts: Sequence[Inference], complete_df: float
    ) -> None:
        """`complete_df` serves where the fit to one imputation has no degrees of freedom."""
        self.count, df = len(parts), parts[0].uncertainty.df
        each = np.array([part.estimates for part in parts])
        within = np.hstack([part.uncertainty.root for part in parts]) / np.sqrt(self.count)
        between = (each - each.mean(axis=0)).T * np.sqrt((1 + 1 / self.count) / (self.count - 1))
        root = np.transpose(np.linalg.qr(np.hstack([within, between]).T, mode="r"))
        uncertainty = RubinUncertainty(
            root, "rubin", df, within=within, between=between, complete_df=df or complete_df
        )
        super().__init__(data, estimates, uncertainty)

    def coefficients(self) -> pd.DataFrame:
        table, lost = super().coefficients(), self.uncertainty.lost(np.eye(len(self.estimates)))
        df = self.uncertainty.df_for(lost)
        p_value, fmi = special.fdtrc(1, df, table.statistic**2), lost + 2 * (1 - lost) / (df + 3)
        return table.assign(p_value=p_value, df=df, fmi=fmi)

    def test_contrasts(self, contrasts: Floats) -> Test:
        """The D1 of Li, Raghunathan and Rubin (1991), as a chi-square with its own p-value."""
        pooled, size = self.uncertainty, len(contrasts)
        within, every = Uncertainty(contrasts @ pooled.within, "model"), slice(None)
        increase = sum(within.chi2(part, every) for part in (contrasts @ pooled.between).T) / size
        chi2 = within.chi2(contrasts @ self.estimates, every) / (1 + increase)
        df, t = pooled.df_for(increase / (1 + increase)), size * (self.count - 1)
        if size > 1 and increase > 0:
            large = t * (1 + 1 / size) * (1 + 1 / increase) ** 2 / 2
            if t > 4:
                large = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
            df = min(large, pooled.df_for(0))
        return Test("wald", chi2, p_value=special.fdtrc(size, df, chi2 / size))
