"""Rough costs from the data's size: how to divide resamples into jobs, and what to request."""

import math
from dataclasses import dataclass

from heldout.spec import ModelSpec

_SECONDS_A_JOB = 15
_MOST_JOBS = 64


@dataclass(frozen=True)
class Workload:
    """Of one job, on one core of a current machine."""

    cells: float
    seconds: float = 0.0

    @property
    def mem_mb(self) -> int:
        return 1000 + round(self.cells * 8 * 7 / 1e6)

    @property
    def runtime(self) -> int:
        """Minutes, with room for a slower node."""
        return 10 + math.ceil(5 * (self.seconds + self.cells * 1e-6) / 60)


def seconds_a_fit(
    spec: ModelSpec, rows: int, sizes: dict[str, int], in_batch: bool = False
) -> float:
    """`sizes` has each model's number of parameters."""
    if spec.candidates:
        return 11 * sum(seconds_a_fit(other, rows, sizes, True) for other in spec.candidates)
    size = sizes[spec.name] + 1
    if spec.seeded:
        return len(spec.alphas) * (0.02 + rows * (4e-6 + size * 1.6e-7))
    if spec.shrinks:
        return 0.005 + rows * size * 1e-7
    if in_batch and spec.penalty == "none":
        return 0.001 + rows * (1.5e-7 + size * 3e-9)
    return (0.001 + rows * (3e-7 + size * 2e-8 + size**2 * 2e-10)) * (
        1 + 2 * (spec.penalty == "firth")
    )


def job_count(seconds: float, pieces: int, chosen: int | None) -> int:
    """A power of two, which fills any usual number of cores. It does not depend on --cores, so
    that work done with one setting is reused with another.
    """
    enough = 2 ** max(1, math.ceil(math.log2(seconds / _SECONDS_A_JOB))) if seconds > 1 else 1
    return min(pieces, chosen or min(enough, _MOST_JOBS))
