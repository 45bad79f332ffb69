"""The tables behind the calibration plot, the ROC curve and the decision curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heldout.measures import calibration, decisions
from heldout.measures.density import binned
from heldout.measures.discrimination import roc_curve
from heldout.measures.ranked import rank
from heldout.measures.recalibration import Recalibration
from heldout.resample.pool import is_enough, subgroups
from heldout.resample.predictions import Predictions
from heldout.tables import Row, Tables, rows_of


def group_table(scored: Predictions, setting: dict[str, Any]) -> list[Row]:
    return calibration.groups(*scored.stacked(), setting, len(scored.lp))


def curve_tables(scored: Predictions) -> Tables:
    ranked, patient = scored.stacked()
    tables = {"calibration_curve": calibration.curve(ranked, patient)}
    if ranked.binary:
        tables["risk_histogram"] = calibration.histogram(ranked, len(scored.lp))
        tables["roc"] = roc_curve(ranked)
    else:
        tables["observed_predicted"] = binned(scored.lp[0], scored.y)
    return tables


def subgroup_tables(scored: Predictions, names: list[str], fewest: int) -> Tables:
    curves = [
        which | row
        for which, part in subgroups(scored, names)
        if is_enough(part, fewest)
        for row in calibration.curve(*part.stacked())
    ]
    return {"subgroup_curves": curves}


def _averaged(rows: Sequence[Row]) -> Row:
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def use_tables(scored: Predictions, thresholds: Sequence[float]) -> Tables:
    """Recalibration and net benefit, averaged over repeats."""
    y, binary, patient = scored.y, scored.sample.binary, scored.patient
    ones = np.ones(len(y))
    grid = decisions.threshold_grid(scored.sample.y.mean(), thresholds) if binary else np.empty(0)
    lines, benefits, at_thresholds = [], [], []
    for lp in scored.lp:
        ranked = rank(lp, y, binary)
        fits = Recalibration(ranked, ones)
        lines.append([fits.intercept_only, fits.joint])
        if binary:
            who = None if patient is None else patient[ranked.order]
            benefits.append(decisions.net_benefit(ranked, ones, grid))
            at_thresholds.append([decisions.at_threshold(ranked, who, t) for t in thresholds])
    intercept, slope = np.mean(lines, axis=0).T
    methods = ["intercept", "logistic"]
    tables = {"recalibration": rows_of(method=methods, intercept=intercept, slope=slope)}
    if binary:
        everyone, benefit = decisions.treat_all(y.mean(), grid), np.mean(benefits, axis=0)
        tables["decision_curve"] = rows_of(threshold=grid, estimate=benefit, treat_all=everyone)
        tables["net_benefit"] = [
            {"threshold": threshold} | _averaged(repeats)
            for threshold, *repeats in zip(thresholds, *at_thresholds, strict=True)
        ]
    return tables
