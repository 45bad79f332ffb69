"""The distribution of risks among those with and without the event, and its ROC curve."""

import numpy as np

from heldout.scoring.discrimination import roc_curve
from heldout.scoring.scored import Scored
from heldout.tables import Tables

HISTOGRAM_BINS = 60


def risks_and_roc(stacked: Scored, repeats: int) -> Tables:
    """The histogram counts those whose outcome is known. Its top 0.5% have a bin to themselves."""
    ranked = stacked.ranked
    top = max(float(np.quantile(ranked.prediction, 0.995)), 1e-9)
    edges, risk = np.linspace(0, top, HISTOGRAM_BINS + 1), ranked.prediction
    place = np.where(risk > top, HISTOGRAM_BINS, np.searchsorted(edges[1:-1], risk, side="right"))
    edges = np.append(edges, risk[-1]) if risk[-1] > top else edges
    events, others = (
        np.bincount(place, (ranked.y == value) & (stacked.known > 0), len(edges) - 1) / repeats
        for value in (1, 0)
    )
    false_positive, sensitivity = roc_curve(ranked, stacked.known)
    bins = {"lower": edges[:-1], "upper": edges[1:]}
    return Tables(
        risk_histogram=bins | {"events": events, "non_events": others},
        roc={"false_positive_rate": false_positive, "sensitivity": sensitivity},
    )
