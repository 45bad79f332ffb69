"""How often the verdicts on calibration are wrong: python benchmarks/verdicts.py [--sets 1000]."""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from collections.abc import Callable
from functools import partial
from multiprocessing import Pool

import numpy as np

from heldout.arrays import Floats, Responses, expit
from heldout.config.models import RegressionSpec
from heldout.config.spec import Key, Resampling
from heldout.learners import learner_for
from heldout.outcomes import Outcome
from heldout.outcomes.binary import Binary
from heldout.outcomes.continuous import Continuous
from heldout.outcomes.survival import Survival
from heldout.sample import Sample
from heldout.solvers.families import LOG_HAZARD, LOGISTIC, RowFamily
from heldout.table import Column
from heldout.tables import Tables, key_columns
from heldout.validate.assign import assign
from heldout.validate.folds import predict_folds
from heldout.validate.performance import performance
from heldout.validate.pool import performance_tables
from heldout.validate.predictions import Predictions
from heldout.validate.verdicts import judge

SPEC = RegressionSpec("m", ".")
SIZES = (150, 500, 2000, 8000)
Truth = Callable[[Floats], Floats]


def bent(lp: Floats) -> Floats:
    return lp + 0.2 * ((lp + 1.6) ** 2 - 1.4)


def flattened(lp: Floats) -> Floats:
    return 0.7 * (lp + 1.6) - 1.6


def lowered(link: RowFamily, lp: Floats) -> Floats:
    return link.link(0.75 * link.mean(lp))


# The outcome; the true linear predictor; the aspect at fault; cohorts; subgroups.
SCENARIOS: dict[str, tuple[str, Truth, str, int, int]] = {
    "True model": ("binary", np.asarray, "", 1, 0),
    "True model, 19 cohorts": ("binary", np.asarray, "", 19, 0),
    "True model, 8 subgroups": ("binary", np.asarray, "", 1, 8),
    "True model, continuous with uneven, skewed errors": ("continuous", np.asarray, "", 1, 0),
    "True model, censored": ("censored", np.asarray, "", 1, 0),
    "True model, competing risks": ("competing", np.asarray, "", 1, 0),
    "O:E 0.75": ("binary", partial(lowered, LOGISTIC), "level", 1, 0),
    "O:E 0.75, censored": ("censored", partial(lowered, LOG_HAZARD), "level", 1, 0),
    "Slope 0.7": ("binary", flattened, "slope", 1, 0),
    "Slope 0.7, censored": ("censored", flattened, "slope", 1, 0),
    "Slope 0.7, competing risks": ("competing", flattened, "slope", 1, 0),
    "A bend": ("binary", bent, "shape", 1, 0),
    "A bend, continuous": ("continuous", bent, "shape", 1, 0),
    "A bend, censored": ("censored", bent, "shape", 1, 0),
}


def outcomes(
    kind: str, lp: Floats, true: Floats, rng: np.random.Generator
) -> tuple[Responses, Outcome]:
    n = len(lp)
    if kind == "binary":
        return 1.0 * (rng.random(n) < expit(true)), Binary("y", "", "1", "0")
    if kind == "continuous":
        errors = (rng.gamma(4, size=n) - 4) / 2 * np.exp(0.25 * (lp + 1.6))
        return true + errors, Continuous("y", "")
    # Only those who would not have the event by the horizon, 1, can have a competing one before it.
    event = rng.exponential(np.exp(-true))
    other = np.where((event > 1) & (kind == "competing"), rng.exponential(2, n), np.inf)
    times = [rng.uniform(0, 2.5, n), event, other]
    outcome = Survival("y", "", "1", ["2"], ["0"], "t", horizons=(1.0,), horizon=1.0)
    columns = {"y": Column(1.0 * np.argmin(times, axis=0)), "t": Column(np.min(times, axis=0))}
    return outcome.response(columns, str), outcome


def one_sample(name: str, n: int, seed: int) -> tuple[bool, bool]:
    """Whether any verdict, or that on the faulty aspect, is off; and whether all are good."""
    kind, truth, aspect, cohorts, groups = SCENARIOS[name]
    rng, tables, rows = np.random.default_rng([n, seed]), Tables(), np.arange(n)
    for cohort in range(cohorts):
        lp = rng.normal(-1.6, 1.2, n)
        y, outcome = outcomes(kind, lp, truth(lp), rng)
        sample = Sample({"g": Column(1.0 * (rows % (groups or 1)))}, y, outcome, rows, None, ())
        given = Predictions(Key("m", "external", str(cohort)), sample, rows, lp[None])
        own = performance_tables(given, performance(given), ["g"] if groups else [], None, 5)
        tables.include(own, **key_columns(given.key))
    judge(tables)
    whole = tables["verdicts"]
    verdicts = whole.verdict[whole.aspect == aspect] if aspect else whole.verdict
    parts = tables["part_verdicts"].get("verdict", [])
    return "off" in {*verdicts, *parts}, set(verdicts) == {"good"}


def cross_validated(levels: int, n: int, seed: int) -> tuple[bool, bool]:
    """A model of the right form: one predictor with few values, or one number among noise."""
    rng, rows = np.random.default_rng([n, seed]), np.arange(n)
    x = rng.normal(size=(4, n)) * (1 if levels > 3 else 0) + rng.integers(0, levels, (4, n))
    y = 1.0 * (rng.random(n) < expit(-1.2 + 0.5 * (x[0] - x[0].mean()) / x[0].std()))
    table = {f"x{j}": Column(x[j]) for j in range(4 if levels > 3 else 1)}
    sample = Sample(table, y, Binary("y", "", "1", "0"), rows, None, tuple(table))
    fold, learner = assign(sample, Resampling("cv", 10, seed)), learner_for(sample, SPEC)
    given, tables = (
        Predictions.of_folds(Key("m", "cv"), sample, predict_folds(learner, fold, seed), fold),
        Tables(),
    )
    own = performance_tables(given, performance(given), [], None, 5)
    tables.include(own, **key_columns(given.key))
    judge(tables)
    verdicts = set(tables["verdicts"].verdict)
    return "off" in verdicts, verdicts == {"good"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    sets = parser.parse_args().sets
    print(f"| Predictions | {' | '.join(f'n = {n:,}' for n in SIZES)} |\n{'|---' * 5}|")
    runs = {name: partial(one_sample, name) for name in SCENARIOS}
    for levels, name in ((2, "a yes/no predictor"), (3, "a score of 0 to 2"), (9, "four numbers")):
        runs[f"Right form, cross-validated: {name}"] = partial(cross_validated, levels)
    with Pool() as pool:
        for name, simulate in runs.items():
            cells = []
            for n in SIZES:
                off, good = np.mean(pool.map(partial(simulate, n), range(sets)), axis=0)
                cells.append(f"{off:.1%} / {good:.1%}")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
