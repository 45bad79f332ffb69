"""Results that R's defaults or a simpler method would get wrong, through a whole analysis."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

from heldout import words
from heldout.config.checks import load_analysis
from heldout.config.models import RegressionSpec
from heldout.config.spec import Key
from heldout.errors import UserError
from heldout.learners import learner_for
from heldout.outcomes.survival import Survival
from heldout.validate.performance import performance
from heldout.validate.predictions import Predictions
from support import (
    analyse,
    configured,
    develop,
    simulated,
    simulated_follow_up,
    text_of,
    timed_sample,
)

TIMED, COMPETING = {"time": "t"}, {"time": "t", "event": 1, "competing": [2]}


def methods(outcome):
    return " ".join(outcome.table("methods").text)


def censored_by_site(n=4000, seed=0):
    """Site b has the higher risk and the shorter follow-up. `truth` is the outcome by time 5."""
    rng = np.random.default_rng(seed)
    x, is_b = rng.normal(size=n), rng.random(n) < 0.5
    event, lost = (
        rng.exponential(20 * np.exp(-x - 1.5 * is_b)),
        rng.exponential(np.where(is_b, 3, 50)),
    )
    frame = pd.DataFrame({"x": x, "unit": np.where(is_b, "b", "a"), "t": np.minimum(event, lost)})
    return frame.assign(y=1 * (event < lost)), np.mean(event < 5)


@pytest.mark.parametrize(
    ("data", "more", "says"),
    [
        ({"censoring": ["UNIT"]}, {}, "censoring was allowed to depend on UNIT"),
        ({}, {"centre": "unit"}, "censoring depended on unit"),
        ({}, {"subgroups": ["unit"]}, "censoring depended on unit"),
    ],
)
def test_censoring_by_a_column_is_allowed_for_and_stated(data, more, says):
    frame, risk = censored_by_site()
    outcome = analyse(frame, "x", data=TIMED | data, horizon=5, folds=2, bootstrap=4, **more)
    assert outcome.row("follow_up").risk == approx(risk, abs=0.015)
    groups = outcome.table("calibration", design="cv")
    assert groups.observed.mean() == approx(risk, abs=0.015)
    assert says in methods(outcome)


def test_an_empty_list_forces_kaplan_meier_and_each_cohort_has_its_own_censoring():
    frame, risk = censored_by_site()
    frame = frame.rename(columns={"unit": "site"})
    forced = analyse(frame, "x", data=TIMED | {"censoring": []}, horizon=5, folds=2)
    assert forced.row("follow_up").risk < risk - 0.03
    assert "censoring depended" not in methods(forced)
    frame.to_csv("b.csv", index=False)
    plain = simulated_follow_up(600).rename(columns={"x1": "x"})
    cohorts = {"b": {"path": "b.csv", "time_factor": 1}}
    outcome = analyse(plain, "x", True, data=TIMED, horizon=5, folds=2, external=cohorts)
    assert set(outcome.table("censoring_model").cohort) == {"b"}
    assert outcome.row("follow_up", cohort="b").risk == approx(risk, abs=0.015)
    assert outcome.measure("oe_ratio", model="m@b.intercept").estimate == approx(1, abs=0.02)
    assert "In the main data, for the AUC" in text_of(outcome)


@pytest.mark.parametrize("for_the_others", ["none", None])
def test_the_site_of_the_event_is_not_taken_for_a_centre(for_the_others):
    frame = simulated_follow_up(600)
    frame["site"] = np.where(
        frame.y == 1, np.array(["bone", "liver", "lung"] * 200), for_the_others
    )
    outcome = analyse(frame, "x1 + x2", data=TIMED, horizon=10, folds=2)
    assert "censoring depended" not in methods(outcome)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TIMED | {"censoring": ["t"]}, "'t' is the outcome or its time"),
        (TIMED | {"censoring": ["x3"]}, "data.censoring: there is no column 'x3'"),
        ({"censoring": ["x1"]}, "this needs data.time"),
    ],
)
def test_a_mistake_in_censoring_is_named(data, message):
    with pytest.raises(UserError, match=message):
        analyse(simulated_follow_up(), "x1", data=data, horizon=5 if "time" in data else None)


def test_missing_values_that_predict_the_outcome_are_a_finding():
    frame, rng = simulated(3000), np.random.default_rng(1)
    for chance, is_found in ((0.3, False), (np.where(frame.y, 0.15, 0.45), True)):
        gappy = frame.assign(x3=frame.x3.mask(rng.random(3000) < chance))
        outcome = analyse(gappy, data={"missing": "impute"}, folds=2)
        row = outcome.row("completeness", rows="incomplete")
        assert row.observed == approx(gappy.y[gappy.x3.isna()].mean())
        assert ("informative_missingness" in set(outcome.table("findings").kind)) == is_found


def test_a_ridge_on_correlated_predictors_goes_on_to_its_least_error():
    frame = simulated(3000, effect=2).assign(near=lambda f: f.x1 + 0.2 * f.x3).drop(columns="x3")
    ridge, plain = develop(frame, alphas=[0]), develop(frame)
    assert ridge.tuning.index > 99
    assert np.polyfit(ridge.lp, plain.lp, 1)[0] == approx(1, abs=0.04)


def test_a_ridge_on_a_rare_outcome_does_not_stop_at_its_first_steps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40_000)})
    frame["y"] = 1 * (rng.logistic(size=40_000) < 0.5 * frame.x - 5.5)
    assert develop(frame, alphas=[0]).model.coefficients[1] == approx(0.5, abs=0.15)


def test_a_lasso_goes_on_past_an_almost_perfect_fit():
    frame = simulated(binary=False).assign(y=lambda f: f.x1 - f.x2 + 0.005 * np.cos(50 * f.x3))
    assert np.std(develop(frame, alphas=[1]).lp - frame.y) < 0.01  # 0.04 at glmnet's last λ


@pytest.mark.parametrize("seed", range(3))
def test_the_bootstrap_slope_of_a_weak_ridge_is_positive(seed):
    frame = simulated(150, 6, seed, effect=0.3)
    outcome = analyse(frame, {"formula": ".", "penalty": "ridge"}, bootstrap=32, folds=2)
    apparent, corrected = (
        outcome.measure("calibration_slope", design).estimate
        for design in ("apparent", "bootstrap")
    )
    assert 0 < corrected < apparent


def test_published_models_and_scores_are_reported_as_observed():
    frame = simulated(150).assign(
        a=lambda f: (f.x1 + f.x2).round(), b=lambda f: (f.x1 - f.x2).round()
    )
    equations = {
        name: {"coefficients": {"Intercept": 0, "x1": 0.6, "x2": slope}}
        for name, slope in (("a", 0.4), ("b", -0.4), ("c", 0))
    }
    for models in (equations, {name: {"score": name} for name in "ab"}):
        outcome = analyse(frame, models=models, report=True, update=[], folds=3)
        assert (outcome.table("headline").for_choice == 0).all()
        assert not any(text in text_of(outcome) for text in ("allowing for its", "Tsamardinos"))


def test_a_published_model_that_ranks_the_wrong_way_round_is_told_apart_from_a_weak_one():
    outcome = analyse(simulated(), {"coefficients": {"Intercept": 0, "x1": -1}}, update=[])
    findings = " ".join(outcome.table("findings", kind="no_skill").text)
    assert "wrong way round" in findings
    assert "no clear sign" not in findings


@pytest.mark.parametrize("config", [{}, {"data": TIMED, "horizon": 5}])
def test_a_score_on_which_higher_is_better_stops_until_the_config_says_so(config):
    frame = simulated_follow_up(400).assign(worse=lambda f: (f.x1 + 2).round().clip(0, 4))
    frame["better"] = 4 - frame.worse
    with pytest.raises(UserError, match="higher_is: better"):
        analyse(frame, {"score": "better"}, **config)
    models = {"m": {"score": "worse"}, "b": {"score": "better", "higher_is": "better"}}
    outcome = analyse(frame, models=models, folds=2, **config)
    assert outcome.measure("auc", model="b").estimate == approx(outcome.measure("auc").estimate)
    ours, mirrored = (outcome.table("scores", model=name) for name in "mb")
    assert_allclose(mirrored.value, 4 - ours.up_to)
    assert_allclose(mirrored[["observed", "sensitivity"]], ours[["observed", "sensitivity"]])
    with pytest.raises(UserError, match="higher_is: this needs a `score`"):
        load_analysis(configured(frame, {"formula": "x1", "higher_is": "better"}))


def test_sparse_values_of_a_score_share_a_row():
    frame = simulated(200).assign(points=lambda f: f.x1.rank() // 50)
    frame.loc[frame.x1.idxmax(), "points"], frame.loc[frame.x1.idxmin(), "points"] = 6, -1
    rows = analyse(frame, {"score": "points"}, folds=2).table("scores")
    assert list(zip(rows.value, rows.up_to, strict=True)) == [(-1, 0), (1, 1), (2, 2), (3, 6)]
    assert rows.n.sum() == 200


@pytest.mark.parametrize("metric", ["calibration_intercept", "calibration_slope"])
def test_the_standard_error_of_a_fit_to_pseudo_values_is_its_spread(metric):
    estimates, errors = [], []
    for seed in range(120):
        frame = simulated_follow_up(500, seed, competing=True)
        lost = np.random.default_rng(seed).exponential(5, 500)
        sample = timed_sample(
            frame.assign(y=frame.y * (frame.t < lost), t=np.minimum(frame.t, lost))
        )
        lp, key = 0.8 * frame.x1.to_numpy()[None] - 0.8, Key("m", "external")
        rows = performance(Predictions(key, sample.at(8.25), np.arange(500), lp), by_part=True)
        row = next(row for row in rows if row.metric == metric)
        estimates.append(row.estimate)
        errors.append(row.se)
    assert np.mean(errors) == approx(np.std(estimates), rel=0.15)


def test_an_effect_has_one_interval_under_multiple_imputation():
    frame = simulated_follow_up(150).assign(x2=lambda f: (1.0 * (f.x2 > 0)).mask(f.index % 3 == 0))
    outcome = analyse(frame, "x1 + x2", data=TIMED | {"missing": "multiple"}, horizon=5, folds=2)
    coefficient, contrast = (
        outcome.row("coefficients", term="x2"),
        outcome.row("contrasts", predictor="x2"),
    )
    assert (contrast.lower, contrast.upper) == approx((coefficient.lower, coefficient.upper))
    assert contrast.upper - contrast.estimate == approx(
        stats.t.isf(0.025, coefficient.df) * coefficient.se
    )
    assert coefficient.df < frame.y.sum()


def test_the_weighted_test_of_proportional_hazards_holds_its_level_and_has_power():
    def p_value(seed, fades):
        frame, rng = simulated_follow_up(1500, seed), np.random.default_rng(seed)
        frame["x1"] = frame.x1.where(frame.t < 3, rng.normal(size=1500)) if fades else frame.x1
        chance = np.where(frame.y == 1, 1, 0.25) * np.where(frame.x2 > 0, 1, 0.4)
        kept = rng.random(1500) < chance
        sample = replace(timed_sample(frame[kept]), sampling=1 / chance[kept])
        learner = learner_for(sample, RegressionSpec("m", "x1 + x2"))
        tests = learner.explain(learner.develop_one(np.ones(sample.n), ())).details()
        return tests["proportional_hazards"].p_value.iloc[-1]

    assert np.mean([p_value(seed, False) < 0.05 for seed in range(60)]) < 0.12
    assert p_value(0, True) < 0.001


def test_the_methods_name_the_models_whose_hazards_were_tested():
    frame = simulated_follow_up(400).assign(noise=np.arange(400) % 2)
    models = {
        "m": {"formula": "x1 + x2"},
        "stepped": {"formula": "x1 + x2 + noise", "select": "backward"},
        "ridge": {"formula": "x1 + x2", "penalty": "ridge", "lambda": 0.1},
    }
    outcome = analyse(frame, models=models, data=TIMED, horizon=5, folds=2)
    plain, stepped = (
        outcome.table("proportional_hazards", model=name) for name in ("m", "stepped")
    )
    assert_allclose(stepped.statistic, plain.statistic, rtol=1e-6)
    assert "Proportional hazards were tested in “m” and “stepped”" in methods(outcome)


def test_a_weighted_cohort_is_described_as_its_population():
    population = simulated_follow_up(1200).assign(g=lambda f: np.where(f.x1 > 0, "high", "low"))
    sampled = simulated_follow_up(12_000, 1).assign(g=lambda f: np.where(f.x1 > 0, "high", "low"))
    sampled = sampled[(sampled.y == 1) | (sampled.index % 8 == 0)]
    sampled = sampled.assign(w=np.where(sampled.y == 1, 1, 8))
    population.to_csv("b.csv", index=False)
    data, cohorts = TIMED | {"weights": "w"}, {"b": {"path": "b.csv"}}
    outcome = analyse(sampled, "x1 + g", data=data, horizon=5, folds=2, external=cohorts, update=[])
    assert outcome.table("case_mix").standardised_difference.abs().max() < 0.12
    levels, by_level = outcome.table("levels").set_index("level"), population.groupby("g")
    assert_allclose(
        levels.weighted_events / levels.time_at_risk, by_level.y.sum() / by_level.t.sum(), rtol=0.12
    )
    assert_allclose(*outcome.table("follow_up")["median"], rtol=0.1)


def test_a_new_baseline_restores_the_observed_risk_under_competing_events():
    frame = simulated_follow_up(2000, competing=True)
    equation = {"coefficients": {"x1": 1.6, "x2": 0.5}, "baseline_survival": {4: 0.9, 12: 0.7}}
    simulated_follow_up(2000, 1, competing=True).assign(x1=lambda f: 2 * f.x1).to_csv(
        "b.csv", index=False
    )
    models, cohorts = {"e": equation, "m": {"formula": "x1 + x2"}}, {"b": {"path": "b.csv"}}
    outcome = analyse(
        frame, models=models, data=COMPETING, horizon=[12, 4], folds=5, external=cohorts
    )
    for model in ("e@main.intercept", "e@main.logistic", "m@b.intercept"):
        ratios = outcome.table("performance", model=model, metric="oe_ratio").estimate
        assert_allclose(ratios, [1, 1], atol=0.01 if "intercept" in model else 0.04)


@pytest.mark.parametrize("model", ["rcs(x1, 4) + x2", {"formula": "x1 + x2", "penalty": "lasso"}])
@pytest.mark.parametrize("seed", range(3))
def test_two_competing_events_are_no_reason_to_stop(model, seed):
    frame = simulated_follow_up(300, seed)
    frame.loc[frame.t[frame.y == 0].nsmallest(2).index, "y"] = 2
    alone = analyse(frame.assign(y=frame.y % 2), model, data=TIMED, horizon=5, folds=2, name="a")
    outcome = analyse(frame, model, data=COMPETING, horizon=5, folds=2)
    expected = alone.measure("brier", "apparent").estimate
    assert outcome.measure("brier", "apparent").estimate == approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("os_5year_days", "days"),
        ("30-day follow-up", ""),
        ("days or years", ""),
        ("fu_months", "months"),
    ],
)
def test_the_unit_of_time_comes_only_from_a_name_that_is_plain(name, unit):
    outcome = Survival("y", "", "1", [], ["0"], "t", horizons=(5.0,))
    assert outcome.labelled({"t": name}).unit == unit


def test_an_enormous_ratio_is_printed_as_a_bound():
    assert words.ratio(1e260, 1e200, np.inf) == ">10,000"
    assert words.ratio(3e-7, 1e-15, 120) == "<0.0001 (<0.0001 to 120)"
    text = text_of(analyse(simulated().assign(x1=lambda f: f.x1 / 500), report=True, folds=2))
    assert ">10,000" in text
    assert "e+" not in text.partition("Using the model")[0]
