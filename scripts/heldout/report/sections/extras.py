"""Tables of single options: multiple imputation, trees, and points scores."""

from functools import partial
from typing import Any

from heldout import words
from heldout.limits import FEWEST_PATIENTS
from heldout.report import privacy
from heldout.report.blocks import Block, Figure, Figures, Grid
from heldout.report.lookups import key_of
from heldout.report.plots import models as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, file_name
from heldout.tables import split_by

_MOST_TERMS = 20


def imputed(results: Results, model: str) -> Grid:
    def cell(row: Any) -> str:
        is_share = bool(row.level) or results.is_yes_no(row.variable)
        share = row.mean if row.level else min(row.mean, 1 - row.mean)
        if row.n * (share if is_share and row.source == "observed" else 1) < FEWEST_PATIENTS:
            return privacy.FEW
        if is_share:
            return words.percent(row.mean)
        return words.quartiles(row)

    rows = []
    for (name, level), own in split_by(
        results.table("imputed", model=model), ["variable", "level"]
    ).items():
        observed, drawn = own.itertuples()
        label = f"{results.label(name)}: {level}" if level else results.label(name)
        label += ": yes" if not level and results.is_yes_no(name) else ""
        rows.append([label, words.count(drawn.n), cell(observed), cell(drawn)])
    note = (
        "Median (quartiles) or percent. They may differ, as rows with a missing value differ in "
        "other ways; but a large or implausible difference calls the imputation into question."
    )
    if any(privacy.FEW in row for row in rows):
        note += f" {privacy.FEW} stands for too few patients to describe."
    header = ["Variable", "Missing", "Observed", "Imputed"]
    return Grid(f"Imputed beside observed values in “{model}”", header, rows, "imputed", note)


def importance(results: Results, model: str) -> Figures:
    every = results.table("importance", model=model)
    rows = every[:_MOST_TERMS]
    rows = rows.assign(term=rows.term.map(results.names.term)) if len(rows) else rows
    caption = (
        f"Each predictor's share of the gain in fit over the trees of “{model}”. It says what the "
        "trees use, and not which way an effect goes or what causes the outcome."
    )
    if len(rows) < len(every):
        caption += f" These are the first {len(rows)} of {len(every)}."
    draw = partial(plots.shares, rows, results.colour(model), "Share of the gain")
    name = file_name("importance", model)
    return Figures(
        [Figure(name, model, draw, list_size(list(rows.term)))] if len(rows) else [],
        caption,
        topic="importance",
    )


def scores(results: Results) -> list[Block]:
    grids: list[Block] = []
    shown = results.outcome.shown
    for own in split_by(results.leading("scores"), ["model", "design", "cohort"]).values():
        key, rows = key_of(next(own.itertuples())), []
        rates = ["sensitivity", "specificity"] if "sensitivity" in own else []
        for row in own.itertuples():
            value = (
                f"{row.value:g}" if row.value == row.up_to else f"{row.value:g} to {row.up_to:g}"
            )
            observed = f"{shown(row.observed)} ({shown(row.lower)} to {shown(row.upper)})"
            cells = [words.count(row.n), observed]
            if row.n < privacy.fewest_rows(results, key):
                cells = [privacy.FEW, ""]
            cut_off = [words.percent(getattr(row, rate)) for rate in rates]
            rows.append([value, *cells, shown(row.predicted), *cut_off])
        note = "The prediction is from a line through the points"
        note += (
            ", fitted without these patients."
            if key.design == "cv"
            else ", as fitted to the main data."
        )
        if rates:
            side = "above" if results.specs[key.model].score_sign > 0 else "below"
            note += f" Sensitivity and specificity are of acting at these points or {side}."
        note += " A value with under five patients shares a row with its neighbour."
        header = ["Points", "n", results.outcome.axes[1], results.outcome.axes[0]]
        caption = f"What the points of “{key.model}” mean. {results.design_name(key)}"
        grids.append(Grid(caption, [*header, *map(str.capitalize, rates)], rows, "scores", note))
    return grids
