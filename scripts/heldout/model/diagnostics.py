"""The numbers behind the residual plots of a linear model and the path plots of a shrunk one."""

from statistics import NormalDist

import numpy as np

from heldout.arrays import Floats
from heldout.measures.density import binned
from heldout.model.tuning import Tuning
from heldout.solvers.firth import leverages
from heldout.solvers.standardise import Standardised, gram
from heldout.tables import Row, Tables, rows_of

MOST_PATHS = 30


def residual_table(data: Standardised, estimates: Floats, has_leverage: bool) -> list[Row]:
    """Counts on a grid, so that no patient's row reaches the report."""
    fitted = data.standard(estimates) @ data.z
    residual, n = data.y - fitted, len(fitted)
    plots = {"residuals": binned(data.y_mean + data.y_sd * fitted, data.y_sd * residual)}
    if has_leverage and residual.any():
        leverage = leverages(data.z, gram(data.z, data.weights), data.weights)
        variance = residual @ residual / (n - len(data.z))
        residual = residual / np.sqrt(variance * np.maximum(1 - leverage, 1e-12))
        plots["influence"] = binned(leverage, residual)
        shares = (np.arange(min(n, 100)) + 0.5) / min(n, 100)
        normal = list(map(NormalDist().inv_cdf, shares))
        plots["normal"] = rows_of(x=normal, y=np.quantile(residual, shares))
    return [{"plot": plot} | row for plot, rows in plots.items() for row in rows]


def path_tables(tuning: Tuning, data: Standardised, names: list[str]) -> Tables:
    errors = []
    for curve in tuning.curves:
        path = curve.path
        fitted = path.betas @ data.z[path.columns]
        columns = {"lambda": path.lambdas, "nonzero": np.count_nonzero(path.betas[:, 1:], axis=1)}
        columns |= {"cv_error": curve.error, "se": curve.se}
        columns["training_error"] = [data.mean_deviance(lp) * data.y_sd**2 for lp in fitted]
        errors += [{"alpha": path.alpha} | row for row in rows_of(**columns)]
    path = tuning.chosen
    sizes = np.abs(path.betas[:, 1:])
    largest = np.lexsort((-sizes.max(axis=0), -sizes[tuning.index]))[:MOST_PATHS] + 1
    paths = [
        {"term": names[path.columns[j] - 1]} | row
        for j in largest
        for row in rows_of(**{"lambda": path.lambdas}, per_sd=path.betas[:, j] * data.y_sd)
    ]
    return {"tuning": errors, "paths": paths}
