"""Refuse follow-up that is not one stretch of time from the moment of prediction."""

import re

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.config.spec import Cleaning
from heldout.data.doubts import quoted
from heldout.data.repeats import witness_columns
from heldout.data.variables import Variables
from heldout.errors import UserError

_ENTRY = re.compile(
    r"t?start|begin|enter|entry|t0|time[\W_]?[01]|(start|entry)[\W_]?(time|age|day|month|year)s?"
    r"|(time|age)[\W_]?(at[\W_]?)?(start|entry)",
    re.IGNORECASE,
)
# With fewer pairs of rows, chance could put them all in order.
_FEWEST_PAIRS = 15
_ADVICE = (
    "Time-varying predictors and recurrent events are outside heldout. Keep one row a patient, "
    "with the predictors as they were at the start, and the time to the first event; "
    "data.exclude can remove the others."
)


def refuse_other_shapes(
    variables: Variables, spec: Cleaning, eligible: Flags, patient: str | None
) -> None:
    """`patient` names the column that says, or seems to say, whose each row is."""
    if spec.timing is None or variables[spec.timing.column].levels is not None:
        return
    time, status = variables[spec.timing.column].values, variables[spec.outcome].values
    rows, own = (
        np.flatnonzero(eligible & ~np.isnan(time + status)),
        variables.sources(spec.responses),
    )
    if patient and len(rows):
        ids = variables.identifiers(patient).values
        order = rows[np.lexsort((time[rows], ids[rows]))]
        same = ids[order[1:]] == ids[order[:-1]]
        earlier, later = order[:-1][same], order[1:][same]
        if len(earlier) >= _FEWEST_PAIRS:
            why = _by_outcome(time, status, rows, earlier, later)
            if why := why or _by_a_column(variables, spec.outcome, own, time, earlier, later):
                raise UserError(f"rows with the same '{patient}' {why}. {_ADVICE}")
    for name in filter(_ENTRY.fullmatch, variables.raw.columns):
        column = variables.glance(name)
        if name in own or variables.rule(name).type or not column or column.levels is not None:
            continue
        start = column.values[rows]
        if (start > 0).any() and ((start >= 0) & (start <= time[rows])).mean() > 0.95:
            raise UserError(
                f"column '{name}' looks like the time at which each row came under observation. "
                "Delayed entry and time-varying predictors are outside heldout. Derive the time "
                f"since entry or, if it is something else, write `{quoted(name)}: "
                "{type: numeric}` under data.columns."
            )


def _by_outcome(time: Floats, status: Floats, rows: Ints, earlier: Ints, later: Ints) -> str:
    """Two eyes of a patient may leave together, or in any order. Successive rows do neither."""
    repeated = (time[earlier] == time[later]) & (status[earlier] == status[later])
    if all(repeated[status[earlier] == value].mean() > 0.95 for value in set(status[earlier])):
        several = len(set(status[earlier])) > 1 and repeated.sum() >= 0.2 * len(rows)
        return "repeat one outcome, as visits do" if several else ""
    endings = status[np.setdiff1d(rows, earlier)]
    is_uniform = np.ptp(status[earlier]) == 0 and (endings != status[earlier[0]]).mean() > 0.2
    if is_uniform and (time[earlier] < time[later]).mean() > 0.95:
        return "all end alike but for the last, as successive periods or episodes do"
    return ""


def _by_a_column(
    variables: Variables, outcome: str, own: set[str], time: Floats, earlier: Ints, later: Ints
) -> str:
    for name, column in witness_columns(variables, outcome).items():
        if name in own or column.levels is not None:
            continue
        follows = (column.values[later] == time[earlier]) & (time[earlier] > 0)
        rises = (column.values[later] - column.values[earlier])[time[later] > time[earlier]]
        # A row number rises too, in a file that is sorted by time.
        may_count = len(column.present()) < len(time) / 2 and len(rises) >= _FEWEST_PAIRS
        if follows.mean() > 0.9 or (may_count and (rises > 0).mean() > 0.98):
            return f"are successive periods or episodes, in the order of '{name}'"
    return ""
