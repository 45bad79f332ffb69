"""Numbers as text: exact, or rounded to what their interval supports; and lists as prose."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

ABSENT = "\N{EN DASH}"


def known(value: Any) -> bool:
    return value is not None and value == value


def exact(value: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def _fixed(value: float, decimals: int) -> str:
    if math.isinf(value):
        text = "∞" if value > 0 else "-∞"
    elif abs(value) >= 1e7 or decimals > 7:
        text = f"{value:.2e}" if value else "0"
    else:
        text = f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def _decimals(size: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0


def number(value: Any, digits: int = 3, most_decimals: int = 99) -> str:
    if not known(value):
        return ABSENT
    return _fixed(value, min(max(_decimals(abs(value), digits), 0), most_decimals))


def _shared_decimals(values: Iterable[float], digits: int) -> int:
    """Those that give the largest value this many digits."""
    return max(_decimals(max((abs(x) for x in values if known(x)), default=0), digits), 0)


def alike(values: Sequence[float], digits: int) -> list[str]:
    decimals = _shared_decimals(values, digits)
    return [_fixed(value, decimals) if value else "0" for value in values]


def count(value: Any) -> str:
    return f"{value:,.0f}" if known(value) else ABSENT


def counted(value: Any, noun: str) -> str:
    return f"{count(value)} {noun}" if value == 1 else f"{count(value)} {noun}s"


def percent(share: Any) -> str:
    return f"{number(100 * share, 2 if share < 0.1 else 3, 3)}%" if known(share) else ABSENT


class Interval(str):
    """The text of an estimate and any limits. It keeps them, so that a table can align it."""

    numbers: tuple[float, ...]
    decimals: int

    def __new__(cls, numbers: tuple[float, ...], decimals: int) -> "Interval":
        value, *limits = (_fixed(x, decimals) for x in numbers)
        text = super().__new__(cls, f"{value} ({limits[0]} to {limits[1]})" if limits else value)
        text.numbers, text.decimals = numbers, decimals
        return text


def interval(value: Any, lower: Any = None, upper: Any = None, most_decimals: int = 99) -> str:
    """The estimate and the interval's width each get two significant digits or more."""
    if not known(value):
        return ABSENT
    if not (known(lower) and known(upper)) or lower == upper:
        return Interval((value,), min(max(_decimals(abs(value), 3), 0), most_decimals))
    reach = min(abs(upper - value), abs(value - lower)) or (upper - lower)
    decimals = _decimals(2 * reach, 2)
    decimals = max(decimals, min(_decimals(abs(value), 2), decimals + 1), 0)
    return Interval((value, lower, upper), min(decimals, most_decimals))


def ratio(value: Any, lower: Any = None, upper: Any = None) -> str:
    """As `interval`, for an odds or hazard ratio. An enormous or tiny one is given as a bound."""
    numbers = [x for x in (value, lower, upper) if known(x)]
    if not known(value) or all(1e-4 <= x <= 1e4 for x in numbers):
        return interval(value, lower, upper)
    first, *limits = (
        ">10,000" if x > 1e4 else "<0.0001" if x < 1e-4 else number(x) for x in numbers
    )
    return f"{first} ({limits[0]} to {limits[1]})" if len(set(limits)) == 2 else first


def quartiles(row: Any, beside: Sequence[Any] = ()) -> str:
    """A row's median, q1 and q3. The largest here or in the rows beside it gets three digits."""
    values = (row.median, row.q1, row.q3)
    decimals = _shared_decimals((x for own in (row, *beside) for x in (own.q1, own.q3)), 3)
    return "{} ({} to {})".format(*(_fixed(x, decimals) if known(x) else ABSENT for x in values))


def aligned(cells: Sequence[str]) -> list[str]:
    """A column's estimates with the same decimals. One that would need over six keeps its own."""
    usual = [isinstance(cell, Interval) and cell.decimals <= 6 for cell in cells]
    found = [cell for cell in compress(cells, usual) if isinstance(cell, Interval)]
    # Intervals know best what their digits are worth.
    judges = [cell for cell in found if cell.numbers[1:]] or found
    # But no plain number is rounded to less than two digits.
    least = [min(cell.decimals, _decimals(abs(cell.numbers[0]), 2), 2) for cell in found]
    decimals = max([*(cell.decimals for cell in judges), *least], default=0)
    return [
        Interval(cell.numbers, decimals) if own and isinstance(cell, Interval) else cell
        for cell, own in zip(cells, usual, strict=True)
    ]


def p_value(value: Any) -> str:
    if not known(value):
        return ABSENT
    return "<0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def p_in_prose(value: Any) -> str:
    text = p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def capital(text: str) -> str:
    """Unlike str.capitalize, this leaves the rest as it is."""
    return text[:1].upper() + text[1:]


def quoted(names: Iterable[str], most: int = 4) -> str:
    """Users call their models "new", "best" or "all", which would read as words."""
    return series([f"“{name}”" for name in names], most)


def series(items: Sequence[str], most: int = 8, between: str = ", ") -> str:
    """`between` parts items only if one of them holds a comma itself."""
    items = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    if between != ", " and len(items) > 1 and any("," in item or " and " in item for item in items):
        return f"{between.join(items[:-1])}{between}and {items[-1]}"
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
