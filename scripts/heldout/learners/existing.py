"""Models that were developed elsewhere: an equation, a model file, or a column of predictions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from heldout.arrays import Floats
from heldout.config.existing import EquationSpec, ExistingSpec, FileSpec, PredictionsSpec
from heldout.errors import UserError, listing
from heldout.formula import syntax
from heldout.formula.design import Design
from heldout.formula.evaluate import check_levels, compared_with_dates
from heldout.formula.syntax import call
from heldout.formula.terms import published_term
from heldout.imputation.joint import learn_imputation
from heldout.imputation.uncertain_design import Alternatives
from heldout.learners.learner import Developed, Learner, learns
from heldout.model.checks import check_rows
from heldout.model.file import ModelFile
from heldout.model.fitted import Model
from heldout.model.ranges import Ranges, ranges_in
from heldout.outcomes.baseline import Baseline
from heldout.sample import Sample
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation

Spec = TypeVar("Spec", bound=ExistingSpec)


class Existing(Learner[Spec]):
    @abstractmethod
    def as_given(self) -> Model: ...

    @cached_property
    def model(self) -> Model:
        """With what the data must add: the levels that it may meet, and any imputation it lacks.

        Neither uses the outcome, so the model is still judged as it was given.
        """
        model, sample = self.as_given(), self.sample
        dated = compared_with_dates(*model.design.values)
        levels = {
            n: list(own) for n in model.inputs if (own := sample.table[n].levels) and n not in dated
        }
        levels |= model.levels
        lacking = [name for name in model.design.inputs if name not in model.imputes]
        imputation = model.imputation
        if self.spec.impute and not self.spec.given and lacking:
            behind = (other for name in lacking for other in sample.ingredients.get(name, []))
            names = list(dict.fromkeys([*model.inputs, *behind]))
            weights = sample.observed.weights
            uses = [*model.design.values, *(call("factor", syntax.name(name)) for name in levels)]
            added = learn_imputation(sample.table, names, lacking, uses, weights)
            blocks = [*imputation.blocks, *added.blocks]
            imputation = replace(imputation, blocks=blocks) if imputation.blocks else added
        return replace(model, levels=levels, imputation=imputation)

    @cached_property
    def _predictors(self) -> tuple[Floats, list[Alternatives]]:
        return self.model.linear_predictors(self.sample.table, self.sample.n)

    def check(self) -> None:
        for value in self.model.design.values:
            check_levels(value, self.sample.table)
        self.check_cohort(self.sample)

    def check_cohort(self, cohort: Sample) -> None:
        check_rows(self.model.levels, self.model.design.values, cohort)

    def fit(self, weights: Floats, stream: Stream) -> Developed:
        lps, alternatives = self._predictors
        fits = [
            Developed(self.model, lp, weights, alternatives=possible)
            for lp, possible in zip_longest(lps, alternatives)
        ]
        if self.model.competing is None:
            return fits[0]
        theirs = replace(self.model, coefficients=self.model.competing, competing=None)
        return replace(fits[0], competing=replace(fits[1], model=theirs))

    def ranges(self, developed: Developed) -> Ranges:
        """Its development data are not known, so these are the ranges that it was validated on."""
        return ranges_in(self.sample, self.model.inputs, developed.weights, "validation")

    def develop(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        """Nothing is fitted, so no row is an outlier."""
        return self.fit_many(weights, streams)

    @property
    def parameters(self) -> int:
        return len(self.model.design.names)

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain import CausesExplanation, Explanation

        if not self.sample.outcome.causes:
            return Explanation(self.sample, developed)
        fits = {"event": developed, "competing": developed.competing}
        parts = {cause: Explanation(self.sample, fit) for cause, fit in fits.items() if fit}
        return CausesExplanation(self.sample, developed, parts)


@learns(EquationSpec)
class Equation(Existing[EquationSpec]):
    def as_given(self) -> Model:
        names = [term for term in self.spec.coefficients if term != "Intercept"]
        values = [self.spec.coefficients[term] for term in ["Intercept", *names]]
        design, survival = (
            Design(names, list(map(published_term, names)), names),
            self.spec.baseline_survival,
        )
        baseline = Baseline.of_survival(survival) if survival else None
        return Model(design, np.array(values, float), self.sample.outcome.link, baseline=baseline)


@learns(FileSpec)
class FromFile(Existing[FileSpec]):
    def as_given(self) -> Model:
        stored = ModelFile.from_dict(self.spec.content)
        if conflict := self.sample.outcome.conflict(stored.outcome):
            raise UserError(conflict)
        outcome, known = self.sample.outcome, stored.model.baseline
        if known and not set(outcome.horizons) <= set(known.times):
            times = listing([f"{time:g}" for time in known.times], 30)
            raise UserError(f"it gives risks by the times {times}, and `horizon` has another.")
        if stored.model.competing is not None and "competing" not in outcome.causes:
            raise UserError("its risks allow for competing events, so give data.competing.")
        return stored.model

    def ranges(self, developed: Developed) -> Ranges:
        return self.model.ranges


@learns(PredictionsSpec)
class GivenPredictions(Existing[PredictionsSpec]):
    def as_given(self) -> Model:
        label, value = self.sample.outcome.as_linear_predictor(self.spec.column)
        horizon = self.sample.outcome.horizons[0]
        baseline = None if horizon is None else Baseline([horizon], [1.0])
        design, link = Design([label], [value], [label]), self.sample.outcome.link
        return Model(design, np.array([0.0, 1.0]), link, baseline=baseline)

    def check_cohort(self, cohort: Sample) -> None:
        super().check_cohort(cohort)
        values = cohort.table[self.spec.column].values
        impossible, why = cohort.outcome.impossible(values)
        if impossible.any():
            row = int(np.argmax(impossible))
            raise UserError(
                f"column '{self.spec.column}' is {values[row]:g} at {cohort.place(row)}, but {why}."
            )
