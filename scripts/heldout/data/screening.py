"""Signs that a validation may flatter: undeclared repeated patients, and rows in two cohorts."""

import re

import numpy as np
import pyarrow.compute as pc

from heldout.data.cells import MISSING
from heldout.data.clean import Cleaned
from heldout.data.codes import suspects
from heldout.data.raw import RawColumn, to_numpy
from heldout.data.table import Sample
from heldout.tables import Row

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|mrn|pid|ptid|u?subj(ect)?(id)?|patid|seqn|casenr)($|[\W_\d]))|[a-z]I[Dd]$"
    r"|(?i:^(patient|participant|person|record|case)[\W_]?(id|no|nr|num|number|code)?$)"
)
_CODE = re.compile(r"[A-Za-z][A-Za-z_-]*\d{2,}")


def looks_like_id(name: str, column: RawColumn) -> bool:
    """Named like an id, or filled with codes such as P0012."""
    return bool(_ID_NAME.search(name)) or all(
        _CODE.fullmatch(str(cell)) for cell in column.cells[:20].to_pylist()
    )


def repeated_ids(cleaned: Cleaned, used: set[str]) -> list[Row]:
    """Unused columns that look like ids, and that many small groups of rows share."""
    found = []
    for name, column in cleaned.variables.raw.columns.items():
        if name not in used and looks_like_id(name, column):
            tally = pc.value_counts(column.cells)
            present = [str(cell).strip() not in MISSING for cell in tally.field(0).to_pylist()]
            counts = to_numpy(tally.field(1))[present]
            if counts.sum() > len(counts) >= max(10, counts.sum() / 100):
                found.append({"check": "repeated_id", "variable": name, "count": len(counts)})
    return found


def identical_rows(development: Sample, cohort: Sample, predictors: list[str]) -> int:
    """Rows of a cohort that repeat a development row, if there are more than chance explains."""

    def fingerprints(sample: Sample) -> np.ndarray:
        mixed = sample.y.view(np.uint64).copy()
        for name in predictors:
            column, own = sample.table[name], development.table[name]
            values = column.values
            if column.levels is not None:
                values = column.recoded([own.position(level) or 0 for level in column.levels])
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
            mixed += np.nan_to_num(values, nan=-0.5).view(np.uint64)
        return mixed

    distinct, counts = np.unique(fingerprints(development), return_counts=True)
    by_chance = cohort.n * counts[counts > 1].sum() / development.n
    matches = int(np.isin(fingerprints(cohort), distinct).sum())
    return matches if matches > by_chance + 4 * np.sqrt(by_chance) + 2 else 0


def undeclared_codes(sample: Sample, predictors: list[str]) -> list[Row]:
    return [
        {"check": "missing_code", "variable": name, "value": code}
        for name in predictors
        for code in suspects(sample.table[name])
    ]


def unique_predictors(cleaned: Cleaned, predictors: list[str]) -> list[Row]:
    """Predictors that are named like an id and differ in every row, as `.` can take in."""
    table, n = cleaned.sample.table, cleaned.sample.n
    return [
        {"check": "id_as_predictor", "variable": name, "count": n}
        for name in predictors
        if _ID_NAME.search(name) and len(table[name].present()) == n
    ]
