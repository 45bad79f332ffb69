"""Check that dropping the rows with missing predictors does not remove a whole group."""

from collections.abc import Mapping

import numpy as np

from heldout.arrays import Flags
from heldout.errors import UserError, listing
from heldout.table import Table


def refuse_lost_group(
    predictors: Table, missing: Mapping[str, Flags], dropped: Flags, kept: Flags
) -> None:
    """Stop with the cause if a predictor has one value left, as sex has if only women have parity.

    `missing` marks the rows that lack each incomplete predictor. The loss of a rare value is no
    stop here, since a penalised model can do without it.
    """
    for name, column in predictors.items():
        remaining = column.values[kept]
        if (remaining != remaining[0]).any():
            continue
        lost = dropped & (column.values != remaining[0]) & ~np.isnan(column.values)
        if lost.sum() < max(5, 0.05 * (dropped | kept).sum()):
            continue
        causes = [other for other, lacks in missing.items() if lacks[lost].all()]
        causes = causes or [other for other, lacks in missing.items() if lacks[lost].any()]
        raise UserError(
            f"'{name}' is {column.text(remaining[0])} in every row that is left, because `missing: "
            f"drop` removed all {lost.sum():,} rows with another value: they lack "
            f"{listing(causes, 4)}. Take what they lack out of the formula, or give it a value for "
            f"them under data.derive. To model only the rows that are left, exclude the others and "
            f"take '{name}' out of the formula."
        )
