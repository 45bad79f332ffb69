"""The compiled loops over incomplete rows. Each row has its own set of missing features.

The features are centred, and follow a multivariate normal distribution with precision matrix P.
Given the observed ones, the missing features M have precision P[M, M] and mean -P[M, M]⁻¹ g[M],
where the gradient g is P times the row's features with the missing ones at 0.
"""

import numpy as np

from heldout.arrays import Flags, Floats, Ints
from heldout.solvers.compiled import compiled


@compiled
def _count_below(ordered: Floats, value: float) -> int:
    """Return how many of some increasing numbers, the last aside, lie below a value.

    This binary search has no branch to mispredict, which makes it four times as fast as NumPy's.
    """
    count, span = 0, len(ordered)
    while span > 1:
        half = span // 2
        count += half * (ordered[count + half - 1] < value)
        span -= half
    return count


@compiled
def interpolate(values: Floats, knots: Floats, heights: Floats) -> Floats:
    """Return what `np.interp` does, for values that are not NaN and two knots or more."""
    result, slopes = np.empty(len(values)), np.diff(heights) / np.diff(knots)
    for i in range(len(values)):
        value = min(max(values[i], knots[0]), knots[-1])
        below = max(_count_below(knots, value) - 1, 0)
        result[i] = heights[below] + slopes[below] * (value - knots[below])
    return result


@compiled
def _factorise(
    precision: Floats, gradient: Floats, chosen: Ints, count: int, root: Floats, solved: Floats
) -> None:
    """Write the Cholesky factor R of P[M, M] into `root`, and -R⁻¹ g[M] into `solved`.

    M is the first `count` entries of `chosen`.
    """
    for i in range(count):
        rest = -gradient[chosen[i]]
        for j in range(i + 1):
            total = precision[chosen[i], chosen[j]]
            for k in range(j):
                total -= root[i, k] * root[j, k]
            if j < i:
                root[i, j] = total / root[j, j]
                rest -= root[i, j] * solved[j]
            else:
                root[i, i] = np.sqrt(total)
        solved[i] = rest / root[i, i]


@compiled
def _mean_given_later(root: Floats, solved: Floats, values: Floats, i: int, count: int) -> float:
    """Return the mean of the i-th missing feature, given the values of those after it."""
    total = solved[i]
    for later in range(i + 1, count):
        total -= root[later, i] * values[later]
    return total / root[i, i]


@compiled
def fill_in_means(
    features: Floats, missing: Flags, gradients: Floats, precision: Floats, weights: Floats
) -> Floats:
    """Put the conditional means into `features`, shape (rows, features): the E step of EM.

    Returns the weighted sum of the rows' conditional covariances, shape (features, features).
    """
    size = len(precision)
    chosen, solved, means = np.empty(size, np.intp), np.empty(size), np.empty(size)
    root, inverse = np.empty((size, size)), np.empty((size, size))
    covariance = np.zeros((size, size))
    for row in range(len(features)):
        count = 0
        for feature in range(size):
            if missing[row, feature]:
                chosen[count] = feature
                count += 1
        _factorise(precision, gradients[row], chosen, count, root, solved)
        for i in range(count - 1, -1, -1):
            means[i] = _mean_given_later(root, solved, means, i, count)
            features[row, chosen[i]] = means[i]
            # The inverse of R R' follows from R alone, from its last row upwards.
            for j in range(count - 1, i - 1, -1):
                total = 1 / root[i, i] if j == i else 0.0
                for later in range(i + 1, count):
                    total -= root[later, i] * inverse[later, j]
                inverse[i, j] = inverse[j, i] = total / root[i, i]
        for i in range(count):
            for j in range(count):
                covariance[chosen[i], chosen[j]] += weights[row] * inverse[i, j]
    return covariance


@compiled
def _choose_level(chances: Floats, uniform: float, completions: int) -> tuple[int, float]:
    """Return the level that a uniform number picks, and the weight of that choice.

    If `completions` is not 0, so many evenly spaced numbers are divided among the levels. Each
    level then gets at least one, and the weights give it exactly its probability.
    """
    count, total, reached, first = len(chances), chances.sum(), 0.0, 0
    if 2 * count > completions:
        for level in range(count):
            reached += chances[level]
            if uniform * total < reached:
                return level, 1.0
        return count - 1, 1.0
    for level in range(count):
        reached += chances[level]
        end = level + 1 + int((completions - count) * reached / total + 0.4999)
        if uniform * completions < end:
            return level, chances[level] / total * completions / (end - first)
        first = end
    return count - 1, 1.0


@compiled
def draw_missing(
    missing: Flags,
    gradients: Floats,
    precision: Floats,
    means: Floats,
    layout: Ints,
    classes: Floats,
    normals: Floats,
    uniforms: Floats,
    first_points: Ints,
    is_quadrature: bool,
    drawn: Floats,
    weights: Floats,
) -> None:
    """Draw each row's missing predictors in turn, each given the observed and the earlier ones.

    `missing` has shape (rows, predictors). For each predictor, `layout` has its first feature, its
    number of features, its first and last row of `classes`, whether it is categorical, and its
    first row of `drawn`, which is -1 if it only helps. A row of `classes` has a value, its share,
    its normal score and its upper threshold. A row's d-th draw takes the numbers in row
    `first_points + d` of `normals` or of `uniforms`. The results go into `drawn`, shape
    (missing values, completions), and are multiplied into `weights`, shape (rows, completions).
    """
    size, completions = len(precision), drawn.shape[1]
    chosen, solved, values = np.empty(size, np.intp), np.empty(size), np.empty(size)
    root, chances = np.empty((size, size)), np.empty(len(classes))
    thresholds = classes[:, 3].copy()
    targets, next_rows = np.empty(len(layout), np.intp), layout[:, 5].copy()
    for row in range(len(missing)):
        # The draws run from the last of the chosen features to the first. So the predictors that
        # only help come first, where they are integrated out without being drawn.
        count = target_count = 0
        for is_target in (False, True):
            for predictor in range(len(layout) - 1, -1, -1):
                if missing[row, predictor] and (layout[predictor, 5] >= 0) == is_target:
                    targets[target_count] = predictor
                    target_count += is_target
                    for offset in range(layout[predictor, 1] - 1, -1, -1):
                        chosen[count] = layout[predictor, 0] + offset
                        count += 1
        _factorise(precision, gradients[row], chosen, count, root, solved)
        for k in range(completions):
            i = count - 1
            for turn in range(target_count):
                predictor = targets[target_count - 1 - turn]
                width, start, last = (
                    layout[predictor, 1],
                    layout[predictor, 2],
                    layout[predictor, 3],
                )
                point = (first_points[row] + turn) % len(normals)
                if layout[predictor, 4]:
                    levels, others = last - start + 1, 0.0
                    for level in range(levels if width == 0 else 0):
                        chances[level] = classes[start + level, 1]
                    for j in range(width):
                        values[i - j] = _mean_given_later(root, solved, values, i - j, count)
                        chance = values[i - j] + means[chosen[i - j]]
                        others += chance
                        chances[j + 1] = min(max(chance, 1e-9), 1.0)
                        chances[0] = min(max(1 - others, 1e-9), 1.0)
                    level, weight = _choose_level(
                        chances[:levels], uniforms[point, k], completions * is_quadrature
                    )
                    weights[row, k] *= weight
                    for j in range(width):
                        values[i - j] = (level == j + 1) - means[chosen[i - j]]
                    picked = start + level
                else:
                    score = _mean_given_later(root, solved, values, i, count) + means[chosen[i]]
                    score += normals[point, k] / root[i, i]
                    picked = start + _count_below(thresholds[start : last + 1], score)
                    values[i] = classes[picked, 2] - means[chosen[i]]
                drawn[next_rows[predictor], k] = classes[picked, 0]
                i -= width
        for turn in range(target_count):
            next_rows[targets[turn]] += 1
