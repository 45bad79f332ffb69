"""Paired comparisons of models on the same rows."""

from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.special import chdtrc

from heldout.arrays import Z
from heldout.measures import MEASURES
from heldout.tables import Tables, key_columns
from heldout.validate.estimates import Estimate, estimates
from heldout.validate.performance import applicable
from heldout.validate.predictions import Predictions


def scores(predictions: Predictions, repeat: int) -> dict[str, Estimate]:
    return estimates(predictions, repeat, [m for m in applicable(predictions) if m.compared])


def comparisons(models: list[Predictions]) -> Tables:
    """Each later model minus each earlier one. Outside cross-validation, DeLong's test stands."""
    key, patient = models[0].key, models[0].patient
    by_repeat: dict[tuple[str, str, str], list[tuple[float, float]]] = defaultdict(list)
    for repeat in range(len(models[0].lp)):
        scored = {model.key.model: scores(model, repeat) for model in models}
        for earlier, later in combinations(scored, 2):
            for metric, own in scored[later].items():
                paired = own.minus(scored[earlier][metric])
                spread = paired.covering_variance(patient) if key.held_out else np.nan
                if MEASURES[metric].interval_by and key.design != "cv":
                    spread = paired.published_variance(patient)
                by_repeat[later, earlier, metric].append((paired.value, spread))
    rows = []
    for (later, earlier, metric), repeats in by_repeat.items():
        difference, spread = np.mean(repeats, axis=0)
        spread = spread or np.nan
        margin = Z * np.sqrt(spread)
        rows.append(
            {"model": later, "versus": earlier}
            | key_columns(key)
            | {"model": later, "metric": metric, "difference": difference}
            | {"lower": difference - margin, "upper": difference + margin}
            | {"p_value": chdtrc(1, difference**2 / spread)}
        )
    return Tables(comparisons=rows)
