"""Fit by maximum likelihood or with Firth's penalty, and return a usable model come what may."""

from dataclasses import dataclass

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.solvers.elastic_net import fit_at
from heldout.solvers.firth import corrected_intercept, firth
from heldout.solvers.newton import Failure, newton
from heldout.solvers.offset import offset_of
from heldout.solvers.standardise import Standardised, estimable


@dataclass(frozen=True)
class Solution:
    # On the standardised scale, the intercept first. A redundant column's is 0.
    beta: Floats
    estimable: Flags
    # No maximum likelihood estimate exists, so a penalised one stands in for it.
    separated: bool
    converged: bool


def solve(
    data: Standardised,
    use_firth: bool = False,
    start: Floats | None = None,
    tolerance: float = 1e-10,
) -> Solution:
    """`start`, on the original scale, changes the time only."""
    y, weights, family = data.y, data.weights, data.family
    columns = estimable(data)
    z = columns.design(data.z)
    cold = warm = family.null_start(len(z), y, weights)
    if start is not None and columns.kept.all() and columns.whitener is None:
        warm = data.standard(start)
    separated, converged = False, True
    if use_firth:
        found, converged = _firth(z, data, warm)
    else:
        attempt = newton(z, y, weights, family, warm, tolerance=tolerance)
        if isinstance(attempt, Failure) and warm is not cold:
            attempt = newton(z, y, weights, family, cold)
        if not isinstance(attempt, Failure):
            found = attempt
        elif not family.has_intercept:  # a ridge that weighs about as much as one event
            separated, beta = attempt is Failure.SEPARATED, fit_at(data, 0, 1 / weights.sum())[0]
            return Solution(np.append(0, beta[1:]), columns.kept, separated, separated)
        elif not family.is_linear:
            found, separated = _firth(z, data, cold)[0], attempt is Failure.SEPARATED
            converged = separated
        else:
            found = np.linalg.lstsq((z * np.sqrt(weights)).T, y * np.sqrt(weights))[0]
    beta = np.zeros(len(columns.kept))
    beta[columns.kept] = found if columns.whitener is None else found @ columns.whitener
    return Solution(beta, columns.kept, separated, converged)


def _firth(z: Floats, data: Standardised, start: Floats) -> tuple[Floats, bool]:
    offset = offset_of(data.family)
    fit = firth(z, data.y, data.weights, start, offset=offset)
    return corrected_intercept(z, data.y, data.weights, fit.beta, offset), fit.converged
