"""The results, as a paper would state them."""

from collections.abc import Iterator
from dataclasses import dataclass

from heldout import words
from heldout.config.spec import Key
from heldout.measures import MEASURES
from heldout.report import verdicts
from heldout.report.answer import (
    in_a_new_centre,
    least_error,
    net_gain_words,
    net_gains,
    sample_words,
)
from heldout.report.results import Results
from heldout.tables import where


@dataclass(frozen=True)
class Sentence:
    """With no full stop, which comes after the tables and figures that it cites."""

    text: str
    topics: tuple[str, ...] = ()


def paragraphs(results: Results) -> list[list[Sentence]]:
    key = results.honest(results.best)
    found = [list(_patients(results)), list(_model(results, key)), list(_rivals(results, key))]
    found += [list(_test(results, test)) for test in results.harder_tests(key.model)]
    if gains := net_gains(results, key):
        text = f"{net_gain_words(results, key)} was {gains}"
        found.append([Sentence(text, ("decision_curve", "net_benefit"))])
    found.append(list(_elsewhere(results)))
    faults = results.table("findings", model=key.model)
    if len(faults) and len(faults := faults[faults.kind.isin(["outdone", "parts"])]):
        found.append([Sentence(text.removesuffix(".")) for text in faults.text])
    for other in results.at_other_horizons:
        tests = [key, *other.harder_tests(key.model)]
        found.append([sentence for test in tests for sentence in _test(other, test)])
    return [sentences for sentences in found if sentences]


def _patients(results: Results) -> Iterator[Sentence]:
    yield Sentence(f"The analysis included {sample_words(results)}")
    for row in results.table("follow_up")[:1].itertuples():
        if words.known(row.median):
            median = results.outcome.at_time(float(f"{row.median:.3g}"))
            yield Sentence(f"The median follow-up, by reverse Kaplan\N{EN DASH}Meier, was {median}")
    for cohort in results.cohorts[1:]:
        yield Sentence(f"Cohort “{cohort}” had {sample_words(results, cohort)}")
    others = (f"characteristics of {cohort}" for cohort in results.cohorts[1:])
    shown = "flow", "characteristics", *others, "case_mix"
    yield Sentence("The patients' flow and characteristics are shown", shown)


def _model(results: Results, key: Key) -> Iterator[Sentence]:
    count, skill = len(results.candidates), MEASURES[results.outcome.roles.skill]
    if count > 1:
        text = f"Of {count} models, “{key.model}” had the {least_error(results)}"
        yield Sentence(f"{text}, and its figures allow for that choice", ("overview",))
    elif len(results.specs) > 1:
        others = words.quoted(name for name in results.specs if name != key.model)
        yield Sentence(f"Model “{key.model}” was compared with {others}", ("overview",))
    if inputs := results.models[key.model].design.inputs:
        used = words.series(list(map(results.in_prose, inputs)), 15)
        yield Sentence(f"The final model used {used}", ("contrasts", "importance"))
    if len(results.table("effects", model=key.model)):
        yield Sentence("Some effects depend on another predictor", ("effects",))
    tests = results.table("proportional_hazards", model=key.model, term="(all)")
    for p in tests.get("p_value", []):
        text = f"The overall test of proportional hazards gave {words.p_in_prose(p)}"
        yield Sentence(text, ("proportional_hazards",))
    yield from _test(results, key, ("summary",), ("calibration_plot",))
    if words.known(apparent := results.value(Key(key.model, "apparent"), skill.name)):
        text = f"On the rows that the model was fitted to, the {skill.in_prose} was"
        yield Sentence(f"{text} {words.number(apparent, 3, 3)}")


def _rivals(results: Results, key: Key) -> Iterator[Sentence]:
    lead = MEASURES[results.outcome.roles.lead]
    pairs, each = results.leading("comparisons", design=key.design, cohort=key.cohort), []
    for row in where(pairs, metric=results.unbiased_metric(key, lead.name)).itertuples():
        if key.model in (row.model, row.versus):
            other, sign = (row.versus, 1) if row.model == key.model else (row.model, -1)
            limits = sorted([sign * row.lower, sign * row.upper])
            each.append(f"{lead.text(sign * row.difference, *limits)} for “{other}”")
    if each:
        text = f"On the same patients, the {lead.in_prose} of “{key.model}” minus another's was"
        yield Sentence(f"{text} {words.series(each, 4)}", ("comparisons",))


def _elsewhere(results: Results) -> Iterator[Sentence]:
    if "subgroups" in results.tables:
        yield Sentence("Performance within subgroups is in the supplement", ("subgroups",))
    if "updates" in results.tables:
        yield Sentence("Performance after updating is in the supplement", ("updates",))


def _test(
    results: Results, key: Key, table: tuple[str, ...] = (), plot: tuple[str, ...] = ()
) -> Iterator[Sentence]:
    roles, place = results.outcome.roles, results.test_name(key)
    place += ", taken together" if key.design == "centre" else ""
    if results.at_other_horizons:
        place += f", for the risk{results.outcome.when}"
    lead, *others = (
        (MEASURES[metric].in_prose, row.text)
        for metric in (roles.lead, roles.second, *roles.also, roles.level, "calibration_slope")
        if words.known((row := results.headline(key, metric)).estimate)
    )
    figures = [f"the {lead[0]} was {lead[1].replace('(', '(95% CI ')}"]
    figures += [f"{name} {text}" if "'s" in name else f"the {name} {text}" for name, text in others]
    yield Sentence(f"In {place}, {words.series(figures)}", table)
    if judged := verdicts.in_prose(results, key):
        yield Sentence(judged, plot)
    if key.design == "centre" and (ranges := in_a_new_centre(results, key.model)):
        yield Sentence(f"The 95% range for a new centre was {ranges}", ("centre_summary",))
