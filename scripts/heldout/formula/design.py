"""From a formula's terms to the named columns of a design matrix."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np

from heldout.arrays import Floats, copies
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


def learn_design(terms: list[Term], table: Table, weights: Floats) -> Design:
    """Levels come from the whole table, everything else from the rows that have weight."""
    learnt: dict[str, dict[str, Any]] = {}

    def training_values(node: Node) -> Floats:
        return copies(evaluate(node, table, len(weights)), weights)

    def settled(node: Node) -> Node:
        if not is_learnt(node):
            return node
        arguments = tuple(map(settled, node.args))
        if node.op not in SCALINGS:
            return Node(node.op, arguments)
        value, learnt[show(node)] = bases.scaling(
            node.op, arguments[0], training_values(arguments[0])
        )
        return value

    def columns_of(factor: Node) -> _Named:
        if is_categorical(factor, table):
            return _indicators(factor, table)
        if factor.op not in BASES:
            value = settled(factor)
            return [
                (
                    factor_label(factor),
                    value.args[0] if value.op in ("I", "offset") else value,
                    Part(factor),
                )
            ]
        x = settled(factor.args[0])
        values, about = bases.LEARNERS[factor.op](factor, x, training_values(x))
        if about:
            learnt[show(factor)] = about
        return [
            (f"{show(factor)}[{k}]", value, Part(factor, number=k))
            for k, value in enumerate(values, 1)
        ]

    columns = {factor: columns_of(factor) for factor in dict.fromkeys(f for t in terms for f in t)}
    design = Design([], [], [], learnt)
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
