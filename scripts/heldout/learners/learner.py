"""The development procedure: training rows in, a model out.

The final fit and every resample call it with their own row weights, which say how often each row
was drawn. So a held-out row can't reach a fit.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from heldout.arrays import Floats
from heldout.config.models import ModelSpec
from heldout.errors import UserError
from heldout.imputation.uncertain_design import Alternatives
from heldout.learners.tuning import Tuning
from heldout.model.fitted import Model
from heldout.model.forecast import Forecast
from heldout.model.outliers import Limits, without_outliers
from heldout.model.ranges import Ranges, ranges_in
from heldout.sample import Sample
from heldout.streams import Stream

if TYPE_CHECKING:
    from heldout.learners.explain import Explanation

Spec = TypeVar("Spec", bound=ModelSpec)
Kind = TypeVar("Kind", bound="type[Learner[Any]]")
# One imputation: for each incomplete predictor, a value for each training row that lacks it.
Draw = dict[str, Floats]


@dataclass(frozen=True)
class Penalty:
    lam: float
    alpha: float
    nonzero: int


@dataclass(frozen=True)
class Notes:
    """What one fit met and chose, so that nothing about it passes silently."""

    separated: bool = False
    absent_level: bool = False
    unconverged: bool = False
    penalty: Penalty | None = None
    # The columns that a lasso or an elastic net kept, or the terms that elimination did.
    selected: Sequence[str] = ()
    selects: bool = False
    # How many trees were grown, and each term's gain in them.
    trees: int | None = None
    importance: dict[str, float] = field(default_factory=dict)
    winner: str | None = None
    outliers: list[Limits] = field(default_factory=list)
    # Of the fit for the competing events.
    competing: Notes | None = None

    @property
    def irregular(self) -> bool:
        return self.separated or self.absent_level or self.unconverged


@dataclass(frozen=True)
class Developed:
    model: Model
    # The linear predictor of every row of the sample, trained on or not. For an incomplete row it
    # is the mean of the `alternatives`.
    lp: Floats
    # The training weights after outlier rules.
    weights: Floats
    notes: Notes = field(default_factory=Notes)
    tuning: Tuning | None = None
    # The fit for the competing events, whose coefficients `model` has too.
    competing: Developed | None = None
    # Under multiple imputation: the values drawn, and any coefficients that each draw gave.
    draws: Sequence[Draw] = ()
    by_draw: Sequence[Floats] = ()
    alternatives: Alternatives | None = None
    # If some rows are incomplete, the one linear predictor by which each training row was fitted.
    # In a hazard model it depends on the row's own outcome, so it must never serve to predict.
    fitted_lp: Floats | None = None

    @property
    def forecast(self) -> Forecast:
        fits = [self, self.competing] if self.competing else [self]
        alternatives = [fit.alternatives for fit in fits if fit.alternatives]
        lps = [fit.lp for fit in fits]
        return Forecast.of(lps, alternatives, self.model.baseline, self.model.link)

    @property
    def of_event(self) -> Developed:
        """The fit for the event, as if nothing competed."""
        return replace(self, model=replace(self.model, competing=None), competing=None)

    @property
    def kept_model(self) -> Model:
        """As its file holds it: new patients don't need the columns that were removed."""
        return self.model.pruned() if self.notes.penalty or self.notes.selects else self.model


class Learner(ABC, Generic[Spec]):
    """`final` marks a model that will be kept, and so may meet values missing in new places."""

    def __init__(self, sample: Sample, spec: Spec, final: bool = False) -> None:
        self.sample, self.spec, self.final = sample, spec, final

    @abstractmethod
    def check(self) -> None:
        """Refuse a model that can't be worked out on these data, before anything is fitted."""

    @abstractmethod
    def check_cohort(self, cohort: Sample) -> None:
        """Refuse a cohort in which it can't predict every row."""

    @abstractmethod
    def fit(self, weights: Floats, stream: Stream) -> Developed:
        """`stream` is for its inner folds."""

    def fit_many(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        """One model for each row of `weights`. A learner may know a quicker way."""
        return [self.fit(own, stream) for own, stream in zip(weights, streams, strict=True)]

    def finish(self, developed: Developed) -> Developed:
        """For the fit to all rows: refuse what a resample would make do with."""
        return developed

    def ranges(self, developed: Developed) -> Ranges:
        """Return the ranges of the inputs that its final model has met."""
        return ranges_in(self.sample, developed.kept_model.inputs, developed.weights)

    @abstractmethod
    def explain(self, developed: Developed, replicates: Floats | None = None) -> Explanation:
        """`replicates` are bootstrap coefficients, for a learner that `needs_replicates`."""

    @property
    def needs_replicates(self) -> bool:
        """Whether its standard errors must come from the bootstrap."""
        return False

    @property
    @abstractmethod
    def parameters(self) -> int:
        """How many it could have, besides the intercept."""

    def develop(self, weights: Floats, streams: Sequence[Stream]) -> list[Developed]:
        """Outlier rules, and then the fit."""
        if not self.spec.outliers:
            return self.fit_many(weights, streams)
        trimmed = [
            without_outliers(self.spec.outliers, self.sample.table, own, self.sample.weigh(own))
            for own in weights
        ]
        if not all(kept.any() for kept, _ in trimmed):
            raise UserError("no training rows are left. Do the outlier rules remove them all?")
        fits = self.fit_many(np.array([kept for kept, _ in trimmed]), streams)
        return [
            replace(fit, notes=replace(fit.notes, outliers=limits))
            for fit, (_, limits) in zip(fits, trimmed, strict=True)
        ]

    def develop_one(self, weights: Floats, stream: Stream) -> Developed:
        return self.develop(weights[None], [stream])[0]


LEARNERS: dict[type[ModelSpec], type[Learner[Any]]] = {}


def learns(*specs: type[ModelSpec]) -> Callable[[Kind], Kind]:
    """Registers a learner for a kind of model."""

    def register(learner: Kind) -> Kind:
        LEARNERS.update(dict.fromkeys(specs, learner))
        return learner

    return register
