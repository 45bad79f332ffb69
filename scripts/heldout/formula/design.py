"""From a formula's terms to the named columns of a design matrix."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints, copies
from heldout.formula import bases
from heldout.formula.evaluate import evaluate
from heldout.formula.expected import expected
from heldout.formula.syntax import Node, call, is_level, names_in, number, show
from heldout.formula.terms import (
    BASES,
    SCALINGS,
    Term,
    basis_size,
    factor_label,
    is_learnt,
    term_label,
)
from heldout.table import Table


@dataclass(frozen=True)
class Part:
    """What one factor of a term gives to a column: itself, a level, or a piece of its curve."""

    factor: Node
    level: str | None = None
    number: int | None = None


_Named = list[tuple[str, Node, Part]]


@dataclass(frozen=True)
class Kind:
    """What sort of column of a design this is."""

    parts: tuple[Part, ...]
    # For a main effect of a factor, the level that it is compared with.
    reference: str | None
    # Part of a spline or a polynomial, so that its coefficient means nothing alone.
    has_basis: bool
    # An interaction, or a term inside one.
    interacts: bool


@dataclass(frozen=True)
class Design:
    """Each column's name, its value as an expression, and the term that it belongs to."""

    names: list[str]
    values: list[Node]
    terms: list[str]
    # Knots, centres and scales by the part of the formula that they were learnt for.
    learnt: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Known only of a design that was made from a formula here.
    kinds: list[Kind] = field(default_factory=list)

    @cached_property
    def inputs(self) -> list[str]:
        return names_in(*self.values)

    def matrix(self, table: Table, n: int) -> Floats:
        """One row a column of the design, without the intercept."""
        x = np.empty((len(self.values), n))
        for row, value in zip(x, self.values, strict=True):
            row[:] = expected(value, table, n)
        return x

    def joined(self, other: "Design") -> "Design":
        return Design(
            self.names + other.names,
            self.values + other.values,
            self.terms + other.terms,
            self.learnt | other.learnt,
            self.kinds + other.kinds,
        )

    def only(self, columns: Any) -> "Design":
        parts = ([part[j] for j in columns] for part in (self.names, self.values, self.terms))
        names, values, terms = parts
        return Design(
            names,
            values,
            terms,
            self.learnt,
            [self.kinds[j] for j in columns if j < len(self.kinds)],
        )


def is_categorical(factor: Node, table: Table) -> bool:
    return factor.op == "factor" or (factor.op == "name" and table[factor.value].levels is not None)


def _indicators(factor: Node, table: Table) -> _Named:
    (name,) = names_in(factor)
    column, label = table[name], factor_label(factor)
    if column.levels is not None:
        return [
            (f"{label}[{level}]", is_level(name, level), Part(factor, level))
            for level in column.levels
        ]
    return [
        (
            f"{label}[{column.text(value)}]",
            call("==", factor.args[0], number(value)),
            Part(factor, column.text(value)),
        )
        for value in column.present()
    ]


def _contrasted(term: Term, factor: Node, earlier: Iterable[Term]) -> bool:
    """R's rule: a factor drops its first level if an earlier term holds the rest of this one."""
    rest = set(term) - {factor}
    # Unlike R, a spline of x is known to hold x, so that rcs(x) + g + x:g has no redundant column.
    held = ({*other, *(f.args[0] for f in other if f.op in BASES)} for other in earlier)
    return not rest or any(rest <= factors for factors in held)


def _reference_dropped(terms: list[Term], table: Table) -> list[list[bool]]:
    return [
        [is_categorical(f, table) and _contrasted(term, f, islice(terms, position)) for f in term]
        for position, term in enumerate(terms)
    ]


def count_columns(terms: list[Term], table: Table) -> int:
    """The number of parameters besides the intercept, found without building anything."""

    def width(factor: Node, dropped: bool) -> int:
        if is_categorical(factor, table):
            column = table[names_in(factor)[0]]
            return len(column.levels or column.present()) - dropped
        return basis_size(factor) - (factor.op == "rcs") if factor.op in BASES else 1

    coded = zip(terms, _reference_dropped(terms, table), strict=True)
    return sum(math.prod(map(width, term, dropped)) for term, dropped in coded)


class _Training:
    """Turns each factor of a formula into columns, with what it learns from the training rows."""

    def __init__(self, table: Table, weights: Floats) -> None:
        self.table, self.weights = table, weights
        self.learnt: dict[str, dict[str, Any]] = {}

    @cached_property
    def _drawn(self) -> Ints | None:
        """Each row as often as it was drawn, unless the weights have fractions."""
        times = self.weights.astype(np.intp)
        return np.repeat(np.arange(len(times)), times) if (times == self.weights).all() else None

    def _values(self, node: Node) -> Floats:
        values = evaluate(node, self.table, len(self.weights))
        return copies(values, self.weights) if self._drawn is None else values[self._drawn]

    def _settled(self, node: Node) -> Node:
        if not is_learnt(node):
            return node
        arguments = tuple(map(self._settled, node.args))
        if node.op not in SCALINGS:
            return Node(node.op, arguments)
        x = arguments[0]
        value, self.learnt[show(node)] = bases.scaling(node.op, x, self._values(x))
        return value

    def columns_of(self, factor: Node) -> _Named:
        if is_categorical(factor, self.table):
            return _indicators(factor, self.table)
        if factor.op not in BASES:
            value = self._settled(factor)
            value = value.args[0] if value.op in ("I", "offset") else value
            return [(factor_label(factor), value, Part(factor))]
        x = self._settled(factor.args[0])
        values, about = bases.LEARNERS[factor.op](factor, x, self._values(x))
        if about:
            self.learnt[show(factor)] = about
        return [
            (f"{show(factor)}[{k}]", value, Part(factor, number=k))
            for k, value in enumerate(values, 1)
        ]


def learn_design(terms: list[Term], table: Table, weights: Floats) -> Design:
    """Levels come from the whole table, everything else from the rows that have weight."""
    training, factors = _Training(table, weights), dict.fromkeys(f for t in terms for f in t)
    columns = {factor: training.columns_of(factor) for factor in factors}
    design = Design([], [], [], training.learnt)
    interacting = {factor for term in terms if len(term) > 1 for factor in term}
    for term, dropped in zip(terms, _reference_dropped(terms, table), strict=True):
        parts = [columns[factor][drop:] for factor, drop in zip(term, dropped, strict=True)]
        reference = columns[term[0]][0][2].level if dropped == [True] else None
        has_basis, interacts = any(f.op in BASES for f in term), not interacting.isdisjoint(term)
        # As in R, the first factor varies fastest.
        for combination in product(*reversed(parts)):
            names, values, pieces = zip(*reversed(combination), strict=True)
            design.names.append(":".join(names))
            design.values.append(call("*", *values))
            design.terms.append(term_label(term))
            design.kinds.append(Kind(pieces, reference, has_basis, interacts))
    return design
