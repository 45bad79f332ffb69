"""One model's predictions under one validation design."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints, Responses
from heldout.config.spec import Key
from heldout.limits import FEWEST_PATIENTS
from heldout.outcomes.observed import Observed
from heldout.sample import Sample
from heldout.scoring.scored import Scored
from heldout.validate.folds import Fold, joined
from heldout.validate.instability import Instability

_FEW_VALUES = 40


@dataclass(frozen=True)
class Predictions:
    key: Key
    sample: Sample
    # The rows of the sample that are scored.
    rows: Ints
    # One row a repeat.
    lp: Floats
    fold: Ints | None = None
    # Under cross-validation.
    instability: Instability | None = None
    # The points of a score, or the linear predictor before recalibration. Each fold's own line
    # shuffles patients between folds, but the model that is kept ranks them as these do.
    ranks_as: Floats | None = None

    @classmethod
    def of_folds(cls, key: Key, sample: Sample, folds: list[Fold], fold: Ints) -> Self:
        lp, first, second = joined(folds, fold.shape, key.horizon)
        instability = Instability.between(first, second, fold) if key.design == "cv" else None
        return cls(key, sample, np.arange(sample.n), lp, fold, instability)

    @property
    def y(self) -> Responses:
        return self.sample.y[self.rows]

    @property
    def observed(self) -> Observed:
        return self.sample.observed.take(self.rows)

    @property
    def patient(self) -> Ints | None:
        return None if self.sample.patient is None else self.sample.patient[self.rows]

    def among(self, kept: Flags) -> Self:
        instability = self.instability and self.instability.among(kept)
        return replace(
            self,
            rows=self.rows[kept],
            lp=self.lp[:, kept],
            fold=None,
            instability=instability,
            ranks_as=None if self.ranks_as is None else self.ranks_as[kept],
        )

    def as_ranked(self) -> Self:
        if self.ranks_as is None:
            return self
        return replace(
            self, lp=np.broadcast_to(self.ranks_as, self.lp.shape), instability=None, ranks_as=None
        )

    def with_ties_kept(self) -> Self:
        """Patients with the same points get their mean prediction, whatever their fold."""
        if self.ranks_as is None or self.key.design != "cv":
            return self
        value = np.unique(self.ranks_as, return_inverse=True)[1]
        if value.max() >= _FEW_VALUES:
            return self
        means = np.bincount(value, self.lp.mean(axis=0)) / np.bincount(value)
        return replace(self, lp=np.broadcast_to(means[value], self.lp.shape))

    def scored(self, repeat: int, noise: Floats | float = 0.0) -> Scored:
        fold = None if self.fold is None else self.fold[repeat]
        return self.sample.outcome.score(self.lp[repeat] + noise, self.observed, fold)

    def repeats(self) -> Iterator[Scored]:
        return map(self.scored, range(len(self.lp)))

    def stacked(self) -> Scored:
        """All repeats ranked together, with each row's patient, so that they count once."""
        rows = np.tile(self.rows, len(self.lp))
        observed = self.sample.observed.take(rows)
        if len(self.lp) > 1:
            observed = replace(observed, patient=self.sample.unit[rows])
        return self.sample.outcome.score(self.lp.ravel(), observed)

    def parts(self, name: str) -> Iterator[tuple[str, Self]]:
        """Within each level of a column."""
        column = self.sample.table[name].take(self.rows).categorical()
        for position, level in enumerate(column.levels or ()):
            yield level, self.among(column.values == position)
        if np.isnan(column.values).any():
            yield "(missing)", self.among(np.isnan(column.values))

    def subgroups(self, names: list[str]) -> Iterator[tuple[str, str, Self]]:
        for name in names if self.key.design in ("cv", "external") else []:
            yield from ((name, level, part) for level, part in self.parts(name))

    def is_enough(self, fewest: int) -> bool:
        """Whether there are the events, or the rows, for a figure."""
        y = self.y
        if self.sample.patients_among(self.rows) < FEWEST_PATIENTS:
            return False
        return bool(
            self.sample.outcome.scarcest(y, np.arange(len(y)))[0] >= fewest
            and not self.sample.outcome.fault(y)
        )
