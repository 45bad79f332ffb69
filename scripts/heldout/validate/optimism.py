"""Tables from the bootstrap replicates: corrected performance, and the stability of predictions."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Floats, Z
from heldout.measures import MEASURES
from heldout.sample import Sample
from heldout.scoring.decisions import treat_all
from heldout.tables import Tables
from heldout.validate.bootstrap import Replicates, Scores
from heldout.validate.performance import Performance, counted

_FEWEST_FOR_LIMITS = 20
_GROUPS = 20
# Below this, much of the fit is noise, which the replicates take for signal.
_LEAST_SLOPE = 0.75


def under_corrects(sample: Sample, parameters: int) -> bool:
    """With under three events a parameter, a replicate half memorises the rows that test it."""
    return 3 * parameters > sample.outcome.information(sample.y, sample.unit)


@dataclass(frozen=True)
class _Corrected:
    """One of the fields of `Scores`. `training` and `test` have a row for each replicate."""

    training: Floats
    test: Floats
    optimism: Floats
    estimate: Floats


def _corrected(replicates: Replicates, field: Callable[[Scores], Floats]) -> _Corrected:
    training = np.array([field(replicate.training) for replicate in replicates.each])
    test = np.array([field(replicate.test) for replicate in replicates.each])
    with warnings.catch_warnings(action="ignore"):  # a measure may exist in no replicate
        optimism = np.nanmean(training - test, axis=0)
    return _Corrected(training, test, optimism, field(replicates.apparent) - optimism)


def _with_relative_slopes(replicates: Replicates) -> Replicates:
    """Rescale each penalised replicate's slopes, so that its training slope is the apparent one.

    A replicate that is shrunk almost to nothing has slopes in the hundreds, whose difference would
    swamp the mean. Their ratio is what shows its overfitting. An unpenalised fit has a training
    slope of 1, so that its ratio and its difference say the same.
    """
    j, each = replicates.metrics.index("calibration_slope"), []
    for replicate in replicates.each:
        if replicate.notes.penalty:
            training, test = replicate.training.measures.copy(), replicate.test.measures.copy()
            factor = replicates.apparent.measures[j] / training[j] if training[j] > 0 else np.nan
            training[j], test[j] = factor * training[j], factor * test[j]
            replicate = replace(
                replicate,
                training=replace(replicate.training, measures=training),
                test=replace(replicate.test, measures=test),
            )
        each.append(replicate)
    return replace(replicates, each=each)


def corrected_performance(
    replicates: Replicates, sample: Sample, parameters: int
) -> list[Performance]:
    found = _corrected(_with_relative_slopes(replicates), lambda scores: scores.measures)
    slope = found.estimate[replicates.metrics.index("calibration_slope")]
    doubtful = under_corrects(sample, parameters) or slope < _LEAST_SLOPE
    size, rows = counted("", sample.outcome.at(replicates.horizon), sample.y, sample.patient), []
    for j, metric in enumerate(replicates.metrics):
        usable = np.isfinite(found.training[:, j] - found.test[:, j])
        row = replace(size, metric=metric, estimate=found.estimate[j], optimism=found.optimism[j])
        limits = MEASURES[metric].corrected_limits
        if limits and not doubtful and usable.sum() >= _FEWEST_FOR_LIMITS:
            lower, upper = limits(row.estimate, found.training[usable, j], found.test[usable, j])
            row = replace(row, lower=lower, upper=upper, covering_se=(upper - lower) / (2 * Z))
        rows.append(replace(row, replicates=int(usable.sum()), under_corrected=bool(doubtful)))
    return rows


def corrected_curves(replicates: Replicates, sample: Sample) -> Tables:
    curve, grid = _corrected(replicates, lambda scores: scores.curve), replicates.thresholds
    benefit = _corrected(replicates, lambda scores: scores.benefit)
    return Tables(
        calibration_curve={"predicted": replicates.points, "observed": curve.estimate},
        decision_curve={
            "threshold": grid,
            "estimate": benefit.estimate,
            "treat_all": treat_all(
                sample.outcome.at(replicates.horizon).mean(sample.observed), grid
            ),
        },
    )


def stability(replicates: Replicates) -> Tables:
    """Riley and Collins (2023): how a prediction varies over models from other samples."""
    probes = np.array([replicate.probes for replicate in replicates.each])
    # Neighbouring probes are pooled, so that each row describes a twentieth of the patients.
    moves = np.split(probes - replicates.probed, _GROUPS, axis=1)
    centres = replicates.probed.reshape(_GROUPS, -1).mean(axis=1)
    lower, upper = np.array([np.quantile(part, [0.025, 0.975]) for part in moves]).T
    tables = Tables(
        stability={
            "group": [str(group) for group in range(1, _GROUPS + 1)],
            "predicted": centres,
            "lower": np.maximum(centres + lower, probes.min()),
            "upper": np.minimum(centres + upper, probes.max()),
            "mean_absolute_change": [np.abs(part).mean() for part in moves],
        }
    )
    drift = np.mean([replicate.drift for replicate in replicates.each])
    tables.add("stability", [{"group": "all", "mean_absolute_change": drift}])
    return tables
