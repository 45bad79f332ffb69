"""The area under the ROC curve, in n log n time. A higher risk always points to the event."""

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.scoring.ranked import Ranked, rank
from heldout.solvers.families import LOGISTIC


def auc(ranked: Ranked, weights: Floats) -> float:
    """The chance that an event has the higher risk of a pair; a tie counts half."""
    event_weights = weights * ranked.y
    events, others = ranked.by_run(event_weights), ranked.by_run(weights - event_weights)
    below = np.cumsum(others)
    pairs = events.sum() * below[-1]
    return float((events @ below - events @ others / 2) / pairs) if pairs else np.nan


def placements(ranked: Ranked, weights: Floats) -> Floats:
    """For each row, the share of the other class that it is ordered correctly against."""
    events, others = ranked.by_run(weights * ranked.y), ranked.by_run(weights * (1 - ranked.y))
    others_below = (np.cumsum(others) - others / 2) / (others.sum() or np.nan)
    events_above = 1 - (np.cumsum(events) - events / 2) / (events.sum() or np.nan)
    return np.where(ranked.y == 1, ranked.by_row(others_below), ranked.by_row(events_above))


def delong_influence(ranked: Ranked, weights: Floats) -> Floats:
    """DeLong, DeLong and Clarke-Pearson (1988). Each is still to be multiplied by its weight."""
    placed, influence = placements(ranked, weights), np.full(ranked.n, np.nan)
    for rows in (ranked.y == 1, ranked.y == 0):
        size, count = weights[rows].sum(), np.count_nonzero(weights[rows])
        if count > 1:
            area = weights[rows] @ placed[rows] / size
            influence[rows] = (placed[rows] - area) / size * np.sqrt(count / (count - 1))
    return influence


def rows_by_fold(fold: Ints) -> list[Ints]:
    order = np.argsort(fold, kind="stable")
    return list(np.split(order, np.flatnonzero(np.diff(fold[order])) + 1))


def fold_mean_auc(lp: Floats, y: Floats, weights: Floats, fold: Ints) -> tuple[float, Floats]:
    """The mean of the folds' AUCs, and its influence values (LeDell et al. 2015).

    A fold with only one outcome has no AUC, and is left out of the mean.
    """
    folds = [
        rows
        for rows in rows_by_fold(fold)
        if weights[rows] @ y[rows] > 0 and weights[rows] @ (1 - y[rows]) > 0
    ]
    if not folds:
        return np.nan, np.full(len(y), np.nan)
    used = np.concatenate(folds)
    rate, influence, areas = np.average(y[used], weights=weights[used]), np.zeros(len(y)), []
    for rows in folds:
        ranked = rank(lp[rows], y[rows], LOGISTIC)
        placed = ranked.unranked(placements(ranked, weights[rows][ranked.order]))
        areas.append(np.average(placed, weights=weights[rows] * y[rows]))
        curve = (placed - areas[-1]) / np.where(y[rows] == 1, rate, 1 - rate)
        influence[rows] = curve / np.sqrt(len(folds) * len(rows) * len(used))
    return float(np.mean(areas)), influence


def roc_curve(ranked: Ranked, weights: Floats, most: int = 200) -> tuple[Floats, Floats]:
    """The false positive rate and the sensitivity at the curve's corners, thinned evenly."""
    sensitivity, false_positive = (
        np.append(0, np.cumsum(ranked.by_run(rows)[::-1]) / (rows.sum() or np.inf))
        for rows in (weights * ranked.y, weights * (1 - ranked.y))
    )
    along = (sensitivity + false_positive) / 2
    kept = np.unique(np.searchsorted(along, np.linspace(0, along[-1], most)))
    return false_positive[kept], sensitivity[kept]
