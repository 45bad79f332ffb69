"""The tables that only a binary outcome has."""

import numpy as np
import pandas as pd

from heldout.arrays import Z
from heldout.outcomes.observed import Observed


def two_way(rows: Observed, level: pd.Series) -> pd.DataFrame:
    """With crude odds ratios, and Woolf's intervals for a plain sample with no empty cell."""
    table = pd.Series(rows.y).groupby(level, observed=False).agg(n="size", events="sum")
    table["non_events"] = table.n - table.events
    events, others = (
        pd.Series(rows.weights * own).groupby(level, observed=False).sum()
        for own in (rows.y, 1 - rows.y)
    )
    table["risk"], table["odds"] = events / (events + others), events / others
    independent = rows.patient is None and rows.sampling is None
    table["odds_ratio"] = table.odds / table.odds.iloc[0]
    variance = 1 / table.events + 1 / table.non_events
    margin = np.exp(Z * np.sqrt(variance + variance.iloc[0]))
    margin = margin.where(np.isfinite(margin) & (np.arange(len(table)) > 0) & independent)
    return table.assign(lower=table.odds_ratio / margin, upper=table.odds_ratio * margin)
