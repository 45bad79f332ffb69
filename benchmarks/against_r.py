"""Time the whole workflow beside R doing the same job on two cores, and compare the answers.

python benchmarks/against_r.py [--rscript PATH] [--seed N] [--runs N] [WORKLOAD ...]
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from harness import ROOT, cohort, followed, gappy, snakemake, table, timed, write_csv


@dataclass(frozen=True)
class Workload:
    shape: tuple[int, int] | None
    config: dict[str, Any]
    peer: list[str]
    # How far each design's AUC may be from R's, whose replicates and inner folds differ.
    tolerances: dict[str, float]
    metric: str = "auc"
    make: Callable[[int, int, int], pd.DataFrame] = cohort


def _tuned(repeats: int, **penalty: Any) -> dict[str, Any]:
    return {"models": {"m": {"formula": ".", **penalty}}, "repeats": repeats, "bootstrap": 0}


_WCGS = {"data": {"outcome": "chd69", "exclude": ["chol >= 645"]}, "split": 0.5}
# No event is later than the horizon, so that C is over all follow-up, as R's is.
_TIMED = {"data": {"time": "time", "censor_at": 3000}, "horizon": 3000}
WORKLOADS = {
    "small": Workload(
        None,
        _WCGS | {"models": {"m": {"formula": "age + chol + sbp + bmi + smoke"}}},
        ["small"],
        {"cv": 1e-6, "bootstrap": 0.003},
    ),
    "bootstrap": Workload(
        (80_000, 24), {"models": {"m": {"formula": "."}}}, ["bootstrap"], {"bootstrap": 5e-4}
    ),
    "tall": Workload(
        (6_000, 160),
        _tuned(5, penalty="elastic_net", alpha=0.5),
        ["tuned", "0.5", "5"],
        {"cv": 0.002},
    ),
    "wide": Workload(
        (150, 6_000),
        _tuned(10, penalty="lasso"),
        ["tuned", "1", "10"],
        {"cv": 0.03},
        make=partial(cohort, strength=3),
    ),
    "cox": Workload(
        (80_000, 24),
        _TIMED | {"models": {"m": {"formula": "."}}},
        ["cox"],
        {"bootstrap": 5e-4},
        "c_harrell",
        followed,
    ),
    "cox_lasso": Workload(
        (3_000, 100),
        _TIMED | _tuned(5, penalty="lasso"),
        ["tuned", "1", "5"],
        {"cv": 0.004},
        "c_harrell",
        followed,
    ),
    "imputed": Workload(
        (30_000, 15),
        {"data": {"missing": "multiple"}, "models": {"m": {"formula": "."}}, "bootstrap": 0},
        ["imputed"],
        {"cv": 0.003},
        make=gappy,
    ),
}


def compare(name: str, rscript: Path, seed: int, runs: int, folder: Path) -> bool:
    work = WORKLOADS[name]
    if work.shape:
        write_csv(work.make(*work.shape, seed), folder / "data.csv")
    else:
        shutil.copyfile(ROOT / "data" / "wcgs.csv", folder / "data.csv")
    command = [str(rscript), str(ROOT / "benchmarks" / "peers" / "peer.R"), *work.peer]
    # R's two workers fill both cores, so more BLAS threads would only get in their way.
    for_r = {
        "OPENBLAS_NUM_THREADS": "1",
        "PATH": f"{rscript.parent}{os.pathsep}{os.environ['PATH']}",
    }
    snakemake(folder, work.config)  # fills the caches of bytecode, fonts and Numba
    pairs = [(snakemake(folder, work.config), timed(command, folder, **for_r)) for _ in range(runs)]
    ours, theirs = (statistics.median(t.seconds for t in side) for side in zip(*pairs, strict=True))
    expected = {
        k: float(v) for k, v in map(str.split, (folder / "answer.txt").read_text().splitlines())
    }
    found = {
        r["design"]: float(r["estimate"])
        for r in table(folder, "performance")
        if r["metric"] == work.metric
    }
    agree = all(abs(found[d] - expected[d]) <= most for d, most in work.tolerances.items())
    answers = [f"{d} {work.metric} {found[d]:.4f}, R {expected[d]:.4f}" for d in work.tolerances]
    if "path" in expected:
        steps = len(table(folder, "tuning"))
        agree &= steps >= expected["path"]
        answers.append(f"{steps} values of λ, R {expected['path']:.0f}")
    memory = f"{pairs[0][0].peak_mb:.0f} MB, R {pairs[0][1].peak_mb:.0f} MB"
    verdict = "" if agree else " DISAGREE"
    times = f"{theirs:.1f} s | {ours:.1f} s | {theirs / ours:.1f}"
    print(f"| {name} | {times} | {memory} | {'; '.join(answers)}{verdict} |", flush=True)
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rscript", type=Path, default=shutil.which("Rscript"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()
    if args.rscript is None:
        parser.error("Rscript is not on PATH. Name it with --rscript.")
    print("| Workload | R | heldout | Ratio | Peak memory | Answers |\n|---|---|---|---|---|---|")
    agreed = []
    for name in args.workloads:
        with tempfile.TemporaryDirectory() as folder:
            agreed.append(compare(name, args.rscript, args.seed, args.runs, Path(folder)))
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
