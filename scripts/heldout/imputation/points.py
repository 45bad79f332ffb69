"""The numbers that missing values are drawn from: fixed ones to predict, and random ones to fit."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import Self

import numpy as np

from heldout.arrays import Floats
from heldout.streams import Purpose, Stream, uniforms

# A prediction is the mean over this many completions of the patient's missing values.
COMPLETIONS = 32


@cache
def quadrature_points() -> Floats:
    """Return equally weighted points that stand for independent standard normal variables.

    The shape is (variables, completions), with half as many variables as completions. The points
    come in opposite pairs, and their covariance is exactly the identity matrix. The first variable,
    which serves a patient with one missing value, has the normal kurtosis too.
    """
    half = COMPLETIONS // 2
    sizes = np.array([NormalDist().inv_cdf(0.5 + (k + 0.5) / COMPLETIONS) for k in range(half)])
    stretched = sizes + np.linspace(0, 0.5, 2001)[:, None] * sizes**3
    kurtosis = (stretched**4).mean(axis=1) / (stretched**2).mean(axis=1) ** 2
    sizes = stretched[np.argmin(np.abs(kurtosis - 3))]
    orders, signs = uniforms((0, Purpose.IMPUTATION), 2 * half * half).reshape(2, half, half)
    shuffled = sizes[np.argsort(orders, axis=1)] * np.sign(signs - 0.5)
    orthogonal, triangle = np.linalg.qr(shuffled.T)
    points = (orthogonal * np.sign(np.diag(triangle))).T * np.sqrt(half)
    return np.hstack([points, -points]).round(8)


@dataclass(frozen=True)
class Points:
    """A normal number to draw a numeric value, and a uniform one to draw a level, in its place.

    Both have shape (draws, completions).
    """

    normals: Floats
    uniforms: Floats
    # If true, every patient uses the same points. Otherwise each missing value has its own.
    is_quadrature: bool

    @classmethod
    def fixed(cls, points: list[list[float]]) -> Self:
        """Return a model's points. For further draws they are used again, rotated by one place."""
        count = len(points[0])
        normals = np.vstack([np.roll(points, -turn, axis=1) for turn in range(count // 2)])
        ranks = np.argsort(np.argsort(normals, axis=1, kind="stable"), axis=1)
        return cls(normals, (ranks + 0.5) / count, is_quadrature=True)

    @classmethod
    def random(cls, stream: Stream, draws: int, completions: int, stratified: bool = False) -> Self:
        """Return independent points or, if `stratified`, one in each equal slice of probability."""
        from scipy.special import ndtri

        numbers = uniforms(stream, draws * completions).reshape(draws, completions)
        if stratified:
            order = np.argsort(uniforms((*stream, 1), numbers.size).reshape(numbers.shape), axis=1)
            numbers = (order + numbers) / completions
        return cls(ndtri(numbers.clip(1e-16)), numbers, is_quadrature=False)
