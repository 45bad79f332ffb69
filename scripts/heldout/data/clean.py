"""Apply the fixed cleaning rules to one file. Nothing here is learnt from the data."""

from dataclasses import dataclass, replace

import numpy as np

from heldout import limits
from heldout.arrays import Flags
from heldout.config.spec import Cleaning, Cohort
from heldout.data import weights
from heldout.data.censoring import censoring_columns
from heldout.data.complete_cases import refuse_lost_group
from heldout.data.repeats import Repeats
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning, listing
from heldout.formula.evaluate import check_levels, evaluate, values_at
from heldout.formula.syntax import Node, call, names_in, parse_rule, show
from heldout.outcomes import define_outcome
from heldout.sample import Sample, patients
from heldout.table import Column, Table


@dataclass(frozen=True)
class Needs:
    """The variables that the models use."""

    predictors: list[str]
    # Predictors whose missing values remove a row, as nothing imputes them.
    complete: list[str]
    # Variables that are kept for outlier rules and subgroups, missing or not.
    others: list[str]
    dot: list[str]
    ingredients: dict[str, list[str]]


@dataclass(frozen=True)
class Step:
    step: str
    detail: str
    removed: int
    remaining: int


@dataclass(frozen=True)
class Missing:
    variable: str
    n: int
    missing: int
    share: float


@dataclass(frozen=True)
class Cleaned:
    sample: Sample
    variables: Variables
    flow: list[Step]
    missingness: list[Missing]
    # A column that behaves as a patient id in too few rows to stop for.
    repeats: Repeats | None = None


class Flow:
    """Which rows remain, and how many each step removed."""

    def __init__(self, n: int) -> None:
        self.kept = np.ones(n, bool)
        self.steps = [Step("read", "", 0, n)]

    def remove(self, rows: Flags, step: str, detail: str = "") -> None:
        removed = int((rows & self.kept).sum())
        self.kept &= ~rows
        remaining = int(self.kept.sum())
        if removed or step == "exclude":
            self.steps.append(Step(step, detail, removed, remaining))
        if not remaining:
            story = "; ".join(
                f"{s.removed:,} by {s.step.replace('_', ' ')} ({s.detail})" for s in self.steps[1:]
            )
            raise UserError(f"no rows are left after cleaning. Removed: {story}.")


def candidate_columns(variables: Variables, spec: Cleaning) -> list[str]:
    """What `.` stands for: no column with another role, and none that gives the outcome away."""
    taken = {
        spec.id,
        spec.weights,
        *spec.roles.values(),
        *(name for demand in spec.demands if demand.given for name in demand.inputs([])),
    }
    outcome = variables.sources(spec.responses)
    return [
        name
        for name in variables
        if name not in taken and outcome.isdisjoint(variables.sources([name]))
    ]


def after_exclusions(variables: Variables, spec: Cleaning) -> Flow:
    flow = Flow(variables.raw.n)
    for position, rule in enumerate(spec.exclude):
        with concerning(f"data.exclude.{position}"):
            rows = _excluded(rule, variables, flow.kept)
        flow.remove(rows, "exclude", rule)
    return flow


def clean(
    variables: Variables,
    spec: Cleaning,
    needs: Needs,
    flow: Flow,
    main: Cleaned | None = None,
    cohort: Cohort | None = None,
) -> Cleaned:
    """Clean the development data or, given those as `main`, an external cohort."""
    responses = {name: variables[name] for name in spec.responses}
    table = {name: variables[name] for name in [*needs.predictors, *needs.others]}
    table |= {
        name: variables.if_given(name) for names in needs.ingredients.values() for name in names
    }
    roles = _role_columns(variables, spec) if main is None else {}
    ids = variables.identifiers(spec.id) if spec.id else None

    described = responses | {name: table[name] for name in needs.predictors}
    gaps = {name: np.isnan(column.values) & flow.kept for name, column in described.items()}
    eligible = int(flow.kept.sum())
    counts = {name: int(np.count_nonzero(gap)) for name, gap in gaps.items()}
    missingness = [Missing(name, eligible, own, own / eligible) for name, own in counts.items()]
    unknown = np.logical_or.reduce([gaps[name] for name in responses])
    flow.remove(unknown, "missing_outcome", " or ".join(n for n in responses if counts[n]))
    if incomplete := [name for name in needs.complete if counts[name]]:
        rows = np.logical_or.reduce([gaps[name] for name in incomplete])
        incomplete.sort(key=lambda name: -counts[name])
        dropped = rows & flow.kept
        flow.remove(rows, "missing_predictor", listing(incomplete, 4))
        if main is None:
            developed = (demand for demand in spec.demands if not (demand.existing or demand.given))
            inputs = {
                name: table[name] for demand in developed for name in demand.inputs(needs.dot)
            }
            refuse_lost_group(inputs, {name: gaps[name] for name in incomplete}, dropped, flow.kept)

    prevalence, time_factor = (
        (cohort.prevalence, cohort.time_factor) if cohort else (spec.prevalence, None)
    )
    sampling = (
        weights.from_column(variables, spec.weights, flow.kept)
        if spec.weights and not prevalence
        else None
    )
    if sampling is not None:
        flow.remove(sampling == 0, "zero_weight", spec.weights or "")
    kept = np.flatnonzero(flow.kept)
    always = roles | ({spec.id: ids} if spec.id and ids else {})
    for name, column in (described | table | always).items():
        _check_values(name, column, variables, flow.kept, required=name in always)
    responses = {name: column.take(kept) for name, column in responses.items()}
    outcome = (
        main.sample.outcome
        if main
        else define_outcome(spec.outcome, responses, spec.event, spec.timing)
    )
    if spec.timing and time_factor:
        time = responses[spec.timing.column]
        responses[spec.timing.column] = time.holding(time.values * time_factor)
    y = outcome.response(responses, lambda row: variables.raw.place(int(kept[row])))
    if main and not time_factor:
        ours = {name: main.variables[name].take(main.sample.row - 1) for name in responses}
        outcome.check_units(
            ours, responses, main.sample.sampling, None if sampling is None else sampling[kept]
        )
    if fault := outcome.fault(y):
        raise UserError(f"after cleaning, {fault}.")
    table = {name: _reduced(column, flow.kept) for name, column in (roles | table).items()}
    if main is None:
        for name in needs.predictors:
            _check_predictor(name, table[name], variables)
    for name in spec.subgroups:
        if (count := len(table[name].present())) > limits.SUBGROUP_LEVELS:
            raise UserError(
                f"subgroups: '{name}' has {count:,} values, and the limit is "
                f"{limits.SUBGROUP_LEVELS}. Derive a grouping, such as `older: age >= 65`."
            )
    patient = patients(ids.values[kept]) if ids else None
    line = None if variables.raw.lines is None else variables.raw.lines[kept]
    sample = Sample(table, y, outcome, kept + 1, patient, tuple(needs.dot), needs.ingredients, line)
    derived = tuple(name for name in table if name in variables.rules)
    sources = {
        name: source.take(kept)
        for name in sorted(variables.sources(derived, leaves=True))
        if (source := variables.from_file.get(name)) and source.levels is None
    }
    sample = replace(sample, derived=derived, sources=sources)
    if prevalence:
        sample = replace(
            sample, sampling=weights.for_prevalence(outcome, y, prevalence), by_outcome=True
        )
    elif sampling is not None:
        sample = replace(sample, sampling=sampling[kept] / sampling[kept].max())
    columns = censoring_columns(variables, spec, sample)
    is_named = spec.timing is not None and spec.timing.censoring is not None
    outcome, y = outcome.with_censoring_model(sample.observed, columns, is_named)
    sample = replace(sample, outcome=outcome, y=y)
    return Cleaned(sample, variables, flow.steps, missingness)


def _reduced(column: Column, kept: Flags) -> Column:
    column = column if kept.all() else column.take(kept)
    return column if column.levels is None else column.categorical()


def _role_columns(variables: Variables, spec: Cleaning) -> Table:
    columns = {}
    for key, name in spec.roles.items():
        with concerning(key):
            dated = key == "split.date"
            columns[name] = variables.dates(name, spec.date_format) if dated else variables[name]
    return columns


def _excluded(rule: str, variables: Variables, kept: Flags) -> Flags:
    node = parse_rule(rule)
    if variables.developing:
        check_levels(node, variables)
    answer = evaluate(node, variables, variables.raw.n)
    if (odd := kept & ~np.isnan(answer) & (answer != 0) & (answer != 1)).any():
        row = int(np.argmax(odd))
        raise UserError(
            f"'{rule}' is neither true nor false at {variables.raw.place(row)}, where "
            f"{values_at(names_in(node), variables, row)}."
        )
    return answer == 1


def _check_values(
    name: str, column: Column, variables: Variables, kept: Flags, required: bool
) -> None:
    if required and (gaps := np.isnan(column.values) & kept).any():
        raise UserError(
            f"column '{name}' is missing at {variables.raw.place(int(np.argmax(gaps)))}, and "
            f"every row needs it. Fill it in, or exclude such rows by the rule "
            f"{show(call('is.na', Node('name', (), name)))}."
        )
    if (infinite := np.isinf(column.values) & kept).any():
        row = int(np.argmax(infinite))
        if name in variables.rules:
            used = [other for other in names_in(variables.rules[name]) if other != name]
            raise UserError(
                f"data.derive.{name}: '{variables.reading.derive[name]}' has no finite value at "
                f"{variables.raw.place(row)}. {values_at(used, variables, row)}"
            )
        raise UserError(
            f"column '{name}' is infinite at {variables.raw.place(row)}. Correct it, or declare "
            f"it missing under data.columns with `{name}: {{missing: [Inf, -Inf]}}`."
        )
    if (huge := (np.abs(column.values) > limits.MAGNITUDE) & kept).any():
        row = int(np.argmax(huge))
        raise UserError(
            f"column '{name}' is {column.values[row]:g} at {variables.raw.place(row)}, and the "
            f"limit is {limits.MAGNITUDE:g}. Correct it, declare it missing, or use a larger unit."
        )


def _check_predictor(name: str, column: Column, variables: Variables) -> None:
    observed = int((~np.isnan(column.values)).sum())
    if not observed:
        raise UserError(f"column '{name}' has no values, so it can't be imputed.")
    count = len(column.levels or ())
    rule = variables.reading.columns.get(name)
    if count > max(10, observed / 2) and not (rule and (rule.type or rule.labels)):
        raise UserError(
            f"column '{name}' has {count:,} different texts in {observed:,} rows "
            f"({listing(column.levels or (), 3)}), so it looks like an id, a date or free text. "
            "Leave it out of the formula, or name it as data.id."
        )
