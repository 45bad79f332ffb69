"""The lines that `heldout init` has chosen so far, and the data as those lines read them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import yaml

from heldout.arrays import Ints
from heldout.data.doubts import Doubt
from heldout.data.profile import likely_rule
from heldout.data.variables import Variables


def comment(text: str) -> str:
    """Return the text with a space for each character that would break a YAML comment."""
    return "".join(c if c.isprintable() else " " for c in text)


@dataclass(frozen=True)
class Choice:
    """A line of the config. `why` is given where the user must check it; `instead` is the other."""

    line: str
    why: str = ""
    instead: str = ""

    @classmethod
    def of(cls, doubt: Doubt, answer: int = 0) -> Self:
        """Return the line of one answer to a doubt, with the other answer as a comment."""
        taken, other = doubt.answers[answer], doubt.answers[1 - answer]
        why = f"{doubt.evidence} Assumed: {taken.condition}."
        return cls(
            taken.line,
            why,
            f"If {other.condition}, write under {other.section} instead: {other.line}",
        )

    def lines(self, indent: int) -> list[str]:
        """Return the line, if there is one, below its comments."""
        remarks = [f"CHECK: {self.why}", self.instead] if self.why else []
        comments = [f"# {comment(text)}" for text in remarks if text]
        return [" " * indent + line for line in [*comments, self.line] if line]


@dataclass
class Draft:
    """The choices for each section of the config."""

    variables: Variables
    in_data: list[Choice] = field(default_factory=list)
    # These two have one line for each variable, by its name.
    in_derive: dict[str, Choice] = field(default_factory=dict)
    in_columns: dict[str, Choice] = field(default_factory=dict)
    at_formula: list[Choice] = field(default_factory=list)
    at_top: list[Choice] = field(default_factory=list)

    @property
    def choices(self) -> list[Choice]:
        for_variables = [*self.in_derive.values(), *self.in_columns.values()]
        return [*self.in_data, *for_variables, *self.at_formula, *self.at_top]

    def rows_with(self, *names: str) -> Ints:
        """Return the rows in which all of these variables have a value."""
        return np.flatnonzero(~np.isnan(sum(self.variables[name].values for name in names)))

    def settle_cells(self, name: str, rows: Ints | None = None, is_outcome: bool = False) -> None:
        """Take the likelier answer to any doubt about the cells of a file's column."""
        if name in self.in_columns:
            return
        self.variables.require([name])
        rule, doubt = likely_rule(self.variables, name, rows, is_outcome)
        if doubt:
            self.in_columns[name] = Choice.of(doubt)
            reading = self.variables.reading
            reading = replace(reading, columns=reading.columns | {name: rule})
            self.variables = Variables(self.variables.raw, reading)

    def declare_numeric(self, name: str, choice: Choice) -> None:
        """Add a choice of `type: numeric` to the column's line, which may declare codes already."""
        if earlier := self.in_columns.get(name):
            choice = Choice(
                f"{earlier.line.removesuffix('}')}, type: numeric}}",
                f"{earlier.why} {choice.why}",
                f"{earlier.instead}. {choice.instead}",
            )
        self.in_columns[name] = choice

    def derive(self, choice: Choice) -> None:
        """Add a line under data.derive, or replace the line for the same variable."""
        ((name, rule),) = yaml.load(choice.line, yaml.BaseLoader).items()
        if earlier := self.in_derive.get(name):
            choice = replace(choice, why=f"{earlier.why} {choice.why}")
        self.in_derive[name] = choice
        reading = self.variables.reading
        reading = replace(reading, derive=reading.derive | {name: rule})
        self.variables = Variables(self.variables.raw, reading)
