"""Gradient boosting on any family's likelihood (Friedman 2001), with LightGBM growing the trees.

Each tree is a least-squares fit to the residuals, and each leaf then takes one Newton step.
LightGBM's own Newton trees judge the size of a leaf by its curvature, which lets a leaf hold a
single patient of high risk.
"""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from heldout.arrays import Floats, Ints
from heldout.solvers.marginal import reduce_to_one
from heldout.solvers.standardise import Standardised

_MOST_TREES, _PATIENCE, _FOLDS = 1000, 30, 5
# From this many rows on, steps can be longer, and one inner fold tells when to stop.
_MANY = 10_000
_FEWEST_IN_A_LEAF, _RIDGE = 20, 1.0
_SETTINGS = {
    "max_depth": 3,
    "num_leaves": 8,
    # LightGBM is told that each row's curvature is 1, so that this counts rows exactly.
    "min_sum_hessian_in_leaf": _FEWEST_IN_A_LEAF - 0.01,
    "min_data_in_leaf": 0,
    "feature_fraction": 0.7,
    "feature_pre_filter": False,
    "seed": 0,
    "objective": "none",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class TreePoints:
    """The points that the trees divide: each complete row, then k for each incomplete row."""

    # Shape (points, columns).
    x: Floats
    # Positions among the training rows.
    complete: Ints
    incomplete: Ints
    completions: int = 1

    def spread(self, values: Floats, shares: Floats | float) -> Floats:
        """Divide each row's value among its points, by shares of shape (incomplete rows, k)."""
        divided = values[self.incomplete, None] * shares * np.ones(self.completions)
        return np.concatenate([values[self.complete], divided.ravel()])


@dataclass(frozen=True)
class Tree:
    # As LightGBM's `dump_model` gives it, but the value of a leaf is `leaves[leaf_index]`.
    structure: dict[str, Any]
    leaves: Floats


class _Booster:
    """Rows with no weight take no part, but are predicted all the same."""

    def __init__(
        self, dataset: lightgbm.Dataset, points: TreePoints, data: Standardised, weights: Floats
    ) -> None:
        self.booster, self.points = lightgbm.Booster(dataset.params, dataset), points
        self.likelihood = data.family.on(data.y, weights)
        self.rate = 0.1 if len(data.y) >= _MANY else 0.05
        self.sizes = points.spread(1.0 * (weights > 0), 1 / points.completions)
        self.lp = data.likelihood.null_lp().copy()
        self.scores = np.full(len(points.x), self.lp[0])
        self.prior = np.full((len(points.incomplete), points.completions), 1 / points.completions)
        self.shares: Floats = self.prior
        self.leaves: list[Floats] = []

    def grow(self) -> None:
        """Add a tree, unless no split is possible, and bring each row's `lp` up to date."""
        local, points = self.likelihood.at(self.lp), self.points
        residual = points.spread(local.residual, self.shares)
        if self.booster.update(fobj=lambda *_: (-residual, self.sizes)):
            return
        leaf = np.ravel(
            self.booster.predict(points.x, len(self.leaves), 1, pred_leaf=True, num_threads=1)
        )
        curvature = np.bincount(leaf, points.spread(local.curvature, self.shares))
        self.leaves.append(self.rate * np.bincount(leaf, residual) / (curvature + _RIDGE))
        self.scores += self.leaves[-1][leaf]
        self.lp[points.complete] = self.scores[: len(points.complete)]
        if len(points.incomplete):
            alternatives = self.scores[len(points.complete) :].reshape(self.prior.shape)
            ((self.lp, self.shares),) = reduce_to_one(
                [self.likelihood], [self.lp], points.incomplete, [alternatives], self.prior
            )


def boost(points: TreePoints, data: Standardised, fold: Ints) -> tuple[float, list[Tree], bool]:
    """Return the intercept, the trees, and whether their number stayed under the limit.

    Their number is the one with the least deviance over the inner folds, shape (training rows,).
    """
    intercept = float(data.likelihood.null_lp()[0])
    if not data.z[1:].any():
        return intercept, [], True
    dataset = lightgbm.Dataset(points.x, params=_SETTINGS)
    folds = 1 if len(data.y) >= _MANY else min(_FOLDS, fold.max() + 1)
    training = [fold % _FOLDS != k for k in range(folds)]
    inner = [
        _Booster(dataset, points, data, data.weights * rows) for rows in training if rows.any()
    ]
    errors: list[float] = []
    while len(errors) <= min(_MOST_TREES, int(np.argmin(errors or [0])) + _PATIENCE):
        errors.append(sum(_held_out_deviance(booster, data) for booster in inner))
        for booster in inner:
            booster.grow()
    final = _Booster(dataset, points, data, data.weights)
    for _ in range(count := int(np.argmin(errors))):
        final.grow()
    structures = final.booster.dump_model()["tree_info"] if final.leaves else []
    trees = [
        Tree(tree["tree_structure"], leaves)
        for tree, leaves in zip(structures, final.leaves, strict=True)
    ]
    return intercept, trees, count < _MOST_TREES


def _held_out_deviance(booster: _Booster, data: Standardised) -> float:
    """Return what the rows that a booster was not trained on add to the deviance."""
    return float(data.likelihood.deviance(booster.lp) - booster.likelihood.deviance(booster.lp))
