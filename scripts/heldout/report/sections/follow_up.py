"""What only follow-up over time has: its length, proportional hazards, and curves by risk group."""

from functools import partial
from typing import Any

import pandas as pd

from heldout import words
from heldout.config.spec import MAIN
from heldout.limits import FEWEST_PATIENTS
from heldout.report import privacy
from heldout.report.blocks import Block, Figure, Figures, Grid
from heldout.report.censoring_text import estimator_of_risk
from heldout.report.plots import follow_up as plots
from heldout.report.results import Results, cohort_name, file_name
from heldout.tables import split_by

_TICKS = 5


def summary(results: Results) -> Grid:
    def cells(row: Any) -> list[str]:
        counts = (row.events, row.competing, row.censored, row.at_risk)
        return [
            cohort_name(row.cohort),
            f"{row.horizon:g}",
            words.count(row.n),
            *map(words.count, counts),
            "{} ({} to {})".format(*map(words.percent, (row.risk, row.lower, row.upper))),
            words.quartiles(row),
        ]

    header = ["Cohort", "Horizon", "n", "Events", "Competing", "Censored", "At risk"]
    header += ["Observed risk", "Follow-up"]
    rows = [cells(row) for row in results.tables["follow_up"].itertuples()]
    competing = "competing" in results.outcome.causes
    if not competing:
        header, *rows = ([*row[:4], *row[5:]] for row in [header, *rows])
    method = estimator_of_risk(results)
    note = (
        f"Counts are up to the horizon. The risk is the {method} estimate, with its 95% interval. "
        "Follow-up is the median (quartiles) by the reverse Kaplan\N{EN DASH}Meier method."
    )
    if modelled := list(dict.fromkeys(results.table("censoring_model").get("cohort", []))):
        where = words.series(list(map(results.cohort_words, modelled)), 20)
        note += f" In {where}, the risk is weighted for what censoring depends on."
    table = results.tables["follow_up"]
    if any(r.events + r.competing + r.censored + r.at_risk > r.n for r in table.itertuples()):
        note += " Those whose follow-up ended at the horizon itself also count as at risk."
    note += f" Times are those of “{results.time_label}”."
    return Grid("Follow-up and events", header, rows, "follow_up", note)


def proportional_hazards(results: Results, model: str) -> list[Block]:
    rows = [
        [
            "All terms" if row.term == "(all)" else results.names.term(row.term),
            words.number(row.statistic, 3, 3),
            words.count(row.df),
            words.p_value(row.p_value),
        ]
        for row in results.table("proportional_hazards", model=model).itertuples()
    ]
    note = "With a small p, an effect changes with time, and its hazard ratio is an average."
    header = ["Term", "Score χ²", "df", "p"]
    panels = [
        Figure(
            file_name("hazards", model, number),
            f"{model}: {results.names.term(term)}",
            partial(plots.effect_over_time, own, results.colour(model), results.time_label),
            (3.5, 2.5),
        )
        for number, (term, own) in enumerate(
            split_by(results.table("effects_over_time", model=model), "term").items(), 1
        )
    ]
    caption = (
        "Each effect over time, from the scaled Schoenfeld residuals, with a 95% band. Under "
        "proportional hazards it stays at the dashed line."
    )
    if len(panels) < len(rows) - 1:
        caption += f" These are the {len(panels)} terms with the smallest p."
    return [
        Grid(
            f"Test of proportional hazards in “{model}”", header, rows, "proportional_hazards", note
        ),
        Figures(panels, caption),
    ]


def _as_drawn(rows: pd.DataFrame, fewest: float) -> pd.DataFrame:
    """A curve ends where too few are still at risk, and a few times show how many are."""
    times, few = rows.time.unique(), rows.at_risk < fewest
    targets = (times.max() * step / _TICKS for step in range(_TICKS + 1))
    ticks = [times[abs(times - target).argmin()] for target in targets]
    texts = rows.at_risk.map(words.count).mask(few & (rows.at_risk > 0), privacy.FEW)
    drawn = {name: rows[name].mask(few) for name in ("observed", "lower", "upper")}
    shown = rows.assign(at_risk=texts.where(rows.time.isin(ticks), ""), **drawn)
    return shown[rows.groupby("group").at_risk.transform("max") >= fewest]


def risk_groups(results: Results, model: str) -> Figures:
    panels = []
    for key in (key for key in results.held_out_keys if key.model == model):
        rows = results.leading("risk_groups", key)
        if len(rows) and len(rows := _as_drawn(rows, privacy.fewest_rows(results, key))):
            title = f"{key.model}, {results.design_words(key)}"
            draw = partial(plots.risk_groups, rows, results.colour(key.model), results.time_label)
            cohort = key.cohort if key.cohort != MAIN else None
            panels.append(
                Figure(file_name("risk_groups", key.model, cohort), title, draw, (3.5, 3.7))
            )
    return Figures(
        panels,
        f"Risk over time in quarters of the held-out risk{results.outcome.when}; equal risks stay "
        "together, and darker is higher. In each group the mean prediction should follow the "
        f"observed curve, which has a 95% band and ends where fewer than {FEWEST_PATIENTS} are at "
        "risk. Groups that lie far apart show discrimination.",
    )
