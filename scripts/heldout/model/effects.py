"""What a model says about one predictor: its effect at each level of another, and its curve.

Both are contrasts between made-up patients, whose other predictors stand at typical values.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.formula.syntax import names_in
from heldout.formula.terms import SCALINGS, Term
from heldout.model.fitted import Model, typical
from heldout.outcomes import Outcome
from heldout.solvers.uncertainty import Uncertainty
from heldout.table import Column, Table
from heldout.tables import Tables

MOST_CURVES = 12
_MOST_PAIRS = 200
_MOST_LINES = 8
_POINTS = 60


class Effects:
    def __init__(
        self,
        model: Model,
        terms: list[Term],
        table: Table,
        outcome: Outcome,
        uncertainty: Uncertainty | None,
    ) -> None:
        self.model, self.table, self.outcome, self.uncertainty = model, table, outcome, uncertainty
        pairs = (
            pair for term in terms if len(term) > 1 for pair in permutations(names_in(*term), 2)
        )
        self.pairs = list(dict.fromkeys(pairs))[:_MOST_PAIRS]
        straight = ("name", "factor", *SCALINGS)
        bent = [
            factor
            for term in terms
            for factor in term
            if factor.op not in straight or any(inner.op != "name" for inner in factor.args)
        ]
        self.curved = [name for name in names_in(*bent) if name not in model.levels]
        shown = model.design.inputs if self.pairs or self.curved else []
        self.typical = {name: typical(table[name], name in model.levels) for name in shown}

    def _rows(self, n: int, settings: dict[str, Any]) -> Floats:
        """Design rows, with the intercept, for n patients who are typical but for `settings`."""
        table = {
            name: Column(np.full(n, settings.get(name, value), float), like.levels, like.codes)
            for name, value in self.typical.items()
            for like in [self.table[name]]
        }
        return np.vstack([np.ones(n), self.model.design.matrix(table, n)]).T

    def _estimates(self, contrasts: Floats) -> dict[str, Floats]:
        estimate = contrasts @ self.model.coefficients
        lower = upper = np.full(len(estimate), np.nan)
        if self.uncertainty:
            _, lower, upper = self.uncertainty.interval(estimate, contrasts)
        return {"estimate": estimate, "lower": lower, "upper": upper}

    def _predictions(self, rows: Floats) -> dict[str, Floats]:
        """A hazard model gives the ratio to the typical patient's hazard."""
        if self.outcome.family.has_intercept:
            return {k: self.outcome.link.mean(v) for k, v in self._estimates(rows).items()}
        ratios = self._estimates(rows - self._rows(1, {}))
        return {name: np.exp(values.clip(max=50)) for name, values in ratios.items()}

    def _points(self, name: str) -> Iterator[tuple[str, float]]:
        """Each level of a predictor, or its quartiles, or its values if it has up to three."""
        column = self.table[name]
        values = column.present()
        if name not in self.model.levels and len(values) > 3:
            quartiles = np.quantile(column.values, [0.25, 0.5, 0.75])
            values = np.unique([float(f"{value:.4g}") for value in quartiles])
        return ((f"{name}[{column.text(value)}]", value) for value in values.tolist())

    def _changes(self, name: str) -> list[tuple[str, float, float]]:
        """Level against reference, one more unit, or the upper quartile against the lower."""
        if name in self.model.levels:
            (_, reference), *others = self._points(name)
            return [(label, reference, value) for label, value in others]
        if name not in self.curved:
            return [(name, self.typical[name], self.typical[name] + 1)]
        values = [value for _, value in self._points(name)]
        low, high = values[0], values[-1]
        return [(f"{name}[{high:g} vs {low:g}]", low, high)]

    def at_levels(self) -> Tables:
        tables = Tables()
        for name, other in self.pairs:
            labels, values = zip(*self._points(other), strict=True)
            for predictor, low, high in self._changes(name):
                before, after = (
                    self._rows(len(values), {name: x, other: values}) for x in (low, high)
                )
                columns = self._estimates(after - before)
                tables.add("effects", {"at": labels} | columns, predictor=predictor)
        return tables

    def curves(self) -> Tables:
        """Predicted outcomes over the middle 98% of a numeric predictor."""
        plots = [(name, "") for name in self.curved if all(name != pair[0] for pair in self.pairs)]
        plots += [pair for pair in self.pairs if pair[0] not in self.model.levels]
        tables = Tables()
        for name, other in plots[:MOST_CURVES]:
            low, high = np.quantile(self.table[name].values, [0.01, 0.99])
            grid = np.linspace(low, high, _POINTS)
            for label, value in list(self._points(other))[:_MOST_LINES] if other else [("", 0.0)]:
                columns = self._predictions(self._rows(_POINTS, {name: grid, other: value}))
                tables.add(
                    "effect_curves", {"value": grid} | columns, predictor=name, by=other, at=label
                )
        return tables
