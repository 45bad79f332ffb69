"""Write the results that other programs read: tables, models, rows, folds and predictions."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from heldout.config.jobs import Predicted
from heldout.config.spec import MAIN
from heldout.data.describe import as_series
from heldout.files import short_name
from heldout.report.results import Results, file_name
from heldout.sample import Sample
from heldout.table import Column
from heldout.tables import key_columns, write_csv
from heldout.validate.gather import with_updates
from heldout.validate.predictions import Predictions


def write_tables(folder: Path, results: Results) -> None:
    (folder / "tables").mkdir()
    for name in results.tables:
        write_csv(folder / "tables" / f"{name}.csv", results.tables[name])
    (folder / "provenance.json").write_text(json.dumps(results.provenance, indent=1) + "\n")


def write_models(folder: Path, results: Results) -> None:
    folder.mkdir()
    for name, model in results.kept_models.items():
        content = results.model_file(name, model).to_json()
        (folder / f"{short_name(name)}.json").write_text(content, encoding="utf-8")


def _as_arrow(column: Column) -> pa.Array:
    if column.levels is None:
        return pa.array(column.values, from_pandas=True)
    return pa.array(as_series(column))


def _cleaned(sample: Sample) -> pa.Table:
    """`row`, `patient` and `weight` get an underscore if the data have such a column."""
    columns: dict[str, Any] = dict(sample.outcome.columns(sample.y))
    columns |= {name: _as_arrow(own) for name, own in sample.table.items() if name not in columns}
    added: dict[str, Any] = {"row": sample.row}
    added |= {} if sample.patient is None else {"patient": sample.patient + 1}
    added |= {} if sample.sampling is None else {"weight": sample.observed.weights}
    in_front = {f"{name}_" if name in columns else name: values for name, values in added.items()}
    return pa.table(in_front | columns)


def write_cleaned(folder: Path, samples: Mapping[str, Sample]) -> None:
    folder.mkdir()
    for cohort, sample in samples.items():
        name = "cleaned" if cohort == MAIN else short_name(f"cleaned_{cohort}")
        table = _cleaned(sample)
        # Looking for repeats among measurements would take most of the time.
        coded = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        parquet.write_table(
            table, folder / f"{name}.parquet", use_dictionary=coded, write_statistics=False
        )


def write_folds(path: Path, predicted: list[Predicted], sample: Sample) -> None:
    """A row for each design, repeat and row of the main data. In a split, fold 1 validates."""
    assignments = {
        (found.key.design, found.key.seed, key_columns(found.key)["folds"]): found.assignment
        for found in predicted
        if found.assignment and found.key.held_out
    }
    parts = [
        pd.DataFrame(
            {
                "design": design,
                "seed": seed,
                "folds": folds,
                "repeat": repeat,
                "row": sample.row,
                "fold": fold,
            }
        )
        for (design, seed, folds), assignment in assignments.items()
        for repeat, fold in enumerate(np.load(assignment), 1)
    ]
    kinds = {
        "design": "str",
        "seed": "Int64",
        "folds": "str",
        "repeat": int,
        "row": int,
        "fold": int,
    }
    table = pd.concat([part.astype(kinds) for part in parts or [pd.DataFrame(columns=list(kinds))]])
    table.to_parquet(path, index=False)


def _rows(found: Predictions) -> pa.Table:
    outcome, repeats, lp = found.sample.outcome, len(found.lp), found.lp.ravel()
    columns: dict[str, np.ndarray] = {"row": np.tile(found.sample.row[found.rows], repeats)}
    if found.fold is not None:
        columns["repeat"] = np.repeat(np.arange(1, repeats + 1), len(found.rows))
        columns["fold"] = found.fold.ravel()
    for name, values in zip(("observed", "time"), outcome.columns(found.y).values(), strict=False):
        columns[name] = np.tile(values, repeats)
    if outcome.horizon:
        columns["horizon"] = np.full(len(lp), outcome.horizon)
    return pa.table(columns | {"prediction": outcome.link.mean(lp), "linear_predictor": lp})


def write_predictions(
    folder: Path, predicted: list[Predicted], samples: Mapping[str, Sample]
) -> None:
    """One file a model and design. `row` counts the data rows of the input file from 1."""
    for gathered in with_updates(predicted, samples):
        if not (key := gathered.key).held_out:
            continue
        draws = {"seed": key.seed, "folds": key.folds}
        name = file_name(
            key.design, key.cohort, *(f"{k}{v}" for k, v in draws.items() if isinstance(v, int))
        )
        (own := folder / short_name(key.model)).mkdir(parents=True, exist_ok=True)
        csv.write_csv(pa.concat_tables(map(_rows, gathered.by_horizon())), own / f"{name}.csv")
