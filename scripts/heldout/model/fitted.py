"""A finished model: all that it takes to predict for a new row."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.formula.design import Design
from heldout.formula.expected import expected
from heldout.imputation.completions import Completions, complete
from heldout.imputation.conditional_means import ConditionalMeans, with_conditional_means
from heldout.imputation.joint import Imputation
from heldout.imputation.uncertain_design import Alternatives, UncertainDesign
from heldout.model.forecast import Forecast
from heldout.model.ranges import Ranges
from heldout.outcomes.baseline import Baseline
from heldout.solvers.families import RowFamily
from heldout.table import Column, Table


@dataclass(frozen=True)
class Model:
    design: Design
    # The intercept, then one for each column of the design.
    coefficients: Floats
    # The map from a linear predictor to a prediction.
    link: RowFamily
    imputation: Imputation = field(default_factory=Imputation)
    # The levels (or values, under factor()) that each categorical input had in development.
    levels: dict[str, list[Any]] = field(default_factory=dict)
    # For risks by a time; and the coefficients for the hazard of any competing events.
    baseline: Baseline | None = None
    competing: Floats | None = None
    # Whether its columns are trees.
    is_ensemble: bool = False
    # In the place of `imputation`, for a model from a file of format 1 or 2.
    conditional_means: ConditionalMeans = field(default_factory=dict)
    # Only a model that is kept has these.
    ranges: Ranges = field(default_factory=Ranges)

    @property
    def equations(self) -> Floats:
        """The coefficients, with a row for each cause."""
        rows = (
            [self.coefficients] if self.competing is None else [self.coefficients, self.competing]
        )
        return np.array(rows)

    @property
    def inputs(self) -> list[str]:
        """The predictors of the design, and any others that help to impute them."""
        helpers = (name for eq in self.conditional_means.values() for name, _ in eq.helpers)
        return list(dict.fromkeys([*self.design.inputs, *helpers, *self.imputation.inputs]))

    @property
    def imputes(self) -> set[str]:
        """The predictors that a patient may lack."""
        return {*self.conditional_means, *self.imputation.targets}

    def completed(self, table: Table) -> tuple[Table, Completions | None]:
        """Return the table with a value for each missing one, and all completions of its rows."""
        table = with_conditional_means(self.conditional_means, table)
        completions = complete(self.imputation, table)
        return completions.representative() if completions else table, completions

    def design_matrix(self, table: Table, n: int) -> tuple[Floats, UncertainDesign | None]:
        """Return the design, shape (columns, n), and its completions if any row is incomplete.

        In the first result, an incomplete row has each column's mean over its completions.
        """
        table, completions = self.completed(table)
        x = self.design.matrix(table, n)
        if completions is None:
            return x, None
        uncertain = UncertainDesign.of(self.design.values, x, completions)
        return uncertain.averaged(uncertain.weights), uncertain

    def linear_predictors(self, table: Table, n: int) -> tuple[Floats, list[Alternatives]]:
        """Return the mean linear predictors, shape (causes, n), and each cause's alternatives.

        The list is empty if no row is incomplete. The columns are worked out one at a time, as
        there may be a thousand trees.
        """
        (table, completions), (intercepts, *slopes) = self.completed(table), self.equations.T
        lp = intercepts[:, None] + np.zeros(n)
        differences = np.zeros((len(lp), *completions.weights.shape)) if completions else lp
        with np.errstate(invalid="ignore"):
            for node, coefficients in zip(self.design.values, slopes, strict=True):
                values = expected(node, table, n)
                lp += coefficients[:, None] * values
                if completions and (unknown := completions.evaluate(node)):
                    places, possible = unknown
                    possible = possible - values[completions.rows[places], None]
                    differences[:, places] += coefficients[:, None, None] * possible
            if completions is None:
                return lp, []
            rows, alternatives = completions.rows, []
            for cause_lp, difference in zip(lp, differences, strict=True):
                cause = Alternatives(rows, completions.weights, cause_lp[rows, None] + difference)
                cause_lp[rows] = cause.average(cause.lp)
                alternatives.append(cause)
        return lp, alternatives

    def forecast(self, table: Table, n: int) -> Forecast:
        lps, alternatives = self.linear_predictors(table, n)
        return Forecast.of(list(lps), alternatives, self.baseline, self.link)

    def pruned(self) -> Self:
        """Without the columns that a penalty removed, so that new patients don't need them."""
        kept = np.flatnonzero(self.equations[:, 1:].any(axis=0))
        design = self.design.only(kept)
        means = {n: eq for n, eq in self.conditional_means.items() if n in design.inputs}
        imputation = self.imputation.needed_for(design.inputs)
        model = replace(self, design=design, imputation=imputation, conditional_means=means)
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
