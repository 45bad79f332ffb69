"""Made-up patients, who are typical but for one or two predictors."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.formula.evaluate import evaluate
from heldout.formula.syntax import names_in
from heldout.model.fitted import Model, typical
from heldout.table import Column, Table


class MadeUp:
    def __init__(self, model: Model, table: Table) -> None:
        self.model, self.table = model, table
        self._typical: dict[str, float] = {}
        # The places in the design of the columns that each predictor is in.
        self.columns: dict[str, list[int]] = defaultdict(list)
        for place, value in enumerate(model.design.values):
            for name in names_in(value):
                self.columns[name].append(place)

    @cached_property
    def used(self) -> list[str]:
        """The predictors with a coefficient other than 0."""
        places = set(np.flatnonzero(self.model.coefficients[1:]).tolist())
        return [name for name, own in self.columns.items() if not places.isdisjoint(own)]

    def typical(self, name: str) -> float:
        if name not in self._typical:
            self._typical[name] = typical(self.table[name], name in self.model.levels)
        return self._typical[name]

    def _column(self, name: str, n: int, settings: dict[str, Any]) -> Column:
        like, values = self.table[name], settings[name] if name in settings else self.typical(name)
        return Column(np.full(n, values, float), like.levels, like.codes)

    def rows(self, n: int, settings: dict[str, Any], varying: str | None = None) -> Floats:
        """Design rows with the intercept; or only the columns of `varying`, with the rest at 0."""
        values, rows = self.model.design.values, np.zeros((n, len(self.model.coefficients)))
        rows[:, 0] = varying is None
        places = range(len(values)) if varying is None else self.columns[varying]
        names = names_in(*(values[place] for place in places))
        table = {name: self._column(name, n, settings) for name in names}
        for place in places:
            rows[:, place + 1] = evaluate(values[place], table, n)
        return rows
