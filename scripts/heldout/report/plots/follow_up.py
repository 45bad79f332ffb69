"""Curves over time: risks by group, and a hazard ratio that may not be constant."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from heldout.report.plots import style
from heldout.report.plots.style import GREY, INK

_UNDER: dict[str, Any] = {
    "xycoords": ("data", "axes fraction"),
    "textcoords": "offset points",
    "size": 7,
}


def risk_groups(rows: pd.DataFrame, colour: str, time: str, ax: Axes) -> None:
    """`at_risk` holds the texts that stand under the axis."""
    groups = list(rows.groupby("group"))
    shades = sns.blend_palette([sns.light_palette(colour, 5)[2], colour, INK], max(len(groups), 2))
    ticks = rows.time[rows.at_risk != ""].unique()
    for (group, own), shade in zip(groups, shades.as_hex(), strict=False):
        style.band(ax, own, "time", "observed", shade, linewidth=1.2)
        known = own.dropna(subset="predicted")
        look: dict[str, Any] = (
            {"ls": "--", "linewidth": 1} if len(known) == len(own) else {"ls": "", "marker": "x"}
        )
        ax.plot(known.time, known.predicted, color=shade, **look)
        depth = -42 - 9.5 * (len(groups) - group)
        for row in own[own.at_risk != ""].itertuples():
            ax.annotate(row.at_risk, (row.time, 0), (0, depth), ha="center", color=INK, **_UNDER)
        ax.annotate("\N{BLACK SQUARE}", (0, 0), (-26, depth), ha="center", color=shade, **_UNDER)
    ax.annotate("At risk", (0, 0), (-30, -31), color=GREY, **_UNDER)
    ax.plot([], [], color=INK, linewidth=1.2, label="Observed")
    ax.plot([], [], color=INK, label="Predicted", **look)
    ax.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
    ax.set_ylim(bottom=0)
    style.label(ax, time, "Risk")


def effect_over_time(rows: pd.DataFrame, colour: str, time: str, ax: Axes) -> None:
    style.band(ax, rows, "time", "estimate", colour)
    ax.axhline(rows.average.iloc[0], color=INK, linewidth=0.8, linestyle="--")
    style.reference(ax, y=0)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    style.label(
        ax, time, "Multiple of the average effect" if rows.relative.iloc[0] else "Log hazard ratio"
    )
