"""Expand the right-hand side of a formula into its terms, as R does."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from heldout import limits
from heldout.errors import UserError
from heldout.formula.syntax import (
    ROW_FUNCTIONS,
    Node,
    call,
    check_arithmetic,
    is_level,
    name,
    number,
    parse,
    show,
    walk,
)

Term = tuple[Node, ...]
BASES = ("poly", "ns", "rcs")
SCALINGS = ("center", "scale")
_Terms = dict[frozenset[Node], None]


def terms_of(formula: str, dot: Sequence[str]) -> list[Term]:
    """Main effects first, then interactions by their order, then offsets. `dot` stands for `.`."""
    return list(_terms_of(formula, tuple(dot)))


@lru_cache(maxsize=256)
def _terms_of(formula: str, dot: tuple[str, ...]) -> list[Term]:
    seen: dict[Node, int] = {}
    terms = _expand(parse(formula), dot, seen)
    found = [tuple(sorted(term, key=seen.__getitem__)) for term in sorted(terms, key=len)]
    if any(is_offset(term) for term in found if len(term) > 1):
        raise UserError("an offset() can't be in an interaction.")
    return sorted(found, key=is_offset)


def is_offset(term: Term) -> bool:
    return any(factor.op == "offset" for factor in term)


def factor_label(factor: Node) -> str:
    return str(factor.value) if factor.op == "name" else show(factor)


def term_label(term: Term) -> str:
    return ":".join(map(factor_label, term))


def is_learnt(factor: Node) -> bool:
    """Whether knots, a centre or a scale must be learnt from the training rows."""
    return factor.op in BASES or factor.op in SCALINGS or any(map(is_learnt, factor.args))


def published_term(term: str) -> Node:
    """The value of a term as a coefficient table names it, such as `log(age):smoke[Yes]`."""
    tree = parse(term)
    factors = [
        is_level(part.args[0].value, part.value) if part.op == "level" else check_arithmetic(part)
        for part in (tree.args if tree.op == ":" else (tree,))
    ]
    return call("*", *factors)


def _cross(left: _Terms, right: _Terms) -> _Terms:
    limits.enforce(len(left) * len(right), 2 * limits.DESIGN_COLUMNS, "products of terms")
    terms = dict.fromkeys(a | b for a, b in product(left, right))
    order = max(map(len, terms), default=0)
    limits.enforce(order, limits.INTERACTION_ORDER, "predictors in one interaction")
    return terms


def _expand(node: Node, dot: Sequence[str], seen: dict[Node, int]) -> _Terms:
    if node == number(1):
        return {}
    if node in (number(0), call("neg", number(1))):
        raise UserError("every model has an intercept, so '0' and '- 1' are not allowed.")
    if node.op not in ("+", "*", ":"):
        factors = [name(column) for column in dot] if node.op == "dot" else [_checked(node)]
        for factor in factors:
            seen.setdefault(factor, len(seen))
        return dict.fromkeys(frozenset([factor]) for factor in factors)
    terms = _expand(node.args[0], dot, seen)
    for argument in node.args[1:]:
        if node.op == "+" and argument.op == "neg" and argument.args[0] != number(1):
            for term in _expand(argument.args[0], dot, seen):
                terms.pop(term, None)
            continue
        more = _expand(argument, dot, seen)
        if node.op == "+":
            terms |= more
        else:
            terms = (terms | more if node.op == "*" else {}) | _cross(terms, more)
        limits.enforce(len(terms), limits.DESIGN_COLUMNS, "terms")
    return terms


def _checked(factor: Node) -> Node:
    if factor.op == "factor":
        if factor.args[0].op != "name":
            raise UserError(f"'{show(factor)}': factor() takes a column. Use data.derive first.")
    elif factor.op == "offset":
        check_arithmetic(factor.args[0])
    elif factor.op in BASES:
        check_arithmetic(factor.args[0], SCALINGS)
        _check_size(factor)
    elif factor.op in ("name", *ROW_FUNCTIONS, *SCALINGS):
        check_arithmetic(factor, SCALINGS)
    else:
        raise UserError(
            f"'{show(factor)[:80]}' is not a term. Write arithmetic inside I(), as in I(x^2)."
        )
    if not any(node.op == "name" for node in walk(factor)):
        raise UserError(f"'{show(factor)[:80]}' uses no column.")
    return factor


def basis_size(factor: Node) -> int:
    """A polynomial's degree, a natural spline's degrees of freedom, or the number of rcs knots."""
    if len(factor.args) == 1:
        return 5
    size = factor.args[1]
    return len(size.args) if size.op == "c" else int(size.value)


def given_knots(factor: Node) -> list[float] | None:
    """The knots in `rcs(x, c(30, 45, 60))`."""
    if factor.op != "rcs" or factor.args[-1].op != "c":
        return None
    knots = []
    for knot in factor.args[-1].args:
        sign, size = (-1, knot.args[0]) if knot.op == "neg" else (1, knot)
        if size.op != "number":
            raise UserError(f"'{show(factor)}': knots must be numbers.")
        knots.append(sign * size.value)
    if len(set(knots)) < len(knots):
        raise UserError(f"'{show(factor)}': knots must differ.")
    return sorted(knots)


def _check_size(factor: Node) -> None:
    size, fewest = factor.args[-1], 3 if factor.op == "rcs" else 1
    whole = size.op == "number" and size.value.is_integer()
    readable = len(factor.args) == 1 or whole or given_knots(factor)
    if not readable or not fewest <= basis_size(factor) <= limits.BASIS_SIZE:
        raise UserError(
            f"'{show(factor)[:80]}' needs a whole number from {fewest} to {limits.BASIS_SIZE} "
            "as its second argument."
        )


def span(terms: list[Term]) -> tuple[list[str], list[str]]:
    """A model's terms, and the terms that it holds: those, and the simpler ones inside them."""

    def key(factors: Sequence[Node]) -> str:
        unscaled = (f.args[0] if f.op in SCALINGS and len(factors) == 1 else f for f in factors)
        return ":".join(sorted(map(show, unscaled)))

    holds = [key(term) for term in terms]
    for (factor,) in (term for term in terms if len(term) == 1 and term[0].op in BASES):
        degrees = range(1, basis_size(factor) if factor.op == "poly" else 2)
        holds += [key(factor.args[:1])]
        holds += [show(call("poly", factor.args[0], number(degree))) for degree in degrees]
    return holds[: len(terms)], holds
