"""The distribution of risks among those with and without the event, and its ROC curve."""

import numpy as np

from heldout.scoring.discrimination import roc_curve
from heldout.scoring.scored import Scored
from heldout.tables import Tables

_HISTOGRAM_BINS = 60


def risks_and_roc(stacked: Scored, repeats: int) -> Tables:
    """The histogram's last bin also holds the top 0.5%. It counts those whose outcome is known."""
    ranked = stacked.ranked
    top = max(float(np.quantile(ranked.prediction, 0.995)), 1e-9)
    edges, risk = np.linspace(0, top, _HISTOGRAM_BINS + 1), np.minimum(ranked.prediction, top)
    events, others = (
        np.histogram(risk[(ranked.y == value) & (stacked.known > 0)], edges)[0] / repeats
        for value in (1, 0)
    )
    false_positive, sensitivity = roc_curve(ranked, stacked.known)
    bins = {"lower": edges[:-1], "upper": edges[1:]}
    return Tables(
        risk_histogram=bins | {"events": events, "non_events": others},
        roc={"false_positive_rate": false_positive, "sensitivity": sensitivity},
    )
