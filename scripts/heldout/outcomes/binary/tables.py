"""The tables that only a binary outcome has."""

import numpy as np
import pandas as pd

from heldout.arrays import Floats, Z


def two_way(y: Floats, level: pd.Series, independent: bool) -> pd.DataFrame:
    """With crude odds ratios, and Woolf's intervals if rows are independent and no cell empty."""
    table = pd.Series(y).groupby(level, observed=False).agg(n="size", events="sum")
    table["non_events"] = table.n - table.events
    table["risk"], table["odds"] = table.events / table.n, table.events / table.non_events
    table["odds_ratio"] = table.odds / table.odds.iloc[0]
    variance = 1 / table.events + 1 / table.non_events
    margin = np.exp(Z * np.sqrt(variance + variance.iloc[0]))
    margin = margin.where(np.isfinite(margin) & (np.arange(len(table)) > 0) & independent)
    return table.assign(lower=table.odds_ratio / margin, upper=table.odds_ratio * margin)
