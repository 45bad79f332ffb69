"""The rows of one cohort after cleaning, as every later job reads them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from heldout import store
from heldout.arrays import Flags, Floats, Ints, Responses, count_distinct, in_order_of_appearance
from heldout.config.spec import MAIN
from heldout.outcomes import Outcome
from heldout.outcomes.observed import Observed
from heldout.solvers.likelihood import Likelihood
from heldout.solvers.offset import WithOffset
from heldout.solvers.standardise import Standardised, standardise
from heldout.table import Table


@dataclass(frozen=True)
class Sample:
    table: Table
    y: Responses
    outcome: Outcome
    # The number of each row among the file's data rows, from 1.
    row: Ints
    # Patients numbered from 0 in order of appearance, or None if each row is its own patient.
    patient: Ints | None = None
    # The columns that `.` stands for in a formula.
    dot: tuple[str, ...] = ()
    # For a derived input of an existing model, the columns behind it, which help to impute it.
    ingredients: dict[str, list[str]] = field(default_factory=dict)
    # Where each row is in a text file or a sheet.
    line: Ints | None = None
    # How many in the population each row stands for, on any scale; and whether that follows from
    # its outcome alone, the numbers of cases and of controls having been fixed in advance.
    sampling: Floats | None = None
    by_outcome: bool = False
    # The predictors that are derived, and the file's numeric columns behind them.
    derived: tuple[str, ...] = ()
    sources: Table = field(default_factory=dict)

    @property
    def n(self) -> int:
        return len(self.y)

    @cached_property
    def unit(self) -> Ints:
        """What is resampled as a whole: the patient, or else the row."""
        return np.arange(self.n) if self.patient is None else self.patient

    @cached_property
    def unit_stratum(self) -> Ints:
        return self.strata_under(np.ones(self.n))

    def strata_under(self, weights: Floats) -> Ints:
        """For each unit, the first stratum but 0 that any of its rows with weight is in."""
        strata, found = self.outcome.strata(self.y), np.zeros(self.unit.max() + 1, int)
        for stratum in range(strata.max(), 0, -1):
            found[self.unit[(strata == stratum) & (weights > 0)]] = stratum
        return found

    @cached_property
    def response(self) -> Floats:
        """As the solvers take it."""
        return self.outcome.for_solver(self.y)

    @property
    def observed(self) -> Observed:
        return Observed(self.y, self.patient, self.sampling)

    def weigh(self, counts: Floats) -> Floats:
        """The weights of a resample. They sum to its number of rows."""
        if self.sampling is None:
            return counts
        return counts * self.sampling * (counts.sum() / (counts @ self.sampling))

    def likelihood(self, counts: Floats, multipliers: Floats | float = 1.0) -> Likelihood:
        """Return the likelihood of all rows under a resample's weights times any multipliers."""
        return self.outcome.family.on(self.response, counts, self.weigh(counts) * multipliers)

    def standardised(
        self, x: Floats, counts: Floats, offset: Floats | None = None, stacked: int = 1
    ) -> Standardised:
        """A resample's training rows. `x` and `offset` may hold all rows `stacked` times over."""
        family, weights = self.outcome.family, np.tile(self.weigh(counts), stacked) / stacked
        y, rows = np.tile(self.response, stacked), weights > 0
        if self.sampling is not None or stacked > 1:
            family = family.sampled(weights[rows] / np.tile(counts, stacked)[rows])
        if offset is None or family.is_linear:
            return standardise(x, y if offset is None else y - offset, weights, family)
        centre = float(np.average(offset, weights=weights))
        data = standardise(x, y, weights, WithOffset(family, offset[rows] - centre))
        return replace(data, y_mean=-centre)

    def at(self, horizon: float | None) -> Self:
        return replace(self, outcome=self.outcome.at(horizon))

    def patients_among(self, rows: Flags | Ints) -> int:
        if self.patient is None and rows.dtype == bool:
            return int(np.count_nonzero(rows))
        return count_distinct(self.unit[rows])

    def place(self, index: int) -> str:
        line = "" if self.line is None else f" (line {self.line[index]} of the file)"
        return f"row {self.row[index]}{line}"

    def save(self, folder: Path) -> None:
        """The columns go in one array, which jobs that run side by side map and so share."""
        nothing = np.empty(0)
        empty = {name: column.holding(nothing) for name, column in self.table.items()}
        folder.mkdir()
        store.save(folder / "sample.pkl", replace(self, table=empty))
        with (folder / "values.bin").open("wb") as file:
            for column in self.table.values():
                file.write(np.ascontiguousarray(column.values, np.float64).data)

    @classmethod
    def load(cls, folder: Path) -> Self:
        sample = store.load(folder / "sample.pkl", cls)
        if not sample.table:
            return sample
        values = np.asarray(np.memmap(folder / "values.bin", np.float64, "r")).reshape(-1, sample.n)
        columns = zip(sample.table.items(), values, strict=True)
        return replace(sample, table={name: column.holding(own) for (name, column), own in columns})


def patients(ids: Floats) -> Ints | None:
    numbered = in_order_of_appearance(ids)
    return numbered if numbered.max() + 1 < len(ids) else None


def load_sample(data: Path, cohort: str = MAIN) -> Sample:
    names = (data / "cohorts.txt").read_text(encoding="utf-8").splitlines()
    return Sample.load(data / f"cohort{names.index(cohort)}")


def load_samples(data: Path) -> dict[str, Sample]:
    names = (data / "cohorts.txt").read_text(encoding="utf-8").splitlines()
    return {name: load_sample(data, name) for name in names}


def save_samples(data: Path, samples: dict[str, Sample]) -> None:
    (data / "cohorts.txt").write_text("\n".join(samples), encoding="utf-8")
    for position, sample in enumerate(samples.values()):
        sample.save(data / f"cohort{position}")
