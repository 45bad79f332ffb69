"""Score a new file with a model file, keeping every row."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from heldout.config.checks import read_model_file
from heldout.config.spec import Source
from heldout.data.new_patients import coded_cells
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning, listing
from heldout.files import replacing
from heldout.model.file import ModelFile
from heldout.model.fitted import unseen
from heldout.model.impute import impute
from heldout.read.cells import distinct_cells
from heldout.read.formats import read_file
from heldout.read.raw import RawTable
from heldout.solvers.uncertainty import Uncertainty
from heldout.tables import as_text, write_csv
from heldout.words import exact, series

_OUTSIDE = "is outside the development range"
_CAPPED = "a risk of 1 means very high, and not certain"


def open_model(path: Path) -> ModelFile:
    content = read_model_file(path)
    with concerning(str(path)):
        return ModelFile.from_dict(content)


def score_file(model_path: Path, source: Source, output: Path) -> str:
    """Write the file's columns and the predictions. Returns what to tell the user."""
    if output.suffix.lower() != ".csv":
        raise UserError("--output is written as CSV, so its name must end in .csv.")
    if output.exists() and output.samefile(source.path):
        raise UserError(f"--output would overwrite '{output}'. Name another file.")
    stored, raw = open_model(model_path), read_file(source)
    with concerning(source.path):
        added = score(stored, raw)
        if clash := [name for name in added if name in raw.columns]:
            raise UserError(f"it already has a column {listing(clash)}. Rename it.")
    _check_replaceable(output, [*raw.columns, *added])
    columns = {}
    for name, column in raw.columns.items():
        cells = distinct_cells(column, numbers=False)
        texts = [column.labels.get(text, "" if text == "nan" else text) for text in cells.texts]
        columns[name] = np.array(texts, object)[cells.index]
    with replacing(output) as draft:
        write_csv(draft, pd.DataFrame(columns).join(added))
    counts = {
        "could not be scored": added.prediction.isna().sum(),
        "had a value outside the development range": added.prediction_note.str.contains(
            _OUTSIDE
        ).sum(),
        "had a value imputed": added.prediction_note.str.startswith("imputed").sum(),
    }
    summary = f"Scored {added.prediction.count():,} of {raw.n:,} rows into {output}."
    remarks = [f"{count:,} {what}" for what, count in counts.items() if count]
    return f"{summary} {series(remarks)}: see column prediction_note." if remarks else summary


def _check_replaceable(output: Path, header: list[str]) -> None:
    """Only an earlier file of predictions is ever replaced, and none that has gained a column."""
    if output.exists():
        with output.open(encoding="utf-8", errors="replace", newline="") as file:
            earlier = next(csv.reader(file), [])
        lost = [name for name in earlier if name not in set(map(as_text, header))]
        if earlier and (lost or "prediction_note" not in earlier):
            what = f", and lose its column {listing(lost, 3)}" if lost else ""
            raise UserError(f"--output would overwrite '{output}'{what}. Name another file.")


def score(stored: ModelFile, raw: RawTable) -> pd.DataFrame:
    """Predictions, and for each row why it has none or what to bear in mind."""
    model, n = stored.model, raw.n
    strays: dict[int, str] = {}
    variables = Variables(raw, stored.reading, developing=False, strays=strays).spelt_as(
        model.inputs
    )
    table = {name: variables.if_given(name) for name in model.inputs}
    table |= {name: variables[name] for name in model.design.inputs}
    faults: dict[int, list[str]] = {row: [why] for row, why in strays.items()}
    for row, why in strays.items():
        if stored.ranges.get(why.partition(": '")[0]) == [0, 1]:
            faults[row] = [f"{why} (0 is no, and 1 yes)"]
    for row, why in coded_cells(variables, stored.ranges | stored.source_ranges):
        faults.setdefault(row, []).append(why)
    imputed: dict[int, list[str]] = {}
    for name in model.design.inputs:
        for row in np.flatnonzero(np.isnan(table[name].values)).tolist():
            if name in model.imputation:
                imputed.setdefault(row, []).append(name)
            elif row not in strays:
                faults.setdefault(row, []).append(f"{name} is missing")
    for row, names in imputed.items():
        if len(names) == len(model.design.inputs):
            faults.setdefault(row, []).append("every predictor is missing")
    for name, rows in unseen(model.levels, table).items():
        for row in np.flatnonzero(rows).tolist():
            level = table[name].text(table[name].values[row])
            faults.setdefault(row, []).append(f"{name}: the model never saw the level '{level}'")
    forecast = model.forecast(table, n)
    lp = forecast.lp
    x = np.vstack([np.ones(n), model.design.matrix(impute(model.imputation, table), n)])
    for row in np.flatnonzero(~np.isfinite(lp)).tolist():
        term = model.design.names[np.argmin(np.isfinite(x[1:, row]))]
        faults.setdefault(row, [f"{term} has no finite value"])
    lp[list(faults)], x[:, list(faults)] = np.nan, np.nan

    remarks = {row: [f"imputed: {', '.join(names)}"] for row, names in imputed.items()}
    ranged = [
        (name, variables.from_file[name], ends)
        for name, ends in stored.source_ranges.items()
        if name in variables.from_file and (name not in table or name in variables.rules)
    ]
    ranged += [(name, table[name], ends) for name, ends in stored.ranges.items()]
    for name, column, (low, high) in ranged:
        for row in np.flatnonzero((column.values < low) | (column.values > high)).tolist():
            remarks.setdefault(row, []).append(f"{name} {_OUTSIDE}, {low:g} to {high:g}")
    with np.errstate(invalid="ignore"):
        each = {own: stored.outcome.link.mean(forecast.at(own)) for own in stored.outcome.horizons}
    if model.competing is not None:
        for row in np.flatnonzero(np.max(list(each.values()), axis=0) > 1 - 1e-12).tolist():
            remarks.setdefault(row, []).append(_CAPPED)
    notes = ["; ".join(remarks.get(row, ())) for row in range(n)]
    for row, reasons in faults.items():
        notes[row] = f"not scored: {'; '.join(reasons)}"
    added = {"prediction": each[stored.outcome.horizons[0]]}
    added |= {f"prediction_{exact(horizon)}": risk for horizon, risk in each.items() if horizon}
    if about := stored.uncertainty:
        root = np.array(about.get("covariance_root", np.zeros((len(x), 0))))
        # A new patient's own error is shared by no other column, so it goes with the intercept.
        root = np.column_stack([root, about["residual_sd"] * np.eye(len(x), 1)])
        _, lower, upper = Uncertainty(root, "model", about.get("df")).interval(lp, x.T)
        added |= {"prediction_lower": lower, "prediction_upper": upper}
    return pd.DataFrame(added).assign(prediction_note=notes)
