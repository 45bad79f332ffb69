"""Paired comparisons of models on the same rows."""

from itertools import combinations

import numpy as np

from heldout.arrays import Floats, Z
from heldout.measures.discrimination import fold_mean_auc
from heldout.measures.intervals import chi2_p_value, variance
from heldout.measures.performance import influences, measures
from heldout.measures.ranked import rank
from heldout.resample.predictions import MOST_WIDENING, Predictions
from heldout.tables import Row

_COMPARED = ("auc", "brier", "log_loss", "rmse", "mae", "r2")


def _scores(scored: Predictions, repeat: int) -> dict[str, tuple[float, Floats]]:
    lp, y = scored.lp[repeat], scored.y
    ranked = rank(lp, y, scored.sample.binary)
    values, influence = measures(ranked, np.ones(len(y))), influences(ranked)
    found = {
        metric: (values[metric], influence[metric]) for metric in _COMPARED if metric in values
    }
    if scored.sample.binary and scored.fold is not None:
        found["auc_fold_mean"] = fold_mean_auc(lp, y, scored.fold[repeat])
    return found


def comparisons(models: list[Predictions]) -> list[Row]:
    """Each later model minus each earlier one. For the AUC this is DeLong's paired test."""
    shared = models[0]
    by_repeat: dict[tuple[int, int, str], list[tuple[float, float]]] = {}
    for repeat in range(len(shared.lp)):
        scores = [_scores(model, repeat) for model in models]
        for earlier, later in combinations(range(len(models)), 2):
            for metric, (value, influence) in scores[later].items():
                other, other_influence = scores[earlier][metric]
                spread = variance(influence - other_influence, shared.patient)
                by_repeat.setdefault((later, earlier, metric), []).append((value - other, spread))
    rows = []
    for (later, earlier, metric), repeats in by_repeat.items():
        difference, spread = np.mean(repeats, axis=0)
        # Two similar models differ mostly by noise. DeLong's test stays as R and Stata give it.
        if shared.key["design"] == "cv" and metric != "auc":
            spread *= MOST_WIDENING
        if not spread or not (shared.held_out or metric == "auc"):
            spread = np.nan
        margin = Z * np.sqrt(spread)
        names = {"model": models[later].key["model"], "versus": models[earlier].key["model"]}
        rows.append(
            names
            | {name: value for name, value in shared.key.items() if name != "model"}
            | {"metric": metric, "difference": difference}
            | {"lower": difference - margin, "upper": difference + margin}
            | {"p_value": chi2_p_value(difference**2 / spread, 1)}
        )
    return rows
