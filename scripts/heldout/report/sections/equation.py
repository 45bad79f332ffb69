"""Using the model: its full equation, a worked example and the calculator."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from heldout import words
from heldout.files import short_name
from heldout.formula.syntax import Node, number, parse_rule, show
from heldout.formula.syntax import name as variable
from heldout.imputation.joint import Imputation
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
        "Each equation is R code. A comparison counts 1 if it is true and 0 if not; pmax(x, 0) is "
        "the larger of x and 0. The HTML report's calculator takes the values as the data file had "
        "them, in the same units. The command heldout predict scores a whole file with the "
        "model's file."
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
    if model.imputes:
        blocks.append(
            Text(
                "The equation needs a value for every predictor. For a patient who lacks one, use "
                f"the calculator or {file}, which hold the model's imputation."
            )
        )
    patient = _example_patient(results, results.spec_of(stored.name).name)
    if patient.keys() >= set(model.design.inputs):
        blocks.append(Text(_worked_example(model, patient, results)))
    if 0 < len(model.design.inputs) <= _MOST_INPUTS:
        title = f"{results.outcome.at(None).axes[0]}, {described(results.outcome.at(None))}"
        blocks.append(Calculator(calculator(stored, results.analysis.labels, title)))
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
    """Each sign ends a line. R would take a line that started with one for a new statement."""
    parts = (f" {'-' if beta < 0 else '+'}\n   {abs(beta):.{_DIGITS}g} * {x}" for beta, x in terms)
    return "".join([f"{first:.{_DIGITS}g}", *parts])


def _free_name(name: str, stored: ModelFile) -> str:
    """Return a name for a result that overwrites none of the patient's variables."""
    while name in stored.model.inputs or name in stored.own_reading.columns:
        name += "_"
    return name


def equation(stored: ModelFile) -> str:
    """Return the model as R code, with its missing codes, labels and derived variables."""
    reading, model, lines = stored.own_reading, stored.model, []
    if reading.missing_codes:
        lines.append(f"# Missing in any column: {', '.join(reading.missing_codes)}")
    for name, rule in reading.columns.items():
        if rule.missing:
            lines.append(f"# Missing in “{name}”: {', '.join(rule.missing)}")
        if coded := [f"{code} is {text}" for code, text in rule.labels.items() if code != text]:
            lines.append(f"# In {name}, {', '.join(coded)}")
    for name, derivation in reading.derive.items():
        lines.append(f"{show(variable(name))} = {show(parse_rule(derivation))}")
    values = [show(_rounded(value), 6) for value in model.design.values]
    names = [_free_name(name, stored) for name in ("lp", "lp_competing")]
    for name, (first, *slopes) in zip(names, model.equations, strict=False):
        lines.append(f"{name} = {_sum(first, zip(slopes, values, strict=True))}")
    return "\n".join([*lines, *_rules(stored, *names)])


def _rules(stored: ModelFile, lp: str, lp_competing: str) -> list[str]:
    """Return the R code from the linear predictors, of these names, to each prediction."""
    baseline, outcome = stored.model.baseline, stored.outcome
    if baseline is None:
        rule = outcome.words.rule.replace("lp", lp)
        return [f"{_free_name(outcome.words.prediction, stored)} = {rule}"]
    lines = []
    if baseline.steps:
        in_step = "1" if baseline.small_steps else "(1 - exp(-both)) / both"
        lines += [
            "# Each step of follow-up has the baseline hazard of the event within it, the",
            "# cumulative hazards of both causes before it, and the competing hazard within it.",
            "cumulative_incidence = Vectorize(function(lp, lp_competing, steps) {",
            f'   s = jsonlite::fromJSON("{_file_of(stored.name)}")$baseline$steps',
            "   both = s[, 1] * exp(lp) + s[, 4] * exp(lp_competing)",
            "   event_free = exp(-s[, 2] * exp(lp) - s[, 3] * exp(lp_competing))",
            f"   min(1, sum(head(event_free * s[, 1] * exp(lp) * {in_step}, steps)))",
            "})",
        ]
    for horizon in filter(None, outcome.horizons):
        place = baseline.times.index(horizon)
        name = _free_name(f"risk_{horizon:.10g}".replace("-", "_").replace("+", ""), stored)
        rule = f"1 - {np.exp(-baseline.hazards[place]):.{_DIGITS + 2}g} ^ exp({lp})"
        if baseline.steps and baseline.reached:
            rule = f"cumulative_incidence({lp}, {lp_competing}, {baseline.reached[place]})"
        lines += [f"# The risk{outcome.at(horizon).when}", f"{name} = {rule}"]
    return lines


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
    forecast = replace(model, imputation=Imputation(), conditional_means={}).forecast(patient, 1)
    each = [
        outcome.shown(outcome.link.mean(forecast.at(horizon))[0]) + outcome.at(horizon).when
        for horizon in outcome.horizons
    ]
    return f"{text}, a {outcome.words.prediction} of {words.series(each, 10)}."
