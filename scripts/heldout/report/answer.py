"""The report's opening: the answer in plain words."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldout import words
from heldout.config.spec import MAIN, Key
from heldout.formula.syntax import names_in
from heldout.measures import MEASURES
from heldout.report import verdicts
from heldout.report.blocks import Grid
from heldout.report.results import Results
from heldout.validate.performance import Performance
from heldout.words import known

_MOST_NAMED = 15


@dataclass(frozen=True)
class Line:
    question: str
    text: str


@dataclass(frozen=True)
class Opening:
    title: str
    answer: list[Line]
    overview: Grid
    # Rows of the table of findings, but for those that the answer holds.
    findings: list[Any]
    # Those that concern only a model whose detail is folded away.
    other_findings: list[Any]
    all_clear: str


def opening(results: Results) -> Opening:
    findings = [row for row in results.table("findings").itertuples() if row.kind != "outdone"]
    aside = results.specs.keys() - set(results.in_front)
    return Opening(
        results.analysis.title,
        answer(results),
        overview(results),
        [row for row in findings if row.model not in aside],
        [row for row in findings if row.model in aside],
        all_clear(results),
    )


def answer(results: Results) -> list[Line]:
    model = results.best
    key = results.honest(model)
    lines = [
        Line("Before all else", row.text)
        for row in results.table("findings", kind="outdone").itertuples()
    ]
    lines += [
        Line("Patients", _whom(results)),
        Line("Model", _which(results, model)),
        Line("In new patients", _how_well(results, key)),
        Line("Calibration", verdicts.sentence(results, key)),
    ]
    lines += [
        Line(f"In {results.test_name(test)}", _harder(results, test))
        for test in results.harder_tests(model)
    ]
    if gains := net_gains(results, key):
        lines.append(Line("Usefulness", f"{net_gain_words(results, key)} is {gains}."))
    return lines + [
        Line(words.capital(other.outcome.when.strip()), _at_other_horizon(other, key))
        for other in results.at_other_horizons
    ]


def net_gain_words(results: Results, key: Key) -> str:
    return (
        f"In {results.test_name(key)}, against the better of treating everyone and nobody, the net "
        f"gain in true positives{results.outcome.when} for each 100 patients"
    )


def least_error(results: Results) -> str:
    return f"lowest held-out {MEASURES[results.outcome.roles.error].in_prose}"


def range_for_a_centre(row: Any) -> str:
    return f"{words.number(row.prediction_lower, 2)} to {words.number(row.prediction_upper, 2)}"


def in_a_new_centre(results: Results, model: str) -> str:
    """The ranges to expect there, if centres were summarised."""
    roles = results.outcome.roles
    return words.series(
        [
            f"{range_for_a_centre(row)} for the {MEASURES[metric].in_prose}"
            for metric in (roles.lead, roles.level)
            for row in results.table("centre_summary", model=model, metric=metric).itertuples()
        ]
    )


def net_gains(results: Results, key: Key) -> str:
    each = [
        f"{words.number(100 * (row.estimate - max(row.treat_all, 0)), 2, 1)} at a threshold of "
        f"{words.percent(row.threshold)}"
        for row in results.leading("net_benefit", key).itertuples()
    ]
    return words.series(each, 4)


def _at_other_horizon(results: Results, key: Key) -> str:
    lead = results.outcome.roles.lead
    text = [f"{named(results.headline(key, lead))}.", verdicts.sentence(results, key)]
    if tests := results.harder_tests(key.model):
        each = [f"{results.headline(own, lead).text} in {results.test_name(own)}" for own in tests]
        text.append(f"The {MEASURES[lead].label} is {words.series(each)}.")
    return " ".join(text)


def _harder(results: Results, key: Key) -> str:
    lead = results.outcome.roles.lead
    text = f"{named(results.headline(key, lead))}. {verdicts.sentence(results, key)}"
    if key.design == "centre":
        own = results.leading("part_verdicts", key)
        off = own.level[own.verdict == "off"].nunique()
        judged = own.level[own.estimate.notna()].nunique()
        singly = f"Singly, calibration is off in {off} of the {judged} with enough patients."
        text = f"Taken together: {text} {singly if judged else 'Each is too small to judge.'}"
        rows = results.table("centres", model=key.model, metric=lead)
        if len(within := rows.estimate.dropna()) > 1:
            low, high = (words.number(value, 2, 2) for value in (within.min(), within.max()))
            text += (
                f" Within them the {MEASURES[lead].in_prose} runs from {low} to {high}; the "
                "figures taken together also reflect the differences between them."
            )
        if ranges := in_a_new_centre(results, key.model):
            text += f" In a new one, expect {ranges}."
    return text


def all_clear(results: Results) -> str:
    """For when there is no finding. Calibration is cleared only where it was shown to be good."""
    checks = ["missing values", "repeated patients"]
    if results.developed:
        is_sized = len(results.table("sample_size", model=results.best))
        checks = ["overfitting", *(["sample size"] if is_sized else []), *checks]
    parts = results.leading("part_verdicts", model=results.best)
    whole = results.leading("verdicts", model=results.best)
    own = [*whole.verdict[whole.design != "bootstrap"], *parts.get("verdict", [])]
    if set(own) == {"good"}:
        checks.insert(0, "calibration")
    text = f"No check found a problem with {', '.join(checks[:-1])} or {checks[-1]}."
    return text if "calibration" in checks else f"{text} Calibration is in part unclear."


def named(row: Performance) -> str:
    return f"{MEASURES[row.metric].label} {row.text}"


def kind_of(results: Results, model: str) -> str:
    regression = results.outcome.regression
    return results.specs[model].kind(regression, results.explained[model]["parameters"])


def _weightiest_first(results: Results, model: str) -> list[str]:
    """By the largest coefficient per standard deviation, so that no rare predictor leads."""
    design, rows = results.models[model].design, results.table("coefficients", model=model)
    if rows.empty or "per_sd" not in rows:
        return design.inputs
    terms = rows[rows.fit == "full"].sort_values("per_sd", key=abs, ascending=False).term
    values = dict(zip(design.names, design.values, strict=True))
    return names_in(*(values[term] for term in terms if term in values), *design.values)


def _which(results: Results, model: str) -> str:
    text = f"“{model}”, {kind_of(results, model)}, predicts {results.target}."
    if inputs := results.models[model].design.inputs:
        inputs = _weightiest_first(results, model) if len(inputs) > _MOST_NAMED else inputs
        names = list(map(results.in_prose, inputs))
        if (fit := results.statistics(model)).get("alpha"):
            text += f" It kept {words.count(fit['nonzero'])} of them."
        text += f" It uses {words.series(names, _MOST_NAMED)}."
    if (count := len(results.candidates)) > 1:
        text += (
            f" Of {count} models it had the {least_error(results)}. That is partly luck, and the "
            "figures here allow for it."
        )
    return text


def sample_words(results: Results, cohort: str = MAIN) -> str:
    size = results.size(cohort)
    text = f"{words.count(size.n)} patients"
    if known(size.patients):
        text = f"{words.count(size.n)} rows from {words.count(size.patients)} patients"
    if known(size.events):
        sample = results.samples[cohort].at(results.horizon)
        observed, share = sample.observed, words.percent(sample.outcome.mean(sample.observed))
        share = f"a risk of {share}" if results.horizon else share
        share += "" if observed.sampling is None else " when weighted"
        text += f", with {words.count(size.events)} events{results.outcome.when} ({share})"
    return text


def _whom(results: Results) -> str:
    whom = (
        "patients like them"
        if results.sample.sampling is None
        else "the population that they are weighted to"
    )
    return f"{sample_words(results)}. The figures hold for {whom}."


def _how_well(results: Results, key: Key) -> str:
    roles = results.outcome.roles
    lead, second = (results.headline(key, metric) for metric in (roles.lead, roles.second))
    how = ", as given" if key.design == "external" else ", by cross-validation"
    text = results.outcome.how_well(lead.text, lead.estimate, second.text, how)
    text += "".join(f" {named(results.headline(key, metric))}." for metric in roles.also)
    if known(naive := results.value(Key(key.model, "apparent"), roles.skill)):
        # As the reader would work it out from the figures shown.
        gap = round(naive, 3) - round(naive - results.optimism(key.model), 3)
        verdict = f"optimistic by {words.number(gap, 3, 3)}" if gap >= 0.0005 else "no higher"
        text += (
            f" The naive {MEASURES[roles.skill].label}, on the rows that the model was fitted to, "
            f"is {words.number(naive, 3, 3)}: {verdict}."
        )
    return text


def overview(results: Results) -> Grid:
    roles, best = results.outcome.roles, results.honest(results.best)
    metrics, rows = (roles.lead, roles.second), []
    if len(results.candidates) > 1:
        figures = [results.headline(best, metric).text for metric in metrics]
        rows.append([f"The best, “{best.model}”, allowing for its choice", *figures, "", ""])
    marked = 0 if rows else list(results.specs).index(results.best)
    for model, spec in results.specs.items():
        key = results.honest(model)
        rows.append(
            [
                f"{model} (existing, as given)" if spec.existing else model,
                *(results.own_figure(key, metric).text for metric in metrics),
                results.measure(key, "calibration_slope").text,
                MEASURES[roles.lead].text(results.value(Key(model, "apparent"), roles.lead)),
            ]
        )
    lead, second = (MEASURES[metric].label for metric in metrics)
    when = f", for the risk{results.outcome.when}" if results.horizon else ""
    note = "Each model's figures are as observed."
    if len(results.candidates) > 1:
        note = "A model's own row makes no allowance for choosing it by these figures."
    if results.developed and MEASURES[roles.lead].within_folds:
        note += f" Under cross-validation the {lead} is the mean of the folds."
    return Grid(
        f"Performance in new patients{when}, with 95% intervals",
        ["Model", lead, second, "Calibration slope", f"Naive {lead}"],
        rows if len(results.specs) > 1 else [],
        note=note,
        marked=frozenset([marked]),
        most=len(rows),
        topic="overview",
        main=True,
    )


def closing_lines(results: Results, report: Path) -> str:
    """What the terminal shows at the end of a run."""
    lines = [f"{results.target}: {sample_words(results)}"]
    for model in dict.fromkeys([results.best, *results.specs]):
        chosen = model == results.best and len(results.candidates) > 1
        for key in [results.honest(model), *results.harder_tests(model)]:
            lines.append(
                f"  {model}{' (the best, allowing for that)' if chosen else ''}, "
                f"{results.design_words(key)}: "
                f"{named(results.headline(key, results.outcome.roles.lead))}, "
                f"calibration slope {results.measure(key, 'calibration_slope').text}"
            )
    lines += [f"  ! {finding.text}" for finding in results.table("findings").itertuples()]
    return "\n".join([*lines, f"Report: {report}", ""])
