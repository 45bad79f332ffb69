"""The variables of a file: its columns, typed when first asked for, and those derived from them."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from heldout.data.cells import distinct_cells
from heldout.data.columns import read_column
from heldout.data.evaluate import check_levels, evaluate_column
from heldout.data.raw import RawColumn, RawTable, no_such_column
from heldout.data.table import DATE, Column
from heldout.errors import UserError, concerning
from heldout.expression import names_in, number_text, parse_rule
from heldout.spec import NO_RULE, ColumnRule, Reading


class Variables(Mapping[str, Column]):
    """A derived variable sees the file's columns and the variables derived above it.

    `developing` is true for the development data alone. New patients may lack a level that a rule
    names, and may bring a derived variable ready-made in place of its ingredients.
    """

    def __init__(
        self,
        raw: RawTable,
        reading: Reading,
        developing: bool = True,
        strays: dict[int, str] | None = None,
    ) -> None:
        self.raw, self.reading, self.developing, self.strays = raw, reading, developing, strays
        self.rules = {name: parse_rule(rule) for name, rule in reading.derive.items()}
        self.from_file: dict[str, Column] = {}
        self.derived: dict[str, Column] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.raw.columns, *self.rules]))

    def __len__(self) -> int:
        return len(self.raw.columns.keys() | self.rules.keys())

    def __contains__(self, name: object) -> bool:
        return name in self.raw.columns or name in self.rules

    def __getitem__(self, name: str) -> Column:
        self.require([name])
        if name not in self.rules:
            return self._read(name)
        if name not in self.derived:
            self.derived[name] = self._derive(name)
        return self.derived[name]

    def require(self, names: list[str], in_file: bool = False) -> None:
        known = self.raw.columns if in_file else self
        for name in names:
            if name not in known:
                raise no_such_column(name, list(known))

    def rule(self, name: str) -> ColumnRule:
        rule, codes = self.reading.columns.get(name, NO_RULE), self.reading.missing_codes
        return replace(rule, missing=[*rule.missing, *codes]) if codes else rule

    def _read(self, name: str) -> Column:
        if name not in self.from_file:
            rule = self.rule(name)
            if name in self.rules:  # its type and labels describe the derived variable
                rule = ColumnRule(missing=rule.missing)
            self.from_file[name] = read_column(self.raw, name, rule, self.strays)
        return self.from_file[name]

    def _above(self, name: str) -> list[str]:
        return list(self.rules)[: list(self.rules).index(name)]

    def _derive(self, name: str) -> Column:
        node, above = self.rules[name], self._above(name)
        rule = replace(self.reading.columns.get(name, NO_RULE), missing=[])
        lacking = not self.sources([name], leaves=True) <= self.raw.columns.keys()
        if lacking and not self.developing and name in self.raw.columns:
            return read_column(self.raw, name, self.rule(name), self.strays)
        with concerning(f"data.derive.{name}"):
            seen = {n: self[n] if n in above else self._read(n) for n in names_in(node)}
            if self.developing:
                check_levels(node, seen)
            column = evaluate_column(node, seen, self.raw.n)
            if not (rule.labels or rule.reference or rule.type == "categorical"):
                return replace(column, label=rule.label)
            texts = ["" if np.isnan(v) else column.text(v) for v in column.values.tolist()]
            cells = RawColumn(pa.array(texts, pa.string()))
            return read_column(RawTable({name: cells}, self.raw.lines), name, rule, self.strays)

    def sources(self, names: list[str], leaves: bool = False) -> set[str]:
        """The names, and all they are derived from; or only the file's columns among those."""
        found = set() if leaves else set(names)
        for name in names:
            if name not in self.rules:
                found.add(name)
                continue
            used, above = set(names_in(self.rules[name])), set(self._above(name))
            found |= (used - above) | self.sources(list(used & above), leaves)
        return found

    def identifiers(self, name: str) -> Column:
        """Ids exactly as they are written: 007 is not 7, and a long one loses no digit."""
        if name in self.rules:
            return self[name].categorical()
        cells = distinct_cells(self.raw.column(name), numbers=False)
        present = cells.present(self.reading.columns.get(name, NO_RULE).missing)
        return Column(np.where(present[cells.index], cells.index, np.nan), tuple(cells.texts))

    def dates(self, name: str, pattern: str | None) -> Column:
        """Dates as day numbers. A numeric column, such as a year, stays as it is."""
        if name in self.rules:
            return self[name]
        cells = distinct_cells(self.raw.column(name), self.raw.decimal)
        present = cells.present(self.rule(name).missing)
        if pattern is None and not np.isnan(cells.numbers[present]).any():
            return self[name]
        days = np.full(len(present), np.nan)
        for i in np.flatnonzero(present):
            try:
                days[i] = _day(cells.texts[i], pattern)
            except ValueError:
                raise UserError(
                    f"column '{name}', {self.raw.place(int(np.argmax(cells.index == i)))}: "
                    f"'{cells.texts[i]}' is not a date of the form {pattern or 'YYYY-MM-DD'}. "
                    'Give the form as split.format, such as "%d/%m/%Y".'
                ) from None
        return Column(days[cells.index], label=DATE)

    def frozen(self, names: set[str]) -> Reading:
        """The rules that read these variables from another file as they were read from this one."""
        columns = {}
        for name in (name for name in self if name in names):
            rule = self.reading.columns.get(name, NO_RULE)
            if (column := self.derived.get(name) or self.from_file.get(name)) is None:
                continue
            if column.levels is None:
                columns[name] = replace(rule, type="numeric", label=column.label)
                continue
            codes = map(number_text, column.codes) if column.codes else column.levels
            stored = self.raw.columns[name].labels if name not in self.rules else {}
            labels = rule.labels or stored or dict(zip(codes, column.levels, strict=True))
            columns[name] = replace(rule, type="categorical", labels=labels, label=column.label)
        derive = {name: rule for name, rule in self.reading.derive.items() if name in names}
        return Reading(columns, derive, self.reading.missing_codes)


def _day(text: str, pattern: str | None) -> int:
    moment = datetime.datetime
    return (moment.strptime(text, pattern) if pattern else moment.fromisoformat(text)).toordinal()
