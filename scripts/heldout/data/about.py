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

    @classmethod
    def of(cls, main: Cleaned, spec: Cleaning) -> Self:
        used = (name for demand in spec.demands for name in demand.inputs(main.sample.dot))
        predictors = list(dict.fromkeys(used))
        reading = main.variables.frozen(main.variables.sources(predictors))
        return cls(list(main.variables), predictors, reading)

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
