"""The regression of the outcome on the linear predictor."""

import numpy as np

from heldout.arrays import Floats, expit, logit
from heldout.measures.measure import IDENTITY, Measure, declare
from heldout.scoring.corrected import abcloc
from heldout.scoring.scored import Scored

_RISKS = np.linspace(0, 1, 2001)
_LOGITS = np.concatenate([[-1e9], logit(_RISKS[1:-1]), [1e9]])


def _of_intercept(scored: Scored) -> tuple[Floats, float]:
    return scored.recalibration.influence(1)


def _of_slope(scored: Scored) -> tuple[Floats, float]:
    return scored.recalibration.influence(2)


def _largest_gap(scored: Scored) -> float:
    intercept, slope = scored.recalibration.joint
    return float(np.abs(_RISKS - expit(intercept + slope * _LOGITS)).max())


declare(
    Measure(
        name="calibration_intercept",
        label="Calibration intercept",
        noun="calibration intercept",
        outcomes=("binary", "continuous", "time-to-event"),
        value=lambda scored: scored.recalibration.intercept_only[0],
        order=50,
        section="calibration",
        ideal=0,
        influence=lambda scored: scored.once(_of_intercept)[0],
        least_variance=lambda scored: scored.once(_of_intercept)[1],
        publishes_least=lambda scored: scored.recalibration.is_likelihood_fit(1),
        corrected_limits=abcloc,
        by_part=True,
        summary_scale=IDENTITY,
    )
)
declare(
    Measure(
        name="calibration_slope",
        label="Calibration slope",
        noun="calibration slope",
        outcomes=("binary", "continuous", "time-to-event"),
        value=lambda scored: scored.recalibration.slope,
        order=51,
        section="calibration",
        ideal=1,
        influence=lambda scored: scored.once(_of_slope)[0],
        least_variance=lambda scored: scored.once(_of_slope)[1],
        publishes_least=lambda scored: scored.recalibration.is_likelihood_fit(2),
        of_spread=True,
        corrected_limits=abcloc,
        by_part=True,
        summary_scale=IDENTITY,
    )
)
declare(
    Measure(
        name="emax_logistic",
        label="Largest change on recalibration",
        outcomes=("binary",),
        value=_largest_gap,
        order=60,
    )
)
