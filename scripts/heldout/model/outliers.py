"""Outlier limits, learnt on training rows and applied to training rows alone."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, copies
from heldout.errors import UserError
from heldout.table import Table


@dataclass(frozen=True)
class Limits:
    variable: str
    lower: float
    upper: float
    removed: int


def check_outlier_rules(rules: dict[str, dict[str, float]], table: Table) -> None:
    for name, rule in rules.items():
        values = table[name].values[~np.isnan(table[name].values)]
        if table[name].levels is not None or not len(values):
            raise UserError(f"data.outliers.{name}: this column holds no numbers.")
        if "iqr" in rule and not np.ptp(np.quantile(values, [0.25, 0.75])):
            raise UserError(
                f"data.outliers.{name}: its quartiles are equal, so every other value would be an "
                "outlier. Use a `z` rule, or `exclude`."
            )


def without_outliers(
    rules: dict[str, dict[str, float]], table: Table, counts: Floats, weights: Floats
) -> tuple[Floats, list[Limits]]:
    """The counts with outliers at 0, and each rule's limits.

    `iqr: k` keeps values within k interquartile ranges of the quartiles, and `z: k` those within
    k standard deviations of the mean. A missing value is no outlier.
    """
    kept, limits = counts, []
    for name, rule in rules.items():
        values = table[name].values
        training = copies(values, weights * ~np.isnan(values))
        if len(training) < 2:
            continue
        if "iqr" in rule:
            lower, upper = np.quantile(training, [0.25, 0.75])
            reach = rule["iqr"] * (upper - lower)
        else:
            lower = upper = training.mean()
            reach = rule["z"] * training.std(ddof=1)
        outside = (values < lower - reach) | (values > upper + reach)
        kept = kept * ~outside
        removed = int(counts @ outside)
        limits.append(Limits(name, lower - reach, upper + reach, removed))
    return kept, limits
