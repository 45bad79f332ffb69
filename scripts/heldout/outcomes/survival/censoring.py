"""Find out whether censoring depends on what is known of a patient at the start, and model it.

Patients are put into strata by a Cox model for the hazard of censoring, and each stratum gets its
own Kaplan-Meier curve of censoring. Within a stratum no form is assumed for that curve.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from heldout.arrays import Floats, Ints, Responses
from heldout.outcomes.observed import Observed
from heldout.scoring.follow_up import CENSORED
from heldout.solvers.cox import COX, Hazards, cox_response
from heldout.solvers.standardise import standardise
from heldout.solvers.unpenalised import solve
from heldout.table import Column, Table

# Censoring is modelled if the data show dependence at this level, at least this share of the
# patients is censored before the horizon, and the hazard ratio per standard deviation is this big.
_EVIDENCE, _LEAST_CENSORED, _LEAST_RATIO = 0.01, 0.05, 1.2
# A variable is a candidate if it predicts an event at the first level, as no other can cause bias.
# It stays in the model if it predicts censoring at the second.
_PREDICTS_EVENT, _PREDICTS_CENSORING = 0.05, 0.2
_MOST_VARIABLES = 30
_FEW_VALUES = 10
_MOST_STRATA, _ROWS_PER_STRATUM = 10, 50
# No stratum's weight is more than this multiple of the weight that all patients together give.
_LARGEST_RELATIVE_WEIGHT = 10


@dataclass(frozen=True)
class CensoringModel:
    variables: list[str]
    # Of the test that censoring depends on none of them. It is NaN if the config named them.
    p_value: float
    # The times of censoring. Before the first, and after each: how much more than average a patient
    # of each stratum weighs who is still followed, shape (strata, 1 + times).
    times: Floats
    relative: Floats
    # The share of patients in strata of which nobody was followed to the horizon.
    unfollowed: float

    def relative_weights(self, times: Floats) -> Floats:
        """Return those weights just before each of some times, shape (strata, times)."""
        return self.relative[:, np.searchsorted(self.times, times)]


def _at_risk(response: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weight that is at risk of each censoring, and the weight that stays after it.

    `response` is as in `solvers.cox`, with censoring as the event.
    """
    totals = np.bincount(response, weights, 2 * (response.max() // 2 + 1)).reshape(-1, 2)
    later = np.append(np.cumsum(totals[:1:-1].sum(axis=1))[::-1], 0)
    staying = later + totals[1:, 0]
    return staying + totals[1:, 1], staying


def _inverse_survival(at_risk: Floats, staying: Floats) -> Floats:
    """Return 1 over the Kaplan-Meier curve of censoring, which stops rising once nobody stays."""
    ratios: Floats = np.divide(at_risk, staying, out=np.ones(len(staying)), where=staying > 0)
    return np.cumprod(ratios)


def _stratum_weights(response: Ints, weights: Floats, strata: Ints) -> tuple[Floats, float]:
    """Return the fields `relative` and `unfollowed` of a `CensoringModel`.

    The weight of a censored patient passes to those of the same stratum who are still followed. If
    none is left, or they weigh too much already, it passes to the stratum with the next lower
    hazard of censoring, whose patients are the most like them.
    """
    overall = _inverse_survival(*_at_risk(response, weights))
    relative, unfollowed = np.ones((strata.max() + 1, 1 + len(overall))), 0.0
    received = np.zeros(len(overall))
    for stratum in range(strata.max(), -1, -1):
        members = weights * (strata == stratum)
        at_risk, staying = _at_risk(response, members)
        plain = _inverse_survival(at_risk, staying)
        # What is received multiplies the plain weight by a factor, which is held under a ceiling.
        gains = np.divide(received, staying * plain, out=np.zeros(len(plain)), where=staying > 0)
        room = _LARGEST_RELATIVE_WEIGHT * overall / plain - np.cumsum(gains)
        weight = plain * (np.cumsum(gains) + np.minimum.accumulate(room).clip(max=1))
        received = (received + np.append(1, weight[:-1]) * at_risk - weight * staying).clip(0)
        relative[stratum, 1:] = weight / overall
        unfollowed += members.mean() * ((at_risk > 0) & (staying == 0)).any()
    return relative, float(unfollowed)


@dataclass(frozen=True)
class _Association:
    """A variable's score test in a Cox model, and the one column that stands for it there."""

    p_value: float
    df: int
    column: Floats


def _association(column: Column, null: Hazards) -> _Association:
    """A number enters as a line. A factor enters as the log of each level's observed to expected
    ratio, with half an event added to both.
    """
    from scipy.special import chdtrc

    residual, expected, weights = null.residual, null.curvature, null.partial.weights
    if column.levels is None:
        x = np.nan_to_num(column.values - np.nanmean(column.values))
        x = x.clip(-3 * x.std(), 3 * x.std())
        x -= x @ expected / expected.sum()
        variance = x**2 @ (expected * weights)
        return _Association(chdtrc(1, (x @ residual) ** 2 / variance) if variance else 1.0, 1, x)
    level = np.nan_to_num(column.values + 1).astype(np.intp)
    excess, totals, variances = (
        np.bincount(level, values) for values in (residual, expected, expected * weights)
    )
    used = totals >= 1
    chi2, df = np.sum(excess[used] ** 2 / variances[used]), int(used.sum()) - 1
    log_ratios = np.log(np.maximum(totals + excess, 0) + 0.5) - np.log(totals + 0.5)
    return _Association(chdtrc(df, chi2) if df > 0 else 1.0, df, log_ratios[level])


def _null_model(response: Floats, weights: Floats) -> Hazards:
    ones = np.ones(len(response))
    return COX.on(response, ones, weights).at(0 * ones)


@dataclass(frozen=True)
class _Fit:
    """A Cox model of censoring."""

    lp: Floats
    # The likelihood-ratio statistic, and the p-value of Wald's test for each column.
    statistic: float
    p_values: Floats

    @classmethod
    def of(cls, tests: Iterable[_Association], response: Floats, weights: Floats) -> "_Fit":
        from scipy.special import chdtrc

        columns = np.array([test.column for test in tests])
        data, unequal = standardise(columns, response, weights, COX.sampled(weights)), weights.var()
        beta = solve(data).beta
        lp, likelihood = beta @ data.z, data.likelihood
        gain = max(float(likelihood.deviance(0 * lp) - likelihood.deviance(lp)), 0)
        variances = np.diag(np.linalg.pinv(likelihood.at(lp).information(data.z), hermitian=True))
        wald = beta[1:] ** 2 / np.maximum(variances[1:], 1e-300)
        return cls(lp, gain / (1 + unequal), chdtrc(1, wald / (1 + unequal)))


def _predict_an_event(candidates: Table, y: Responses, weights: Floats, until: float) -> list[str]:
    """Return the candidates that predict either kind of event, the strongest first."""
    p_values = dict.fromkeys(candidates, 1.0)
    for cause in set(np.unique(y["status"][y["time"] <= until]).tolist()) - {CENSORED}:
        response = cox_response(y["time"], (y["status"] == cause) & (y["time"] <= until))
        null = _null_model(response, weights)
        for name, column in candidates.items():
            p_values[name] = min(p_values[name], _association(column, null).p_value)
    related = [name for name in candidates if p_values[name] < _PREDICTS_EVENT]
    return sorted(related, key=p_values.__getitem__)


def _evidence(
    tests: dict[str, _Association], response: Floats, weights: Floats
) -> tuple[list[str], float]:
    """Return the variables that censoring may depend on, and the p-value of no dependence.

    It is the smaller of two, doubled: the least of the variables' own after Bonferroni's
    adjustment, and that of the strongest predictors of the event taken together.
    """
    from scipy.special import chdtrc

    leading = list(tests.values())[:_MOST_VARIABLES]
    statistic = _Fit.of(leading, response, weights).statistic
    together = chdtrc(max(sum(test.df for test in leading), 1), statistic)
    singly = len(tests) * min(test.p_value for test in tests.values())
    level = _PREDICTS_CENSORING * min(1, _MOST_VARIABLES / len(tests))
    names = sorted((n for n in tests if tests[n].p_value < level), key=lambda n: tests[n].p_value)
    return names[:_MOST_VARIABLES], float(min(2 * min(together, singly), 1))


def _strata(lp: Floats) -> Ints:
    """Return each row's stratum, from 0. Equal linear predictors share one."""
    distinct, strata = np.unique(lp := lp.round(9), return_inverse=True)
    if len(distinct) <= 2 * _MOST_STRATA:
        return strata
    count = int(np.clip(len(lp) // _ROWS_PER_STRATUM, 2, _MOST_STRATA))
    groups = np.searchsorted(np.quantile(lp, np.arange(1, count) / count), lp)
    return np.unique(groups, return_inverse=True)[1]


def model_censoring(
    rows: Observed, until: float, candidates: Table, is_named: bool
) -> tuple[CensoringModel, Ints] | None:
    """Return a model of censoring before a time and each row's stratum, or None if none is needed.

    The data choose among the `candidates`, unless the config has named them.
    """
    y, weights = rows.y, rows.weights
    is_censored = (y["status"] == CENSORED) & (y["time"] < until)
    if not is_censored.any() or not (is_named or np.mean(weights * is_censored) >= _LEAST_CENSORED):
        return None
    times = np.unique(y["time"][is_censored])
    # A patient whose event comes at the time of a censoring is no longer at risk of that one.
    response = 2.0 * np.searchsorted(times, y["time"]) + 3 * is_censored
    columns = {n: column for n, column in candidates.items() if not np.isnan(column.values).all()}
    for name, column in columns.items() if is_named else ():
        if len(column.present()) <= _FEW_VALUES:  # such numbers may be codes
            columns[name] = column.categorical()
    names = list(columns) if is_named else _predict_an_event(columns, y, weights, until)
    null, p_value = _null_model(response, weights), np.nan
    tests = {name: _association(columns[name], null) for name in names}
    if tests and not is_named:
        names, p_value = _evidence(tests, response, weights)
    if not names or p_value >= _EVIDENCE:
        return None
    fit = _Fit.of(map(tests.__getitem__, names), response, weights)
    # A variable may have gone with censoring only because it differs between centres.
    needed = list(compress(names, fit.p_values < _PREDICTS_CENSORING))
    if needed and needed != names and not is_named:
        names, fit = needed, _Fit.of(map(tests.__getitem__, needed), response, weights)
    lp = fit.lp
    if not is_named and np.sqrt(np.cov(lp, aweights=weights)) < np.log(_LEAST_RATIO):
        return None
    strata = _strata(lp)
    relative, unfollowed = _stratum_weights(response.astype(np.intp), weights, strata)
    return CensoringModel(names, p_value, times, relative, unfollowed), strata
