"""Array types, and the few array operations that every layer uses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# The outcome of each row: a number, or a record with several fields.
Responses = NDArray[Any]

# How many standard errors a 95% interval reaches.
Z = 1.959963984540054


def expit(lp: Floats) -> Floats:
    """The inverse logit, in half the time of SciPy's. It is the innermost loop of resampling."""
    risk = np.negative(lp)
    with np.errstate(over="ignore"):
        np.exp(risk, out=risk)
    risk += 1
    return np.reciprocal(risk, out=risk)


def logit(risk: Any) -> Any:
    return np.log(risk / (1 - risk))


def pieces(count: int, step: int) -> Iterator[slice]:
    """For work that is quicker, or needs less memory, a little at a time."""
    return (slice(start, start + step) for start in range(0, count, step))


def copies(values: Floats, weights: Floats) -> Floats:
    """The values as the population holds them: each as often as its row weighs.

    Fractions are carried on from each value to the next larger, which keeps every quantile.
    """
    times = weights.astype(np.intp)
    if (times == weights).all():
        return np.repeat(values, times)
    order = np.argsort(values, kind="stable")
    reached = np.rint(np.cumsum(weights[order])).astype(np.intp)
    return np.repeat(values[order], np.diff(reached, prepend=0))


def in_order(values: Floats) -> tuple[Ints, Floats]:
    """As argsort, and the sorted values, in a third of the time.

    Each value carries its position in its last bits.
    """
    last_bits = (1 << len(values).bit_length()) - 1
    keys = np.ascontiguousarray(values, np.float64).view(np.int64) & ~last_bits
    keys |= np.arange(len(values))
    keys.view(np.float64).sort()
    order = keys & last_bits
    ordered = values[order]
    if (ordered[1:] < ordered[:-1]).any():  # two values differed in those bits alone
        mended = np.argsort(ordered, kind="stable")
        return order[mended], ordered[mended]
    return order, ordered


def quantiles_of_sorted(ordered: Floats, shares: Floats) -> Floats:
    """As np.quantile along the first axis, in which the values are in order already."""
    place = shares * (len(ordered) - 1)
    below, above = ordered[np.floor(place).astype(int)], ordered[np.ceil(place).astype(int)]
    return below + ((above - below).T * (place % 1)).T


def round_values(low: float, high: float, most: int) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten, from `low` to `high`."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / most))
    step = steps[np.argmax(steps >= (high - low) / most)]
    values = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step
    return np.array([float(f"{value + 0.0:.10g}") for value in values])


def count_distinct(numbers: Ints) -> int:
    """Of patients or groups, numbered from 0."""
    return int(np.count_nonzero(np.bincount(numbers)))


def totals_by(group: Ints, values: Floats, count: int) -> Floats:
    return np.bincount(group, values, count).astype(float, copy=False)


def in_order_of_appearance(values: NDArray[Any]) -> Ints:
    """Number the distinct values from 0, in the order in which they first occur."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def square_root(covariance: Floats) -> Floats:
    """A matrix that, times its transpose, gives a covariance whose scales may differ widely."""
    se = np.sqrt(np.abs(np.diag(covariance)))
    values, vectors = np.linalg.eigh(covariance / np.outer(*[np.where(se > 0, se, 1)] * 2))
    return se[:, None] * vectors * np.sqrt(values.clip(0))
