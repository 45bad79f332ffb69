"""Assemble sets of predictions from the results of the jobs that made them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from heldout import store
from heldout.arrays import Floats, Ints
from heldout.config.jobs import Predicted
from heldout.config.spec import MAIN, Key
from heldout.learners import Developed, Notes
from heldout.model.forecast import Forecast
from heldout.sample import Sample
from heldout.validate.folds import Fold, HeldOut
from heldout.validate.predictions import Predictions
from heldout.validate.update import InCohort


@dataclass(frozen=True)
class Gathered:
    """One model's predictions under one design: from each fold's model, or from a single one."""

    key: Key
    sample: Sample
    made: list[Fold] | Forecast
    assignment: Ints | None
    lead: bool
    # What each of its resamples met.
    log: list[Notes]
    is_update: bool = False
    # What it ranks patients as: the points of a score, or for an update the original's predictions.
    ranks_as: Floats | None = None

    def at(self, horizon: float | None) -> Predictions:
        key, sample, fold = (
            replace(self.key, horizon=horizon),
            self.sample.at(horizon),
            self.assignment,
        )
        if isinstance(self.made, list):
            assert fold is not None
            return replace(
                Predictions.of_folds(key, sample, self.made, fold), ranks_as=self.ranks_as
            )
        lp = np.broadcast_to(self.made.at(horizon), (1, sample.n) if fold is None else fold.shape)
        predictions = Predictions(
            key, sample, np.arange(sample.n), lp, fold, ranks_as=self.ranks_as
        )
        if fold is not None and key.design in ("development", "split"):
            return predictions.among(fold[0] == key.held_out)
        return predictions

    def by_horizon(self) -> Iterator[Predictions]:
        return map(self.at, self.sample.outcome.horizons)

    def over_time(self) -> dict[float, Floats]:
        """The first repeat's predictions for all rows, at each time that the model knows."""
        times = self.sample.outcome.times
        if isinstance(self.made, Forecast):
            return self.made.over(times)
        found: dict[float, Floats] = {}
        for fold in (fold for fold in self.made if fold.repeat == 0):
            for time, lp in fold.forecasts[0].over(times).items():
                found.setdefault(time, np.full(self.sample.n, np.nan))[fold.rows[0]] = lp
        return found


def gather(found: Predicted, samples: Mapping[str, Sample]) -> Gathered:
    key, fold = found.key, np.load(found.assignment) if found.assignment else None
    made: list[Fold] | Forecast
    if found.rule == "predict":
        made = [own for path in found.paths for own in store.load(path, HeldOut).folds]
        log = [own.notes for own in made]
    elif found.rule == "external":
        made, log = store.load(found.paths[0], InCohort).forecast, []
    else:
        developed = store.load(found.paths[0], Developed)
        made = developed.forecast
        log = [developed.notes] if found.rule == "split" and key.held_out else []
    sample = samples[key.cohort or MAIN]
    # By centre, every model's pooled ranking reflects its levels there, and so must a score's.
    points = None
    if found.score and key.design != "centre":
        points = found.score_sign * sample.table[found.score].values
    return Gathered(key, sample, made, fold, found.lead, log, ranks_as=points)


def with_updates(predicted: list[Predicted], samples: Mapping[str, Sample]) -> Iterator[Gathered]:
    """Updates follow the cohort that they were made in."""
    for found in predicted:
        yield (own := gather(found, samples))
        if found.rule != "external":
            continue
        cohort = store.load(found.paths[0], InCohort)
        original = own.ranks_as
        if original is None:
            original = cohort.forecast.at(own.sample.outcome.horizons[0])
        for update in cohort.updates:
            yield Gathered(
                update.key,
                own.sample,
                made=update.folds,
                assignment=update.fold,
                lead=True,
                log=[fold.notes for fold in update.folds],
                is_update=True,
                ranks_as=original if update.keeps_ranks or found.score else None,
            )
