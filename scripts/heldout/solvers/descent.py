"""Compiled coordinate descent on a penalised quadratic, for each of a batch."""

import numpy as np

from heldout.arrays import Flags, Floats
from heldout.solvers.compiled import compiled

_MOST_SWEEPS = 10_000


@compiled
def descend(
    factor: Floats,
    curvature: Floats,
    gradient: Floats,
    scale: Floats,
    lasso: float,
    ridge: Floats,
    todo: Flags,
    tolerance: float,
    beta: Floats,
    entered: Flags,
    moved: Floats,
) -> None:
    """Move each `beta` in `todo` to the minimum of its local model, in place.

    The model is -g'd + d'Hd/2 + lasso Σ|b| + ridge Σb²/2, with b = scale (beta + d) and
    H = factor diag(curvature) factor'. Coordinate 0 is the free intercept, which is profiled out.
    `moved` gets the largest H_jj d_j², which is the measure of convergence that glmnet uses.
    """
    size, length = factor.shape
    active, order = np.empty(size, np.int64), np.empty(size, np.int64)
    centre, height = np.empty(size), np.empty(size)
    slope, value = np.empty(size), np.empty(size)
    cut, ease = np.empty(size), np.empty(size)
    weighted = np.empty((size, length), factor.dtype)
    shift = np.empty(length, factor.dtype)
    scalars = np.zeros(2, factor.dtype)  # so that sums keep the arrays' precision, and vectorise
    threshold, wanted = factor.dtype.type(lasso), np.empty(size, np.bool_)
    for member in range(len(beta)):
        if not todo[member]:
            continue
        v, b, g, s = curvature[member], beta[member], gradient[member], scale[member]
        base, base_height = weighted[0], 0.0
        for i in range(length):
            base[i], shift[i] = v[i] * factor[0, i], 0
            base_height += base[i] * factor[0, i]

        count = 1
        for j in range(size):
            wanted[j] = (abs(g[j]) > threshold * s[j]) | (b[j] != 0)
        for j in range(1, size):
            if not wanted[j]:
                continue
            column, total = factor[j], scalars[0]
            for i in range(length):
                total += base[i] * column[i]
            centre[count] = scalars[1] = total / base_height
            own, total, mean = weighted[count], scalars[0], scalars[1]
            for i in range(length):
                own[i] = v[i] * column[i] - mean * base[i]
                total += own[i] * column[i]
            active[count], height[count] = j, max(total, 1e-10)
            slope[count] = g[j] - centre[count] * g[0]
            cut[count], value[count] = lasso * s[j], b[j]
            ease[count] = 1 / (height[count] + ridge[member] * s[j] * s[j])
            order[count] = count
            count += 1

        enough, draw = tolerance / 4, 1
        for sweep in range(_MOST_SWEEPS):
            largest = 0.0
            for turn in range(1, count):
                # A fresh order in each sweep. A fixed one crawls when all columns are correlated.
                draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
                other = turn + (draw * (count - turn) >> 31)
                a, order[other] = order[other], order[turn]
                order[turn] = a
                column, total = factor[active[a]], scalars[0]
                for i in range(length):
                    total += column[i] * shift[i]
                pull = slope[a] - total + height[a] * value[a]
                shrunk = max(abs(pull) - cut[a], 0.0) * ease[a]
                new = shrunk if pull > 0 else -shrunk
                if new != value[a]:
                    scalars[1] = new - value[a]
                    own, change = weighted[a], scalars[1]
                    for i in range(length):
                        shift[i] += change * own[i]
                    largest = max(largest, height[a] * change * change)
                    value[a] = new
            if sweep == 0:  # far from the solution, the local model is not worth solving exactly
                enough = max(enough, 1e-7 * largest)
            if largest < enough:
                break

        b[0] += g[0] / base_height
        moved[member] = g[0] * g[0] / base_height
        for a in range(1, count):
            j = active[a]
            step, b[j] = value[a] - b[j], value[a]
            entered[j] |= value[a] != 0
            b[0] -= centre[a] * step
            moved[member] = max(moved[member], height[a] * step * step)
