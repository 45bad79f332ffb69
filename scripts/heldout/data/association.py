"""Quick measures of association, for telling a pattern in the data from chance."""

import numpy as np
import pandas as pd

from heldout.arrays import Flags, Floats


def likelihood_ratio(first: Flags, second: Flags) -> float:
    """Return the G statistic, which is χ² with 1 degree of freedom under independence."""
    observed = np.bincount(2 * first + second, minlength=4).reshape(2, 2)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / max(len(first), 1)
    filled = observed > 0
    return float(2 * observed[filled] @ np.log(observed[filled] / expected[filled]))


def rank_comparison(values: Floats, in_group: Flags) -> tuple[float, float]:
    """Return the chance that a value in the group exceeds one outside it, and Mann-Whitney's z."""
    inside, outside = int(in_group.sum()), int((~in_group).sum())
    if not inside or not outside:
        return 0.5, 0.0
    ranks = pd.Series(values).rank().to_numpy()
    chance = float(ranks[in_group].mean() - (inside + 1) / 2) / outside
    return chance, (chance - 0.5) * (12 * inside * outside / (len(values) + 1)) ** 0.5


def intraclass_correlation(values: Floats, groups: Floats) -> tuple[float, float]:
    """Return the intraclass correlation of the values' ranks, and roughly its z statistic.

    Both come from a one-way analysis of variance. Rows that lack a value or a group are left out.
    """
    seen = ~np.isnan(values + groups)
    ranks = pd.Series(values[seen]).rank().to_numpy()
    _, group, sizes = np.unique(groups[seen], return_inverse=True, return_counts=True)
    between_df, within_df = len(sizes) - 1, len(ranks) - len(sizes)
    if min(between_df, within_df) < 1 or not np.ptp(ranks):
        return 0.0, 0.0
    means = np.bincount(group, ranks) / sizes
    between = sizes @ (means - ranks.mean()) ** 2 / between_df
    within = np.sum((ranks - means[group]) ** 2) / within_df
    size = (len(ranks) - sizes @ sizes / len(ranks)) / between_df
    correlation = float((between - within) / (between + (size - 1) * within))
    # Without clustering, each pair of rows in a group adds about one unit of information.
    return correlation, correlation * float(sizes @ (sizes - 1) / 2) ** 0.5


def commonest(values: Floats) -> float:
    """Return the mode, which is NaN if missing values are the commonest."""
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])
