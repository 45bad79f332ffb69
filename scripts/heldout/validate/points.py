"""What each value of a points score means: the risk seen and predicted there, and as a cut-off."""

from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints, count_distinct
from heldout.limits import FEWEST_PATIENTS
from heldout.scoring.decisions import rates_from
from heldout.tables import Tables
from heldout.validate.predictions import Predictions

# A score with more values than this is shown in twentieths.
_MOST_VALUES = 40


def _row_starts(points: Floats, patients: Ints) -> list[int]:
    """Return where each row of the table starts among the sorted points.

    A value with fewer than five patients joins its neighbour, as it would show their outcomes.
    """
    values = np.unique(points)
    if len(values) > _MOST_VALUES:
        values = np.unique(points[np.arange(20) * len(points) // 20])
    starts = [0]
    for start in np.searchsorted(points, values[1:]).tolist():
        sides = patients[starts[-1] : start], patients[start:]
        if min(map(count_distinct, sides)) >= FEWEST_PATIENTS:
            starts.append(start)
    return starts


def points_table(predictions: Predictions, sign: int) -> Tables:
    """Return the table `scores`, in order of rising risk. `sign` is -1 if higher is better."""
    scored, outcome = predictions.as_ranked().scored(0), predictions.sample.outcome
    points, rows = scored.ranked.lp, []
    predicted = outcome.link.mean(predictions.lp).mean(axis=0)[scored.ranked.order]
    starts = _row_starts(points, predictions.sample.unit[predictions.rows][scored.ranked.order])
    for start, end in zip(starts, [*starts[1:], len(points)], strict=True):
        own = slice(start, end)
        lowest, highest = sorted(sign * points[[start, end - 1]] + 0.0)
        row: dict[str, Any] = {"value": lowest, "up_to": highest, "n": end - start}
        row |= zip(("observed", "lower", "upper"), outcome.mean_among(scored, own), strict=True)
        row["predicted"] = np.average(predicted[own], weights=scored.weights[own])
        if outcome.events(predictions.y) is not None:
            rates = rates_from(scored, int(start))
            row |= {name: rate for name, rate in rates.items() if "pv" not in name}
        rows.append(row)
    return Tables(scores=rows)
