"""The time until an event, with censoring and perhaps competing events: Cox regression."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from heldout import words
from heldout.arrays import Flags, Floats, Ints, Responses, count_distinct
from heldout.config.models import Json
from heldout.config.spec import Timing
from heldout.errors import UserError
from heldout.outcomes.baseline import Baseline, BaselineEstimator
from heldout.outcomes.observed import Observed
from heldout.outcomes.outcome import Outcome, Roles, Words
from heldout.outcomes.risk import Risk
from heldout.outcomes.survival import coding, hazards
from heldout.outcomes.survival.censoring import CensoringModel, model_censoring
from heldout.scoring.censored import CensoredScored, rank_censored
from heldout.scoring.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from heldout.scoring.ranked import Ranked
from heldout.scoring.scored import Scored
from heldout.solvers.cox import COX, cox_response
from heldout.solvers.families import LOG_HAZARD
from heldout.solvers.standardise import Standardised
from heldout.table import Column, Table

if TYPE_CHECKING:
    import pandas as pd

    from heldout.outcomes.inference import Inference
    from heldout.tables import Tables

# A unit that follows a number, as in os_5year or "30-day", names an endpoint and not the time.
_UNIT = re.compile(r"(?i)(?<![a-z\d])(?<!\d[ _-])(hour|day|week|month|year)s?(?![a-z])")
# Curves over time have this many points, up to the longest horizon.
_GRID = 20
# Cohorts whose follow-up and event rate both differ by more than this factor use other units.
_OTHER_UNITS = 5


def _unit(text: str) -> str:
    """Return the unit of time that a name or label gives, or "" if it gives none or several."""
    units = {f"{unit.lower()}s" for unit in _UNIT.findall(text)}
    return units.pop() if len(units) == 1 else ""


@dataclass(frozen=True)
class Survival(Risk):
    """A response has the fields `time` and `status`, and the `stratum` of its censoring."""

    event: str
    competing: Sequence[str]
    censored: Sequence[str]
    time: str
    censor_at: float | None = None
    # As in "years", if the time's name or label says so.
    unit: str = ""
    # The status that the solvers take for the event.
    cause: int = field(default=EVENT, kw_only=True)

    # Of the cohort that it belongs to, if censoring there depends on the patient.
    censoring: CensoringModel | None = field(default=None, kw_only=True, compare=False)

    kind = "time-to-event"
    family, link, scored = COX, LOG_HAZARD, CensoredScored
    link_rule = "log_hazard", "log(-log(1 - {risk}))"
    roles = Roles(
        lead="auc",
        second="brier",
        error="brier",
        skill="auc",
        level="oe_ratio",
        also=("c_harrell",),
    )
    words = Words(
        family="cox",
        prediction="risk",
        rule="1 - exp(-exp(lp))",
        effect="Hazard ratio",
        contrast="Hazard ratio",
        ratio_column="hazard_ratio",
        loss="deviance",
        mean_loss="Partial likelihood deviance",
        r2="Cox\N{EN DASH}Snell R²",
        tolerated="observed : expected from 0.8 to 1.25, for events and for non-events; and a bend "
        "that typically changes the hazard by a factor under 1.25",
        too_few="events, or patients known to be free of one, by the horizon",
        statistics={
            "events": "events",
            "log_likelihood": "log partial likelihood",
            "aic": "AIC",
            "lr_chi2": "likelihood ratio χ²",
        },
        by_level={"events": "Events", "time_at_risk": "Time at risk", "risk": "Observed risk"},
        published="The intervals of the AUC and of C are as R gives them.",
        level="baseline",
        stand_in="a light ridge penalty",
    )

    # Reading the response

    @classmethod
    def claims(cls, column: Column, event: str | None, timing: Timing | None) -> bool:
        return timing is not None

    @classmethod
    def define(cls, name: str, columns: Table, event: str | None, timing: Timing | None) -> Self:
        assert timing is not None
        event, competing, censored = coding.states(name, columns[name], event, timing.competing)
        return cls(
            name,
            columns[name].label,
            event,
            competing,
            censored,
            time=timing.column,
            censor_at=timing.censor_at,
            unit=_unit(columns[timing.column].label) or _unit(timing.column),
            horizons=tuple(timing.horizons),
        )

    def response(self, columns: Table, place: Callable[[int], str]) -> Responses:
        time = columns[self.time].values
        if columns[self.time].levels is not None:
            raise UserError(
                f"data.time: column '{self.time}' holds no numbers. For the time between two "
                "dates, derive it, as in `days: last_seen - entered`."
            )
        if (time < 0).any():
            row = int(np.argmax(time < 0))
            raise UserError(
                f"data.time: '{self.time}' is {time[row]:g} at {place(row)}, and follow-up can't "
                "be negative. Correct it, or declare it missing."
            )
        y = np.zeros(len(time), [("time", float), ("status", np.int64), ("stratum", np.int64)])
        by_status = self.censored, [self.event], self.competing
        y["status"] = coding.status(self.name, columns[self.name], by_status)
        y["time"] = coding.without_rounding_error(time)
        if self.censor_at is not None:
            y[y["time"] > self.censor_at] = self.censor_at, CENSORED, 0
        return y

    def columns(self, y: Responses) -> dict[str, Floats]:
        return {self.name: 1.0 * y["status"], self.time: y["time"]}

    def fault(self, y: Responses) -> str:
        times, longest = self._event_times(y, EVENT), y["time"].max(initial=0)
        if not len(times):
            return f"nobody has the event, {self.name} = {self.event}"
        for horizon in [self.horizon] if self.horizon else self.every_horizon:
            if not times[0] <= horizon <= longest:
                return (
                    f"the horizon {horizon:g} lies outside the follow-up: '{self.time}' runs from "
                    f"the first event at {times[0]:g} to {longest:g}"
                )
        return ""

    def with_censoring_model(
        self, rows: Observed, columns: Table, is_named: bool
    ) -> tuple[Self, Responses]:
        modelled = model_censoring(rows, max(self.every_horizon), columns, is_named)
        if modelled is None:
            return replace(self, censoring=None), rows.y
        y = rows.y.copy()
        model, y["stratum"] = modelled
        return replace(self, censoring=model), y

    def check_units(
        self, ours: Table, theirs: Table, our_weights: Floats | None, their_weights: Floats | None
    ) -> None:
        """A shorter study has about the same rate of events. One in a larger unit has not."""

        def scales(columns: Table, weights: Floats | None) -> Floats:
            time = columns[self.time].values
            by_status = self.censored, [self.event], self.competing
            events = coding.status(self.name, columns[self.name], by_status) == EVENT
            at_risk, share = np.average([time, events], axis=1, weights=weights)
            return np.array([time.max(), at_risk / (share or 1 / len(time))])

        ratios = scales(theirs, their_weights) / scales(ours, our_weights)
        if (ratios > _OTHER_UNITS).all() or (ratios < 1 / _OTHER_UNITS).all():
            here, there = (own[self.time].values for own in (theirs, ours))
            raise UserError(
                f"'{self.time}' runs from {here.min():g} to {here.max():g} here, and from "
                f"{there.min():g} to {there.max():g} in the development data. Are the units the "
                "same? Give the cohort a `time_factor` to multiply its times by, or 1 if they are."
            )

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        return replace(cls(**stored), horizons=tuple(map(float, stored["horizons"])))

    def to_json(self) -> Json:
        of_the_analysis = "horizon", "cause", "censoring"
        return {name: value for name, value in vars(self).items() if name not in of_the_analysis}

    def conflict(self, theirs: Outcome) -> str:
        if not isinstance(theirs, Survival):
            return super().conflict(theirs)
        if theirs.event in (*self.censored, *self.competing):
            return f"it predicts '{theirs.event}', but the event is '{self.event}'."
        if self.unit and theirs.unit not in ("", self.unit):
            return f"its time is in {theirs.unit}, and data.time is in {self.unit}."
        return ""

    # Counting and stratifying

    @property
    def every_horizon(self) -> list[float]:
        return [horizon for horizon in self.horizons if horizon is not None]

    @property
    def times(self) -> list[float]:
        grid = np.linspace(0, max(self.every_horizon), _GRID + 1)[1:]
        return sorted({*(float(f"{time:.10g}") for time in grid[:-1]), *self.every_horizon})

    def _event_times(self, y: Responses, status: int) -> Floats:
        return np.unique(y["time"][y["status"] == status])

    def _cut(self, y: Responses) -> FollowUp:
        return self.until(self.horizon or self.every_horizon[0], y)

    def until(self, time: float, y: Responses) -> FollowUp:
        """Return the follow-up of some rows of its cohort, up to a time."""
        relative = self.censoring.relative_weights if self.censoring else None
        return FollowUp.until(time, y["time"], y["status"], y["stratum"], relative)

    def events(self, y: Responses) -> Flags:
        return (y["status"] == self.cause) & (y["time"] <= (self.horizon or np.inf))

    def strata(self, y: Responses) -> Ints:
        return y["status"]

    def scarcest(self, y: Responses, unit: Ints) -> tuple[int, str]:
        counts = {"events": count_distinct(unit[self.events(y)])}
        if self.horizon:
            known = (y["time"] >= self.horizon) | (y["status"] == COMPETING)
            counts["non-events"] = count_distinct(unit[known & ~self.events(y)])
        rarer = min(counts, key=counts.__getitem__)
        return counts[rarer], rarer

    def mean(self, rows: Observed) -> float:
        return float(np.mean(rows.weights * self._cut(rows.y).pseudo_values(rows.weights)))

    # Fitting and predicting

    @property
    def causes(self) -> dict[str, Self]:
        found = {"event": self}
        return found | {"competing": replace(self, cause=COMPETING)} if self.competing else found

    def for_solver(self, y: Responses) -> Floats:
        return cox_response(y["time"], y["status"] == self.cause)

    def baseline_estimator(self, rows: Observed) -> BaselineEstimator:
        y, each = rows.y, []
        for cause in self.causes.values():
            times = self._event_times(y, cause.cause)
            rivals = np.flatnonzero((y["status"] != CENSORED) & (y["status"] != cause.cause))
            tied = rivals[np.isin(y["time"][rivals], times)]
            each.append(
                partial(hazards.CumulativeHazard, times, cause.for_solver(y), tied, rows.weights)
            )

        def estimate(lps: Sequence[Floats], weights: Floats) -> Baseline:
            found = (cause(lp, weights) for cause, lp in zip(each, lps, strict=False))
            return hazards.baseline(self.times, *found)

        return estimate

    def ranker(self, y: Responses) -> Callable[[Floats], Ranked]:
        return partial(rank_censored, follow_up=self._cut(y))

    # Calibration

    def curve(self, stacked: Scored, wider: float) -> pd.DataFrame:
        from heldout.outcomes.survival import tables

        assert isinstance(stacked, CensoredScored)
        if stacked.hazard_curve is not None:
            return tables.hazard_curve(stacked, stacked.hazard_curve, wider)
        risk = stacked.ranked.prediction
        expected = np.mean(risk * (1 - risk)) or np.nan
        return super().curve(
            stacked, wider * np.fmax(np.var(stacked.as_observed.y - risk) / expected, 1)
        )

    def plot_tables(self, stacked: Scored, lp: Floats, y: Responses) -> Tables:
        from heldout.outcomes.survival import tables

        found = super().plot_tables(stacked, lp, y)
        found.include(tables.censoring(self.horizon or np.inf, lp[0], y))
        return found

    def over_time(self, lp: dict[float, Floats], rows: Observed) -> Tables:
        from heldout.outcomes.survival import tables

        unknown = np.full(len(rows.y), np.nan)
        risks = {time: self.link.mean(lp.get(time, unknown)) for time in self.times}
        return tables.risk_groups(self, lp[self.every_horizon[0]], risks, rows)

    # The final fit

    def inference(
        self, y: Responses, data: Standardised, estimates: Floats, patient: Ints | None, firth: bool
    ) -> Inference:
        from heldout.outcomes.survival.inference import CoxInference

        return CoxInference(data, estimates, patient)

    def residual_df(self, y: Responses, coefficients: int) -> int:
        """The events count, and not the rows. The intercept is no parameter."""
        return max(int(self.events(y).sum()) - (coefficients - 1), 1)

    def assumptions(
        self, rows: Observed, data: Standardised, estimates: Floats, terms: dict[str, Flags]
    ) -> Tables:
        from heldout.outcomes.survival.proportional_hazards import ProportionalHazards

        times = self._event_times(rows.y, self.cause)
        return ProportionalHazards(rows, data, estimates, times).tables(terms)

    def fit_statistics(
        self, y: Responses, deviance: float, null: float, size: int | None
    ) -> dict[str, float]:
        saturated = COX.on(self.for_solver(y), np.ones(len(y))).saturated
        found = {"events": self.events(y).sum(), "log_likelihood": saturated - deviance / 2}
        return found if size is None else found | {"aic": 2 * (size - 1 - found["log_likelihood"])}

    # Describing and sizing a sample

    def groups(self, y: Responses) -> dict[str, Flags]:
        groups = {"censored": CENSORED, "events": EVENT, "competing": COMPETING}
        members = {name: y["status"] == status for name, status in groups.items()}
        return {name: rows for name, rows in members.items() if rows.any()}

    def by_level(self, rows: Observed, level: pd.Series) -> pd.DataFrame:
        from heldout.outcomes.survival import tables

        return tables.by_level(self, self.every_horizon[0], rows, level)

    def describe(self, rows: Observed) -> Tables:
        from heldout.outcomes.survival import tables

        found = tables.follow_up(self, self.every_horizon, rows)
        found.include(tables.censoring_model(self))
        return found

    def most_r2(self, y: Responses) -> float:
        """Equation 23 of Riley et al. (2019), for whole events in 10,000 as pmsampsize has it."""
        share = math.ceil(10_000 * self.events(y).mean()) / 10_000
        return 1 - math.exp(2 * share * (math.log(share) - 1))

    def explained(self, lp: Floats, y: Responses) -> float:
        """Over the whole of follow-up, as the model was fitted."""
        likelihood = COX.on(self.for_solver(y), np.ones(len(y)))
        gain = likelihood.deviance(likelihood.null_lp()) - likelihood.deviance(lp)
        return float(-np.expm1(-max(gain, 0) / len(y)) / self.most_r2(y))

    # Wording

    def labelled(self, labels: Mapping[str, str]) -> Self:
        return replace(super().labelled(labels), unit=_unit(labels.get(self.time, "")) or self.unit)

    @property
    def in_words(self) -> str:
        if self.competing:
            return f"{self.label} ({self.event}){self.when}"
        return self.event_in_words(self.event) + self.when

    def at_time(self, time: float) -> str:
        if not self.unit:
            return f"{self.time} = {time:g}"
        return f"{time:g} {self.unit.removesuffix('s') if time == 1 else self.unit}"

    @property
    def when(self) -> str:
        return f" by {self.at_time(self.horizon)}" if self.horizon else ""

    @property
    def regression(self) -> str:
        return "cause-specific Cox regression" if self.competing else "Cox regression"

    @property
    def target(self) -> str:
        return f"{self.name} = {self.event}{self.when}"

    @property
    def axes(self) -> tuple[str, str]:
        return f"Predicted risk{self.when}", f"Observed risk{self.when}"

    @property
    def curve_name(self) -> str:
        return "lowess curve" if self.competing else "spline curve"

    def how_well(self, lead: str, value: float, second: str, how: str) -> str:
        return (
            f"AUC {lead}{how}: of two patients, one with the event{self.when} and one without, "
            f"the model gives the first the higher risk {value:.0%} of the time."
        )

    def definition(self) -> list[str]:
        horizons = words.series([self.at_time(horizon) for horizon in self.every_horizon])
        text = [f"We predicted its risk within {horizons}."]
        if self.censor_at is not None:
            text.append(f"All follow-up was ended at {self.at_time(self.censor_at)}.")
        if self.competing:
            text.append(
                f"The competing event was {self.label or self.name} = "
                f"{' or '.join(self.competing)}."
            )
        return text

    def fitting(self) -> list[str]:
        text = ["Tied times were handled by Efron's method, and classes were not rebalanced."]
        if self.competing:
            text.append("Risks combined the hazards of the event and of the competing events.")
        return text

    def methods(self, cross_validated: bool) -> list[str]:
        within = ", within the folds under cross-validation" if cross_validated else ""
        return [
            "Discrimination was measured by the time-dependent area under the ROC curve (AUC) and "
            f"Harrell's C{within}, and by Uno's C.",
            "Overall accuracy was measured by the Brier score, and usefulness by a decision curve.",
        ]
