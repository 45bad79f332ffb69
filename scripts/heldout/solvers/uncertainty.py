"""The covariance of a fit's coefficients, with the Wald intervals and tests that follow from it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from heldout.arrays import Floats, square_root
from heldout.solvers.standardise import Standardised


@dataclass(frozen=True)
class Uncertainty:
    # The covariance on the original scale is root × root'. Variances that cancel, as those of a
    # year's powers do, stay exact so.
    root: Floats
    # model, cluster_robust, firth, bootstrap, survey or rubin
    method: str
    # Degrees of freedom for t and F; None for z and chi-square.
    df: float | None = None

    @classmethod
    def of_standardised(
        cls,
        data: Standardised,
        covariance: Floats,
        method: str,
        df: float | None = None,
        whitener: Floats | None = None,
    ) -> Self:
        """With a `whitener`, the covariance is that of the columns which it made."""
        root = square_root(covariance)
        rescale = data.original(np.eye(len(data.z))) - data.original(np.zeros(len(data.z)))
        return cls(rescale.T @ (root if whitener is None else whitener.T @ root), method, df)

    @classmethod
    def of_replicates(cls, coefficients: Floats) -> Self:
        deviations = (coefficients - coefficients.mean(axis=0)) / np.sqrt(len(coefficients) - 1)
        return cls(np.transpose(np.linalg.qr(deviations, mode="r")), "bootstrap")

    def with_fixed(self, count: int) -> Self:
        """With so many more coefficients at the end, which are known."""
        return replace(self, root=np.pad(self.root, ((0, count), (0, 0))))

    @property
    def critical_value(self) -> float:
        """The number of standard errors that a 95% interval reaches."""
        return float(special.ndtri(0.975) if self.df is None else special.stdtrit(self.df, 0.975))

    def interval(self, estimates: Floats, contrasts: Floats) -> tuple[Floats, Floats, Floats]:
        """The standard error and 95% limits of each row of contrasts."""
        se = np.linalg.norm(contrasts @ self.root, axis=1)
        return se, estimates - self.critical_value * se, estimates + self.critical_value * se

    def chi2(self, estimates: Floats, columns: Any) -> float:
        """Wald's statistic for these coefficients all being 0."""
        root = self.root[columns]
        se = np.linalg.norm(root, axis=1)
        if not se.all():
            return np.nan
        whitened = np.linalg.lstsq(root / se[:, None], estimates[columns] / se)[0]
        return float(whitened @ whitened)

    def p_value(self, chi2: Any, df: int) -> Any:
        if self.df is None:
            return special.chdtrc(df, chi2)
        return special.fdtrc(df, self.df, chi2 / df)
