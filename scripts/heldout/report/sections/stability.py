"""Stability: how much would change with another sample, or with other random draws."""

from functools import partial

from heldout import words
from heldout.measures import MEASURES
from heldout.report.blocks import Block, Figure, Figures, Grid, Section, Text
from heldout.report.lookups import key_of
from heldout.report.plots import models as model_plots
from heldout.report.plots import validation as plots
from heldout.report.plots.style import list_size
from heldout.report.results import DESIGNS, Results, file_name
from heldout.report.sections.shared import folded

_MOST_TERMS = 20


def section(results: Results) -> Section:
    blocks: list[Block] = [
        *folded(results, lambda own: [_predictions(results, own), _selection(results, own)]),
        _choices(results),
        _sweep(results),
    ]
    if results.bootstrapped and results.best not in results.bootstrapped:
        blocks.insert(0, Text(f"“{results.best}” had no bootstrap replicates to show this by."))
    return Section("stability", "Stability", blocks)


def _predictions(results: Results, models: list[str]) -> Figures:
    panels, changes, outcome = [], [], results.outcome
    for model in models:
        if (rows := results.table("stability", model=model)).empty:
            continue
        changes.append(f"{outcome.shown(rows.mean_absolute_change.iloc[-1])} for “{model}”")
        draw = partial(
            plots.stability, rows[:-1], results.colour(model), outcome.words.prediction.capitalize()
        )
        panels.append(Figure(file_name("stability", model), model, draw, (3.5, 3.0)))
    return Figures(
        panels,
        f"How far a patient's prediction{outcome.when} moves when the model is developed on "
        "another bootstrap sample. The band holds 95% of such predictions; the narrower, the "
        f"better. The mean absolute change is {words.series(changes)}.",
    )


def _selection(results: Results, models: list[str]) -> Figures:
    panels = []
    for model in models:
        bootstrapped = model in results.bootstrapped
        design, resamples = ("bootstrap", "replicates") if bootstrapped else ("cv", "folds")
        if len(rows := results.table("selection", model=model, design=design)[:_MOST_TERMS]):
            rows = rows.assign(term=rows.term.map(results.names.term))
            draw = partial(
                model_plots.shares, rows, results.colour(model), f"Share of {resamples} selected"
            )
            panels.append(
                Figure(file_name("selection", model), model, draw, list_size(list(rows.term)))
            )
    return Figures(
        panels,
        "How often each term was kept, for up to 20 of the most selected. A term that is kept only "
        "now and then owes its place in the final model to chance.",
    )


def _choices(results: Results) -> Grid:
    rows = [
        [
            row.model,
            "Bootstrap" if row.design == "bootstrap" else results.design_name(key_of(row)),
            row.winner,
            words.count(row.count),
            words.percent(row.share),
        ]
        for row in results.leading("winners").itertuples()
    ]
    header = ["Model", "Design", "Winner", "Resamples", "Share"]
    return Grid("How often each candidate won", header, rows, "winners", words=3)


def _sweep(results: Results) -> Figures:
    lead, panels = MEASURES[results.outcome.roles.lead], []
    is_swept = len(results.analysis.seeds) * len(results.analysis.folds) > 1
    for model in results.developed if is_swept else []:
        rows = results.table("performance", model=model, metric=lead.name)
        rows = rows[rows.seed.notna() & (rows.design != "development")]
        runs = [
            f"{r.folds} folds" if str(r.folds).isdigit() else DESIGNS[r.design]
            for r in rows.itertuples()
        ]
        draw = partial(plots.sweep, rows.assign(run=runs), results.colour(model), lead.label)
        panels.append(Figure(file_name("sweep", model), model, draw, list_size(list(set(runs)))))
    return Figures(
        panels,
        "The estimate under each seed (a dot) and number of folds. This spread comes from the "
        "random draws alone, and is no confidence interval.",
    )
