"""The mean squared error: as the Brier score, as its root, and as the share of variance removed."""

import math

import numpy as np

from heldout.arrays import Floats
from heldout.measures.measure import LOG, LOG_OF_SHORTFALL, Measure, declare
from heldout.scoring.corrected import shifted, shifted_in_logs
from heldout.scoring.scored import Scored


def _explained(scored: Scored) -> float:
    spread = scored.average((scored.ranked.y - scored.mean) ** 2)
    return 1 - scored.squared_error / spread if spread else np.nan


def _explained_influence(scored: Scored) -> Floats:
    spread = (scored.ranked.y - scored.mean) ** 2
    variance = scored.average(spread) or np.nan
    return scored.influence(scored.squared_error / variance * spread - scored.error**2) / variance


def _root_influence(scored: Scored) -> Floats:
    return scored.influence(scored.error**2) / (2 * math.sqrt(scored.squared_error) or np.nan)


declare(
    Measure(
        name="brier",
        label="Brier score",
        outcomes=("binary", "time-to-event"),
        value=lambda scored: scored.squared_error,
        order=20,
        section="performance",
        ideal=0,
        higher_is_better=False,
        influence=lambda scored: scored.influence(scored.error**2),
        bounds=(0, 1),
        compared=True,
        corrected_limits=shifted,
        by_part=True,
    )
)
declare(
    Measure(
        name="scaled_brier",
        label="Scaled Brier score",
        noun="scaled Brier score",
        outcomes=("binary", "time-to-event"),
        value=_explained,
        order=21,
        section="performance",
        ideal=1,
        chance=0,
        higher_is_better=True,
        influence=_explained_influence,
    )
)
declare(
    Measure(
        name="rmse",
        label="RMSE",
        outcomes=("continuous",),
        value=lambda scored: math.sqrt(scored.squared_error),
        order=20,
        section="performance",
        ideal=0,
        higher_is_better=False,
        has_units=True,
        influence=_root_influence,
        scale=LOG,
        compared=True,
        corrected_limits=shifted_in_logs,
        by_part=True,
        summary_scale=LOG,
    )
)
declare(
    Measure(
        name="r2",
        label="R²",
        outcomes=("continuous",),
        value=_explained,
        order=35,
        section="performance",
        ideal=1,
        chance=0,
        higher_is_better=True,
        influence=_explained_influence,
        scale=LOG_OF_SHORTFALL,
        compared=True,
        by_part=True,
    )
)
