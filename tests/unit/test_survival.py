"""Cox models and the measures of censored follow-up, against R and by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

from heldout.config.models import PenalisedSpec, RegressionSpec
from heldout.config.spec import Key
from heldout.learners import learner_for
from heldout.learners.tuning import tune
from heldout.measures import measures_of
from heldout.outcomes.survival import hazards
from heldout.scoring.follow_up import FollowUp
from heldout.solvers.elastic_net import fit_at
from heldout.solvers.families import LOG_HAZARD
from heldout.solvers.standardise import standardise
from heldout.tables import where
from heldout.validate.calibrate import use_tables
from heldout.validate.compare import comparisons
from heldout.validate.performance import performance
from heldout.validate.predictions import Predictions
from support import HORIZON, SURVIVAL, followed, sample_of, simulated_follow_up, timed_sample

FORMULA = RegressionSpec("m", "x1 + x2 + g")


def fitted(sample, weights=None, spec=FORMULA):
    learner = learner_for(sample, spec)
    return learner, learner.develop_one(np.ones(sample.n) if weights is None else weights, (1,))


def risks(developed, horizon=HORIZON):
    return LOG_HAZARD.mean(developed.forecast.at(horizon))


def given_risks(sample, risk, model="m"):
    at, lp = sample.at(sample.outcome.horizons[0]), sample.outcome.link.link(np.asarray(risk))
    return Predictions(Key(model, "external", "b"), at, np.arange(sample.n), lp[None])


def assess(sample, risk):
    return {row.metric: row for row in performance(given_risks(sample, risk))}


def by_hand(times, states, horizon):
    return timed_sample({"t": times, "y": states}, horizon=horizon)


def test_the_fit_and_its_inference_agree_with_coxph():
    expected = SURVIVAL["cox"]
    learner, developed = fitted(timed_sample(followed()))
    explained = learner.explain(developed)
    summary, details = explained.summary(), explained.details()
    assert_allclose(summary["coefficients"].estimate, expected["estimate"], rtol=1e-8)
    assert_allclose(summary["coefficients"].se, expected["se"], rtol=1e-8)
    for name in ("log_likelihood", "aic"):
        assert where(summary["fit"], statistic=name).value.item() == approx(expected[name])
    assert_allclose(details["terms"].statistic, expected["drop"], rtol=1e-6)
    assert_allclose(details["proportional_hazards"].statistic, expected["zph"], rtol=1e-6)
    assert_allclose(risks(developed)[:10], expected["risks"], rtol=1e-8)


def test_patients_with_several_rows_get_the_sandwich_of_coxph():
    learner, developed = fitted(timed_sample(followed(), patient=followed().pair.to_numpy() - 1))
    found = learner.explain(developed).summary()["coefficients"]
    assert_allclose(found.se, SURVIVAL["cox"]["robust"], rtol=1e-8)


def test_a_row_that_is_drawn_twice_is_tied_with_itself_alone_and_in_a_batch():
    expected, sample = SURVIVAL["drawn"], timed_sample(followed())
    counts = np.array(expected["counts"], float)
    learner, alone = fitted(sample, counts)
    batch = learner.develop(np.array([counts, counts[::-1]]), [(1,), (2,)])
    for developed, tolerance in ((alone, 1e-8), (batch[0], 1e-5)):
        assert_allclose(developed.model.coefficients[1:], expected["estimate"], atol=tolerance)
        assert_allclose(risks(developed)[:10], expected["risks"], atol=tolerance)


def test_competing_hazards_agree_with_riskregression():
    _, developed = fitted(timed_sample(followed(), "state"))
    assert_allclose(developed.model.competing[1:], SURVIVAL["competing"]["estimate"], atol=1e-6)


def test_competing_risks_are_the_matrix_exponentials_of_those_hazards():
    frame = followed().assign(t=lambda f: f.t + 0.125 * (f.state == 2))
    _, developed = fitted(timed_sample(frame, "state"))
    assert_allclose(risks(developed)[:10], SURVIVAL["competing"]["risks"], atol=1e-7)


def test_merging_the_steps_of_many_event_times_keeps_the_risks(monkeypatch):
    sample = timed_sample(simulated_follow_up(5000, competing=True))
    spec = RegressionSpec("m", "x1 + x2")
    merged = fitted(sample, spec=spec)[1]
    monkeypatch.setattr(hazards, "_MOST_STEPS", 10**6)
    whole = fitted(sample, spec=spec)[1]
    assert len(merged.model.baseline.steps) < 160 < 1000 < len(whole.model.baseline.steps)
    assert_allclose(risks(merged), risks(whole), rtol=3e-4)


@pytest.mark.parametrize("case", SURVIVAL["glmnet"], ids=lambda case: str(case["alpha"]))
def test_tuning_agrees_with_glmnet(case):
    frame, sample = followed(), timed_sample(followed())
    x = np.array([frame.x1, frame.x2, frame.p, frame.q, frame.x1 * frame.x2, frame.x2**2])
    data = standardise(x, sample.response, np.ones(sample.n), sample.outcome.family)
    tuning = tune(PenalisedSpec("m", ".", [case["alpha"]]), data, np.arange(1, sample.n + 1) % 10)
    assert_allclose(tuning.chosen.lambdas[:25], case["lambdas"], rtol=1e-6)
    # R's has no saturated model, which moves the whole curve.
    error, expected = tuning.curves[0].error[:25], np.array(case["error"])
    assert_allclose(error - error[0], expected - expected[0], atol=5e-4)
    beta, converged = fit_at(data, case["alpha"], case["lambdas"][-1])
    assert converged
    assert_allclose(data.original(beta)[1:], case["estimate"], rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize("status", ["y", "state"])
def test_scores_and_their_standard_errors_agree_with_riskregression(status):
    sample, expected = timed_sample(followed(), status), SURVIVAL["scores"][status]
    found = assess(sample, followed().p)
    for name in ("auc", "brier"):
        assert found[name].estimate == approx(expected[name][0])
        assert found[name].se == approx(expected[name][1], rel=0.02)
    assert found["scaled_brier"].estimate == approx(expected["scaled_brier"])
    pair = [given_risks(sample, followed()[name], name) for name in "pq"]
    row = where(comparisons(pair)["comparisons"], metric="auc").iloc[0]
    assert row.difference == approx(expected["difference"][0])
    assert row.upper - row.difference == approx(1.96 * expected["difference"][1], rel=0.01)
    values = FollowUp.until(HORIZON, sample.y["time"], sample.y["status"]).pseudo_values(
        np.ones(sample.n)
    )
    assert (values.mean(), values.std() / sample.n**0.5) == approx(expected["observed"])


def test_concordance_and_calibration_agree_with_survival():
    sample = timed_sample(followed())
    found = assess(sample, followed().p)
    for name in ("c_harrell", "c_uno"):
        assert (found[name].estimate, found[name].se) == approx(SURVIVAL[name])
    slope = found["calibration_slope"]
    assert (slope.estimate, slope.se) == approx(SURVIVAL["slope"])
    assert found["eavg"].estimate == approx(SURVIVAL["curve"]["eavg"])
    curve = sample.outcome.curve(given_risks(sample, followed().p).stacked(), 1)
    for name, tolerance in (("observed", 2e-4), ("upper", 0.01)):
        shown = np.interp([0.2, 0.4, 0.6], curve.predicted, curve[name])
        assert_allclose(shown, SURVIVAL["curve"][name], atol=tolerance)


def test_follow_up_and_sample_size_agree_with_r():
    sample = timed_sample(followed(), "state")
    row = sample.outcome.describe(sample.observed)["follow_up"].iloc[0]
    assert [row.q1, row["median"], row.q3] == approx(SURVIVAL["follow_up"])
    assert list(sample.outcome.sample_size(sample.y, 0.2, 4).values()) == SURVIVAL["pmsampsize"]


@given(st.integers(0, 1000))
def test_harrells_c_counts_the_pairs_with_ties_and_competing_events(seed):
    rng = np.random.default_rng(seed)
    time, state, risk = rng.integers(0, 8, 40), rng.integers(0, 3, 40), rng.integers(1, 6, 40) / 6
    scores = [
        (risk[i] > risk[j]) + (risk[i] == risk[j]) / 2
        for i in np.flatnonzero((state == 1) & (time <= 5))
        for j in range(40)
        if time[j] > time[i] or (time[j] == time[i] and state[j] != 1) or state[j] == 2
    ]
    assert assess(by_hand(time, state, 5), risk)["c_harrell"].estimate == approx(np.mean(scores))


@given(st.integers(0, 1000), st.booleans())
def test_a_weight_counts_as_that_many_copies(seed, competing):
    frame = simulated_follow_up(120, seed, competing).round(1)
    sample, counts = timed_sample(frame).at(HORIZON), np.random.default_rng(seed).poisson(1, 120)
    lp, outcome = frame.x1.to_numpy() - 1, sample.outcome
    ranked = outcome.ranker(sample.y)(lp)
    weighted = outcome.scored(ranked, 1.0 * counts[ranked.order])
    repeated = outcome.score(
        np.repeat(lp, counts), sample.observed.take(np.repeat(np.arange(120), counts))
    )
    for measure in measures_of(outcome.kind):
        if measure.corrected:
            assert measure.value(weighted) == approx(measure.value(repeated), abs=1e-6), (
                measure.name
            )


def test_a_higher_risk_means_an_earlier_event():
    assert (
        assess(by_hand([1, 2, 3, 4], [1] * 4, 4), [0.9, 0.7, 0.4, 0.1])["c_harrell"].estimate == 1
    )


def test_an_event_and_a_censoring_at_one_time_are_comparable_and_two_events_are_not():
    assert assess(by_hand([2, 2], [1, 0], 2), [0.6, 0.3])["c_harrell"].estimate == 1
    assert np.isnan(assess(by_hand([2, 2], [1, 1], 2), [0.6, 0.3])["c_harrell"].estimate)


def test_a_competing_event_is_no_censoring():
    sample = by_hand([1, 2, 3, 4], [2, 1, 2, 1], 4)
    assert sample.outcome.mean(sample.observed) == approx(0.5)
    assert assess(sample, [0.5] * 4)["oe_ratio"].estimate == approx(1)


def test_without_censoring_the_measures_are_those_of_a_binary_outcome():
    frame = followed().assign(y=1)
    binary = sample_of(frame[["p"]].assign(y=(frame.t <= HORIZON) * 1))
    both = [timed_sample(frame), binary]
    timed, plain = (assess(sample, frame.p) for sample in both)
    for name in ("auc", "brier", "scaled_brier", "oe_ratio"):
        assert vars(timed[name]) == approx(vars(plain[name]), nan_ok=True)
    timed, plain = (use_tables(given_risks(own, frame.p), [0.3])["net_benefit"] for own in both)
    assert_allclose(timed, plain)


@pytest.mark.parametrize("spec", [FORMULA, PenalisedSpec("m", "x1 + x2 + g", [1], 0.01)])
def test_a_predictor_shifted_far_gives_the_same_risks(spec):
    frames = followed(), followed().assign(x1=followed().x1 + 10_000)
    before, after = (risks(fitted(timed_sample(own, "state"), spec=spec)[1]) for own in frames)
    assert_allclose(after, before, rtol=1e-6)


def test_a_resample_with_no_event_in_a_level_is_counted_and_still_predicts():
    frame = followed()
    weights = 1.0 - ((frame.g == "b") & (frame.y == 1)).to_numpy()
    _, developed = fitted(timed_sample(frame), weights)
    assert developed.notes.separated
    assert not developed.notes.unconverged
    assert 0 < risks(developed)[frame.g == "b"].mean() < 0.1
