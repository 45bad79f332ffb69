"""Write the results that other programs read: tables, models, folds and held-out predictions."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from heldout.config.jobs import Predicted
from heldout.files import short_name
from heldout.report.results import Results, file_name
from heldout.sample import Sample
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
