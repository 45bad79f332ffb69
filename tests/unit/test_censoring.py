"""Coarse follow-up times, and censoring that depends on the patient, against a known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from statsmodels.duration.survfunc import SurvfuncRight

from heldout.config.models import PenalisedSpec, RegressionSpec
from heldout.learners import learner_for
from heldout.measures import MEASURES
from heldout.outcomes.observed import Observed
from heldout.scoring.decisions import decision_curve
from heldout.table import Column
from support import timed_sample


def in_whole_years(rate, rival, n=20_000):
    """Return a sample with follow-up in whole years, and the true risk by 3 years given x."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    times = np.array([rng.exponential(np.exp(-0.8 * x) / rate), rng.exponential(1 / rival, n)])
    years, last = np.ceil(times.min(axis=0)), rng.integers(1, 9, n)
    frame = pd.DataFrame({"x": x, "t": np.minimum(years, last)})
    frame["y"] = (times.argmin(axis=0) + 1) * (years <= last)

    def truth(x):
        hazard = rate * np.exp(0.8 * x)
        return hazard / (hazard + rival) * -np.expm1(-3 * (hazard + rival))

    return timed_sample(frame, horizon=3.0), truth


@pytest.mark.parametrize("spec", [RegressionSpec("m", "x"), PenalisedSpec("m", "x", [1])])
@pytest.mark.parametrize(("rate", "rival"), [(0.3, 0.1), (0.1, 0.5)])
def test_competing_risks_in_whole_years_are_the_true_ones(rate, rival, spec):
    (sample, truth), x = in_whole_years(rate, rival), np.array([-1, 0, 1, 1.5, 50])
    model = learner_for(sample, spec).develop_one(np.ones(sample.n), (1,)).model
    risks = sample.outcome.link.mean(model.forecast({"x": Column(x)}, 5).at(3.0))
    assert_allclose(risks[:4], truth(x[:4]), atol=0.02)
    assert risks[3] < risks[4] <= 1


def followed(depends_on, competing=False, n=20_000, seed=0):
    """Return a censored sample, the same with no censoring, and predictions for them."""
    rng = np.random.default_rng(seed)
    x, site = rng.normal(size=n), rng.integers(0, 3, n)
    lp = 0.9 * x + 0.8 * (site - 1)
    ends = np.array(
        [rng.exponential(18 * np.exp(-lp)), rng.exponential(25 if competing else 1e9, n)]
    )
    lost = {
        "nothing": rng.uniform(0, 12, n),
        "risk": rng.exponential(9 * np.exp(-0.9 * x)),
        "site": rng.uniform(0, np.array([60, 15, 6])[site]),
    }[depends_on]
    frame = pd.DataFrame({"x": x, "site": site.astype(str), "noise": rng.normal(size=n)})
    whole = frame.assign(t=ends.min(axis=0), y=ends.argmin(axis=0) + 1)
    whole.loc[whole.t > 50, ["t", "y"]] = 50, 0
    censored = whole.assign(t=np.minimum(whole.t, lost), y=whole.y * (whole.t < lost))
    return timed_sample(censored, horizon=5.0), timed_sample(whole, horizon=5.0), 0.9 * x - 1.2


def modelled(sample, names=("x", "site", "noise"), is_named=False):
    columns = {name: sample.table[name] for name in names}
    outcome, y = sample.outcome.with_censoring_model(sample.observed, columns, is_named)
    return replace(sample, outcome=outcome, y=y)


def scored(sample, lp):
    return sample.outcome.at(5.0).score(lp, sample.observed)


@pytest.mark.parametrize("competing", [False, True])
@pytest.mark.parametrize(("depends_on", "variable"), [("risk", "x"), ("site", "site")])
def test_every_measure_is_that_of_the_uncensored_patients(depends_on, variable, competing):
    censored, whole, lp = followed(depends_on, competing)
    sample = modelled(censored)
    assert sample.outcome.censoring.variables[0] == variable
    plain, weighted, truth = (scored(rows, lp) for rows in (censored, sample, whole))
    for name, tolerance in {"auc": 0.01, "c_uno": 0.008, "brier": 0.005, "oe_ratio": 0.03}.items():
        assert MEASURES[name].value(weighted) == approx(MEASURES[name].value(truth), abs=tolerance)
    assert abs(plain.mean - truth.mean) > 2 * abs(weighted.mean - truth.mean)
    thresholds = np.array([0.2, 0.4])
    assert_allclose(
        decision_curve(weighted, thresholds), decision_curve(truth, thresholds), atol=0.008
    )
    for quarter in (slice(start, start + 5000) for start in range(0, 20_000, 5000)):
        assert weighted.observed(quarter).mean() == approx(truth.observed(quarter).mean(), abs=0.03)


def test_independent_censoring_keeps_the_kaplan_meier_curve():
    samples = (followed("nothing", n=1000, seed=seed)[0] for seed in range(40))
    assert sum(modelled(sample).outcome.censoring is not None for sample in samples) <= 1


def test_events_that_are_tied_with_censoring_are_no_sign_of_dependence():
    sample, _ = in_whole_years(0.3, 0.1)
    assert modelled(sample, ["x"]).outcome.censoring is None


def test_censoring_by_site_gives_the_mean_of_the_sites_own_kaplan_meier_risks():
    sample = modelled(followed("site", n=900)[0], ["site"], is_named=True)
    expected = 0
    for site in range(3):
        y = sample.y[sample.table["site"].values == site]
        curve = SurvfuncRight(y["time"], y["status"])
        expected += len(y) / 900 * (1 - curve.surv_prob[curve.surv_times <= 5][-1])
    assert sample.outcome.at(5.0).mean(sample.observed) == approx(expected)


def test_pseudo_values_are_the_derivatives_of_the_weighted_risk():
    sample = modelled(followed("site", True, n=150)[0], ["site"], is_named=True)
    outcome, ones = sample.outcome.at(5.0), np.ones(150)
    risk, values = outcome.mean(sample.observed), outcome.until(5.0, sample.y).pseudo_values(ones)
    moved = [outcome.mean(Observed(sample.y, sampling=ones + 1e-6 * row)) for row in np.eye(150)]
    assert_allclose(values, risk + 150 * (np.array(moved) - risk) / 1e-6, atol=1e-4)


def test_concordance_weighs_each_pair_by_both_strata():
    censored, _, lp = followed("site", n=120)
    result = scored(modelled(censored, ["site"], is_named=True), lp)
    follow_up, risk = result.ranked.follow_up, result.ranked.lp
    for name, table in {"c_harrell": follow_up.relative, "c_uno": result.censoring.by_slot}.items():
        concordant = total = 0
        for i in np.flatnonzero(follow_up.event):
            at_the_event = table[follow_up.stratum, follow_up.slot[i]]
            later = follow_up.slot + 0.5 * ~follow_up.event > follow_up.slot[i]
            pairs = at_the_event[i] * at_the_event * later
            concordant, total = concordant + pairs @ (risk < risk[i]), total + pairs.sum()
        assert MEASURES[name].value(result) == approx(concordant / total)


def test_a_true_model_stays_calibrated_where_late_entrants_never_reach_the_horizon():
    rng = np.random.default_rng(0)
    year = rng.uniform(0, 1, 20_000)
    log_hazard = -0.3 - 1.2 * year  # by the horizon
    event, closing = rng.exponential(5 * np.exp(-log_hazard)), 10 - 8 * year
    frame = pd.DataFrame(
        {"year": year, "t": np.minimum(event, closing), "y": 1 * (event < closing)}
    )
    sample = modelled(timed_sample(frame, horizon=5.0), ["year"])
    assert sample.outcome.censoring.unfollowed == approx(0.3, abs=0.01)
    result = scored(sample, log_hazard)
    assert MEASURES["calibration_slope"].value(result) == approx(1, abs=0.06)
    assert MEASURES["oe_ratio"].value(result) == approx(1, abs=0.03)
