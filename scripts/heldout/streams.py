"""Random streams for bootstrap replicates, inner folds and simulations.

A stream is named by the seed and by its own place in the analysis, so no result depends on how
work is divided into jobs. Only raw PCG64 words are used, which NumPy keeps fixed across versions.
"""

from enum import IntEnum

import numpy as np

from heldout.arrays import Floats, Ints

Stream = tuple[int, ...]


class Purpose(IntEnum):
    FULL_FIT = 1
    SPLIT = 2
    FOLD = 3
    REPLICATE = 4
    INNER_FOLDS = 5
    CANDIDATE = 6
    SIMULATION = 7
    SELECTION = 8
    IMPUTATION = 9


def uniforms(stream: Stream, count: int) -> Floats:
    words = np.random.PCG64(np.random.SeedSequence(stream[0], spawn_key=stream[1:]))
    return (words.random_raw(count) >> np.uint64(11)).view(np.int64) * 2.0**-53


def with_replacement(stream: Stream, count: int) -> Ints:
    """`count` positions, each drawn from 0 to `count` - 1."""
    return (uniforms(stream, count) * count).astype(np.intp)
