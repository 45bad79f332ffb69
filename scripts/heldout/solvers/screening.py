"""Follow a wide lasso path on the few columns that matter, and check the others afterwards.

For a stretch of λ, only columns whose gradient is near the penalty take part, much as in the strong
rule of Tibshirani et al. (2012). Solutions stand up to the first at which a column that was left
out should have entered. Every gradient is worked out at the two ends of a stretch alone. In
between, the Cauchy-Schwarz inequality clears most columns, and the rest are checked one by one.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.path import PathSolver, Visit, product

# A column takes part if its pull is past this.
_NEAR = 0.84
_SHORTEST, _LONGEST = 6, 15


class _Screen:
    """A column's pull is its gradient over its penalty, in the member where that is largest. It
    belongs in the model once its pull passes 1.
    """

    def __init__(self, whole: PathSolver, alpha: float) -> None:
        self.z, self.by_row = whole.z, whole.by_row
        self.per_scale = 1 / np.maximum(alpha * whole.scale, 1e-20)
        self.reach = np.sqrt(np.einsum("ji,ji->j", whole.z, whole.z)) * self.per_scale.max(axis=0)

    def pull(self, visit: Visit) -> Floats:
        gradient = product(visit.local.residual, self.by_row)
        return (np.abs(gradient) * self.per_scale).max(axis=0) / visit.lam

    def missed(self, visits: list[Visit], at_ends: Floats, left_out: Flags) -> tuple[Ints, Flags]:
        """The columns in doubt, and for each visit but the first, which of them pull too hard."""
        residuals = np.array([visit.local.residual / visit.lam for visit in visits])
        along = np.linspace(0, 1, len(visits), dtype=residuals.dtype)[:, None, None]
        off_line = residuals - (1 - along) * residuals[0] - along * residuals[-1]
        most = at_ends + np.linalg.norm(off_line, axis=2).max() * self.reach
        doubted = np.flatnonzero(left_out & (most > 1))
        pulls = np.abs(residuals[1:] @ self.z[doubted].T) * self.per_scale[:, doubted]
        return doubted, (pulls > 1).any(axis=1)


def screened_solutions(
    whole: PathSolver, alpha: float, lambdas: Floats, tolerance: float
) -> Iterator[tuple[Ints, Floats]]:
    """As `whole.solutions`."""
    yield from whole.solutions(alpha, lambdas[:2], tolerance)
    screen, wanted = _Screen(whole, alpha), (whole.scale == 0).any(axis=0)
    # The last two visits that stand, and the columns that they cover.
    latest, covered = whole.visited, np.arange(len(whole.z))
    done, length, at_start = 2, _SHORTEST, screen.pull(latest[-1])
    while whole.converged and len(stretch := lambdas[done : done + length].tolist()):
        taken = wanted | whole.entered | (at_start > _NEAR)
        columns = np.flatnonzero(taken)
        part = _only(whole, columns)
        part.visited = [_moved(visit, covered, columns, part) for visit in latest]
        part.beta[:] = part.visited[-1].beta
        visits, solutions = list(part.visited), []
        for lam in stretch:
            part.solve(alpha, lam, tolerance)
            visits.append(part.visited[-1])
            solutions.append(part.solution)
            if not part.converged:
                break
        at_end = screen.pull(visits[-1])
        doubted, missed = screen.missed(visits[1:], np.maximum(at_start, at_end), ~taken)
        wanted[doubted] |= missed.any(axis=0)
        sound = int(np.argmax(np.append(missed.any(axis=1), True)))
        for entered, beta in solutions[:sound]:
            yield columns[entered], beta
            whole.entered[columns[entered]] = True
        latest, covered = visits[sound : sound + 2], columns
        at_start = at_end if sound == len(solutions) else screen.pull(latest[-1])
        whole.converged = part.converged or sound < len(solutions)
        # The next stretch is as long as lets the hardest pull go half the way to 1, at this pace.
        pace = max(at_end.max(where=~taken, initial=0) - _NEAR, 1e-3) / len(stretch)
        done, length = done + sound, int(np.clip(0.5 * (1 - _NEAR) / pace, _SHORTEST, _LONGEST))


def _only(whole: PathSolver, columns: Ints) -> PathSolver:
    part = copy(whole)
    part.z, part.entered = whole.z.take(columns, axis=0), whole.entered[columns]
    part.by_row = np.ascontiguousarray(part.z.T)
    part.scale = whole.scale.take(columns, axis=1)
    part.beta = np.zeros_like(part.scale)
    return part


def _moved(visit: Visit, covered: Ints, columns: Ints, part: PathSolver) -> Visit:
    """From the columns that it covered to those of the part, which has all that have entered."""
    old = np.searchsorted(covered, columns).clip(max=len(covered) - 1)
    beta = visit.beta.take(old, axis=1) * (covered[old] == columns)
    return Visit(visit.lam, beta, product(visit.local.residual, part.by_row), visit.local)
