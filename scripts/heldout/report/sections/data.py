"""The data: participant flow, Table 1, missing values, case mix and sample size."""

from functools import partial
from typing import Any

import numpy as np

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.report.answer import sample_words
from heldout.report.blocks import MOST_ROWS, Block, Figure, Figures, Grid, Section, under
from heldout.report.plots.flow import flow, flow_size
from heldout.report.privacy import FEW, has_small_cell, rows_with, rule_text, too_few
from heldout.report.results import Results, cohort_name, described, file_name
from heldout.report.sections import follow_up
from heldout.tables import split_by

_STEPS = {
    "exclude": "excluded by the rule {detail}",
    "seen_in_development": "also in the development data",
    "missing_outcome": "with no outcome",
    "zero_weight": "with a weight of 0",
    "missing_predictor": "missing {detail}",
}
_GROUPS = {
    "all": "All",
    "events": "Event",
    "non_events": "No event",
    "competing": "Competing event",
    "censored": "Censored",
}
_CRITERIA = {
    "shrinkage": "Shrinkage under 10%",
    "optimism": "Optimism in R² under 0.05",
    "residual_sd": "Precise residual SD",
    "mean": "Precise mean",
    "all": "All criteria",
}
_R2_SOURCES = {
    "cross_validated": "the cross-validated one, so this looks back, and is no plan for a study",
    "config": "the one in sample_size.r2",
    "default": "15% of its maximum, as the model showed next to no predictive value",
}


def section(results: Results) -> Section:
    diagrams = [_flow_diagram(results, cohort) for cohort in results.cohorts]
    caption = "Participant flow, from the rows in the file down."
    if results.table("flow").removed.sum():
        caption += " Those removed are at the right."
    blocks: list[Block] = [Figures(diagrams, caption, topic="flow", main=True)]
    blocks += [_table_one(results, cohort) for cohort in results.cohorts]
    blocks += [
        follow_up.summary(results),
        _reading(results),
        _case_mix(results),
        _missing(results),
        _outliers(results),
        _levels(results),
    ]
    blocks += under("Was the sample large enough?", _sample_size(results))
    return Section("data", "The data", blocks)


def _reading(results: Results) -> Grid:
    rows = [[cohort_name(row.cohort), row.guess] for row in results.table("reading").itertuples()]
    return Grid(
        "What was assumed in reading the files", ["File", "Assumption"], rows, "reading", words=2
    )


def _flow_diagram(results: Results, cohort: str) -> Figure:
    read, *steps = results.table("flow", cohort=cohort).itertuples()
    stages = [("kept", f"{words.count(read.remaining)} rows in the file")]
    for step in steps:
        detail = rule_text(results, step.detail) if step.step == "exclude" else step.detail
        if step.step == "missing_predictor":
            gaps = results.table("missingness", cohort=cohort)
            lacking = (name for name in gaps.variable if f"'{name}'" in step.detail)
            rest = step.detail.rpartition("'")[2]
            detail = ", ".join(map(results.in_prose, lacking)) + rest
        why = _STEPS[step.step].format(detail=detail)
        stages.append(("removed", f"{words.count(step.removed)} {why}"))
    stages.append(("kept", f"Analysed: {sample_words(results, cohort)}"))
    if cohort == MAIN and results.analysis.split and results.developed:
        parts = (Key(results.best, design) for design in ("development", "split"))
        development, validation = (
            words.count(results.measure(key, results.outcome.roles.lead).n) for key in parts
        )
        stages.append(("kept", f"Split: {development} to develop, {validation} to validate"))
    return Figure(
        file_name("flow", cohort), cohort_name(cohort), partial(flow, stages), flow_size(stages)
    )


def _variable(results: Results, row: Any) -> str:
    if row.variable == results.outcome.name:
        return described(results.outcome.at(None))
    if (timing := results.analysis.cleaning.timing) and row.variable == timing.column:
        return f"Time to the event or censoring: {results.time_label}"
    if row.level or results.is_yes_no(row.variable):
        return results.names.level(row.variable, row.level or "1")
    return results.label(row.variable)


def _table_one(results: Results, cohort: str) -> Grid:
    def cell(row: Any) -> str:
        if words.known(row.count) or results.is_yes_no(row.variable):
            return f"{words.count(row.mean * row.n)} ({words.percent(row.mean)})"
        return words.quartiles(row)

    def cells(same: tuple[Any, ...]) -> list[str]:
        """One small cell hides a variable's other groups, as a subtraction would give it away."""
        variable = same[0].variable
        among = rows_with(sample, variable, same[0].level, results.is_yes_no(variable))
        few = [too_few(sample, among & members[name]) for name in groups]
        hides = any(few) or (len(groups) > 1 and has_small_cell(results, sample, variable))
        return [
            FEW if small else "" if hides and name != "all" else cell(row)
            for name, row, small in zip(groups, same, few, strict=True)
        ]

    sample = results.samples[cohort]
    members = {"all": np.ones(sample.n, bool)} | sample.outcome.groups(sample.y)
    groups = split_by(results.table("characteristics", cohort=cohort), "group")
    if any(too_few(sample, rows) for rows in members.values()):
        groups = {"all": groups["all"]}
    header = [
        f"{_GROUPS[name]} (n = {words.count(rows.n.iloc[0])})" for name, rows in groups.items()
    ]
    # The outcome comes first. Where it makes the groups, the header has said all there is of it.
    first = 1 if len(groups) > 1 else 0
    variables = zip(
        *(rows[first : first + MOST_ROWS].itertuples() for rows in groups.values()), strict=True
    )
    note = "Median (quartiles) or count (percent), of the values that were observed."
    rows = [[_variable(results, same[0]), *cells(same)] for same in variables]
    if any(FEW in row for row in rows):
        note += f" {FEW} stands for too few patients to describe, and leaves the others blank."
    if sample.sampling is not None:
        note += " They describe the sample, without its weights."
    where = f" in {results.cohort_words(cohort)}" if results.cohorts[1:] else ""
    if first:
        note += f" The event is {described(results.outcome.at(None))}."
    if (count := len(groups["all"]) - first) > MOST_ROWS:
        note += f" The first {MOST_ROWS} of {count:,} rows."
    return Grid(
        f"Characteristics of the patients{where}",
        ["Variable", *header],
        rows,
        "characteristics",
        note,
        main=True,
    )


def _case_mix(results: Results) -> Grid:
    def hidden(row: Any, cohort: str) -> bool:
        sample = results.samples[cohort]
        return too_few(
            sample, rows_with(sample, row.variable, row.level, results.is_yes_no(row.variable))
        )

    def in_cohort(row: Any) -> str:
        difference = words.number(row.standardised_difference, 2, 2)
        text = mean(row, row.external) + ("" if hidden(row, MAIN) else f" ({difference})")
        return FEW if hidden(row, row.cohort) else text

    def mean(row: Any, value: float) -> str:
        is_share = (
            row.level
            or results.is_yes_no(row.variable)
            or (row.variable == results.outcome.name and words.known(results.size().events))
        )
        return words.percent(value) if is_share else words.number(value)

    cohorts = split_by(results.table("case_mix"), "cohort")
    rows = [
        [
            _variable(results, same[0]),
            FEW if hidden(same[0], MAIN) else mean(same[0], same[0].development),
            *map(in_cohort, same),
        ]
        for same in zip(*(rows.itertuples() for rows in cohorts.values()), strict=True)
    ]
    note = "Mean or percent (standardised difference). A difference beyond ±0.2 is notable."
    return Grid(
        "Case mix of the external cohorts",
        ["Variable", "Development", *cohorts],
        rows,
        "case_mix",
        note,
    )


def _missing(results: Results) -> Grid:
    table = results.table("missingness").sort_values("share", ascending=False, kind="stable")
    rows = [
        [
            results.label(r.variable),
            cohort_name(r.cohort),
            words.count(r.missing),
            words.percent(r.share),
        ]
        for r in table[table.missing > 0].itertuples()
    ]
    note = "These rows were dropped."
    if results.analysis.cleaning.impute:
        given = any(demand.given for demand in results.analysis.cleaning.demands)
        lacking = "the outcome, a score or another tool's prediction" if given else "the outcome"
        note = f"Missing predictors were imputed. Any rows that lack {lacking} were dropped."
    header = ["Variable", "Cohort", "Missing", "Share"]
    return Grid(
        "Missing values, among the rows that no rule excluded",
        header,
        rows,
        "missingness",
        note,
        words=2,
    )


def _outliers(results: Results) -> Grid:
    rows = [
        [
            results.label(r.variable),
            words.number(r.lower),
            words.number(r.upper),
            words.count(r.removed),
        ]
        for r in results.table("outliers", model=results.best, fit="full").itertuples()
    ]
    note = (
        "Each resample learnt its own limits. Outliers were left out of fitting, but always scored."
    )
    header = ["Variable", "Lower limit", "Upper limit", "Rows outside"]
    return Grid("Outlier limits of the final fit", header, rows, "outliers", note)


def _levels(results: Results) -> Grid:
    def cell(row: Any, column: str) -> str:
        value = getattr(row, column)
        if column == results.outcome.words.ratio_column:
            return words.interval(value, row.lower, row.upper)
        if column == results.outcome.words.prediction:
            return results.outcome.shown(value)
        return words.count(value) if column.endswith("events") else words.interval(value)

    def cells(row: Any) -> list[str]:
        if too_few(sample, rows_with(sample, row.variable, row.level)):
            return [FEW, *[""] * len(columns)]
        if row.variable in hidden:
            return [words.count(row.n), *[""] * len(columns)]
        own = [words.count(row.n), *(cell(row, column) for column in columns)]
        # The last column compares with the first level, and so describes that too.
        if results.horizon:
            return own
        if row.level == references[row.variable]:
            return [*own[:-1], "Reference"]
        is_small = too_few(sample, rows_with(sample, row.variable, references[row.variable]))
        return [*own[:-1], ""] if is_small else own

    columns, sample = results.outcome.words.by_level, results.sample
    references = {row.variable: row.level for row in results.table("levels")[::-1].itertuples()}
    note = "Counts are of rows, and the rest is weighted. " if sample.sampling is not None else ""
    note += "Not adjusted for other predictors."
    hidden = {name for name in references if has_small_cell(results, sample, name)}
    if hidden:
        note += " Where a level has under five with some outcome, only the sizes are given."
    note += f" Risks are{results.outcome.when}." if results.horizon else ""
    return Grid(
        "The outcome by level of each categorical predictor",
        ["Level", "n", *columns.values()],
        [[_variable(results, row), *cells(row)] for row in results.table("levels").itertuples()],
        "levels",
        note,
    )


def _sample_size(results: Results) -> Grid:
    table = results.table("sample_size")
    rows = [
        [
            model,
            words.count(own.parameters.iloc[0]),
            words.number(own.r2.iloc[0], 2),
            *map(words.count, own.needed),
            words.count(own.available.iloc[0]),
        ]
        for model, own in split_by(table, "model").items()
    ]
    criteria = [_CRITERIA[criterion] for criterion in split_by(table, "criterion")]
    sources = "; or ".join(_R2_SOURCES[source] for source in split_by(table, "r2_source"))
    note = f"The R² is {sources}. The criteria are meant for a regression without a penalty."
    if others := [name for name in results.developed if name not in set(table.get("model", []))]:
        note += f" They do not apply to {words.quoted(others)}."
    return Grid(
        "Patients needed by Riley's criteria",
        ["Model", "Parameters", results.outcome.words.r2, *criteria, "Available"],
        rows,
        "sample_size",
        note,
    )
