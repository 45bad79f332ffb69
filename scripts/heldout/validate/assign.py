"""Say which rows each resample holds out: the split, the folds or the centres.

An assignment has one row a repeat and one column a row of the sample. Folds count from 1; in a
split, 1 is for validation and 0 for development.
"""

import datetime
from typing import Any

import numpy as np

from heldout import limits
from heldout.arrays import Flags, Ints
from heldout.config.spec import FromDate, Resampling
from heldout.errors import UserError, concerning, listing
from heldout.sample import Sample
from heldout.table import DATE
from heldout.validate.draws import DRAWS

_EPOCH = datetime.date(1970, 1, 1)


def assign(sample: Sample, resampling: Resampling) -> Ints:
    design, setting = resampling.design, resampling.setting
    seed, draws = resampling.seed, resampling.draws
    with concerning("folds" if design == "cv" else design):
        if design == "split":
            return _checked_split(sample, _split(sample, setting, seed, draws))[None].astype(int)
        if isinstance(setting, str):
            return _from_column(sample, setting)[None]
        assert isinstance(setting, int)
        return random_folds(sample, setting, seed, draws, resampling.repeats)


def most_folds(sample: Sample) -> int:
    """Each fold needs an event and a non-event."""
    return sample.outcome.scarcest(sample.y, sample.unit)[0]


def random_folds(sample: Sample, count: int, seed: int, draws: str, repeats: int = 1) -> Ints:
    most, rarer = sample.outcome.scarcest(sample.y, sample.unit)
    if count > most:
        units = "rows" if sample.patient is None else "patients"
        what = f"{units} with {rarer}" if rarer else units
        raise UserError(
            f"{count} folds were asked for, but there are only {most} {what}, so at most {most} "
            "folds are possible."
        )
    limits.enforce(repeats * sample.n, limits.CELLS, "held-out predictions (rows × repeats)")
    stream = DRAWS[draws](seed)
    return np.array([stream.folds(sample.unit_stratum, count)[sample.unit] for _ in range(repeats)])


def _from_column(sample: Sample, name: str) -> Ints:
    fold = sample.table[name].categorical().values.astype(int) + 1
    if fold.max() < 2:
        raise UserError(f"column '{name}' has only one value.")
    _check_patients_together(sample, fold, name)
    return fold


def _check_patients_together(sample: Sample, part: np.ndarray, name: str) -> None:
    first = np.unique(sample.unit, return_index=True)[1][sample.unit]
    if (apart := part != part[first]).any():
        row = np.argmax(apart)
        raise UserError(
            f"column '{name}' differs between rows {sample.row[first[row]]} and {sample.row[row]}, "
            "which are one patient. A patient's rows must stay together."
        )


def _split(sample: Sample, setting: Any, seed: int, draws: str) -> Flags:
    if isinstance(setting, float):
        return DRAWS[draws](seed).validation(len(sample.unit_stratum), setting)[sample.unit]
    if isinstance(setting, FromDate):
        return _by_date(sample, setting.column, setting.start)
    column = sample.table[setting].categorical()
    if set(column.codes or ()) != {0, 1}:
        raise UserError(
            f"column '{setting}' must hold 0 (development) and 1 (validation), but it has "
            f"{listing(column.levels or ())}."
        )
    held_out = column.recoded(column.codes) == 1
    _check_patients_together(sample, held_out, setting)
    return held_out


def _by_date(sample: Sample, name: str, start: str) -> Flags:
    """A patient goes where their earliest row does."""
    column = sample.table[name]
    dated = column.label == DATE
    try:
        cut = (
            (datetime.datetime.fromisoformat(start).date() - _EPOCH).days if dated else float(start)
        )
    except ValueError:
        wanted = "a date as YYYY-MM-DD" if dated else f"a number, as column '{name}' holds numbers"
        raise UserError(f"`from` is '{start}', but it must be {wanted}.") from None
    earliest = np.full(len(sample.unit_stratum), np.inf)
    np.minimum.at(earliest, sample.unit, column.values)
    return earliest[sample.unit] >= cut


def _checked_split(sample: Sample, held_out: Flags) -> Flags:
    for part, rows in (("development", ~held_out), ("validation", held_out)):
        if fault := sample.outcome.fault(sample.y[rows]):
            raise UserError(f"the {part} part has {rows.sum()} rows, and in them {fault}.")
    return held_out
