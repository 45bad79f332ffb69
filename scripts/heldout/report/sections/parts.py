"""Performance within centres and subgroups."""

from functools import partial

import numpy as np
import pandas as pd

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.limits import FEWEST_PATIENTS
from heldout.measures import MEASURES
from heldout.report.answer import range_for_a_centre
from heldout.report.blocks import MOST_ROWS, Block, Figure, Figures, Folded, Grid
from heldout.report.findings.finding import in_cohort
from heldout.report.lookups import as_performance, key_of
from heldout.report.plots import validation as plots
from heldout.report.plots.style import INK, list_size
from heldout.report.results import Results, file_name
from heldout.report.sections.shared import folded, size_cell, size_header
from heldout.tables import split_by, where
from heldout.validate.performance import Performance

_MOST_SMALL, _CURVES = 8, 4


def _parts_grid(results: Results, caption: str, table: str, rows: pd.DataFrame, *by: str) -> Grid:
    roles = results.outcome.roles
    metrics = (roles.lead, roles.level, "calibration_slope")
    parts: dict[str, dict[str, Performance]] = {}
    for row in rows.itertuples():
        name = row.centre if by == ("centre",) else results.names.level(row.variable, row.level)
        parts.setdefault(name, {})[row.metric] = as_performance(row)
    small = {name: own[roles.lead].n for name, own in parts.items() if len(own) == 1}
    fewest = f"{results.analysis.min_events} {results.outcome.words.too_few}"
    note = f"No figure is given where there are fewer than {fewest}." if small else ""
    if len(small) <= _MOST_SMALL:  # these are listed with their counts, if that names no patient
        sizes = {name: np.fmin(n, parts[name][roles.lead].patients) for name, n in small.items()}
        small = {name: n for name, n in small.items() if sizes[name] < FEWEST_PATIENTS}
    if small:
        parts = {name: own for name, own in parts.items() if name not in small}
        n = words.count(sum(small.values()))
        which = "One is" if len(small) == 1 else f"Another {len(small)} are"
        note += f" {which} too small to list, with {n} rows that count only when pooled."
    cells = [
        [name, size_cell(own[roles.lead]), *(own.get(m, Performance(m)).text for m in metrics)]
        for name, own in parts.items()
    ]
    header = [by[-1].capitalize(), size_header(results), *(MEASURES[m].label for m in metrics)]
    return Grid(caption, header, cells, table, note)


def _centre_panel(results: Results, model: str, summary: pd.DataFrame) -> Figure:
    metric = summary.metric.iloc[0]
    own = results.table("centres", model=model, metric=metric).dropna(subset="estimate")[:MOST_ROWS]
    new = {"lower": summary.prediction_lower, "upper": summary.prediction_upper}
    names = [*own.centre, "Summary", "A new centre"]
    colours = [results.colour(model)] * len(own) + [INK, INK]
    rows = pd.concat([own, summary, pd.DataFrame(new)])
    measure = MEASURES[metric]
    ideal = measure.ideal if measure.section == "calibration" else None
    draw = partial(plots.estimates, rows, names, colours, measure.label, ideal=ideal)
    return Figure(file_name("centres", model, metric), model, draw, list_size(names))


def centres(results: Results) -> list[Block]:
    blocks: list[Block] = []
    drawn = (results.outcome.roles.lead, results.outcome.roles.level, "calibration_slope")
    for model in results.in_order:
        if (rows := results.table("centres", model=model)).empty:
            continue
        summaries = results.table("centre_summary", model=model)
        panels = [
            _centre_panel(results, model, summary)
            for metric, summary in split_by(summaries, "metric").items()
            if metric in drawn
        ]
        cells, gaps = [], []
        for row in summaries.itertuples():
            measure = MEASURES[row.metric]
            cells.append(
                [
                    measure.label,
                    words.count(row.centres),
                    measure.text(row.estimate, row.lower, row.upper),
                    range_for_a_centre(row),
                ]
            )
            if row.left_out:
                gaps.append(
                    f"{measure.label} is undefined in {row.left_out}, which its summary leaves out."
                )
        header = ["Measure", "Centres", "Mean", "95% range for a new centre"]
        how = f"“{model}”" + (" as developed without it" if model in results.developed else "")
        caption = (
            f"Each centre scored by {how}, with 95% intervals. The last "
            "two rows are the random-effects mean, and the range to expect in a new centre."
        )
        if rows.centre.nunique() > MOST_ROWS:
            caption += f" The first {MOST_ROWS} centres are drawn."
        own: list[Block] = [
            Grid(
                f"Random-effects summary for “{model}”",
                header,
                cells,
                "centre_summary",
                " ".join(gaps),
            ),
            Figures(panels, caption),
            _parts_grid(
                results, f"Performance of “{model}” in each centre", "centres", rows, "centre"
            ),
        ]
        blocks += own if model in results.in_front else [Folded(model, own)]
    return blocks


def subgroups(results: Results) -> list[Block]:
    return folded(results, partial(_subgroups, results))


def _subgroups(results: Results, models: list[str]) -> list[Block]:
    blocks: list[Block] = []
    panels = []
    for model in models:
        for rows in split_by(
            results.table("subgroups", model=model), ["design", "cohort"]
        ).values():
            key = key_of(next(rows.itertuples()))
            caption = f"Subgroups for “{model}”, {results.design_words(key)}"
            blocks.append(_parts_grid(results, caption, "subgroups", rows, "variable", "level"))
            panels += _subgroup_panels(results, key)
    caption = (
        "Calibration within the subgroups that are large enough, with 95% bands. Each curve should "
        "follow the diagonal."
    )
    return [*blocks, Figures(panels, caption)]


def _subgroup_panels(results: Results, key: Key) -> list[Figure]:
    """A few curves in each, as more bands could not be told apart."""
    panels = []
    for i, name in enumerate(results.analysis.cleaning.subgroups, 1):
        curves = where(results.leading("subgroup_curves", key), variable=name)
        levels = list(split_by(curves, "level"))
        for start in range(0, len(levels), _CURVES):
            own = curves[curves.level.isin(levels[start : start + _CURVES])]
            own = own.assign(level=[results.names.value(name, level) for level in own.level])
            draw = partial(plots.subgroup_curves, own, results.colour(key.model))
            title = f"{key.model} by {results.label(name)}{in_cohort(key.cohort or MAIN)}"
            file = file_name("subgroups", key.model, key.cohort, i, start // _CURVES)
            panels.append(Figure(file, title, draw))
    return panels
