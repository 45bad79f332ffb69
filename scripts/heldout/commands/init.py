"""Write a commented config for a data file, one that runs as it is."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from heldout import limits
from heldout.arrays import Floats
from heldout.commands import starter_time
from heldout.config.checks import load_analysis
from heldout.config.models import RegressionSpec
from heldout.config.spec import MAIN, Reading, Source
from heldout.data import doubts
from heldout.data.cohorts import clean_cohorts
from heldout.data.doubts import Doubt, quoted
from heldout.data.profile import Profile, describe_column, profile, settled
from heldout.data.repeats import is_named_like_id, repeated_patients
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning, listing
from heldout.formula.design import count_columns
from heldout.formula.syntax import name as column_name
from heldout.formula.syntax import show
from heldout.learners.regression import Regression
from heldout.outcomes import define_outcome
from heldout.outcomes.outcome import MOST_CODES
from heldout.read.formats import read_file
from heldout.sample import Sample
from heldout.table import Column
from heldout.validate.assign import most_folds
from heldout.validate.optimism import under_corrects
from heldout.words import exact, series

_LISTED = 60


@dataclass(frozen=True)
class _Choice:
    """A line of the config. `why` is given where the user must check it; `instead` is the other."""

    line: str
    why: str = ""
    instead: str = ""

    @classmethod
    def of(cls, doubt: Doubt, answer: int = 0) -> "_Choice":
        taken, other = doubt.answers[answer], doubt.answers[1 - answer]
        why = f"{doubt.evidence} Assumed: {taken.condition}."
        return cls(
            taken.line,
            why,
            f"If {other.condition}, write under {other.section} instead: {other.line}",
        )

    def lines(self, indent: int) -> list[str]:
        remarks = [f"CHECK: {self.why}", self.instead] if self.why else []
        comments = [f"# {_comment(text)}" for text in remarks if text]
        return [" " * indent + line for line in [*comments, self.line]]


def write_starter(
    source: Source, outcome: str, event: str | None, time: str | None, output: Path | None
) -> str:
    """Returns what to tell the user."""
    stem = Path(re.sub(r"(?i)\.gz$", "", source.path)).stem
    name = re.sub(r"[\W_]+", "_", stem)[-60:].strip("_") or "analysis"
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise UserError(f"'{output}' exists, and is never overwritten. Name another with --output.")
    outcome = " ".join(outcome.split())
    variables = Variables(read_file(source), Reading()).spelt_as([outcome, time or outcome])
    with concerning("--time"):
        times = variables[time].values if time else None
    with concerning("--outcome"):
        response, in_data, in_columns = (
            _outcome(variables, outcome, event)
            if times is None
            else _ending(variables, outcome, event, times)
        )
    rows, at_top = np.flatnonzero(~np.isnan(response.values)), []
    if time:
        with concerning("--time"):
            rows, horizon, more = _follow_up(variables, time, response, event)
        in_data.insert(0, _Choice(f"time: {quoted(time)}"))
        in_columns, at_top = [*in_columns, *more], [horizon]
    ending = response.values[rows]
    ending = 1.0 * (ending == ending.min()) if time else ending
    profiles = [
        profile(variables, name, rows, response.values[rows], ending)
        for name in variables
        if name not in (outcome, time)
    ]
    patient, choice = _patient(variables, rows, outcome, profiles)
    profiles = [replace(p, unfit="it is the id") if p.name == patient else p for p in profiles]
    predictors = [p for p in profiles if not p.unfit]
    in_data.append(choice)
    in_columns += [_Choice.of(p.doubt) for p in predictors if p.doubt]
    complete = np.delete(rows, [row for p in predictors for row in p.gaps.tolist()])
    kinds = min(len(response.present()), MOST_CODES)
    incomplete = len(complete) < 0.95 * len(rows) or len(response.take(complete).present()) < kinds

    command = f"heldout run --cores all --configfile {_comment(str(output))}"
    given = {key: value for key, value in vars(source).items() if value} | {"outcome": outcome}
    lines = [f"# Run with: {command}", f"name: {quoted(name)}", "", "data:"]
    lines += [f"  {key}: {quoted(value)}" for key, value in given.items()]
    lines += [line for choice in in_data for line in choice.lines(2)]
    lines.append(f"  missing: {'impute # or drop' if incomplete else 'drop # or impute'}")
    lines += ["  # exclude: [age < 18]", "  # derive: {bmi: weight / height^2}", "  columns:"]
    lines += [line for choice in in_columns for line in choice.lines(4)]
    for p in profiles:
        verdict = f". LEFT OUT: {p.unfit}" if p.unfit else ""
        lines.append(f"    # {_comment(f'{p.name}: {p.description}{verdict}')}")
    lines += [line for choice in at_top for line in ["", *choice.lines(0)]]
    lines += [
        "",
        "models:",
        "  main:",
        "    # Keep only what is known at the moment of prediction. Try rcs(age, 4) or a * b.",
        f"    formula: {quoted(_formula(profiles))}",
    ]
    # With a penalty, cleaning lets every design through, so that it can be tried below.
    analysis = load_analysis(
        yaml.safe_load("\n".join([*lines, "    penalty: ridge" if predictors else ""]))
    )
    sample = clean_cohorts(analysis.cleaning)[MAIN].sample
    learner = Regression(sample, RegressionSpec("main", _formula(profiles), impute=incomplete))
    size = count_columns(learner.terms, sample.table)
    penalty = _penalty(learner, size)
    lines += [line for choice in penalty for line in choice.lines(4)]
    lines += _design_lines(sample, size)
    with output.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")

    told = [
        f"Wrote {output}, with {len(predictors):,} predictors of {outcome}.",
        f"The outcome is {describe_column(response.categorical() if time else response)}. "
        f"The model is {sample.outcome.regression}.",
        *(f"  Check: {own.why}" for own in [*in_data, *in_columns, *at_top, *penalty] if own.why),
        *[f"  {p.name}: left out, as {p.unfit}" for p in profiles if p.unfit][:20],
    ]
    return "\n".join([*told, f"Read it, then: {command}"])


def _comment(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _outcome(
    variables: Variables, name: str, event: str | None
) -> tuple[Column, list[_Choice], list[_Choice]]:
    """The outcome, and the lines that define it: those under `data`, and under `data.columns`."""
    rows = np.flatnonzero(~np.isnan(variables[name].values))
    if not len(rows):
        raise UserError(f"column '{name}' is empty.")
    column, doubt = settled(variables, name, rows, is_outcome=True)
    in_columns = [_Choice.of(doubt)] if doubt else []
    values = column.present()
    if event is None and (codes := doubts.outcome_codes(column.take(rows))):
        states = doubts.about_outcome_codes(name, codes)
        if len(codes) == 3 or doubt:
            return column, [_Choice.of(states)], in_columns
        return column, [], [_Choice.of(states, answer=1)]
    try:
        event, why = define_outcome(name, {name: column}, event).to_json()["event"], ""
    except UserError:
        if event is not None or len(values) != 2:
            raise
        event = column.text(min(values, key=lambda value: (column.values == value).sum()))
        why = f"'{event}' was taken for the event because it is the rarer value."
    return column, [] if event is None else [_Choice(f"event: {quoted(event)}", why)], in_columns


def _ending(
    variables: Variables, name: str, event: str | None, times: Floats
) -> tuple[Column, list[_Choice], list[_Choice]]:
    """As `_outcome`, for one that says how follow-up ended."""
    rows = np.flatnonzero(~np.isnan(variables[name].values))
    column, doubt = settled(variables, name, rows, is_outcome=True)
    if not 0 < (count := len(column.present())) <= 2 * MOST_CODES:
        raise UserError(f"with --time it says how follow-up ended, but it has {count:,} values.")
    chosen, competing, censored = starter_time.states(column, event, times)
    is_plain = not competing and (event or (chosen.casefold(), *censored) in (("1", "0"), ("1",)))
    counts = (f"'{column.text(v)}' in {(column.values == v).sum():,}" for v in column.present())
    why = f"Column '{name}' is {series(list(counts))} rows. Assumed: "
    why += f"{listing(censored)} is censoring" + ("." if event else f", and '{chosen}' the event.")
    why = "" if is_plain else why
    choices = [_Choice(f"event: {quoted(chosen)}", why)]
    if competing or len(censored) > 1:
        why = f"Assumed: after {listing(competing)}, the event can't happen." if competing else ""
        choices.append(_Choice(f"competing: [{', '.join(map(quoted, competing))}]", why))
    return column, choices, [_Choice.of(doubt)] if doubt else []


def _follow_up(
    variables: Variables, name: str, ending: Column, event: str | None
) -> tuple[np.ndarray, _Choice, list[_Choice]]:
    """The rows with both a time and an outcome; the horizon; and any line for the column."""
    rows = np.flatnonzero(~np.isnan(ending.values + variables[name].values))
    column, doubt = settled(variables, name, rows)
    rows, states = rows[~np.isnan(column.values[rows])], ending.categorical()
    chosen = starter_time.states(ending, event, variables[name].values)[0]
    events = states.values[rows] == states.position(chosen)
    if column.levels is not None or not events.any():
        raise UserError(f"column '{name}' must hold a number for some patients with the event.")
    time = column.values[rows]
    in_days = "day" in f"{name} {column.label}".casefold() or time.max() > 1000
    horizon = starter_time.horizon(time, time[events], in_days)
    why = f"Risks are predicted by {name} = {horizon:g}. Choose the time that matters, or a list."
    return rows, _Choice(f"horizon: {exact(horizon)}", why), [_Choice.of(doubt)] if doubt else []


def _patient(
    variables: Variables, rows: np.ndarray, outcome: str, profiles: list[Profile]
) -> tuple[str | None, _Choice]:
    """The column that says whose each row is, and the line for it."""
    for found in repeated_patients(variables, rows, outcome, {outcome})[:1]:
        doubt = doubts.about_repeats(found)
        if np.isnan(variables.identifiers(found.column).values[rows]).any():
            why = f"{doubt.evidence} It has gaps, so it can't be the id until they are filled."
            return found.column, _Choice("id: null", why)
        return None if found.measured else found.column, _Choice.of(doubt)
    for column in (p.name for p in profiles if p.is_id and is_named_like_id(p.name)):
        return column, _Choice(f"id: {quoted(column)} # rows that share it count as one patient")
    return None, _Choice("# id: patient # if a patient can have several rows")


def _formula(profiles: list[Profile]) -> str:
    kept = [show(column_name(p.name)) for p in profiles if not p.unfit]
    dropped = [show(column_name(p.name)) for p in profiles if p.unfit]
    return " - ".join([".", *dropped]) if len(kept) > _LISTED else " + ".join(kept) or "1"


def _penalty(learner: Regression, size: int) -> list[_Choice]:
    """Ridge, if the model would have too many parameters without it, or no estimates."""
    sample = learner.sample
    if size > limits.UNPENALISED_COLUMNS / 4 or under_corrects(sample, size):
        return [_Choice("penalty: ridge # many predictors for these rows; lasso would select")]
    try:
        learner.check_size(size)
        learner.finish(learner.develop_one(np.ones(sample.n), ()))
    except UserError as error:
        return [_Choice("penalty: ridge", f"Without a penalty the run would stop: {error}")]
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
