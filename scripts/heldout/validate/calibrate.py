"""The tables behind the calibration plot and the decision curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heldout.config.spec import Calibration
from heldout.scoring import decisions
from heldout.scoring.intervals import design_effect
from heldout.scoring.lowess import Smooth, bin_starts, curve_points
from heldout.tables import Tables
from heldout.validate.estimates import pointwise_widening
from heldout.validate.predictions import Predictions

_FEWEST_EFFECTIVE = 3


def groups(predictions: Predictions, setting: Calibration) -> pd.DataFrame:
    """Right-closed groups, by quantile or at given cuts. Equal risks always share a group."""
    ranked, patient = predictions.stacked()
    x = ranked.prediction
    if setting.cuts:
        # A risk given as exactly a cut may come back from the logit scale a hair above it.
        cuts = np.sort(setting.cuts) + 1e-14 * np.abs(np.sort(setting.cuts))
    else:
        cuts = np.quantile(x, np.linspace(0, 1, setting.groups + 1)[1:-1])
    ends = np.append(np.searchsorted(x, cuts, side="right"), ranked.n)
    rows: list[tuple[float, ...]] = []
    for position, (start, end) in enumerate(zip(np.append(0, ends[:-1]), ends, strict=True), 1):
        if end > start:
            y = ranked.y[start:end]
            effective = len(y) / design_effect(y, None if patient is None else patient[start:end])
            limits = predictions.sample.outcome.mean_interval(y, effective)
            number = position if setting.cuts else len(rows) + 1
            rows.append(
                (number, len(y) / len(predictions.lp), x[start:end].mean(), y.mean(), *limits)
            )
    return pd.DataFrame(rows, columns=["group", "n", "predicted", "observed", "lower", "upper"])


def curve(predictions: Predictions) -> pd.DataFrame:
    """The lowess curve. Its pointwise band is that of a mean over as many rows as it is worth."""
    ranked, patient = predictions.stacked()
    at = curve_points(ranked)
    smooth = Smooth.of(ranked, np.ones(ranked.n), bin_starts(ranked))
    operator = smooth.operator(at)
    observed = operator @ smooth.y
    residual = ranked.y - np.interp(ranked.prediction, at, observed)
    effective = 1 / (operator**2 @ (1 / smooth.count)) / design_effect(residual, patient)
    observed[effective < _FEWEST_EFFECTIVE] = np.nan  # in a gap between clusters of predictions
    effective /= pointwise_widening(predictions)
    shown, lower, upper = predictions.sample.outcome.curve_band(observed, effective, residual)
    return pd.DataFrame({"predicted": at, "observed": shown, "lower": lower, "upper": upper})


def curve_tables(predictions: Predictions) -> Tables:
    outcome = predictions.sample.outcome
    tables = outcome.plot_tables(predictions.stacked()[0], predictions.lp, predictions.y)
    tables.add("calibration_curve", curve(predictions))
    return tables


def subgroup_curves(predictions: Predictions, names: list[str], fewest: int) -> Tables:
    tables = Tables()
    for variable, level, part in predictions.subgroups(names):
        if part.is_enough(fewest):
            tables.add("subgroup_curves", curve(part), variable=variable, level=level)
    return tables


def use_tables(predictions: Predictions, thresholds: Sequence[float]) -> Tables:
    """Recalibration and net benefit, averaged over repeats."""
    grid = predictions.sample.outcome.decision_grid(predictions.sample.y, thresholds)
    lines, benefits, at_thresholds = [], [], []
    wider = pointwise_widening(predictions) if thresholds else 1.0
    for scored in predictions.repeats():
        lines.append([scored.recalibration.intercept_only, scored.recalibration.joint])
        if len(grid):
            benefits.append(decisions.net_benefit(scored.ranked, scored.weights, grid))
            rows = [
                decisions.at_threshold(scored.ranked, scored.patient, t, wider) for t in thresholds
            ]
            at_thresholds.append(pd.DataFrame(rows))
    intercept, slope = np.mean(lines, axis=0).T
    tables = Tables(
        recalibration={"method": ["intercept", "logistic"], "intercept": intercept, "slope": slope}
    )
    if benefits:
        everyone = decisions.treat_all(predictions.y.mean(), grid)
        tables.add(
            "decision_curve",
            {"threshold": grid, "estimate": np.mean(benefits, axis=0), "treat_all": everyone},
        )
        averaged = sum(at_thresholds[1:], at_thresholds[0]) / len(at_thresholds)
        tables.add("net_benefit", {"threshold": list(thresholds), **averaged})
    return tables
