"""A model file as the page's calculator needs it: from a patient's raw values to the prediction.

Levels, labels and dates are settled here, by the code that `heldout predict` uses, on a file of one
empty row. That leaves arithmetic for the browser.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from heldout.config.models import Json
from heldout.data.codes import is_code_beyond
from heldout.data.variables import Variables
from heldout.dates import day_numbers
from heldout.formula.evaluate import (
    Columns,
    compared_level,
    compared_with_dates,
    compares_date,
    with_positions,
)
from heldout.formula.syntax import Node, call, names_in, parse_rule
from heldout.imputation.conditional_means import Equation
from heldout.imputation.joint import Block
from heldout.imputation.margins import Margin
from heldout.model.file import ModelFile
from heldout.model.prediction_interval import critical_value
from heldout.read.columns import read_column
from heldout.read.numbers import read_numbers
from heldout.read.raw import RawColumn, RawTable
from heldout.table import Column

# The numbers that people type for "missing", of which `is_code_beyond` picks those for each box.
_USUAL_CODES = [
    sign * code
    for sign in (1, -1)
    for code in [*range(1, 10), 77, 88, 555, 666, 777, 888, 99.9, 999.9, 7777, 8888]
    + [10**digits - last for digits in range(2, 6) for last in range(1, 11)]
]


def _file(cells: dict[str, list[str]]) -> RawTable:
    return RawTable({name: RawColumn(pa.array(own, pa.string())) for name, own in cells.items()})


def _tree(node: Node, columns: Columns) -> Any:
    """An expression as nested lists. A value is a number, a level's position or a day."""
    if node.op == "number":
        return node.value
    if node.op == "text":  # a date in a sum
        return day_numbers([node.value])[0][0]
    if node.op == "name":
        codes = columns[node.value].codes
        return ["code", node.value, codes] if codes else ["name", node.value]
    if node.op == "%in%":
        return _tree(call("|", *(call("==", node.args[0], x) for x in node.args[1].args)), columns)
    if node.op == "is.na":
        (inner,) = node.args
        value = ["name", inner.value] if inner.op == "name" else _tree(inner, columns)
        return ["is.na", value, names_in(inner)]
    if compares_date(node):
        return [node.op, ["name", node.args[0].value], day_numbers([node.args[1].value])[0][0]]
    if node.op in ("==", "!=") and (found := compared_level(node, columns)):
        return [node.op, ["name", found[0]], -1 if found[1] is None else found[1]]
    return [node.op, *(_tree(part, columns) for part in node.args)]


class _Compiler:
    def __init__(self, stored: ModelFile, labels: dict[str, str]) -> None:
        self.stored, self.model, self.labels = stored, stored.model, labels
        self.ranges = stored.model.ranges
        self.reading = stored.own_reading
        self.rules = {name: parse_rule(rule) for name, rule in self.reading.derive.items()}
        self.dated = compared_with_dates(*self.rules.values(), *self.model.design.values)
        # A column of dates is stored as categorical with no labels.
        self.dated |= {
            name
            for name, rule in self.reading.columns.items()
            if rule.type == "categorical" and not rule.labels and name not in self.model.levels
        }
        sources = Variables(_file({}), self.reading).sources
        self.behind = {name: sorted(sources([name], leaves=True)) for name in self.model.inputs}
        self.boxes = list(dict.fromkeys(box for own in self.behind.values() for box in own))
        cells = {name: ["2000-01-01" if name in self.dated else ""] for name in self.boxes}
        self.variables = Variables(_file(cells), self.reading, developing=False, strays={})

    def value_of(self, name: str, level: str | float) -> float:
        if not isinstance(level, str):
            return level
        if name in self.dated:
            return float(day_numbers([level])[0][0])
        position = self.variables[name].position(level)
        return -1 if position is None else position

    def box(self, name: str) -> Json:
        column, rule = self.variables.in_file(name), self.variables.rule(name)
        codes = read_numbers(rule.missing or [], ".")
        box: Json = {"name": name, "label": self.labels.get(name) or column.label or name}
        box |= {"missing": rule.missing or [], "codes": codes[np.isfinite(codes)].tolist()}
        known = None if name in self.rules else self.model.levels.get(name)
        if name in self.dated:
            return box | {"kind": "date"}
        if column.levels is not None:
            levels = [(level, i) for i, level in enumerate(column.levels)]
            seen = {self.value_of(name, level) for level in known or []}
            choices = [choice for choice in levels if not known or choice[1] in seen]
        elif known:
            choices = [(column.text(value), value) for value in known]
        elif name in self.ranges.yes_no:
            choices = [("No (0)", 0), ("Yes (1)", 1)]
        else:
            as_input = None if name in self.rules else self.ranges.inputs.get(name)
            ends = as_input or self.ranges.sources.get(name)
            suspect = [code for code in _USUAL_CODES if ends and is_code_beyond(code, *ends)]
            return box | {"kind": "number", "range": ends, "suspect": suspect}
        return box | {"kind": "choice", "choices": choices}

    def derived(self) -> list[Json]:
        steps: list[Json] = []
        seen: dict[str, Column] = {name: self.variables.in_file(name) for name in self.boxes}
        for name, node in self.rules.items():
            coded, levels = with_positions(node)
            tree, column = _tree(coded, seen), self.variables[name]
            if node.op == "name":
                tree, levels = ["name", node.value], list(seen[node.value].levels or ())
            # Pairs of what the rule gives, and the position of that level.
            positions: list[tuple[float, float]] | None = None
            if levels:
                rule = replace(self.variables.rule(name), missing=None)
                read = read_column(_file({name: levels}), name, rule, {})
                positions = [
                    (i, self.value_of(name, read.text(x))) for i, x in enumerate(read.values)
                ]
            elif column.levels is not None:
                labels = self.reading.columns[name].labels
                codes = read_numbers(list(labels), ".").tolist()
                positions = [
                    (code, self.value_of(name, label))
                    for code, label in zip(codes, labels.values(), strict=True)
                    if np.isfinite(code)
                ]
            steps.append({"name": name, "tree": tree, "positions": positions})
            seen[name] = column
        return steps

    def conditional_mean(self, name: str, equation: Equation) -> Json:
        helpers = [
            [helper, None if level is None else self.value_of(helper, level)]
            for helper, level in equation.helpers
        ]
        levels = equation.levels and [self.value_of(name, level) for level in equation.levels]
        return vars(equation) | {"name": name, "helpers": helpers, "levels": levels}

    def margin(self, margin: Margin) -> Json:
        values = [self.value_of(margin.name, value) for value in margin.values]
        common = {"name": margin.name, "values": values, "width": margin.width}
        if margin.categorical:
            is_number = not isinstance(margin.values[0], str)
            return common | {"shares": margin.shares, "nearest": is_number}
        return common | {"scores": margin.scores.tolist(), "thresholds": margin.thresholds.tolist()}

    def block(self, block: Block) -> Json:
        return {
            "margins": list(map(self.margin, block.margins)),
            "targets": block.targets,
            "firstPoint": block.first_point,
            "means": block.means,
            "covariance": block.covariance,
        }

    def interval(self) -> Json | None:
        if not (about := self.stored.uncertainty):
            return None
        critical = critical_value(about)
        return {"sd": about["residual_sd"], "root": about.get("covariance_root"), "t": critical}

    def inputs(self) -> list[Json]:
        return [
            {
                "name": name,
                "boxes": self.behind[name],
                "needed": name in self.model.design.inputs,
                "range": self.ranges.inputs.get(name) if name in self.rules else None,
                "levels": [self.value_of(name, x) for x in self.model.levels.get(name, [])],
            }
            for name in self.model.inputs
        ]


def _horizons(stored: ModelFile) -> list[Json]:
    """For each: the baseline's cumulative hazard or, with competing events, its steps."""
    if (baseline := stored.model.baseline) is None:
        return []
    found = []
    for horizon in filter(None, stored.outcome.horizons):
        place = baseline.times.index(horizon)
        steps = (
            baseline.steps[: baseline.reached[place]]
            if baseline.steps and baseline.reached
            else None
        )
        found.append(
            {
                "when": stored.outcome.at(horizon).when,
                "hazard": baseline.hazards[place],
                "steps": steps,
                "smallSteps": baseline.small_steps,
            }
        )
    return found


def calculator(stored: ModelFile, labels: dict[str, str], title: str) -> Json:
    own, outcome, model = _Compiler(stored, labels), stored.outcome, stored.model
    return {
        "title": title,
        "name": stored.name,
        "boxes": [own.box(name) for name in own.boxes],
        "derived": own.derived(),
        "inputs": own.inputs(),
        "conditionalMeans": [
            own.conditional_mean(*item) for item in model.conditional_means.items()
        ],
        "blocks": list(map(own.block, model.imputation.blocks)),
        "points": model.imputation.points,
        "outside": model.ranges.outside,
        "terms": [_tree(value, own.variables) for value in model.design.values],
        "coefficients": model.coefficients.tolist(),
        "competing": None if model.competing is None else model.competing.tolist(),
        "horizons": _horizons(stored),
        "interval": own.interval(),
        "rule": _tree(parse_rule(outcome.words.rule), {"lp": Column(np.zeros(1))}),
        "percent": outcome.shown(1).endswith("%"),
    }
