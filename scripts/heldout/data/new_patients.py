"""Find codes for missing in a file of new patients, for which no config can declare them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from heldout.data.codes import is_code_beyond, placeholder_dates
from heldout.data.follow_up import holds_dates
from heldout.data.variables import Variables


def coded_cells(
    variables: Variables, ranges: Mapping[str, Sequence[float]]
) -> Iterator[tuple[int, str]]:
    """Yield the row and a remark for each suspected code in the columns that have been read.

    `ranges` holds each numeric column's smallest and largest value in the development data.
    """
    for name, column in variables.from_file.items():
        if holds_dates(column):
            texts = set(placeholder_dates(column))
            codes = [value for value in column.present() if column.text(value) in texts]
        elif column.levels is None and name in ranges:
            low, high = ranges[name]
            outside = np.unique(column.values[(column.values < low) | (column.values > high)])
            codes = [value for value in outside.tolist() if is_code_beyond(value, low, high)]
        else:
            continue
        for row in np.flatnonzero(np.isin(column.values, codes)).tolist():
            cell = column.text(column.values[row])
            yield row, f"{name}: {cell} looks like a code for missing; if it is, empty the cell"
