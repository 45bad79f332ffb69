"""How well models predict: estimates side by side, ROC curves, calibration and net benefit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from heldout.report.plots import style
from heldout.report.plots.style import DASHES, GREY, INK


@dataclass(frozen=True)
class Series:
    """One line of a figure."""

    name: str
    colour: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Calibration:
    """What a calibration plot draws. All but the curve and the groups may have no rows."""

    curve: Series
    groups: pd.DataFrame
    corrected: pd.DataFrame
    histogram: pd.DataFrame
    cloud: pd.DataFrame
    axes: tuple[str, str]
    curve_name: str


def estimates(
    rows: pd.DataFrame,
    names: list[str],
    colours: list[str],
    axis: str,
    ax: Axes,
    span: pd.DataFrame | None = None,
    ideal: float | None = None,
) -> None:
    """The axis also covers the rows in `span`, so that several panels can share it."""
    style.intervals(ax, rows, names, colours)
    values = (
        (rows if span is None else span)[["estimate", "lower", "upper"]].to_numpy(float).ravel()
    )
    values = values[np.isfinite(values)]
    ax.update_datalim([(value, 0) for value in values])
    ax.autoscale_view(scaley=False)
    if ideal is not None:
        style.reference(ax, x=ideal)
    if span is not None and values.min() > 0 and values.max() > 50 * values.min():
        style.log_axis(ax, "x")
    style.label(ax, axis)


def _lines(curves: list[Series], x: str, y: str, ax: Axes) -> None:
    for i, curve in enumerate(curves):
        style.line(
            ax,
            curve.rows,
            x,
            y,
            color=curve.colour,
            ls=DASHES[i // 4 % 4],
            linewidth=1.2,
            label=curve.name,
        )


def roc(curves: list[Series], ax: Axes) -> None:
    _lines(curves, "false_positive_rate", "sensitivity", ax)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    style.reference(ax)
    style.label(ax, "1 \N{MINUS SIGN} specificity", "Sensitivity")


def calibration(plot: Calibration, ax: Axes) -> None:
    curve, groups = plot.curve, plot.groups
    if len(plot.cloud):
        style.dots(ax, plot.cloud, "#b9bec7")
    style.band(ax, curve.rows, "predicted", "observed", curve.colour, label=plot.curve_name)
    if len(plot.corrected):
        style.line(
            ax,
            plot.corrected,
            "predicted",
            "observed",
            ls=":",
            color=INK,
            linewidth=1.1,
            label="Bootstrap-corrected",
        )
    ax.vlines(groups.predicted, groups.lower, groups.upper, color=INK, linewidth=0.7)
    ax.plot(groups.predicted, groups.observed, "o", color=INK, markersize=3.2, label="Groups")
    if len(plot.histogram):
        _risks_underneath(plot, ax)
    else:
        _without_extremes(plot, ax)
        style.reference(ax, "Ideal")
    style.label(ax, *plot.axes)


def _without_extremes(plot: Calibration, ax: Axes) -> None:
    """A few wild predictions must not squeeze all the others into a corner."""
    low, high = plot.curve.rows.predicted.agg(["min", "max"])
    if (reach := 0.15 * (high - low)) > 0:
        ax.set_xlim(max(ax.get_xlim()[0], low - reach), min(ax.get_xlim()[1], high + reach))
        seen = [
            plot.curve.rows.observed,
            plot.groups.observed[plot.groups.predicted.between(low, high)],
        ]
        if len(plot.cloud):
            seen.append(plot.cloud.y[plot.cloud.x.between(*ax.get_xlim())])
        least, most = pd.concat([*seen, pd.Series([low, high])]).agg(["min", "max"])
        ax.set_ylim(least - 0.1 * (most - least), most + 0.1 * (most - least))
    ax.set_ylim(ax.get_ylim())


def _risks_underneath(plot: Calibration, ax: Axes) -> None:
    """Under the axis' zero: events point up and non-events down, each on its own scale."""
    reach = pd.concat([plot.curve.rows, plot.groups])[["predicted", "upper"]].max(axis=None)
    top, histogram = min(1.0, 1.05 * reach), plot.histogram
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.27 * top, 1.02 * top))
    ax.plot([0, top], [0, top], color=GREY, linewidth=0.8, zorder=0, label="Ideal")
    edges, base = np.append(histogram.lower, histogram.upper.iloc[-1]), -0.145 * top
    for name, sign, colour in (("events", 1, plot.curve.colour), ("non_events", -1, GREY)):
        heights = base + sign * 0.11 * top * histogram[name] / (histogram[name].max() or 1)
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


def subgroup_curves(rows: pd.DataFrame, colour: str, ax: Axes) -> None:
    for i, (level, own) in enumerate(rows.groupby("level", sort=False)):
        style.band(
            ax,
            own,
            "predicted",
            "observed",
            (colour, INK)[i % 2],
            ls=DASHES[i % 4],
            label=level,
        )
    style.reference(ax)
    style.label(ax, "Predicted", "Observed")


def decision_curves(curves: list[Series], thresholds: list[float], ax: Axes) -> None:
    _lines(curves, "threshold", "estimate", ax)
    first = curves[0].rows
    style.line(
        ax, first, "threshold", "treat_all", color=GREY, linewidth=1, ls="--", label="Treat all"
    )
    ax.axhline(0, color=INK, linewidth=0.8, label="Treat none")
    top = max(first.treat_all.iloc[0], *(curve.rows.estimate.max() for curve in curves), 1e-6)
    ax.vlines(thresholds, -top, 2 * top, color=GREY, linewidth=0.6, linestyles=":", zorder=0)
    ax.set(xlim=(0, first.threshold.iloc[-1]), ylim=(-0.15 * top, 1.08 * top))
    style.label(ax, "Risk threshold", "Net benefit")


def sweep(runs: pd.DataFrame, colour: str, axis: str, ax: Axes) -> None:
    """A dot for each seed."""
    sns.stripplot(
        runs, x="estimate", y="run", jitter=False, color=colour, alpha=0.6, size=4.7, ax=ax
    )
    style.name_rows(ax, list(runs.run.unique()))
    ax.locator_params(axis="x", nbins=4)
    style.label(ax, axis)


def stability(rows: pd.DataFrame, colour: str, what: str, ax: Axes) -> None:
    style.band(ax, rows, "predicted", "predicted", colour)
    style.label(ax, f"{what} from the final model", f"{what} from bootstrap models")


def bias_variance(rows: pd.DataFrame, ax: Axes) -> None:
    parts = {"noise": ("Noise", "s"), "bias_squared": ("Bias²", "^"), "variance": ("Variance", "v")}
    parts |= {"apparent": ("Apparent error", "o"), "held_out": ("Held-out error", "o")}
    shown = rows[list(parts)].clip(lower=rows.noise.min() / 1000).assign(place=range(len(rows)))
    for part, (name, marker) in parts.items():
        look: dict[str, Any] = (
            {"color": INK, "ls": "-"} if marker == "o" else {"color": GREY, "ls": ":"}
        )
        look |= {
            "markeredgecolor": look["color"],
            "markerfacecolor": "white" if part == "apparent" else look["color"],
        }
        style.line(
            ax, shown, "place", part, label=name, marker=marker, markersize=4, linewidth=1, **look
        )
    ax.set_xticks(range(len(rows)), [style.wrapped(model, 1.2) for model in rows.model])
    ax.tick_params(axis="x", labelrotation=90 if len(rows) > 3 else 0)
    style.log_axis(ax, "y")
    style.label(ax, "", "Mean squared error")
