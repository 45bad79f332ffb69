from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import brentq, linprog
from scipy.special import expit

from heldout.config.models import PenalisedSpec, RegressionSpec
from heldout.learners import learner_for
from heldout.learners.refit import STEADY_ROWS
from heldout.learners.regression import Regression
from heldout.learners.tuning import tune
from heldout.solvers.elastic_net import fit_at
from heldout.solvers.path import PathSolver
from heldout.solvers.standardise import standardise
from heldout.validate.bootstrap import replicate_weights
from support import ROOT, R, develop, outcome_of, sample_of, simulated, timed_sample

SEEDS = st.integers(0, 10_000)
SETTINGS = [{}, {"firth": True}, *({"alphas": [a], "fixed_lambda": 0.03} for a in (0, 0.5, 1))]


def arrays(frame):
    return frame.drop(columns="y").to_numpy(), frame.y.to_numpy(float)


def counts(seed, n):
    return np.random.default_rng(seed).poisson(1.5, n).astype(float)


@given(SEEDS, st.booleans())
def test_maximum_likelihood_agrees_with_statsmodels(seed, binary):
    frame, weights = simulated(150, 4, seed, binary), counts(seed, 150)
    x, y = arrays(frame)
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    expected = sm.GLM(y, sm.add_constant(x), family, freq_weights=weights).fit(tol=1e-12).params
    assert_allclose(develop(frame, weights=weights).model.coefficients, expected, atol=1e-9)


@given(SEEDS)
def test_firths_modified_score_is_zero_and_mean_risk_is_the_event_rate(seed):
    frame = simulated(25, 3, seed, effect=4)
    x, y = arrays(frame)
    fit, x = develop(frame, firth=True), sm.add_constant(x)
    assert expit(fit.lp).mean() == approx(y.mean())

    def score(shift):
        risk = expit(fit.lp + shift)
        weighted = x.T * risk * (1 - risk)
        leverage = np.diag(x @ np.linalg.solve(weighted @ x, weighted))
        return x.T @ (y - risk + leverage * (0.5 - risk))

    assert_allclose(score(brentq(lambda shift: score(shift)[0], -2, 2)), 0, atol=1e-5)


@settings(max_examples=60)
@given(
    SEEDS,
    st.booleans(),
    st.sampled_from([0, 0.05, 0.5, 1]),
    st.floats(-5, 0),
    st.sampled_from([(200, 5), (60, 30), (30, 80)]),
)
def test_the_elastic_net_meets_its_optimality_conditions(seed, binary, alpha, log_lambda, shape):
    frame, weights, lam = (
        simulated(*shape, seed, binary),
        counts(seed, shape[0]),
        np.exp(log_lambda),
    )
    frame["x2"] += 2 * frame.x1
    (x, y), share = arrays(frame), weights / weights.sum()
    fit = develop(frame, weights=weights, alphas=[alpha], fixed_lambda=lam)
    sd, y_sd = (np.sqrt(share @ (v - share @ v) ** 2) for v in (x, y))
    beta, residual = (
        fit.model.coefficients[1:] * sd,
        share * (y - (expit(fit.lp) if binary else fit.lp)),
    )
    gradient = residual @ x / sd - lam * (1 - alpha) * beta / (1 if binary else y_sd)
    assert abs(residual.sum()) < 1e-7
    assert_allclose(gradient[beta != 0], lam * alpha * np.sign(beta[beta != 0]), atol=1e-6)
    assert (np.abs(gradient[beta == 0]) <= lam * alpha + 1e-6).all()


@given(SEEDS, st.sampled_from(SETTINGS), st.floats(-6, 6))
def test_rescaling_or_reordering_predictors_changes_no_prediction(seed, setting, power):
    frame = simulated(120, 5, seed)
    changed = frame.assign(x2=(frame.x2 + 50) * 10**power).iloc[:, ::-1]
    assert_allclose(develop(changed, **setting).lp, develop(frame, **setting).lp, atol=1e-6)


@given(SEEDS, st.sampled_from([0, 1]))
def test_nor_does_it_change_a_tuned_prediction(seed, alpha):
    frame = simulated(120, 8, seed)
    changed = frame.assign(x2=frame.x2 * 1000).iloc[:, ::-1]
    assert_allclose(
        develop(changed, alphas=[alpha]).lp, develop(frame, alphas=[alpha]).lp, atol=1e-6
    )


@pytest.mark.parametrize(
    "case", R["glmnet"], ids=lambda c: f"{c['alpha']}-{c['columns']}-{c['binary']}"
)
def test_tuning_agrees_with_cv_glmnet(case):
    genes = pd.read_csv(ROOT / "data" / "expression.csv.gz").to_numpy().T
    x, y = genes[2 : 2 + case["columns"]], genes[0 if case["binary"] else 1]
    data = standardise(x, y, np.ones(len(y)), outcome_of(y).family)
    fold, steps = np.arange(1, len(y) + 1) % 10, len(case["lambdas"])
    least, sparing = (
        tune(PenalisedSpec("m", ".", alphas=[case["alpha"]], one_se=r), data, fold)
        for r in (False, True)
    )
    curve, lambdas = least.curves[0], least.chosen.lambdas
    assert_allclose(lambdas[:steps], case["lambdas"], rtol=1e-8)
    # Near a perfect fit, glmnet ends the folds' paths early and repeats their last solution.
    assert_allclose(curve.error[: steps - 5], case["error"][:-5], rtol=0.01)
    assert_allclose(curve.se[:50], case["se"][:50], rtol=0.01)
    assert (lambdas[least.index], lambdas[sparing.index]) == approx((case["best"], case["one_se"]))
    beta, _ = fit_at(data, case["alpha"], case["best"])
    assert_allclose(data.y_mean + data.y_sd * beta @ data.z[:, :10], case["lp"], atol=1e-5)


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_huge_penalty_does_not_shrink_the_intercept(alpha):
    frame = simulated(100).assign(y=(np.arange(100) < 25) * 1)
    assert develop(frame, alphas=[alpha], fixed_lambda=1e8).model.coefficients[0] == approx(
        -1.0986, abs=1e-4
    )


def test_a_rare_outcome_is_tuned_on_deviance_and_not_rebalanced():
    frame = simulated(3000, 6)
    frame["y"] = (np.random.default_rng(1).logistic(size=3000) < -3.7 + 0.6 * frame.x1) * 1
    fit = develop(frame, alphas=[1])
    assert expit(fit.lp).max() < 0.5
    assert fit.model.coefficients[1] > 0.3
    assert expit(fit.lp).mean() == approx(frame.y.mean())


@settings(max_examples=300)
@given(SEEDS, st.integers(8, 40))
def test_separation_is_found_exactly_where_a_linear_program_finds_it(seed, n):
    frame = simulated(n, 2, seed, effect=2)
    frame["rare"] = 1.0 * (np.random.default_rng(seed).random(n) < 0.15)
    frame["within"] = frame.rare * frame.x1 * (seed % 2)
    x, y = arrays(frame)
    signed = sm.add_constant(x, has_constant="add") * (2 * y - 1)[:, None]
    best = linprog(-signed.sum(axis=0), -signed, np.zeros(n), bounds=(-1, 1))
    fit = develop(frame)
    assert fit.notes.separated == (-best.fun > 1e-7)
    assert np.isfinite(fit.lp).all()


def test_one_wild_value_is_not_taken_for_separation():
    frame = simulated(300)
    frame.loc[0, ["x1", "y"]] = 1e6, 1
    fit = develop(frame)
    assert not fit.notes.separated
    assert_allclose(fit.model.coefficients, develop(frame[1:]).model.coefficients, atol=1e-6)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("formula", ["x1 + x2 + I((x3 + 2000)^2) + x3", "x1 + g", "rcs(x1, 4)"])
def test_a_batch_gives_what_each_member_gives_alone(binary, formula):
    frame = simulated(400, binary=binary).assign(g=["a"] * 3 + ["b", "c"] * 198 + ["c"])
    frame.loc[:2, "y"] = [0, 1, 0]
    learner = learner_for(sample_of(frame), RegressionSpec("m", formula))
    weights = np.array([replicate_weights(learner.sample, 1, number) for number in range(48)])
    together = learner.develop(weights, [()] * 48)
    for w, member in zip(weights, together, strict=True):
        alone = learner.develop_one(w, ())
        assert member.notes == alone.notes
        assert_allclose(member.lp, alone.lp, atol=1e-5)
    assert any(member.notes.absent_level for member in together) == ("g" in formula)


@pytest.mark.parametrize("kind", ["binary", "continuous", "timed", "weighted"])
@pytest.mark.parametrize(
    "formula", ["rcs(x1, 4) + x2", "ns(x1, 3) + scale(x2) * g", "poly(x1, 2) + log(x3) + h"]
)
def test_a_batch_keeps_each_members_own_knots_and_imputed_values(kind, formula, monkeypatch):
    n, rng = STEADY_ROWS, np.random.default_rng(1)
    frame = simulated(n, binary=kind != "continuous")
    frame = frame.assign(g=rng.choice(["a", "b"], n), t=rng.integers(1, 30, n))
    gaps = rng.random((2, n)) < 0.2
    frame = frame.assign(x3=np.exp(frame.x3).mask(gaps[0]), h=frame.g.mask(gaps[1]))
    sample = timed_sample(frame) if kind == "timed" else sample_of(frame)
    sample = replace(sample, sampling=rng.uniform(1, 3, n)) if kind == "weighted" else sample
    learner = learner_for(sample, RegressionSpec("m", formula, impute=True))
    weights = np.array([replicate_weights(sample, 1, number) for number in range(6)])
    alone = [learner.develop_one(w, ()) for w in weights]
    # With missing values each member is fitted on its own, and stops at a looser tolerance.
    incomplete = "x3" in formula
    slack = 200 if incomplete else 1
    fit, fitted_alone = Regression.estimate, []
    monkeypatch.setattr(
        Regression, "estimate", lambda *given: fitted_alone.append(1) or fit(*given)
    )
    for member, expected in zip(learner.develop(weights, [()] * 6), alone, strict=True):
        assert member.model.design == expected.model.design
        assert member.model.imputation == expected.model.imputation
        # A Cox model's intercept is arbitrary, and its baseline makes up for it.
        assert_allclose(
            member.model.coefficients[1:], expected.model.coefficients[1:], atol=1e-4 * slack
        )
        horizon = sample.outcome.horizons[0]
        assert_allclose(
            member.forecast.at(horizon), expected.forecast.at(horizon), atol=2e-5 * slack
        )
    assert incomplete or len(fitted_alone) <= 2  # the fit to all rows is one


def test_a_batch_of_a_final_model_that_could_impute_keeps_its_offset():
    sample = sample_of(simulated(400))
    learner = learner_for(sample, RegressionSpec("m", "x1 + offset(x2)", impute=True), final=True)
    weights = np.array([replicate_weights(sample, 1, number) for number in range(4)])
    for member, own in zip(learner.develop(weights, [()] * 4), weights, strict=True):
        assert_allclose(member.lp, learner.develop_one(own, ()).lp, atol=2e-5)


@pytest.mark.parametrize("kind", ["binary", "continuous", "timed"])
@pytest.mark.parametrize("near", [0.84, 2])
def test_screening_changes_no_wide_path(kind, near, monkeypatch):
    """At 2, every column that enters was first left out."""
    frame = simulated(60, 600, binary=kind != "continuous").assign(t=np.arange(60) % 17 + 1)
    sample = timed_sample(frame) if kind == "timed" else sample_of(frame)
    spec = PenalisedSpec("m", ". - t", [0.7], keep=["x2"])
    monkeypatch.setattr("heldout.solvers.screening._NEAR", near)
    screened = learner_for(sample, spec).develop_one(np.ones(60), (1,)).tuning
    monkeypatch.setattr("heldout.solvers.elastic_net._WIDE", np.inf)
    whole = learner_for(sample, spec).develop_one(np.ones(60), (1,)).tuning
    assert_allclose(screened.curves[0].error[:60], whole.curves[0].error[:60], rtol=2e-3)
    assert_allclose(screened.chosen.beta(50, 601), whole.chosen.beta(50, 601), atol=5e-3)


def spectra(n=80, p=40):
    """Smooth curves, whose neighbouring columns correlate above 0.9999."""
    rng, at = np.random.default_rng(3), np.linspace(0, 1, p)
    scores = rng.normal(size=(n, 8))
    x = scores * 0.3 ** np.arange(8) @ np.cos(np.outer(np.arange(8), 2 * at))
    frame = pd.DataFrame(x + 1e-5 * rng.normal(size=x.shape)).add_prefix("x")
    return frame.assign(y=scores[:, 3] + scores[:, 4] + 0.1 * rng.normal(size=n))


def test_a_lasso_on_nearly_collinear_columns_meets_the_conditions_for_a_minimum():
    (x, y), lam = arrays(spectra()), 2e-5
    fit = develop(spectra(), alphas=[1], fixed_lambda=lam)
    slopes = fit.model.coefficients[1:]
    pull = (y - fit.lp) @ ((x - x.mean(axis=0)) / x.std(axis=0)) / len(y) / lam
    assert not fit.notes.unconverged
    assert_allclose(pull[slopes != 0], np.sign(slopes[slopes != 0]), atol=1e-3)
    assert np.abs(pull).max() < 1 + 1e-3
    assert not develop(spectra(), alphas=[1]).notes.unconverged


@pytest.mark.parametrize("columns", [10, 600])
@pytest.mark.parametrize(("share", "unconverged"), [(0.6, False), (1.3, True)])
def test_a_path_that_breaks_off_counts_only_if_that_is_near_its_least_error(
    columns, share, unconverged, monkeypatch
):
    frame, solve = simulated(70, columns, binary=False, effect=2), PathSolver.solve
    whole = develop(frame, alphas=[1])
    limit = share * whole.notes.penalty.lam / frame.y.std(ddof=0)

    def failing(solver, alpha, lam, tolerance):
        solve(solver, alpha, lam, tolerance)
        solver.converged = lam > limit

    monkeypatch.setattr(PathSolver, "solve", failing)
    cut = develop(frame, alphas=[1])
    assert len(cut.tuning.chosen.lambdas) < len(whole.tuning.chosen.lambdas)
    assert cut.notes.unconverged == unconverged
    assert (cut.notes.penalty.lam == whole.notes.penalty.lam) != unconverged


def test_a_lasso_gives_the_effect_of_copies_to_the_first():
    frame, settings = simulated(), {"alphas": [1], "fixed_lambda": 0.01}
    copied = develop(frame.assign(a=frame.x1, b=3 - 2 * frame.x2, c=frame.x1), **settings)
    alone = develop(frame, **settings).model.coefficients
    assert_allclose(copied.model.coefficients, [*alone, 0, 0, 0], rtol=1e-6)
