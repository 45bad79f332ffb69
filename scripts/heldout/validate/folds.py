"""Predict each fold from a model developed without it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.config.jobs import Share
from heldout.learners import Developed, Learner, Notes
from heldout.model.forecast import Forecast
from heldout.streams import Purpose

# Wraps a loop, to show its progress.
Progress = Callable[[Sequence[Any]], Iterable[Any]]
# A fold's model predicts its own fold and two more, which shows how far the models differ.
_TURNS = 3


@dataclass(frozen=True)
class Fold:
    """What one fold's model predicts: for the rows that it left out, then for two other folds."""

    repeat: int
    rows: list[Ints]
    forecasts: list[Forecast]
    notes: Notes

    @classmethod
    def of(cls, developed: Developed, assignment: Ints, repeat: int, label: int) -> "Fold":
        labels = np.flatnonzero(np.bincount(assignment[repeat]))
        turns = np.searchsorted(labels, label) - np.arange(_TURNS)
        rows: list[Ints] = [
            np.flatnonzero(assignment[repeat] == k) for k in labels[turns % len(labels)]
        ]
        return cls(repeat, rows, [developed.forecast.take(own) for own in rows], developed.notes)


@dataclass(frozen=True)
class HeldOut:
    folds: list[Fold]


def predict_folds(
    learner: Learner[Any],
    assignment: Ints,
    seed: int,
    share: Share | None = None,
    progress: Progress = iter,
) -> list[Fold]:
    """Each fold is a batch of one, so its model is the same to the last bit in any job."""
    resamples = [(r, int(k)) for r, fold in enumerate(assignment) for k in np.unique(fold)]
    folds = []
    for repeat, label in progress([resamples[i] for i in (share or Share()).of(len(resamples))]):
        training = 1.0 * (assignment[repeat] != label)
        developed = learner.develop_one(training, (seed, Purpose.FOLD, repeat, label))
        folds.append(Fold.of(developed, assignment, repeat, label))
    return folds


def joined(folds: Iterable[Fold], shape: tuple[int, ...], horizon: float | None = None) -> Floats:
    """In the assignment's shape: the held-out predictions, then two other folds' models'."""
    lp = np.full((_TURNS, *shape), np.nan)
    for fold in folds:
        for turn, rows in enumerate(fold.rows):
            lp[turn, fold.repeat, rows] = fold.forecasts[turn].at(horizon)
    return lp
