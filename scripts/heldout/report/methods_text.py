"""The methods, as a paper would state them. A step is mentioned only if the tables show it ran."""

from collections.abc import Iterator

import numpy as np

from heldout import words
from heldout.config.models import IMPUTATIONS, RESAMPLE_IMPUTATIONS, FormulaSpec
from heldout.config.spec import MAIN, FromDate
from heldout.formula.syntax import names_in, parse_rule
from heldout.formula.terms import terms_of
from heldout.report.answer import kind_of, least_error, sample_words
from heldout.report.censoring_text import censoring_methods
from heldout.report.privacy import rule_in_words
from heldout.report.results import Results, described
from heldout.validate.verdicts import SLOPES

_MOST_TERMS = 30
_INTERVALS = {
    "wald_model": "model-based standard errors",
    "wald_firth": "Wald's standard errors",
    "wald_cluster_robust": "cluster-robust standard errors",
    "wald_bootstrap": "bootstrap standard errors, which allow for the imputation",
    "wald_survey": "sandwich standard errors, which allow for the weights",
    "wald_rubin": "Rubin's rules",
    "profile": "the profile penalised likelihood",
}
_LACKED = {"missing_outcome": "the outcome", "missing_predictor": "a predictor"}
_UPDATES = {
    "intercept": "re-estimating the {level}",
    "logistic": "re-estimating the {level} and the slope",
    "refit": "refitting all coefficients",
}


def paragraphs(results: Results) -> dict[str, str]:
    parts = {
        "data": _data,
        "missing values": _missing,
        "models": _models,
        "validation": _validation,
        "measures": _measures,
    }
    texts = {topic: " ".join(part(results)).replace(" \n ", "\n") for topic, part in parts.items()}
    return {topic: text.strip() for topic, text in texts.items() if text}


def _were(count: int, noun: str) -> str:
    return f"{words.counted(count, noun)} {'was' if count == 1 else 'were'}"


def _data(results: Results) -> Iterator[str]:
    data, flow = results.analysis.config["data"], results.table("flow", cohort=MAIN)
    yield f"The outcome was {described(results.outcome.at(None))}."
    yield from results.outcome.definition()
    used = {*results.about.reading.derive, *results.analysis.cleaning.responses}
    for name in reversed(data["derive"]):
        rule = results.analysis.cleaning.reading.derive[name]
        used |= set(names_in(parse_rule(rule))) if name in used else set()
    if derived := [
        f"{results.in_prose(name)} as {rule_in_words(results, rule)}"
        for name, rule in data["derive"].items()
        if name in used
    ]:
        yield f"We derived {words.series(derived, _MOST_TERMS, '; ')}."
    if steps := [step for step in flow.itertuples() if step.step == "exclude"]:
        each = [
            f"{rule_in_words(results, s.detail)} ({words.counted(s.removed, 'row')})" for s in steps
        ]
        yield f"Rows were excluded for {', or for '.join(each)}."
    if lost := flow.removed[flow.step == "zero_weight"].sum():
        yield f"{_were(lost, 'row')} left out for a weight of 0."
    if results.sample.patient is not None:
        yield (
            f"Patients were identified by {results.in_prose(data['id'])}, and their rows were "
            "kept together in every resample and interval."
        )
    if results.sample.sampling is not None:
        how = (
            f"by {results.label(data['weights'])}"
            if "weights" in data
            else f"to a prevalence of {words.percent(data['prevalence'])}"
        )
        yield f"Rows were weighted {how} in every fit and every measure of performance."


def _has_gaps(results: Results, cohort: str) -> bool:
    table, gaps = results.samples[cohort].table, results.table("missingness", cohort=cohort)
    # Its counts are from before any rows were dropped for their gaps.
    had_gaps = set(gaps.variable[gaps.missing > 0]).intersection(results.about.predictors)
    return any(np.isnan(table[name].values).any() for name in had_gaps)


def _missing(results: Results) -> Iterator[str]:
    data = results.analysis.config["data"]
    codes = [f"{code} in any column" for code in data.get("missing_codes", [])]
    for name, rule in data["columns"].items():
        codes += [f"{code} in {results.label(name)}" for code in rule.get("missing", [])]
    if codes:
        yield f"We took {words.series(codes, 12)} to mean that a value was missing."
    for cohort in results.cohorts:
        steps = results.table("flow", cohort=cohort).itertuples()
        lost = [
            f"{words.counted(step.removed, 'row')} that lacked {_LACKED[step.step]}"
            for step in steps
            if step.step in _LACKED
        ]
        if lost:
            yield f"From {results.cohort_words(cohort)} we dropped {words.series(lost)}."
    if "imputed" in results.tables:
        count = data.get("imputations", IMPUTATIONS)
        yield (
            f"For fitting, missing predictors were imputed {count} times "
            f"({min(count, RESAMPLE_IMPUTATIONS)} times in each resample) by substantive-model-"
            "compatible imputation (Bartlett et al. 2015), which uses the outcome."
        )
    if _has_gaps(results, MAIN):
        rows = "the training rows" if results.developed else "the main data"
        yield (
            "The prediction for a patient with missing predictors was averaged over their "
            "distribution given the patient's other predictors. That distribution was a Gaussian "
            f"copula, estimated from {rows} without the outcome."
        )
    if gappy := [name for name in results.cohorts[1:] if _has_gaps(results, name)]:
        yield (
            f"In {_cohorts(gappy)}, predictions were averaged over the distribution of the missing "
            "predictors, as it had been estimated in the main data without the outcome."
        )
    if older := [name for name, model in results.models.items() if model.conditional_means]:
        yield f"Where a predictor was missing, {words.quoted(older, 20)} used its conditional mean."
    if not any(results.dropped(name) or _has_gaps(results, name) for name in results.cohorts):
        yield "No value of the outcome or of a predictor was missing."


def _cohorts(names: list[str]) -> str:
    return f"cohort{'s' if names[1:] else ''} {words.quoted(names, 20)}"


def predictors_of(results: Results, model: str) -> str:
    """In full, or not at all if they are many."""
    spec = results.specs[model]
    if not isinstance(spec, FormulaSpec):
        inputs = results.models[model].design.inputs if spec.has_equation else []
        return words.series(list(map(results.in_prose, inputs)), _MOST_TERMS, "; ")
    terms = terms_of(spec.formula, results.sample.dot)
    if len(terms) > _MOST_TERMS:
        return ""
    return words.series([results.names_in_prose.in_full(term) for term in terms], _MOST_TERMS, "; ")


def _models(results: Results) -> Iterator[str]:
    for name, spec in results.specs.items():
        uses = predictors_of(results, name)
        yield f"Model “{name}” was {kind_of(results, name)}{f', using {uses}' if uses else ''}."
        yield from spec.methods(results.in_prose)
        if len(results.specs) > 1:
            yield "\n"
    if "outliers" in results.tables:
        for name, rule in results.analysis.config["data"]["outliers"].items():
            limit = (
                f"{words.exact(rule['iqr'])} times the interquartile range beyond the quartiles"
                if "iqr" in rule
                else f"{words.exact(rule['z'])} times the standard deviation from the mean"
            )
            yield (
                f"Training rows in which {results.in_prose(name)} lay more than {limit} were left "
                "out of fitting, but were still scored."
            )
    if results.developed:
        yield from results.outcome.fitting()
    coefficients = results.table("coefficients", fit="full")
    used = [
        how for method, how in _INTERVALS.items() if method in set(coefficients.get("method", []))
    ]
    if used:
        yield f"Confidence intervals for coefficients were based on {words.series(used)}."
    if _INTERVALS["wald_rubin"] in used:
        yield "Tests of several coefficients were pooled by the D1 method of Li et al. (1991)."
    contrasted = results.table("contrasts").get("predictor", [])
    if not all(results.is_factor(name) or results.is_yes_no(name) for name in set(contrasted)):
        chosen = [
            f"from {low:g} to {high:g} for {results.in_prose(name)}"
            for name, (low, high) in results.analysis.contrasts.items()
        ]
        but = f", or {words.series(chosen)}" if chosen else ""
        yield f"A numeric predictor's effect is given between its quartiles, if they differ{but}."
    if len(results.table("predictor_tests", hypothesis="nonlinear")):
        yield "Curves were compared with straight lines by Wald's test."
    if "proportional_hazards" in results.tables:
        tested = list(results.tables["proportional_hazards"].model.unique())
        whose = "" if tested == list(results.specs) else f" in {words.quoted(tested, 20)}"
        is_robust = results.sample.sampling is not None or results.sample.patient is not None
        how = ", by a robust score test" if is_robust else ""
        yield f"Proportional hazards were tested{whose} with scaled Schoenfeld residuals{how}."
    if any(results.table("resamples").get("separated", [])):
        yield f"Where separation arose, {results.outcome.words.stand_in} was used."
    if len(planned := results.table("sample_size", r2_source="config")):
        r2 = planned.r2.iloc[0]
        yield f"The sample size was judged by the criteria of Riley et al., for an R² of {r2:g}."
    elif "sample_size" in results.tables:
        yield "The sample size was judged in retrospect, by the criteria of Riley et al."


def _internal(results: Results) -> Iterator[str]:
    analysis, folds, split = results.analysis, results.analysis.folds[0], results.analysis.split
    cv = f"cross-validation over the folds given by {results.label(str(folds))}"
    if isinstance(folds, int):
        cv = f"{folds}-fold cross-validation"
        if results.sample.unit_stratum.any() and analysis.draws == "r":
            cv += ", stratified by outcome"
        if analysis.repeats > 1:
            cv += f", repeated {analysis.repeats} times"
    yield f"Performance in new patients was estimated by {cv}."
    if bootstrapped := results.bootstrapped:
        whose = (
            "" if bootstrapped == results.developed else f" for {words.quoted(bootstrapped, 20)}"
        )
        replicates = words.counted(analysis.bootstrap, "bootstrap replicate")
        yield f"It was also corrected for optimism{whose} with {replicates}."
    if isinstance(split, FromDate):
        yield (
            f"In a split by {results.in_prose(split.column)}, models were developed on patients "
            f"from before {split.start}, and validated on the rest."
        )
        if results.sample.patient is not None:
            yield "All rows of a patient went to the period of their earliest one."
    elif isinstance(split, float):
        yield (
            f"In a random split, {split:.0%} of patients served for development and the rest for "
            "validation."
        )
    elif split:
        yield f"The split given by {results.label(split)} served for development and validation."
    yield "Every step of development was repeated in each resample."
    generator = "R" if analysis.draws == "r" else "Stata"
    yield f"The random seed was {analysis.seeds[0]}, with the generator of {generator}."
    others = [f"{count} folds" for count in analysis.folds[1:]]
    if analysis.seeds[1:]:
        others.append(words.counted(len(analysis.seeds) - 1, "other seed"))
    if others:
        yield f"As a check, resampling was repeated with {words.series(others)}."


def _validation(results: Results) -> Iterator[str]:
    analysis = results.analysis
    if results.developed:
        yield from _internal(results)
    if existing := [name for name, spec in results.specs.items() if spec.existing]:
        yield f"We validated {words.quoted(existing, 20)} in the main data with no fitting."
    if "centres" in results.tables:
        verb = "left out in turn" if results.developed else "assessed on its own"
        if "centre_summary" in results.tables:
            verb += ", and the results were summarised by random-effects meta-analysis"
        yield f"Each {results.label(analysis.centre or '')} was {verb}."
    for name in results.cohorts[1:]:
        cohort, sampling = analysis.cleaning.external[name], results.samples[name].sampling
        whom = f"{_cohorts([name])}, which had {sample_words(results, name)}"
        which = "models were" if len(results.specs) > 1 else "model was"
        yield f"The final {which} validated, unchanged, in {whom}."
        if seen := results.table("flow", cohort=name, step="seen_in_development").removed.sum():
            yield f"{_were(seen, 'row')} left out of it, as of patients in the main data."
        if cohort.time_factor not in (None, 1):
            yield f"Its times were multiplied by {cohort.time_factor:g}."
        if cohort.prevalence:
            yield f"It was weighted to a prevalence of {words.percent(cohort.prevalence)}."
        elif results.sample.sampling is not None:
            yield "It was not weighted." if sampling is None else "It was weighted in the same way."
    if len(updates := results.table("updates")):
        ways = [
            f"by {_UPDATES[m].format(level=results.outcome.words.level)}"
            for m in updates.method.unique()
        ]
        where = words.series([results.cohort_words(name) for name in updates.cohort.unique()])
        which = "Models were" if updates.model.nunique() > 1 else "The model was"
        yield f"{which} updated in {where} {words.series(ways)}."
        yield "Each update was cross-validated there."
    if "subgroups" in results.tables:
        by = words.series(list(map(results.in_prose, analysis.cleaning.subgroups)), 20)
        yield f"Performance was also assessed in subgroups by {by}."
    if any(
        name in results.tables and results.table(name).estimate.isna().any()
        for name in ("centres", "subgroups")
    ):
        fewest = f"{analysis.min_events} {results.outcome.words.too_few}"
        yield f"A group with fewer than {fewest} was counted, but not assessed on its own."
    if "bias_variance" in results.tables:
        yield (
            f"With the true means in {results.label(analysis.truth or '')}, the error was split "
            "into noise, bias and variance by simulation."
        )


def _measures(results: Results) -> Iterator[str]:
    analysis, developed = results.analysis, bool(results.developed)
    yield from results.outcome.methods(developed)
    yield from censoring_methods(results)
    cuts = [f"{cut:g}" for cut in sorted(analysis.calibration.cuts or [])]
    groups = (
        f"groups cut at {words.series(cuts, 20)}"
        if cuts
        else f"up to {words.counted(analysis.calibration.groups, 'group')} of equal size"
    )
    yield (
        f"Calibration was assessed by its intercept and slope, by a {results.outcome.curve_name}, "
        f"and in {groups}."
    )
    yield (
        "It was called good in level, slope or shape if the interval lay within a tolerance "
        f"(for the slope, {SLOPES[0]} to {SLOPES[1]}), off if the estimate lay outside it by more "
        "than chance explains, and otherwise unclear."
    )
    if "net_benefit" in results.tables:
        thresholds = words.series(list(map(words.percent, analysis.thresholds)), 20)
        yield (
            "Net benefit, sensitivity, specificity and predictive values were estimated at a risk "
            f"of {thresholds}."
        )
    if "comparisons" in results.tables:
        yield "Models were compared by paired differences on the same patients."
    if "nested" in results.tables:
        yield "Nested models were also tested against each other."
    if len(results.candidates) > 1:
        yield (
            f"The performance of the model with the {least_error(results)} was corrected for that "
            "choice by bootstrapping the held-out predictions (Tsamardinos et al. 2018)."
        )
    allowing = (
        "; those for performance in new patients allow for the overlap of the folds' training sets"
        if developed
        else ""
    )
    yield f"Intervals are 95% confidence intervals{allowing}."
    if results.table("performance", design="bootstrap").lower.notna().any():
        yield "Those of optimism-corrected figures came from the same bootstrap replicates."
    yield f"The analysis was done in heldout {results.provenance['versions']['heldout']}."
