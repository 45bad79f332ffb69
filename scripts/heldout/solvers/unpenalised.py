"""Fit by maximum likelihood or with Firth's penalty, and return a usable model come what may."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.solvers.firth import corrected_intercept, firth
from heldout.solvers.newton import newton, null_start
from heldout.solvers.standardise import Standardised, gram, independent


@dataclass(frozen=True)
class Solution:
    # On the standardised scale, the intercept first. A redundant column's is 0.
    beta: Floats
    estimable: Flags
    # No maximum likelihood estimate exists, so Firth's stands in for it.
    separated: bool


def solve(data: Standardised, use_firth: bool = False, start: Floats | None = None) -> Solution:
    """`start`, on the original scale, changes the time only."""
    y, weights, binary = data.y, data.weights, data.binary
    products = gram(data.z, weights)
    kept = independent(products)
    z = data.z if kept.all() else data.z[kept]
    cold = null_start(len(z), y, weights, binary)
    warm = cold if start is None or not kept.all() else data.standard(start)
    found = None
    if not use_firth:
        known = None if binary else products[kept][:, kept]
        found = newton(z, y, weights, binary, warm, curvature=known)
        if found is None and warm is not cold:
            found = newton(z, y, weights, binary, cold)
    separated = found is None and not use_firth
    if found is None and not binary:
        found, separated = np.linalg.lstsq((z * np.sqrt(weights)).T, y * np.sqrt(weights))[0], False
    if found is None:
        found = firth(z, y, weights, warm if use_firth else cold).beta
        found = corrected_intercept(z, y, weights, found)
    beta = np.zeros(len(kept))
    beta[kept] = found
    return Solution(beta, kept, separated)
