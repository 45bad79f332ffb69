"""Regression by maximum likelihood, or with Firth's penalty."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from heldout import limits
from heldout.arrays import Floats
from heldout.config.models import RegressionSpec
from heldout.errors import UserError
from heldout.learners import identify
from heldout.learners.formula import FormulaLearner
from heldout.learners.learner import Developed, Notes, learns
from heldout.model.fitted import Model
from heldout.solvers.batch import SharedCurvature
from heldout.solvers.standardise import estimable
from heldout.solvers.unpenalised import Solution, solve
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


def notes_of(solution: Solution) -> Notes:
    return Notes(solution.separated, not solution.estimable.all(), not solution.converged)


@learns(RegressionSpec)
class Regression(FormulaLearner[RegressionSpec]):
    def check_size(self, columns: int) -> None:
        if self.spec.firth and not self.sample.outcome.has_firth:
            raise UserError(f"`penalty: firth` is not for a {self.sample.outcome.kind} outcome.")
        limits.enforce(columns, limits.UNPENALISED_COLUMNS, "design columns without shrinkage")
        if single := [name for name, levels in self.levels.items() if len(levels) < 2]:
            raise UserError(f"'{single[0]}' has only one level after cleaning. Remove it.")

    def fit(self, weights: Floats, stream: Stream, start: Floats | None = None) -> Developed:
        """`start` changes the time and nothing else."""
        prepared = self.prepare(weights)
        data = self.standardised(prepared, weights)
        usable = start if start is not None and len(start) == len(data.z) else None
        solution = solve(data, self.spec.firth, usable)
        return self.developed(prepared, data.original(solution.beta), weights, notes_of(solution))

    def fit_many(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        """A batch starts from the fit to all rows and, where it can, shares its curvature."""
        if len(weights) == 1:
            return super().fit_many(weights, streams)
        start = self._anchor.model.coefficients
        if self._shared is None:
            return [self.fit(own, (), start) for own in weights]
        design, x = self._fixed
        coefficients, converged = self._shared.refit(weights)
        lps = coefficients[:, 1:] @ x
        lps += coefficients[:, :1]
        return [
            Developed(Model(design, beta, {}, self.levels), lp, own)
            if settled
            else self.fit(own, (), start)
            for beta, lp, own, settled in zip(coefficients, lps, weights, converged, strict=True)
        ]

    @cached_property
    def _anchor(self) -> Developed:
        return self.fit(np.ones(self.sample.n), ())

    @cached_property
    def _shared(self) -> SharedCurvature | None:
        anchor = self._anchor
        if self.spec.firth or self.imputed or not self.design_is_fixed or anchor.notes.irregular:
            return None
        data = self.standardised(self.prepare(anchor.weights), anchor.weights)
        if estimable(data).whitener is not None:
            return None
        return SharedCurvature(data, data.standard(anchor.model.coefficients))

    def finish(self, developed: Developed) -> Developed:
        notes, design = developed.notes, developed.model.design
        saturated = len(developed.model.coefficients) >= np.count_nonzero(developed.weights)
        if notes.irregular or saturated:
            data = self.standardised(self.prepare(developed.weights), developed.weights)
            identify.refuse_extreme_value(data, design)
            identify.refuse_redundancy(data, design)
            if notes.separated:
                outcome = self.sample.outcome
                events = np.asarray(outcome.events(self.sample.y[data.rows]))
                remedy = "firth" if outcome.has_firth else "ridge"
                identify.refuse_separation(data, design, events, remedy)
            identify.refuse_unconverged()
        return developed

    @property
    def needs_replicates(self) -> bool:
        return bool(self.incomplete)

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain import RegressionExplanation

        return RegressionExplanation(self, developed, replicates)
