"""A finished model: all that it takes to predict for a new row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.formula.design import Design
from heldout.formula.expected import expected
from heldout.model.impute import Imputation, impute
from heldout.outcomes.baseline import Baseline
from heldout.table import Column, Table


@dataclass(frozen=True)
class Forecast:
    """One model's predictions for some rows, by any time that its baseline knows."""

    lp: Floats
    competing: Floats | None = None
    baseline: Baseline | None = None

    def take(self, rows: Flags | Ints) -> Self:
        competing = None if self.competing is None else self.competing[rows]
        return replace(self, lp=self.lp[rows], competing=competing)

    def at(self, horizon: float | None) -> Floats:
        """On the scale of the outcome's link. With no horizon, it is the linear predictor."""
        return self.lp if horizon is None else self.over([horizon])[horizon]

    def over(self, times: Sequence[float]) -> dict[float, Floats]:
        assert self.baseline is not None
        known = [time for time in times if time in self.baseline.times]
        found = self.baseline.log_hazards(known, self.lp, self.competing)
        return dict(zip(known, found, strict=True))


@dataclass(frozen=True)
class Model:
    design: Design
    # The intercept, then one for each column of the design.
    coefficients: Floats
    imputation: Imputation = field(default_factory=dict)
    # The levels (or values, under factor()) that each categorical input had in development.
    levels: dict[str, list[Any]] = field(default_factory=dict)
    # For risks by a time; and the coefficients for the hazard of any competing events.
    baseline: Baseline | None = None
    competing: Floats | None = None
    # Whether its columns are trees.
    is_ensemble: bool = False

    @property
    def equations(self) -> Floats:
        """The coefficients, with a row for each cause."""
        rows = (
            [self.coefficients] if self.competing is None else [self.coefficients, self.competing]
        )
        return np.array(rows)

    @property
    def inputs(self) -> list[str]:
        helpers = (name for eq in self.imputation.values() for name, _ in eq.helpers)
        return list(dict.fromkeys([*self.design.inputs, *helpers]))

    def linear_predictors(self, table: Table, n: int) -> Floats:
        """With a row for each cause."""
        table, (intercepts, *slopes) = impute(self.imputation, table), self.equations.T[:, :, None]
        lp = intercepts + np.zeros(n)
        for value, coefficients in zip(self.design.values, slopes, strict=True):
            with np.errstate(invalid="ignore"):
                lp += coefficients * expected(value, table, n)
        return lp

    def forecast(self, table: Table, n: int) -> Forecast:
        lp, *competing = self.linear_predictors(table, n)
        return Forecast(lp, next(iter(competing), None), self.baseline)

    def pruned(self) -> Self:
        """Without the columns that a penalty removed, so that new patients don't need them."""
        kept = np.flatnonzero(self.equations[:, 1:].any(axis=0))
        design = self.design.only(kept)
        imputation = {n: self.imputation[n] for n in design.inputs if n in self.imputation}
        model = replace(self, design=design, imputation=imputation)
        levels = {name: self.levels[name] for name in model.inputs if name in self.levels}
        own, *competing = self.equations[:, np.append(0, kept + 1)]
        return replace(
            model, coefficients=own, competing=next(iter(competing), None), levels=levels
        )


def typical(column: Column, categorical: bool) -> float:
    """The median, or the commonest level."""
    values = column.values[~np.isnan(column.values)]
    if not categorical:
        return float(np.median(values))
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[np.argmax(counts)])


def unseen(levels: dict[str, list[Any]], table: Table) -> dict[str, Flags]:
    """For each input that has any, the rows with a level that is not among these."""
    found = {}
    for name, own in levels.items():
        column = table[name]
        known = [column.position(x) if isinstance(x, str) else x for x in own]
        rows = ~np.isnan(column.values) & ~np.isin(column.values, np.array(known, float))
        if rows.any():
            found[name] = rows
    return found
