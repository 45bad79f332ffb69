"""The figures that show a model: its forest plot, effects, penalty path and residuals."""

from functools import partial

import numpy as np
import pandas as pd

from heldout import words
from heldout.formula.design import Kind
from heldout.report import privacy
from heldout.report.blocks import Block, Figure, Figures, Grid
from heldout.report.plots import models as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, file_name
from heldout.tables import split_by

_MOST_IN_FOREST = 25
_LIMITS = ["estimate", "lower", "upper"]


def in_terms(results: Results, model: str) -> dict[str, Kind]:
    design = results.models[model].design
    return dict(zip(design.names, design.kinds, strict=False))


def largest(results: Results, model: str, most: int) -> pd.DataFrame:
    """The slopes in the formula's order or, for a shrunk or a long list, by size."""
    rows = results.table("coefficients", model=model, fit="full")
    rows = rows[1:] if results.outcome.family.has_intercept else rows
    if "per_sd" in rows and ("lambda" in results.statistics(model) or len(rows) > most):
        return rows[rows.estimate != 0].sort_values(
            "per_sd", key=abs, ascending=False, kind="stable"
        )
    return rows[rows.estimate != 0] if len(rows) and not results.specs[model].existing else rows


def _as_shown(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty or not results.outcome.words.ratio_column:
        return rows
    return rows.assign(**{name: np.exp(rows[name].clip(-50, 50)) for name in _LIMITS})


def forest(results: Results, model: str) -> Figures:
    """Numeric terms are shown per standard deviation, so that one axis serves them all."""
    every, kinds = largest(results, model, _MOST_IN_FOREST), in_terms(results, model)
    if every.empty:
        return Figures([], "")
    every = every[every.term.isin(kinds) & every.get("per_sd", every.estimate).notna()]
    alone = every.loc[[not (kinds[name].interacts or kinds[name].has_basis) for name in every.term]]
    rows, panels = (alone if len(alone) else every)[:_MOST_IN_FOREST], []
    what, is_ratio = results.outcome.words.effect, bool(results.outcome.words.ratio_column)
    if len(rows):
        scale = (rows.per_sd / rows.estimate).mask(
            [kinds[name].is_indicator for name in rows.term], 1
        )
        rows = _as_shown(results, rows.assign(**{name: rows[name] * scale for name in _LIMITS}))
        names = list(rows.term)
        draw = partial(
            plots.forest,
            rows,
            names,
            results.colour(model),
            f"{what} (per SD, if numeric)",
            is_ratio,
        )
        panels.append(Figure(file_name("forest", model), model, draw, list_size(names)))
    caption = (
        f"{what}s of {model}: a level against its reference, and any other term per standard "
        "deviation. The farther from the grey line, the stronger the term."
    )
    if len(alone) < len(every):
        caption += " Splines and interactions are drawn as effects, below."
    return Figures(panels, caption)


def effects(results: Results, model: str) -> list[Block]:
    colour, outcome = results.colour(model), results.outcome
    rows = _as_shown(results, results.table("effects", model=model))
    grid = Grid(
        f"Interactions in {model}: each effect at values of the other predictor",
        ["Effect of", "At", outcome.words.contrast],
        [
            [row.predictor, row.at, words.interval(row.estimate, row.lower, row.upper)]
            for row in rows.itertuples()
        ],
        "effects",
        "Per unit, or as labelled. A numeric partner stands at its quartiles.",
        words=2,
    )
    curves = split_by(results.table("effect_curves", model=model), ["predictor", "by"])
    panels: list[Figure] = []
    axis = (
        outcome.axes[0]
        if outcome.family.has_intercept
        else f"{outcome.words.contrast} to a typical patient"
    )
    for (name, by), own in curves.items():
        draw = partial(plots.effect_curve, own, colour, results.label(name), axis)
        title = f"{model}: {name} by {by}" if by else f"{model}: {name}"
        panels.append(Figure(file_name("effect", model, len(panels) + 1), title, draw, (3.5, 2.7)))
    if len(rows) and not any(by for _, by in curves):
        shown = rows[:_MOST_IN_FOREST]
        names = [f"{row.predictor} at {row.at}" for row in shown.itertuples()]
        draw = partial(
            plots.forest,
            shown,
            names,
            colour,
            outcome.words.contrast,
            bool(outcome.words.ratio_column),
        )
        panels.append(Figure(file_name("interactions", model), model, draw, list_size(names)))
    caption = (
        "How the prediction follows one predictor, with 95% bands where they hold. The other "
        "predictors stand at their median or commonest level."
    )
    return [grid, Figures(panels, caption)]


def tuning(results: Results, model: str) -> Figures:
    panels, colour, statistics = [], results.colour(model), results.statistics(model)
    if len(errors := results.table("tuning", model=model)):
        y = results.outcome.words.mean_loss
        paths = partial(
            plots.paths, results.table("paths", model=model), statistics["lambda"], colour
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
    for plot, rows in split_by(results.table("diagnostics", model=model), "plot").items():
        fewest = privacy.fewest_rows(results)
        points = privacy.thinned(rows, int(results.sample.n / fewest))
        draw = partial(plots.normal_quantiles, points, colour)
        if plot in axes:
            draw = partial(plots.residuals, privacy.merged_cells(rows, fewest), colour, *axes[plot])
        title = f"{model}: {'normal quantiles' if plot == 'normal' else plot}"
        if results.sample.n >= fewest:
            panels.append(Figure(file_name(plot, model), title, draw, (3.5, 2.7)))
    return Figures(
        panels,
        "Residuals should form an even band round 0, and their quantiles should follow the line. "
        "A dot with both high leverage and a large residual sways the fit. Each dot is the mean of "
        "five or more similar patients, so a lone outlier shows only in tables/diagnostics.csv.",
    )
