"""Predictions and fits with missing predictors, against the truth that the data were drawn from."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import integrate, special, stats

from heldout.config.models import BackwardSpec, PenalisedSpec, RegressionSpec, TreesSpec
from heldout.formula.syntax import parse_rule
from heldout.imputation.completions import complete
from heldout.imputation.joint import learn_imputation
from heldout.imputation.kernels import fill_in_means, interpolate
from heldout.imputation.margins import learn_margin
from heldout.imputation.points import quadrature_points
from heldout.learners import learner_for
from heldout.learners.updates import updater
from heldout.table import Column
from support import develop, sample_of, timed_sample

HORIZON = 1.5
OUTCOMES = ("binary", "continuous", "censored", "competing")
# Each formula, with its true linear predictor and its true coefficients.
SHAPES = {
    "a + x": (lambda a, x: 0.5 * a + 1.2 * x, [0.5, 1.2]),
    "a + x + I(x^2)": (lambda a, x: 0.3 * a + 0.6 * x**2 - 0.6, [0.3, 0, 0.6]),
    "a * x": (lambda a, x: 0.3 * a + 0.3 * x + 0.8 * a * x, [0.3, 0.3, 0.8]),
}


def study(outcome, formula="a + x", n=12_000, seed=0):
    """Return a sample in which x is missing more often at high a, and each row's true mean."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=n)
    x = 0.5 * a + 0.87 * rng.normal(size=n)
    lp = SHAPES[formula][0](a, x)
    frame = pd.DataFrame({"a": a, "x": np.where(rng.random(n) < special.expit(a - 0.5), np.nan, x)})
    if outcome == "binary":
        truth = special.expit(lp - 2.5)
        return sample_of(frame.assign(y=1 * (rng.random(n) < truth))), truth
    if outcome == "continuous":
        return sample_of(frame.assign(y=lp + rng.normal(size=n))), lp
    rate, rival = np.exp(lp - 1.5), np.exp(0.8 * x - 1) if outcome == "competing" else 1e-9 + 0 * x
    times = np.array([rng.uniform(0, 4, n), rng.exponential(1 / rate), rng.exponential(1 / rival)])
    truth = rate / (rate + rival) * -np.expm1(-HORIZON * (rate + rival))
    frame = frame.assign(t=times.min(axis=0), y=times.argmin(axis=0))
    return timed_sample(frame, horizon=HORIZON), truth


def assert_both_groups_are_calibrated(sample, developed, truth, tolerance=0.07):
    predicted = sample.outcome.link.mean(developed.forecast.at(sample.outcome.horizons[0]))
    incomplete = np.isnan(sample.table["x"].values)
    for rows in (incomplete, ~incomplete):
        allowed = tolerance * (1 if sample.outcome.family.is_linear else truth[rows].mean())
        assert predicted[rows].mean() == approx(truth[rows].mean(), abs=allowed)


@pytest.mark.parametrize("imputations", [0, 5], ids=["impute", "multiple"])
@pytest.mark.parametrize("formula", SHAPES)
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_coefficients_and_the_risks_of_both_groups_are_the_true_ones(outcome, formula, imputations):
    sample, truth = study(outcome, formula)
    spec = RegressionSpec("m", formula, impute=True, imputations=imputations)
    developed = learner_for(sample, spec).develop_one(np.ones(sample.n), (1,))
    assert_allclose(developed.model.coefficients[1:], SHAPES[formula][1], atol=0.11)
    assert_both_groups_are_calibrated(sample, developed, truth)


LEARNERS = {
    "firth": RegressionSpec("m", "a + x + I(x^2)", firth=True, impute=True),
    "spline": RegressionSpec("m", "a + rcs(x, 5)", impute=True),
    "offset": RegressionSpec("m", "a + offset(0.6 * x^2)", impute=True),
    "lasso": PenalisedSpec("m", "a + x + I(x^2)", [1], impute=True),
    "imputed lasso": PenalisedSpec("m", "a + x + I(x^2)", [1], impute=True, imputations=5),
    "backward": BackwardSpec("m", "a + x + I(x^2)", impute=True),
    "trees": TreesSpec("m", "a + x", impute=True),
}


@pytest.mark.parametrize(
    ("outcome", "learner"),
    [*(("binary", name) for name in LEARNERS), ("competing", "lasso"), ("censored", "trees")],
)
def test_every_learner_is_calibrated_in_both_groups(outcome, learner):
    sample, truth = study(outcome, "a + x + I(x^2)")
    developed = learner_for(sample, LEARNERS[learner]).develop_one(np.ones(sample.n), (1,))
    assert_both_groups_are_calibrated(sample, developed, truth, 0.09)


@pytest.mark.parametrize("method", ["intercept", "logistic"])
@pytest.mark.parametrize("outcome", ["binary", "censored", "competing"])
def test_an_update_is_calibrated_in_both_groups(outcome, method):
    (sample, _), (cohort, truth) = study(outcome), study(outcome, seed=1)
    spec, ones = RegressionSpec("m", "a + x", impute=True), np.ones(sample.n)
    model = learner_for(sample, spec).develop_one(ones, (1,)).model
    assert_both_groups_are_calibrated(cohort, updater(method, model, spec, cohort)(ones, ()), truth)


def test_a_patients_risk_is_the_integral_over_the_missing_value():
    sample, _ = study("binary", n=40_000)
    spec = RegressionSpec("m", "a + x", impute=True)
    model = learner_for(sample, spec).develop_one(np.ones(sample.n), ()).model
    intercept, of_a, of_x = model.coefficients
    for a in (-1.0, 0.0, 1.5):

        def risk_at(x, a=a):
            density = stats.norm.pdf(x, 0.5 * a, 0.87)
            return special.expit(intercept + of_a * a + of_x * x) * density

        patient = {"a": Column(np.array([a])), "x": Column(np.array([np.nan]))}
        expected = integrate.quad(risk_at, -8, 8)[0]
        assert special.expit(model.forecast(patient, 1).lp[0]) == approx(expected, rel=0.04)


def test_predictors_that_go_missing_together_keep_their_joint_distribution():
    rng = np.random.default_rng(0)
    covariance = np.array([[1, 0.6, 0.6], [0.6, 1, 0.9], [0.6, 0.9, 1]])
    values = rng.multivariate_normal(np.zeros(3), covariance, 20_000).T
    values[1:, rng.random(20_000) < special.expit(values[0])] = np.nan
    table = dict(zip("axw", map(Column, values), strict=True))
    imputation = learn_imputation(table, list(table), ["x", "w"], [], np.ones(20_000))
    patient = dict(zip("axw", map(Column, np.array([[1], [np.nan], [np.nan]])), strict=True))
    drawn = np.vstack(list(complete(imputation, patient).values.values()))
    assert_allclose(drawn.mean(axis=1), [0.6, 0.6], atol=0.04)
    assert_allclose(np.cov(drawn, ddof=0), covariance[1:, 1:] - 0.36, atol=0.05)


def test_wide_data_are_imputed_from_each_predictors_own_neighbours():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(150, 400)), 2, axis=0) + 0.2 * rng.normal(size=(300, 400))
    gaps = rng.random(values.shape) < 0.02
    table = {f"x{j}": Column(x) for j, x in enumerate(np.where(gaps, np.nan, values))}
    imputation = learn_imputation(table, list(table), list(table), [], np.ones(400))
    assert sorted(imputation.targets) == sorted(table)
    drawn = complete(imputation, table).values
    errors = [
        drawn[name].mean(axis=1) - values[j, gaps[j]]
        for j, name in enumerate(table)
        if gaps[j].any()
    ]
    assert len(imputation.blocks) > 1
    assert np.median(np.abs(np.concatenate(errors))) < 0.35  # 0.69 without the neighbour


def test_the_compiled_step_of_em_gives_the_textbooks_conditional_moments():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(6, 12)))
    precision, missing = np.linalg.inv(covariance), np.array([1, 0, 1, 1, 0, 0], bool)
    row = np.where(missing, 0, rng.normal(size=6))[None]
    slopes = covariance[missing][:, ~missing] @ np.linalg.inv(covariance[~missing][:, ~missing])
    unexplained = fill_in_means(row, missing[None], row @ precision, precision, np.ones(1))
    assert_allclose(row[0, missing], slopes @ row[0, ~missing])
    expected = covariance[missing][:, missing] - slopes @ covariance[~missing][:, missing]
    assert_allclose(unexplained[missing][:, missing], expected)


@given(st.integers(0, 10**6), st.sampled_from([8, 30, 400]), st.integers(0, 3))
def test_a_margin_keeps_the_mean_and_never_leaves_the_positive_numbers(seed, n, decimals):
    rng = np.random.default_rng(seed)
    values = (np.exp(rng.normal(size=n)) * (rng.random(n) < rng.choice([0.4, 1]))).round(decimals)
    margin = learn_margin("x", Column(values), np.ones(n), False, False)
    assert sum(margin.shares) == approx(1)
    assert np.dot(margin.values, margin.shares) == approx(values.mean(), rel=0.02)
    assert (np.diff(margin.values) > 0).all()
    assert margin.values[0] > 0 if values.min() > 0 else margin.values[0] >= 0
    if not margin.categorical:
        knots = np.array(margin.values)
        expected = np.interp(values, knots, margin.scores)
        assert_allclose(interpolate(values, knots, margin.scores), expected, atol=1e-9)


def test_imputed_values_stay_where_the_formula_exists():
    values = np.append(100 - np.random.default_rng(0).uniform(0.01, 30, 200), np.nan)
    uses = [parse_rule("log(100 - x)")]
    imputation = learn_imputation({"x": Column(values)}, ["x"], ["x"], uses, np.ones(201))
    assert max(imputation.blocks[0].margins[0].values) < 100


def test_the_fixed_points_have_the_moments_of_independent_normal_variables():
    points = quadrature_points()
    assert_allclose(points @ points.T / points.shape[1], np.eye(len(points)), atol=1e-7)
    assert np.mean(points[0] ** 4) == approx(3, abs=0.01)


def test_the_imputation_owes_nothing_to_the_outcome():
    sample, _ = study("binary", n=300)
    frame = pd.DataFrame({name: column.values for name, column in sample.table.items()})
    first, second = (develop(frame.assign(y=y), impute=True) for y in (sample.y, sample.y[::-1]))
    assert first.model.imputation == second.model.imputation


@pytest.mark.parametrize("imputations", [0, 3])
def test_held_out_follow_up_never_changes_a_hazard_model(imputations):
    sample, _ = study("competing", n=300)
    training = 1.0 * (np.arange(300) >= 60)
    frame = pd.DataFrame({"a": sample.table["a"].values, "x": sample.table["x"].values})
    frame = frame.assign(t=sample.y["time"], y=sample.y["status"])
    changed = frame.assign(y=frame.y.where(training == 1, 1), t=frame.t.where(training == 1, 0.01))
    spec = RegressionSpec("m", "a + x", impute=True, imputations=imputations)
    first, second = (
        learner_for(timed_sample(rows, horizon=HORIZON), spec).develop_one(training, (1,))
        for rows in (frame, changed)
    )
    assert_allclose(first.forecast.at(HORIZON), second.forecast.at(HORIZON), atol=1e-9)


def test_trees_learn_the_risk_of_rows_that_lack_a_factor():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 3, 3000)
    frame = pd.DataFrame({"z": rng.normal(size=3000), "g": np.array(["no", "yes", None])[group]})
    sample = sample_of(frame.assign(y=1 * (rng.random(3000) < np.array([0.1, 0.4, 0.6])[group])))
    spec = TreesSpec("m", "z + g", impute=True)
    model = learner_for(sample, spec).develop_one(np.ones(3000), (1,)).model
    risks = pd.Series(special.expit(model.forecast(sample.table, 3000).lp))
    assert_allclose(risks.groupby(group).mean(), [0.1, 0.4, 0.6], atol=0.05)


def test_no_leaf_holds_under_twenty_rows_however_rare_the_event():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["a", "x"])
    sample = sample_of(frame.assign(y=1 * (rng.logistic(size=2000) < 3 * frame.x - 7)))
    model = learner_for(sample, TreesSpec("m", ".")).develop_one(np.ones(2000), (1,)).model
    leaves = model.design.matrix(sample.table, 2000)
    assert len(leaves) > 20
    assert min(np.unique(tree, return_counts=True)[1].min() for tree in leaves) >= 20
