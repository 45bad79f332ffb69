"""What each model says: coefficients, tests, effects, tuning and residuals."""

import math
import re
from functools import partial

from heldout.formula import BASES
from heldout.report import words
from heldout.report.answer import kind_of
from heldout.report.blocks import (
    MOST_ROWS,
    Block,
    Figure,
    Figures,
    Grid,
    Heading,
    Section,
    Text,
    under,
)
from heldout.report.plots import models as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, file_name
from heldout.tables import Row, distinct, first, known, where

_MOST_IN_FOREST = 25
_BASIS = re.compile(rf"({'|'.join(BASES)})\(")
_METHODS = {
    "wald_model": "Wald intervals and tests.",
    "wald_cluster_robust": "Intervals and tests count patients, by a cluster-robust sandwich.",
    "wald_bootstrap": "Standard errors are the bootstrap's, and so allow for the imputation.",
    "wald_firth": "Wald intervals and tests.",
    "profile": "Profile penalised likelihood intervals and tests; the intercept's are Wald's.",
}
_TESTS = {"f": "F", "likelihood_ratio": "Likelihood ratio χ²", "wald": "Wald"}
_TESTS["penalised_likelihood_ratio"] = "Penalised likelihood ratio χ²"
_STATISTICS = {"deviance": "deviance", "null_deviance": "null deviance", "aic": "AIC"}
_STATISTICS |= {"lr_chi2": "likelihood ratio χ²", "mcfadden_r2": "McFadden's R²", "r2": "R²"}
_STATISTICS |= {"adjusted_r2": "adjusted R²", "residual_se": "residual standard error", "f": "F"}


def section(results: Results) -> Section:
    blocks: list[Block] = []
    for model in results.specs:
        blocks += [
            Heading(model),
            Text(_introduction(results, model)),
            _coefficients(results, model),
        ]
        blocks += [_forest(results, model), _terms(results, model), *_effects(results, model)]
        blocks += [_tuning(results, model), _residuals(results, model)]
    rows = [
        [row["model"], row["versus"], _TESTS[row["test"]], *_test_cells(row)]
        for row in results.rows("nested")
    ]
    header = ["Larger model", "Smaller model", "Test", "Statistic", "df", "p"]
    note = "A better fit need not mean better predictions; the next section tests those."
    blocks += under(
        "Nested models", Grid("Tests between nested models", header, rows, "nested", note, 3)
    )
    return Section(
        "models", "What the models say" if len(results.specs) > 1 else "What the model says", blocks
    )


def _introduction(results: Results, model: str) -> str:
    spec, statistics = results.specs[model], results.statistics(model)
    kind = kind_of(results, model)
    text = (
        kind[0].upper()
        + kind[1:]
        + (f": {words.shortened(spec.formula, 400)}." if spec.formula else ".")
    )
    if chosen := first(results.rows("chosen", model=model)):
        text += f" On all rows, {chosen['winner']} won."
    shown = [
        f"{name} {words.number(statistics[key], 5 if statistics[key] > 100 else 3)}"
        for key, name in _STATISTICS.items()
        if key in statistics and (results.binary or "deviance" not in key)
    ]
    if shown:
        text += f" Fitted to {words.count(statistics['n'])} rows: {words.series(shown)}"
        p = words.p_value(statistics.get("p_value"))
        text += (
            f" (overall test on {statistics['df']} df, p {p if '<' in p else f'= {p}'})."
            if "p_value" in statistics
            else "."
        )
    if "lambda" in statistics:
        lam, l1, l2 = (words.number(statistics[key]) for key in ("lambda", "lambda1", "lambda2"))
        loss = "deviance" if results.binary else "RSS"
        text += (
            f" On glmnet's scale λ = {lam} and alpha = {statistics['alpha']:g}, which leaves "
            f"{words.count(statistics['nonzero'])} coefficients other than 0. In the form {loss} + "
            f"λ₁Σ|β| + λ₂Σβ², for standardised predictors, λ₁ = {l1} and λ₂ = {l2}."
        )
    return text


def _largest(results: Results, model: str, most: int) -> list[Row]:
    """The slopes in the formula's order or, for a shrunk or a long list, by size."""
    _, *rows = results.rows("coefficients", model=model, fit="full")
    if "lambda" in results.statistics(model) or len(rows) > most:
        rows = sorted((r for r in rows if r["estimate"]), key=lambda r: -abs(r.get("per_sd", 0)))
    return rows


def _coefficients(results: Results, model: str) -> Grid:
    intercept = first(results.rows("coefficients", model=model, fit="full"))
    rows = [intercept, *_largest(results, model, MOST_ROWS)]
    tested = known(intercept["se"])
    columns = {"Term": lambda row: row["term"], "Coefficient": words.estimate}
    if results.binary:
        columns["Odds ratio"] = lambda r: "" if r is intercept else words.estimate(r, "odds_ratio")
    if tested:
        columns |= {
            "SE": lambda r: words.number(r["se"], 2),
            "p": lambda r: words.p_value(r["p_value"]),
        }
    spec = results.specs[model]
    note = _METHODS.get(rows[-1].get("method", ""), "")
    if spec.has_inference and not tested:
        note = "Standard errors must allow for the imputation, and so need the bootstrap."
    elif not tested and not spec.existing:
        note = "Tests and intervals don't hold after shrinkage or a choice among models."
    cells = [[cell(row) for cell in columns.values()] for row in rows]
    caption = f"Coefficients of {model}" + ", with 95% intervals" * tested
    return Grid(caption, list(columns), cells, "coefficients", note)


def _as_ratios(rows: list[Row], binary: bool) -> list[Row]:
    def ratio(value: float | None) -> float | None:
        return math.exp(min(max(value, -50), 50)) if value is not None and known(value) else None

    limits = ("estimate", "lower", "upper")
    return [row | {key: ratio(row[key]) for key in limits} for row in rows] if binary else rows


def _forest(results: Results, model: str) -> Figures:
    """Numeric terms are shown per standard deviation, so that one axis serves them all."""
    rows = []
    every = _largest(results, model, _MOST_IN_FOREST)
    joined = {part for row in every if ":" in row["term"] for part in row["term"].split(":")}
    alone = [
        r
        for r in every
        if not (joined.intersection(r["term"].split(":")) or _BASIS.match(r["term"]))
    ]
    for row in (alone or every)[:_MOST_IN_FOREST]:
        if row.get("per_sd"):
            indicator = all(
                part.endswith("]") and not _BASIS.match(part) for part in row["term"].split(":")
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


def _test_cells(row: Row) -> list[str]:
    return [words.number(row["statistic"], 3, 3), str(row["df"]), words.p_value(row["p_value"])]


def _terms(results: Results, model: str) -> Grid:
    rows = results.rows("terms", model=model)
    return Grid(
        f"Test of dropping each term from {model}",
        ["Term", _TESTS[first(rows).get("test", "f")], "df", "p"],
        [[row["term"], *_test_cells(row)] for row in rows],
        "terms",
        "A term inside an interaction is not tested on its own."
        * any(":" in r["term"] for r in rows),
    )


def _effects(results: Results, model: str) -> list[Block]:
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


def _tuning(results: Results, model: str) -> Figures:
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


def _residuals(results: Results, model: str) -> Figures:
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
