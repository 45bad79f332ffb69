"""Gather the columns that censoring may depend on. All of them must be known at the start."""

import numpy as np

from heldout.config.spec import Cleaning
from heldout.data.profile import could_be_centre
from heldout.data.repeats import is_named_like_centre
from heldout.data.variables import Variables
from heldout.dates import are_dates
from heldout.errors import UserError, concerning
from heldout.sample import Sample
from heldout.table import Column, Table


def censoring_columns(variables: Variables, spec: Cleaning, sample: Sample) -> Table:
    """Return the columns that `data.censoring` names or, if it is absent, the candidates.

    Those are the columns that the analysis uses, and any other that holds the centre.
    """
    if spec.timing is None:
        return {}
    centre, named, kept = spec.roles.get("centre"), spec.timing.censoring, sample.row - 1
    if named is None:
        columns = dict(sample.table)
        for name in filter(is_named_like_centre, variables.raw.columns):
            column = variables.glance(name)
            if column and _is_known_centre(name, column.take(kept), sample):
                columns[name] = column.take(kept).categorical()
        if centre and centre in variables.raw.columns and (column := variables.glance(centre)):
            columns[centre] = column.take(kept).categorical()
        return columns
    columns = {}
    with concerning("data.censoring"):
        for name in named:
            if not variables.sources([name]).isdisjoint(spec.responses):
                raise UserError(f"'{name}' is the outcome or its time, or is derived from one.")
            if variables.developing or variables.sources([name], leaves=True) <= set(variables):
                column = _read(variables, name).take(kept)
                is_centre = name == centre or is_named_like_centre(name)
                columns[name] = column.categorical() if is_centre else column
            else:
                variables.raw.guess(f"It has no column '{name}' for censoring to depend on.")
    return columns


def _is_known_centre(name: str, column: Column, sample: Sample) -> bool:
    """Whether a column named like a centre is one. The site of a relapse, for instance, is not.

    That is missing or "none" for everyone without the event, whereas a large centre has events.
    """
    if np.isnan(column.values).any() or not could_be_centre(name, column):
        return False
    values, counts = np.unique(column.values, return_counts=True)
    events = np.asarray(sample.outcome.events(sample.y))[column.values == values[counts.argmax()]]
    return bool(events.any() and not events.all())


def _read(variables: Variables, name: str) -> Column:
    """Return a column, with any dates as day numbers."""
    column = variables[name]
    return variables.dates(name, None) if column.levels and are_dates(column.levels) else column
