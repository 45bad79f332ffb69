"""Assemble sets of predictions from the results of the jobs that made them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from heldout import store
from heldout.config.jobs import Predicted
from heldout.config.spec import MAIN
from heldout.learners import Developed, Notes
from heldout.sample import Sample
from heldout.validate.folds import HeldOut
from heldout.validate.predictions import Predictions
from heldout.validate.update import InCohort


@dataclass(frozen=True)
class Gathered:
    predictions: Predictions
    lead: bool
    # What each of its resamples met.
    log: list[Notes]
    is_update: bool = False


def gather(found: Predicted, samples: Mapping[str, Sample]) -> Gathered:
    key, log = found.key, []
    sample = samples[key.cohort or MAIN]
    fold = np.load(found.assignment) if found.assignment else None
    if found.rule == "predict":
        assert fold is not None
        folds = [own for path in found.paths for own in store.load(path, HeldOut).folds]
        predictions = Predictions.of_folds(key, sample, folds, fold)
        return Gathered(predictions, found.lead, [own.notes for own in folds])
    if found.rule == "external":
        lp = store.load(found.paths[0], InCohort).lp[None]
    else:
        developed = store.load(found.paths[0], Developed)
        lp = np.broadcast_to(developed.lp, (1, sample.n) if fold is None else fold.shape)
        log = [developed.notes] if found.rule == "split" and key.held_out else []
    predictions = Predictions(key, sample, np.arange(sample.n), lp, fold)
    if fold is not None and key.design in ("development", "split"):
        predictions = predictions.among(fold[0] == key.held_out)
    return Gathered(predictions, found.lead, log)


def with_updates(predicted: list[Predicted], samples: Mapping[str, Sample]) -> Iterator[Gathered]:
    """Updates follow the cohort that they were made in."""
    for found in predicted:
        yield (own := gather(found, samples))
        for update in (
            store.load(found.paths[0], InCohort).updates if found.rule == "external" else []
        ):
            original = own.predictions
            predictions = Predictions.of_folds(
                update.key, original.sample, update.folds, update.fold
            )
            if update.keeps_ranks:
                predictions = replace(predictions, ranks_as=original.lp)
            yield Gathered(predictions, True, [fold.notes for fold in update.folds], is_update=True)
