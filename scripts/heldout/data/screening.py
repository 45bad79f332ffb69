"""Look over each file of an analysis before anything is fitted, and gather the doubts."""

from collections.abc import Iterator

import numpy as np

from heldout.arrays import Flags, Ints
from heldout.config.spec import Cleaning
from heldout.data import doubts
from heldout.data.doubts import Doubt
from heldout.data.overlap import disagreeing, identical_rows, rows_with_same_id
from heldout.data.repeats import Repeats, repeated_patients
from heldout.data.variables import Variables
from heldout.errors import listing


def _with_outcome(variables: Variables, spec: Cleaning, eligible: Flags) -> Ints:
    return np.flatnonzero(eligible & ~np.isnan(variables[spec.outcome].values))


def value_doubts(
    variables: Variables, spec: Cleaning, eligible: Flags, measured: list[str]
) -> list[Doubt]:
    """About the file's columns that the outcome and the `measured` predictors come from."""
    rows, found = _with_outcome(variables, spec, eligible), []
    used = variables.sources([*spec.responses, *measured], leaves=True)
    for name in (name for name in variables.raw.columns if name in used):
        codes = doubts.missing_codes(variables, name, rows, of_outcome=name == spec.outcome)
        if name in spec.responses[1:]:  # a negative time is refused, with its row
            codes = [code for code in codes if not code.startswith("-")]
        if cell := doubts.padded_code(variables, name):
            found.append(doubts.about_padded_code(name, cell))
        elif codes:
            found.append(doubts.about_missing_codes(variables, name, rows, codes))
    return found


def design_doubts(
    variables: Variables, spec: Cleaning, eligible: Flags, by_dot: list[str]
) -> Iterator[Doubt]:
    """About the development data's outcome, and the predictors that only `.` names."""
    rows = _with_outcome(variables, spec, eligible)
    outcome = variables[spec.outcome].take(rows)
    if spec.event is None and not spec.timing and not variables.rule(spec.outcome).type:
        in_file = spec.outcome not in variables.rules
        ignored = doubts.missing_codes(variables, spec.outcome, rows, True) if in_file else []
        if codes := doubts.outcome_codes(outcome, ignored):
            yield doubts.about_outcome_codes(spec.outcome, codes)

    # Among several ways for follow-up to end, any two serve to show another time.
    ending = (
        1.0 * (outcome.values == outcome.values.min(initial=np.inf))
        if spec.timing
        else outcome.values
    )
    for name in (name for name in by_dot if not variables.rule(name).type):
        column = variables[name].take(rows)
        kind = "numeric" if column.levels is None else "categorical"
        if doubts.identifies_rows(name, column) and not variables.rule(name).labels:
            why = f"with {len(column.present()):,} values in {len(rows):,} rows it looks like an id"
            yield doubts.about_dot(name, why, kind)
        elif doubts.is_follow_up(name, column, ending):
            yield doubts.about_dot(
                name, "it looks like follow-up time, which gives the outcome away", kind
            )
        elif doubts.restates_outcome(column, outcome.values):
            yield doubts.about_dot(name, doubts.RESTATES, kind)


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
