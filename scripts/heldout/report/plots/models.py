"""What a model says: coefficients, effects, penalty paths and residuals."""

from matplotlib.axes import Axes

from heldout.report.plots import style
from heldout.report.plots.style import DASHES, GREY, INK, column, sns
from heldout.tables import Row, distinct, where

_NAMED_PATHS = 6


def forest(
    rows: list[Row], names: list[str], colour: str, axis: str, ratio: bool, ax: Axes
) -> None:
    style.intervals(ax, rows, names, [colour] * len(rows))
    style.reference(ax, x=float(ratio))
    if ratio:
        style.log_axis(ax, "x")
    style.label(ax, axis)


def effect_curve(rows: list[Row], colour: str, x: str, y: str, ax: Axes) -> None:
    levels = distinct(rows, "at")
    shades = sns.blend_palette([sns.light_palette(colour, 5)[3], colour, INK], len(levels) + 1)
    for i, at in enumerate(levels):
        shade = colour if len(levels) == 1 else shades.as_hex()[i + (i > 0)]
        style.band(ax, where(rows, at=at), "value", "estimate", shade, ls=DASHES[i % 4], label=at)
    style.label(ax, x, y)


def _lambda_axis(ax: Axes, chosen: float, y: str) -> None:
    ax.axvline(chosen, color=INK, linewidth=0.8, linestyle=":", zorder=0)
    style.log_axis(ax, "x")
    style.label(ax, "λ (more shrinkage to the right)", y)


def paths(rows: list[Row], chosen: float, colour: str, ax: Axes) -> None:
    for i, term in enumerate(distinct(rows, "term")):
        own, named = where(rows, term=term), i < _NAMED_PATHS
        look = {"color": (colour, INK)[i // 3], "ls": DASHES[i % 3], "label": term} if named else {}
        look = look or {"color": GREY, "linewidth": 0.5, "alpha": 0.6, "zorder": 1}
        ax.plot(column(own, "lambda"), column(own, "per_sd"), **look)
    _lambda_axis(ax, chosen, "Coefficient per standard deviation")


def tuning(rows: list[Row], chosen: Row, colour: str, y: str, ax: Axes) -> None:
    own = where(rows, alpha=chosen["alpha"])
    limits = [r | {"lower": r["cv_error"] - r["se"], "upper": r["cv_error"] + r["se"]} for r in own]
    style.band(ax, limits, "lambda", "cv_error", colour, label="Cross-validated")
    ax.plot(column(own, "lambda"), column(own, "training_error"), "--", color=INK, label="Training")
    for i, alpha in enumerate(a for a in distinct(rows, "alpha") if a != chosen["alpha"]):
        other, name = where(rows, alpha=alpha), None if i else "Other values of alpha"
        ax.plot(column(other, "lambda"), column(other, "cv_error"), color=GREY, lw=0.7, label=name)
    _lambda_axis(ax, chosen["lambda"], y)


def residuals(rows: list[Row], colour: str, x: str, y: str, ax: Axes) -> None:
    style.dots(ax, rows, colour)
    style.reference(ax, y=0)
    style.label(ax, x, y)


def normal_quantiles(rows: list[Row], colour: str, ax: Axes) -> None:
    sns.scatterplot(
        x=column(rows, "x"), y=column(rows, "y"), color=colour, s=10, linewidth=0, ax=ax
    )
    style.reference(ax)
    style.label(ax, "Normal quantile", "Standardised residual")


def shares(names: list[str], values: list[float], colour: str, axis: str, ax: Axes) -> None:
    ax.barh(range(len(names)), values, color=colour, height=0.65)
    ax.set_xlim(0, 1)
    style.name_rows(ax, names)
    style.label(ax, axis)
