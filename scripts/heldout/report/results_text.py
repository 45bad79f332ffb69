"""The results, as a paper would state them."""

from collections.abc import Iterator
from dataclasses import dataclass

from heldout import words
from heldout.config.spec import Key
from heldout.measures import MEASURES
from heldout.report import verdicts
from heldout.report.answer import net_gains, sample_words
from heldout.report.results import Results


@dataclass(frozen=True)
class Sentence:
    """With no full stop, which comes after the tables and figures that it cites."""

    text: str
    topics: tuple[str, ...] = ()


def paragraphs(results: Results) -> list[list[Sentence]]:
    key = results.honest(results.best)
    found = [list(_patients(results)), list(_model(results, key))]
    found += [list(_test(results, test)) for test in results.harder_tests(key.model)]
    if gains := net_gains(results, key):
        text = (
            "Against the better of treating everyone and nobody, the net gain in true positives "
            f"for each 100 patients was {gains}"
        )
        found.append([Sentence(text, ("decision_curve", "net_benefit"))])
    faults = results.table("findings", model=key.model)
    if len(faults) and len(faults := faults[faults.kind.isin(["outdone", "parts"])]):
        found.append([Sentence(text.removesuffix(".")) for text in faults.text])
    for other in results.at_other_horizons:
        tests = [key, *other.harder_tests(key.model)]
        found.append([sentence for test in tests for sentence in _test(other, test)])
    return found


def _patients(results: Results) -> Iterator[Sentence]:
    yield Sentence(f"The analysis included {sample_words(results)}")
    for row in results.table("follow_up")[:1].itertuples():
        if words.known(row.median):
            median = results.outcome.at_time(float(f"{row.median:.3g}"))
            yield Sentence(f"The median follow-up, by reverse Kaplan\N{EN DASH}Meier, was {median}")
    for cohort in results.cohorts[1:]:
        yield Sentence(f"Cohort “{cohort}” had {sample_words(results, cohort)}")
    yield Sentence("The patients' flow and characteristics are shown", ("flow", "characteristics"))


def _model(results: Results, key: Key) -> Iterator[Sentence]:
    count, skill = len(results.candidates), MEASURES[results.outcome.roles.skill]
    if count > 1:
        text = f"Of {count} models, “{key.model}” had the least held-out error"
        yield Sentence(f"{text}, and its figures allow for that choice", ("overview",))
    elif len(results.specs) > 1:
        yield Sentence(f"Model “{key.model}” was compared with existing models", ("overview",))
    if inputs := results.models[key.model].design.inputs:
        used = words.series(list(map(results.in_prose, inputs)), 15)
        yield Sentence(f"The final model used {used}", ("contrasts",))
    if len(results.table("effects", model=key.model)):
        yield Sentence("Some effects depend on another predictor", ("effects",))
    tests = results.table("proportional_hazards", model=key.model, term="(all)")
    for p in map(words.p_value, tests.get("p_value", [])):
        yield Sentence(
            f"The overall test of proportional hazards gave a p of {p}", ("proportional_hazards",)
        )
    yield from _test(results, key, ("summary",), ("calibration_plot",))
    if words.known(apparent := results.value(Key(key.model, "apparent"), skill.name)):
        text = f"On the rows that the model was fitted to, the {skill.in_prose} was"
        yield Sentence(f"{text} {words.number(apparent, 3, 3)}")


def _test(
    results: Results, key: Key, table: tuple[str, ...] = (), plot: tuple[str, ...] = ()
) -> Iterator[Sentence]:
    roles, where = results.outcome.roles, results.test_name(key)
    where += ", taken together" if key.design == "centre" else ""
    if results.at_other_horizons:
        where += f", for the risk{results.outcome.when}"
    lead, *others = (
        (MEASURES[metric].in_prose, row.text)
        for metric in (roles.lead, roles.second, *roles.also, roles.level, "calibration_slope")
        if words.known((row := results.headline(key, metric)).estimate)
    )
    figures = [f"the {lead[0]} was {lead[1].replace('(', '(95% CI ')}"]
    figures += [f"{name} {text}" if "'s" in name else f"the {name} {text}" for name, text in others]
    yield Sentence(f"In {where}, {words.series(figures)}", table)
    if judged := verdicts.in_prose(results, key):
        yield Sentence(judged, plot)
