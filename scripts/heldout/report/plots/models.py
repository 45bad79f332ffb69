"""What a model says: coefficients, effects, penalty paths and residuals."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from heldout.report.plots import style
from heldout.report.plots.style import DASHES, GREY, INK

_NAMED_PATHS = 6


def forest(
    rows: pd.DataFrame, names: list[str], colour: str, axis: str, ratio: bool, ax: Axes
) -> None:
    style.intervals(ax, rows, names, [colour] * len(rows))
    style.reference(ax, x=1 if ratio else 0)
    if ratio:
        style.log_axis(ax, "x")
    style.label(ax, axis)


def effect_curve(rows: pd.DataFrame, colour: str, x: str, y: str, ax: Axes) -> None:
    count = rows["at"].nunique()
    lightest, _, *darker = sns.blend_palette(
        [sns.light_palette(colour, 5)[3], colour, INK], count + 1
    ).as_hex()
    shades = [colour] if count == 1 else [lightest, *darker]
    for i, (at, own) in enumerate(rows.groupby("at", sort=False)):
        style.band(ax, own, "value", "estimate", shades[i], ls=DASHES[i % 4], label=at)
    style.label(ax, x, y)


def _lambda_axis(ax: Axes, chosen: float, y: str) -> None:
    ax.axvline(chosen, color=INK, linewidth=0.8, linestyle=":", zorder=0)
    style.log_axis(ax, "x")
    style.label(ax, "λ (more shrinkage to the right)", y)


def paths(rows: pd.DataFrame, chosen: float, colour: str, ax: Axes) -> None:
    named = rows.term.unique()[:_NAMED_PATHS]
    for i, term in enumerate(named):
        style.line(
            ax,
            rows[rows.term == term],
            "lambda",
            "per_sd",
            color=(colour, INK)[i // 3],
            ls=DASHES[i % 3],
            label=term,
        )
    if len(rest := rows[~rows.term.isin(named)]):
        style.line(
            ax,
            rest,
            "lambda",
            "per_sd",
            units="term",
            color=GREY,
            linewidth=0.5,
            alpha=0.6,
            zorder=1,
        )
    _lambda_axis(ax, chosen, "Coefficient per standard deviation")


def tuning(rows: pd.DataFrame, chosen: dict[str, float], colour: str, y: str, ax: Axes) -> None:
    own = rows[rows.alpha == chosen["alpha"]]
    limits = own.assign(lower=own.cv_error - own.se, upper=own.cv_error + own.se)
    style.band(ax, limits, "lambda", "cv_error", colour, label="Cross-validated")
    style.line(ax, own, "lambda", "training_error", ls="--", color=INK, label="Training")
    if len(others := rows[rows.alpha != chosen["alpha"]]):
        style.line(ax, others, "lambda", "cv_error", units="alpha", color=GREY, linewidth=0.7)
        ax.lines[-1].set_label("Other values of alpha")
    # An error that soars at a small λ must not flatten the part round its least value.
    if ax.get_ylim()[1] > (top := 3 * own.cv_error.iloc[0]):
        ax.set_ylim(0, top)
    _lambda_axis(ax, chosen["lambda"], y)


def residuals(rows: pd.DataFrame, colour: str, x: str, y: str, ax: Axes) -> None:
    style.dots(ax, rows, colour)
    style.reference(ax, y=0)
    ax.locator_params(axis="x", nbins=5)
    style.label(ax, x, y)


def normal_quantiles(rows: pd.DataFrame, colour: str, ax: Axes) -> None:
    sns.scatterplot(rows, x="x", y="y", color=colour, s=10, linewidth=0, ax=ax)
    style.reference(ax)
    style.label(ax, "Normal quantile", "Standardised residual")


def shares(rows: pd.DataFrame, colour: str, axis: str, ax: Axes) -> None:
    sns.barplot(
        rows,
        x="share",
        y="term",
        orient="y",
        color=colour,
        saturation=1,
        width=0.65,
        errorbar=None,
        ax=ax,
    )
    ax.set_xlim(0, 1)
    style.name_rows(ax, list(rows.term))
    style.label(ax, axis)
