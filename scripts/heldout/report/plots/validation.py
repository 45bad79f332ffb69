"""How well models predict: estimates side by side, ROC curves, calibration and net benefit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from heldout.report.plots import style
from heldout.report.plots.style import DASHES, GREY, INK, column, sns
from heldout.report.words import shortened
from heldout.tables import Row, distinct, where


@dataclass(frozen=True)
class Series:
    """One line of a figure."""

    name: str
    colour: str
    rows: list[Row]


def estimates(
    rows: list[Row],
    names: list[str],
    colours: list[str],
    axis: str,
    ax: Axes,
    span: Sequence[Row] = (),
) -> None:
    """The axis also covers the rows in `span`, so that several panels can share it."""
    style.intervals(ax, rows, names, colours)
    values = np.concatenate([column([*rows, *span], k) for k in ("estimate", "lower", "upper")])
    values = values[np.isfinite(values)]
    ax.update_datalim([(value, 0) for value in values])
    ax.autoscale_view(scaley=False)
    if span and values.min() > 0 and values.max() > 50 * values.min():
        style.log_axis(ax, "x")
    style.label(ax, axis)


def roc(curves: list[Series], ax: Axes) -> None:
    for i, curve in enumerate(curves):
        x, y = column(curve.rows, "false_positive_rate"), column(curve.rows, "sensitivity")
        ax.plot(x, y, color=curve.colour, ls=DASHES[i // 4 % 4], linewidth=1.2, label=curve.name)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    style.reference(ax)
    style.label(ax, "1 \N{MINUS SIGN} specificity", "Sensitivity")


def _groups_and_curve(groups: list[Row], curve: Series, corrected: list[Row], ax: Axes) -> None:
    style.band(ax, curve.rows, "predicted", "observed", curve.colour, label="Lowess curve")
    if corrected:
        x, y = column(corrected, "predicted"), column(corrected, "observed")
        ax.plot(x, y, ":", color=INK, linewidth=1.1, label="Bootstrap-corrected")
    x = column(groups, "predicted")
    ax.vlines(x, column(groups, "lower"), column(groups, "upper"), color=INK, linewidth=0.7)
    ax.plot(x, column(groups, "observed"), "o", color=INK, markersize=3.2, label="Groups")


def risk_calibration(
    groups: list[Row], curve: Series, corrected: list[Row], histogram: list[Row], ax: Axes
) -> None:
    _groups_and_curve(groups, curve, corrected, ax)
    reach = [column(curve.rows, "predicted"), column(curve.rows, "upper")]
    reach += [column(groups, "predicted"), column(groups, "upper")]
    top = min(1.0, 1.05 * float(np.nanmax(np.concatenate(reach))))
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.27 * top, 1.02 * top))
    ax.plot([0, top], [0, top], color=GREY, linewidth=0.8, zorder=0, label="Ideal")
    # Under the axis' zero: events point up and non-events down, each on its own scale.
    edges, base = np.append(column(histogram, "lower"), histogram[-1]["upper"]), -0.145 * top
    for name, sign, colour in (("events", 1, curve.colour), ("non_events", -1, GREY)):
        heights = base + sign * 0.11 * top * column(histogram, name) / column(histogram, name).max()
        ax.stairs(heights, edges, baseline=base, fill=True, color=colour, linewidth=0)
    ticks = [
        tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, top) if tick <= top
    ]
    names = [f"{tick:g}" for tick in ticks]
    ax.set_xticks(ticks, names)
    ax.set_yticks([base - 0.06 * top, base + 0.06 * top, *ticks], ["None", "Event", *names])
    for tick in ax.yaxis.get_major_ticks()[:2]:
        tick.tick1line.set_visible(False)
    ax.spines["left"].set_bounds(0, top)
    style.label(ax, "Predicted risk", "Observed proportion")


def mean_calibration(
    groups: list[Row], curve: Series, corrected: list[Row], cloud: list[Row], outcome: str, ax: Axes
) -> None:
    style.dots(ax, cloud, "#b9bec7")
    _groups_and_curve(groups, curve, corrected, ax)
    ax.set_ylim(ax.get_ylim())
    style.reference(ax, "Ideal")
    style.label(ax, f"Predicted {outcome}", f"Observed {outcome}")


def subgroup_curves(rows: list[Row], colour: str, ax: Axes) -> None:
    for i, level in enumerate(distinct(rows, "level")[:12]):
        own, shade = where(rows, level=level), (colour, INK, GREY)[i % 3]
        style.band(ax, own, "predicted", "observed", shade, ls=DASHES[i % 4], label=level)
    style.reference(ax)
    style.label(ax, "Predicted", "Observed")


def decision_curves(curves: list[Series], thresholds: list[float], ax: Axes) -> None:
    x, everyone = column(curves[0].rows, "threshold"), column(curves[0].rows, "treat_all")
    for i, curve in enumerate(curves):
        y = column(curve.rows, "estimate")
        ax.plot(x, y, color=curve.colour, ls=DASHES[i // 4 % 4], linewidth=1.2, label=curve.name)
    ax.plot(x, everyone, color=GREY, linewidth=1, linestyle="--", label="Treat all")
    ax.axhline(0, color=INK, linewidth=0.8, label="Treat none")
    top = max(everyone[0], *(column(curve.rows, "estimate").max() for curve in curves), 1e-6)
    ax.vlines(thresholds, -top, 2 * top, color=GREY, linewidth=0.6, linestyles=":", zorder=0)
    ax.set(xlim=(0, x[-1]), ylim=(-0.15 * top, 1.08 * top))
    style.label(ax, "Risk threshold", "Net benefit")


def sweep(runs: list[Series], axis: str, ax: Axes) -> None:
    """A dot for each seed."""
    for i, run in enumerate(runs):
        x = column(run.rows, "estimate")
        sns.scatterplot(
            x=x, y=np.full(len(x), i), color=run.colour, alpha=0.6, s=22, linewidth=0, ax=ax
        )
    style.name_rows(ax, [run.name for run in runs])
    ax.locator_params(axis="x", nbins=4)
    style.label(ax, axis)


def stability(rows: list[Row], colour: str, what: str, ax: Axes) -> None:
    style.band(ax, rows, "predicted", "predicted", colour)
    style.label(ax, f"{what} from the final model", f"{what} from bootstrap models")


def bias_variance(rows: list[Row], ax: Axes) -> None:
    parts = {"noise": ("Noise", "s"), "bias_squared": ("Bias²", "^"), "variance": ("Variance", "v")}
    parts |= {"apparent": ("Apparent error", "o"), "held_out": ("Held-out error", "o")}
    floor = column(rows, "noise").min() / 1000
    for part, (name, marker) in parts.items():
        whole = marker == "o"
        look: Row = {"color": INK if whole else GREY, "ls": "-" if whole else ":", "marker": marker}
        face = "white" if part == "apparent" else look["color"]
        ax.plot(
            np.maximum(column(rows, part), floor), label=name, mfc=face, markersize=4, lw=1, **look
        )
    ax.set_xticks(range(len(rows)), [shortened(row["model"], 14) for row in rows])
    ax.tick_params(axis="x", labelrotation=90 * (len(rows) > 3))
    style.log_axis(ax, "y")
    style.label(ax, "", "Mean squared error")
