"""What each value of a points score means: the risk seen and predicted there, and as a cut-off."""

from typing import Any

import numpy as np

from heldout.scoring.decisions import rates_from
from heldout.tables import Tables
from heldout.validate.predictions import Predictions

# A score with more values than this is shown in twentieths.
_MOST_VALUES = 40


def points_table(predictions: Predictions) -> Tables:
    scored, outcome = predictions.as_ranked().scored(0), predictions.sample.outcome
    points, rows = scored.ranked.lp, []
    predicted = outcome.link.mean(predictions.lp).mean(axis=0)[scored.ranked.order]
    values = np.unique(points)
    if len(values) > _MOST_VALUES:
        values = np.unique(points[np.arange(20) * len(points) // 20])
    starts = np.searchsorted(points, values)
    for start, end in zip(starts, [*starts[1:], len(points)], strict=True):
        own = slice(start, end)
        row: dict[str, Any] = {"value": points[start], "up_to": points[end - 1], "n": end - start}
        row |= zip(("observed", "lower", "upper"), outcome.mean_among(scored, own), strict=True)
        row["predicted"] = np.average(predicted[own], weights=scored.weights[own])
        if outcome.events(predictions.y) is not None:
            rates = rates_from(scored, int(start))
            row |= {name: rate for name, rate in rates.items() if "pv" not in name}
        rows.append(row)
    return Tables(scores=rows)
