"""Who the patients are: Table 1, the case mix of cohorts, and the outcome by level."""

from typing import Any

import numpy as np

from heldout import words
from heldout.config.spec import MAIN
from heldout.report.blocks import MOST_ROWS, Grid
from heldout.report.privacy import FEW, has_small_cell, rows_with, too_few
from heldout.report.results import Results, described
from heldout.tables import split_by

_GROUPS = {
    "all": "All",
    "events": "Event",
    "non_events": "No event",
    "competing": "Competing event",
    "censored": "Censored",
}


def _variable(results: Results, row: Any) -> str:
    if row.variable == results.outcome.name:
        return described(results.outcome.at(None))
    if (timing := results.analysis.cleaning.timing) and row.variable == timing.column:
        return f"Time to the event or censoring: {results.time_label}"
    if row.level or results.is_yes_no(row.variable):
        return results.names.level(row.variable, row.level or "1")
    return results.label(row.variable)


def table_one(results: Results, cohort: str) -> Grid:
    def cell(row: Any, beside: tuple[Any, ...]) -> str:
        if words.known(row.count) or results.is_yes_no(row.variable):
            return f"{words.count(row.mean * row.n)} ({words.percent(row.mean)})"
        return words.quartiles(row, beside)

    def cells(same: tuple[Any, ...]) -> list[str]:
        """One small cell hides a variable's other groups, as a subtraction would give it away."""
        variable = same[0].variable
        among = rows_with(sample, variable, same[0].level, results.is_yes_no(variable))
        few = [too_few(sample, among & members[name]) for name in groups]
        hides = any(few) or (len(groups) > 1 and has_small_cell(results, sample, variable))
        return [
            FEW if small else "" if hides and name != "all" else cell(row, same)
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
    listed = groups["all"].variable[first:].reset_index(drop=True)
    unused = ~listed.isin(
        [*results.models[results.best].design.inputs, *sample.outcome.columns(sample.y)]
    )
    order = np.argsort(unused.to_numpy(), kind="stable")
    # A variable is listed whole or not at all, unless it would fill the table alone.
    shown, following = order[:MOST_ROWS], order[MOST_ROWS : MOST_ROWS + 1]
    whole = shown[~listed[shown].isin(listed[following])]
    places = first + np.sort(whole if len(whole) else shown)
    variables = zip(*(rows.iloc[places].itertuples() for rows in groups.values()), strict=True)
    note = "Median (quartiles) or count (percent), of the values that were observed."
    rows = [[_variable(results, same[0]), *cells(same)] for same in variables]
    if any(FEW in row for row in rows):
        note += f" {FEW} stands for too few patients to describe, and leaves the others blank."
    if sample.patient is not None:
        note += " They are of rows, and a patient may have several."
    if sample.sampling is not None:
        note += " They describe the sample, without its weights."
    where = f" in {results.cohort_words(cohort)}" if results.cohorts[1:] else ""
    if first:
        note += f" The event is {described(results.outcome.at(None))}"
        note += ", at any time in follow-up." if results.horizon else "."
    if len(listed) > MOST_ROWS:
        note += (
            f" These are {len(places)} of {len(listed):,} rows, with precedence for the predictors "
            f"of “{results.best}”."
        )
    return Grid(
        f"Characteristics of the patients{where}",
        ["Variable", *header],
        rows,
        "characteristics",
        note,
        topic="" if cohort == MAIN else f"characteristics of {cohort}",
        main=True,
    )


def case_mix(results: Results) -> Grid:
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
    if any(sample.sampling is not None for sample in results.samples.values()):
        note += " A cohort with sampling weights is described as the population that it stands for."
    return Grid(
        "Case mix of the external cohorts",
        ["Variable", "Development", *cohorts],
        rows,
        "case_mix",
        note,
    )


def levels(results: Results) -> Grid:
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
    if "weighted_events" in results.table("levels"):
        columns = {"events": "Events", "weighted_events": "Weighted events"} | columns
    references = {row.variable: row.level for row in results.table("levels")[::-1].itertuples()}
    note = "Counts are of rows, and the rest is weighted. " if sample.sampling is not None else ""
    note += "Not adjusted for other predictors."
    hidden = {name for name in references if has_small_cell(results, sample, name)}
    if hidden:
        note += " Where a level has under five with some outcome, only the sizes are given."
    if results.horizon:
        note += f" Events and time at risk are over all follow-up; risks are{results.outcome.when}."
    return Grid(
        "The outcome by level of each categorical predictor",
        ["Level", "n", *columns.values()],
        [[_variable(results, row), *cells(row)] for row in results.table("levels").itertuples()],
        "levels",
        note,
    )
