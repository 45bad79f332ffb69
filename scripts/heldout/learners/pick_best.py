"""The choice among models, made by inner cross-validation as one more step of development."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import PickBestSpec
from heldout.learners.causes import learner_for
from heldout.learners.learner import Developed, Learner, learns
from heldout.learners.tuning import inner_folds
from heldout.model.ranges import Ranges
from heldout.sample import Sample
from heldout.streams import Purpose, Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation


@learns(PickBestSpec)
class PickBest(Learner[PickBestSpec]):
    def __init__(self, sample: Sample, spec: PickBestSpec, final: bool = False) -> None:
        super().__init__(sample, spec, final)
        self.candidates = {
            other.name: learner_for(sample, other, final) for other in spec.candidates
        }

        self._rank = sample.outcome.ranker(sample.y)

    def check(self) -> None:
        for candidate in self.candidates.values():
            candidate.check()

    def check_cohort(self, cohort: Sample) -> None:
        for candidate in self.candidates.values():
            candidate.check_cohort(cohort)

    def develop(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        """Each candidate applies the outlier rules itself, in each inner fold."""
        return self.fit_many(weights, streams)

    def fit(self, weights: Floats, stream: Stream) -> Developed:
        """The candidate with the least inner cross-validated deviance; the first, in a tie."""
        fold = inner_folds(self.sample, weights, stream)
        winner = next(iter(self.candidates.values()))
        if fold.max() > 0:
            winner = min(
                self.candidates.values(), key=lambda c: self._deviance(c, weights, fold, stream)
            )
        developed = winner.develop_one(weights, stream)
        return replace(developed, notes=replace(developed.notes, winner=winner.spec.name))

    def _deviance(
        self, candidate: Learner[Any], weights: Floats, fold: Any, stream: Stream
    ) -> float:
        folds = range(fold.max() + 1)
        training = np.array([weights * (fold != k) for k in folds])
        fits = candidate.develop(training, [(*stream, Purpose.CANDIDATE, k) for k in folds])
        held_out, outcome = np.zeros(self.sample.n), self.sample.outcome
        for k, fit in enumerate(fits):
            held_out[fold == k] = fit.forecast.take(fold == k).at(outcome.horizons[0])
        ranked = self._rank(held_out)
        scored = outcome.scored(ranked, self.sample.weigh(weights)[ranked.order])
        return scored.average(outcome.link.deviance(ranked.lp, ranked.y))

    def finish(self, developed: Developed) -> Developed:
        return self.candidates[str(developed.notes.winner)].finish(developed)

    def ranges(self, developed: Developed) -> Ranges:
        return self.candidates[str(developed.notes.winner)].ranges(developed)

    @property
    def parameters(self) -> int:
        return max(candidate.parameters for candidate in self.candidates.values())

    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        return self.candidates[str(developed.notes.winner)].explain(developed)
