"""The prediction interval of a linear model, which is wider where a predictor is missing."""

from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.model.fitted import Model
from heldout.sample import Sample
from heldout.solvers.uncertainty import Uncertainty
from heldout.table import Table


def imputation_variance(model: Model, table: Table, n: int) -> Floats:
    """Return the variance that missing values add to each row's prediction, shape (n,)."""
    variance = np.zeros(n)
    with np.errstate(invalid="ignore"):
        for possible in model.linear_predictors(table, n)[1][:1]:
            variance[possible.rows] = possible.variance
    return variance


def residual_sd_if_complete(model: Model, sample: Sample, overall_sd: float) -> float:
    """Return the residual standard deviation of a patient with no missing value.

    `overall_sd` is that of all the rows of a sample, whose incomplete rows have larger errors.
    The result gives the standardised errors the same mean square as `overall_sd` does.
    """
    added = imputation_variance(model, sample.table, sample.n)
    squares = sample.observed.weights * (sample.y - model.forecast(sample.table, sample.n).lp) ** 2
    if not (added.any() and squares.any() and overall_sd > 0):
        return overall_sd
    from scipy.optimize import brentq

    def excess(sd: float) -> float:
        return float(np.sum(squares / (sd**2 + added)) - squares.sum() / overall_sd**2)

    least = overall_sd / 1000
    return (
        float(brentq(excess, least, overall_sd))
        if excess(least) > 0 > excess(overall_sd)
        else overall_sd
    )


def half_widths(uncertainty: dict[str, Any], x: Floats, added_variance: Floats) -> Floats:
    """Return how far each row's 95% prediction interval reaches, shape (n,).

    `x` is the design with its intercept, shape (coefficients, n).
    """
    root = np.array(uncertainty.get("covariance_root", np.zeros((len(x), 0))))
    variance = ((root.T @ x) ** 2).sum(axis=0) + uncertainty["residual_sd"] ** 2 + added_variance
    return critical_value(uncertainty) * np.sqrt(variance)


def critical_value(uncertainty: dict[str, Any]) -> float:
    """Return the number of standard deviations that the interval reaches."""
    return Uncertainty(np.empty((0, 0)), "model", uncertainty.get("df")).critical_value
