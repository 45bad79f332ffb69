"""Gradient-boosted trees. Each becomes a rule, and so is stored and worked out as any term."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import TreesSpec
from heldout.errors import UserError
from heldout.formula.design import Design
from heldout.formula.syntax import Node, call, number
from heldout.learners.formula import FormulaLearner
from heldout.learners.learner import Developed, Notes, learns
from heldout.learners.tuning import inner_folds
from heldout.model.fitted import Model
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


def _signed(value: float) -> Node:
    return number(value) if value >= 0 else call("neg", number(-value))


@learns(TreesSpec)
class Trees(FormulaLearner[TreesSpec]):
    def check_size(self, columns: int) -> None:
        if not columns:
            raise UserError("trees need at least one predictor.")

    def fit(self, weights: Floats, stream: Stream) -> Developed:
        from heldout.solvers.boosting import boost  # no other learner needs LightGBM

        prepared, gains = self.prepare(weights), defaultdict[str, float](float)
        data = self.standardised(prepared, weights)
        fold = inner_folds(self.sample, weights, stream)[data.rows]
        intercept, trees, stopped = boost(prepared.x[:, data.rows], data, fold)

        def rule(node: dict[str, Any]) -> Node:
            if "leaf_value" in node:
                return _signed(float(f"{node['leaf_value'] * data.y_sd:.8g}"))
            j = node["split_feature"]
            gains[prepared.design.terms[j]] += node["split_gain"]
            test = call("<=", prepared.design.values[j], _signed(float(node["threshold"])))
            return call("ifelse", test, rule(node["left_child"]), rule(node["right_child"]))

        names = [f"tree {place}" for place in range(1, len(trees) + 1)]
        design = Design(names, list(map(rule, trees)), names).joined(prepared.offsets)
        coefficients = np.append(data.y_mean + data.y_sd * intercept, np.ones(len(design.names)))
        model = Model(design, coefficients, prepared.imputation, self.levels, is_ensemble=True)
        notes = Notes(unconverged=not stopped, trees=len(trees), importance=dict(gains))
        return Developed(model, model.forecast(self.sample.table, self.sample.n).lp, weights, notes)

    @property
    def parameters(self) -> int:
        return 0

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        from heldout.learners.explain import TreesExplanation

        return TreesExplanation(self.sample, developed)
