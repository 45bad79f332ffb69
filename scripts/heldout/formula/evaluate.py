"""Work out a checked expression for every row.

As in R, a missing value spreads. A result that does not exist, such as the log of a negative
number, becomes infinite, so that it is reported and never mistaken for a missing value.
"""

import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from heldout.arrays import Floats
from heldout.errors import UserError, concerning, listing, suggestion
from heldout.formula.syntax import Node, call, names_in, show, walk
from heldout.table import Column, Completed, level_key
from heldout.words import exact

Columns = Mapping[str, Column]
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _power(base: Any, exponent: Any) -> Any:
    is_cube = np.ndim(exponent) == 0 and exponent == 3  # splines; far faster than np.power
    return base * base * base if is_cube else np.power(base, exponent)


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "*": lambda *factors: reduce(np.multiply, factors),
    "/": np.divide,
    "^": _power,
    "neg": np.negative,
    **dict.fromkeys(("I", "offset"), lambda value: value),
    "pmin": np.minimum,
    "pmax": np.maximum,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "sqrt", "exp", "abs")},
}
_COMPARE: dict[str, Callable[..., Any]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


def evaluate(node: Node, table: Columns, n: int) -> Floats:
    """Numbers, with 1 and 0 for true and false."""
    if node.op == "name" and table[node.value].levels is None:
        return table[node.value].values
    return np.broadcast_to(np.asarray(_value(node, table), float), n)


def evaluate_column(node: Node, table: Columns, n: int) -> Column:
    """As `evaluate`, but a column's name or an ifelse() among texts gives a categorical column."""
    if node.op == "name":
        return table[node.value]
    coded, levels = with_positions(node)
    values = evaluate(coded, table, n)
    if levels and np.isinf(values).any():
        raise UserError("its condition can't be worked out for every row.")
    return Column(values, tuple(levels) or None)


def with_positions(node: Node) -> tuple[Node, list[str]]:
    """An ifelse() among texts, with each text as its position among the levels, if it has any."""
    levels: list[str] = []

    def coded(part: Node) -> Node:
        if part.op == "ifelse":
            return call("ifelse", part.args[0], *map(coded, part.args[1:]))
        if part.op != "text":
            raise UserError(f"ifelse() mixes text with '{show(part)}'. Put each level in quotes.")
        return Node("number", (), float(levels.index(part.value)))

    def results(part: Node) -> list[Node]:
        return [r for arg in part.args[1:] for r in results(arg)] if part.op == "ifelse" else [part]

    levels += sorted({r.value for r in results(node) if r.op == "text"}, key=level_key)
    return coded(node) if levels else node, levels


def check_levels(node: Node, table: Columns) -> None:
    """Refuse a comparison with a level that its column lacks, which is nearly always a typo."""
    for part in walk(node):
        if part.op in ("==", "!=", "%in%"):
            sides = [*part.args, *(part.args[1].args if part.op == "%in%" else ())]
            names = [side.value for side in sides if side.op == "name"]
            if names and names[0] in table and (bare := [n for n in names if n not in table]):
                raise UserError(
                    f"""there is no column '{bare[0]}'. A level needs quotes: "{bare[0]}"."""
                )
            for name in names:
                levels = table[name].levels
                for level in (side.value for side in sides if side.op == "text"):
                    if (
                        levels
                        and table[name].position(level) is None
                        and not _DATE.fullmatch(level)
                    ):
                        hint = suggestion(level, levels) or f" It has {listing(levels)}."
                        raise UserError(f"column '{name}' has no level '{level}'.{hint}")


def values_at(names: list[str], table: Columns, row: int) -> str:
    def shown(column: Column) -> str:
        return "missing" if np.isnan(column.values[row]) else column.text(column.values[row])

    return " and ".join(f"'{name}' is {shown(table[name])}" for name in names)


def _answer(truth: Any, *operands: Any) -> Any:
    """1 or 0, but missing or infinite wherever an operand is."""
    answer = np.asarray(truth, float)
    for operand in operands:
        if not (finite := np.isfinite(operand)).all():
            answer = np.where(finite, answer, np.abs(operand))
    return answer


def _value(node: Node, table: Columns) -> Any:
    op = node.op
    if op == "number":
        return np.float64(node.value)
    if op == "text":
        raise UserError(f"the text {show(node)} can only be compared with a categorical column.")
    if op == "name":
        return _numbers(node.value, table[node.value])
    if op == "%in%":
        tests = (call("==", node.args[0], value) for value in node.args[1].args)
        return _value(call("|", *tests), table)
    if op == "is.na":
        (inner,) = node.args
        values = table[inner.value].values if inner.op == "name" else _value(inner, table)
        columns = (table[name] for name in names_in(inner))
        imputed = (column.imputed for column in columns if isinstance(column, Completed))
        return _answer(reduce(np.logical_or, imputed, np.isnan(values)))
    if compares_date(node):
        return _compared_date(node, table)
    if op in ("==", "!=") and (level := compared_level(node, table)):
        values = table[level[0]].values
        return _answer(_COMPARE[op](values, -1 if level[1] is None else level[1]), values)
    if op == "+" and (days := _between_dates(node, table)) is not None:
        return days
    args = [_value(argument, table) for argument in node.args]
    if op in _COMPARE:
        return _answer(_COMPARE[op](*args), *args)
    if op == "!":
        return _answer(args[0] == 0, *args)
    if op == "ifelse":
        return _answer(np.where(args[0] != 0, args[1], args[2]), args[0])
    if op in ("&", "|"):
        decisive = float(op == "|")
        settled = reduce(np.logical_or, (_answer(arg != 0, arg) == decisive for arg in args))
        return np.where(settled, decisive, _answer(1 - decisive, *args))
    return _arithmetic(op, args)


def _arithmetic(op: str, args: list[Any]) -> Any:
    try:
        with np.errstate(all="ignore", invalid="raise"):
            return _ARITHMETIC[op](*args)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            result = _ARITHMETIC[op](*args)
        missing = reduce(np.logical_or, map(np.isnan, args))
        return np.where(np.isnan(result) & ~missing, np.inf, result)


def _numbers(name: str, column: Column) -> Floats:
    if column.levels is None:
        return column.values
    if column.codes is None:
        raise UserError(
            f"column '{name}' holds levels ({listing(column.levels, 3)}), not numbers. "
            f'Compare it with one, as in {name} == "{next(iter(column.levels), "")}".'
        )
    return column.recoded(column.codes)


def compares_date(node: Node) -> bool:
    ops = [part.op for part in node.args]
    return (
        node.op in _COMPARE
        and ops == ["name", "text"]
        and bool(_DATE.fullmatch(node.args[1].value))
    )


def compared_with_dates(*nodes: Node) -> set[str]:
    """The columns that serve as dates, and so may hold any other date for a new patient."""
    return {part.args[0].value for node in nodes for part in walk(node) if compares_date(part)}


def _compared_date(node: Node, table: Columns) -> Floats:
    """As in visit < "2020-01-01", in whichever form the column has its dates."""
    subject, date = node.args
    from heldout.dates import day_numbers  # it needs pandas, which resampling does not

    column = table[subject.value]
    with concerning(f"column '{subject.value}'"):
        if column.levels is None:
            raise UserError(f"it holds numbers, so it can't be compared with {show(date)}.")
        days, (day,) = day_numbers(column.levels)[0], day_numbers([date.value])[0]
    return column.recoded(_COMPARE[node.op](days, day))


def _between_dates(node: Node, table: Columns) -> Any:
    """The value of a sum in which one date is taken from another, in days."""
    signs = [-1 if term.op == "neg" else 1 for term in node.args]
    terms = [term.args[0] if term.op == "neg" else term for term in node.args]
    days = [_as_days(term, table) for term in terms]
    if sorted(sign for sign, own in zip(signs, days, strict=True) if own is not None) != [-1, 1]:
        return None
    values = (_value(t, table) if own is None else own for t, own in zip(terms, days, strict=True))
    return sum(sign * value for sign, value in zip(signs, values, strict=True))


def _as_days(node: Node, table: Columns) -> Any:
    """None unless it is a date: a column of them, one in quotes, or a choice between two."""
    if node.op in ("pmin", "pmax", "ifelse"):
        first, second = (_as_days(part, table) for part in node.args[-2:])
        if first is None or second is None:
            return None
        if node.op != "ifelse":
            return _ARITHMETIC[node.op](first, second)
        test = _value(node.args[0], table)
        return _answer(np.where(test != 0, first, second), test)
    if node.op == "text" and _DATE.fullmatch(node.value):
        column = Column(np.zeros(1), (node.value,))
    elif node.op == "name" and table[node.value].levels is not None and not table[node.value].codes:
        column = table[node.value]
    else:
        return None
    from heldout.dates import are_dates, day_numbers

    if column.levels and not are_dates(column.levels):
        return None
    with concerning(f"column '{node.value}'"):
        return column.recoded(day_numbers(column.levels)[0] if column.levels else [])


def compared_level(node: Node, table: Columns) -> tuple[str, int | None] | None:
    """The column and the level's position, if the node compares a column with a level."""
    for subject, level in (node.args, node.args[::-1]):
        if subject.op != "name" or (column := table[subject.value]).levels is None:
            continue
        if level.op == "text":
            return subject.value, column.position(level.value)
        if level.op == "number" and (found := column.position(exact(level.value))) is not None:
            return subject.value, found
    return None
