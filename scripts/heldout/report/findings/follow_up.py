"""Findings about follow-up: too little of it, censoring that follows risk, and changing effects."""

from collections.abc import Iterator

import numpy as np

from heldout import words
from heldout.config.spec import MAIN
from heldout.report.findings.finding import Finding, in_cohort
from heldout.report.results import Results
from heldout.tables import split_by

_FEW_AT_RISK = 10
_CENSORED, _RATIO = 0.1, 1.2
_UNFOLLOWED = 0.05
_DRIFT = 1.25


def few_at_risk(results: Results) -> Iterator[Finding]:
    for row in results.tables["follow_up"].itertuples():
        if row.at_risk < _FEW_AT_RISK:
            when = results.outcome.at(row.horizon).when
            yield Finding(
                f"Fewer than {_FEW_AT_RISK} patients{in_cohort(row.cohort)} are still at "
                f"risk{when}, so the figures for that time rest on very few. Choose an earlier "
                "horizon.",
                f"under {_FEW_AT_RISK} at risk at the horizon",
            )


def unfollowed(results: Results) -> Iterator[Finding]:
    for cohort, model in split_by(results.table("censoring_model"), "cohort").items():
        if (share := model.unfollowed.iloc[0]) > _UNFOLLOWED:
            variables = words.series(list(map(results.in_prose, model.variable)), 4)
            yield Finding(
                f"Censoring{in_cohort(cohort)} depends so strongly on {variables} that "
                f"{words.percent(share)} of patients are in groups of which nobody was followed to "
                "the horizon. Their later outcomes were estimated from the nearest groups. An "
                "earlier horizon would not need that assumption.",
                f"over {_UNFOLLOWED:.0%} in strata of censoring that end before the horizon",
            )


def censoring(results: Results) -> Iterator[Finding]:
    """For a cohort whose censoring was not modelled, as when the config forbids it."""
    for key in [results.honest(results.best), *results.harder_tests(results.best)]:
        if len(results.table("censoring_model", cohort=key.cohort or MAIN)):
            continue
        for row in results.leading("censoring", key).itertuples() if key.design != "centre" else ():
            is_large = not 1 / _RATIO < row.hazard_ratio < _RATIO
            if row.share > _CENSORED and is_large and not row.lower <= 1 <= row.upper:
                ratio = words.interval(row.hazard_ratio, row.lower, row.upper)
                yield Finding(
                    f"In {results.test_name(key)}, patients at "
                    f"{'higher' if row.lower > 1 else 'lower'} predicted risk are censored sooner: "
                    f"hazard ratio {ratio} per standard deviation. The censoring weights and the "
                    "observed risks assume that censoring does not depend on risk, so the AUC, "
                    "Brier score and calibration may be biased. Name the predictors as "
                    "data.censoring to allow for it.",
                    f"over {_CENSORED:.0%} censored before the horizon, and a hazard ratio beyond "
                    f"{_RATIO} either way whose interval excludes 1",
                    key,
                )


def changing_effects(results: Results) -> Iterator[Finding]:
    found = []
    for model, rows in split_by(results.table("proportional_hazards"), "model").items():
        terms = rows[:-1]
        changing = terms[(terms.p_value < 0.05 / len(terms)) & (terms.drift > np.log(_DRIFT))]
        if len(changing):
            named = words.series(list(map(results.names.term, changing.term)), 4, "; ")
            found.append(f"{named} in “{model}”")
    if found:
        yield Finding(
            f"Hazards are not proportional for {'; and for '.join(found[:3])}"
            f"{', among others' if found[3:] else ''}. Those hazard ratios are averages over time, "
            "and the table of tests has any smaller departures. If calibration is off at a "
            "horizon, data.censor_at can end follow-up there.",
            "the test of proportional hazards, at 5% over a model's terms; and a trend that "
            f"changes the hazard ratio per standard deviation over {_DRIFT} times across the "
            "middle 80% of events",
        )
