"""The nomogram."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heldout.arrays import Floats, round_values
from heldout.report.plots import style
from heldout.report.plots.style import GREY, INK

# How much of the axis' length an inch of text takes.
_PER_INCH = 100 / 4.2


def _scale(ax: Axes, y: int, places: Floats, texts: list[str], colour: str) -> None:
    """Where a curve turns back, its marks change sides. Those that don't fit lose their text."""
    ax.plot([places.min(), places.max()], [y, y], color=colour, linewidth=1)
    steps = np.sign(np.diff(places, prepend=2 * places[0] - places[min(1, len(places) - 1)]))
    sides = np.where(steps == steps[0], -1, 1)
    taken: dict[int, list[tuple[float, float]]] = {-1: [], 1: []}
    for i in dict.fromkeys([0, len(places) - 1, *range(len(places))]):
        half = _PER_INCH * style.inches(texts[i], 6.5) / 2 + 0.4
        free = [
            side
            for side in (sides[i], -sides[i])
            if all(abs(places[i] - place) > half + other for place, other in taken[side])
        ]
        side = free[0] if free else sides[i]
        ax.plot([places[i]] * 2, [y, y + 0.1 * side], color=colour, linewidth=0.7)
        if free:
            taken[side].append((places[i], half))
            align = "bottom" if side < 0 else "top"
            ax.text(
                places[i], y + 0.13 * side, texts[i], size=6.5, ha="center", va=align, color=INK
            )


def nomogram(
    predictors: dict[str, pd.DataFrame], predictions: dict[str, pd.DataFrame], colour: str, ax: Axes
) -> None:
    most = next(iter(predictions.values())).of_total.iloc[0]
    points, totals = np.arange(0.0, 101, 10), round_values(0, most, 10)
    scales = [("Points", points, [f"{own:g}" for own in points], GREY)]
    scales += [
        (name, own.points.to_numpy(), list(own.value), colour) for name, own in predictors.items()
    ]
    scales.append(("Total points", 100 * totals / most, [f"{own:g}" for own in totals], GREY))
    for name, own in predictions.items():
        scales.append((name, 100 * own.points.to_numpy() / most, list(own.value), INK))
    for y, (_, places, texts, own_colour) in enumerate(scales):
        _scale(ax, y, places, texts, own_colour)
    style.name_rows(ax, [scale[0] for scale in scales])
    ax.set(xlim=(-8, 108), xticks=[])
    ax.spines[["left", "bottom"]].set_visible(False)
