"""The syntax shared by formulas, rules and stored models: text to a tree and back.

Precedence is R's. Nothing here evaluates anything, and a function that is not on the allow-list
is refused by name.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from heldout import limits
from heldout.errors import UserError, suggestion
from heldout.words import exact

# The fewest and the most arguments that each function takes.
ROW_FUNCTIONS = {
    **dict.fromkeys(("log", "log2", "log10", "sqrt", "exp", "abs", "I", "is.na"), (1, 1)),
    **dict.fromkeys(("pmin", "pmax"), (2, 2)),
    "ifelse": (3, 3),
}
MODEL_FUNCTIONS = {
    **dict.fromkeys(("factor", "center", "scale", "offset"), (1, 1)),
    **dict.fromkeys(("poly", "ns"), (2, 2)),
    "rcs": (1, 2),
}
_FUNCTIONS = ROW_FUNCTIONS | MODEL_FUNCTIONS | {"c": (1, 1000)}
_KEYWORDS = {"poly": ("degree",), "ns": ("df",), "rcs": ("nk", "parms", "knots")}

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BINDING = {"|": 1, "&": 2, "!": 3, **dict.fromkeys(COMPARISONS, 4)}
_BINDING |= {"+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, ":": 8, "neg": 9, "^": 10}
_CHAINS = ("+", "*", ":", "&", "|")
_SYNONYMS = {"and": "&", "&&": "&", "or": "|", "||": "|", "not": "!", "**": "^"}
_TRUTH = {"TRUE": 1.0, "FALSE": 0.0}
_PLAIN_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<word>{_PLAIN_NAME})
    | (?P<name>`(?:[^`\\]|\\.)+`)
    | (?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    | (?P<level>\[.*?\](?=\s*(?:[:*)]|$)))
    | (?P<sign>%in%|\*\*|&&|\|\||[=!<>]=|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_HINTS = {
    "=": "Write == to compare.",
    "~": "Give the right-hand side alone; the outcome is data.outcome.",
    "`": "A backtick is not closed.",
    '"': "A quotation mark is not closed.",
    "'": "A quotation mark is not closed.",
}


class Node(NamedTuple):
    """An operator or function with its arguments, or a leaf: name, number, text or dot."""

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None


def name(column: str) -> Node:
    return Node("name", (), column)


def number(value: float) -> Node:
    return Node("number", (), float(value))


def call(op: str, *args: Node) -> Node:
    return args[0] if op in _CHAINS and len(args) == 1 else Node(op, args)


def is_level(column: str, level: str) -> Node:
    return call("==", name(column), Node("text", (), level))


def walk(node: Node) -> Iterator[Node]:
    yield node
    for argument in node.args:
        yield from walk(argument)


def names_in(*nodes: Node) -> list[str]:
    names: list[str] = []
    for node in nodes:
        names += [node.value] if node.op == "name" else names_in(*node.args)
    return list(dict.fromkeys(names))


def _tokens(source: str) -> list[tuple[str, str]]:
    tokens = []
    for match in _TOKEN.finditer(source.strip()):
        kind = str(match.lastgroup)
        token = match[kind]
        tokens.append(("sign", _SYNONYMS[token]) if token in _SYNONYMS else (kind, token))
    return [*tokens, ("end", "")]


class _Parser:
    def __init__(self, source: str) -> None:
        self.tokens = _tokens(source)[::-1]

    def take(self, sign: str) -> bool:
        found = self.tokens[-1] == ("sign", sign)
        if found:
            self.tokens.pop()
        return found

    def unexpected(self) -> UserError:
        kind, token = self.tokens[-1]
        if kind == "end":
            return UserError("it ends too soon. Is a term or a bracket missing?")
        hint = _HINTS.get(token, "Put backticks round a column name that has spaces or signs.")
        return UserError(f"'{token[:40]}' is not allowed here. {hint}")

    def close(self) -> None:
        if not self.take(")"):
            raise self.unexpected()

    def expression(self, binding: int, depth: int) -> Node:
        limits.enforce(depth, limits.EXPRESSION_DEPTH, "levels of nesting")
        op, operands = "+", [self.operand(depth)]
        while True:
            kind, sign = self.tokens[-1]
            if kind != "sign" or sign == "!" or _BINDING.get(sign, 0) <= binding:
                return call(op, *operands)
            if sign in COMPARISONS and op in COMPARISONS:
                raise UserError("comparisons can't be chained. Write 18 <= age & age <= 40.")
            self.tokens.pop()
            right = self.expression(_BINDING[sign] - (sign == "^"), depth + 1)
            if sign == "-":
                sign, right = "+", call("neg", right)
            # A run of one operator is one node, so that a sum of thousands of terms stays shallow.
            if sign != op or sign not in _CHAINS:
                op, operands, depth = sign, [call(op, *operands)], depth + 1
            operands.append(right)

    def operand(self, depth: int) -> Node:
        if self.take("("):
            inner = self.expression(0, depth + 1)
            self.close()
            return inner
        if self.take("+"):
            return self.expression(_BINDING["neg"], depth + 1)
        for sign, op in (("-", "neg"), ("!", "!")):
            if self.take(sign):
                return call(op, self.expression(_BINDING[op], depth + 1))
        if self.take("."):
            return Node("dot")
        if self.tokens[-1][0] not in ("number", "word", "name", "text"):
            raise self.unexpected()
        kind, token = self.tokens.pop()
        if kind == "number" or token in _TRUTH:
            value = _TRUTH[token] if token in _TRUTH else float(token)
            if math.isinf(value):
                raise UserError(f"the number {token[:40]} is too large.")
            return number(value)
        if kind == "word" and self.take("("):
            return self.function(token, depth)
        content = token if kind == "word" else re.sub(r"\\([\\`'\"])", r"\1", token[1:-1])
        if kind == "text":
            return Node("text", (), content)
        if self.tokens[-1][0] == "level":
            return Node("level", (name(content),), self.tokens.pop()[1][1:-1])
        return name(content)

    def function(self, function: str, depth: int) -> Node:
        if function not in _FUNCTIONS:
            hint = suggestion(function, _FUNCTIONS) or (
                f" Use {', '.join(_FUNCTIONS)}; or backticks, if this is part of a column's name."
            )
            raise UserError(f"the function '{function[:40]}' is not allowed.{hint}")
        arguments = [self.expression(0, depth + 1)]
        while self.take(","):
            if self.tokens[-1][1] in _KEYWORDS.get(function, ()) and self.tokens[-2][1] == "=":
                del self.tokens[-2:]
            arguments.append(self.expression(0, depth + 1))
        self.close()
        fewest, most = _FUNCTIONS[function]
        if not fewest <= len(arguments) <= most:
            count = fewest if fewest == most else f"{fewest} to {most}"
            raise UserError(f"{function}() takes {count} argument(s), not {len(arguments)}.")
        return Node(function, tuple(arguments))


def parse(source: str) -> Node:
    parser = _Parser(source)
    tree = parser.expression(0, 0)
    if parser.tokens[-1][0] != "end":
        raise parser.unexpected()
    return tree


def check_arithmetic(node: Node, also: tuple[str, ...] = ()) -> Node:
    """Refuse what can't be worked out from one row alone, but for the functions in `also`."""
    arguments = node.args
    if node.op == "%in%":
        if arguments[1].op != "c":
            raise UserError("%in% needs a list of values, as in x %in% c(1, 2).")
        arguments = (arguments[0], *arguments[1].args)
    elif node.op in (*MODEL_FUNCTIONS, "c", ":", "dot", "level") and node.op not in also:
        raise UserError(f"'{show(node)}' can't be used inside a calculation.")
    for argument in arguments:
        check_arithmetic(argument, also)
    return node


def parse_rule(source: str) -> Node:
    return check_arithmetic(parse(source))


def _quoted(content: str, mark: str) -> str:
    return mark + content.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def show(node: Node, binding: int = 0) -> str:
    """Text that parses back to an equivalent tree."""
    op, args, value = node
    if op == "name":
        plain = re.fullmatch(_PLAIN_NAME, value) and value not in _SYNONYMS | _TRUTH
        return str(value) if plain else _quoted(value, "`")
    if op == "number":
        return exact(value) if value >= 0 else show(call("neg", number(-value)), binding)
    if op == "text":
        return _quoted(value, '"')
    if op == "dot":
        return "."
    if op == "level":
        return f"{show(args[0])}[{value}]"
    if op in _FUNCTIONS:
        return f"{op}({', '.join(map(show, args))})"
    own = _BINDING[op]
    if op in ("neg", "!"):
        text = op.replace("neg", "-") + show(args[0], own)
    else:
        text = show(args[0], own - (op in ("+", "*", "/")))
        for argument in args[1:]:
            if op == "+" and argument.op == "neg":
                text += f" - {show(argument.args[0], own)}"
            else:
                text += (op if op in "^:" else f" {op} ") + show(argument, own)
    return f"({text})" if own <= binding else text
