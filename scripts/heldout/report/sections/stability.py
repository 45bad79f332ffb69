"""Stability: how much would change with another sample, or with other random draws."""

from functools import partial

from heldout.report import words
from heldout.report.blocks import Block, Figure, Figures, Grid, Section
from heldout.report.plots import models as model_plots
from heldout.report.plots import validation as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, design_name, file_name
from heldout.tables import distinct, where

_MOST_TERMS = 20


def section(results: Results) -> Section:
    blocks: list[Block] = [
        _predictions(results),
        _selection(results),
        _choices(results),
        _sweep(results),
    ]
    return Section("stability", "Stability", blocks)


def _predictions(results: Results) -> Figures:
    panels, changes = [], []
    for model in distinct(results.rows("stability"), "model"):
        *groups, overall = results.rows("stability", model=model)
        change = overall["mean_absolute_change"]
        changes.append(f"{words.number(change * (100 if results.binary else 1), 2)} for {model}")
        draw = partial(
            plots.stability,
            groups,
            results.colour(model),
            "Risk" if results.binary else "Prediction",
        )
        panels.append(Figure(file_name("stability", model), model, draw, (3.5, 3.0)))
    unit = ", in percentage points," * results.binary
    return Figures(
        panels,
        "How far a patient's prediction moves when the model is developed on another bootstrap "
        f"sample. The band holds 95% of such predictions; the narrower, the better. The mean "
        f"change{unit} is {words.series(changes)}.",
    )


def _selection(results: Results) -> Figures:
    panels = []
    for model in distinct(results.rows("selection"), "model"):
        design = "bootstrap" if results.config["bootstrap"] else "cv"
        if rows := results.rows("selection", model=model, design=design)[:_MOST_TERMS]:
            names, shares = [row["term"] for row in rows], [row["share"] for row in rows]
            axis = f"Share of {'replicates' if design == 'bootstrap' else 'folds'} selected"
            draw = partial(model_plots.shares, names, shares, results.colour(model), axis)
            panels.append(Figure(file_name("selection", model), model, draw, list_size(names)))
    return Figures(
        panels,
        "How often the penalty kept each of the most selected terms. A term that is kept only now "
        "and then owes its place in the final model to chance.",
    )


def _choices(results: Results) -> Grid:
    rows = [
        [
            row["model"],
            design_name(row),
            row["winner"],
            words.count(row["count"]),
            words.percent(row["share"]),
        ]
        for row in results.leading("winners")
    ]
    header = ["Model", "Design", "Winner", "Resamples", "Share"]
    return Grid("How often each candidate won", header, rows, "winners", words=3)


def _sweep(results: Results) -> Figures:
    metric, panels = "auc" if results.binary else "rmse", []
    for model in results.developed:
        rows = [
            r
            for r in results.rows("performance", model=model, metric=metric)
            if r["seed"] is not None
        ]
        runs = [
            plots.Series(
                f"{folds} folds" if isinstance(folds, int) else words.DESIGNS[design],
                results.colour(model),
                where(rows, design=design, folds=folds),
            )
            for design, folds in distinct(rows, "design", "folds")
            if design != "development"
        ]
        size = list_size([run.name for run in runs])
        panels.append(
            Figure(
                file_name("sweep", model),
                model,
                partial(plots.sweep, runs, words.METRICS[metric]),
                size,
            )
        )
    return Figures(
        panels if len(results.analysis.seeds) * len(results.analysis.folds) > 1 else [],
        "The estimate under each seed (a dot) and number of folds. This spread comes from the "
        "random draws alone, and is no confidence interval.",
    )
