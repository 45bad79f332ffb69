"""The tables that only a time-to-event outcome has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heldout.arrays import Floats, Responses, Z, copies
from heldout.outcomes.observed import Observed
from heldout.scoring.follow_up import CENSORED, COMPETING, EVENT
from heldout.scoring.hazard_fits import HazardCurve
from heldout.scoring.intervals import mean_and_worth
from heldout.scoring.lowess import curve_points
from heldout.scoring.scored import Scored
from heldout.solvers.cox import COX, cox_response
from heldout.solvers.families import LOG_HAZARD
from heldout.solvers.newton import Failure, newton
from heldout.tables import Tables

if TYPE_CHECKING:
    from heldout.outcomes.survival import Survival

_RISK_GROUPS = 4


def risk_by(outcome: Survival, time: float, rows: Observed) -> dict[str, float]:
    """The observed risk. It is unknown once all who were still followed have been censored."""
    y, names = rows.y, ("risk", "lower", "upper")
    last, found = (
        y["time"] == y["time"].max(initial=0),
        {"at_risk": float((y["time"] >= time).sum())},
    )
    if not len(y) or (not found["at_risk"] and (y["status"][last] == CENSORED).any()):
        return found | dict.fromkeys(names, np.nan)
    values = outcome.until(time, y).pseudo_values(rows.weights)
    limits = outcome.mean_interval(*mean_and_worth(values, rows.weights, rows.patient))
    return found | dict(zip(names, limits, strict=True))


def _quartiles_of_follow_up(rows: Observed) -> Floats:
    """By the reverse Kaplan-Meier curve (Schemper and Smith 1996)."""
    times, place = np.unique(rows.y["time"], return_inverse=True)
    leaving = np.bincount(place, rows.weights)
    censored = np.bincount(place, rows.weights * (rows.y["status"] == CENSORED))
    followed = np.cumprod(1 - censored / np.cumsum(leaving[::-1])[::-1])
    return np.append(times, np.nan)[np.searchsorted(-followed, [-0.75, -0.5, -0.25])]


def follow_up(outcome: Survival, horizons: Sequence[float], rows: Observed) -> Tables:
    y, found = rows.y, []
    quartiles = dict(zip(("q1", "median", "q3"), _quartiles_of_follow_up(rows), strict=True))
    for horizon in horizons:
        ended = y["status"][y["time"] <= horizon]
        counts = {"events": (ended == EVENT).sum(), "competing": (ended == COMPETING).sum()}
        counts["censored"] = (y["status"][y["time"] < horizon] == CENSORED).sum()
        observed = risk_by(outcome, horizon, rows)
        found.append({"horizon": horizon, "n": len(y), **counts, **observed, **quartiles})
    return Tables(follow_up=found)


def by_level(outcome: Survival, horizon: float, rows: Observed, level: pd.Series) -> pd.DataFrame:
    """Under sampling weights, the time at risk is weighted, as are the events that go with it."""
    found = []
    for members in (np.flatnonzero(level == name) for name in level.cat.categories):
        part, weights = rows.take(members), rows.weights[members]
        events = part.y["status"] == EVENT
        counts = {"n": len(members), "events": events.sum()}
        counts |= {} if rows.sampling is None else {"weighted_events": weights @ events}
        counts["time_at_risk"] = weights @ part.y["time"]
        found.append(counts | risk_by(outcome, horizon, part))
    return pd.DataFrame(found)


def censoring_model(outcome: Survival) -> Tables:
    """Return a row for each variable that censoring depends on in a cohort."""
    if (model := outcome.censoring) is None:
        return Tables()
    about = {
        "p_value": model.p_value,
        "strata": len(model.relative),
        "unfollowed": model.unfollowed,
    }
    return Tables(censoring_model=[{"variable": name} | about for name in model.variables])


def risk_groups(
    outcome: Survival, lp: Floats, risks: dict[float, Floats], rows: Observed
) -> Tables:
    """Observed and mean predicted risk over time, in quarters by `lp`. Ties stay together."""
    cuts = np.quantile(copies(lp, rows.weights), np.arange(1, _RISK_GROUPS) / _RISK_GROUPS)
    group, tables = np.unique(np.searchsorted(cuts, lp), return_inverse=True)[1], Tables()
    for number in range(group.max() + 1):
        own = rows.take(group == number)
        found = [{"time": 0, "at_risk": len(own.y), "risk": 0, "predicted": 0.0}]
        for time, each in risks.items():
            predicted = float(np.mean(own.weights * each[group == number]))
            found.append({"time": time, **risk_by(outcome, time, own), "predicted": predicted})
        table = pd.DataFrame(found).rename(columns={"risk": "observed"})
        tables.add("risk_groups", table, group=number + 1)
    return tables


def censoring(horizon: float, lp: Floats, y: Responses) -> Tables:
    """The hazard ratio of being censored before the horizon, per standard deviation of `lp`."""
    censored, ones = (y["status"] == CENSORED) & (y["time"] < horizon), np.ones(len(y))
    if not censored.any() or np.ptp(lp) == 0:
        return Tables()
    z, response = np.array([ones, (lp - lp.mean()) / lp.std()]), cox_response(y["time"], censored)
    if isinstance(beta := newton(z, response, ones, COX, np.zeros(2)), Failure):
        return Tables()
    se = COX.on(response, ones).at(beta @ z).information(z)[1, 1] ** -0.5
    ratio, lower, upper = np.exp(np.clip(beta[1] + Z * se * np.array([0, -1, 1]), -50, 50))
    row = {"share": censored.mean(), "hazard_ratio": ratio, "lower": lower, "upper": upper}
    return Tables(censoring=[row])


def hazard_curve(stacked: Scored, curve: HazardCurve, wider: float) -> pd.DataFrame:
    at = curve_points(stacked.ranked)
    lp = LOG_HAZARD.link(at.clip(1e-300, 1 - 1e-15))
    margin = Z * np.sqrt(wider * curve.variance(lp, stacked.patient))
    observed, lower, upper = (LOG_HAZARD.mean(curve(lp) + side * margin) for side in (0, -1, 1))
    return pd.DataFrame({"predicted": at, "observed": observed, "lower": lower, "upper": upper})
