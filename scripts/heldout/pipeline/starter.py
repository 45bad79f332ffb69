"""Write a commented config for a data file, one that runs as it is."""

import json
import re
from pathlib import Path

import numpy as np
import yaml

from heldout.config import load_analysis
from heldout.data.formats import read_file
from heldout.data.outcome import define_outcome
from heldout.data.profile import Profile, describe_column, profile
from heldout.data.table import Column, Sample
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning
from heldout.expression import name as column_name
from heldout.expression import show
from heldout.model.cohorts import clean_cohorts
from heldout.model.design import count_columns
from heldout.model.procedure import Procedure
from heldout.resample.assign import most_folds
from heldout.resample.optimism import under_corrects
from heldout.spec import MAIN, ModelSpec, Reading, Source

_LISTED = 60


def write_starter(source: Source, outcome: str, event: str | None, output: Path | None) -> str:
    """Returns what to tell the user."""
    name = (
        re.sub(r"[\W_]+", "_", Path(source.path).name.split(".")[0])[:60].strip("_") or "analysis"
    )
    output = output or Path(f"{name}.yaml")
    if output.exists():
        raise UserError(f"'{output}' exists, and is never overwritten. Name another with --output.")
    variables = Variables(read_file(source), Reading())
    with concerning("--outcome"):
        event, remark = _event(outcome, variables[outcome], event)
    profiles = [profile(variables.raw, column) for column in variables if column != outcome]
    predictors = [p.name for p in profiles if not p.unfit]
    gaps = np.logical_or.reduce([np.isnan(variables[n].values) for n in predictors], initial=False)
    lines = [
        f"# Run with: heldout run --cores all --configfile {_comment(str(output))}",
        f"name: {_quoted(name)}",
        "",
        *_data_lines(source, outcome, event, remark, profiles, impute=float(np.mean(gaps)) > 0.05),
        "",
        "models:",
        "  main:",
        "    # Keep only what is known at the moment of prediction. Try rcs(age, 4) or a * b.",
        f"    formula: {_quoted(_formula(profiles))}",
    ]
    trial = yaml.safe_load("\n".join([*lines, "    penalty: ridge" * bool(predictors)]))
    analysis = load_analysis(trial)
    sample = clean_cohorts(analysis.cleaning)[MAIN].sample
    lines += _design_lines(sample, ModelSpec("main", analysis.models[0].formula))
    with output.open("x", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    flagged = [f"  {p.name}: left out, as {p.unfit}" for p in profiles if p.unfit]
    flagged += [
        f"  {p.name}: is {' or '.join(p.suspects)} a code for missing?"
        for p in profiles
        if p.suspects
    ]
    told = [
        f"Wrote {output}, with {len(predictors):,} predictors of {outcome}.",
        f"The outcome is {describe_column(variables[outcome])}. "
        f"The model is {'logistic' if sample.binary else 'linear'}.",
        remark,
        *flagged[:20],
    ]
    return "\n".join([*filter(None, told), f"Read it, then: {lines[0].partition(': ')[2]}"])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _event(name: str, column: Column, given: str | None) -> tuple[str | None, str]:
    """Where nothing says which value is the event, offer the rarer one, and say so."""
    try:
        return define_outcome(name, column, given).event, ""
    except UserError:
        values = column.present()
        if given is not None or len(values) != 2:
            raise
    rarer = column.text(min(values, key=lambda value: (column.values == value).sum()))
    return rarer, f"Check the event: '{rarer}' was taken because it is the rarer value."


def _formula(profiles: list[Profile]) -> str:
    kept, dropped = (
        [show(column_name(p.name)) for p in profiles if bool(p.unfit) == out]
        for out in (False, True)
    )
    return " - ".join([".", *dropped]) if len(kept) > _LISTED else " + ".join(kept) or "1"


def _data_lines(
    source: Source,
    outcome: str,
    event: str | None,
    remark: str,
    profiles: list[Profile],
    impute: bool,
) -> list[str]:
    given = {key: value for key, value in vars(source).items() if value} | {"outcome": outcome}
    lines = ["data:", *(f"  {key}: {_quoted(value)}" for key, value in given.items())]
    if event is not None:
        lines.append(f"  event: {_quoted(event)}" + f" # {_comment(remark)}" * bool(remark))
    if (patient := max(profiles, key=lambda p: p.ids, default=None)) and patient.ids:
        lines.append(f"  id: {_quoted(patient.name)} # rows that share it count as one patient")
    lines.append(f"  missing: {'impute # or drop' if impute else 'drop # or impute'}")
    lines += ["  # exclude: [age < 18]", "  # derive: {bmi: weight / height^2}", "  columns:"]
    for p in profiles:
        lines.append(
            f"    # {_comment(f'{p.name}: {p.description}')}"
            + f". LEFT OUT: {p.unfit}" * bool(p.unfit)
        )
        if p.suspects:
            codes = ", ".join(map(_quoted, p.suspects))
            lines.append(
                f"    #   SUSPICIOUS: if {codes} means missing, take the # off the next line"
            )
            lines.append(f"    # {_quoted(p.name)}: {{missing: [{codes}]}}")
    return lines


def _design_lines(sample: Sample, spec: ModelSpec) -> list[str]:
    procedure, lines = Procedure(sample, spec), []
    size = count_columns(procedure.terms, sample.table)
    if size > 500 or under_corrects(sample, size):
        lines.append(
            f"    penalty: ridge # there are {size:,} parameters; lasso would select among them"
        )
    elif any(len(levels) < 2 for levels in procedure.levels.values()) or any(
        procedure.develop_one(np.ones(sample.n), ()).notes.values()
    ):
        lines.append("    penalty: ridge # some predictors are redundant, or give the outcome away")
    if (folds := min(10, most_folds(sample))) < 2:
        raise UserError("there are too few events or rows to validate a model.")
    wide = size > sample.n
    return [
        *lines,
        "",
        "seed: 1",
        f"folds: {folds}",
        "bootstrap: 0 # it corrects too little with more predictors than rows"
        if wide
        else "bootstrap: 500",
        *(["# thresholds: [0.1, 0.2] # risks at which someone would act"] * sample.binary),
    ]
