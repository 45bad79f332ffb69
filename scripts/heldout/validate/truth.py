"""Split a model's error into noise, bias² and variance, where the true mean outcome is known."""

from dataclasses import dataclass, replace

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.config.models import ModelSpec
from heldout.errors import UserError
from heldout.learners import learner_for
from heldout.sample import Sample
from heldout.streams import Purpose, with_replacement
from heldout.validate.folds import joined, predict_folds

SIMULATIONS = 100


@dataclass(frozen=True)
class Decomposition:
    noise: float
    bias_squared: float
    variance: float
    expected_error: float


def decompose(sample: Sample, spec: ModelSpec, truth: str, fold: Ints, seed: int) -> Decomposition:
    """Draw new outcomes as the truth plus resampled noise, and cross-validate on each set.

    The three parts add up to the expected squared error for a held-out row.
    """
    if not sample.outcome.family.is_linear or sample.table[truth].levels is not None:
        raise UserError("data.truth needs a continuous outcome and a numeric column.")
    mean = sample.table[truth].values
    noise = sample.y - mean - np.mean(sample.y - mean)
    total, squares = np.zeros((2, sample.n))
    for number in range(SIMULATIONS):
        drawn = with_replacement((seed, Purpose.SIMULATION, number), sample.n)
        learner = learner_for(replace(sample, y=mean + noise[drawn]), spec)
        error: Floats = joined(predict_folds(learner, fold[None], seed), (1, sample.n))[0, 0] - mean
        total += error
        squares += error**2
    variance = np.mean(squares - total**2 / SIMULATIONS) / (SIMULATIONS - 1)
    bias = max(np.mean(squares) / SIMULATIONS - variance, 0.0)
    unexplained = np.mean(noise**2)
    return Decomposition(unexplained, bias, variance, unexplained + bias + variance)
