"""Work out which variables the models need, and clean every file of an analysis for them."""

from dataclasses import replace

from heldout.data.clean import Cleaned, Needs, candidate_columns, clean
from heldout.data.formats import read_file
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning
from heldout.expression import names_in, parse, parse_rule
from heldout.model.checks import check_model, check_outlier_rules
from heldout.model.existing import existing_model
from heldout.model.portable import ModelFile
from heldout.model.procedure import model_inputs
from heldout.model.saved_rules import with_rules_of
from heldout.spec import MAIN, Cleaning, Source


def clean_cohorts(spec: Cleaning) -> dict[str, Cleaned]:
    variables = Variables(read_file(spec.source), spec.reading)
    _check_names(variables, spec)
    dot = candidate_columns(variables, spec)
    rules = [name for rule in spec.exclude for name in names_in(parse_rule(rule))]
    variables = _with_model_files(variables, spec, dot, [spec.outcome, *spec.subgroups, *rules])
    needs = _needs(variables, spec, dot)
    with concerning(spec.source.path):
        main = clean(variables, spec, needs)
    check_outlier_rules(spec.models[0].outliers, main.sample.table)
    cohorts = {MAIN: main}
    used = [spec.outcome, *needs.predictors, *spec.subgroups, *rules]
    reading = variables.frozen(variables.sources(used))
    for name, cohort in spec.external.items():
        source = Source.from_config(cohort)
        theirs = Variables(read_file(source), reading, developing=False)
        seen = main.ids if cohort["shared_ids"] == "same_patient" else None
        with concerning(f"external.{name} ({source.path})"):
            wanted = replace(needs, others=spec.subgroups)
            cohorts[name] = clean(theirs, spec, wanted, main.outcome, seen)
    for model in spec.models:
        if not model.candidates:
            with concerning(f"models.{model.name}"):
                check_model(model, cohorts)
    return cohorts


def _with_model_files(
    variables: Variables, spec: Cleaning, dot: list[str], in_use: list[str]
) -> Variables:
    others = (model for model in spec.models if model.saved is None and not model.candidates)
    in_use = [*in_use, *(name for model in others for name in model_inputs(model, dot))]
    for model in spec.models:
        if model.saved is not None:
            with concerning(f"models.{model.name}.file"):
                stored = ModelFile.from_dict(model.saved)
                variables = with_rules_of(stored.reading, variables, variables.sources(in_use))
            in_use += stored.model.inputs
    return variables


def _check_names(variables: Variables, spec: Cleaning) -> None:
    named = {f"data.columns.{name}": name for name in spec.reading.columns}
    named |= {f"data.outliers.{name}": name for name in spec.models[0].outliers}
    named |= {f"subgroups.{i}": name for i, name in enumerate(spec.subgroups)}
    for key, name in {"data.outcome": spec.outcome, **named}.items():
        with concerning(key):
            variables.require([name])
    for name in spec.reading.derive:
        with concerning(f"data.derive.{name}"):
            variables.require(sorted(variables.sources([name], leaves=True)), in_file=True)


def _needs(variables: Variables, spec: Cleaning, dot: list[str]) -> Needs:
    predictors: dict[str, None] = {}
    complete: dict[str, None] = {}
    for model in spec.models:
        with concerning(f"models.{model.name}"):
            variables.require(names_in(parse(model.formula or "1")))
            inputs = model_inputs(model, dot)
            variables.require(inputs)
            if leaks := [n for n in inputs if spec.outcome in variables.sources([n])]:
                raise UserError(f"'{leaks[0]}' is the outcome, or is derived from it.")
            if spec.id in inputs:
                raise UserError(f"'{spec.id}' is data.id, so it can't be a predictor.")
        predictors |= dict.fromkeys(inputs)
        if not spec.impute:
            complete |= dict.fromkeys(inputs)
        elif model.existing:
            own = existing_model(model, binary=False)
            complete |= dict.fromkeys(n for n in own.design.inputs if n not in own.imputation)
    others = [*spec.models[0].outliers, *spec.subgroups]
    return Needs(list(predictors), list(complete), others, dot)
