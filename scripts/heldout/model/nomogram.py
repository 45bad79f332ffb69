"""A model as points: a scale for each predictor, and one from their total to the prediction."""

import numpy as np

from heldout.arrays import Floats, round_values
from heldout.formula.syntax import names_in
from heldout.model.fitted import Forecast
from heldout.model.made_up import MadeUp
from heldout.outcomes import Outcome
from heldout.tables import Tables

_MOST_PREDICTORS, _MOST_LEVELS = 14, 12


def _marks(made_up: MadeUp, name: str) -> Floats:
    column = made_up.table[name]
    if len(values := column.present()) <= 7 or name in made_up.model.levels:
        return values
    low, high = np.nanquantile(column.values, [0.01, 0.99])
    if low == high:
        return values[[0, -1]]
    ends = np.array([float(f"{end:.3g}") for end in (low, high)])
    between = round_values(low, high, 9)
    apart = np.abs(between - ends[:, None]).min(axis=0) > (high - low) / 25
    if low > 0 and 20 < high / low < 2000:  # skewed, and as a rule under a logarithm
        between = np.outer(10.0 ** (np.floor(np.log10(low)) + np.arange(5)), [1, 2, 5]).ravel()
        apart = (between > 1.2 * low) & (between < high / 1.2)
    return np.unique([*ends, *between[apart]])


def nomogram(made_up: MadeUp, outcome: Outcome) -> Tables:
    """Only where the points of one predictor depend on no other, and their total says all."""
    model, tables = made_up.model, Tables()
    adds_up = all(len(names_in(value)) == 1 for value in model.design.values)
    names = made_up.used
    if not adds_up or model.competing is not None or not 1 < len(names) <= _MOST_PREDICTORS:
        return tables
    marks = {name: _marks(made_up, name) for name in names}
    if not all(1 < len(own) <= _MOST_LEVELS for own in marks.values()):
        return tables
    parts = {
        n: made_up.rows(len(own), {n: own}, n) @ model.coefficients for n, own in marks.items()
    }
    if not all(np.isfinite(own).all() for own in parts.values()):
        return tables
    if not (per_point := max(np.ptp(own) for own in parts.values()) / 100):
        return tables
    for name, own in parts.items():
        texts = list(map(made_up.table[name].text, marks[name]))
        points = (own - own.min()) / per_point
        tables.add("nomogram", {"value": texts, "points": points}, predictor=name)
    least = model.coefficients[0] + sum(own.min() for own in parts.values())
    most = sum(np.ptp(own) for own in parts.values()) / per_point
    for horizon in outcome.horizons:
        start = Forecast(np.array([least]), None, model.baseline).at(horizon)[0]
        values = outcome.marks(*outcome.link.mean(start + np.array([0, most * per_point])))
        points = (outcome.link.link(values) - start) / per_point
        columns = {"value": [f"{value:g}" for value in values], "points": points, "of_total": most}
        tables.add("nomogram", columns, predictor="", by=horizon)
    return tables
