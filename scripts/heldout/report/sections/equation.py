"""Using the model: its full equation, a worked example and the calculator."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from heldout import words
from heldout.files import short_name
from heldout.formula.syntax import Node, number, show
from heldout.formula.syntax import name as variable
from heldout.model.file import ModelFile
from heldout.model.fitted import Model
from heldout.report.blocks import Block, Calculator, Code, Folded, Heading, Section, Text, uncited
from heldout.report.calculator import calculator
from heldout.report.results import Results, described
from heldout.report.sections import effects
from heldout.table import Column, Table

_MOST_TERMS = 150
_MOST_INPUTS = 40
_DIGITS = 8


def section(results: Results) -> Section:
    blocks: list[Block] = []
    folds: list[Block] = []
    for name in results.in_order:
        model, called = results.kept_models[name], results.model_words(name)
        if results.spec_of(name).has_equation and not model.is_ensemble:
            topic = "equation" if name in results.specs else "updated equation"
            opening: Block = Text(
                f"The equation of {called}:", topic=topic, label=f"Equation of {called}"
            )
            if name in results.specs and name != results.best:
                opening = uncited(opening)
            own = [
                opening,
                *_use(results.model_file(name, model), results),
                effects.nomogram(results, name),
            ]
            if name in results.in_front:
                blocks += [Heading(name), *own]
            else:
                folds.append(Folded(called, own))
        elif model.is_ensemble and name in results.specs:
            text = f"The trees of {called} make no equation. They are in {_file_of(name)}."
            own = [Text(text, topic="equation", label=f"Trees of {called}")]
            blocks += own if name == results.best else map(uncited, own)
    blocks += folds
    introduction = Text(
        "A comparison counts 1 if it is true and 0 if not; pmax(x, 0) is the larger of x and 0. "
        "The HTML report's calculator takes the values as the data file had them, in the same "
        "units. The command heldout predict scores a whole file with the model's file."
    )
    return Section("use", "Using the model", [introduction, *blocks] if blocks else [])


def _file_of(name: str) -> str:
    return f"models/{short_name(name)}.json"


def _use(stored: ModelFile, results: Results) -> list[Block]:
    model, file = stored.model, _file_of(stored.name)
    if len(model.design.names) > _MOST_TERMS:
        count = words.count(len(model.design.names))
        return [Text(f"It has {count} terms, and is in {file}.")]
    blocks: list[Block] = [Code("\n".join([*_legend(stored, results), equation(stored)]))]
    if model.imputation:
        size = sum(len(rule.intercepts) * len(rule.helpers) for rule in model.imputation.values())
        blocks.append(
            Folded("The equations that impute missing values", [Code(_imputation(model))])
            if size <= _MOST_TERMS
            else Text(f"The equations that impute missing values are in {file}.")
        )
    patient = _example_patient(results, results.spec_of(stored.name).name)
    if patient.keys() >= set(model.design.inputs):
        blocks.append(Text(_worked_example(model, patient, results)))
    if 0 < len(model.design.inputs) <= _MOST_INPUTS:
        title = f"{results.outcome.at(None).axes[0]}, {described(results.outcome.at(None))}"
        blocks.append(
            Calculator(calculator(stored, results.about.yes_no, results.analysis.labels, title))
        )
    return blocks


def _legend(stored: ModelFile, results: Results) -> list[str]:
    """Labels hold the units."""
    names = dict.fromkeys([*stored.own_reading.columns, *stored.model.design.inputs])
    labels = {name: " ".join(results.label(name).split()) for name in names}
    return [f"# {name}: {label}" for name, label in labels.items() if label != name]


def _rounded(node: Node) -> Node:
    if node.op == "number":
        return number(float(f"{node.value:.{_DIGITS + 2}g}"))
    return node._replace(args=tuple(map(_rounded, node.args)))


def _sum(first: float, terms: Iterable[tuple[float, str]]) -> str:
    lines = (f"   {'-' if beta < 0 else '+'} {abs(beta):.{_DIGITS}g} * {x}" for beta, x in terms)
    return "\n".join([f"{first:.{_DIGITS}g}", *lines])


def equation(stored: ModelFile) -> str:
    """With all that comes before it: missing codes, labels, and the rules in their order."""
    reading, model, lines = stored.own_reading, stored.model, []
    if reading.missing_codes:
        lines.append(f"# Missing in any column: {', '.join(reading.missing_codes)}")
    for name, rule in reading.columns.items():
        if rule.missing:
            lines.append(f"# Missing in “{name}”: {', '.join(rule.missing)}")
        if coded := [f"{code} is {text}" for code, text in rule.labels.items() if code != text]:
            lines.append(f"# In {name}, {', '.join(coded)}")
    lines += [f"{show(variable(name))} = {rule}" for name, rule in reading.derive.items()]
    values = [show(_rounded(value), 6) for value in model.design.values]
    for name, (first, *slopes) in zip(("lp", "lp_competing"), model.equations, strict=False):
        lines.append(f"{name} = {_sum(first, zip(slopes, values, strict=True))}")
    return "\n".join([*lines, *_rules(stored)])


def _rules(stored: ModelFile) -> list[str]:
    """From the linear predictor to each prediction."""
    baseline, outcome = stored.model.baseline, stored.outcome
    if baseline is None:
        name = outcome.words.prediction
        name = f"predicted {name}" if name in stored.model.inputs else name
        return [f"{name} = {outcome.words.rule}"]
    lines = []
    if baseline.steps:
        lines.append(f"# Steps are [h, H, C], in baseline.steps of {_file_of(stored.name)}")
    for horizon in filter(None, outcome.horizons):
        place, name = baseline.times.index(horizon), f"risk{outcome.at(horizon).when}"
        if baseline.reached is None:
            lines.append(
                f"{name} = 1 - {np.exp(-baseline.hazards[place]):.{_DIGITS + 2}g} ^ exp(lp)"
            )
        else:
            lines.append(
                f"{name} = the sum, over the first {baseline.reached[place]} steps, of\n"
                "   h * exp(lp) * exp(-H * exp(lp) - C * exp(lp_competing)),\n"
                "   or 1 if that is larger"
            )
    return lines


def _imputation(model: Model) -> str:
    def feature(name: str, level: str | float | None) -> str:
        own = variable(name)
        return show(own) if level is None else f"({show(own)} == {level!r})"

    lines = ["# For a missing value. Leave out any term whose own value is missing."]
    for name, rule in model.imputation.items():
        helpers = [
            f"({feature(*helper)} {'+' if centre < 0 else '-'} {abs(centre):.{_DIGITS}g})"
            for helper, centre in zip(rule.helpers, rule.centres, strict=True)
        ]
        if not rule.levels:
            lines.append("# Keep {} within {:g} and {:g}.".format(name, *rule.limits))
        elif rule.likeliest:
            lines.append(f"# Take the level of “{name}” with the highest score.")
        else:
            lines.append(
                f"# Keep these within 0 and 1, scale them to sum to 1, and average lp over {name}."
            )
        for k, first in enumerate(rule.intercepts):
            terms = zip(rule.slopes[k], helpers, strict=True)
            lines.append(
                f"{feature(name, rule.levels[k] if rule.levels else None)} = {_sum(first, terms)}"
            )
    return "\n".join(lines)


def _example_patient(results: Results, name: str) -> Table:
    """Medians and commonest levels: a made-up patient, and nobody's row."""
    patient = {}
    for row in results.table("typical", model=name).itertuples():
        like = results.sample.table[row.variable]
        value = float(row.value) if like.levels is None else like.levels.index(row.value)
        patient[row.variable] = Column(np.array([value], float), like.levels, like.codes)
    return patient


def _worked_example(model: Model, patient: Table, results: Results) -> str:
    values = words.series([f"{n} = {c.text(c.values[0])}" for n, c in patient.items()], _MOST_TERMS)
    parts = [
        model.coefficients[0],
        *(model.coefficients[1:] * model.design.matrix(patient, 1)[:, 0]),
    ]
    lp = np.array([sum(parts)])
    *summands, total = words.alike([*parts, lp[0]], 5)
    sums = " + ".join(summands).replace("+ \N{MINUS SIGN}", "\N{MINUS SIGN} ")
    text = f"Worked example, for {values or 'any patient'}: lp = {sums} = {total}"
    outcome = results.outcome
    forecast = replace(model, imputation={}).forecast(patient, 1)
    each = [
        outcome.shown(outcome.link.mean(forecast.at(horizon))[0]) + outcome.at(horizon).when
        for horizon in outcome.horizons
    ]
    return f"{text}, a {outcome.words.prediction} of {words.series(each, 10)}."
