"""The participant flow diagram."""

import textwrap

from matplotlib.axes import Axes

from heldout.report.plots.style import GREY, INK

_LINE = 0.135
_GAP = 0.3


def _wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


def _layout(stages: list[tuple[str, str]]) -> list[tuple[str, str, float]]:
    """Each box with the depth of its centre, in inches."""
    depth, placed = 0.0, []
    for kind, text in stages:
        wrapped = _wrapped(text, 26 if kind != "kept" else 24)
        height = _LINE * (wrapped.count("\n") + 1) + (_GAP if kind == "kept" else _GAP / 2)
        placed.append((kind, wrapped, depth + height / 2))
        depth += height
    return [*placed, ("end", "", depth)]


def flow_size(stages: list[tuple[str, str]]) -> tuple[float, float]:
    return 3.5, _layout(stages)[-1][2] + 0.35


def flow(stages: list[tuple[str, str]], ax: Axes) -> None:
    """Stages are ("kept", text) down the left, and ("removed", text) off to the right."""
    *boxes, (_, _, bottom) = _layout(stages)
    ax.set(xlim=(0, 1), ylim=(bottom, 0))
    ax.set_axis_off()
    ax.plot([0.25, 0.25], [boxes[0][2], boxes[-1][2]], color=GREY, linewidth=1, zorder=0)
    for kind, text, depth in boxes:
        kept = kind == "kept"
        if not kept:
            ax.plot([0.25, 0.6], [depth, depth], color=GREY, linewidth=1, zorder=0)
        box = {"boxstyle": "round,pad=0.45", "fc": "#eef3f8" if kept else "white", "ec": GREY}
        x, align = (0.25, "center") if kept else (0.48, "left")
        ax.text(x, depth, text, ha=align, va="center", fontsize=7.5, color=INK, bbox=box)
