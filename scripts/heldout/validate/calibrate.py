"""The tables behind the calibration plot and the decision curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heldout.arrays import copies
from heldout.config.spec import Calibration
from heldout.scoring import decisions
from heldout.tables import Tables
from heldout.validate.estimates import pointwise_widening
from heldout.validate.predictions import Predictions


def groups(predictions: Predictions, setting: Calibration) -> pd.DataFrame:
    """Right-closed groups, by quantile or at given cuts. Equal risks always share a group."""
    stacked = predictions.with_ties_kept().stacked()
    ranked, x = stacked.ranked, stacked.ranked.prediction
    if setting.cuts:
        # A risk given as exactly a cut may come back from the logit scale a hair above it.
        cuts = np.sort(setting.cuts) + 1e-14 * np.abs(np.sort(setting.cuts))
    else:
        cuts = np.quantile(copies(x, stacked.weights), np.linspace(0, 1, setting.groups + 1)[1:-1])
    ends = np.append(np.searchsorted(x, cuts, side="right"), ranked.n)
    rows: list[tuple[float, ...]] = []
    for position, (start, end) in enumerate(zip(np.append(0, ends[:-1]), ends, strict=True), 1):
        if end > start:
            own = slice(start, end)
            number = position if setting.cuts else len(rows) + 1
            predicted = float(np.average(x[own], weights=stacked.weights[own]))
            observed = predictions.sample.outcome.mean_among(stacked, own)
            rows.append((number, (end - start) / len(predictions.lp), predicted, *observed))
    return pd.DataFrame(rows, columns=["group", "n", "predicted", "observed", "lower", "upper"])


def curve_tables(predictions: Predictions) -> Tables:
    outcome, stacked = predictions.sample.outcome, predictions.stacked()
    tables = outcome.plot_tables(stacked, predictions.lp, predictions.y)
    if predictions.ranks_as is not None and "roc" in tables:
        ranks = predictions.as_ranked().stacked()
        tables.replace("roc", outcome.plot_tables(ranks, predictions.lp, predictions.y)["roc"])
    tables.add("calibration_curve", outcome.curve(stacked, pointwise_widening(predictions)))
    return tables


def subgroup_curves(predictions: Predictions, names: list[str], fewest: int) -> Tables:
    tables = Tables()
    for variable, level, part in predictions.subgroups(names):
        if part.is_enough(fewest):
            curve = part.sample.outcome.curve(part.stacked(), pointwise_widening(part))
            tables.add("subgroup_curves", curve, variable=variable, level=level)
    return tables


def by_completeness(predictions: Predictions, inputs: Sequence[str], fewest: int) -> Tables:
    """Return the observed and predicted outcome of the rows that lack a predictor, and the rest."""
    table, tables = predictions.sample.table, Tables()
    lacking = np.zeros(len(predictions.rows), bool)
    for name in inputs:
        lacking |= np.isnan(table[name].values[predictions.rows])
    for group, rows in {"complete": ~lacking, "incomplete": lacking}.items():
        if lacking.any() and (part := predictions.among(rows)).is_enough(fewest):
            everyone = groups(part, Calibration(groups=1)).drop(columns="group")
            tables.add("completeness", everyone, rows=group)
    return tables


def use_tables(predictions: Predictions, thresholds: Sequence[float]) -> Tables:
    """Recalibration and net benefit, averaged over repeats."""
    grid = predictions.sample.outcome.decision_grid(predictions.sample.observed, thresholds)
    lines, benefits, at_thresholds = [], [], []
    wider = pointwise_widening(predictions) if thresholds else 1.0
    # A score is acted on from one value up, though the folds' lines may put that value either side.
    tied = predictions.with_ties_kept()
    for repeat, scored in enumerate(predictions.repeats()):
        lines.append([scored.recalibration.intercept_only, scored.recalibration.joint])
        if len(grid):
            acted_on = scored if tied is predictions else tied.scored(repeat)
            benefits.append(decisions.decision_curve(acted_on, grid))
            rows = [decisions.at_threshold(acted_on, t, wider) for t in thresholds]
            at_thresholds.append(pd.DataFrame(rows))
    intercept, slope = np.mean(lines, axis=0).T
    tables = Tables(
        recalibration={"method": ["intercept", "logistic"], "intercept": intercept, "slope": slope}
    )
    if benefits:
        everyone = decisions.treat_all(predictions.sample.outcome.mean(predictions.observed), grid)
        tables.add(
            "decision_curve",
            {"threshold": grid, "estimate": np.mean(benefits, axis=0), "treat_all": everyone},
        )
        averaged = sum(at_thresholds[1:], at_thresholds[0]) / len(at_thresholds)
        tables.add("net_benefit", {"threshold": list(thresholds), **averaged})
    return tables
