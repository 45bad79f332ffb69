"""Multiple imputation of training rows by chained equations, with the outcome (van Buuren 2018).

Each missing value is taken from one of five rows whose predicted value is nearest, under
coefficients drawn from their posterior. A factor is drawn so one level at a time.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.model.impute import Equation, Feature, Imputation, feature_values
from heldout.solvers.standardise import gram
from heldout.streams import Purpose, Stream, uniforms
from heldout.table import Completed, Table

# For each incomplete column, a value for each of its missing training rows.
Draw = dict[str, Floats]
_DONORS, _BURN_IN = 5, 5
_RIDGE = 1e-5


class _Random:
    """Each call takes the next stream of its own, so that no draw depends on NumPy's version."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.calls = (*stream, Purpose.IMPUTATION), 0
        self.unused: Floats = np.empty(0)

    def uniform(self, count: int) -> Floats:
        if count > len(self.unused):
            self.calls += 1
            self.unused = uniforms((*self.stream, self.calls), max(count, 20_000))
        taken, self.unused = self.unused[:count], self.unused[count:]
        return taken

    def normal(self, count: int) -> Floats:
        """Box and Muller's."""
        radius = np.sqrt(-2 * np.log1p(-self.uniform(count)))
        return radius * np.cos(2 * np.pi * self.uniform(count))


def _donors(x: Floats, y: Floats, weights: Floats, wanting: Floats, random: _Random) -> Ints:
    """For each column of `wanting`, the observed row (a column of `x`) that lends it its value."""
    products = gram(x, weights)
    products[np.diag_indices(len(x))] += _RIDGE * weights.sum()
    root = np.linalg.inv(np.linalg.cholesky(products))
    beta = root.T @ (root @ (x @ (weights * y)))
    fitted, df = beta @ x, max(len(y) - len(x), 1)
    # Wilson and Hilferty's cube stands in for a chi-square.
    chi2 = df * max(1 - 2 / (9 * df) + random.normal(1)[0] * (2 / (9 * df)) ** 0.5, 0.1) ** 3
    drawn = beta + np.sqrt(weights @ (y - fitted) ** 2 / chi2) * root.T @ random.normal(len(x))
    # Rows with the same prediction come in a random order, and are entered at a random place.
    order = np.argsort(fitted + 1e-9 * (np.ptp(fitted) or 1) * random.uniform(len(y)))
    ordered, target = fitted[order], drawn @ wanting
    above = np.searchsorted(ordered, target).clip(0, len(y) - 1)
    below = np.maximum(above - 1, 0)
    nearest = ordered[np.where(target - ordered[below] < ordered[above] - target, below, above)]
    reach = 2e-9 * (np.ptp(fitted) or 1)
    first, end = np.searchsorted(ordered, [nearest - reach, nearest + reach])
    spare = np.maximum(_DONORS - (end - first), 0)
    first, end = np.maximum(first - spare // 2, 0), np.minimum(end + (spare + 1) // 2, len(y))
    reached = np.append(0, np.cumsum(weights[order]))
    place = reached[first] + random.uniform(len(target)) * (reached[end] - reached[first])
    return order[(np.searchsorted(reached, place, side="right") - 1).clip(first, end - 1)]


def _drawn(
    x: Floats, y: Floats, weights: Floats, wanting: Floats, equation: Equation, random: _Random
) -> Floats:
    if equation.levels is None:
        return y[_donors(x, (y - y.mean()), weights, wanting, random)]
    *earlier, last = np.unique(y)
    found, waiting = np.full(wanting.shape[1], last), np.arange(wanting.shape[1])
    for level in earlier:
        if len(waiting):
            among = y >= level
            is_level = 1.0 * (y[among] == level)
            donors = _donors(x[:, among], is_level, weights[among], wanting[:, waiting], random)
            found[waiting[is_level[donors] == 1]] = level
            waiting = waiting[is_level[donors] == 0]
    return found


class _Chain:
    def __init__(self, table: Table, helpers: Imputation, outcome: Floats, weights: Floats) -> None:
        """`outcome` has a column for each row with weight."""
        rows = np.flatnonzero(weights)
        self.weights = weights[rows] / weights[rows].mean()
        names = {*helpers, *(name for own in helpers.values() for name, _ in own.helpers)}
        self.table = {name: table[name].take(rows) for name in names}
        gaps = {name: np.isnan(self.table[name].values) for name in helpers}
        self.gaps = {name: own for name, own in gaps.items() if 0 < own.sum() < len(rows)}
        self.equations = {name: helpers[name] for name in self.gaps}
        self.features = list(
            dict.fromkeys(f for own in self.equations.values() for f in own.helpers)
        )
        x = np.array([*(feature_values(self.table, f) for f in self.features), *outcome])
        self.centres, self.scales = np.nanmean(x, axis=1), np.nanstd(x, axis=1)
        self.scales[self.scales == 0] = 1
        x = np.nan_to_num((x - self.centres[:, None]) / self.scales[:, None])
        self.x = np.vstack([x, np.ones(len(rows))])

    def _places(self, features: list[Feature]) -> list[int]:
        return [*map(self.features.index, features), *range(len(self.features), len(self.x))]

    def sweep(self, random: _Random) -> Draw:
        draw = {}
        for name, gaps in self.gaps.items():
            column, equation = self.table[name], self.equations[name]
            x = self.x[self._places(equation.helpers)]
            observed = x[:, ~gaps], column.values[~gaps], self.weights[~gaps]
            draw[name] = _drawn(*observed, x[:, gaps], equation, random)
            filled = {name: replace(column, values=draw[name])}
            for j, feature in enumerate(self.features):
                if feature[0] == name:
                    self.x[j, gaps] = (
                        feature_values(filled, feature) - self.centres[j]
                    ) / self.scales[j]
        return draw


def draws(
    table: Table,
    helpers: Imputation,
    outcome: Floats,
    weights: Floats,
    stream: Stream,
    spacing: int,
) -> Iterator[Draw]:
    """From one chain, every `spacing` sweeps. Each column is regressed on its `helpers`."""
    chain, random = _Chain(table, helpers, outcome, weights), _Random(stream)
    for _ in range(_BURN_IN - spacing):
        chain.sweep(random)
    while True:
        yield [chain.sweep(random) for _ in range(spacing)][-1]


def filled_in(table: Table, draw: Draw, weights: Floats) -> Table:
    """A table that was imputed once, with the drawn values in its training rows."""
    filled = dict(table)
    for name, drawn in draw.items():
        column = table[name]
        assert isinstance(column, Completed)
        values = column.values.copy()
        values[column.imputed & (weights > 0)] = drawn
        filled[name] = replace(column, values=values, options=None, probabilities=None)
    return filled
