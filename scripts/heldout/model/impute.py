"""Regression imputation, learnt on training rows and without the outcome.

Each predictor is regressed on the model's other predictors, over the rows where it is observed.
A missing value among those others stands at its mean, in training as in prediction. A number is
kept within its training range. A factor gets a probability for each level, and each column of the
design takes its mean under those: filling in the likeliest level would bias the coefficients.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.standardise import gram
from heldout.table import Column, Completed, Table

_MOST_HELPERS = 50
_ROWS_PER_HELPER = 10
_LARGEST_GRAM = 500

# A variable, and the level (or the value, for factor(x)) whose indicator this is, if any.
Feature = tuple[str, str | float | None]

_NO_LEVELS: list[Any] = [None]


@dataclass(frozen=True)
class Equation:
    """One score for a number, or one for each of `levels`: intercept + slopes × centred helpers."""

    helpers: list[Feature]
    centres: list[float]
    intercepts: list[float]
    slopes: list[list[float]]
    levels: list[str | float] | None
    limits: list[float]
    # As models of format version 1 did: the level with the highest score gets all the probability.
    likeliest: bool = False


Imputation = dict[str, Equation]


def feature_values(
    table: Table, feature: Feature, rows: np.ndarray | slice = slice(None)
) -> Floats:
    name, level = feature
    values = table[name].values[rows]
    if level is None:
        return values
    wanted = table[name].position(level) if isinstance(level, str) else level
    return np.where(np.isnan(values), np.nan, values == wanted)


def _levels(column: Column, as_factor: bool) -> list[str | float] | None:
    if column.levels is not None:
        return list(column.levels)
    return column.present().tolist() if as_factor else None


def _standardised(
    table: Table, features: list[Feature], rows: Ints, weights: Floats
) -> tuple[Floats, Floats, Floats, list[Ints]]:
    """The intercept and the features, with gaps at 0; and each one's centre, spread and gaps."""
    z, total = np.empty((1 + len(features), len(rows))), weights.sum()
    gaps: list[Ints] = []
    centres, spread = np.zeros(len(z)), np.zeros(len(z))
    for j, own in enumerate(z):
        own[:] = feature_values(table, features[j - 1], rows) if j else 1
        gaps.append(missing := np.flatnonzero(np.isnan(own)))
        own[missing] = 0
        centres[j] = own @ weights / max(total - weights[missing].sum(), 1)
        own -= centres[j] if j else 0
        own[missing] = 0
        size = np.sqrt((own * weights) @ own)
        spread[j] = size if size > 1e-12 * abs(centres[j]) else np.inf
        own *= 1 / spread[j]
    return z, centres, spread, gaps


def learn_imputation(
    table: Table, names: list[str], targets: list[str], factors: set[str], weights: Floats
) -> Imputation:
    """An equation for each of `targets`. `factors` are numbers that the model treats as levels."""
    levels = {name: _levels(table[name], name in factors) for name in names}
    features: list[Feature] = [(n, level) for n in names for level in levels[n] or _NO_LEVELS]
    rows = np.flatnonzero(weights > 0)
    weights = weights[rows]
    z, centres, spread, gaps = _standardised(table, features, rows, weights)
    products = gram(z, weights) if len(z) <= _LARGEST_GRAM else None
    owner = np.array(["", *(name for name, _ in features)])
    # The intercept and a variable's first level are never chosen: the other levels say as much.
    can_help = np.array(
        [False, *(level is None or level != (levels[n] or [])[0] for n, level in features)]
    )

    imputation = {}
    for name in targets:
        own = np.flatnonzero(owner == name)
        missing = gaps[own[0]]
        related = products[own] if products is not None else (z[own] * weights) @ z.T
        strength = np.round(np.abs(related).max(axis=0), 12) * (can_help & (owner != name))
        most = min(_MOST_HELPERS, int(weights.sum() - weights[missing].sum()) // _ROWS_PER_HELPER)
        helpers = np.sort(np.argsort(-strength, kind="stable")[: min(most, (strength > 0).sum())])
        used = np.append(0, helpers)
        left = products[used][:, used] if products is not None else gram(z[used], weights)
        left = left - gram(z.take(missing, axis=1)[used], weights[missing])
        fitted = np.linalg.lstsq(left, related[:, used].T, rcond=1e-10)[0].T
        fitted *= np.where(np.isinf(spread[own]), 0, spread[own])[:, None] / spread[used]
        trained = table[name].values[rows]
        limits = [np.fmin.reduce(trained), np.fmax.reduce(trained)]
        imputation[name] = Equation(
            helpers=[features[j - 1] for j in helpers],
            centres=centres[helpers].tolist(),
            intercepts=(centres[own] + fitted[:, 0]).tolist(),
            slopes=fitted[:, 1:].tolist(),
            levels=levels[name],
            # With nothing observed in training, 1 is a value that every function accepts.
            limits=limits if len(missing) < len(rows) else [1.0, 1.0],
        )
    return imputation


def impute(imputation: Imputation, table: Table) -> Table:
    completed = dict(table)
    for name, equation in imputation.items():
        gaps = np.isnan(table[name].values)
        if len(rows := np.flatnonzero(gaps)):
            helpers = np.array([feature_values(table, helper, rows) for helper in equation.helpers])
            centred = helpers.reshape(-1, len(rows))
            centred -= np.array(equation.centres)[:, None]
            centred[np.isnan(centred)] = 0
            scores = np.array(equation.slopes) @ centred
            scores += np.array(equation.intercepts)[:, None]
            completed[name] = _completed(table[name], gaps, equation, scores)
    return completed


def _completed(column: Column, gaps: Flags, equation: Equation, scores: Floats) -> Completed:
    values, levels, codes = column.values.copy(), column.levels, column.codes
    if equation.levels is None:
        values[gaps] = scores[0].clip(min(equation.limits), max(equation.limits))
        return Completed(values, levels, codes, column.label, imputed=gaps)
    options = np.array(equation.levels)
    if levels is not None:
        if absent := [level for level in options.tolist() if column.position(str(level)) is None]:
            column = Column(values, (*levels, *map(str, absent)), None, column.label)
        options = np.array([column.position(str(level)) for level in equation.levels], float)
    values[gaps] = options[scores.argmax(axis=0)]
    known = Completed(values, column.levels, column.codes, column.label, imputed=gaps)
    if equation.likeliest:
        return known
    chances = scores.clip(1e-300, 1)
    return replace(known, options=options, probabilities=chances / chances.sum(axis=0))
