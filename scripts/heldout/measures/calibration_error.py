"""The distance from each risk to the smooth calibration curve."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from heldout.arrays import Floats, copies
from heldout.measures.measure import Measure, declare
from heldout.scoring.scored import Scored


def _gaps(scored: Scored) -> Floats:
    return np.abs(scored.ranked.prediction - scored.smoothed())


def _declare(
    name: str,
    label: str,
    summary: Callable[[Floats, Floats], Any],
    section: Literal["calibration"] | None = None,
) -> None:
    declare(
        Measure(
            name=name,
            label=label,
            outcomes=("binary", "time-to-event"),
            value=lambda scored: summary(scored.once(_gaps), scored.weights),
            order=90,
            section=section,
            ideal=0,
            higher_is_better=False,
            corrected=False,
        )
    )


_declare(
    "eavg", "Mean calibration error", lambda gaps, w: np.average(gaps, weights=w), "calibration"
)
_declare("e50", "Median calibration error", lambda gaps, w: np.quantile(copies(gaps, w), 0.5))
_declare(
    "e90", "90th centile of calibration error", lambda gaps, w: np.quantile(copies(gaps, w), 0.9)
)
_declare("emax", "Largest calibration error", lambda gaps, _: gaps.max())
