"""How model files of formats 1 and 2 fill in a missing value. No new model does it this way.

A number gets its conditional mean from a linear regression on the other predictors, in which a
missing predictor is replaced by its mean. A factor gets a probability for each level.
"""

from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.table import Column, Completed, Table

# A variable, and the level (or the value, for factor(x)) whose indicator this is, if any.
Feature = tuple[str, str | float | None]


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


ConditionalMeans = dict[str, Equation]


def _feature_values(table: Table, feature: Feature, rows: np.ndarray) -> Floats:
    name, level = feature
    values = table[name].values[rows]
    if level is None:
        return values
    wanted = table[name].position(level) if isinstance(level, str) else level
    return np.where(np.isnan(values), np.nan, values == wanted)


def with_conditional_means(equations: ConditionalMeans, table: Table) -> Table:
    """Return the table with the missing values of each equation's predictor filled in."""
    completed = dict(table)
    for name, equation in equations.items():
        gaps = np.isnan(table[name].values)
        if len(rows := np.flatnonzero(gaps)):
            helpers = np.array(
                [_feature_values(table, helper, rows) for helper in equation.helpers]
            )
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
        column = column.including(options.tolist())
        options = np.array([column.position(str(level)) for level in equation.levels], float)
    values[gaps] = options[scores.argmax(axis=0)]
    known = Completed(values, column.levels, column.codes, column.label, imputed=gaps)
    if equation.likeliest:
        return known
    chances = scores.clip(1e-300, 1)
    return replace(known, options=options, probabilities=chances / chances.sum(axis=0))
