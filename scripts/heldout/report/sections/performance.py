"""How well the models predict: every design side by side, and the models against each other."""

from functools import partial

import pandas as pd

from heldout import words
from heldout.config.spec import Key
from heldout.measures import MEASURES
from heldout.report.blocks import Block, Figure, Figures, Grid, Section, Text, under
from heldout.report.lookups import key_of
from heldout.report.plots import validation as plots
from heldout.report.plots.style import list_size
from heldout.report.results import Results, file_name
from heldout.report.sections import parts
from heldout.report.sections.shared import (
    folded,
    held_out_series,
    measure_grid,
    shown_in,
    size_cell,
    size_header,
)
from heldout.tables import split_by

_MOST_MEASURES = 4
_ALL_PAIRS = 4
_GUIDE = {
    "apparent": "Apparent figures come from the rows that a model was fitted to, and flatter it.",
    "cv": "Cross-validation scores each patient with a model developed without them.",
    "bootstrap": "The bootstrap subtracts the optimism, and does as well if predictors are few.",
    "split": "A single split uses only part of the data for each job, so it is the least precise.",
    "centre": "Leaving out whole centres shows how well a model travels.",
    "external": "An external cohort is the strongest evidence, for patients like its own.",
}


def section(results: Results) -> Section:
    designs = {key.design for model in results.specs for key in results.keys(model)}
    blocks: list[Block] = [
        Text(" ".join(text for design, text in _GUIDE.items() if design in designs))
    ]
    blocks += [_summary(results), _models(results)]
    blocks += folded(
        results,
        lambda models: [
            *(g for m in models for g in _designs(results, m)),
            _side_by_side(results, models),
        ],
    )
    blocks += [_roc_curves(results), _bias_variance(results)]
    blocks += under("Which model predicts better?", _comparisons(results))
    blocks += under("By centre", *parts.centres(results))
    blocks += under("By subgroup", *parts.subgroups(results))
    return Section("performance", "How well it predicts", blocks)


def _summary(results: Results) -> Grid:
    """The figures to quote."""
    roles, model = results.outcome.roles, results.best
    metrics = [roles.lead, roles.second, *roles.also, roles.level, "calibration_slope"]
    keys = [results.honest(model), *results.harder_tests(model)]
    rows = [
        [
            results.design_name(key),
            size_cell(results.measure(key, roles.lead)),
            *(results.headline(key, metric).text for metric in metrics),
        ]
        for key in keys
    ]
    chosen = words.series([MEASURES[metric].in_prose for metric in metrics[:-2]])
    note = f"In the main data, the {chosen} allow for the choice among models."
    return Grid(
        f"Performance of “{model}” in new patients, with 95% intervals",
        ["Design", size_header(results), *(MEASURES[metric].label for metric in metrics)],
        rows,
        "headline",
        note if results.candidates[1:] else "",
        topic="summary",
        main=True,
    )


def _designs(results: Results, model: str) -> list[Grid]:
    notes, lead = [], results.measure(Key(model, "cv"), results.outcome.roles.lead)
    if words.known(lead.repeat_sd):
        low, high = words.number(lead.repeat_min, 4), words.number(lead.repeat_max, 4)
        notes.append(
            f"Over {results.analysis.repeats} repeats the {MEASURES[lead.metric].label} "
            f"ran from {low} to {high}."
        )
    if results.bootstrap_doubtful(model):
        notes.append("With so many parameters, or so weak a model, the bootstrap is unreliable.")
    if results.outcome.words.published and model in results.developed:
        notes.append(
            f"{results.outcome.words.published} "
            "Those of apparent figures are not for new patients, and under cross-validation they "
            "are too narrow. The table of performance in new patients has wider ones."
        )
    keys = {results.design_name(key): key for key in results.keys(model)}
    caption = f"Performance of “{model}” under each design, with 95% intervals"
    shown = shown_in(results, "performance")
    grids = [measure_grid(results, caption, keys, shown[:_MOST_MEASURES], " ".join(notes))]
    if more := shown[_MOST_MEASURES:]:
        grids.append(measure_grid(results, f"{caption}, continued", keys, more))
    return grids


def _models(results: Results) -> Figures:
    """Where they are many, and their own panels are folded away."""
    if len(results.in_front) == len(results.specs):
        return Figures([], "")
    lead, names = MEASURES[results.outcome.roles.lead], list(results.specs)
    rows = pd.DataFrame(
        [vars(results.own_figure(results.honest(name), lead.name)) for name in names]
    )
    draw = partial(plots.estimates, rows, names, list(map(results.colour, names)), lead.label)
    return Figures(
        [Figure("models", "In new patients", draw, list_size(names))],
        f"The {lead.label} of each model, with its 95% interval. The intervals overlap more than "
        "the paired differences below would suggest, as all models are scored on the same "
        "patients.",
    )


def _side_by_side(results: Results, models: list[str]) -> Figures:
    lead, panels = MEASURES[results.outcome.roles.lead], []
    rows = {
        model: pd.DataFrame([vars(results.measure(key, lead.name)) for key in results.keys(model)])
        for model in results.specs
    }
    span = pd.concat(rows.values())
    for model in models:
        own = rows[model]
        names, colours = (
            list(map(results.design_name, results.keys(model))),
            [results.colour(model)] * len(own),
        )
        draw = partial(plots.estimates, own, names, colours, lead.label, span=span)
        panels.append(Figure(file_name("designs", model), model, draw, list_size(names)))
    better = "Further right" if lead.higher_is_better else "Further left"
    caption = f"{lead.label} under each design, with 95% intervals. {better} is better."
    if set(models) & set(results.developed):
        caption += " The distance from the apparent figure to the held-out ones is the optimism."
        if lead.interval_by:
            caption += " The apparent one's interval is not for new patients."
        if lead.within_folds:
            caption += " The cross-validated one is pooled over the folds."
    return Figures(panels, caption)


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
    rows = results.table("bias_variance")
    for name, design in (("apparent", "apparent"), ("held_out", "cv")) if len(rows) else ():
        rows = rows.assign(
            **{name: [results.value(Key(model, design), "rmse") ** 2 for model in rows.model]}
        )
    figure = Figure(
        "bias_variance", "Bias and variance", partial(plots.bias_variance, rows), (4.2, 3.3)
    )
    return Figures(
        [figure] if len(rows) else [],
        "The true mean is known here, so the expected held-out error splits into noise, bias² and "
        "variance. A more flexible model lowers the apparent error and the bias, and pays in "
        "variance. Parts under a thousandth of the noise are drawn at that level.",
    )


def _comparisons(results: Results) -> Grid:
    lead, second = MEASURES[results.outcome.roles.lead], MEASURES[results.outcome.roles.second]
    rows = []
    by = ["model", "versus", "design", "cohort"]
    within, pairs = lead.within_folds, results.leading("comparisons")
    if len(results.specs) > _ALL_PAIRS:
        pairs = pairs[(pairs.model == results.best) | (pairs.versus == results.best)]
    for own in split_by(pairs, by).values():
        found = {row.metric: row for row in own.itertuples() if words.known(row.difference)}
        if not {lead.name, second.name} <= found.keys():
            continue
        main, other = found[lead.name], found[second.name]
        design = results.design_name(key_of(main))
        if main.design == "cv":
            main = found.get(within, main)
        given = [name for name in (main.model, main.versus) if results.specs[name].existing]
        if given and main.design != "external":
            design += f"; {words.quoted(given)} as given"
        if key_of(main).held_out:
            rows.append(
                [
                    f"{main.model} \N{MINUS SIGN} {main.versus}",
                    design,
                    lead.text(main.difference, main.lower, main.upper),
                    words.p_value(main.p_value),
                    second.text(other.difference, other.lower, other.upper),
                ]
            )
    better = (f"{'higher' if m.higher_is_better else 'lower'} {m.label}" for m in (lead, second))
    note = "A {} and a {} are better.".format(*better)
    if within and results.developed:
        note += f" Under cross-validation the {lead.label} is the mean of the folds."
    if len(results.specs) > _ALL_PAIRS:
        note += f" Only the comparisons with “{results.best}” are shown."
    header = ["Models", "Design", lead.label, "p", second.label]
    return Grid(
        "Paired differences between models on the same patients",
        header,
        rows,
        "comparisons",
        note,
        words=2,
    )
