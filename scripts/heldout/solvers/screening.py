"""Follow a wide lasso path on the few columns that matter, and check the others afterwards.

For a stretch of λ, only columns whose gradient is near the penalty take part, much as in the strong
rule of Tibshirani et al. (2012). One matrix product then gives every gradient at every λ of the
stretch. Solutions stand up to the first at which a column that was left out should have entered.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.solvers.path import PathSolver

_STRETCH = 6
_MARGIN = 1.05


def screened_solutions(
    whole: PathSolver, alpha: float, lambdas: Floats, tolerance: float
) -> Iterator[tuple[Ints, Floats]]:
    """As `whole.solutions`."""
    yield from whole.solutions(alpha, lambdas[:2], tolerance)
    done, per_scale = 2, 1 / np.maximum(alpha * whole.scale, 1e-20)
    wanted = (whole.scale == 0).any(axis=0)

    def entry(gradients: Floats) -> Floats:
        """The λ under which each column would enter some member's model."""
        return (np.abs(gradients) * per_scale).max(axis=-2)

    while len(stretch := lambdas[done : done + _STRETCH]):
        near = entry(whole.visited[-1].gradient) > _MARGIN * stretch[-1]
        columns = np.flatnonzero(near | wanted | whole.entered)
        part, visits, solutions = _only(whole, columns), [], []
        for lam in stretch:
            part.solve(alpha, lam, tolerance)
            visits.append(part.visited[-1])
            solutions.append(part.solution)
        residuals = np.concatenate([visit.local.residual for visit in visits])
        gradients = (residuals @ whole.by_row).reshape(len(stretch), whole.members, -1)
        missed = entry(gradients) > stretch[:, None]
        missed[:, columns] = False
        wanted |= missed.any(axis=0)
        sound = int(np.argmax(np.append(missed.any(axis=1), True)))
        for entered, beta in solutions[:sound]:
            yield columns[entered], beta
        for visit, gradient in list(zip(visits[:sound], gradients, strict=False))[-2:]:
            beta = np.zeros_like(whole.beta)
            beta[:, columns] = visit.beta
            whole.visited = [whole.visited[-1], replace(visit, beta=beta, gradient=gradient)]
        if sound:
            entered, beta = solutions[sound - 1]
            whole.entered[columns[entered]], whole.beta[:, columns[entered]] = True, beta
        whole.converged &= part.converged
        done += sound


def _only(whole: PathSolver, columns: Ints) -> PathSolver:
    part = copy(whole)
    part.z, part.entered = whole.z[columns], whole.entered[columns]
    part.by_row = np.ascontiguousarray(part.z.T)
    part.scale, part.beta = whole.scale.take(columns, axis=1), whole.beta.take(columns, axis=1)
    part.visited = [
        replace(
            own, beta=own.beta.take(columns, axis=1), gradient=own.gradient.take(columns, axis=1)
        )
        for own in whole.visited
    ]
    return part
