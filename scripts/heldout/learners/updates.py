"""Update a finished model in a new cohort: its intercept, its intercept and slope, or all of it."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import ModelSpec
from heldout.imputation.uncertain_design import UncertainDesign
from heldout.learners.causes import learner_for, with_baseline
from heldout.learners.learner import Developed, Notes
from heldout.learners.marginal import Cause, fit_marginal
from heldout.learners.regression import notes_of
from heldout.model.fitted import Model
from heldout.outcomes.observed import Observed
from heldout.sample import Sample
from heldout.solvers.newton import best_shift
from heldout.solvers.unpenalised import solve
from heldout.streams import Stream

# A baseline hazard is multiplied by no more than the exponential of this, and by no less than 1/it.
_LARGEST_SHIFT = 20


def updater(
    method: str, model: Model, spec: ModelSpec, sample: Sample
) -> Callable[[Floats, Stream], Developed]:
    """Return a function that updates the model on the rows of a cohort that have weight.

    `intercept` and `logistic` refit a line through the model's linear predictor. `refit` runs the
    development procedure again or, for an existing model, fits its columns afresh.
    """
    if method == "refit" and not spec.existing:
        # Outlier rules are for the development data; a cohort need not even have their columns.
        return learner_for(sample, spec.without_outlier_rules(), final=True).develop_one
    return _Update(method, model, sample).fit


class _Update:
    def __init__(self, method: str, model: Model, sample: Sample) -> None:
        self.method, self.model, self.sample = method, model, sample
        outcome = sample.outcome
        causes = list(outcome.causes.values()) or [outcome]
        # A published equation gives the risk itself, with no part for competing events. A new
        # baseline leaves it in that form.
        causes = causes[: len(model.equations)] if method == "intercept" else causes
        self.samples = [replace(sample, outcome=cause) for cause in causes]
        self.baseline = outcome.baseline_estimator(sample.observed) if outcome.causes else None
        # A model with no equation for the competing events starts from that for the event.
        self.equations = [min(cause, len(model.equations) - 1) for cause in range(len(causes))]
        self.designs: list[tuple[Floats, UncertainDesign | None]] = []
        if method == "refit":
            self.designs = [model.design_matrix(sample.table, sample.n)] * len(causes)
            return
        lps, alternatives = model.linear_predictors(sample.table, sample.n)
        for i in self.equations:
            possible = (
                UncertainDesign.of_predictor(lps[i], alternatives[i]) if alternatives else None
            )
            self.designs.append((lps[[i]], possible))

    def fit(self, counts: Floats, _: Stream) -> Developed:
        notes = [Notes()] * len(self.samples)

        def fit_cause(cause: int, x: Floats, offset: Floats | None = None) -> Floats:
            coefficients, notes[cause] = self._coefficients(self.samples[cause], x, offset, counts)
            return coefficients

        each = [fit_cause(cause, x) for cause, (x, _) in enumerate(self.designs)]
        causes = [
            Cause(self.samples[cause], uncertain, each[cause], partial(fit_cause, cause))
            for cause, (_, uncertain) in enumerate(self.designs)
            if uncertain and not self.sample.outcome.family.is_linear
        ]
        if causes:
            each = [coefficients for coefficients, _ in fit_marginal(causes, counts)]
        fits = [
            self._developed(cause, each[cause], counts, notes[cause]) for cause in range(len(each))
        ]
        if self.baseline is None:
            return fits[0]
        updated = with_baseline(self.baseline, self.samples, fits)
        return _with_observed_risks(updated, self.sample) if self.method == "intercept" else updated

    def _coefficients(
        self, sample: Sample, x: Floats, offset: Floats | None, counts: Floats
    ) -> tuple[Floats, Notes]:
        """Return the intercept and the slope of each column of `x`, shape (columns, n)."""
        if self.method != "intercept":
            data = sample.standardised(x, counts, offset)
            solution = solve(data)
            return data.original(solution.beta), notes_of(solution)
        lp, weights = x[0] if offset is None else x[0] + offset, sample.weigh(counts)
        if not sample.outcome.family.has_intercept:  # it is only centred, as the baseline follows
            return np.array([-np.average(lp, weights=weights), 1]), Notes()
        shift = best_shift(lp, sample.response, weights, sample.outcome.link)
        return np.array([np.nan_to_num(shift), 1.0]), Notes(unconverged=np.isnan(shift))

    def _developed(self, cause: int, beta: Floats, counts: Floats, notes: Notes) -> Developed:
        """Return the updated model of one cause, with its predictions for all rows."""
        (x, uncertain), coefficients = self.designs[cause], beta
        if self.method != "refit":
            coefficients = beta[1] * self.model.equations[self.equations[cause]]
            coefficients[0] += beta[0]
        lp, possible = uncertain.predictors(beta) if uncertain else (beta[0] + beta[1:] @ x, None)
        model = replace(self.model, coefficients=coefficients, levels=self._levels)
        return Developed(model, lp, counts, notes, alternatives=possible)

    @property
    def _levels(self) -> dict[str, list[str | float]]:
        """A refit learns nothing of a level that the cohort lacks, and so must refuse it."""
        levels = dict(self.model.levels)
        for name in self.model.design.inputs if self.method == "refit" else ():
            if name in levels and (column := self.sample.table[name]).levels:
                levels[name] = [own for own in levels[name] if column.position(own) is not None]
        return levels


def _with_observed_risks(developed: Developed, sample: Sample) -> Developed:
    """Rescale the baseline so that the mean risk by each horizon is the observed one.

    Breslow's estimate does that only for a model whose slope is right.
    """
    from scipy.optimize import newton

    rows, weights = np.flatnonzero(developed.weights), sample.weigh(developed.weights)
    observed, link = Observed(sample.y[rows], sampling=weights[rows]), sample.outcome.link
    forecast, baseline, start = developed.forecast.take(rows), developed.model.baseline, 0.0
    assert baseline is not None

    def excess(shift: float, start: float, horizon: float, risk: float) -> float:
        assert baseline is not None
        factor = np.exp(np.clip(shift, -_LARGEST_SHIFT, _LARGEST_SHIFT))
        scaled = replace(forecast, baseline=baseline.scaled_after(start, factor))
        return float(np.mean(link.mean(scaled.at(horizon)) * observed.weights) / risk - 1)

    for horizon in sorted(filter(None, sample.outcome.horizons)):
        risk = sample.outcome.at(horizon).mean(observed)
        if 0 < risk < 1 - 1e-9 and baseline.hazard_by(horizon) > baseline.hazard_by(start):
            arguments = start, horizon, risk
            with warnings.catch_warnings(action="ignore"):  # the result is checked below
                shift = newton(excess, 0.0, args=arguments, x1=0.1, tol=1e-6, disp=False)
            if abs(shift) < _LARGEST_SHIFT and abs(excess(shift, *arguments)) < 1e-3:
                baseline = baseline.scaled_after(start, np.exp(shift))
        start = horizon
    return replace(developed, model=replace(developed.model, baseline=baseline))
