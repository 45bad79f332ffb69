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
    smooth = Smooth.of(ranked, stacked.weights, starts := bin_starts(ranked))
    operator = smooth.operator(at)
    observed = operator @ smooth.y
    residual = ranked.y - np.interp(ranked.prediction, at, observed)
    effective = 1 / (operator**2 @ (1 / smooth.count))
    effective /= design_effect(stacked.weights * residual, stacked.patient)
    if stacked.sampling is not None:  # the weights that matter are those of the large residuals
        plain, weighted = (
            operator**2 @ (np.add.reduceat(own * residual**2, starts) / smooth.count**2)
            for own in (stacked.weights, stacked.weights**2)
        )
        effective *= plain / np.maximum(weighted, 1e-300)
    observed[effective < _FEWEST_EFFECTIVE] = np.nan  # in a gap between clusters of predictions
    shown, lower, upper = outcome.curve_band(observed, effective / wider, residual)
    return pd.DataFrame({"predicted": at, "observed": shown, "lower": lower, "upper": upper})
