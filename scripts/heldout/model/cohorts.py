"""Work out which variables the models need, and clean every file of an analysis for them."""

from dataclasses import replace

from heldout.data.clean import Cleaned, Needs, candidate_columns, clean
from heldout.data.formats import read_file
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning
from heldout.expression import names_in, parse, parse_rule
from heldout.formula import terms_of
from heldout.model.checks import check_model
from heldout.model.existing import existing_model
from heldout.model.portable import ModelFile
from heldout.spec import MAIN, Cleaning, ModelSpec, Reading, Source


def model_inputs(spec: ModelSpec, dot: list[str]) -> list[str]:
    if spec.existing:
        return existing_model(spec, binary=False).inputs
    own = [factor for term in terms_of(spec.formula or "1", dot) for factor in term]
    others = [name for other in spec.candidates for name in model_inputs(other, dot)]
    return list(dict.fromkeys([*names_in(*own), *others]))


def clean_cohorts(spec: Cleaning) -> dict[str, Cleaned]:
    raw = read_file(spec.source)
    variables = Variables(raw, _with_saved_rules(spec, set(raw.columns)))
    needs = _needs(variables, spec)
    with concerning(spec.source.path):
        main = clean(variables, spec, needs)
    for name in spec.models[0].outliers:
        if main.sample.table[name].levels is not None:
            raise UserError(f"data.outliers.{name}: this column is categorical.")
    cohorts = {MAIN: main}
    rules = [name for rule in spec.exclude for name in names_in(parse_rule(rule))]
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


def _with_saved_rules(spec: Cleaning, in_file: set[str]) -> Reading:
    """A model file brings its own labels and derived variables, where the config has none."""
    columns, derive = dict(spec.reading.columns), dict(spec.reading.derive)
    for model in spec.models:
        if model.saved is None:
            continue
        with concerning(f"models.{model.name}.file"):
            theirs = ModelFile.from_dict(model.saved).reading
            for name, rule in theirs.derive.items():
                if name in derive and parse_rule(derive[name]) != parse_rule(rule):
                    raise UserError(f"it derives '{name}' as '{rule}', unlike data.derive.")
                if set(names_in(parse_rule(rule))) <= in_file | set(derive):
                    derive[name] = rule
        for name, column in theirs.columns.items():
            if name in in_file or name in derive:
                missing = [*column.missing, *theirs.missing_codes]
                columns.setdefault(name, replace(column, missing=missing))
    return Reading(columns, derive, spec.reading.missing_codes)


def _needs(variables: Variables, spec: Cleaning) -> Needs:
    outliers = list(spec.models[0].outliers)
    named = {f"data.columns.{name}": name for name in spec.reading.columns}
    named |= {f"data.outliers.{name}": name for name in outliers}
    named |= {f"subgroups.{i}": name for i, name in enumerate(spec.subgroups)}
    for key, name in {"data.outcome": spec.outcome, **named}.items():
        with concerning(key):
            variables.require([name])
    for name in spec.reading.derive:
        with concerning(f"data.derive.{name}"):
            variables.require(sorted(variables.sources([name], leaves=True)), in_file=True)
    dot = candidate_columns(variables, spec)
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
    return Needs(list(predictors), list(complete), [*outliers, *spec.subgroups], dot)
