"""Work out which variables the models need, and clean every file of an analysis for them."""

from dataclasses import replace

from heldout.config.spec import MAIN, Cleaning, Reading
from heldout.data.clean import Cleaned, Needs, after_exclusions, candidate_columns, clean
from heldout.data.doubts import about_repeats, stop_for
from heldout.data.episodes import refuse_other_shapes
from heldout.data.follow_up import holds_dates
from heldout.data.long_format import refuse_predictors_on_other_rows
from heldout.data.repeats import could_be_ids
from heldout.data.saved_rules import with_rules_of
from heldout.data.screening import (
    missing_time_doubts,
    outcome_doubts,
    predictor_doubts,
    shared_patients,
    undeclared_repeats,
    value_doubts,
)
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning
from heldout.formula.syntax import names_in, parse, parse_rule
from heldout.formula.terms import terms_of
from heldout.read.formats import read_file

# With fewer of the rows repeated than this, the leak is small beside the sampling error.
_MATERIAL_SHARE = 0.1


def clean_cohorts(spec: Cleaning) -> dict[str, Cleaned]:
    rules = [name for rule in spec.exclude for name in names_in(parse_rule(rule))]
    in_use = [*spec.responses, *spec.subgroups, *rules]
    censoring = (spec.timing and spec.timing.censoring) or []
    variables = Variables(read_file(spec.source), spec.reading)
    variables = variables.spelt_as([*in_use, *_named(spec), *censoring])
    _check_names(variables, spec)
    dot = candidate_columns(variables, spec)
    variables = _with_model_files(variables, spec, dot, in_use)
    needs = _needs(variables, spec, dot)
    # A number that serves only as factor(x) is a level like any other, even if it is 99.
    as_factors, named = _only_as_factors(spec, dot), _named(spec)
    with concerning(spec.source.path):
        measured = [n for n in needs.predictors if n not in as_factors or variables[n].levels]
        flow = after_exclusions(variables, spec)
        doubts = value_doubts(
            variables, spec, flow.kept, [*measured, *_split_dates(variables, spec)]
        )
        by_dot = [name for name in needs.predictors if name not in named]
        doubts += missing_time_doubts(variables, spec, flow.kept)
        doubts += outcome_doubts(variables, spec, flow.kept, needs.predictors)
        doubts += predictor_doubts(variables, spec, flow.kept, dot, by_dot)
        refuse_predictors_on_other_rows(variables, spec.outcome, needs.predictors, flow.kept)
        repeats = undeclared_repeats(variables, spec, flow.kept)
        refuse_other_shapes(
            variables,
            spec,
            flow.kept,
            spec.id or (repeats.column if repeats and not repeats.measured else None),
        )
        if repeats and repeats.share >= _MATERIAL_SHARE:
            doubts.append(about_repeats(repeats))
        used = {name: variables[name] for name in [*in_use, *needs.predictors]}
        weighing = {spec.weights: variables[spec.weights]} if spec.weights else {}
    for_cohorts = variables.sources([*used, *weighing, *censoring]) if spec.external else set()
    reading, external = variables.frozen(for_cohorts), {}
    for name, cohort in spec.external.items():
        theirs = Variables(read_file(cohort.source), reading, developing=False)
        theirs = theirs.spelt_as([*used, spec.id or "", spec.weights or "", *censoring])
        with concerning(f"external.{name} ({cohort.source.path})"):
            own = after_exclusions(theirs, spec)
            refuse_other_shapes(theirs, spec, own.kept, spec.id)
            compared = [*spec.responses, *needs.predictors]
            shared, more = shared_patients(
                variables, theirs, spec, name, flow.kept, own.kept, compared
            )
            more += [
                replace(doubt, evidence=f"In cohort '{name}': {doubt.evidence}")
                for doubt in value_doubts(theirs, spec, own.kept, measured)
                + missing_time_doubts(theirs, spec, own.kept)
                if doubt.answers not in (other.answers for other in doubts)
            ]
        doubts += more
        external[name] = theirs, own, shared
    stop_for(doubts)

    with concerning(spec.source.path):
        main = replace(clean(variables, spec, needs, flow), repeats=repeats)
    cohorts = {MAIN: main}
    for name, (theirs, own, shared) in external.items():
        with concerning(f"external.{name} ({spec.external[name].source.path})"):
            own.remove(shared, "seen_in_development", "the same patients; see `shared_ids`")
            wanted = replace(needs, others=spec.subgroups)
            cohorts[name] = clean(theirs, spec, wanted, own, main, spec.external[name])
    return cohorts


def _split_dates(variables: Variables, spec: Cleaning) -> list[str]:
    """Return the file's column of dates that splits the rows in time, if there is one."""
    name = spec.roles.get("split.date", "")
    column = variables.glance(name) if name in variables.raw.columns else None
    return [name] if column and holds_dates(column) else []


def _named(spec: Cleaning) -> set[str]:
    """The columns that the models and the designs ask for by name."""
    in_formulas = names_in(*(parse(demand.formula) for demand in spec.demands))
    return {
        spec.id or "",
        spec.weights or "",
        *spec.roles.values(),
        *spec.with_outlier_rules,
        *in_formulas,
    }


def _only_as_factors(spec: Cleaning, dot: list[str]) -> set[str]:
    factors = [f for demand in spec.demands for term in terms_of(demand.formula, dot) for f in term]
    otherwise = names_in(*(factor for factor in factors if factor.op != "factor"))
    return set(names_in(*factors)) - set(otherwise)


def _with_model_files(
    variables: Variables, spec: Cleaning, dot: list[str], in_use: list[str]
) -> Variables:
    others = (demand for demand in spec.demands if demand.reading is None)
    in_use = [*in_use, *(name for demand in others for name in demand.inputs(dot))]
    for demand in spec.demands:
        if demand.reading is not None:
            with concerning(f"models.{demand.model}.file"):
                theirs = Reading.from_config(demand.reading)
                variables = with_rules_of(theirs, variables, variables.sources(in_use))
            in_use += demand.inputs(dot)
    return variables


def _check_names(variables: Variables, spec: Cleaning) -> None:
    named = {f"data.columns.{name}": name for name in spec.reading.columns}
    named |= {f"data.outliers.{name}": name for name in spec.with_outlier_rules}
    named |= {f"subgroups.{i}": name for i, name in enumerate(spec.subgroups)}
    named |= {"data.id": spec.id} if spec.id else {}
    named |= {"data.weights": spec.weights} if spec.weights else {}
    named |= {"data.time": spec.timing.column} if spec.timing else {}
    for key, name in {"data.outcome": spec.outcome, **named}.items():
        with concerning(key):
            variables.require([name])
    for name in spec.reading.derive:
        with concerning(f"data.derive.{name}"):
            variables.require(sorted(variables.sources([name], leaves=True)), in_file=True)


def _needs(variables: Variables, spec: Cleaning, dot: list[str]) -> Needs:
    predictors: dict[str, None] = {}
    complete: dict[str, None] = {}
    given_away, what = (
        set(spec.responses),
        "the outcome or its time" if spec.timing else "the outcome",
    )
    # A time that is worked out from one column alone is that column in other units.
    if spec.timing and len(leaves := variables.sources([spec.timing.column], leaves=True)) == 1:
        given_away |= leaves
    for demand in spec.demands:
        with concerning(f"models.{demand.model}"):
            variables.require(names_in(parse(demand.formula)))
            inputs = demand.inputs(dot)
            variables.require(inputs)
            if leaks := [n for n in inputs if given_away & variables.sources([n])]:
                raise UserError(f"'{leaks[0]}' is {what}, or is derived from it.")
            if demand.given and not demand.existing and variables[inputs[0]].levels is not None:
                raise UserError(f"a score holds numbers, and column '{inputs[0]}' does not.")
            # Where a file has no id, a measurement that never changes may stand in for one.
            if spec.id in inputs and could_be_ids(spec.id, variables[spec.id]):
                raise UserError(f"'{spec.id}' is data.id, so it can't be a predictor.")
        predictors |= dict.fromkeys(inputs)
        if not spec.impute or demand.given:
            complete |= dict.fromkeys(inputs)
    others = [*spec.with_outlier_rules, *spec.subgroups]
    given = [
        name
        for demand in spec.demands
        if demand.existing and spec.impute
        for name in demand.inputs(dot)
    ]
    ingredients = {
        name: sorted(variables.sources([name], leaves=True) - variables.rules.keys())
        for name in given
        if name in variables.rules
    }
    return Needs(list(predictors), list(complete), others, dot, ingredients)
