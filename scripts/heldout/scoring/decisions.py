"""Acting on a risk: net benefit (Vickers and Elkin 2006) and accuracy at a threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from heldout.arrays import Floats, Ints, Z
from heldout.scoring.intervals import design_effect, guarded_variance, of_mean, wilson
from heldout.scoring.ranked import Ranked
from heldout.scoring.scored import Scored

_CURVE_POINTS = 50


def threshold_grid(rate: float, thresholds: Sequence[float]) -> Floats:
    """Even steps up to a few times the event rate, and the user's own thresholds."""
    top = min(0.95, float(f"{max(5 * rate, 1.25 * max(thresholds, default=0)):.1g}"))
    steps = np.round(np.linspace(0, top, _CURVE_POINTS + 1)[1:], 8)
    return np.union1d(steps, thresholds)


def gain_of_treating(events: Any, treated: Any, threshold: Any) -> Any:
    """The true positives, less the false ones weighted by the odds of the threshold."""
    return events - (treated - events) * threshold / (1 - threshold)


def net_benefit(ranked: Ranked, weights: Floats, thresholds: Floats) -> Floats:
    """Of treating everyone whose risk is at or above each of the increasing thresholds."""
    edges = np.concatenate([[0], ranked.first_from(thresholds), [ranked.n]])
    filled = edges[1:] > edges[:-1]
    starts, totals = edges[:-1][filled], np.zeros((2, len(filled)))
    totals[:, filled] = [np.add.reduceat(own, starts) for own in (weights, weights * ranked.y)]
    treated, events = totals[:, ::-1].cumsum(axis=1)[:, ::-1]
    return gain_of_treating(events[1:], treated[1:], thresholds) / treated[0]


def treat_all(rate: float, thresholds: Any) -> Any:
    return gain_of_treating(rate, 1, thresholds)


def _outcomes(scored: Scored, first: int) -> tuple[Floats, Floats]:
    """Who is treated, and the outcomes as the treated and the others each show them."""
    treated = 1.0 * (np.arange(scored.ranked.n) >= first)
    return treated, np.append(scored.observed(slice(first)), scored.observed(slice(first, None)))


def decision_curve(scored: Scored, thresholds: Floats) -> Floats:
    """Under censoring, from the risk among the treated alone (Vickers et al. 2008)."""
    if scored.known is scored.weights:
        return net_benefit(scored.ranked, scored.weights, thresholds)
    treated = [slice(first, None) for first in scored.ranked.first_from(thresholds)]
    events = np.array([scored.weights[rows] @ scored.observed(rows) for rows in treated])
    sizes = np.array([scored.weights[rows].sum() for rows in treated])
    return gain_of_treating(events, sizes, thresholds) / scored.n


def at_threshold(scored: Scored, threshold: float, wider: float = 1.0) -> dict[str, float]:
    """Net benefit and the four rates, with intervals whose variances are times `wider`."""
    first, weights = int(scored.ranked.first_from(np.array(threshold))), scored.weights
    treated, event = _outcomes(scored, first)
    gains = gain_of_treating(event * treated, treated, threshold)
    estimate = weights @ gains / scored.n
    margin = Z * np.sqrt(wider * guarded_variance(of_mean(gains, weights), scored.patient))
    # With a handful treated, or none, a normal interval would be far too narrow.
    if treated.sum() < 10:
        margin = np.nan
    row = {"estimate": estimate, "lower": estimate - margin, "upper": estimate + margin}
    row |= {"treat_all": treat_all(scored.mean, threshold), "treated": weights @ treated / scored.n}
    return row | rates_from(scored, first, wider)


def rates_from(scored: Scored, first: int, wider: float = 1.0) -> dict[str, float]:
    """Of treating the rows from `first` on."""
    treated, event = _outcomes(scored, first)
    rates = {"sensitivity": (treated, event), "specificity": (1 - treated, 1 - event)}
    rates |= {"ppv": (event, treated), "npv": (1 - event, 1 - treated)}
    row: dict[str, float] = {}
    for name, (hits, among) in rates.items():
        found = _rate(hits, among * scored.weights, scored.patient, wider)
        row |= zip((name, f"{name}_lower", f"{name}_upper"), map(float, found), strict=True)
    return row


def _rate(hits: Floats, among: Floats, patient: Ints | None, wider: float) -> tuple[Any, ...]:
    """With Wilson's limits, for as many plain rows as would give as precise a rate."""
    if not (size := among.sum()) > 1e-9:
        return np.nan, np.nan, np.nan
    rate, used = float(np.clip(hits @ among / size, 0, 1)), among != 0
    residual, worth = (among * (hits - rate))[used], size**2 / (among @ among)
    if 1e-9 < rate < 1 - 1e-9:
        worth = rate * (1 - rate) * size**2 / (residual @ residual)
    wider *= design_effect(residual, None if patient is None else patient[used])
    return rate, *wilson(rate, worth / wider)
