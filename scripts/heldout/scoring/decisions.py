"""Acting on a risk: net benefit (Vickers and Elkin 2006) and accuracy at a threshold."""

from collections.abc import Sequence

import numpy as np

from heldout.arrays import Floats, Ints, Z
from heldout.scoring.intervals import design_effect, guarded_variance, of_mean, wilson
from heldout.scoring.ranked import Ranked

_CURVE_POINTS = 50


def threshold_grid(rate: float, thresholds: Sequence[float]) -> Floats:
    """Even steps up to a few times the event rate, and the user's own thresholds."""
    top = min(0.95, float(f"{max(5 * rate, 1.25 * max(thresholds, default=0)):.1g}"))
    steps = np.round(np.linspace(0, top, _CURVE_POINTS + 1)[1:], 8)
    return np.union1d(steps, thresholds)


def _first_treated(ranked: Ranked, thresholds: Floats) -> Ints:
    # A risk given as exactly the threshold may come back from the logit scale a hair below it.
    return np.searchsorted(ranked.prediction, thresholds * (1 - 1e-14))


def net_benefit(ranked: Ranked, weights: Floats, thresholds: Floats) -> Floats:
    """Of treating everyone whose risk is at or above each of the increasing thresholds."""
    starts = np.append(0, _first_treated(ranked, thresholds))
    empty = np.diff(starts, append=ranked.n) == 0
    totals = np.zeros((2, len(starts)))
    for total, values in zip(totals, (weights, weights * ranked.y), strict=True):
        total[~empty] = np.add.reduceat(values, starts[~empty])
    treated, events = np.cumsum(totals[:, ::-1], axis=1)[:, ::-1]
    odds = thresholds / (1 - thresholds)
    return (events[1:] - (treated[1:] - events[1:]) * odds) / treated[0]


def treat_all(rate: float, thresholds: Floats) -> Floats:
    return rate - (1 - rate) * thresholds / (1 - thresholds)


def at_threshold(
    ranked: Ranked, patient: Ints | None, threshold: float, wider: float = 1.0
) -> dict[str, float]:
    """Net benefit and the four rates, with intervals whose variances are times `wider`."""
    treated = np.arange(ranked.n) >= _first_treated(ranked, np.array(threshold))
    event = ranked.y == 1
    gains = np.where(event, 1, -threshold / (1 - threshold)) * treated
    estimate, margin = gains.mean(), Z * np.sqrt(wider * guarded_variance(of_mean(gains), patient))
    # With a handful treated, or none, a normal interval would be far too narrow.
    if treated.sum() < 10:
        margin = np.nan
    row = {"estimate": estimate, "lower": estimate - margin, "upper": estimate + margin}
    row |= {"treat_all": treat_all(event.mean(), np.array(threshold)), "treated": treated.mean()}
    correct = (treated == event).astype(float)
    rates = {"sensitivity": event, "specificity": ~event, "ppv": treated, "npv": ~treated}
    for name, among in rates.items():
        found = np.nan, np.nan, np.nan
        if among.any():
            hits = correct[among]
            effective = len(hits) / design_effect(hits, None if patient is None else patient[among])
            found = hits.mean(), *wilson(hits.mean(), effective / wider)
        row |= dict(zip((name, f"{name}_lower", f"{name}_upper"), map(float, found), strict=True))
    return row
