"""Cleveland's (1979) lowess with span 2/3 and no robustness iterations, under row weights.

No library's lowess takes weights or gives a standard error, and the bootstrap needs it a thousand
times. Many rows are first merged into narrow bins, so the time does not grow with their number.
"""

import math
from dataclasses import dataclass

import numpy as np

from heldout.arrays import Floats, Ints
from heldout.scoring.ranked import Ranked

_SPAN = 2 / 3
_BINS = 4000
_CURVE_POINTS = 50


def curve_points(ranked: Ranked) -> Floats:
    """Even steps over the middle 99% of the predictions."""
    trimmed = min(math.ceil(0.005 * ranked.n), (ranked.n - 1) // 2)
    low, high = ranked.prediction[[trimmed, -1 - trimmed]]
    return np.unique(np.linspace(low, high, _CURVE_POINTS))


def bin_starts(ranked: Ranked, bins: int = _BINS) -> Ints:
    """The first row of each bin. No bin is wide, none is crowded, and none splits a tie."""
    x = ranked.prediction
    edges = x
    if ranked.n > bins:
        edges = np.append(x[:: ranked.n * 2 // bins], np.linspace(x[0], x[-1], bins // 2))
    return np.unique(np.searchsorted(x, edges))


@dataclass(frozen=True)
class Smooth:
    """The weight, mean prediction and mean outcome of each bin."""

    count: Floats
    x: Floats
    y: Floats

    @classmethod
    def of(cls, ranked: Ranked, weights: Floats, starts: Ints) -> "Smooth":
        count, x, y = (
            np.add.reduceat(values, starts)
            for values in (weights, weights * ranked.prediction, weights * ranked.y)
        )
        count = count[used := count > 0]
        return cls(count, x[used] / count, y[used] / count)

    def _bandwidths(self, at: Floats) -> Floats:
        """The distance from each point to the farthest of its nearest two thirds of the rows."""
        reached = self.count.cumsum()
        wanted = max(min(2, reached[-1]), int(_SPAN * reached[-1] + 1e-7))
        last = reached.searchsorted(reached - self.count + (wanted - 1e-9))
        fits = last < len(self.x)
        left, right = self.x[fits], self.x[last[fits]]
        after = ((left + right) / 2).searchsorted(at)
        # Of the windows of that many rows, the best is centred just before the point or just after.
        reach = [
            np.maximum(at - left.take(own, mode="clip"), right.take(own, mode="clip") - at)
            for own in (after - 1, after)
        ]
        return np.minimum(*reach)

    def _lines(self, at: Floats) -> tuple[Floats, Floats, Floats]:
        """At each point, a bin weighs its count times its kernel times a line in its x less the
        first x. These are the kernels, and the lines' intercepts and slopes.
        """
        near = self.x - at[:, None]
        np.abs(near, out=near)
        near /= np.maximum(self._bandwidths(at), 1e-300)[:, None]
        np.minimum(near, 1, out=near)
        kernel = 1 - near * near * near
        kernel *= kernel * kernel
        x = self.x - self.x[0]
        weighted = np.array([self.count, self.count * x, self.count * x * x])
        total, first, second = weighted @ kernel.T
        total[total == 0] = np.nan
        centre = first / total
        spread = second / total - centre * centre
        sloped = spread > (0.001 * x[-1]) ** 2
        slope = np.divide(at - self.x[0] - centre, spread, out=np.zeros(len(at)), where=sloped)
        return kernel, (1 - slope * centre) / total, slope / total

    def operator(self, at: Floats) -> Floats:
        """The weight of each bin's mean outcome in the curve at each point."""
        kernel, intercept, slope = self._lines(at)
        return kernel * self.count * (intercept[:, None] + slope[:, None] * (self.x - self.x[0]))

    def __call__(self, at: Floats) -> Floats:
        (kernel, intercept, slope), totals = self._lines(at), self.count * self.y
        return intercept * (kernel @ totals) + slope * (kernel @ (totals * (self.x - self.x[0])))


def lowess(ranked: Ranked, weights: Floats) -> Floats:
    """The curve at each row. As in R, it is fitted about every 1% of the range and joined up."""
    x = ranked.prediction
    anchors, delta = [x[0]], 0.01 * (x[-1] - x[0])
    while anchors[-1] < x[-1]:
        within, beyond = np.searchsorted(x, [anchors[-1] + delta, anchors[-1]], side="right")
        anchors.append(x[max(within - 1, beyond)])
    at = np.array(anchors)
    return np.interp(x, at, Smooth.of(ranked, weights, bin_starts(ranked))(at))
