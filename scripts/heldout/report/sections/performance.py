"""How well the models predict: every design side by side, comparisons, centres and subgroups."""

from functools import partial

from heldout.report import words
from heldout.report.blocks import Block, Figure, Figures, Grid, Section, Text, under
from heldout.report.plots import validation as plots
from heldout.report.plots.style import INK, list_size
from heldout.report.results import Results, design_name, file_name, key_of
from heldout.resample.predictions import NAIVE
from heldout.spec import MAIN
from heldout.tables import Row, distinct, first, known, where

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
    blocks += under("By centre", *_centres(results))
    blocks += under("By subgroup", *_subgroups(results))
    return Section("performance", "How well it predicts", blocks)


def _main_metric(results: Results) -> str:
    return "auc" if results.binary else "rmse"


def _size_cell(row: Row) -> str:
    return words.count(row["n"]) + (
        f" ({words.count(row['events'])})" if known(row["events"]) else ""
    )


def _size_header(results: Results) -> str:
    return "n (events)" if results.binary else "n"


def measure_grid(
    results: Results, caption: str, keys: dict[str, Row], metrics: tuple[str, ...], note: str = ""
) -> Grid:
    """A row for each named design, with the one that leads the report marked."""
    shown = [m for m in metrics if any(results.measure(key, m) for key in keys.values())]
    rows = [
        [
            name,
            _size_cell(results.measure(key, _main_metric(results))),
            *(words.estimate(results.measure(key, m)) for m in shown),
        ]
        for name, key in keys.items()
    ]
    pooled = "auc_fold_mean" in shown
    header = ["AUC, pooled" if m == "auc" and pooled else words.METRICS[m] for m in shown]
    marked = (
        i
        for i, key in enumerate(keys.values())
        if key["model"] in results.specs and key == results.honest(key["model"])
    )
    return Grid(
        caption,
        ["Design", _size_header(results), *header],
        rows,
        "performance",
        note,
        marked=frozenset(marked),
    )


def _designs(results: Results, model: str) -> Grid:
    note = ""
    repeated = results.measure(key_of(model, "cv"), _main_metric(results))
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
    metric = _main_metric(results)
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


def held_out_series(results: Results, table: str) -> dict[tuple[str, str], list[plots.Series]]:
    """For each held-out design, by its file name and title, a line for each model."""
    found: dict[tuple[str, str], list[plots.Series]] = {}
    for model in results.specs:
        for key in results.keys(model):
            if key["design"] in (*NAIVE, "bootstrap"):
                continue
            # An existing model needs no folds, and is drawn beside those that are cross-validated.
            shown = results.honest(results.best) if key == results.honest(model) else key
            name = file_name(shown["design"], shown["cohort"]), design_name(shown)
            series = plots.Series(model, results.colour(model), results.leading(table, **key))
            found.setdefault(name, []).append(series)
    return found if results.binary else {}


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
        + " Under cross-validation, DeLong's p-value tends to be a little too small."
        * results.binary,
        words=2,
    )


def _parts_grid(results: Results, caption: str, table: str, rows: list[Row], *by: str) -> Grid:
    level = "oe_ratio" if results.binary else "calibration_intercept"
    metrics = (_main_metric(results), level, "calibration_slope")
    cells = []
    for main in where(rows, metric=metrics[0]):
        own = where(rows, **{name: main[name] for name in by})
        figures = [words.estimate(first(own, metric=metric)) for metric in metrics]
        cells.append([": ".join(main[name] for name in by), _size_cell(main), *figures])
    fewest = (
        f"{results.config['min_events']} {'events or non-events' if results.binary else 'rows'}"
    )
    note = f"No figure is given where there are fewer than {fewest}."
    header = [by[-1].capitalize(), _size_header(results), *(words.METRICS[m] for m in metrics)]
    return Grid(caption, header, cells, table, note)


def _centres(results: Results) -> list[Block]:
    blocks: list[Block] = []
    for model in distinct(results.rows("centres"), "model"):
        rows, panels = results.rows("centres", model=model), []
        summaries = results.rows("centre_summary", model=model)
        for summary in (
            row for row in summaries if row["metric"] in ("auc", "rmse", "calibration_slope")
        ):
            own = [r for r in where(rows, metric=summary["metric"]) if known(r["estimate"])][:60]
            new = {"lower": summary["prediction_lower"], "upper": summary["prediction_upper"]}
            names = [*(row["centre"] for row in own), "Summary", "A new centre"]
            colours = [results.colour(model)] * len(own) + [INK, INK]
            draw = partial(
                plots.estimates,
                [*own, summary, new],
                names,
                colours,
                words.METRICS[summary["metric"]],
            )
            panels.append(
                Figure(
                    file_name("centres", model, summary["metric"]), model, draw, list_size(names)
                )
            )
        cells = [
            [
                words.METRICS[r["metric"]],
                str(r["centres"]),
                words.estimate(r),
                " to ".join(words.number(r[f"prediction_{end}"], 2) for end in ("lower", "upper")),
            ]
            for r in summaries
        ]
        header = ["Measure", "Centres", "Mean", "95% range for a new centre"]
        caption = (
            "Each centre scored by a model developed without it, with 95% intervals. The last "
            "two rows are the random-effects mean, and the range to expect in a new centre."
        )
        blocks += [
            Grid(f"Random-effects summary for {model}", header, cells, "centre_summary"),
            Figures(panels, caption),
        ]
        blocks.append(
            _parts_grid(
                results, f"Performance of {model} in each centre", "centres", rows, "centre"
            )
        )
    return blocks


def _subgroups(results: Results) -> list[Block]:
    blocks: list[Block] = []
    panels = []
    for model, design, cohort in distinct(results.rows("subgroups"), "model", "design", "cohort"):
        key = key_of(model, design, cohort)
        caption = f"Subgroups for {model}. {design_name(key)}"
        blocks.append(
            _parts_grid(
                results, caption, "subgroups", results.rows("subgroups", **key), "variable", "level"
            )
        )
        for i, name in enumerate(results.config["subgroups"], 1):
            if curves := results.rows("subgroup_curves", variable=name, **key):
                draw = partial(plots.subgroup_curves, curves, results.colour(model))
                title = ", ".join(filter(None, [f"{model} by {name}", cohort != MAIN and cohort]))
                panels.append(Figure(file_name("subgroups", model, cohort, i), title, draw))
    caption = "Calibration within subgroups, with 95% bands. Each curve should follow the diagonal."
    return [*blocks, Figures(panels, caption)]
