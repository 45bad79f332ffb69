"""The figures that show a model: its forest plot, effects, penalty path and residuals."""

import math
import re
from functools import partial

from heldout.formula import BASES
from heldout.report import words
from heldout.report.blocks import (
    Block,
    Figure,
    Figures,
    Grid,
)
from heldout.report.plots import models as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, file_name
from heldout.tables import Row, distinct, known, where

_MOST_IN_FOREST = 25
BASIS = re.compile(rf"({'|'.join(BASES)})\(")


def largest(results: Results, model: str, most: int) -> list[Row]:
    """The slopes in the formula's order or, for a shrunk or a long list, by size."""
    _, *rows = results.rows("coefficients", model=model, fit="full")
    if "lambda" in results.statistics(model) or len(rows) > most:
        rows = sorted((r for r in rows if r["estimate"]), key=lambda r: -abs(r.get("per_sd", 0)))
    return rows


def _as_ratios(rows: list[Row], binary: bool) -> list[Row]:
    def ratio(value: float | None) -> float | None:
        return math.exp(min(max(value, -50), 50)) if value is not None and known(value) else None

    limits = ("estimate", "lower", "upper")
    return [row | {key: ratio(row[key]) for key in limits} for row in rows] if binary else rows


def forest(results: Results, model: str) -> Figures:
    """Numeric terms are shown per standard deviation, so that one axis serves them all."""
    rows = []
    every = largest(results, model, _MOST_IN_FOREST)
    joined = {part for row in every if ":" in row["term"] for part in row["term"].split(":")}
    alone = [
        r
        for r in every
        if not (joined.intersection(r["term"].split(":")) or BASIS.match(r["term"]))
    ]
    for row in (alone or every)[:_MOST_IN_FOREST]:
        if row.get("per_sd"):
            indicator = all(
                part.endswith("]") and not BASIS.match(part) for part in row["term"].split(":")
            )
            scale = 1 if indicator else row["per_sd"] / row["estimate"]
            scaled = {k: row[k] * scale for k in ("estimate", "lower", "upper") if known(row[k])}
            rows.append(row | scaled)
    names = [row["term"] for row in rows]
    what = "Odds ratio" if results.binary else "Coefficient"
    draw = partial(
        plots.forest,
        _as_ratios(rows, results.binary),
        names,
        results.colour(model),
        f"{what} (per SD, if numeric)",
        results.binary,
    )
    return Figures(
        [Figure(file_name("forest", model), model, draw, list_size(names))] if rows else [],
        f"{what}s of {model}: a level against its reference, and any other term per standard "
        "deviation. The farther from the grey line, the stronger the term."
        + " Splines and interactions are drawn as effects, below."
        * (len(alone) < len(every)),
    )


def effects(results: Results, model: str) -> list[Block]:
    colour, what = results.colour(model), "Odds ratio" if results.binary else "Difference"
    rows = _as_ratios(results.rows("effects", model=model), results.binary)
    grid = Grid(
        f"Interactions in {model}: each effect at values of the other predictor",
        ["Effect of", "At", what],
        [[row["predictor"], row["at"], words.estimate(row)] for row in rows],
        "effects",
        "Per unit, or as labelled. A numeric partner stands at its quartiles.",
        words=2,
    )
    curves = results.rows("effect_curves", model=model)
    panels: list[Figure] = []
    y = "Predicted risk" if results.binary else f"Predicted {results.outcome.name}"
    for name, by in distinct(curves, "predictor", "by"):
        draw = partial(
            plots.effect_curve, where(curves, predictor=name, by=by), colour, results.label(name), y
        )
        title = f"{model}: {name}" + f" by {by}" * bool(by)
        panels.append(Figure(file_name("effect", model, len(panels) + 1), title, draw, (3.5, 2.7)))
    if rows and not any(row["by"] for row in curves):
        shown = rows[:_MOST_IN_FOREST]
        names = [f"{row['predictor']} at {row['at']}" for row in shown]
        draw = partial(plots.forest, shown, names, colour, what, results.binary)
        panels.append(Figure(file_name("interactions", model), model, draw, list_size(names)))
    caption = (
        "How the prediction follows one predictor, with 95% bands where they hold. The other "
        "predictors stand at their median or commonest level."
    )
    return [grid, Figures(panels, caption)]


def tuning(results: Results, model: str) -> Figures:
    panels, colour, statistics = [], results.colour(model), results.statistics(model)
    if errors := results.rows("tuning", model=model):
        y = "Mean deviance" if results.binary else "Mean squared error"
        paths = partial(
            plots.paths, results.rows("paths", model=model), statistics["lambda"], colour
        )
        curve = partial(plots.tuning, errors, statistics, colour, y)
        panels = [
            Figure(file_name("paths", model), f"{model}: coefficient paths", paths, (3.5, 2.8)),
            Figure(file_name("tuning", model), f"{model}: error along the path", curve, (3.5, 2.8)),
        ]
    return Figures(
        panels,
        "As λ grows, the largest coefficients shrink towards 0 and the training error rises. The "
        "cross-validated error (± 1 standard error) is high at the left from variance and at the "
        "right from bias. The dotted line is the final model's λ.",
    )


def residuals(results: Results, model: str) -> Figures:
    colour, panels = results.colour(model), []
    axes = {
        "residuals": ("Fitted value", "Residual"),
        "influence": ("Leverage", "Standardised residual"),
    }
    for plot in distinct(results.rows("diagnostics", model=model), "plot"):
        rows = results.rows("diagnostics", model=model, plot=plot)
        draw = partial(plots.normal_quantiles, rows, colour)
        if plot in axes:
            draw = partial(plots.residuals, rows, colour, *axes[plot])
        title = f"{model}: {'normal quantiles' if plot == 'normal' else plot}"
        panels.append(Figure(file_name(plot, model), title, draw, (3.5, 2.7)))
    return Figures(
        panels,
        "Residuals should form an even band round 0, and their quantiles should follow the line. "
        "A dot with both high leverage and a large residual sways the fit. Dots count the rows in "
        "a cell of a grid, and grow with their number.",
    )
