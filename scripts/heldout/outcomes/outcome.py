"""What heldout needs to know of a kind of outcome.

Resampling jobs import this, and need NumPy alone. So a method that makes a table imports the
module that does the work when it is called.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from heldout.arrays import Flags, Floats, Ints, Responses, round_values
from heldout.config.models import Json
from heldout.config.spec import Timing
from heldout.formula.syntax import Node
from heldout.measures import MEASURES
from heldout.outcomes.baseline import BaselineEstimator
from heldout.outcomes.observed import Observed
from heldout.scoring.intervals import mean_and_worth
from heldout.scoring.ranked import Ranked, rank
from heldout.scoring.scored import Scored
from heldout.solvers.families import RowFamily
from heldout.solvers.likelihood import Family
from heldout.solvers.standardise import Standardised
from heldout.table import Column, Table

if TYPE_CHECKING:
    import pandas as pd

    from heldout.outcomes.inference import Inference
    from heldout.tables import Tables

# An outcome with up to this many whole numbers may hold codes for states, and not amounts.
MOST_CODES = 5


@dataclass(frozen=True)
class Roles:
    """Which measure serves for what, by name."""

    # The one that leads the report, and the one beside it.
    lead: str
    second: str
    # The squared error, by which models are ranked.
    error: str
    # The one that says whether there is any predictive value, with no units.
    skill: str
    # Whether predictions are right on average.
    level: str
    # The R² of Riley's criteria, as a share of its largest possible value.
    explained: str = ""
    # Others that readers look for on the first screen.
    also: tuple[str, ...] = ()


@dataclass(frozen=True)
class Words:
    # As model files have it.
    family: str
    # What is predicted, and the rule that gives it from the linear predictor.
    prediction: str
    rule: str
    # A coefficient and a contrast as they are shown; and, if as ratios, the column of those.
    effect: str
    contrast: str
    ratio_column: str | None
    loss: str
    mean_loss: str
    r2: str
    # What `min_events` counts.
    too_few: str
    # The tolerances for calibration.
    tolerated: str
    # The label of each statistic of a fit that the report quotes.
    statistics: dict[str, str]
    # The heading of each column of the table `levels` that it shows.
    by_level: dict[str, str]
    # Of any intervals that stay as other tools give them.
    published: str = ""
    # What an update refits to put the level right.
    level: str = "intercept"
    # What stands in for maximum likelihood under separation.
    stand_in: str = ""


@dataclass(frozen=True)
class Outcome(ABC):
    name: str
    label: str
    # The times by which a risk is predicted, the first leading; and the one now in view, if any.
    horizons: tuple[float | None, ...] = field(default=(None,), kw_only=True)
    horizon: float | None = field(default=None, kw_only=True)

    kind: ClassVar[str]
    # The likelihood that models are fitted by, and the scale that predictions are scored on.
    family: ClassVar[Family]
    link: ClassVar[RowFamily]
    scored: ClassVar[type[Scored]] = Scored
    roles: ClassVar[Roles]
    words: ClassVar[Words]
    has_firth: ClassVar[bool] = False

    # Reading the response

    @classmethod
    @abstractmethod
    def claims(cls, column: Column, event: str | None, timing: Timing | None) -> bool: ...

    @classmethod
    @abstractmethod
    def define(
        cls, name: str, columns: Table, event: str | None, timing: Timing | None
    ) -> Self: ...

    @abstractmethod
    def response(self, columns: Table, place: Callable[[int], str]) -> Responses:
        """Of each row. `place` says where a row is in the file."""

    def columns(self, y: Responses) -> dict[str, Floats]:
        """The response as numbers, under the names of the columns that it was read from."""
        return {self.name: y}

    def fault(self, y: Responses) -> str:
        """Why no model can be judged on these rows, if none can."""
        return "" if len(y) and np.ptp(y) else f"the outcome '{self.name}' has only one value"

    def check_units(  # noqa: B027
        self, ours: Table, theirs: Table, our_weights: Floats | None, their_weights: Floats | None
    ) -> None:
        """Refuse a cohort whose response seems to be on another scale."""

    def with_censoring_model(
        self, rows: Observed, columns: Table, is_named: bool
    ) -> tuple[Self, Responses]:
        """Return the outcome and the responses of one cohort, with any model of its censoring.

        Censoring depends on all the columns if `is_named`. Otherwise the data choose among them.
        """
        return self, rows.y

    @classmethod
    @abstractmethod
    def from_json(cls, stored: Json) -> Self: ...

    @abstractmethod
    def to_json(self) -> Json: ...

    def conflict(self, theirs: Outcome) -> str:
        """Why a model of their outcome can't be validated on this one, if it can't."""
        if theirs.kind != self.kind:
            return (
                f"the model file is for a {theirs.kind} outcome, and data.outcome is {self.kind}."
            )
        return ""

    # Counting and stratifying

    @abstractmethod
    def events(self, y: Responses) -> Flags | None:
        """The rows with an event, or None if there is no such thing."""

    def strata(self, y: Responses) -> Ints:
        events = self.events(y)
        return np.zeros(len(y), int) if events is None else events.astype(int)

    def mean(self, rows: Observed) -> float:
        return float(np.average(rows.y, weights=rows.weights))

    @abstractmethod
    def scarcest(self, y: Responses, unit: Ints) -> tuple[int, str]:
        """How many units have what there is least of, and what that is, as "events" or ""."""

    @abstractmethod
    def information(self, y: Responses, unit: Ints) -> float:
        """The number of events that the sample is worth."""

    # Fitting and predicting

    def at(self, horizon: float | None) -> Self:
        return replace(self, horizon=horizon)

    @property
    def times(self) -> list[float]:
        """The horizons, and the other times at which curves are drawn, in increasing order."""
        return []

    @property
    def causes(self) -> dict[str, Self]:
        """If it is modelled by hazards, the outcome as the model of each cause sees it."""
        return {}

    def for_solver(self, y: Responses) -> Floats:
        return y

    def baseline_estimator(self, rows: Observed) -> BaselineEstimator:
        """For an outcome that has `causes`."""
        raise NotImplementedError

    def ranker(self, y: Responses) -> Callable[[Floats], Ranked]:
        """Ranks predictions for these rows, which are on the scale of `link`."""
        return partial(rank, y=y, family=self.link)

    def score(self, lp: Floats, rows: Observed, fold: Ints | None = None) -> Scored:
        ranked = self.ranker(rows.y)(lp)
        weights = rows.weights[ranked.order]
        patient, fold = (None if own is None else own[ranked.order] for own in (rows.patient, fold))
        return self.scored(
            ranked, weights, patient, fold, None if rows.sampling is None else weights
        )

    @abstractmethod
    def as_linear_predictor(self, column: str) -> tuple[str, Node]:
        """The name and the value of the term that a column of given predictions makes."""

    def impossible(self, predictions: Floats) -> tuple[Flags, str]:
        """The given predictions that can't be any, and why."""
        return np.zeros(len(predictions), bool), ""

    def interval_sd(self, held_out_error: float) -> float | None:
        """The standard deviation for a prediction interval, if there is such a thing."""
        return None

    # Calibration and decisions

    @abstractmethod
    def mean_interval(self, mean: float, variance: float, effective: float) -> tuple[float, ...]:
        """The mean and its limits, for rows that are worth `effective` plain ones."""

    def mean_among(self, scored: Scored, rows: slice) -> tuple[float, ...]:
        patient = None if scored.patient is None else scored.patient[rows]
        return self.mean_interval(
            *mean_and_worth(scored.observed(rows), scored.weights[rows], patient)
        )

    @abstractmethod
    def curve_band(
        self, observed: Floats, effective: Floats, residual: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """A smooth calibration curve, with its lower and upper limits."""

    def curve(self, stacked: Scored, wider: float) -> pd.DataFrame:
        """The calibration curve, with a band whose variance is times `wider`."""
        from heldout.outcomes.curve import lowess_curve

        return lowess_curve(self, stacked, wider)

    @abstractmethod
    def plot_tables(self, stacked: Scored, lp: Floats, y: Responses) -> Tables:
        """What else its figures draw. `stacked` has all repeats, which are the rows of `lp`."""

    def over_time(self, lp: dict[float, Floats], rows: Observed) -> Tables:
        """For an outcome that has `times`, from the predictions at those that a model knows."""
        raise NotImplementedError

    def decision_grid(self, rows: Observed, thresholds: Sequence[float]) -> Floats:
        """The thresholds of the decision curve: none, if nobody acts on a threshold."""
        return np.empty(0)

    @abstractmethod
    def tolerated_level(self, error: float, expected: float) -> tuple[float, float]:
        """The values of the `level` measure that don't matter, given the mean prediction."""

    @abstractmethod
    def tolerated_bend(self, error: float) -> float:
        """How far the calibration curve may typically lie from a line, in the linear predictor."""

    # The final fit

    @abstractmethod
    def inference(
        self, y: Responses, data: Standardised, estimates: Floats, patient: Ints | None, firth: bool
    ) -> Inference: ...

    def residual_df(self, y: Responses, coefficients: int) -> int:
        """Return the degrees of freedom of a fit to complete data, as mice takes them."""
        return max(len(y) - coefficients, 1)

    def assumptions(
        self, rows: Observed, data: Standardised, estimates: Floats, terms: dict[str, Flags]
    ) -> Tables | None:
        """Return any checks of what the model assumes of each term, whose columns are given."""
        return None

    @abstractmethod
    def fit_statistics(
        self, y: Responses, deviance: float, null: float, size: int | None
    ) -> dict[str, float]:
        """`size` is the number of coefficients, unless they were shrunk or chosen."""

    def overall_statistic(self, test: str, chi2: float, df: int) -> tuple[str, float]:
        """The name and value under which the table `fit` has the test of all slopes."""
        return "wald_chi2" if test == "wald" else "lr_chi2", chi2

    @abstractmethod
    def nested_test(
        self, small: dict[str, float], large: dict[str, float]
    ) -> tuple[str, float, float]:
        """The name, statistic and p-value, from the statistics of two fits."""

    def diagnostics(
        self, data: Standardised, estimates: Floats, has_leverage: bool
    ) -> Tables | None:
        return None

    # Describing and sizing a sample

    def groups(self, y: Responses) -> dict[str, Flags]:
        """The columns of Table 1, besides all rows."""
        return {}

    @property
    def in_words(self) -> str:
        """As `target`, by its label."""
        return self.label

    def at_time(self, time: float) -> str:
        """With its unit, if that is known."""
        return f"{time:g}"

    def labelled(self, labels: Mapping[str, str]) -> Self:
        """With the config's labels, which cleaning does not see."""
        return replace(self, label=labels.get(self.name, self.label))

    @abstractmethod
    def by_level(self, rows: Observed, level: pd.Series) -> pd.DataFrame:
        """The outcome at each level of a predictor, in the levels' order."""

    def describe(self, rows: Observed) -> Tables | None:
        """Any tables of its own about a cohort."""
        return None

    def explained(self, lp: Floats, y: Responses) -> float:
        """The R² of held-out linear predictors, as a share of `most_r2`."""
        return MEASURES[self.roles.explained].value(self.score(lp, Observed(y)))

    def most_r2(self, y: Responses) -> float:
        return 1.0

    @abstractmethod
    def sample_size(self, y: Responses, r2: float, parameters: int) -> dict[str, int]:
        """The number of patients that each of Riley's criteria asks for."""

    # Wording

    @property
    def regression(self) -> str:
        return f"{self.words.family} regression"

    @property
    def when(self) -> str:
        """As in " by 5 years", for the horizon in view."""
        return ""

    @property
    def curve_name(self) -> str:
        return "lowess curve"

    def marks(self, low: float, high: float) -> Floats:
        """Round predictions within a range, for a scale."""
        return round_values(low, high, 10)

    def fitting(self) -> list[str]:
        """Any sentences of the methods text on how its models are fitted."""
        return []

    def definition(self) -> list[str]:
        """Further sentences of the methods text on what was predicted."""
        return []

    @property
    @abstractmethod
    def target(self) -> str:
        """What is predicted."""

    @property
    @abstractmethod
    def axes(self) -> tuple[str, str]:
        """The labels of predicted and of observed values."""

    @abstractmethod
    def shown(self, prediction: float) -> str: ...

    @abstractmethod
    def how_well(self, lead: str, value: float, second: str, how: str) -> str:
        """The headline, from the texts of the `lead` and `second` measures and of the design."""

    @abstractmethod
    def methods(self, cross_validated: bool) -> list[str]:
        """The sentences of the methods text on how it was measured."""
