"""The lowess calibration curve. Its band is a mean's, over as many rows as a point is worth."""

import numpy as np
import pandas as pd

from heldout.outcomes.outcome import Outcome
from heldout.scoring.intervals import design_effect
from heldout.scoring.lowess import Smooth, bin_starts, curve_points
from heldout.scoring.scored import Scored

_FEWEST_EFFECTIVE = 3


def lowess_curve(outcome: Outcome, stacked: Scored, wider: float) -> pd.DataFrame:
    ranked = stacked.as_observed
    at = curve_points(ranked)
    smooth = Smooth.of(ranked, np.ones(ranked.n), bin_starts(ranked))
    operator = smooth.operator(at)
    observed = operator @ smooth.y
    residual = ranked.y - np.interp(ranked.prediction, at, observed)
    effective = 1 / (operator**2 @ (1 / smooth.count)) / design_effect(residual, stacked.patient)
    observed[effective < _FEWEST_EFFECTIVE] = np.nan  # in a gap between clusters of predictions
    shown, lower, upper = outcome.curve_band(observed, effective / wider, residual)
    return pd.DataFrame({"predicted": at, "observed": shown, "lower": lower, "upper": upper})
