"""Measure each design's bias and each interval's coverage, where the truth is known.

python benchmarks/honesty.py [--tuning] [--sets N] [SCENARIO ...]

The truth is the performance, in a large population, of the final model. The validation part of a
split is scored as a cohort is, and so is not simulated apart.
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
from dataclasses import replace
from functools import cache, partial
from multiprocessing import Pool

import numpy as np

from heldout.config.models import (
    BackwardSpec,
    ModelSpec,
    PenalisedSpec,
    RegressionSpec,
    ScoreSpec,
    TreesSpec,
)
from heldout.config.spec import Calibration, Key, Resampling
from heldout.learners import learner_for
from heldout.measures import measures_of
from heldout.model.fitted import Model
from heldout.model.forecast import Forecast
from heldout.outcomes.risk import Risk
from heldout.sample import Sample
from heldout.scoring.decisions import at_threshold
from heldout.scoring.lowess import Smooth, bin_starts
from heldout.streams import Purpose
from heldout.validate.assign import assign
from heldout.validate.bootstrap import run_replicates
from heldout.validate.calibrate import curve_tables, groups, use_tables
from heldout.validate.compare import comparisons
from heldout.validate.folds import predict_folds
from heldout.validate.headline import headline
from heldout.validate.optimism import corrected_performance
from heldout.validate.performance import Performance, performance
from heldout.validate.predictions import Predictions
from scenarios import PUBLISHED, TUNING, Scenario, draw

POPULATION = 100_000
SHOWN = ("auc", "auc_fold_mean", "brier", "scaled_brier", "log_loss", "oe_ratio", "rmse", "mae")
SHOWN += ("r2", "calibration_intercept", "calibration_slope", "c_harrell", "c_uno")
RATES = ("sensitivity", "specificity", "ppv", "npv")
Outcome = tuple[str, str, float, float, float, float]


@cache
def population(scenario: Scenario, shift: float) -> Sample:
    return draw(replace(scenario, patients=POPULATION, controls=1), np.random.default_rng(0), shift)


class Truth:
    def __init__(self, model: Model, scenario: Scenario, shift: float = 0.0) -> None:
        sample = population(scenario, shift)
        outcome = sample.outcome.at(sample.outcome.horizons[0])
        lp = model.pruned().forecast(sample.table, sample.n).at(outcome.horizon)
        self.scored = scored = outcome.score(lp, sample.observed)
        shown = (m for m in measures_of(outcome.kind) if m.name in SHOWN and not m.needs_folds)
        self.values = {name: m.value(scored) for m in shown for name in (m.name, m.within_folds)}
        self.curve = Smooth.of(scored.ranked, scored.known, bin_starts(scored.ranked, 400))

    def between(self, low: float, high: float) -> float:
        """The mean outcome of those whose predictions lie in a range, closed on the right."""
        rows = slice(*np.searchsorted(self.scored.ranked.prediction, [low + 1e-12, high + 1e-12]))
        observed = self.scored.as_observed.y[rows]
        return float(observed.mean()) if len(observed) else np.nan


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
    predicted = full.sample.outcome.link.mean(full.with_ties_kept().lp)
    cuts = np.quantile(predicted, [0.25, 0.5, 0.75])
    if full.ranks_as is not None:  # between two values of a score, so that both sides agree
        cuts = np.unique([(cut + predicted[predicted > cut].min()) / 2 for cut in cuts])
    edges = [-np.inf, *cuts, np.inf]
    for row in groups(full, Calibration(cuts=edges[1:-1])).to_dict("records"):
        true = truth.between(*edges[row["group"] - 1 :][:2])
        yield design, "calibration groups", row["observed"], true, row["lower"], row["upper"]
    if isinstance(full.sample.outcome, Risk):
        threshold = truth.scored.mean
        (row,) = use_tables(full, [threshold])["net_benefit"].to_dict("records")
        true = at_threshold(truth.scored, threshold)
        yield design, "net_benefit", row["estimate"], true["estimate"], row["lower"], row["upper"]
        for rate in RATES:
            yield design, rate, row[rate], true[rate], row[f"{rate}_lower"], row[f"{rate}_upper"]


def specs(scenario: Scenario) -> list[ModelSpec]:
    """A model of three predictors, the model of all, and the rivals."""
    impute = scenario.missing > 0
    full = {
        "regression": RegressionSpec("1", ".", impute=impute),
        "lasso": PenalisedSpec("1", ".", [1.0]),
        "multiple": RegressionSpec("1", ".", impute=True, imputations=20),
        "keep": PenalisedSpec("1", ". - x0 + offset(0.6 * x0)", [1.0], keep=["x1"]),
        "backward": BackwardSpec("1", "."),
        "trees": TreesSpec("1", "."),
        "score": ScoreSpec("1", "points"),
    }[scenario.model]
    rivals = (
        RegressionSpec(str(j + 2), f"x{j} + x{j + scenario.rivals}") for j in range(scenario.rivals)
    )
    return [RegressionSpec("0", "x0 + x1 + x2", impute=impute), full, *rivals]


def one_data_set(scenario: Scenario, seed: int) -> list[Outcome]:
    rng = np.random.default_rng([2, seed])
    sample, cohort = draw(scenario, rng), draw(scenario, rng, shift=0.3)
    learners = [learner_for(sample, spec) for spec in specs(scenario)]

    horizon = sample.outcome.horizons[0]

    def scored(design: str, forecasts: list[Forecast], on: Sample) -> list[Predictions]:
        return [
            Predictions(Key(str(i), design), on.at(horizon), np.arange(on.n), own.at(horizon)[None])
            for i, own in enumerate(forecasts)
        ]

    kept = (learner_for(sample, spec, final=True) for spec in specs(scenario))
    finals = [own.develop_one(np.ones(sample.n), (seed, Purpose.FULL_FIT)) for own in kept]
    truths = [Truth(final.model, scenario) for final in finals[:2]]
    apparent = scored("apparent", [final.forecast for final in finals], sample)[1]
    found = list(judged("apparent", performance(apparent), truths[1].values))

    fold = assign(sample, Resampling("cv", 10, seed))
    models = [
        Predictions.of_folds(
            Key(own.spec.name, "cv", horizon=horizon),
            sample.at(horizon),
            predict_folds(own, fold, seed),
            fold,
        )
        for own in learners
    ]
    if scenario.model == "score":
        models[1] = replace(models[1], ranks_as=sample.table["points"].values)
    found += held_out(models[:2], truths)

    measured = {own.key: {row.metric: row for row in performance(own)} for own in models}
    first_screen = headline(models, measured, seed)["headline"]
    best = int(first_screen.model[0])
    truth = truths[best] if best < 2 else Truth(finals[best].model, scenario)
    found += judged("headline", list(first_screen.itertuples()), truth.values)

    if scenario.replicates:
        (replicates,) = run_replicates(learners[1], seed, scenario.replicates)
        corrected = corrected_performance(replicates, sample, learners[1].parameters)
        found += judged("bootstrap", corrected, truths[1].values)

    forecasts = [final.model.forecast(cohort.table, cohort.n) for final in finals[:2]]
    truths = [Truth(final.model, scenario, 0.3) for final in finals[:2]]
    return [*found, *held_out(scored("external", forecasts, cohort), truths)]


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
            for found in pool.imap(
                partial(one_data_set, scenarios[name]),
                range(min(args.sets, scenarios[name].most_sets)),
                5,
            ):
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
