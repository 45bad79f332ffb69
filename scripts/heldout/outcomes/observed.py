"""The outcomes of some rows, with whose they are and how many each stands for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from heldout.arrays import Floats, Ints, Responses


@dataclass(frozen=True)
class Observed:
    y: Responses
    patient: Ints | None = None
    # Sampling weights on any scale, or None if all rows were as likely to be in the sample.
    sampling: Floats | None = None

    @cached_property
    def weights(self) -> Floats:
        """With a mean of 1."""
        if self.sampling is None or not len(self.y):
            return np.ones(len(self.y))
        return self.sampling / self.sampling.mean()

    def take(self, rows: Any) -> Self:
        patient = None if self.patient is None else self.patient[rows]
        sampling = None if self.sampling is None else self.sampling[rows]
        return replace(self, y=self.y[rows], patient=patient, sampling=sampling)
