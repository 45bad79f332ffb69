"""Time a million rows, growth with size, reruns, and the first run after an install.

python benchmarks/scale.py
"""

import sys
import tempfile
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from harness import Timing, cohort, gappy, snakemake, timed, write_csv

MODEL: dict[str, Any] = {"models": {"m": {"formula": "."}}}


def show(name: str, timing: Timing) -> None:
    print(f"| {name} | {timing.seconds:.1f} s | {timing.peak_mb:,.0f} MB |", flush=True)


def ratios(folder: Path) -> None:
    """What more models, splines and imputation add."""
    write_csv(cohort(250, 8, seed=3), folder / "data.csv")
    pairs = combinations(range(2, 9), 2)
    models = {f"m{a}{b}": {"formula": f"x1 + x{a} + x{b}"} for a, b in islice(pairs, 15)}
    snakemake(folder, MODEL)  # fills the caches
    show("one small model on 250 rows", snakemake(folder, {"models": {"m": models["m23"]}}))
    show("15 such models", snakemake(folder, {"models": models}))
    curves = " ".join(f"- x{j} + rcs(x{j}, 4)" for j in range(1, 7))
    splines = {"models": {"m": {"formula": f". {curves}"}}}
    write_csv(cohort(60_000, 20, seed=3), folder / "data.csv")
    show("60,000 × 20, 10 folds, 500 replicates", snakemake(folder, MODEL))
    show("the same with six splines", snakemake(folder, splines))
    write_csv(gappy(60_000, 20, seed=3), folder / "data.csv")
    imputing = splines | {"data": {"missing": "impute"}}
    show("the same with six splines, imputing five columns", snakemake(folder, imputing))


def main(folder: Path) -> None:
    print("| Run | Time | Peak memory |\n|---|---|---|")
    ratios(folder)
    base = MODEL | {"bootstrap": 200}
    write_csv(cohort(100_000, 50, seed=3), folder / "data.csv")
    show("100,000 × 50, 10 folds, 200 replicates", snakemake(folder, base))
    show("the same with 2,000 replicates", snakemake(folder, base | {"bootstrap": 2000}))
    show("the same with 100 folds", snakemake(folder, base | {"folds": 100}))
    write_csv(cohort(1_000_000, 50, seed=3), folder / "data.csv")
    large = snakemake(folder, base)
    size = (folder / "results" / "run" / "report.html").stat().st_size / 1e6
    show(f"the same with 1,000,000 rows (the report has {size:.1f} MB)", large)
    snakemake(folder, base, clean=False)
    show("that run again, with nothing to do", snakemake(folder, base, clean=False))
    (folder / "Snakefile").write_text("rule nothing:\n    input: 'Snakefile'\n")
    show(
        "Snakemake's own start", timed([sys.executable, "-m", "snakemake", "--cores", "2"], folder)
    )

    write_csv(cohort(700, 8, seed=3), folder / "data.csv")
    lasso = {"models": {"m": {"formula": ".", "penalty": "lasso"}}, "bootstrap": 0}
    caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "fonts")}
    show("a small lasso, with no Numba or font cache", snakemake(folder, lasso, True, **caches))
    show("the same with both caches", snakemake(folder, lasso, True, **caches))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
