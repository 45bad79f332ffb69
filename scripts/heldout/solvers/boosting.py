"""Gradient boosting on any family's likelihood, with LightGBM growing the trees."""

from typing import Any

import lightgbm
import numpy as np

from heldout.arrays import Floats, Ints
from heldout.solvers.standardise import Standardised

_MOST_TREES, _PATIENCE, _FOLDS = 1000, 30, 5
# From this many rows on, steps can be longer, and one inner fold tells when to stop.
_MANY = 10_000
_SETTINGS = {"max_depth": 3, "num_leaves": 8, "min_data_in_leaf": 20, "lambda_l2": 1.0}
_SETTINGS |= {"feature_fraction": 0.7, "seed": 0}
_QUIETLY = {"objective": "none", "num_threads": 1, "deterministic": True, "force_col_wise": True}


class _Booster:
    """Rows with no weight take no part, but are predicted all the same."""

    def __init__(
        self, rows: lightgbm.Dataset, data: Standardised, weights: Floats, start: Floats
    ) -> None:
        self.booster, self.start = lightgbm.Booster(rows.params, rows), start
        self.likelihood, self.lp = data.family.on(data.y, weights), start

    def _derivatives(self, scores: Any, _: object) -> tuple[Any, Any]:
        self.lp = self.start + scores
        local = self.likelihood.at(self.lp)
        return -local.residual, local.curvature

    def grow(self) -> None:
        """Afterwards `lp` is as it was before the new tree."""
        self.booster.update(fobj=self._derivatives)


def boost(x: Floats, data: Standardised, fold: Ints) -> tuple[float, list[dict[str, Any]], bool]:
    """The intercept, LightGBM's trees on the columns `x`, and whether they stopped in time.

    Their number is the one with the least deviance over inner folds.
    """
    start, is_large = data.likelihood.null_lp(), len(data.y) >= _MANY
    settings = _SETTINGS | _QUIETLY | {"learning_rate": 0.1 if is_large else 0.05, "verbose": -1}
    rows = lightgbm.Dataset(x.T, params=settings | {"feature_pre_filter": False})
    if not data.z[1:].any():
        return float(start[0]), [], True
    held_out = [fold % _FOLDS == k for k in range(1 if is_large else min(_FOLDS, fold.max() + 1))]
    inner = [_Booster(rows, data, data.weights * ~own, start) for own in held_out if not own.all()]
    errors: list[float] = []
    while len(errors) <= min(_MOST_TREES, int(np.argmin(errors or [0])) + _PATIENCE):
        for own in inner:
            own.grow()
        errors.append(
            sum(data.likelihood.deviance(own.lp) - own.likelihood.deviance(own.lp) for own in inner)
        )
    final = _Booster(rows, data, data.weights, start)
    for _ in range(count := int(np.argmin(errors))):
        final.grow()
    trees = final.booster.dump_model()["tree_info"] if count else []
    return float(start[0]), [tree["tree_structure"] for tree in trees], count < _MOST_TREES
