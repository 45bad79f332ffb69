"""Multiple imputation of training rows by chained equations, with the outcome (van Buuren 2018).

Each missing value is taken from one of five rows whose predicted value is nearest, under
coefficients drawn from their posterior. A factor is drawn so one level at a time.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.arrays import Flags, Floats, Ints, in_order
from heldout.model.impute import Feature, Imputation, feature_values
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


def _donors(fitted: Floats, weights: Floats, target: Floats, random: _Random) -> Ints:
    """For each prediction in `target`, the observed row that lends it its value."""
    span = np.ptp(fitted) or 1
    # Rows with the same prediction come in a random order, and are entered at a random place.
    order, _ = in_order(fitted + 1e-9 * span * random.uniform(len(fitted)))
    ordered, donors = fitted[order], np.empty(len(target), np.intp)
    turn, target = in_order(target)  # searches are several times quicker in order
    above = np.searchsorted(ordered, target).clip(0, len(fitted) - 1)
    below = np.maximum(above - 1, 0)
    nearest = ordered[np.where(target - ordered[below] < ordered[above] - target, below, above)]
    first, end = np.searchsorted(ordered, [nearest - 2e-9 * span, nearest + 2e-9 * span])
    spare = np.maximum(_DONORS - (end - first), 0)
    first, end = np.maximum(first - spare // 2, 0), np.minimum(end + (spare + 1) // 2, len(fitted))
    reached = np.append(0, np.cumsum(weights[order]))
    place = reached[first] + random.uniform(len(target))[turn] * (reached[end] - reached[first])
    donors[turn] = order[(np.searchsorted(reached, place, side="right") - 1).clip(first, end - 1)]
    return donors


class _Chain:
    def __init__(self, table: Table, helpers: Imputation, outcome: Floats, weights: Floats) -> None:
        """`outcome` has a column for each row with weight."""
        rows = np.flatnonzero(weights > 0)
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
        # Of all rows. It is kept up to date, as each regression needs nearly the same.
        self.products = gram(self.x, self.weights)

    def _places(self, features: list[Feature]) -> list[int]:
        return [*map(self.features.index, features), *range(len(self.features), len(self.x))]

    def _matched(
        self, places: list[int], y: Floats, among: Flags, wanting: Ints, random: _Random
    ) -> Floats:
        """Regress `y` on some columns among some rows, which then lend it to the rows `wanting`."""
        rows, others = np.flatnonzero(among), np.flatnonzero(~among)
        fewer = others if len(others) < len(rows) else rows
        products = gram(self.x[:, fewer][places], self.weights[fewer])
        if fewer is others:
            products = self.products[np.ix_(places, places)] - products
        weights, centred = self.weights[rows], np.where(among, y - y[rows].mean(), 0)
        products[np.diag_indices(len(places))] += _RIDGE * weights.sum()
        root, beta = np.linalg.inv(np.linalg.cholesky(products)), np.zeros(len(self.x))
        beta[places] = root.T @ (root @ (self.x @ (self.weights * centred))[places])
        fitted, df = (beta @ self.x)[rows], max(len(rows) - len(places), 1)
        # Wilson and Hilferty's cube stands in for a chi-square.
        chi2 = df * max(1 - 2 / (9 * df) + random.normal(1)[0] * (2 / (9 * df)) ** 0.5, 0.1) ** 3
        sd = np.sqrt(weights @ (centred[rows] - fitted) ** 2 / chi2)
        beta[places] += sd * root.T @ random.normal(len(places))
        return y[rows[_donors(fitted, weights, beta @ self.x[:, wanting], random)]]

    def _drawn(self, name: str, random: _Random) -> Floats:
        y, observed, equation = self.table[name].values, ~self.gaps[name], self.equations[name]
        places, wanting = self._places(equation.helpers), np.flatnonzero(~observed)
        if equation.levels is None:
            return self._matched(places, y, observed, wanting, random)
        *earlier, last = np.unique(y[observed])
        found, waiting = np.full(len(wanting), last), np.arange(len(wanting))
        for level in earlier:
            if len(waiting):
                is_level = 1.0 * (y == level)
                lent = self._matched(places, is_level, y >= level, wanting[waiting], random)
                found[waiting[lent == 1]] = level
                waiting = waiting[lent == 0]
        return found

    def sweep(self, random: _Random) -> Draw:
        draw = {}
        for name, gaps in self.gaps.items():
            draw[name] = self._drawn(name, random)
            filled = {name: self.table[name].holding(draw[name])}
            for j, feature in enumerate(self.features):
                if feature[0] == name:
                    values = feature_values(filled, feature)
                    self.x[j, gaps] = (values - self.centres[j]) / self.scales[j]
                    self.products[j] = self.products[:, j] = self.x @ (self.x[j] * self.weights)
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
