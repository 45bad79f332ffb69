"""A model's effects as they can be read: between two values, as curves, and as a nomogram."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from heldout import words
from heldout.config.spec import MAIN
from heldout.formula.syntax import names_in
from heldout.model.effects import MOST_CURVES, MOST_LINES
from heldout.model.nomogram import LIMITS, obstacle
from heldout.report import privacy
from heldout.report.blocks import Block, Figure, Figures, Grid, Text
from heldout.report.plots import models as plots
from heldout.report.plots.nomogram import nomogram as draw_nomogram
from heldout.report.plots.style import list_size
from heldout.report.results import Results, file_name
from heldout.tables import split_by

_MOST_IN_FOREST = 25


def _as_shown(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty or not results.outcome.words.ratio_column:
        return rows
    limits = [name for name in rows if name.endswith(("estimate", "lower", "upper"))]
    return rows.assign(**{name: np.exp(rows[name].clip(-50, 50)) for name in limits})


def _effect(results: Results, estimate: float, lower: float, upper: float) -> str:
    as_text = words.ratio if results.outcome.words.ratio_column else words.interval
    return as_text(estimate, lower, upper)


def _value(results: Results, variable: str, value: str) -> str:
    """A number to four digits, or a level as it is."""
    if results.is_yes_no(variable) or results.sample.table[variable].levels is not None:
        return results.names.value(variable, value)
    rounded = float(f"{float(value):.4g}")
    return f"{rounded:,.12g}".replace("-", "\N{MINUS SIGN}")


def _change(results: Results, variable: str, start: str, end: str) -> str:
    start, end = _value(results, variable, start), _value(results, variable, end)
    return f"{results.label(variable)}: {end} vs {start}"


def _held(results: Results, model: str, name: str) -> str:
    """Where the predictors that this one interacts with stand."""
    each = map(names_in, results.models[model].design.values)
    partners = {other for names in each if name in names for other in names} - {name}
    values = [
        f"{results.label(row.variable)}: {_value(results, row.variable, row.value)}"
        for row in (results.table("typical", model=model).itertuples() if partners else ())
        if row.variable in partners
    ]
    return f" (at {words.series(values, 4, '; ')})" if values else ""


def _contrasts(results: Results, model: str) -> pd.DataFrame:
    rows = results.table("contrasts", model=model)
    if rows.empty:
        return rows
    changes = [
        _change(results, name, start, end) + _held(results, model, name)
        for name, start, end in zip(rows.predictor, rows["from"], rows.to, strict=True)
    ]
    return _as_shown(
        results, rows.assign(change=changes, start=rows["from"], size=rows.estimate.abs())
    )


def _crude(results: Results, row: Any) -> str:
    """That of a level describes its patients."""
    sample, name = results.sample, row.predictor
    if sample.table[name].levels is not None or results.is_yes_no(name):
        among = (privacy.rows_with(sample, name, level) for level in (row.start, row.to))
        if any(privacy.too_few(sample, rows) for rows in among):
            return privacy.FEW
    return _effect(results, row.crude_estimate, row.crude_lower, row.crude_upper)


def contrasts(results: Results, model: str) -> list[Block]:
    rows, what = _contrasts(results, model), results.outcome.words.contrast
    if rows.empty:
        return []
    inputs = len(results.models[model].design.inputs)
    has_crude = inputs > 1 and "crude_estimate" in rows and rows.crude_estimate.notna().any()
    cells = []
    for row in rows.itertuples():
        crude = [_crude(results, row)] if has_crude else []
        cells.append([row.change, *crude, _effect(results, row.estimate, row.lower, row.upper)])
    intervals = ", with 95% intervals" if rows.lower.notna().any() else ""
    note, levels = "", results.models[model].levels
    if any(name not in levels and not results.is_yes_no(name) for name in rows.predictor):
        note = "A numeric predictor's upper quartile is set against its lower"
        note += ", unless other values were asked for." if results.analysis.contrasts else "."
        described = results.table("characteristics", cohort=MAIN, group="all")
        tied = set(described.variable[described.q1 == described.q3]) & set(rows.predictor)
        if not all(map(results.is_yes_no, tied)):
            note += " Where the quartiles are equal, its largest and smallest values stand in."
    if rows.predictor.nunique() < inputs:
        note += f" These are {rows.predictor.nunique()} of the {inputs:,} predictors."
    effect = f"Adjusted {what.lower()}" if inputs > 1 else what
    header = ["Change", f"Crude {what.lower()}", effect] if has_crude else ["Change", effect]
    crude_note = (
        " A crude effect has that predictor alone, with any curve that it has in the model, in the "
        "rows of the fit where it was observed."
    )
    grid = Grid(
        f"Effects in “{model}”{intervals}",
        header,
        cells,
        "contrasts",
        note + (crude_note if has_crude else ""),
        main=model == results.best,
    )
    drawn = rows if len(rows) <= _MOST_IN_FOREST else rows.nlargest(_MOST_IN_FOREST, "size")
    caption = f"{effect}s in “{model}”{intervals}. {note}"
    if len(drawn) < len(rows):
        caption += f" The {len(drawn)} largest are drawn."
    return [grid, Figures([_forest(results, model, "forest", drawn)], caption)]


def _forest(results: Results, model: str, name: str, rows: pd.DataFrame) -> Figure:
    about, names = results.outcome.words, list(rows.change)
    draw = partial(
        plots.forest, rows, names, results.colour(model), about.contrast, bool(about.ratio_column)
    )
    return Figure(file_name(name, model), model, draw, list_size(names))


def interactions(results: Results, model: str) -> list[Block]:
    def names(row: Any) -> list[str]:
        change = _change(results, row.variable, row.start, row.end)
        return [
            f"{results.label(row.variable)}: per unit" if row.per_unit else change,
            f"{results.label(row.by)}: {_value(results, row.by, row.by_value)}",
        ]

    rows, what = (
        _as_shown(results, results.table("effects", model=model)),
        results.outcome.words.contrast,
    )
    if rows.empty:
        return []
    levels = results.models[model].levels
    grid = Grid(
        f"Interactions in “{model}”: each effect at values of the other predictor",
        ["Effect of", "At", what],
        [
            [*names(row), _effect(results, row.estimate, row.lower, row.upper)]
            for row in rows.itertuples()
        ],
        "effects",
        "" if rows.by.isin(levels).all() else "A numeric partner stands at its quartiles.",
        words=2,
    )
    of_factors = rows[rows.variable.isin(levels) & rows.by.isin(levels)]
    drawn = of_factors[:_MOST_IN_FOREST]
    drawn = drawn.assign(change=[", at ".join(names(row)) for row in drawn.itertuples()])
    caption = (
        f"{what}s for each factor of “{model}” at the levels of another that it interacts with."
    )
    if len(drawn) < len(of_factors):
        caption += f" These are the first {len(drawn)} of {len(of_factors)}."
    return [
        grid,
        Figures([_forest(results, model, "interactions", drawn)] if len(drawn) else [], caption),
    ]


def curves(results: Results, model: str) -> Figures:
    outcome, rows = results.outcome, results.table("effect_curves", model=model)
    axis = (
        outcome.axes[0]
        if outcome.family.has_intercept
        else f"{outcome.words.contrast} to a typical patient"
    )
    panels: list[Figure] = []
    for (name, by), own in split_by(rows, ["predictor", "by"]).items():
        lines = own.assign(at=[_value(results, by, value) if by else "" for value in own.by_value])
        draw = partial(plots.effect_curve, lines, results.colour(model), results.label(name), axis)
        title = f"{model}: {results.label(name)}" + (f", by {results.label(by)}" if by else "")
        panels.append(Figure(file_name("effect", model, len(panels) + 1), title, draw, (3.5, 2.7)))
    bands = ", with 95% bands" if len(rows) and rows.lower.notna().any() else ""
    caption = f"How the prediction follows a predictor over the middle 98% of its values{bands}."
    if results.models[model].design.inputs[1:]:
        caption += " The other predictors stand at their median or commonest level."
    if len(panels) == MOST_CURVES:
        caption += f" At most {MOST_CURVES} are drawn."
    if any(len(results.models[model].levels.get(by, [])) > MOST_LINES for by in rows.get("by", [])):
        caption += f" A factor has lines for its first {MOST_LINES} levels."
    return Figures(panels, caption)


def _why_no_nomogram(results: Results, name: str) -> str:
    if name not in results.specs:
        return "none is drawn for an update"
    return obstacle(results.kept_models[name]) or f"that takes {LIMITS}"


def nomogram(results: Results, model: str) -> Block:
    rows, predictors = results.table("nomogram", model=model), {}
    levels = results.kept_models[model].levels
    if rows.empty or not len(totals := rows[rows.predictor == ""]):
        return Text(f"It has no nomogram, as {_why_no_nomogram(results, model)}.")
    for name, own in split_by(rows[rows.predictor != ""], "predictor").items():
        texts = [_value(results, name, value) for value in own.value]
        predictors[results.label(name)] = own.assign(value=texts, is_level=name in levels)
    predictions = {
        results.outcome.at(by if words.known(by) else None).axes[0]: own
        for by, own in split_by(totals, "by").items()
    }
    draw = partial(draw_nomogram, predictors, predictions, results.colour(model))
    size = (7.0, 0.45 + 0.42 * (2 + len(predictors) + len(predictions)))
    return Figures(
        [Figure(file_name("nomogram", model), model, draw, size)],
        f"Nomogram of “{model}”. Read each predictor's points off the top scale, add them up, and "
        "read the prediction under the total. Numbers are shown over the middle 98% of their "
        "values.",
    )
