"""Calibration: whether predictions match what was observed, and what updating does for it."""

from functools import partial

import numpy as np
import pandas as pd

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.measures import MEASURES
from heldout.outcomes.risk_tables import HISTOGRAM_BINS
from heldout.report import privacy, verdicts
from heldout.report.blocks import (
    MOST_ROWS,
    Block,
    Figure,
    Figures,
    Folded,
    Grid,
    Section,
    Text,
    under,
)
from heldout.report.findings.finding import in_cohort
from heldout.report.lookups import key_of
from heldout.report.plots import validation as plots
from heldout.report.results import Results, file_name
from heldout.report.sections import follow_up
from heldout.report.sections.shared import folded, measure_grid, shown_in
from heldout.tables import split_by
from heldout.validate.verdicts import ASPECTS, SLOPES


def section(results: Results) -> Section:
    introduction = Text(
        "A calibrated model has an intercept of 0 and a slope of 1. A slope under 1 means that "
        "predictions are too extreme; an intercept over 0, that they are too low. Within the "
        "development data the intercept is near 0 almost by construction, so only other centres or "
        "cohorts can test it."
    )
    blocks = [introduction, *folded(results, partial(_of_models, results))]
    return Section("calibration", "Calibration", [*blocks, *_updates(results)])


def _of_models(results: Results, models: list[str]) -> list[Block]:
    blocks = _verdicts(results, models)
    for model in models:
        keys = [key for key in results.keys(model) if key.held_out]
        if model not in results.developed:  # by centre, its predictions are the same
            keys = [key for key in keys if key.design != "centre"]
        named = {results.design_name(key): key for key in keys}
        caption, measures = f"Calibration of “{model}”", shown_in(results, "calibration")
        if results.is_coarse(model):
            measures = [measure for measure in measures if measure.corrected]
        blocks += [_plots(results, model, keys), follow_up.risk_groups(results, model)]
        blocks.append(measure_grid(results, caption, named, measures, topic="calibration"))
    return blocks


def _plots(results: Results, model: str, keys: list[Key]) -> Figures:
    """The best model's first panel is the one that the first screen shows."""
    panels = [
        _plot(results, key, f"{model}, {results.design_words(key)}")
        for key in sorted(keys, key=lambda key: key != results.honest(model))
        if key.design != "bootstrap"
    ]
    caption = (
        f"Calibration of “{model}” in held-out patients. The {results.outcome.curve_name}, with "
        "its 95% band, and the groups, with 95% intervals, should lie on the diagonal. The curve "
        "covers the middle 99% of predictions"
    )
    if results.is_coarse(model):
        caption = (
            f"Calibration of “{model}” in held-out patients. The groups, with 95% intervals, "
            "should lie on the diagonal. It has too few different predictions for a curve"
        )
    if len(results.table("risk_histogram")):
        caption += (
            ". Underneath are the risks of events (up) and non-events (down), each on its own "
            "scale, averaged where they are few, and without the highest 0.5%."
        )
    else:
        caption += (
            ". Extreme predictions may lie off the axes. Each grey dot stands for five or more "
            "similar patients."
        )
    if (results.leading("calibration", model=model).n < privacy.fewest_rows(results)).any():
        caption += " Groups of fewer than five patients are not drawn."
    return Figures(panels, caption, topic="calibration_plot", main=model == results.best)


def _verdicts(results: Results, models: list[str]) -> list[Block]:
    note = (
        f"Tolerated are a slope from {SLOPES[0]} to {SLOPES[1]}; "
        f"{results.outcome.words.tolerated}. Good: the 95% interval lies within that. Off: the "
        "estimate lies outside it, by more than chance explains over all of a model's verdicts. "
        "Unclear: neither. The patients that would tell are a rough guide, and never under twice "
        "as many as there are."
    )
    grids: list[Block] = []
    for table, caption, by in (
        ("verdicts", "Verdicts on calibration", []),
        ("part_verdicts", "Verdicts within groups of patients", ["variable", "level"]),
    ):
        rows = []
        tests = split_by(results.leading(table), ["model", "design", "cohort", *by]).values()
        for own in sorted(tests, key=partial(_place, results, len(tests) > MOST_ROWS)):
            first = next(own.itertuples())
            if results.spec_of(first.model).name not in models:
                continue
            if first.design == "bootstrap" and results.bootstrap_doubtful(first.model):
                continue
            where = results.test_name(key_of(first))
            if by and own.estimate.isna().all():
                continue
            if first.model not in results.specs:
                where = "cross-validation there"
            if by:
                where = results.names.level(first.variable, first.level)
                where += in_cohort(key_of(first).cohort or MAIN)
            rows.append(
                [results.model_words(first.model), where, *map(verdicts.cell, own.itertuples())]
            )
        header = ["Model", "In", *map(str.capitalize, ASPECTS)]
        grids.append(Grid(caption, header, rows, table, "" if by else note, words=len(header)))
    return grids


def _place(results: Results, faults_first: bool, rows: pd.DataFrame) -> tuple[bool, bool, int]:
    """By model; but no fault is among the rows that a long table has no room for."""
    model = rows.model.iloc[0]
    is_sound = not (rows.verdict == "off").any()
    return faults_first and is_sound, model not in results.specs, results.in_order.index(model)


def _plot(results: Results, key: Key, title: str) -> Figure:
    model, corrected = key.model, pd.DataFrame()
    curve = results.leading("calibration_curve", key)
    if results.is_coarse(model):
        curve = curve.assign(observed=np.nan, lower=np.nan, upper=np.nan)
    elif key == Key(model, "cv") and not results.bootstrap_doubtful(model):
        corrected = results.leading("calibration_curve", Key(model, "bootstrap"))
    fewest, groups = privacy.fewest_rows(results, key), results.leading("calibration", key)
    bars = results.leading("risk_histogram", key)[:HISTOGRAM_BINS]
    for name in ("events", "non_events") if len(bars) else ():
        bars = bars.assign(**{name: privacy.evened(bars[name].to_numpy(), fewest)})
    plot = plots.Calibration(
        plots.Series(model, results.colour(model), curve),
        groups[groups.n >= fewest],
        corrected,
        bars,
        privacy.merged_cells(results.leading("observed_predicted", key), fewest),
        results.outcome.axes,
        "" if results.is_coarse(model) else results.outcome.curve_name.capitalize(),
    )
    name = file_name("calibration", model, key.design, key.cohort)
    return Figure(name, title, partial(plots.calibration, plot), (3.5, 3.6))


def _updates(results: Results) -> list[Block]:
    roles, table = results.outcome.roles, results.table("updates")
    measures = [
        MEASURES[m]
        for m in dict.fromkeys([roles.lead, roles.error, roles.level, "calibration_slope"])
    ]
    blocks: list[Block] = []
    for (model, cohort), rows in split_by(table, ["model", "cohort"]).items():
        keys, panels = {"Original": Key(model, "external", cohort)}, []
        for row in rows.itertuples():
            name, key = results.update_words(row.method), Key(row.updated_model, "cv", cohort)
            keys[name.capitalize()] = key
            panels.append(_plot(results, key, f"{model}, {name}"))
        shift, line = results.leading("recalibration", keys["Original"]).itertuples()
        subject = f"“{model}” in {results.cohort_words(cohort)}"
        note = (
            ""
            if results.horizon
            else (
                "On all rows of the cohort, the new intercept adds "
                f"{words.number(shift.intercept)} to the linear predictor. With a new slope, it is "
                f"multiplied by {words.number(line.slope)} and {words.number(line.intercept)} is "
                "added."
            )
        )
        own: list[Block] = [
            measure_grid(results, f"Updating {subject}", keys, measures, note, topic="updates"),
            Figures(
                panels,
                f"Calibration after updating {subject}. The curve and the groups, with 95% "
                "intervals, should lie on the diagonal.",
            ),
        ]
        blocks += own if model in results.in_front else [Folded(f"Updating {subject}", own)]
    introduction = Text(
        "Each update is cross-validated within its cohort, since on the rows that it was fitted to "
        "it would be calibrated by construction. The simplest one that mends the fault is to be "
        "preferred."
    )
    return under("Updating a model in a cohort", introduction, *blocks)
