"""The values that multiple imputation drew, beside those that were observed."""

from collections.abc import Collection, Sequence

import numpy as np

from heldout.arrays import Floats
from heldout.learners.learner import Draw
from heldout.table import Table
from heldout.tables import Tables


def imputed_table(
    table: Table, factors: Collection[str], draws: Sequence[Draw], weights: Floats
) -> Tables:
    tables = Tables()
    for name in draws[0] if draws else ():
        column = table[name]
        observed = column.values[(weights > 0) & ~np.isnan(column.values)]
        drawn = np.concatenate([draw[name] for draw in draws])
        for source, values, n in (
            ("observed", observed, len(observed)),
            ("imputed", drawn, len(draws[0][name])),
        ):
            quartiles = dict(
                zip(("q1", "median", "q3"), np.quantile(values, [0.25, 0.5, 0.75]), strict=True)
            )
            rows = [{"level": "", "n": n, "mean": values.mean(), **quartiles}]
            if name in factors:
                rows = [
                    {"level": column.text(level), "n": n, "mean": np.mean(values == level)}
                    for level in np.unique(observed)
                ]
            tables.add("imputed", rows, variable=name, source=source)
    return tables
