"""What a model says about one predictor: its effect at each level of another, and its curve.

Both are contrasts between made-up patients, whose other predictors stand at typical values.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from heldout.arrays import Floats
from heldout.formula.syntax import names_in
from heldout.formula.terms import SCALINGS, Term
from heldout.model.fitted import Model
from heldout.model.made_up import MadeUp
from heldout.outcomes import Outcome
from heldout.solvers.uncertainty import Uncertainty
from heldout.table import Table
from heldout.tables import Tables

MOST_CURVES = 12
_MOST_PAIRS = 200
MOST_LINES = 8
_POINTS = 60


def with_limits(
    contrasts: Floats, coefficients: Floats, uncertainty: Uncertainty | None
) -> dict[str, Floats]:
    estimate = contrasts @ coefficients
    lower = upper = np.full(len(estimate), np.nan)
    if uncertainty:
        _, lower, upper = uncertainty.interval(estimate, contrasts)
    return {"estimate": estimate, "lower": lower, "upper": upper}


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
        self.made_up = MadeUp(model, table)

    def _estimates(self, contrasts: Floats) -> dict[str, Floats]:
        return with_limits(contrasts, self.model.coefficients, self.uncertainty)

    def _predictions(self, rows: Floats) -> dict[str, Floats]:
        """A hazard model gives the ratio to the typical patient's hazard."""
        if self.outcome.family.has_intercept:
            return {k: self.outcome.link.mean(v) for k, v in self._estimates(rows).items()}
        ratios = self._estimates(rows - self.made_up.rows(1, {}))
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
            return [(name, self.made_up.typical(name), self.made_up.typical(name) + 1)]
        values = [value for _, value in self._points(name)]
        low, high = values[0], values[-1]
        return [(f"{name}[{high:g} vs {low:g}]", low, high)]

    def at_levels(self) -> Tables:
        tables = Tables()
        for name, other in self.pairs:
            labels, values = zip(*self._points(other), strict=True)
            for predictor, low, high in self._changes(name):
                before, after = (
                    self.made_up.rows(len(values), {name: x, other: values}) for x in (low, high)
                )
                columns = self._estimates(after - before)
                start, end = map(self.table[name].text, (low, high))
                parts = {
                    "variable": name,
                    "start": start,
                    "end": end,
                    "per_unit": predictor == name,
                }
                partner = {"by": other, "by_value": list(map(self.table[other].text, values))}
                tables.add(
                    "effects", {"at": labels} | columns | parts | partner, predictor=predictor
                )
        return tables

    def curves(self) -> Tables:
        """Predicted outcomes over the middle 98% of a numeric predictor."""
        plots = [(name, "") for name in self.curved if all(name != pair[0] for pair in self.pairs)]
        plots += [pair for pair in self.pairs if pair[0] not in self.model.levels]
        tables = Tables()
        for name, other in plots[:MOST_CURVES]:
            low, high = np.quantile(self.table[name].values, [0.01, 0.99])
            grid = np.linspace(low, high, _POINTS)
            for label, value in list(self._points(other))[:MOST_LINES] if other else [("", 0.0)]:
                columns = self._predictions(self.made_up.rows(_POINTS, {name: grid, other: value}))
                tables.add(
                    "effect_curves",
                    {"value": grid}
                    | columns
                    | {"by_value": self.table[other].text(value) if other else ""},
                    predictor=name,
                    by=other,
                    at=label,
                )
        return tables
