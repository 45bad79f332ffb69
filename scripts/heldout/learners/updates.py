"""Update a finished model in a new cohort: its level, its level and slope, or all of it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import ModelSpec
from heldout.learners.causes import learner_for, with_baseline
from heldout.learners.learner import Developed, Notes
from heldout.learners.regression import notes_of
from heldout.model.fitted import Model
from heldout.model.impute import impute
from heldout.outcomes import Outcome
from heldout.sample import Sample
from heldout.solvers.newton import best_shift
from heldout.solvers.unpenalised import solve
from heldout.streams import Stream


def updater(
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
