"""Measure each design's bias and each interval's coverage, where the truth is known.

python benchmarks/honesty.py [--tuning] [--sets N] [SCENARIO ...]

The truth is the performance, in a large population, of the model that the design speaks for: the
final model or, for a split, the model from its development part.
"""

import os
import sys
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing import Pool

import numpy as np

from heldout.arrays import Floats, expit
from heldout.config.models import ModelSpec, PenalisedSpec, RegressionSpec
from heldout.config.spec import Key, Resampling
from heldout.learners import learner_for
from heldout.measures import measures_of
from heldout.model.fitted import Model
from heldout.outcomes.binary import Binary
from heldout.outcomes.continuous import Continuous
from heldout.sample import Sample
from heldout.scoring.decisions import at_threshold
from heldout.scoring.lowess import Smooth, bin_starts
from heldout.scoring.scored import Scored
from heldout.streams import Purpose
from heldout.table import Column
from heldout.validate.assign import assign
from heldout.validate.bootstrap import run_replicates
from heldout.validate.calibrate import curve_tables, use_tables
from heldout.validate.compare import comparisons
from heldout.validate.folds import predict_folds
from heldout.validate.headline import headline
from heldout.validate.optimism import corrected_performance
from heldout.validate.performance import Performance, performance
from heldout.validate.predictions import Predictions

POPULATION = 100_000
EFFECTS = np.array([0.7, -0.5, 0.4, 0.3, -0.3])
SHOWN = ("auc", "auc_fold_mean", "brier", "scaled_brier", "log_loss", "oe_ratio", "rmse", "mae")
SHOWN += ("r2", "calibration_intercept", "calibration_slope")
RATES = ("sensitivity", "specificity", "ppv", "npv")
Outcome = tuple[str, str, float, float, float, float]


@dataclass(frozen=True)
class Scenario:
    patients: int
    predictors: int = 10
    rows_each: int = 1
    binary: bool = True
    lasso: bool = False
    # The mean linear predictor, and what the effects are multiplied by.
    centre: float = -1.65
    strength: float = 1.0
    # The coefficient of a square that no model has, and the share of values that are missing.
    bend: float = 0.0
    missing: float = 0.0
    # Further models, of two predictors each, that compete for the headline.
    rivals: int = 0
    replicates: int = 128


# Rules for intervals are chosen on these. A fifth of the rows have the event.
TUNING = {
    "50 events": Scenario(250),
    "100 events": Scenario(500),
    "400 events": Scenario(2000),
    "100 events, 30 predictors": Scenario(500, 30),
    "100 events, 30 predictors, lasso": Scenario(500, 30, lasso=True, replicates=32),
    "300 events, 3 rows a patient": Scenario(500, rows_each=3),
    "linear, n = 100": Scenario(100, binary=False),
    "linear, n = 400": Scenario(400, binary=False),
}
# Coverage is published from these, so they must not guide a rule. Each has 100 events or more.
PUBLISHED = {
    "imputation": Scenario(600, 8, missing=0.15, replicates=64),
    "wrong shape": Scenario(800, 6, bend=0.4, centre=-2),
    "rare outcome": Scenario(4000, 8, centre=-4, replicates=64),
    "competing weak models": Scenario(
        400, 24, centre=-0.7, strength=0.25, rivals=12, replicates=64
    ),
    "linear, wrong shape": Scenario(250, 12, binary=False, bend=0.4),
    "more predictors than patients": Scenario(220, 250, lasso=True, centre=0, replicates=0),
}


def draw(scenario: Scenario, rng: np.random.Generator, shift: float = 0.0) -> Sample:
    """Correlated predictors, of which five matter. A patient's rows resemble each other."""
    who = np.repeat(np.arange(scenario.patients), scenario.rows_each)

    def normal(count: int) -> Floats:
        own = rng.normal(size=(count, scenario.patients))[:, who]
        return 0.8**0.5 * own + 0.2**0.5 * rng.normal(size=(count, len(who)))

    x = 0.8**0.5 * normal(scenario.predictors) + 0.2**0.5 * normal(1)
    lp = scenario.centre + shift + scenario.strength * EFFECTS @ x[:5] + scenario.bend * x[0] ** 2
    if scenario.rows_each > 1:
        lp += 1.2 * normal(1)[0] - 0.35
    if scenario.binary:
        y, outcome = 1.0 * (rng.random(len(lp)) < expit(lp)), Binary("y", "", "1", "0")
    else:
        y, outcome = lp + rng.normal(size=len(lp)), Continuous("y", "")
    if scenario.missing:
        x[:4][rng.random(x[:4].shape) < scenario.missing] = np.nan
    table = {f"x{j}": Column(values) for j, values in enumerate(x)}
    return Sample(table, y, outcome, who, who if scenario.rows_each > 1 else None, tuple(table))


@cache
def population(scenario: Scenario, shift: float) -> Sample:
    return draw(replace(scenario, patients=POPULATION), np.random.default_rng(0), shift)


class Truth:
    def __init__(self, model: Model, scenario: Scenario, shift: float = 0.0) -> None:
        sample = population(scenario, shift)
        lp, ones = model.pruned().linear_predictor(sample.table, sample.n), np.ones(sample.n)
        self.ranked = sample.outcome.rank(lp, sample.y)
        scored = Scored(self.ranked, ones)
        shown = (m for m in measures_of(sample.outcome.kind) if m.name in SHOWN)
        self.values = {m.name: m.value(scored) for m in shown if not m.needs_folds}
        self.curve = Smooth.of(self.ranked, ones, bin_starts(self.ranked, 400))
        if scenario.binary:
            self.values["auc_fold_mean"] = self.values["auc"]


def judged(design: str, rows: list[Performance], truth: dict[str, float]) -> Iterator[Outcome]:
    for row in rows:
        if row.metric in SHOWN:
            yield design, row.metric, row.estimate, truth[row.metric], row.lower, row.upper


def held_out(scored: list[Predictions], truths: list[Truth]) -> Iterator[Outcome]:
    """The first of each pair is a model with three predictors, for the comparison."""
    (_, full), (small_truth, truth) = scored, truths
    design = full.key.design
    yield from judged(design, performance(full), truth.values)
    for row in comparisons(scored)["comparisons"].to_dict("records"):
        true = truth.values[row["metric"]] - small_truth.values[row["metric"]]
        yield (
            design,
            f"difference in {row['metric']}",
            row["difference"],
            true,
            row["lower"],
            row["upper"],
        )
    for point in curve_tables(full)["calibration_curve"][4::10].to_dict("records"):
        true = truth.curve(np.array([point["predicted"]]))[0]
        yield design, "calibration curve", point["observed"], true, point["lower"], point["upper"]
    if isinstance(full.sample.outcome, Binary):
        threshold = float(truth.ranked.y.mean())
        (row,) = use_tables(full, [threshold])["net_benefit"].to_dict("records")
        true = at_threshold(truth.ranked, None, threshold)
        yield design, "net_benefit", row["estimate"], true["estimate"], row["lower"], row["upper"]
        for rate in RATES:
            yield design, rate, row[rate], true[rate], row[f"{rate}_lower"], row[f"{rate}_upper"]


def specs(scenario: Scenario) -> list[ModelSpec]:
    """A model of three predictors, the model of all, and the rivals."""
    impute = scenario.missing > 0
    full = (
        PenalisedSpec("1", ".", [1.0])
        if scenario.lasso
        else RegressionSpec("1", ".", impute=impute)
    )
    rivals = (RegressionSpec(str(j + 2), f"x{j} + x{j + 12}") for j in range(scenario.rivals))
    return [RegressionSpec("0", "x0 + x1 + x2", impute=impute), full, *rivals]


def one_data_set(scenario: Scenario, seed: int) -> list[Outcome]:
    rng = np.random.default_rng([1, seed])
    sample, cohort = draw(scenario, rng), draw(scenario, rng, shift=0.3)
    learners, rows = [learner_for(sample, spec) for spec in specs(scenario)], np.arange(sample.n)

    def scored(design: str, lps: list[Floats], on: Sample) -> list[Predictions]:
        return [Predictions(Key(str(i), design), on, rows, lp[None]) for i, lp in enumerate(lps)]

    finals = [own.develop_one(np.ones(sample.n), (seed, Purpose.FULL_FIT)) for own in learners]
    truths = [Truth(final.model, scenario) for final in finals[:2]]
    apparent = scored("apparent", [final.lp for final in finals], sample)[1]
    found = list(judged("apparent", performance(apparent), truths[1].values))

    fold = assign(sample, Resampling("cv", 10, seed))
    models = [
        Predictions.of_folds(Key(own.spec.name, "cv"), sample, predict_folds(own, fold, seed), fold)
        for own in learners
    ]
    found += held_out(models[:2], truths)

    measured = {own.key: {row.metric: row for row in performance(own)} for own in models}
    first_screen = headline(models, measured, seed)["headline"]
    best = int(first_screen.model[0])
    truth = truths[best] if best < 2 else Truth(finals[best].model, scenario)
    found += judged("headline", list(first_screen.itertuples()), truth.values)

    if scenario.replicates:
        replicates = run_replicates(learners[1], seed, scenario.replicates)
        corrected = corrected_performance(replicates, sample, scenario.predictors)
        found += judged("bootstrap", corrected, truths[1].values)

    validation = assign(sample, Resampling("split", 0.5, seed))[0] == 1
    halves = [own.develop_one(1.0 - validation, (seed, Purpose.SPLIT)) for own in learners[:2]]
    wholes = scored("split", [half.lp for half in halves], sample)
    parts = [whole.among(validation) for whole in wholes]
    found += held_out(parts, [Truth(half.model, scenario) for half in halves])

    lps = [final.model.linear_predictor(cohort.table, cohort.n) for final in finals[:2]]
    truths = [Truth(final.model, scenario, 0.3) for final in finals[:2]]
    return [*found, *held_out(scored("external", lps, cohort), truths)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*")
    parser.add_argument(
        "--tuning", action="store_true", help="use the scenarios for choosing rules"
    )
    parser.add_argument("--sets", type=int, default=400)
    args = parser.parse_args()
    scenarios, table = (
        TUNING if args.tuning else PUBLISHED,
        csv.writer(sys.stdout, lineterminator="\n"),
    )
    table.writerow(["scenario", "design", "measure", "bias", "coverage"])
    for name in args.scenarios or scenarios:
        outcomes = defaultdict(list)
        with Pool() as pool:
            for found in pool.imap(partial(one_data_set, scenarios[name]), range(args.sets), 5):
                for design, metric, *numbers in found:
                    outcomes[design, metric].append(numbers)
        for key, numbers in outcomes.items():
            estimate, truth, lower, upper = np.array(numbers, float).T
            covered = ((lower <= truth) & (truth <= upper))[~np.isnan(lower + truth)]
            coverage = f"{covered.mean():.3f}" if len(covered) > len(truth) / 10 else ""
            table.writerow([name, *key, f"{np.nanmean(estimate - truth):.4f}", coverage])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
