"""Make data, and time whole processes from a clean folder."""

import csv
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from pyarrow import csv as arrow_csv

ROOT = Path(__file__).resolve().parents[1]
# Both sides get their compiled bytecode, and the BLAS kernel that suits the processor.
_UNSET = ("PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENVIRONMENT = {key: value for key, value in os.environ.items() if key not in _UNSET}


@dataclass(frozen=True)
class Timing:
    seconds: float
    # Of the largest single process.
    peak_mb: float


def cohort(
    rows: int, columns: int, seed: int, binary: bool = True, strength: float = 1
) -> pd.DataFrame:
    """Predictors that share a factor and resemble their neighbours. Ten of them matter."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    for j in range(1, columns):
        x[j] = 0.5 * x[j - 1] + 0.75**0.5 * x[j]
    x = (0.8**0.5 * x + 0.2**0.5 * rng.normal(size=rows)).round(4)
    active = rng.choice(columns, min(10, columns), replace=False)
    lp = -1 + strength * np.resize([0.8, -0.6, 0.5, -0.4, 0.3], len(active)) @ x[active]
    y = (
        (rng.logistic(size=rows) < lp).astype(int)
        if binary
        else (lp + rng.normal(size=rows)).round(4)
    )
    return pd.DataFrame({"y": y} | {f"x{j + 1}": x[j] for j in range(columns)})


def followed(rows: int, columns: int, seed: int, competing: bool = False) -> pd.DataFrame:
    """With days of follow-up in `time`. About three in ten have the event."""
    frame, rng = cohort(rows, columns, seed, binary=False), np.random.default_rng([seed, 1])
    times = [rng.uniform(300, 3650, rows), rng.exponential(3000 * np.exp(-0.6 * frame.y))]
    if competing:
        times.append(rng.exponential(8000 * np.exp(-0.5 * frame.x1)))
    return frame.assign(y=np.argmin(times, axis=0), time=np.ceil(np.min(times, axis=0)))


def gappy(rows: int, columns: int, seed: int) -> pd.DataFrame:
    """Five predictors each lack 15% of their values."""
    frame, rng = cohort(rows, columns, seed), np.random.default_rng([seed, 2])
    return frame.assign(
        **{name: frame[name].mask(rng.random(rows) < 0.15) for name in frame.columns[1:6]}
    )


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    arrow_csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)


def timed(command: list[str], folder: Path, **environment: str) -> Timing:
    """GNU time starts the command, so that this process's own memory is not counted."""
    start, measured = time.perf_counter(), ["time", "-f", "%M", "-o", "peak.txt", *command]
    run = subprocess.run(
        measured,
        cwd=folder,
        env=ENVIRONMENT | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if run.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{run.stderr[-3000:]}")
    return Timing(seconds, int((folder / "peak.txt").read_text()) / 1024)


def snakemake(
    folder: Path, config: dict[str, Any], clean: bool = True, **environment: str
) -> Timing:
    base = {"name": "run", "data": {"path": "data.csv", "outcome": "y"} | config.get("data", {})}
    (folder / "config.yaml").write_text(yaml.safe_dump(config | base, sort_keys=False))
    for old in ("results", ".snakemake") if clean else ():
        shutil.rmtree(folder / old, ignore_errors=True)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    return timed([*command, "--cores", "2", "--configfile", "config.yaml"], folder, **environment)


def table(folder: Path, name: str) -> list[dict[str, str]]:
    with (folder / "results" / "run" / "tables" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))
