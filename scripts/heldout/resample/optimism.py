"""Tables from the bootstrap replicates: corrected performance, and the stability of predictions."""

import warnings

import numpy as np

from heldout.bundles import Bundle
from heldout.data.table import Sample
from heldout.measures.decisions import treat_all
from heldout.resample.gather import resample_tables
from heldout.resample.predictions import counts
from heldout.tables import Tables, rows_of

# These get the location-shifted interval of Noma et al. (2021). No other has a valid one.
_SHIFTED = ("auc", "brier")


def corrected_tables(replicates: Bundle, sample: Sample) -> Tables:
    apparent, training = replicates["apparent"], replicates["training"]
    excess = training - replicates["test"]
    with warnings.catch_warnings(action="ignore"):  # a measure may exist in no replicate
        optimism = np.nanmean(excess, axis=0)
        limits = np.nanquantile(training, [0.025, 0.975], axis=0)
    corrected, used = apparent - optimism, np.isfinite(excess).sum(axis=0)
    metrics, points = replicates["metrics"], replicates["points"]
    performance = []
    for j, metric in enumerate(metrics):
        shifted = np.clip(limits[:, j] - optimism[j], 0, 1)
        lower, upper = shifted if metric in _SHIFTED else (None, None)
        performance.append(
            {"metric": metric, "estimate": corrected[j], "lower": lower, "upper": upper}
            | counts(sample.y, sample.binary, sample.patient)
            | {"optimism": optimism[j], "replicates": used[j]}
        )
    _, curve, benefit = np.split(corrected, np.cumsum([len(metrics), len(points)]))
    tables = {
        "performance": performance,
        "calibration_curve": rows_of(predicted=points, observed=curve),
    }
    if sample.binary:
        grid = replicates["thresholds"]
        everyone = treat_all(sample.y.mean(), grid)
        tables["decision_curve"] = rows_of(threshold=grid, estimate=benefit, treat_all=everyone)
    return tables


def stability_tables(replicates: Bundle) -> Tables:
    """Riley and Collins (2023): how a prediction varies over models from other samples."""
    probes, original = replicates["probes"], replicates["probed"]
    # Neighbouring probes are pooled, so that each row describes a twentieth of the patients.
    moves = np.split(probes - original, 20, axis=1)
    centres = original.reshape(20, -1).mean(axis=1)
    lower, upper = np.array([np.quantile(part, [0.025, 0.975]) for part in moves]).T
    drift = [np.abs(part).mean() for part in moves]
    by_group = rows_of(
        group=range(1, 21),
        predicted=centres,
        lower=np.maximum(centres + lower, probes.min()),
        upper=np.minimum(centres + upper, probes.max()),
        mean_absolute_change=drift,
    )
    overall = {"group": "all", "mean_absolute_change": replicates["drift"].mean()}
    return {"stability": [*by_group, overall]}


def bootstrap_tables(replicates: Bundle, sample: Sample, lead: bool) -> Tables:
    """Curves and stability are for the seed that leads the report."""
    tables = corrected_tables(replicates, sample) | stability_tables(replicates)
    tables = tables if lead else {"performance": tables["performance"]}
    return tables | resample_tables(replicates["log"], replicates["selected"], lead)
