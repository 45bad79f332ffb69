"""What cleaning found, besides the rows themselves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from heldout.config.spec import MAIN, Cleaning, Reading
from heldout.errors import UserError, suggestion
from heldout.read.codes import means_missing
from heldout.tables import Tables

if TYPE_CHECKING:
    from heldout.data.clean import Cleaned


@dataclass(frozen=True)
class About:
    # Every variable that the config could name, and those that the models use.
    variables: list[str]
    predictors: list[str]
    # The rules that read the predictors from another file as they were read from this one.
    reading: Reading
    # The smallest and largest value of each numeric column of the file behind the predictors.
    ranges: dict[str, list[float]]
    # Those that hold only 0 and 1.
    yes_no: list[str]

    @classmethod
    def of(cls, main: Cleaned, spec: Cleaning) -> Self:
        used = (name for demand in spec.demands for name in demand.inputs(main.sample.dot))
        predictors = list(dict.fromkeys(used))
        ranges, yes_no = {}, []
        for name in sorted(main.variables.sources(predictors, leaves=True)):
            column = main.variables.from_file.get(name)
            if column is not None and column.levels is None:
                values = column.values[main.sample.row - 1]
                if len(values := values[np.isfinite(values)]):
                    ranges[name] = [float(values.min()), float(values.max())]
                    if set(ranges[name]) <= {0, 1} and ((values == 0) | (values == 1)).all():
                        yes_no.append(name)
        return cls(
            list(main.variables),
            predictors,
            main.variables.frozen(main.variables.sources(predictors)),
            ranges,
            yes_no,
        )

    def labelled(self, labels: dict[str, str]) -> Reading:
        """With the config's labels, which cleaning does not see."""
        known = set(map(str.casefold, self.variables))
        for name in (name for name in labels if name.casefold() not in known):
            raise UserError(
                f"data.columns.{name}: there is no such column.{suggestion(name, self.variables)}"
            )
        columns = {
            name: replace(rule, label=labels[name]) if name in labels else rule
            for name, rule in self.reading.columns.items()
        }
        return replace(self.reading, columns=columns)


def cleaning_tables(cohorts: dict[str, Cleaned], predictors: list[str]) -> Tables:
    tables, main = Tables(), cohorts[MAIN]
    for name, cohort in cohorts.items():
        guesses = {"guess": cohort.variables.raw.guesses}
        tables.include(
            Tables(flow=cohort.flow, missingness=cohort.missingness, reading=guesses), cohort=name
        )
    checks = [
        {"check": "missing_code", "variable": name, "count": np.nan, "value": level}
        for name in predictors
        if main.variables.rule(name).missing is None
        for level in filter(means_missing, main.sample.table[name].levels or ())
    ]
    if found := main.repeats:
        checks.append(
            {"check": "repeated_id", "variable": found.column, "count": found.groups, "value": None}
        )
    tables.add("checks", checks, cohort=MAIN)
    return tables
