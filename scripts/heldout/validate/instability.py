"""How much of a cross-validated prediction is the luck of the training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Instability:
    # For each repeat and row, an error of the size that the sample leaves in its prediction.
    noise: Floats
    # The variance, between the folds' models, of the relative spread of their predictions.
    in_spread: float

    @classmethod
    def between(cls, first: Floats, second: Floats, fold: Ints) -> Self:
        """From each row's predictions by the models of two other folds.

        Of K folds, their training rows differ by two, which gives the jackknife's factor.
        """
        count = len(np.unique(fold[0]))
        spreads = np.array([_spread_by_fold(lp[0], fold[0]) for lp in (first, second)])
        relative = (spreads[0] - spreads[1]) / (spreads.mean() or 1)
        return cls((first - second) * (count - 1) / np.sqrt(2 * count), np.mean(relative**2) / 2)

    def among(self, kept: Flags) -> Self:
        return replace(self, noise=self.noise[:, kept])


def _spread_by_fold(lp: Floats, fold: Ints) -> Floats:
    sizes = np.bincount(fold)
    means = np.bincount(fold, lp) / np.maximum(sizes, 1)
    return np.sqrt(np.bincount(fold, (lp - means[fold]) ** 2)[sizes > 0] / sizes[sizes > 0])
