"""Recognise what comes with a file that has a row for each form or visit, as REDCap exports."""

import re

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.data.variables import Variables
from heldout.errors import UserError, listing

COUNTS_ROWS = "it only numbers each patient's rows"
ON_OTHER_ROWS = (
    "filled in only on rows that have no outcome, as a baseline form is in a REDCap export. "
    "Copy each patient's value to all of their rows"
)
_ONCE_A_PATIENT = (
    "it is filled in on only one of each patient's rows. If it holds for them all, copy it to each"
)


def bookkeeping(name: str) -> str:
    """Return why a column that software adds to an export is no predictor, or an empty text."""
    if re.fullmatch(r"(?i)row[ ._]?names?|unnamed: ?0", name):
        return "it holds the row names that R or pandas wrote"
    is_added = name.casefold() in ("redcap_repeat_instance", "redcap_repeat_instrument")
    return "it is REDCap's record of which form a row comes from" if is_added else ""


def is_on_other_rows(values: Floats, with_outcome: Flags | Ints) -> bool:
    """Return whether the column has values, but none in a row with an outcome."""
    return bool(np.isnan(values[with_outcome]).all() and not np.isnan(values).all())


def refuse_predictors_on_other_rows(
    variables: Variables, outcome: str, predictors: list[str], eligible: Flags
) -> None:
    """Stop with the cause if a predictor and the outcome are never on the same row."""
    with_outcome = ~np.isnan(variables[outcome].values[eligible])
    if with_outcome.all() or not with_outcome.any():
        return
    if names := [
        name
        for name in predictors
        if is_on_other_rows(variables[name].values[eligible], with_outcome)
    ]:
        raise UserError(f"the column(s) {listing(names)} are {ON_OTHER_ROWS}.")


def why_not_per_row(values: Floats, patient: Ints) -> str:
    """Return why a column describes no single row of patients with several, or an empty text.

    `patient` numbers each row's patient from 0.
    """
    filled, sizes = ~np.isnan(values), np.bincount(patient)
    if (sizes > 1).sum() < 8:
        return ""
    if filled.mean() < 0.7:
        filled_rows = np.bincount(patient[filled], minlength=len(sizes))
        return _ONCE_A_PATIENT if (filled_rows == 1).mean() > 0.9 else ""
    if not filled.all() or values.min() != 1 or not 3 <= values.max() <= 2 * sizes.max():
        return ""
    # The numbers 1 to k have these sums, and these sums of squares.
    sums, squares = np.bincount(patient, values), np.bincount(patient, values**2)
    counts_off = (sums == sizes * (sizes + 1) / 2) & (squares == sums * (2 * sizes + 1) / 3)
    return COUNTS_ROWS if counts_off[sizes > 1].mean() > 0.9 else ""
