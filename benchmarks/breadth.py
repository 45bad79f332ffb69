"""Time every feature through the whole workflow, on a small input and on a large one.

python benchmarks/breadth.py [FEATURE ...]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat
import rdata

from harness import ROOT, cohort, followed, snakemake, timed, write_csv

SIZES = ((700, 8), (40_000, 20))
ALL = {"m": {"formula": "."}}
Feature = Callable[[pd.DataFrame, Path], dict[str, Any]]


def plain(models: dict[str, Any] = ALL, **config: Any) -> Feature:
    def prepare(frame: pd.DataFrame, folder: Path) -> dict[str, Any]:
        write_csv(frame, folder / "data.csv")
        return {"models": models, **config}

    return prepare


def changed(change: Callable[[pd.DataFrame], pd.DataFrame], feature: Feature) -> Feature:
    return lambda frame, folder: feature(change(frame), folder)


def saved(name: str, write: Callable[[pd.DataFrame, Path], Any]) -> Feature:
    def prepare(frame: pd.DataFrame, folder: Path) -> dict[str, Any]:
        write(frame, folder / name)
        return {"models": ALL, "data": {"path": name}, "bootstrap": 0}

    return prepare


def external(frame: pd.DataFrame, folder: Path) -> dict[str, Any]:
    write_csv(frame[1::2], folder / "b.csv")
    return plain(external={"b": {"path": "b.csv"}})(frame[::2], folder)


def over_time(competing: bool) -> Feature:
    data = {"time": "time"} | ({"event": 1, "competing": [2]} if competing else {})
    return changed(
        lambda frame: followed(len(frame), frame.shape[1] - 1, 7, competing),
        plain(data=data, horizon=1826),
    )


def lost_when_ill(frame: pd.DataFrame) -> pd.DataFrame:
    """Patients with a high x1 leave the study sooner, so that censoring is modelled."""
    frame = followed(len(frame), frame.shape[1] - 1, 7)
    leaves = np.ceil(np.random.default_rng(0).exponential(2500 * np.exp(-frame.x1)))
    return frame.assign(
        y=frame.y.where(frame.time <= leaves, 0), time=frame.time.clip(None, leaves)
    )


def gaps(frame: pd.DataFrame) -> pd.DataFrame:
    holes = np.random.default_rng(0).random(frame.shape) < 0.05
    return frame.mask(holes).assign(y=frame.y)


def column(name: str, values: Callable[[Any], Any]) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda frame: frame.assign(**{name: values(frame.index)})


def tuned(penalty: str) -> dict[str, Any]:
    return {"m": {"formula": ".", "penalty": penalty}}


FEATURES: dict[str, Feature] = {
    "logistic": plain(),
    "linear": changed(
        lambda frame: frame.assign(y=frame.y + frame.x1.round(1) / 3 + frame.x2**2), plain()
    ),
    "factors": changed(
        column("g", lambda i: [f"level {k}" for k in i % 12]), plain({"m": {"formula": ". + g:x1"}})
    ),
    "firth": plain(tuned("firth")),
    "splines": plain({"m": {"formula": ". - x1 - x2 + rcs(x1, 5) + ns(x2, 4)"}}),
    "outlier rules": plain(data={"outliers": {"x1": {"iqr": 1.5}, "x2": {"z": 3}}}),
    "id": changed(column("who", lambda i: i // 3), plain(data={"id": "who"})),
    "imputation": changed(gaps, plain(data={"missing": "impute"})),
    "pick_best": plain(
        {"a": {"formula": "x1 + x2"}, "b": {"formula": "."}, "m": {"pick_best": ["a", "b"]}}
    ),
    "ridge, no bootstrap": plain(tuned("ridge"), bootstrap=0),
    "lasso, 100 replicates": plain(tuned("lasso"), bootstrap=100),
    "fixed lasso": plain({"m": {"formula": ".", "penalty": "lasso", "lambda": 0.005}}),
    "external cohort": external,
    "existing model": plain({"m": {"coefficients": {"Intercept": -1, "x1": 0.5}}}),
    "centres and subgroups": changed(
        column("site", lambda i: i % 10), plain(centre="site", subgroups=["site"])
    ),
    "five seeds": plain(seed=[1, 2, 3, 4, 5], bootstrap=0),
    "multiple imputation, 100 replicates": changed(
        gaps, plain(data={"missing": "multiple"}, bootstrap=100)
    ),
    "weights": changed(column("w", lambda i: 1 + i % 7 / 3), plain(data={"weights": "w"})),
    "offset": plain({"m": {"formula": ". - x1 + offset(x1 / 2)"}}),
    "lasso with keep, no bootstrap": plain(
        {"m": {"formula": ".", "penalty": "lasso", "keep": ["x1"]}}, bootstrap=0
    ),
    "backward, 100 replicates": plain({"m": {"formula": ".", "select": "backward"}}, bootstrap=100),
    "trees": plain({"m": {"formula": ".", "learner": "trees"}}),
    "points score": changed(
        lambda f: f.assign(s=f.x1.round()), plain({"m": {"score": "s", "higher_is": "better"}})
    ),
    "Cox": over_time(competing=False),
    "Cox, competing events": over_time(competing=True),
    "Cox, dependent censoring": changed(lost_when_ill, plain(data={"time": "time"}, horizon=1826)),
    "csv": saved("d.csv", write_csv),
    "decimal commas": saved("d.csv", lambda f, p: f.to_csv(p, sep=";", decimal=",", index=False)),
    "excel": saved("d.xlsx", lambda f, p: f.to_excel(p, index=False)),
    "stata": saved("d.dta", lambda f, p: pyreadstat.write_dta(f, str(p))),
    "spss": saved("d.sav", lambda f, p: pyreadstat.write_sav(f, str(p))),
    "sas": saved("d.xpt", lambda f, p: pyreadstat.write_xport(f, str(p))),
    "r": saved("d.rds", lambda f, p: rdata.write_rds(p, f.astype(float))),
    "parquet": saved("d.parquet", lambda f, p: f.to_parquet(p)),
}
COMMANDS = {
    "heldout init": ["init", "data.csv", "--outcome", "y"],
    "heldout predict": ["predict", "results/run/models/m.json", "data.csv", "--output", "p.csv"],
}


def seconds(name: str, rows: int, columns: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder, feature = Path(scratch), FEATURES.get(name, plain(bootstrap=0))
        timing = snakemake(folder, feature(cohort(rows, columns, seed=7), folder))
        if name in COMMANDS:
            command = [sys.executable, "-m", "heldout", *COMMANDS[name]]
            timing = timed(command, folder, PYTHONPATH=str(ROOT / "scripts"))
        return timing.seconds


if __name__ == "__main__":
    print(f"| Feature | {' | '.join(f'{n:,} × {p}' for n, p in SIZES)} |\n|---|---|---|")
    for name in sys.argv[1:] or [*FEATURES, *COMMANDS]:
        times = (f"{seconds(name, *size):.1f} s" for size in SIZES)
        print(f"| {name} | {' | '.join(times)} |", flush=True)
