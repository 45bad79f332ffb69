"""Look over each file of an analysis before anything is fitted, and gather the doubts."""

from collections.abc import Iterator

import numpy as np

from heldout.arrays import Flags, Ints
from heldout.config.spec import NO_RULE, Cleaning
from heldout.data import doubts
from heldout.data.doubts import Doubt
from heldout.data.follow_up import doubt_about_day_numbers, doubt_about_missing_times
from heldout.data.leakage import Endpoint, find_leaks
from heldout.data.long_format import bookkeeping
from heldout.data.outcome_checks import (
    doubt_about_amount,
    doubt_about_censoring_flag,
    suits_linear_model,
)
from heldout.data.overlap import disagreeing, identical_rows, rows_with_same_id
from heldout.data.repeats import Repeats, repeated_patients
from heldout.data.variables import Variables
from heldout.errors import listing
from heldout.read.layout import is_number


def _with_outcome(variables: Variables, spec: Cleaning, eligible: Flags) -> Ints:
    return np.flatnonzero(eligible & ~np.isnan(variables[spec.outcome].values))


def value_doubts(
    variables: Variables, spec: Cleaning, eligible: Flags, measured: list[str]
) -> list[Doubt]:
    """Return the doubts about the cells behind the outcome and the `measured` variables."""
    rows, cell_doubts = _with_outcome(variables, spec, eligible), []
    used = variables.sources([*spec.responses, *measured], leaves=True)
    for name in (name for name in variables.raw.columns if name in used):
        rule = spec.reading.columns.get(name, NO_RULE)
        if rule.missing is None and variables.developing:  # a model file may have brought a rule
            rule = variables.reading.columns.get(name, NO_RULE)
        codes = doubts.missing_codes(variables, name, rows, rule, of_outcome=name == spec.outcome)
        if name in spec.responses[1:]:  # a negative time is refused, with its row
            codes = [code for code in codes if not code.startswith("-")]
        if cell := doubts.padded_code(variables, name):
            cell_doubts.append(doubts.about_padded_code(name, cell))
        elif codes:
            cell_doubts.append(doubts.about_missing_codes(variables, name, rows, rule, codes))
    return cell_doubts


def missing_time_doubts(variables: Variables, spec: Cleaning, eligible: Flags) -> list[Doubt]:
    """Return the doubt about rows that have an outcome but no time, if there is one."""
    if spec.timing is None:
        return []
    rows, outcome = _with_outcome(variables, spec, eligible), variables[spec.outcome]
    doubt = doubt_about_missing_times(
        variables, spec.timing.column, outcome, spec.event, rows, spec.exclude
    )
    return [doubt] if doubt else []


def outcome_doubts(
    variables: Variables, spec: Cleaning, eligible: Flags, predictors: list[str]
) -> list[Doubt]:
    """Return the doubts about what the development data's outcome and time stand for."""
    rows, time = _with_outcome(variables, spec, eligible), None
    possible: list[Doubt | None] = []
    if spec.timing:
        rows = rows[~np.isnan(variables[spec.timing.column].values[rows])]
        if variables[spec.timing.column].levels is not None:
            return []  # it is refused later, as it holds no numbers
        time = variables[spec.timing.column].values[rows]
        possible.append(doubt_about_day_numbers(variables, spec.timing.column, rows))
    outcome = variables[spec.outcome].take(rows)
    if spec.event is None:
        possible.append(doubt_about_censoring_flag(spec.outcome, outcome, time))
    if spec.event is None and not spec.timing and not variables.rule(spec.outcome).type:
        rule = variables.reading.columns.get(spec.outcome, NO_RULE)
        in_file = spec.outcome not in variables.rules
        ignored = doubts.missing_codes(variables, spec.outcome, rows, rule, True) if in_file else []
        definition = variables.rules.get(spec.outcome)
        if doubt := doubt_about_amount(spec.outcome, outcome, ignored, definition):
            columns = [variables[name].take(rows) for name in predictors]
            # A code for missing would distort the fit, so the doubt stands until it is declared.
            possible.append(doubt if ignored or not suits_linear_model(outcome, columns) else None)
    return [doubt for doubt in possible if doubt]


def predictor_doubts(
    variables: Variables, spec: Cleaning, eligible: Flags, dot: list[str], by_dot: list[str]
) -> Iterator[Doubt]:
    """Yield the doubts about columns that are no predictors, because of what they record.

    `dot` holds the columns that `.` stands for, and `by_dot` the predictors that only `.` names.
    It takes stronger evidence to doubt a predictor that a formula names.
    """
    rows, time_name, time = _with_outcome(variables, spec, eligible), None, None
    if spec.timing:
        column = variables[spec.timing.column]
        # A date in place of the time stops the run in any case, and would mislead these checks.
        if column.levels or doubt_about_day_numbers(variables, spec.timing.column, rows):
            return
        time_name, time = spec.timing.column, column.values
        rows = rows[~np.isnan(time[rows])]
    developed = (demand for demand in spec.demands if not (demand.existing or demand.given))
    predictors = dict.fromkeys(name for demand in developed for name in demand.inputs(dot))
    columns = {name: variables[name] for name in [*predictors, *by_dot]}
    # A time that `.` leaves out still shows which column is its status.
    for name in dot if by_dot else []:
        is_left_out = name not in columns and name not in variables.rules
        if (
            is_left_out
            and _starts_with_numbers(variables, name)
            and (seen := variables.glance(name))
        ):
            columns[name] = seen
    endpoint = Endpoint(spec.outcome, variables[spec.outcome], spec.event, time_name, time)
    leaks = find_leaks(columns, endpoint, rows, list(variables.raw.columns))
    unnamed = set(by_dot)
    for name in (name for name in columns if not variables.rule(name).type):
        kind = "numeric" if columns[name].levels is None else "categorical"
        if name in unnamed:
            column = columns[name].take(rows)
            if doubts.identifies_rows(name, column) and not variables.rule(name).labels:
                count = len(column.present())
                why = f"with {count:,} values in {len(rows):,} rows it looks like an id"
                yield doubts.about_dot(name, why, kind)
            elif why := leaks[name].reason if name in leaks else bookkeeping(name):
                yield doubts.about_dot(name, why, kind)
        elif name in predictors and name in leaks and leaks[name].certain:
            yield doubts.about_named_predictor(name, leaks[name].reason, kind)


def _starts_with_numbers(variables: Variables, name: str) -> bool:
    """Return whether a file's column may be numeric, without the cost of reading free text."""
    return any(is_number(str(cell)) for cell in variables.raw.columns[name].cells[:200].to_pylist())


def undeclared_repeats(variables: Variables, spec: Cleaning, eligible: Flags) -> Repeats | None:
    """The column that behaves as a patient id, unless the config has settled that."""
    rows = _with_outcome(variables, spec, eligible)
    skip = {*variables.sources(spec.responses), *spec.roles.values()}
    if spec.id is None:
        found = (
            [] if spec.rows_are_patients else repeated_patients(variables, rows, spec.outcome, skip)
        )
        return next(iter(found), None)
    if len(variables.identifiers(spec.id).take(rows).present()) < len(rows):
        return None
    # An id that never repeats may be the visit's. It takes stronger evidence to doubt it.
    skip |= {name for name, rule in spec.reading.columns.items() if rule.type}
    found = repeated_patients(variables, rows, spec.outcome, skip)
    return next((repeats for repeats in found if repeats.likeness.mean > 0.6), None)


def shared_patients(
    ours: Variables,
    theirs: Variables,
    spec: Cleaning,
    cohort: str,
    eligible: Flags,
    kept: Flags,
    compared: list[str],
) -> tuple[Flags, list[Doubt]]:
    """The cohort's rows that are to be left out as development patients, and the doubts on that.

    `eligible` marks our rows that were not excluded, and `kept` theirs.
    """
    answer, shared = spec.external[cohort].shared_ids, np.zeros(theirs.raw.n, bool)
    if answer == "coincidence":
        return shared, []
    used = _with_outcome(ours, spec, eligible)
    own = {name: ours[name].take(used) for name in compared}
    other = {name: theirs[name] for name in compared}
    if spec.id:
        matches = rows_with_same_id(
            ours.identifiers(spec.id).take(used), theirs.identifiers(spec.id)
        )
        shared = kept & (matches >= 0)
        if answer is None and shared.any() and (differing := disagreeing(own, other, matches)):
            evidence = (
                f"{shared.sum():,} row(s) of cohort '{cohort}' have a '{spec.id}' that is also in "
                f"the development data, but they differ from those rows in {listing(differing, 4)}."
            )
            return shared, [doubts.about_shared_ids(cohort, evidence)]
    rest = np.flatnonzero(kept & ~shared)
    copies = rest[identical_rows(own, {name: column.take(rest) for name, column in other.items()})]
    shared[copies] = True
    if answer is None and len(copies):
        evidence = (
            f"{len(copies):,} row(s) of cohort '{cohort}' are identical to development rows, which "
            "is more than chance explains."
        )
        return shared, [doubts.about_shared_ids(cohort, evidence)]
    return shared, []
