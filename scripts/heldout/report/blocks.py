"""What a section of the report is made of. The template shows each kind, and escapes all text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

MOST_ROWS = 60


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Grid:
    caption: str
    header: list[str]
    rows: list[list[str]]
    # The result table that holds these numbers in full.
    source: str = ""
    note: str = ""
    # How many columns at the left hold words, and so are not aligned as numbers are.
    words: int = 1
    marked: frozenset[int] = frozenset()
    most: int = MOST_ROWS


@dataclass(frozen=True)
class Figure:
    """`draw` takes a Matplotlib Axes. The size is in inches, without the legend."""

    name: str
    title: str
    draw: Callable[[Any], None]
    size: tuple[float, float] = (3.5, 3.3)


@dataclass(frozen=True)
class Figures:
    """Panels that are read in the same way, and so share a caption."""

    panels: list[Figure]
    caption: str


@dataclass(frozen=True)
class Calculator:
    model: dict[str, Any]


Block = Heading | Text | Code | Grid | Figures | Calculator


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block] = field(default_factory=list)


def is_empty(block: Block) -> bool:
    return not (block.rows if isinstance(block, Grid) else getattr(block, "panels", True))


def under(heading: str, *blocks: Block) -> list[Block]:
    """The blocks under a heading, or nothing if they have no table or figure to show."""
    shown = [block for block in blocks if not is_empty(block)]
    return [Heading(heading), *shown] if any(not isinstance(b, Text) for b in shown) else []
