"""A model as points: a scale for each predictor, and one from their total to the prediction."""

import numpy as np

from heldout.arrays import Floats, round_values
from heldout.formula.syntax import names_in
from heldout.model.fitted import Model
from heldout.model.forecast import Forecast
from heldout.model.made_up import MadeUp
from heldout.outcomes import Outcome
from heldout.tables import Tables

_MOST_PREDICTORS, _MOST_LEVELS = 14, 12
LIMITS = f"2 to {_MOST_PREDICTORS} predictors of up to {_MOST_LEVELS} levels"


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


def obstacle(model: Model) -> str:
    """Why no points could stand for it, if that is so. It completes "It has no nomogram, as"."""
    if model.competing is not None:
        return "its risk depends on two linear predictors"
    if any(len(names_in(value)) != 1 for value in model.design.values):
        return "the points for one predictor would depend on another"
    return ""


def nomogram(made_up: MadeUp, outcome: Outcome) -> Tables:
    model, names, tables = made_up.model, made_up.used, Tables()
    if not 1 < len(names) <= _MOST_PREDICTORS or obstacle(model):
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
