"""Variables, terms and columns in the reader's words."""

from collections.abc import Callable, Iterable

from heldout import words
from heldout.formula import syntax
from heldout.formula.design import Design, Kind, Part
from heldout.formula.syntax import Node, names_in, show
from heldout.formula.terms import BASES, Term, basis_size, given_knots, term_label

_WRAPPERS = {
    "log": "log of {}",
    "log2": "log₂ of {}",
    "log10": "log₁₀ of {}",
    "sqrt": "square root of {}",
    "center": "{} (centred)",
    "scale": "{} (standardised)",
    "offset": "{} (offset)",
    "is.na": "{} missing",
    "factor": "{}",
    "I": "{}",
    "rcs": "{} (spline)",
    "ns": "{} (spline)",
    "poly": "{} (polynomial)",
}
_SIGNS = {"&": " and ", "|": " or ", "==": " = ", "!=": " ≠ ", "<=": " ≤ ", ">=": " ≥ "}
_SIGNS |= {"<": " < ", ">": " > "}
_LONGEST_RULE = 60


class Names:
    def __init__(
        self,
        label: Callable[[str], str],
        is_yes_no: Callable[[str], bool],
        terms: Iterable[Term],
        designs: Iterable[Design],
    ) -> None:
        self.label, self.is_yes_no = label, is_yes_no
        self.terms = {term_label(term): term for term in terms}
        self.values: dict[str, Node] = {}
        self.kinds: dict[str, Kind] = {}
        self.owners: dict[str, str] = {}
        for design in designs:
            self.owners |= zip(design.names, design.terms, strict=True)
            self.values |= zip(design.names, design.values, strict=True)
            self.kinds |= zip(design.names, design.kinds, strict=False)

    def owner(self, column: str) -> str:
        """The term that a column belongs to."""
        return self.owners.get(column, column)

    def rule(self, node: Node, is_inner: bool = False) -> str:
        """A condition or a calculation, for a sentence."""
        if node.op == "is.na":
            return f"{self.rule(node.args[0], True)} was missing"
        if node.op not in _SIGNS:
            return self._arithmetic(node)
        text = _SIGNS[node.op].join(self.rule(part, True) for part in node.args)
        return f"({text})" if is_inner and node.op in ("&", "|") else text

    def value(self, variable: str, level: str) -> str:
        return {"0": "no", "1": "yes"}.get(level, level) if self.is_yes_no(variable) else level

    def level(self, variable: str, value: str) -> str:
        return f"{self.label(variable)}: {self.value(variable, value)}"

    def factor(self, node: Node) -> str:
        if node.op == "name":
            return self.label(node.value)
        if node.op in _WRAPPERS:
            inner = node.args[0]
            is_sum = inner.op in ("+", "-", "/") and node.op != "I"
            return _WRAPPERS[node.op].format(
                f"({self.factor(inner)})" if is_sum else self.factor(inner)
            )
        if node.op == "==" and [part.op for part in node.args] == ["name", "text"]:
            return self.level(*(part.value for part in node.args))
        if node.op == "*" and all(names_in(part) for part in node.args):
            return " × ".join(map(self.factor, node.args))
        return self._arithmetic(node)

    def _arithmetic(self, node: Node) -> str:
        return show(self._labelled(node)).replace("`", "")

    def _labelled(self, node: Node) -> Node:
        if node.op == "name":
            return syntax.name(self.label(node.value))
        return node._replace(args=tuple(map(self._labelled, node.args)))

    def term(self, label: str) -> str:
        """Of a term, or else of a column."""
        if label in self.terms:
            return " × ".join(map(self.factor, self.terms[label]))
        return self.column(label)

    def in_full(self, term: Term) -> str:
        """With the form of any curve, for the methods."""

        def one(node: Node) -> str:
            if node.op not in BASES:
                return self.factor(node)
            size, knots = basis_size(node), given_knots(node)
            places = f"knots at {words.series([f'{k:g}' for k in knots], 30)}" if knots else ""
            form = {
                "rcs": f"a restricted cubic spline with {places or f'{size} knots'}",
                "ns": f"a natural spline with {words.counted(size, 'degree')} of freedom",
                "poly": f"a polynomial of degree {size}",
            }
            return f"{self.factor(node.args[0])} as {form[node.op]}"

        return " × ".join(map(one, term))

    def _part(self, part: Part) -> str:
        if part.level is not None:
            return self.level(names_in(part.factor)[0], part.level)
        if part.factor.op == "name" and self.is_yes_no(part.factor.value):
            return self.level(part.factor.value, "1")
        own = self.factor(part.factor)
        return f"{own.removesuffix(')')}, part {part.number})" if part.number else own

    def column(self, name: str) -> str:
        """An existing model's columns are known by their values alone."""
        if name in self.kinds:
            return " × ".join(map(self._part, self.kinds[name].parts))
        if name not in self.values:
            return name
        text, inputs = self._part(Part(self.values[name])), names_in(self.values[name])
        if len(text) <= _LONGEST_RULE or not inputs:
            return text
        alike = [other for other, value in self.values.items() if names_in(value) == inputs]
        return f"{' × '.join(map(self.label, inputs))} (part {alike.index(name) + 1})"
