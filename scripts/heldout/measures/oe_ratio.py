"""Observed over expected events."""

import numpy as np

from heldout.arrays import Floats
from heldout.measures.measure import LOG, Measure, declare
from heldout.scoring.corrected import abcloc
from heldout.scoring.intervals import of_mean
from heldout.scoring.scored import Scored


def _expected(scored: Scored) -> float:
    return float(scored.weights @ scored.ranked.prediction / scored.n) or np.nan


def _influence(scored: Scored) -> Floats:
    expected = _expected(scored)
    return (
        of_mean(
            scored.as_observed.y - scored.mean / expected * scored.ranked.prediction, scored.weights
        )
        / expected
    )


declare(
    Measure(
        name="oe_ratio",
        label="Observed : expected",
        noun="O:E ratio",
        outcomes=("binary", "time-to-event"),
        value=lambda scored: scored.mean / _expected(scored),
        order=40,
        section="calibration",
        ideal=1,
        influence=_influence,
        scale=LOG,
        corrected_limits=abcloc,
        by_part=True,
        summary_scale=LOG,
    )
)
