"""What the report is made of. The page and the Word file show each kind, with text as text."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from zlib import crc32

from heldout import words

MOST_ROWS = 60


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True, kw_only=True)
class Citable:
    # What it is about, for the checklist and the results to point to.
    topic: str = ""
    # Whether it belongs in the body of a manuscript, and not in its supplement.
    main: bool = False
    # As in "Table 3", once the blocks have been numbered.
    label: str = ""

    @property
    def anchor(self) -> str:
        """Word allows a bookmark 40 characters."""
        plain = "".join(own if own.isalnum() else "_" for own in self.label.lower())
        return plain if len(plain) <= 40 else f"{plain[:31]}_{crc32(self.label.encode()):x}"


@dataclass(frozen=True)
class Text(Citable):
    text: str


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Grid(Citable):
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

    @property
    def shown(self) -> list[Sequence[str]]:
        """The rows that there is room for, with one precision in each column."""
        return list(
            zip(*map(words.aligned, zip(*self.rows[: self.most], strict=True)), strict=True)
        )

    @property
    def is_wide(self) -> bool:
        """Whether it is too much for a phone, even with every line as short as can be."""
        columns = zip(self.header, *self.shown, strict=True)
        parts = (" ".join(own).replace(" to ", "_to_").split() for own in columns)
        return sum(max(map(len, own), default=0) + 2 for own in parts) + 6 * self.words > 52

    @property
    def is_crowded(self) -> bool:
        """Whether intervals had better go under their estimates."""
        widths = [max(map(len, column)) for column in zip(*self.shown, strict=True)]
        return sum(min(width, 34) + 3 for width in widths) > 125

    @property
    def footnote(self) -> str:
        cut = f"The first {self.most} of {len(self.rows):,} rows." if self.rows[self.most :] else ""
        return f"{self.note} {cut}".strip()


@dataclass(frozen=True)
class Figure:
    """`draw` takes a Matplotlib Axes. The size is in inches, without the legend."""

    name: str
    title: str
    draw: Callable[[Any], None]
    size: tuple[float, float] = (3.5, 3.3)


@dataclass(frozen=True)
class Figures(Citable):
    """Panels that are read in the same way, and so share a caption."""

    panels: list[Figure]
    caption: str


@dataclass(frozen=True)
class Calculator:
    model: dict[str, Any]


@dataclass(frozen=True)
class Item:
    """Of a reporting checklist. `rest` is what only the authors can supply."""

    number: str
    asks: str
    topics: list[str]
    rest: str


@dataclass(frozen=True)
class Checklist:
    caption: str
    items: list[Item]
    note: str


@dataclass(frozen=True)
class Folded:
    """Detail that the page shows on request."""

    title: str
    blocks: list["Block"]


Block = Heading | Text | Code | Grid | Figures | Calculator | Checklist | Folded


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block] = field(default_factory=list)


def is_empty(block: Block) -> bool:
    if isinstance(block, Folded):
        return all(map(is_empty, block.blocks))
    return not (block.rows if isinstance(block, Grid) else getattr(block, "panels", True))


def under(heading: str, *blocks: Block) -> list[Block]:
    """The blocks under a heading, or nothing if they have no table or figure to show."""
    shown = [block for block in blocks if not is_empty(block)]
    return [Heading(heading), *shown] if any(not isinstance(b, Text) for b in shown) else []


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Folded):
            yield from unfolded(block.blocks)


def changed(blocks: Iterable[Block], change: Callable[[Block], Block]) -> list[Block]:
    """In their order, also inside folds. The empty ones are left out."""
    return [
        replace(block, blocks=changed(block.blocks, change))
        if isinstance(block, Folded)
        else change(block)
        for block in blocks
        if not is_empty(block)
    ]


def numbering(prefix: str = "") -> Callable[[Block], Block]:
    """Labels the tables and the figures that it is given, in turn."""
    counts = Counter[str]()

    def numbered(block: Block) -> Block:
        if not isinstance(block, Grid | Figures):
            return block
        kind = "Table" if isinstance(block, Grid) else "Figure"
        counts[kind] += 1
        return replace(block, label=f"{kind} {prefix}{counts[kind]}")

    return numbered


def uncited(block: Block) -> Block:
    """Of another model than the one that the results and the checklist speak of."""
    return replace(block, topic="another model") if isinstance(block, Citable) else block


def by_topic(blocks: Iterable[Block]) -> dict[str, Citable]:
    """The first block on each topic, or the first that is in the body of a manuscript."""
    citable = [block for block in unfolded(blocks) if isinstance(block, Citable) and block.label]
    found: dict[str, Citable] = {}
    for block in sorted(citable, key=lambda block: not block.main):
        found.setdefault(block.topic or getattr(block, "source", ""), block)
    return found
