"""Sampling weights: from a column, or from the population's event rate."""

import numpy as np

from heldout.arrays import Flags, Floats, Responses
from heldout.data.variables import Variables
from heldout.errors import UserError
from heldout.outcomes import Outcome


def from_column(variables: Variables, name: str, eligible: Flags) -> Floats | None:
    """A cohort without the column is taken for a plain sample."""
    if not variables.developing and not variables.sources([name], leaves=True) <= set(variables):
        variables.raw.guess(f"It has no column '{name}', so every row has the same weight.")
        return None
    column = variables[name]
    if column.levels is not None:
        raise UserError(f"data.weights: column '{name}' holds no numbers.")
    if (bad := eligible & ~(np.isfinite(column.values) & (column.values >= 0))).any():
        row = int(np.argmax(bad))
        value = "missing" if np.isnan(column.values[row]) else f"{column.values[row]:g}"
        raise UserError(
            f"data.weights: '{name}' is {value} at {variables.raw.place(row)}. Each row needs a "
            "weight of 0 or more. Correct it, or exclude such rows."
        )
    return column.values


def for_prevalence(outcome: Outcome, y: Responses, prevalence: float) -> Floats:
    events = outcome.events(y)
    if events is None:
        raise UserError(f"a prevalence is not for a {outcome.kind} outcome. Use data.weights.")
    return np.where(events, prevalence / events.mean(), (1 - prevalence) / (1 - events.mean()))
