"""Gradient-boosted trees. Each becomes a rule, and so is stored and worked out as any term."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import TreesSpec
from heldout.errors import UserError
from heldout.formula import syntax
from heldout.formula.design import Design, learn_design
from heldout.formula.syntax import Node, call, number
from heldout.imputation.completions import complete
from heldout.imputation.points import Points
from heldout.learners.formula import FormulaLearner
from heldout.learners.learner import Developed, Notes, learns
from heldout.learners.prepared import Prepared
from heldout.learners.tuning import inner_folds
from heldout.model.fitted import Model
from heldout.streams import Purpose, Stream
from heldout.table import Table

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation
    from heldout.solvers.boosting import TreePoints


# The trees are grown on this many completions of each incomplete training row.
_COMPLETIONS = 4


def _signed(value: float) -> Node:
    return number(value) if value >= 0 else call("neg", number(-value))


@learns(TreesSpec)
class Trees(FormulaLearner[TreesSpec]):
    def check_size(self, columns: int) -> None:
        if not columns:
            raise UserError("trees need at least one predictor.")

    def learnt_design(self, table: Table, counts: Floats) -> Design:
        """Trees may also split on whether a predictor is missing, which often says something."""
        incomplete = [
            name for name in self.incomplete if counts @ np.isnan(self.sample.table[name].values)
        ]
        indicators = [(call("is.na", syntax.name(name)),) for name in incomplete]
        terms = self.terms + [term for term in indicators if term not in self.terms]
        return learn_design(terms, table, self.sample.weigh(counts))

    def fit_causes(
        self, learners: Sequence[Self], counts: Floats, stream: Stream, in_batch: bool = False
    ) -> list[Developed]:
        first = self.prepare(counts)
        return [
            learner.grow(
                first if learner is self else learner.prepare(counts, first), counts, stream
            )
            for learner in learners
        ]

    def grow(self, prepared: Prepared, counts: Floats, stream: Stream) -> Developed:
        """Return the trees of one cause, whose predictions come from the rules as stored."""
        from heldout.solvers.boosting import boost  # no other learner needs LightGBM

        data, gains = self.standardised(prepared, counts), defaultdict[str, float](float)
        fold = inner_folds(self.sample, counts, stream)[data.rows]
        intercept, trees, stopped = boost(self._points(prepared, counts, stream), data, fold)

        def rule(node: dict[str, Any], leaves: Floats) -> Node:
            if "leaf_index" in node:
                return _signed(float(f"{leaves[node['leaf_index']] * data.y_sd:.8g}"))
            j = node["split_feature"]
            gains[prepared.design.terms[j]] += node["split_gain"]
            test = call("<=", prepared.design.values[j], _signed(float(node["threshold"])))
            sides = (rule(node[side], leaves) for side in ("left_child", "right_child"))
            return call("ifelse", test, *sides)

        names = [f"tree {place}" for place in range(1, len(trees) + 1)]
        rules = [rule(tree.structure, tree.leaves) for tree in trees]
        design = Design(names, rules, names).joined(prepared.offsets)
        coefficients = np.append(data.y_mean + data.y_sd * intercept, np.ones(len(design.names)))
        link = self.sample.outcome.link
        model = Model(
            design, coefficients, link, prepared.imputation, self.levels, is_ensemble=True
        )
        notes = Notes(unconverged=not stopped, trees=len(trees), importance=dict(gains))
        (lp,), alternatives = model.linear_predictors(self.sample.table, self.sample.n)
        return Developed(model, lp, counts, notes, alternatives=next(iter(alternatives), None))

    def _points(self, prepared: Prepared, counts: Floats, stream: Stream) -> TreePoints:
        """Return the values that the trees divide. All are values that a patient could have."""
        from heldout.solvers.boosting import TreePoints

        rows, stream = np.flatnonzero(counts > 0), (*stream, Purpose.IMPUTATION)
        draws = partial(Points.random, stream, completions=_COMPLETIONS, stratified=True)
        completions = complete(prepared.imputation, self.sample.table, counts > 0, draws)
        if completions is None:
            x = np.ascontiguousarray(prepared.x[:, rows].T)
            return TreePoints(x, np.arange(len(rows)), rows[:0])
        possible = np.repeat(prepared.x.T[completions.rows, None], _COMPLETIONS, axis=1)
        for column, node in enumerate(prepared.design.values):
            if unknown := completions.evaluate(node):
                possible[unknown[0], :, column] = unknown[1]
        is_incomplete = np.isin(rows, completions.rows)
        x = np.vstack([prepared.x.T[rows[~is_incomplete]], possible.reshape(-1, len(prepared.x))])
        whole, incomplete = np.flatnonzero(~is_incomplete), np.flatnonzero(is_incomplete)
        return TreePoints(np.ascontiguousarray(x), whole, incomplete, _COMPLETIONS)

    @property
    def parameters(self) -> int:
        return 0

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain import TreesExplanation

        return TreesExplanation(self.sample, developed)
