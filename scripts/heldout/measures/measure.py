"""What there is to say of a measure. Tables, intervals and the report all go by this."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from heldout import words
from heldout.arrays import Floats, Z, expit, logit
from heldout.scoring.scored import Scored


@dataclass(frozen=True)
class Scale:
    """A transformation under which an estimate is close to normal, with its derivative."""

    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]
    slope: Callable[[Any], Any]


IDENTITY = Scale(np.asarray, np.asarray, np.ones_like)
LOG = Scale(np.log, np.exp, lambda x: 1 / x)
LOGIT = Scale(logit, expit, lambda x: 1 / (x * (1 - x)))
LOG_OF_SHORTFALL = Scale(lambda x: -np.log(1 - x), lambda x: 1 - np.exp(-x), lambda x: 1 / (1 - x))


@dataclass(frozen=True, kw_only=True)
class Measure:
    name: str
    label: str
    # Within a sentence, if it is not the same there.
    noun: str = ""
    # The kinds of outcome that have it.
    outcomes: tuple[str, ...]
    value: Callable[[Scored], float]
    # Its place among the rows of a table, and the section of the report that shows it.
    order: int = 1000
    section: Literal["performance", "calibration"] | None = None
    # The best value, and the value of guessing.
    ideal: float | None = None
    chance: float | None = None
    higher_is_better: bool | None = None
    # Whether it is in the outcome's units, and so may need any number of decimals.
    has_units: bool = False
    needs_folds: bool = False
    # Its twin that compares patients within each fold alone, where pooling the folds can bias it.
    within_folds: str | None = None
    # Whether it depends on the order of the predictions alone.
    of_ranks: bool = False

    # Each row's influence, which gives it an interval and lets models be compared in
    # pairs; and any model's variance for it, below which the interval never goes.
    influence: Callable[[Scored], Floats] | None = None
    least_variance: Callable[[Scored], float] | None = None
    # Whether that variance is also the one that R and Stata give.
    publishes_least: Callable[[Scored], bool] = lambda _: False
    scale: Scale = IDENTITY
    bounds: tuple[float, float] = (-math.inf, math.inf)
    # Whether it changes in step with the spread of the linear predictor.
    of_spread: bool = False
    # The author of an interval that stays as R and Stata give it, under every design.
    interval_by: str = ""
    compared: bool = False

    # Whether the bootstrap corrects it, and how it then gets limits.
    corrected: bool = True
    corrected_limits: Callable[[float, Floats, Floats], tuple[float, float]] | None = None
    # Whether it is given for each subgroup and centre, and on which scale centres are summarised.
    by_part: bool = False
    summary_scale: Scale | None = None
    # Gives the estimate and standard error to summarise, from those and the events and rows.
    for_summary: Callable[[float, float, float, float], tuple[float, float]] | None = None

    def limits(self, value: float, se: float) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            estimate = np.float64(value)
            margin = Z * se * self.scale.slope(estimate) * np.array([-1, 1])
            limits = self.scale.back(self.scale.forward(estimate) + margin.clip(-700, 700))
        lower, upper = np.clip(limits, *self.bounds).tolist()
        return lower, upper

    @property
    def in_prose(self) -> str:
        return self.noun or self.label

    def text(self, value: float, lower: float = np.nan, upper: float = np.nan) -> str:
        return words.interval(value, lower, upper, 99 if self.has_units else 4)


MEASURES: dict[str, Measure] = {}


def declare(measure: Measure) -> None:
    MEASURES[measure.name] = measure
