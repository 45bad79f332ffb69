"""The data: participant flow, missing values and sample size, round the tables of patients."""

from functools import partial

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.report.answer import sample_words
from heldout.report.blocks import Block, Figure, Figures, Grid, Section, under
from heldout.report.plots.flow import flow, flow_size
from heldout.report.privacy import rule_in_words
from heldout.report.results import Results, cohort_name, file_name
from heldout.report.sections import follow_up, patients
from heldout.tables import split_by

_STEPS = {
    "exclude": "excluded for {detail}",
    "seen_in_development": "also in the development data",
    "missing_outcome": "with no outcome",
    "zero_weight": "with a weight of 0",
    "missing_predictor": "missing {detail}",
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
    blocks += [patients.table_one(results, cohort) for cohort in results.cohorts]
    blocks += [
        follow_up.summary(results),
        _reading(results),
        patients.case_mix(results),
        _missing(results),
        _outliers(results),
        patients.levels(results),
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
        detail = rule_in_words(results, step.detail) if step.step == "exclude" else step.detail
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
