"""How well the models predict: every design side by side, and the models against each other."""

from functools import partial

from heldout.report import words
from heldout.report.blocks import Block, Figure, Figures, Grid, Section, Text, under
from heldout.report.plots import validation as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, design_name, file_name, key_of
from heldout.report.sections import parts
from heldout.report.sections.shared import (
    held_out_series,
    main_metric,
    measure_grid,
)
from heldout.resample.predictions import NAIVE
from heldout.tables import first, where

_BINARY = ("auc", "auc_fold_mean", "brier", "scaled_brier")
_CONTINUOUS = ("rmse", "mae", "r2")
_GUIDE = {
    "apparent": "Apparent figures come from the rows that a model was fitted to, and flatter it.",
    "cv": "Cross-validation scores each patient with a model developed without them: trust it.",
    "bootstrap": "The bootstrap subtracts the optimism, and does as well if predictors are few.",
    "split": "A single split uses only part of the data for each job, so it is the least precise.",
    "centre": "Leaving out whole centres shows how well a model travels.",
    "external": "An external cohort is the strongest evidence, for patients like its own.",
}


def section(results: Results) -> Section:
    designs = {key["design"] for model in results.specs for key in results.keys(model)}
    blocks: list[Block] = [
        Text(" ".join(text for design, text in _GUIDE.items() if design in designs))
    ]
    blocks += [_designs(results, model) for model in results.specs]
    blocks += [_side_by_side(results), _roc_curves(results), _bias_variance(results)]
    blocks += under("Which model predicts better?", _comparisons(results))
    blocks += under("By centre", *parts.centres(results))
    blocks += under("By subgroup", *parts.subgroups(results))
    return Section("performance", "How well it predicts", blocks)


def _designs(results: Results, model: str) -> Grid:
    note = ""
    repeated = results.measure(key_of(model, "cv"), main_metric(results))
    if "repeat_sd" in repeated:
        low, high = (words.number(repeated[key], 4) for key in ("repeat_min", "repeat_max"))
        repeats, metric = results.config["repeats"], words.METRICS[repeated["metric"]]
        note = f"Over {repeats} repeats the {metric} ran from {low} to {high}. "
    if model in results.developed and results.bootstrap_doubtful(model):
        note += "With this many parameters the bootstrap corrects too little."
    keys = {design_name(key): key for key in results.keys(model)}
    metrics = _BINARY if results.binary else _CONTINUOUS
    return measure_grid(results, f"Performance of {model}, with 95% intervals", keys, metrics, note)


def _side_by_side(results: Results) -> Figures:
    metric = main_metric(results)
    keys = [key for model in results.specs for key in results.keys(model)]
    rows = [results.measure(key, metric) for key in keys]
    panels = []
    for model in results.specs:
        own = where(rows, model=model)
        names, colours = list(map(design_name, own)), [results.colour(model)] * len(own)
        draw = partial(plots.estimates, own, names, colours, words.METRICS[metric], span=rows)
        panels.append(Figure(file_name("designs", model), model, draw, list_size(names)))
    better = "Further right" if results.binary else "Further left"
    return Figures(
        panels,
        f"{words.METRICS[metric]} under each design, with 95% intervals. {better} is better. The "
        "distance from the apparent figure to the held-out ones is the optimism.",
    )


def _roc_curves(results: Results) -> Figures:
    panels = [
        Figure(file_name("roc", name), title, partial(plots.roc, curves))
        for (name, title), curves in held_out_series(results, "roc").items()
    ]
    return Figures(
        panels,
        "ROC curves of held-out predictions. Each point is one risk threshold. The nearer the top "
        "left corner, the better; the diagonal is a coin toss.",
    )


def _bias_variance(results: Results) -> Figures:
    rows = [
        row
        | {
            name: results.value(key_of(row["model"], design), "rmse") ** 2
            for name, design in (("apparent", "apparent"), ("held_out", "cv"))
        }
        for row in results.rows("bias_variance")
    ]
    figure = Figure(
        "bias_variance", "Bias and variance", partial(plots.bias_variance, rows), (4.2, 3.3)
    )
    return Figures(
        [figure] if rows else [],
        "The true mean is known here, so the expected held-out error splits into noise, bias² and "
        "variance. A more flexible model lowers the apparent error and the bias, and pays in "
        "variance. Parts under a thousandth of the noise are drawn at that level.",
    )


def _comparisons(results: Results) -> Grid:
    metrics = ("auc", "brier") if results.binary else ("rmse", "r2")
    found = [row for row in results.leading("comparisons") if row["design"] not in NAIVE]
    if len(results.specs) > 4:
        found = [row for row in found if results.best in (row["model"], row["versus"])]
    rows = []
    for main in where(found, metric=metrics[0]):
        same = {key: main[key] for key in ("model", "versus", "design", "cohort")}
        other = first(found, metric=metrics[1], **same)
        cells = [
            words.estimate(main, "difference"),
            words.p_value(main["p_value"]),
            words.estimate(other, "difference"),
        ]
        rows.append([f"{main['model']} \N{MINUS SIGN} {main['versus']}", design_name(main), *cells])
    names = [words.METRICS[metric] for metric in metrics]
    return Grid(
        "Paired differences between models on the same patients",
        ["Models", "Design", names[0], "p", names[1]],
        rows,
        "comparisons",
        "A higher {} and a lower {} are better.".format(*(names if results.binary else names[::-1]))
        + " Under cross-validation, DeLong's p-value tends to be too small." * results.binary,
        words=2,
    )
