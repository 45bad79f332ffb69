"""The nomogram."""

from collections import defaultdict

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from heldout.arrays import Floats, round_values
from heldout.report.plots import style
from heldout.report.plots.style import GREY, INK

# How much of the axis' length an inch of text takes.
_PER_INCH = 100 / 3.7


def _is_number(text: str) -> bool:
    return text.lstrip("-\N{MINUS SIGN}").replace(".", "").replace(",", "").isdigit()


def _scale(ax: Axes, y: int, places: Floats, texts: list[str], colour: str) -> None:
    """Where a curve turns back, its marks change sides. A crowded number loses its text."""
    ax.plot([places.min(), places.max()], [y, y], color=colour, linewidth=1)
    steps = np.sign(np.diff(places, prepend=2 * places[0] - places[min(1, len(places) - 1)]))
    sides = np.where(steps == steps[0], -1, 1)
    taken: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for i in dict.fromkeys([0, len(places) - 1, *range(len(places))]):
        half = _PER_INCH * style.inches(texts[i], 6.5) / 2 + 0.6
        free = [
            side
            for side in (sides[i], -sides[i], *(() if _is_number(texts[i]) else (-2, 2, -3, 3)))
            if all(abs(places[i] - place) > half + other for place, other in taken[side])
        ]
        side = free[0] if free else sides[i]
        reach = np.sign(side) * (0.24 * abs(side) - 0.14)
        ax.plot([places[i]] * 2, [y, y + reach], color=colour, linewidth=0.7)
        if free:
            taken[side].append((places[i], half))
            align = "bottom" if side < 0 else "top"
            height = y + reach + 0.03 * np.sign(side)
            ax.text(places[i], height, texts[i], size=6.5, ha="center", va=align, color=INK)


def _together(places: Floats, texts: list[str]) -> tuple[Floats, list[str]]:
    """No level may lose its name, so those that can't be told apart share a mark."""
    marks: list[tuple[float, str]] = []
    for place, text in sorted(zip(places.tolist(), texts, strict=True)):
        if marks and place - marks[-1][0] < 1.5:
            marks[-1] = marks[-1][0], f"{marks[-1][1]} / {text}"
        else:
            marks.append((place, text))
    return np.array([place for place, _ in marks]), [text for _, text in marks]


def nomogram(
    predictors: dict[str, pd.DataFrame], predictions: dict[str, pd.DataFrame], colour: str, ax: Axes
) -> None:
    most = next(iter(predictions.values())).of_total.iloc[0]
    points, totals = np.arange(0.0, 101, 10), round_values(0, most, 10)
    scales = [("Points", points, [f"{own:g}" for own in points], GREY)]
    for name, own in predictors.items():
        places, texts = own.points.to_numpy(), list(own.value)
        if own.is_level.all():
            places, texts = _together(places, texts)
        scales.append((name, places, texts, colour))
    scales.append(("Total points", 100 * totals / most, [f"{own:g}" for own in totals], GREY))
    for name, own in predictions.items():
        scales.append((name, 100 * own.points.to_numpy() / most, list(own.value), INK))
    for y, (_, places, texts, own_colour) in enumerate(scales):
        _scale(ax, y, places, texts, own_colour)
    style.name_rows(ax, [scale[0] for scale in scales])
    ax.set(xlim=(-8, 108), xticks=[])
    ax.spines[["left", "bottom"]].set_visible(False)
