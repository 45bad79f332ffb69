"""Score a new cohort with a finished model, and cross-validate each update there.

An update that is scored on the rows that it was fitted to is calibrated by construction.
"""

from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Ints
from heldout.config.jobs import External
from heldout.config.spec import Key
from heldout.learners import Notes
from heldout.learners.updates import updater
from heldout.model.fitted import Model
from heldout.model.forecast import Forecast
from heldout.model.ranges import ranges_in
from heldout.sample import Sample
from heldout.streams import Purpose
from heldout.validate.assign import most_folds, random_folds
from heldout.validate.folds import Fold


@dataclass(frozen=True)
class Update:
    original: str
    method: str
    key: Key
    # Its cross-validation.
    fold: Ints
    folds: list[Fold]
    # Fitted to the whole cohort.
    model: Model
    notes: Notes
    keeps_ranks: bool


@dataclass(frozen=True)
class InCohort:
    """The frozen model's predictions, and its updates."""

    forecast: Forecast
    updates: list[Update]


def validate_and_update(model: Model, sample: Sample, job: External) -> InCohort:
    spec, seed, folds = job.model, job.seed, min(job.folds, most_folds(sample))
    inputs = (name for demand in spec.demands() for name in demand.inputs(sample.dot))
    # A predictor that the cohort lacks altogether can be imputed, but its effect can't be refitted.
    can_refit = (spec.has_equation or not spec.existing) and not any(
        np.isnan(sample.table[name].values).all() for name in inputs
    )
    updates = []
    for method in (m for m in job.methods if folds > 1 and (can_refit or m != "refit")):
        update = updater(method, model, spec, sample)
        fold, held_out = random_folds(sample, folds, seed, job.draws), []
        for k in np.unique(fold).tolist():
            developed = update(1.0 * (fold[0] != k), (seed, Purpose.FOLD, 0, k))
            held_out.append(Fold.of(developed, fold, 0, k))
        final = update(np.ones(sample.n), (seed, Purpose.FULL_FIT))
        # No name in a config can hold an @, so this one is always free.
        key = Key(f"{spec.name}@{job.cohort}.{method}", "cv", job.cohort, seed, folds)
        slopes = final.model.coefficients[1:], model.coefficients[1:]
        keeps_ranks = method != "refit" and bool(np.dot(*slopes) >= 0)
        keeps_ranks &= final.competing is None
        kept = final.model.pruned()
        # A recalibrated model keeps the shape of its effects, and so the range behind them.
        if method == "refit" or model.ranges.origin == "validation":
            origin = "development" if method == "refit" else "validation"
            kept = replace(kept, ranges=ranges_in(sample, kept.inputs, final.weights, origin))
        updates.append(
            Update(spec.name, method, key, fold, held_out, kept, final.notes, keeps_ranks)
        )
    return InCohort(model.forecast(sample.table, sample.n), updates)
