"""Gather the columns that censoring may depend on. All of them must be known at the start."""

from heldout.arrays import Ints
from heldout.config.spec import Cleaning
from heldout.data.repeats import is_named_like_centre
from heldout.data.variables import Variables
from heldout.dates import are_dates
from heldout.errors import UserError, concerning
from heldout.table import Column, Table


def censoring_columns(variables: Variables, spec: Cleaning, table: Table, kept: Ints) -> Table:
    """Return the columns that `data.censoring` names or, if it is absent, the candidates.

    Those are the columns in the analysis's `table`, and any that names a centre. `kept` has the
    rows of the file that are analysed.
    """
    if spec.timing is None:
        return {}
    centre, named = spec.roles.get("centre"), spec.timing.censoring
    if named is None:
        columns = dict(table)
        for name in (name for name in variables if name == centre or is_named_like_centre(name)):
            column = variables.glance(name) if name in variables.raw.columns else table.get(name)
            columns |= {name: column.take(kept).categorical()} if column else {}
        after_the_start = variables.sources(spec.responses) - set(table)
        return {name: column for name, column in columns.items() if name not in after_the_start}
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


def _read(variables: Variables, name: str) -> Column:
    """Return a column, with any dates as day numbers."""
    column = variables[name]
    return variables.dates(name, None) if column.levels and are_dates(column.levels) else column
