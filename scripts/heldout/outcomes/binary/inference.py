"""Intervals and tests for logistic regression, by maximum likelihood or with Firth's penalty."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special
from statsmodels.discrete.discrete_model import Logit
from statsmodels.stats.sandwich_covariance import cov_cluster

from heldout.arrays import Flags, Floats, Ints, Z, expit, pieces
from heldout.outcomes.inference import Inference, LikelihoodInference, Test, clusters
from heldout.solvers.firth import firth
from heldout.solvers.offset import offset_of
from heldout.solvers.standardise import Standardised, estimable
from heldout.solvers.uncertainty import Uncertainty

# Profile intervals refit the model some twenty times a coefficient. This bounds rows × size³.
_PROFILE_BUDGET = 2e8
_CELLS_AT_ONCE = 2_000_000


class LogisticInference(LikelihoodInference):
    """The model's own covariance; or, with patients, Stata's sandwich."""

    def __init__(self, data: Standardised, estimates: Floats, patient: Ints | None) -> None:
        columns, start = estimable(data), data.standard(estimates)
        if columns.whitener is not None:
            start = np.linalg.solve(columns.whitener.T, start)
        z, offset = columns.design(data.z).T, np.zeros(len(data.y)) + offset_of(data.family)
        # statsmodels copies a design as it works, so it gets a large one in parts.
        parts = [
            Logit(data.y[rows], z[rows], offset=offset[rows], check_rank=False, hasconst=True)
            for rows in pieces(len(z), _CELLS_AT_ONCE // z.shape[1])
        ]
        with np.errstate(over="ignore"):
            covariance, method = np.linalg.inv(-sum(own.hessian(start) for own in parts)), "model"
            scores = None if patient is None else np.vstack([own.score_obs(start) for own in parts])
        if patient is not None:
            groups, count = clusters(data, patient)
            covariance = cov_cluster((scores, covariance), groups, use_correction=False)
            covariance *= count / (count - 1)
            method = "cluster_robust"
        super().__init__(
            data,
            estimates,
            Uncertainty.of_standardised(data, covariance, method, None, columns.whitener),
        )


class FirthInference(Inference):
    """Penalised likelihood-ratio tests and profile intervals (Heinze and Schemper 2002)."""

    def __init__(self, data: Standardised, estimates: Floats, patient: Ints | None) -> None:
        beta = data.standard(estimates)
        self.fit = firth(data.z, data.y, data.weights, beta, offset=offset_of(data.family))
        covariance, method = np.linalg.inv(self.fit.information), "firth"
        if patient is not None:
            groups, count = clusters(data, patient)
            residual = data.y - expit(beta @ data.z + offset_of(data.family))
            scores = np.array([np.bincount(groups, row * residual) for row in data.z])
            # Separated rows have next to no residual, which would make the sandwich collapse. So
            # clustering may add to the variance in any direction, but never take from it.
            root = np.linalg.cholesky(covariance)
            ratios, directions = np.linalg.eigh(root.T @ scores @ scores.T @ root)
            axes = root @ directions
            covariance = axes * np.maximum(ratios * count / (count - 1), 1) @ axes.T
            method = "cluster_robust"
        super().__init__(data, estimates, Uncertainty.of_standardised(data, covariance, method))
        self.se = np.sqrt(np.diag(covariance))
        self.profiles = patient is None and len(data.y) * len(data.z) ** 3 <= _PROFILE_BUDGET

    def _chi2(self, columns: Any, value: float = 0.0) -> float:
        """Twice the fall in penalised log likelihood with these coefficients held at a value."""
        data, start, free = self.data, self.fit.beta.copy(), np.ones(len(self.beta), bool)
        start[columns], free[columns] = value, False
        held = firth(data.z, data.y, data.weights, start, free, offset_of(data.family))
        return max(held.penalised_deviance - self.fit.penalised_deviance, 0.0)

    def _limit(self, column: int, side: int) -> float:
        def value_at(distance: float) -> float:
            return self.fit.beta[column] + side * distance * self.se[column]

        def excess(distance: float) -> float:
            return float(np.sqrt(min(self._chi2(column, value_at(distance)), 1e6)) - Z)

        near, far = 0.0, 2.5
        while excess(far) < 0:
            near, far = far, 2 * far
        return value_at(optimize.brentq(excess, near, far, xtol=1e-7)) / self.data.sd[column - 1]

    def coefficients(self) -> pd.DataFrame:
        """The intercept was refitted, and keeps Wald's limits."""
        table = super().coefficients()
        for j in range(1, len(table)) if self.profiles else []:
            chi2 = self._chi2(j)
            table.loc[j, ["lower", "upper"]] = self._limit(j, -1), self._limit(j, 1)
            table.loc[j, "statistic"] = np.sign(self.estimates[j]) * chi2**0.5
            table.loc[j, ["p_value", "method"]] = special.chdtrc(1, chi2), "profile"
        return table

    def test(self, dropped: Flags) -> Test:
        if not self.profiles:
            return super().test(dropped)
        return Test("penalised_likelihood_ratio", self._chi2(dropped))
