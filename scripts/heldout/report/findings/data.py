"""Findings about the data: leaks, odd values, missing values and sample size."""

import math
from collections.abc import Iterator

import numpy as np

from heldout import words
from heldout.arrays import Z
from heldout.report.findings.finding import Finding, in_cohort
from heldout.report.results import Results

_FEW = 100
_LOSS = 0.05
_IMPUTED = 0.25
_CASE_MIX = 1
_STANDARD_ERRORS = 3


def leaks(results: Results) -> Iterator[Finding]:
    for row in results.table("checks", check="repeated_id").itertuples():
        yield Finding(
            f"A few rows share their '{row.variable}' with another, and seem to be the same "
            "patient. Set data.id to keep them in one fold.",
            "rows that share a value agree beyond chance, but are under a tenth of all",
        )
    for row in results.table("flow", step="seen_in_development").itertuples():
        yield Finding(
            f"{words.count(row.removed)} rows of cohort “{row.cohort}” belong to patients who are "
            "also in the development data, and were left out of its validation.",
            "the same data.id, or the same values, in both files",
        )


def odd_values(results: Results) -> Iterator[Finding]:
    checks = results.table("checks", check="missing_code")
    if codes := [f"{row.value} in {results.label(row.variable)}" for row in checks.itertuples()]:
        yield Finding(
            f"Kept as a level of its own: {words.series(codes, 4)}. To treat it as missing, "
            "declare it under data.columns.",
            "a level such as Unknown",
        )
    apart = [
        f"{results.label(row.variable)} in cohort “{row.cohort}”"
        for row in results.table("case_mix", level="").itertuples()
        if abs(row.standardised_difference) > _CASE_MIX and not results.is_yes_no(row.variable)
        if row.variable in results.about.predictors or not words.known(results.size().events)
    ]
    if apart:
        yield Finding(
            f"Far from the development data: {words.series(apart, 4)}. Are the units the same?",
            f"a standardised difference over {_CASE_MIX}",
        )


def missing(results: Results) -> Iterator[Finding]:
    imputing = results.analysis.cleaning.impute
    for cohort in results.cohorts:
        flow, among, lost = (
            results.table("flow", cohort=cohort),
            in_cohort(cohort),
            results.dropped(cohort),
        )
        if (share := lost / (lost + flow.remaining.iloc[-1])) > _LOSS:
            text = (
                f"{words.count(lost)} rows ({words.percent(share)}){among} were dropped for "
                "missing values, and those that remain may differ from them."
            )
            if (flow.step == "missing_predictor").any() and not imputing:
                text += " `missing: impute` keeps rows that lack only predictors."
            yield Finding(text, f"more than {_LOSS:.0%} of eligible rows")
        # The table `missingness` also counts the rows that were dropped for having no outcome.
        table, counted = results.samples[cohort].table, results.table("missingness", cohort=cohort)
        shares = {
            name: np.isnan(table[name].values).mean()
            for name in counted.variable[counted.missing > 0]
            if name in table and name in results.about.predictors
        }
        gaps = [
            f"{results.label(name)} ({words.percent(share)})"
            for name, share in shares.items()
            if share > _IMPUTED
        ]
        if gaps:
            yield Finding(
                f"Much of {words.series(gaps, 4)}{among} is missing, and performance depends on "
                "its imputation.",
                f"more than {_IMPUTED:.0%} of a predictor",
            )


def informative_missingness(results: Results) -> Iterator[Finding]:
    key = results.honest(results.best)
    rows = results.leading("completeness", key)
    if len(rows) < 2:
        return
    complete, incomplete = rows.itertuples()
    errors = [row.observed - row.predicted for row in (complete, incomplete)]
    se = math.hypot(*((row.upper - row.lower) / (2 * Z) for row in (complete, incomplete)))
    if abs(errors[1] - errors[0]) > _STANDARD_ERRORS * se:
        shown = results.outcome.shown
        yield Finding(
            f"That a predictor is missing says something of the outcome. For patients who lack "
            f"one, “{key.model}” predicts {shown(incomplete.predicted)} on average, and "
            f"{shown(incomplete.observed)} was observed. If it will be missing for the same "
            "reasons when the model is used, add a term such as is.na(x) to the formula.",
            f"the mean errors of complete and incomplete rows differ by over {_STANDARD_ERRORS} "
            "standard errors",
            key,
        )


def sample(results: Results) -> Iterator[Finding]:
    for cohort in results.cohorts:
        size = results.size(cohort)
        counts = {"events": size.events, "non-events": size.n - size.events}
        if not words.known(size.events):
            counts = {"patients": size.patients if words.known(size.patients) else size.n}
        what = min(counts, key=counts.__getitem__)
        if counts[what] < _FEW:
            yield Finding(
                f"With only {words.counted(counts[what], what[:-1])}{results.outcome.when}"
                f"{in_cohort(cohort)}, performance is measured imprecisely, and the intervals may "
                "be too narrow.",
                f"fewer than {_FEW} {what}",
            )
    short = [
        r
        for r in results.table("sample_size", criterion="all").itertuples()
        if r.needed > r.available
    ]
    if short:
        short.sort(key=lambda row: results.in_order.index(row.model))
        needs = words.series([f"“{r.model}” ({words.count(r.needed)} needed)" for r in short], 4)
        yield Finding(
            f"The sample of {words.count(short[0].available)} is smaller than is "
            f"recommended for {needs}.",
            "Riley's minimum sample size for the candidate parameters",
        )
