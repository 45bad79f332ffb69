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
    active, order = np.empty(size, np.int64), np.empty(size + 1, np.int64)
    centre, height = np.empty(size), np.empty(size)
    slope, value = np.empty(size), np.empty(size)
    cut, ease = np.empty(size), np.empty(size)
    base, shift = np.empty(length, factor.dtype), np.empty(length, factor.dtype)
    zero = factor.dtype.type(0)  # so that sums keep the arrays' precision, and vectorise
    threshold = factor.dtype.type(lasso)
    for member in range(len(beta)):
        if not todo[member]:
            continue
        v, b, g, s = curvature[member], beta[member], gradient[member], scale[member]
        base_height = 0.0
        for i in range(length):
            base[i], shift[i] = v[i] * factor[0, i], 0
            base_height += base[i] * factor[0, i]

        count = 1
        for j in range(1, size):
            active[count] = j
            count += (abs(g[j]) > threshold * s[j]) | (b[j] != 0)
        for a in range(1, count):
            j, with_base, with_itself = active[a], zero, zero
            for i in range(length):
                with_base += base[i] * factor[j, i]
                with_itself += v[i] * factor[j, i] * factor[j, i]
            centre[a], height[a] = with_base / base_height, with_itself
        for a in range(1, count):
            j = active[a]
            # The floor outweighs rounding. It changes steps, not answers.
            height[a] = max(height[a] - base_height * centre[a] ** 2, 1e-5 * height[a], 1e-10)
            slope[a] = g[j] - centre[a] * g[0]
            cut[a], value[a], order[a] = lasso * s[j], b[j], a
            ease[a] = 1 / (height[a] + ridge[member] * s[j] * s[j])

        # `shift` is diag(curvature) factor' d. The intercept takes up `taken` times `base` of it.
        enough, draw, taken = tolerance / 4, 1, 0.0
        for sweep in range(_MOST_SWEEPS):
            largest = 0.0
            # A fresh order in each sweep. A fixed one crawls when all columns are correlated.
            for turn in range(1, count):
                draw = (draw * 1103515245 + 12345) & 0x7FFFFFFF
                other = turn + (draw * (count - turn) >> 31)
                order[turn], order[other] = order[other], order[turn]
            order[count] = order[1]
            # Two coordinates move in turn, but share their passes over the rows.
            for turn in range(1, count, 2):
                j, k = active[order[turn]], active[order[turn + 1]]
                total, next_total, overlap = zero, zero, zero
                for i in range(length):
                    total += factor[j, i] * shift[i]
                    next_total += factor[k, i] * shift[i]
                    overlap += factor[j, i] * v[i] * factor[k, i]
                change = zero
                for a in (order[turn], order[turn + 1]):
                    pull = slope[a] - total + base_height * centre[a] * taken + height[a] * value[a]
                    new = np.copysign(max(abs(pull) - cut[a], 0.0) * ease[a], pull)
                    earlier, change, value[a] = change, factor.dtype.type(new - value[a]), new
                    total = next_total + change * overlap
                    taken += change * centre[a]
                    largest = max(largest, height[a] * change * change)
                for i in range(length):
                    shift[i] += v[i] * (earlier * factor[j, i] + change * factor[k, i])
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
