"""Update a model in a new cohort, and cross-validate each update there.

An update that is scored on the rows that it was fitted to is calibrated by construction.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.config.jobs import External
from heldout.config.models import ModelSpec
from heldout.config.spec import Key
from heldout.learners import Developed, Notes, learner_for
from heldout.learners.causes import with_baseline
from heldout.learners.regression import notes_of
from heldout.model.fitted import Forecast, Model
from heldout.model.impute import impute
from heldout.outcomes import Outcome
from heldout.sample import Sample
from heldout.solvers.newton import best_shift
from heldout.solvers.unpenalised import solve
from heldout.streams import Purpose, Stream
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


def _updater(
    method: str, model: Model, spec: ModelSpec, sample: Sample
) -> Callable[[Floats, Stream], Developed]:
    """`intercept` and `logistic` refit a line through the model's linear predictor. `refit` runs
    the development procedure again or, for an existing model, fits its columns afresh.
    """
    if method == "refit" and not spec.existing:
        # Outlier rules are for the development data; a cohort need not even have their columns.
        return learner_for(sample, spec.without_outlier_rules(), final=True).develop_one
    outcome, lps = sample.outcome, model.linear_predictors(sample.table, sample.n)
    causes = list(outcome.causes.values()) or [outcome]
    samples = [replace(sample, outcome=cause) for cause in causes]
    baseline = outcome.baseline_estimator(sample.observed) if outcome.causes else None
    columns = None
    if method == "refit":
        columns = model.design.matrix(impute(model.imputation, sample.table), sample.n)

    def of_cause(cause: int, weights: Floats) -> Developed:
        # A model with no equation for the competing events starts from the event's, with no slope.
        known = min(cause, len(lps) - 1)
        x, own = lps[[known]] if columns is None else columns, samples[cause]
        if method == "intercept":
            beta, notes = _shifted(
                x[0], own.response, own.weigh(weights), outcome, slope=1.0 * (known == cause)
            )
        else:
            data = own.standardised(x, weights)
            solution = solve(data)
            beta, notes = data.original(solution.beta), notes_of(solution)
        coefficients = beta
        if columns is None:
            coefficients = beta[1] * model.equations[known]
            coefficients[0] += beta[0]
        updated = replace(model, coefficients=coefficients)
        return Developed(updated, beta[0] + beta[1:] @ x, weights, notes)

    def update(weights: Floats, _: Stream) -> Developed:
        fits = [of_cause(cause, weights) for cause in range(len(causes))]
        return with_baseline(baseline, *fits) if baseline else fits[0]

    return update


def _shifted(
    lp: Floats, y: Floats, weights: Floats, outcome: Outcome, slope: float
) -> tuple[Floats, Notes]:
    """A hazard model is only centred, as its new baseline sets the level."""
    if not outcome.family.has_intercept:
        return slope * np.array([-np.average(lp, weights=weights), 1]), Notes()
    shift = best_shift(lp, y, weights, outcome.link)
    return np.array([np.nan_to_num(shift), 1.0]), Notes(unconverged=np.isnan(shift))


def validate_and_update(model: Model, sample: Sample, job: External) -> InCohort:
    spec, seed, folds = job.model, job.seed, min(job.folds, most_folds(sample))
    inputs = (name for demand in spec.demands() for name in demand.inputs(sample.dot))
    # A predictor that the cohort lacks altogether can be imputed, but its effect can't be refitted.
    can_refit = (spec.has_equation or not spec.existing) and not any(
        np.isnan(sample.table[name].values).all() for name in inputs
    )
    updates = []
    for method in (m for m in job.methods if folds > 1 and (can_refit or m != "refit")):
        update = _updater(method, model, spec, sample)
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
        updates.append(
            Update(spec.name, method, key, fold, held_out, kept, final.notes, keeps_ranks)
        )
    return InCohort(model.forecast(sample.table, sample.n), updates)
