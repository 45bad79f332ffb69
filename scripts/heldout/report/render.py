"""Draw a figure, and save it as vector and raster files."""

import io
import math
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.figure
from matplotlib.layout_engine import TightLayoutEngine

from heldout.report.blocks import Figure
from heldout.report.plots.style import inches, theme, wrapped
from heldout.report.word_markup import clean

_LEGEND_ROW, _LINE = 0.165, 0.14
_OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"metadata": {"Date": None, "Creator": None, "Type": None, "Format": None}, "dpi": 200},
    "pdf": {"metadata": {"CreationDate": None}},
    "png": {"pil_kwargs": {"compress_level": 1}},
    "tiff": {"pil_kwargs": {"compression": "tiff_lzw"}},
}
# For the Word file, where no PNG files were asked for.
_WORD_DPI = 150


@dataclass(frozen=True)
class Files:
    folder: Path
    formats: list[str]
    dpi: int
    # Where the PNG files for the Word file go.
    pictures: Path


def compose(panel: Figure) -> matplotlib.figure.Figure:
    """The panel with its title, and its legend underneath, where it covers nothing."""
    width, height = panel.size
    figure = matplotlib.figure.Figure(figsize=panel.size)
    ax = figure.add_subplot()
    panel.draw(ax)
    title = wrapped(panel.title, width - 0.2, 8.5, "bold")
    # Lines after the first, of the title and of the axes' labels, get room of their own.
    height += _LINE * (title + ax.get_xlabel()).count("\n")
    figure.suptitle(title, x=0.02, ha="left", size=8.5, weight="bold")
    # Matplotlib's own list would leave out a user's name that starts with an underscore.
    lines = [line for line in ax.lines if not re.fullmatch(r"(_child\d+)?", str(line.get_label()))]
    room = 0.0
    if lines:
        names = [wrapped(str(line.get_label()), width - 0.7) for line in lines]
        columns = max(1, min(3, int((width - 0.1) / (0.42 + max(map(inches, names))))))
        room = (
            _LEGEND_ROW * math.ceil(len(names) / columns)
            + _LINE * "".join(names).count("\n")
            + 0.05
        )
        figure.legend(lines, names, loc="lower center", ncols=columns, columnspacing=1)
    figure.set_size_inches(width, height + room)
    # Laid out once here, and not again for each format.
    TightLayoutEngine(pad=0.7, rect=(0, room / (height + room), 1, 1)).execute(figure)
    return figure


def save(panel: Figure, files: Files) -> None:
    with warnings.catch_warnings(), matplotlib.rc_context(theme()):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = compose(panel)
        # Matplotlib copies a label's characters into the SVG, even those that XML forbids.
        svg = io.StringIO()
        figure.savefig(svg, format="svg", **_OPTIONS["svg"])
        (files.folder / f"{panel.name}.svg").write_bytes(clean(svg.getvalue()).encode())
        for suffix in files.formats:
            options: dict[str, Any] = {"dpi": files.dpi} | _OPTIONS[suffix]
            figure.savefig(files.folder / f"{panel.name}.{suffix}", **options)
        if "png" not in files.formats:
            figure.savefig(files.pictures / f"{panel.name}.png", dpi=_WORD_DPI, **_OPTIONS["png"])
