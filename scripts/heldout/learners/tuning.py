"""Inner cross-validation: its folds, and the choice of λ and α."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.config.models import INNER_FOLDS, PenalisedSpec
from heldout.sample import Sample
from heldout.solvers.elastic_net import USUAL_STEPS, Path, cross_validated_path
from heldout.solvers.standardise import Standardised
from heldout.streams import Purpose, Stream, uniforms

_PAST_THE_LEAST = 5
# The path is followed further, to each of these lengths, while the least error lies at its end.
_PATH_STEPS = USUAL_STEPS, 2 * USUAL_STEPS, 3 * USUAL_STEPS


def inner_folds(sample: Sample, weights: Floats, stream: Stream) -> Ints:
    """Stratified folds from 0, and -1 for rows with no weight.

    Patients are dealt, not rows or copies, so that nobody is on both sides of a fold.
    """
    units = np.flatnonzero(np.bincount(sample.unit, weights))
    strata = sample.strata_under(weights)[units]
    shuffled = units[np.argsort(uniforms((*stream, Purpose.INNER_FOLDS), len(units)) + strata)]
    fold = np.full(sample.unit.max() + 1, -1)
    fold[shuffled] = np.arange(len(units)) % INNER_FOLDS
    return np.where(weights > 0, fold[sample.unit], -1)


@dataclass(frozen=True)
class Curve:
    """The cross-validated error along one path, with its standard error as cv.glmnet has it."""

    path: Path
    error: Floats
    se: Floats


@dataclass(frozen=True)
class Tuning:
    curves: list[Curve]
    chosen: Path
    index: int
    # Whether its path broke off too near the least error for that to be trusted.
    cut_short: bool


def _ends_too_soon(error: Floats, steps: int) -> bool:
    """Whether the least error is the last, and the path ran out or the error was still falling."""
    is_falling = error[-1] < 0.99 * error[-1 - _PAST_THE_LEAST :][0]
    return bool(np.argmin(error) == len(error) - 1 and (len(error) == steps or is_falling))


def tune(spec: PenalisedSpec, data: Standardised, fold: Ints) -> Tuning:
    share = np.bincount(fold, data.weights) / data.weights.sum()
    curves = []
    for alpha in spec.alphas:
        # With more rows than columns, the least error of a ridge usually lies past glmnet's path.
        is_tall_ridge = alpha == 0 and len(data.y) > len(data.z)
        for steps in _PATH_STEPS[is_tall_ridge:]:
            path = cross_validated_path(data, alpha, fold, steps)
            error = path.errors @ share
            if not (path.converged and _ends_too_soon(error, steps)):
                break
        se = np.sqrt((path.errors - error[:, None]) ** 2 @ share / (len(share) - 1))
        curves.append(Curve(path, error, se))
    best = min(curves, key=lambda curve: curve.error.min())
    index = int(np.argmin(best.error))
    cut_short = not best.path.converged and index >= len(best.error) - _PAST_THE_LEAST
    if spec.one_se:
        index = int(np.argmax(best.error <= best.error[index] + best.se[index]))
    return Tuning(curves, best.path, index, cut_short)
