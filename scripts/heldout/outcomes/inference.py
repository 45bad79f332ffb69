"""Intervals and tests for a model fitted without shrinkage. Wald's, unless overridden."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.newton import Failure, newton
from heldout.solvers.standardise import Standardised, estimable
from heldout.solvers.uncertainty import Uncertainty
from heldout.solvers.unpenalised import solve


@dataclass(frozen=True)
class Test:
    name: str
    chi2: float
    sum_sq: float = np.nan
    # If it is not that of `Uncertainty.p_value`.
    p_value: float | None = None


class Inference:
    def __init__(self, data: Standardised, estimates: Floats, uncertainty: Uncertainty) -> None:
        self.data, self.estimates, self.uncertainty = data, estimates, uncertainty
        self.beta = data.standard(estimates)

    def coefficients(self) -> pd.DataFrame:
        se, lower, upper = self.uncertainty.interval(self.estimates, np.eye(len(self.estimates)))
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = self.estimates / se
        columns = {"estimate": self.estimates, "se": se, "statistic": statistic}
        columns |= {
            "p_value": self.uncertainty.p_value(statistic**2, 1),
            "lower": lower,
            "upper": upper,
        }
        return pd.DataFrame(columns).assign(method=f"wald_{self.uncertainty.method}")

    def test(self, dropped: Flags) -> Test:
        """Of these coefficients all being 0."""
        return self.test_contrasts(1.0 * (np.flatnonzero(dropped)[:, None] == range(len(dropped))))

    def test_contrasts(self, contrasts: Floats) -> Test:
        """Return Wald's test that these contrasts, shape (contrasts, coefficients), are all 0."""
        uncertainty = Uncertainty(contrasts @ self.uncertainty.root, self.uncertainty.method)
        return Test("wald", uncertainty.chi2(contrasts @ self.estimates, slice(None)))

    def p_value(self, test: Test, df: int) -> float:
        return self.uncertainty.p_value(test.chi2, df) if test.p_value is None else test.p_value

    def reported(self, test: Test, df: int) -> dict[str, Any]:
        """As cells of a table. The statistic is F where the variance has degrees of freedom."""
        is_f = self.uncertainty.df is not None
        return {
            "statistic": test.chi2 / df if is_f else test.chi2,
            "p_value": self.p_value(test, df),
            "test": test.name,
            "form": "f" if is_f else "chi2",
        }


class SurveyInference(Inference):
    """Under sampling weights: the sandwich and the degrees of freedom of R's survey::svyglm."""

    def __init__(self, data: Standardised, estimates: Floats, patient: Ints | None) -> None:
        columns = estimable(data)
        totals = data.likelihood.at(data.standard(estimates) @ data.z).influence(
            columns.design(data.z)
        )
        if patient is not None:
            groups, _ = clusters(data, patient)
            totals = np.array([np.bincount(groups, row) for row in totals])
        count = totals.shape[1]
        covariance, df = totals @ totals.T * count / (count - 1), max(count - len(data.z), 1)
        super().__init__(
            data,
            estimates,
            Uncertainty.of_standardised(data, covariance, "survey", df, columns.whitener),
        )


class LikelihoodInference(Inference):
    """With likelihood-ratio tests, where rows are independent."""

    def _deviance(self, beta: Floats) -> float:
        return float(self.data.likelihood.deviance(beta @ self.data.z))

    @cached_property
    def _least_deviance(self) -> float:
        return self._deviance(self.beta)

    @cached_property
    def _curvature(self) -> Floats:
        return self.data.likelihood.at(self.beta @ self.data.z).information(self.data.z)

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.inv(self._curvature)

    def test(self, dropped: Flags) -> Test:
        if self.uncertainty.method != "model":
            return super().test(dropped)
        data, inverse = self.data, self._inverse
        # Start where the quadratic approximation has its minimum without the term.
        shift = inverse[:, dropped] @ np.linalg.solve(
            inverse[dropped][:, dropped], self.beta[dropped]
        )
        start = np.where(dropped, 0, self.beta - shift)
        reduced = newton(
            data.z, data.y, data.weights, data.family, start, ~dropped, self._curvature, 1e-6
        )
        if isinstance(reduced, Failure):
            reduced = np.zeros(len(start))
            reduced[~dropped] = solve(data.only(~dropped)).beta
        return Test("likelihood_ratio", max(self._deviance(reduced) - self._least_deviance, 0))


def clusters(data: Standardised, patient: Ints) -> tuple[Any, int]:
    """The training rows' patients numbered from 0, and how many there are."""
    ids, groups = np.unique(patient[data.rows], return_inverse=True)
    return groups, len(ids)
