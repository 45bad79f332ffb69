"""Predict a share of the folds, each from a model developed without it."""

from functools import partial
from pathlib import Path

import numpy as np

from heldout import store
from heldout.config.jobs import Fit
from heldout.pipeline.job import checked_learner, progress
from heldout.validate.folds import HeldOut, predict_folds


def main(settings: Fit, data: Path, folds: Path, output: Path) -> None:
    learner, shown = checked_learner(data, settings.model), partial(progress, output=output)
    found = predict_folds(learner, np.load(folds), settings.seed, settings.share, shown)
    store.save(output, HeldOut(found))
