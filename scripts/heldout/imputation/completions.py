"""Complete each incomplete row in several ways, over which its prediction is then averaged.

Filling in one value, such as the conditional mean, gives the wrong risk: the mean of a risk is not
the risk at the mean.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.formula.expected import expected
from heldout.formula.syntax import Node, names_in
from heldout.imputation.joint import Block, Imputation, features_of
from heldout.imputation.points import Points
from heldout.table import Column, Completed, Table


@dataclass(frozen=True)
class Completions:
    """k completions of each of the m incomplete rows of a table."""

    table: Table
    # The incomplete rows, shape (m,), and the probability of each completion, shape (m, k).
    rows: Ints
    weights: Floats
    # For each incomplete predictor: the places among `rows` where it is missing, and the values
    # that were drawn there, shape (places, k).
    places: dict[str, Ints]
    values: dict[str, Floats]

    def picked(self, choices: Ints) -> dict[str, Floats]:
        """Return each predictor's values in one completion of each row, given as shape (m,)."""
        return {
            name: self.values[name][np.arange(len(places)), choices[places]]
            for name, places in self.places.items()
        }

    def filled_in(self, values: dict[str, Floats]) -> Table:
        """Return the table with one value in the place of each missing one."""
        table = dict(self.table)
        for name, places in self.places.items():
            column, rows = table[name], self.rows[places]
            filled, imputed = column.values.copy(), np.zeros(len(column.values), bool)
            filled[rows], imputed[rows] = values[name], True
            table[name] = _completed(column, filled, imputed)
        return table

    def representative(self) -> Table:
        """Return the table with one completion of each row, so that its quantiles are right."""
        return self.filled_in(self.picked(self.rows % self.weights.shape[1]))

    def evaluate(self, node: Node) -> tuple[Ints, Floats] | None:
        """Return the places among `rows` where an expression needs a missing value, and its value
        in each completion there, shape (places, k). Returns None if there is no such place.
        """
        names = names_in(node)
        incomplete = [name for name in names if name in self.places]
        if not incomplete:
            return None
        if node.op == "name" and self.table[node.value].levels is None:
            return self.places[node.value], self.values[node.value]
        affected = np.zeros(len(self.rows), bool)
        for name in incomplete:
            affected[self.places[name]] = True
        places, count = np.flatnonzero(affected), self.weights.shape[1]
        repeated = np.repeat(self.rows[places], count)
        stacked = {name: self.table[name].take(repeated) for name in names}
        for name in incomplete:
            column = stacked[name]
            imputed = np.isnan(column.values)
            column.values[imputed] = self.values[name].ravel()
            stacked[name] = _completed(column, column.values, imputed)
        return places, expected(node, stacked, len(repeated)).reshape(-1, count)

    def with_first(self, values: dict[str, Floats]) -> Self:
        """Return these equally likely completions, with the first replaced by the given values."""
        replaced = {name: drawn.copy() for name, drawn in self.values.items()}
        for name, drawn in replaced.items():
            drawn[:, 0] = values[name]
        return replace(self, values=replaced)


def _completed(column: Column, values: Floats, imputed: Flags) -> Completed:
    return Completed(values, column.levels, column.codes, column.label, imputed=imputed)


def complete(
    imputation: Imputation,
    table: Table,
    among: Flags | None = None,
    random_points: Callable[[int], Points] | None = None,
    features: dict[int, Floats] | None = None,
) -> Completions | None:
    """Return the completions of a table's incomplete rows, or None if it has none.

    `among` limits them to some rows. They come from the model's own fixed points, unless
    `random_points` is given, which returns the points for a given number of missing values.
    `features` keeps each block's features for later calls with the same margins and the same rows.
    """
    features = {} if features is None else features
    gaps = {name: np.isnan(table[name].values) for name in imputation.targets}
    gaps = {name: flags if among is None else flags & among for name, flags in gaps.items()}
    gaps = {name: flags for name, flags in gaps.items() if flags.any()}
    if not gaps:
        return None
    rows = np.flatnonzero(np.logical_or.reduce(list(gaps.values())))
    places: dict[str, Ints] = {name: np.flatnonzero(flags[rows]) for name, flags in gaps.items()}
    count = sum(map(len, places.values()))
    points = random_points(count) if random_points else Points.fixed(imputation.points)
    table, weights = dict(table), np.ones((len(rows), points.normals.shape[1]))
    values: dict[str, Floats] = {}
    for i, block in enumerate(imputation.blocks):
        if targets := [name for name in block.targets if name in gaps]:
            for margin in block.margins:
                if margin.name in targets and table[margin.name].levels is not None:
                    table[margin.name] = table[margin.name].including(margin.values)
            used = np.flatnonzero(np.logical_or.reduce([gaps[name] for name in targets])[rows])
            first = block.first_point if points.is_quadrature else sum(map(len, values.values()))
            if i not in features:
                features[i] = features_of(block.margins, table, rows[used])
            drawn, block_weights = _draw(block, table, rows[used], features[i], points, first)
            values |= {name: drawn[name] for name in targets}
            weights[used] *= block_weights
    return Completions(table, rows, weights / weights.sum(axis=1, keepdims=True), places, values)


def _draw(
    block: Block, table: Table, rows: Ints, features: Floats, points: Points, first: int
) -> tuple[dict[str, Floats], Floats]:
    """Return the values drawn for each target of a block, and the weights, shape (rows, k)."""
    from heldout.imputation.kernels import draw_missing  # Numba takes half a second to import

    margins, completions = block.margins, points.normals.shape[1]
    missing = np.column_stack([np.isnan(table[margin.name].values[rows]) for margin in margins])
    is_target = np.isin([margin.name for margin in margins], block.targets)
    centred = features - np.array(block.means)[:, None]
    centred[np.isnan(centred)] = 0
    counts = missing.sum(axis=0) * is_target
    widths, sizes = np.array([[margin.width, len(margin.values)] for margin in margins]).T
    layout = np.column_stack(
        [
            _starts(widths),
            widths,
            _starts(sizes),
            np.cumsum(sizes) - 1,
            [margin.categorical for margin in margins],
            np.where(is_target, _starts(counts), -1),
        ]
    )
    classes = np.zeros((sizes.sum(), 4))
    for margin, start, size, count in zip(margins, _starts(sizes), sizes, counts, strict=True):
        if count:
            part = classes[start : start + size]
            part[:, 0], part[:, 1] = margin.positions(table[margin.name]), margin.shares
            if not margin.categorical:
                part[:, 2], part[:-1, 3] = margin.scores, margin.thresholds
    first_points = np.full(len(rows), first)
    if not points.is_quadrature:
        first_points += _starts(missing[:, is_target].sum(axis=1))
    drawn, weights = np.empty((counts.sum(), completions)), np.ones((len(rows), completions))
    draw_missing(
        missing,
        centred.T @ block.precision,
        block.precision,
        np.array(block.means, float),
        layout,
        classes,
        points.normals,
        points.uniforms,
        first_points,
        points.is_quadrature,
        drawn,
        weights,
    )
    parts = np.split(drawn, np.cumsum(counts)[:-1])
    return {margin.name: part for margin, part in zip(margins, parts, strict=True)}, weights


def _starts(sizes: Sequence[int] | Ints) -> Ints:
    """Return where each of some consecutive stretches starts."""
    return np.cumsum(sizes) - sizes
