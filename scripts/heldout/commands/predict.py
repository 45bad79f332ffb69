"""Score a new file with a model file, keeping every row."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from heldout.config.checks import read_model_file
from heldout.config.spec import Source
from heldout.data.new_patients import coded_cells
from heldout.data.variables import Variables
from heldout.errors import UserError, concerning, listing
from heldout.files import replacing
from heldout.model.file import ModelFile
from heldout.model.fitted import Model, unseen
from heldout.model.prediction_interval import half_widths, imputation_variance
from heldout.read.cells import distinct_cells
from heldout.read.formats import read_file
from heldout.read.raw import RawColumn, RawTable
from heldout.table import Table, answer_key
from heldout.tables import as_text, write_csv
from heldout.words import exact, series

_YES_NO = {"no": "0", "yes": "1"}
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
    outside = stored.model.ranges.outside
    counts = {
        "could not be scored": added.prediction.isna().sum(),
        f"had a value {outside}": added.prediction_note.str.contains(outside).sum(),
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


def _with_answers_as_numbers(raw: RawTable, names: list[str]) -> RawTable:
    """Return the file with no and yes, or false and true, as 0 and 1 in these columns."""
    columns = dict(raw.columns)
    for name in (name for name in names if name in columns):
        cells = distinct_cells(column := columns[name], numbers=False)
        texts = [_YES_NO.get(answer_key(text), text) for text in cells.texts]
        if texts != cells.texts:
            columns[name] = RawColumn(pa.array(texts).take(cells.index), label=column.label)
    return replace(raw, columns=columns)


def _range_remarks(model: Model, variables: Variables, table: Table) -> Iterator[tuple[int, str]]:
    """Yield a row and a remark for each value that is unlike those that the model has met."""
    ranges = model.ranges
    checked = [
        (name, variables.from_file[name], ends)
        for name, ends in ranges.sources.items()
        if name in variables.from_file and (name not in table or name in variables.rules)
    ]
    checked += [(name, table[name], ends) for name, ends in ranges.inputs.items()]
    for name, column, (low, high) in checked:
        for row in np.flatnonzero((column.values < low) | (column.values > high)).tolist():
            yield row, f"{name} is {ranges.outside}, {low:g} to {high:g}"
        if name in ranges.yes_no and column is variables.from_file.get(name):
            for row in np.flatnonzero((column.values > 0) & (column.values < 1)).tolist():
                yield row, f"{name} is {column.values[row]:g}, but the model knows only 0 and 1"


def score(stored: ModelFile, raw: RawTable) -> pd.DataFrame:
    """Predictions, and for each row why it has none or what to bear in mind."""
    model, n = stored.model, raw.n
    strays: dict[int, str] = {}
    raw = _with_answers_as_numbers(raw.spelt_as(model.ranges.yes_no), model.ranges.yes_no)
    variables = Variables(raw, stored.reading, developing=False, strays=strays).spelt_as(
        model.inputs
    )
    table = {name: variables.if_given(name) for name in model.inputs}
    table |= {name: variables[name] for name in model.design.inputs}
    faults: dict[int, list[str]] = {row: [why] for row, why in strays.items()}
    for row, why in strays.items():
        if model.ranges.inputs.get(why.partition(": '")[0]) == [0, 1]:
            faults[row] = [f"{why} (0 is no, and 1 yes)"]
    for row, why in coded_cells(variables, model.ranges.inputs | model.ranges.sources):
        faults.setdefault(row, []).append(why)
    imputed: dict[int, list[str]] = {}
    imputes = model.imputes
    for name in model.design.inputs:
        for row in np.flatnonzero(np.isnan(table[name].values)).tolist():
            if name in imputes:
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
    with np.errstate(invalid="ignore", over="ignore"):
        forecast = model.forecast(table, n)
        lp, x = forecast.lp, np.vstack([np.ones(n), model.design_matrix(table, n)[0]])
    lp[~np.isfinite(x).all(axis=0)] = np.nan
    for row in np.flatnonzero(~np.isfinite(lp)).tolist():
        term = model.design.names[np.argmin(np.isfinite(x[1:, row]))]
        faults.setdefault(row, [f"{term} has no finite value"])
    lp[list(faults)], x[:, list(faults)] = np.nan, np.nan

    remarks = {row: [f"imputed: {', '.join(names)}"] for row, names in imputed.items()}
    for row, remark in _range_remarks(model, variables, table):
        remarks.setdefault(row, []).append(remark)
    with np.errstate(invalid="ignore"):
        each = {own: stored.outcome.link.mean(forecast.at(own)) for own in stored.outcome.horizons}
    for prediction in each.values():
        prediction[list(faults)] = np.nan
    if model.baseline and model.baseline.small_steps:
        for row in np.flatnonzero(np.max(list(each.values()), axis=0) > 1 - 1e-12).tolist():
            remarks.setdefault(row, []).append(_CAPPED)
    notes = ["; ".join(remarks.get(row, ())) for row in range(n)]
    for row, reasons in faults.items():
        notes[row] = f"not scored: {'; '.join(reasons)}"
    added = {"prediction": each[stored.outcome.horizons[0]]}
    added |= {f"prediction_{exact(horizon)}": risk for horizon, risk in each.items() if horizon}
    if stored.uncertainty:
        reach = half_widths(stored.uncertainty, x, imputation_variance(model, table, n))
        added |= {"prediction_lower": lp - reach, "prediction_upper": lp + reach}
    return pd.DataFrame(added).assign(prediction_note=notes)
