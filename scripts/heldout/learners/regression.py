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
from heldout.learners.equation import EquationLearner
from heldout.learners.learner import Developed, Notes, learns
from heldout.learners.prepared import Estimates, Prepared
from heldout.learners.refit import STEADY_ROWS, Refitter
from heldout.solvers.batch import REFIT_TOLERANCE
from heldout.solvers.standardise import Standardised, estimable
from heldout.solvers.unpenalised import Solution, solve
from heldout.streams import Purpose, Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


def notes_of(solution: Solution) -> Notes:
    return Notes(solution.separated, not solution.estimable.all(), not solution.converged)


@learns(RegressionSpec)
class Regression(EquationLearner[RegressionSpec]):
    def check_size(self, columns: int) -> None:
        if self.spec.firth and not self.sample.outcome.has_firth:
            raise UserError(f"`penalty: firth` is not for a {self.sample.outcome.kind} outcome.")
        limits.enforce(columns, limits.UNPENALISED_COLUMNS, "design columns without shrinkage")
        if single := [name for name, levels in self.levels.items() if len(levels) < 2]:
            raise UserError(f"'{single[0]}' has only one level after cleaning. Remove it.")

    def estimate(
        self, prepared: Prepared, counts: Floats, stream: Stream, in_batch: bool
    ) -> Estimates:
        """One of a batch starts from the fit to all rows, and stops where the others do."""
        if not in_batch or (self.spec.imputations and self.incomplete):
            return self._solved(self.standardised(prepared, counts), None, 1e-10)
        start = self._anchor.model.coefficients[: 1 + self.parameters]
        if len(start) != 1 + len(prepared.x):  # ties have cost this resample a knot
            return self._solved(self.standardised(prepared, counts), None, REFIT_TOLERANCE)
        return self._solved(self.standardised(prepared, counts), start, REFIT_TOLERANCE)

    def refit(self, data: Standardised, previous: Estimates, tolerance: float) -> Estimates:
        return self._solved(data, previous.coefficients, tolerance)

    def _solved(self, data: Standardised, start: Floats | None, tolerance: float) -> Estimates:
        solution = solve(data, self.spec.firth, start, tolerance)
        return Estimates(data.original(solution.beta), notes_of(solution))

    def fit_many(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        """A batch starts from the fit to all rows and, where it can, shares its curvature."""
        if len(weights) == 1:
            return super().fit_many(weights, streams)
        together = self._refitter.refit(weights) if self._refitter else [None] * len(weights)
        return [
            fit or self.fit_causes([self], counts, stream, in_batch=True)[0]
            for fit, counts, stream in zip(together, weights, streams, strict=True)
        ]

    @cached_property
    def _anchor(self) -> Developed:
        return self.fit(np.ones(self.sample.n), (0, Purpose.FULL_FIT))

    @cached_property
    def _refitter(self) -> Refitter | None:
        if self.spec.firth or self.incomplete or (anchor := self._anchor).notes.irregular:
            return None
        if not self.prepares_alike and (self.offsets or self.sample.n < STEADY_ROWS):
            return None
        prepared = self.prepare(anchor.weights)
        data = self.standardised(prepared, anchor.weights)
        return Refitter(self, prepared, data, anchor) if estimable(data).whitener is None else None

    def finish(self, developed: Developed) -> Developed:
        notes = developed.notes
        saturated = 1 + self.parameters >= np.count_nonzero(developed.weights)
        if notes.irregular or saturated:
            prepared = self.prepare(developed.weights)
            for draw in developed.draws[:1]:
                prepared = self.in_draw(prepared, developed.weights, draw)
            data, design = self.standardised(prepared, developed.weights), prepared.design
            identify.refuse_extreme_value(data, design)
            identify.refuse_redundancy(data, design)
            if notes.separated:
                outcome = self.sample.outcome
                events = np.asarray(outcome.events(self.sample.y[data.rows]))
                remedy = "firth" if outcome.has_firth and self.sample.sampling is None else "ridge"
                identify.refuse_separation(data, design, events, remedy)
            identify.refuse_unconverged()
        return developed

    @property
    def needs_replicates(self) -> bool:
        return bool(self.incomplete) and not self.spec.imputations

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain_regression import RegressionExplanation

        return RegressionExplanation(self, developed, replicates)
