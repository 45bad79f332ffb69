"""Write a commented config for a data file, one that runs as it is."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from heldout import limits
from heldout.arrays import Ints
from heldout.commands.starter_draft import Choice, Draft, comment
from heldout.commands.starter_outcome import choose_follow_up, choose_outcome
from heldout.config.checks import load_analysis
from heldout.config.models import RegressionSpec
from heldout.config.spec import MAIN, Reading, Source
from heldout.data import doubts
from heldout.data.cohorts import clean_cohorts
from heldout.data.doubts import quoted
from heldout.data.leakage import Endpoint
from heldout.data.long_format import COUNTS_ROWS, why_not_per_row
from heldout.data.other_endpoints import is_named_like_time
from heldout.data.profile import Profile, caution_about_name, describe_column, profile_columns
from heldout.data.repeats import is_named_like_id, is_repeating_id, repeated_patients
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning
from heldout.formula.design import count_columns
from heldout.formula.syntax import name as column_name
from heldout.formula.syntax import show
from heldout.learners.regression import Regression
from heldout.outcomes.outcome import MOST_CODES
from heldout.read.formats import read_file
from heldout.sample import Sample
from heldout.validate.assign import most_folds
from heldout.validate.optimism import under_corrects

_LISTED = 60


def write_starter(
    source: Source, outcome: str, event: str | None, time: str | None, output: Path | None
) -> str:
    """Write the config, and return what to tell the user."""
    stem = Path(re.sub(r"(?i)\.gz$", "", source.path)).stem
    name = re.sub(r"[\W_]+", "_", stem)[-60:].strip("_") or "analysis"
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise UserError(f"'{output}' exists, and is never overwritten. Name another with --output.")
    outcome = " ".join(outcome.split())
    draft = Draft(Variables(read_file(source), Reading()).spelt_as([outcome, time or outcome]))
    with concerning("--outcome"):
        draft.settle_cells(outcome, is_outcome=True)
        event = event if time else choose_outcome(draft, outcome, event)
    if time:
        event, time = choose_follow_up(draft, outcome, event, time)
    response = draft.variables[outcome]
    rows = draft.rows_with(outcome, time or outcome)
    times = draft.variables[time].values if time else None
    profiles = _choose_predictors(draft, rows, Endpoint(outcome, response, event, time, times))
    predictors = [p for p in profiles if not p.unfit]
    complete = np.delete(rows, [row for p in predictors for row in p.gaps.tolist()])
    kinds = min(len(response.present()), MOST_CODES)
    incomplete = len(complete) < 0.95 * len(rows) or len(response.take(complete).present()) < kinds

    command = f"heldout run --cores all --configfile {comment(str(output))}"
    given = {key: value for key, value in vars(source).items() if value} | {"outcome": outcome}
    lines = [f"# Run with: {command}", f"name: {quoted(name)}", "", "data:"]
    lines += [f"  {key}: {quoted(value)}" for key, value in given.items()]
    lines += _draft_lines(draft, profiles, incomplete)
    # With a penalty, cleaning lets every design through, so that it can be tried below.
    analysis = load_analysis(
        yaml.safe_load("\n".join([*lines, "    penalty: ridge" if predictors else ""]))
    )
    try:
        sample = clean_cohorts(analysis.cleaning)[MAIN].sample
    except UserError as error:
        # The message asks for a line in the config, so there must be a config to put it in.
        _write(output, lines)
        raise UserError(f"wrote {output}, but it can't run yet: {error}") from None
    learner = Regression(sample, RegressionSpec("main", _formula(profiles), impute=incomplete))
    size = count_columns(learner.terms, sample.table)
    penalty = _penalty(learner, size)
    lines += [line for choice in penalty for line in choice.lines(4)]
    _write(output, lines + _design_lines(sample, size))

    told = [
        f"Wrote {output}, with {len(predictors):,} predictors of {outcome}.",
        f"The outcome is {describe_column(response.categorical() if time else response)}. "
        f"The model is {sample.outcome.regression}.",
        *(f"  Check: {choice.why}" for choice in [*draft.choices, *penalty] if choice.why),
        *[f"  {p.name}: left out, as {p.unfit}" for p in profiles if p.unfit][:20],
    ]
    return "\n".join([*told, f"Read it, then: {command}"])


def _write(output: Path, lines: list[str]) -> None:
    with output.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")


def _choose_predictors(draft: Draft, rows: Ints, endpoint: Endpoint) -> list[Profile]:
    """Add the lines for the id and the predictors, and return the other columns' profiles."""
    variables = draft.variables
    responses = variables.sources([endpoint.name, endpoint.time_name or endpoint.name])
    names = [name for name in variables if name not in responses]
    profiles = profile_columns(variables, names, rows, endpoint)
    patient, choice = _patient(variables, rows, endpoint.name, profiles)
    draft.in_data.append(choice)
    if patient:
        patient_of_row = np.unique(
            variables.identifiers(patient).values[rows], return_inverse=True
        )[1]
        for position, p in enumerate(profiles):
            if p.name == patient:
                profiles[position] = replace(p, unfit="it is the id")
            elif p.column and (why := why_not_per_row(p.column.values[rows], patient_of_row)):
                # Visits may fall on weeks 1, 2, 3 and so on, and then their number is a time.
                is_time = why == COUNTS_ROWS and is_named_like_time(p.name, p.column)
                profiles[position] = p if is_time else replace(p, unfit=why)
    draft.in_columns |= {p.name: Choice.of(p.doubt) for p in profiles if p.doubt and not p.unfit}
    cautions = (caution_about_name(p, endpoint.outcome) for p in profiles if not p.unfit)
    draft.at_formula += [Choice("", caution) for caution in cautions if caution]
    return profiles


def _draft_lines(draft: Draft, profiles: list[Profile], incomplete: bool) -> list[str]:
    """Return the config's lines from below `outcome` to the model's formula."""
    lines = [line for choice in draft.in_data for line in choice.lines(2)]
    lines.append(f"  missing: {'impute # or drop' if incomplete else 'drop # or impute'}")
    lines.append("  # exclude: [age < 18]")
    lines.append("  derive:" if draft.in_derive else "  # derive: {bmi: weight / height^2}")
    lines += [line for choice in draft.in_derive.values() for line in choice.lines(4)]
    lines.append("  columns:")
    lines += [line for choice in draft.in_columns.values() for line in choice.lines(4)]
    for p in profiles:
        verdict = f". LEFT OUT: {p.unfit}" if p.unfit else ""
        lines.append(f"    # {comment(f'{p.name}: {p.description}{verdict}')}")
    lines += [line for choice in draft.at_top for line in ["", *choice.lines(0)]]
    return [
        *lines,
        "",
        "models:",
        "  main:",
        "    # Keep only what is known at the moment of prediction. Try rcs(age, 4) or a * b.",
        *(line for choice in draft.at_formula for line in choice.lines(4)),
        f"    formula: {quoted(_formula(profiles))}",
    ]


def _patient(
    variables: Variables, rows: np.ndarray, outcome: str, profiles: list[Profile]
) -> tuple[str | None, Choice]:
    """The column that says whose each row is, and the line for it."""
    for found in repeated_patients(variables, rows, outcome, {outcome})[:1]:
        doubt = doubts.about_repeats(found)
        if np.isnan(variables.identifiers(found.column).values[rows]).any():
            why = f"{doubt.evidence} It has gaps, so it can't be the id until they are filled."
            return found.column, Choice("id: null", why)
        return None if found.measured else found.column, Choice.of(doubt)
    for column in (p.name for p in profiles if p.is_id and is_named_like_id(p.name)):
        return column, Choice(f"id: {quoted(column)} # rows that share it count as one patient")
    for column in (p.name for p in profiles if is_named_like_id(p.name)):
        is_readable = column in variables.raw.columns and variables.glance(column)
        if is_readable and is_repeating_id(column, variables.identifiers(column).values[rows]):
            why = (
                f"Column '{column}' is named like an id and its values repeat, but rows that share "
                "one do not look like one patient. Assumed: every row is a different patient."
            )
            return None, Choice(f"# id: {quoted(column)} # if such rows are one patient", why)
    return None, Choice("# id: patient # if a patient can have several rows")


def _formula(profiles: list[Profile]) -> str:
    kept = [show(column_name(p.name)) for p in profiles if not p.unfit]
    dropped = [show(column_name(p.name)) for p in profiles if p.unfit]
    return " - ".join([".", *dropped]) if len(kept) > _LISTED else " + ".join(kept) or "1"


def _penalty(learner: Regression, size: int) -> list[Choice]:
    """Ridge, if the model would have too many parameters without it, or no estimates."""
    sample = learner.sample
    if size > limits.UNPENALISED_COLUMNS / 4 or under_corrects(sample, size):
        return [Choice("penalty: ridge # many predictors for these rows; lasso would select")]
    try:
        learner.check_size(size)
        learner.finish(learner.develop_one(np.ones(sample.n), ()))
    except UserError as error:
        return [Choice("penalty: ridge", f"Without a penalty the run would stop: {error}")]
    return []


def _design_lines(sample: Sample, size: int) -> list[str]:
    if (folds := min(10, most_folds(sample))) < 2:
        raise UserError("there are too few events or rows to validate a model.")
    lines = ["", "seed: 1", f"folds: {folds}"]
    if size > sample.n:
        lines.append("bootstrap: 0 # it corrects too little with more predictors than rows")
    else:
        lines.append("bootstrap: 500")
    if len(sample.outcome.decision_grid(sample.observed, [])):
        lines.append("# thresholds: [0.1, 0.2] # risks at which someone would act")
    return lines
