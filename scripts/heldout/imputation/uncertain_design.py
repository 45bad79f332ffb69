"""A design matrix whose incomplete rows have a value for each of their completions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.formula.syntax import Node
from heldout.imputation.completions import Completions


@dataclass(frozen=True)
class Alternatives:
    """The linear predictor of each of m incomplete rows, under each of its k completions."""

    # Shape (m,).
    rows: Ints
    # Both of shape (m, k). A row's weights sum to 1.
    weights: Floats
    lp: Floats

    def average(self, values: Floats) -> Floats:
        """Return the weighted mean of values of shape (..., m, k) over the completions."""
        return np.einsum("...ik,ik->...i", values, self.weights)

    @property
    def variance(self) -> Floats:
        """Of each row's linear predictor over its completions, shape (m,)."""
        return self.average((self.lp - self.average(self.lp)[:, None]) ** 2)

    def take(self, rows: Flags | Ints, n: int) -> Self:
        """Return those of some of the n rows, numbered as in that selection."""
        places = np.full(n, -1)
        places[self.rows] = np.arange(len(self.rows))
        places = places[rows]
        selected = np.flatnonzero(places >= 0)
        kept = places[selected]
        return replace(self, rows=selected, weights=self.weights[kept], lp=self.lp[kept])


class Varying(NamedTuple):
    """A column of the design, at the places among the incomplete rows where it is unknown."""

    column: int
    places: Ints
    # Shape (places, k).
    values: Floats


@dataclass(frozen=True)
class UncertainDesign:
    # Shape (columns, n), with the unknown entries at 0.
    known: Floats
    # As in `Alternatives`.
    rows: Ints
    weights: Floats
    varying: list[Varying]

    @classmethod
    def of(cls, columns: Sequence[Node], x: Floats, completions: Completions) -> Self:
        """`x` has the values of the columns in all rows. Those that were imputed are ignored."""
        known, varying = x.copy(), []
        for column, node in enumerate(columns):
            if unknown := completions.evaluate(node):
                varying.append(Varying(column, *unknown))
                known[column, completions.rows[unknown[0]]] = 0
        return cls(known, completions.rows, completions.weights, varying)

    @classmethod
    def of_predictor(cls, lp: Floats, alternatives: Alternatives) -> Self:
        """Return the design whose only column is a model's linear predictor, of shape (n,)."""
        known, rows = lp[None].copy(), alternatives.rows
        known[0, rows] = 0
        varying = [Varying(0, np.arange(len(rows)), alternatives.lp)]
        return cls(known, rows, alternatives.weights, varying)

    def averaged(self, weights: Floats) -> Floats:
        """Return the design, shape (columns, n), averaged under weights of shape (m, k)."""
        x = self.known.copy()
        for column, places, values in self.varying:
            x[column, self.rows[places]] = np.einsum("ik,ik->i", values, weights[places])
        return x

    def picked(self, choices: Ints) -> Floats:
        """Return the design, shape (columns, n), in one completion of each incomplete row."""
        x = self.known.copy()
        for column, places, values in self.varying:
            x[column, self.rows[places]] = values[np.arange(len(places)), choices[places]]
        return x

    def predictors(self, coefficients: Floats) -> tuple[Floats, Alternatives]:
        """Return the mean linear predictor of every row, shape (n,), and the alternatives.

        The coefficients start with the intercept.
        """
        lp = coefficients[0] + coefficients[1:] @ self.known
        each = np.repeat(lp[self.rows, None], self.weights.shape[1], axis=1)
        for column, places, values in self.varying:
            if coefficients[1 + column]:
                each[places] += coefficients[1 + column] * values
        alternatives = Alternatives(self.rows, self.weights, each)
        lp[self.rows] = alternatives.average(each)
        return lp, alternatives
