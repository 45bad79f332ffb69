"""Bootstrap replicates of the whole development procedure (Efron 1983; Harrell et al. 1996)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from heldout import store
from heldout.arrays import Floats
from heldout.config.jobs import Share
from heldout.config.spec import BOOTSTRAP_BLOCK
from heldout.learners import Developed, Learner, Notes
from heldout.measures import measures_of
from heldout.model.fitted import Model
from heldout.sample import Sample
from heldout.scoring.decisions import net_benefit
from heldout.scoring.lowess import Smooth, bin_starts, curve_points
from heldout.scoring.ranked import Ranked
from heldout.solvers.standardise import estimable, gram, standardise
from heldout.streams import Purpose, with_replacement
from heldout.validate.folds import Progress

_CURVE_BINS = 200
_PROBES = 400
_FEW_ROWS = 5000


@dataclass(frozen=True)
class Scores:
    """Of one model on one set of rows."""

    measures: Floats
    curve: Floats
    benefit: Floats


@dataclass(frozen=True)
class Replicate:
    # Its model's scores on the rows drawn, and on the original rows.
    training: Scores
    test: Scores
    notes: Notes
    # Its predictions for the probes, and their mean distance from the final model's over all rows.
    probes: Floats
    drift: float
    # For each cause, in the final model's columns, if the learner needs them.
    coefficients: Floats | None


@dataclass(frozen=True)
class Replicates:
    horizon: float | None
    # What the scores stand for: names of measures, predictions, and thresholds.
    metrics: list[str]
    points: Floats
    thresholds: Floats
    # The final model's scores, and its predictions for the probes.
    apparent: Scores
    probed: Floats
    each: list[Replicate]


def replicate_weights(sample: Sample, seed: int, number: int) -> Floats:
    """How often each row is drawn, when patients are drawn with replacement."""
    count = len(sample.unit_stratum)
    drawn = with_replacement((seed, Purpose.REPLICATE, number), count)
    times = np.bincount(drawn, minlength=count).astype(float)
    return times if sample.patient is None else times[sample.patient]


class _Scorer:
    """Of the replicates at one horizon. Under censoring, both curves go by its weights."""

    def __init__(self, sample: Sample, final: Developed, thresholds: Sequence[float]) -> None:
        self.outcome, self.rows = sample.outcome, sample.observed
        self.rank = sample.outcome.ranker(sample.y)
        self.measures = [m for m in measures_of(sample.outcome.kind) if m.corrected]
        ranked = self.rank(final.forecast.at(self.outcome.horizon))
        self.points, self.original = curve_points(ranked), ranked.unranked(ranked.prediction)
        self.thresholds = sample.outcome.decision_grid(sample.observed, thresholds)
        # Patients evenly spaced by their final prediction, to show how far a prediction moves.
        self.probes = ranked.order[((np.arange(_PROBES) + 0.5) * sample.n / _PROBES).astype(int)]
        self.found = Replicates(
            horizon=self.outcome.horizon,
            metrics=[m.name for m in self.measures],
            points=self.points,
            thresholds=self.thresholds,
            apparent=self._scores(ranked)[0],
            probed=self.original[self.probes],
            each=[],
        )

    def _scores(self, ranked: Ranked, *weights: Floats) -> list[Scores]:
        """On the original rows, and then under each of the weights."""
        starts, scores = bin_starts(ranked, _CURVE_BINS), []
        sampling = None if self.rows.sampling is None else self.rows.weights[ranked.order]
        whole = self.rows.weights if sampling is None else sampling
        for own in (whole, *(w[ranked.order] * whole for w in weights)):
            scored, benefit = self.outcome.scored(ranked, own, sampling=sampling), self.thresholds
            values = np.array([measure.value(scored) for measure in self.measures])
            if len(self.thresholds):
                benefit = net_benefit(ranked, scored.known, self.thresholds)
            curve = Smooth.of(ranked, scored.known, starts)(self.points)
            scores.append(Scores(values, curve, benefit))
        return scores

    def add(self, fit: Developed, weights: Floats, coefficients: Floats | None) -> None:
        ranked = self.rank(fit.forecast.at(self.outcome.horizon))
        test, training = self._scores(ranked, weights)
        prediction = ranked.unranked(ranked.prediction)
        drift = float(np.abs(prediction - self.original) @ self.rows.weights / len(prediction))
        self.found.each.append(
            Replicate(training, test, fit.notes, prediction[self.probes], drift, coefficients)
        )


def _rebasing(final: Model, sample: Sample) -> Callable[[Model], Floats]:
    """Express a replicate's model in the final one's columns, whose knots and scales differ."""
    completed = final.completed(sample.table)[0]
    # A few rows do as well as all, if they have every level.
    for rows in (np.arange(0, sample.n, 1 + sample.n // _FEW_ROWS), np.arange(sample.n)):
        table = {name: completed[name].take(rows) for name in final.inputs}
        ones = np.ones(len(rows))
        data = standardise(
            final.design.matrix(table, len(rows)), 0 * ones, ones, sample.outcome.family
        )
        if estimable(data).kept.all():
            break
    inverse = np.linalg.pinv(gram(data.z, ones), hermitian=True)

    def coefficients(model: Model) -> Floats:
        if model.design == final.design:
            return model.equations
        lp, _ = model.linear_predictors(table, len(rows))
        return data.original(lp @ data.z.T @ inverse)

    return coefficients


def run_replicates(
    learner: Learner[Any],
    seed: int,
    replicates: int,
    thresholds: Sequence[float] = (),
    share: Share | None = None,
    progress: Progress = iter,
) -> list[Replicates]:
    """One set for each horizon."""
    sample = learner.sample
    final = learner.develop_one(np.ones(sample.n), (seed, Purpose.FULL_FIT))
    scorers = [_Scorer(sample.at(own), final, thresholds) for own in sample.outcome.horizons]
    rebased = _rebasing(final.model, sample) if learner.needs_replicates else None
    starts = range(0, replicates, BOOTSTRAP_BLOCK)
    for position in progress((share or Share()).of(len(starts))):
        block = range(replicates)[starts[position] :][:BOOTSTRAP_BLOCK]
        weights = np.array([replicate_weights(sample, seed, number) for number in block])
        fits = learner.develop(weights, [(seed, Purpose.REPLICATE, number) for number in block])
        for own, fit in zip(weights, fits, strict=True):
            coefficients = rebased(fit.model) if rebased else None
            for scorer in scorers:
                scorer.add(fit, own, coefficients)
    return [scorer.found for scorer in scorers]


def merged(paths: Sequence[str]) -> list[Replicates]:
    """For each horizon, the replicates of all jobs, in order."""
    return [
        replace(pieces[0], each=[replicate for piece in pieces for replicate in piece.each])
        for pieces in zip(*(store.load(path, list) for path in paths), strict=True)
    ]
