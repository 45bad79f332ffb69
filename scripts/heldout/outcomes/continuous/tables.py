"""A continuous outcome's own tables. Scatter plots are counts on a grid, which show no row."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from heldout.arrays import Floats
from heldout.outcomes.observed import Observed
from heldout.scoring.density import binned
from heldout.solvers.firth import leverages
from heldout.solvers.standardise import Standardised, estimable, gram
from heldout.tables import Tables


def by_level(rows: Observed, level: pd.Series) -> pd.DataFrame:
    def total(values: Floats) -> pd.Series:
        return pd.Series(rows.weights * values).groupby(level, observed=False).sum()

    centred, n = rows.y - rows.y.mean(), level.groupby(level, observed=False).size()
    weight = total(np.ones(len(centred)))
    mean = total(centred) / weight
    sd = np.sqrt((total(centred**2) / weight - mean**2).clip(0) * n / (n - 1).where(n > 1))
    table = pd.DataFrame({"n": n, "mean": mean + rows.y.mean(), "sd": sd})
    return table.assign(difference=table["mean"] - table["mean"].iloc[0])


def observed_against_predicted(lp: Floats, y: Floats) -> Tables:
    return Tables(observed_predicted=binned(lp, y))


def residuals(data: Standardised, estimates: Floats, has_leverage: bool) -> Tables:
    fitted, tables = data.standard(estimates) @ data.z, Tables()
    residual, n = data.y - fitted, len(fitted)
    tables.add(
        "diagnostics",
        binned(data.y_mean + data.y_sd * fitted, data.y_sd * residual),
        plot="residuals",
    )
    if has_leverage and residual.any():
        columns = estimable(data)
        z = columns.design(data.z)
        leverage = leverages(z, gram(z, data.weights), data.weights)
        variance = residual @ residual / (n - len(data.z))
        residual = residual / np.sqrt(variance * np.maximum(1 - leverage, 1e-12))
        tables.add("diagnostics", binned(leverage, residual), plot="influence")
        shares = (np.arange(min(n, 100)) + 0.5) / min(n, 100)
        tables.add(
            "diagnostics", {"x": ndtri(shares), "y": np.quantile(residual, shares)}, plot="normal"
        )
    return tables
