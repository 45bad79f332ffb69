"""The look that all figures share, and the marks that several of them use."""

import textwrap
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator

GREY, INK = "#8a8f98", "#1d2430"
_NAME_ROOM = 2.2
DASHES = ("-", "--", "-.", ":")


def theme() -> dict[Any, Any]:
    """Matplotlib's settings, for a context, so that no global state changes."""
    settings = {**sns.plotting_context("paper"), **sns.axes_style("ticks")}
    settings |= {"axes.spines.top": False, "axes.spines.right": False, "axes.linewidth": 0.8}
    settings |= dict.fromkeys(("axes.labelsize", "axes.titlesize"), 8.5)
    settings |= dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 7.5)
    settings |= {"xtick.major.size": 3, "ytick.major.size": 3, "legend.frameon": False}
    settings |= {"font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"], "text.parse_math": False}
    settings |= {"text.hinting": "no_hinting"}
    settings |= {"svg.fonttype": "none", "svg.hashsalt": "heldout", "pdf.fonttype": 42}
    return settings | {"axes.formatter.useoffset": False}


@cache
def inches(text: str, size: float = 7.5, weight: Literal["normal", "bold"] = "normal") -> float:
    font = FontProperties(family=["DejaVu Sans"], size=size, weight=weight)
    with warnings.catch_warnings(action="ignore"):  # a glyph that the font lacks
        measure = text_to_path.get_text_width_height_descent
        return max(measure(line, font, False)[0] for line in text.split("\n")) / 72


@cache
def wrapped(text: str, room: float, *font: Any) -> str:
    """The text on as many lines as it takes to fit this many inches."""
    text = " ".join(text.split())
    if (whole := inches(text, *font)) <= room:
        return text
    lengths = range(int(len(text) * room / whole) + 2, 4, -1)
    tries = (textwrap.fill(text, length) for length in lengths)
    return next((own for own in tries if inches(own, *font) <= room), textwrap.fill(text, 4))


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label rows 0, 1, … from the top down."""
    ax.set_yticks(range(len(names)), [wrapped(name, _NAME_ROOM) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def label(ax: Axes, x: str, y: str = "") -> None:
    ax.set(xlabel=wrapped(x, 2.6, 8.5), ylabel=wrapped(y, 2.2, 8.5))


def log_axis(ax: Axes, which: str) -> None:
    """With plain numbers, and about as many of them as fit. 1 is among them if it is in view."""
    getattr(ax, f"set_{which}scale")("log")
    axis = getattr(ax, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    wide = LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,), numticks=6)
    ticks = np.asarray((MaxNLocator(5) if high / low < 5 else wide).tick_values(low, high))
    if low <= 1 <= high:
        ticks = np.append(ticks[np.abs(np.log(ticks.clip(1e-300))) > 0.07 * np.log(high / low)], 1)
    axis.set_major_locator(FixedLocator(sorted(ticks[(low <= ticks) & (ticks <= high)])))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def line(ax: Axes, rows: pd.DataFrame, x: str, y: str, **look: Any) -> None:
    """Through the rows as they are, in their order."""
    sns.lineplot(rows, x=x, y=y, estimator=None, sort=False, legend=False, ax=ax, **look)


def band(ax: Axes, rows: pd.DataFrame, x: str, y: str, colour: str, **look: Any) -> None:
    """A line and its given interval, with gaps where it has no value. seaborn draws neither."""
    if rows.lower.notna().any():
        ax.fill_between(rows[x], rows.lower, rows.upper, color=colour, alpha=0.16, linewidth=0)
    ax.plot(rows[x], rows[y], color=colour, **look)


def reference(ax: Axes, name: str | None = None, **where: float) -> None:
    """A thin grey line at x, at y, or else along the diagonal."""
    style: Any = {"color": GREY, "linewidth": 0.8, "zorder": 0, "label": name}
    if "x" in where:
        ax.axvline(where["x"], **style)
    elif "y" in where:
        ax.axhline(where["y"], **style)
    else:
        start = min(ax.get_xlim())
        ax.axline((start, start), slope=1, **style)


def intervals(ax: Axes, rows: pd.DataFrame, names: Sequence[str], colours: Sequence[str]) -> None:
    """A dot and a line for each row, from the top down."""
    y = np.arange(len(rows))
    ax.hlines(y, rows.lower, rows.upper, colors=list(colours), linewidth=1.3)
    ax.scatter(rows.estimate, y, c=list(colours), s=18, zorder=3, linewidths=0)
    name_rows(ax, names)
    ax.xaxis.set_major_locator(MaxNLocator(4))


def list_size(names: Sequence[str]) -> tuple[float, float]:
    """Room for a row for each name."""
    longest = min(max(map(inches, names), default=0), _NAME_ROOM)
    lines = max((wrapped(name, _NAME_ROOM).count("\n") for name in names), default=0)
    return max(3.5, longest + (2.6 if longest > 1.4 else 2.2)), 0.85 + (0.19 + 0.12 * lines) * len(
        names
    )


def dots(ax: Axes, rows: pd.DataFrame, colour: str) -> None:
    """Counts on a grid: the more rows, the larger the dot."""
    count = rows["count"].to_numpy()
    size = 5 + 22 * np.sqrt((count - 1) / max(count.max() - 1, 8))
    sns.scatterplot(
        rows,
        x="x",
        y="y",
        s=size,
        color=colour,
        alpha=0.45,
        linewidth=0,
        ax=ax,
        rasterized=len(rows) > 50,
    )
