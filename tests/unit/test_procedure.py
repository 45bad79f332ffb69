import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from heldout.config.models import PenalisedSpec, PickBestSpec, RegressionSpec
from heldout.formula.bases import harrell_knots
from heldout.learners import learner_for
from heldout.model.file import model_from_dict, model_to_dict
from support import R, develop, lung, sample_of, simulated


@pytest.mark.parametrize("formula", R["formulas"])
def test_coefficients_are_those_of_r(formula):
    assert_allclose(
        develop(lung(), formula, "fev1").model.coefficients, R["formulas"][formula], rtol=1e-7
    )


@pytest.mark.parametrize("case", R["knots"].values(), ids=R["knots"])
def test_default_knots_are_those_of_rms(case):
    assert harrell_knots(np.array(case["x"], float), 4) == approx(case["knots"])


def test_a_polynomial_of_degree_twenty_stays_orthonormal():
    frame = simulated(100, binary=False)
    frame["x1"] = np.linspace(1990, 2020, 100)
    x = develop(frame, "poly(x1, 20)").model.design.matrix(sample_of(frame).table, 100)
    assert_allclose(x @ x.T, np.eye(20), atol=1e-8)


@pytest.mark.parametrize("formula", ["ns(x1, 3)", "rcs(x1, 4)"])
def test_splines_are_straight_beyond_their_knots(formula):
    model = develop(simulated(binary=False), formula).model
    far = model.forecast(sample_of(simulated(3).assign(x1=[10, 20, 30])).table, 3).lp
    assert far[2] - far[1] == approx(far[1] - far[0])


def candidates(**shared):
    return [RegressionSpec("a", "x1", **shared), RegressionSpec("b", "rcs(x1, 3) + x2", **shared)]


PROCEDURES = {
    "plain": RegressionSpec("m", "x1 + x2"),
    "learnt terms": RegressionSpec("m", "rcs(x1, 4) + poly(x2, 2) + I(scale(x1)^4)"),
    "outliers": RegressionSpec("m", "x1 + x2", outliers={"x1": {"z": 2}, "x2": {"iqr": 1}}),
    "imputation": RegressionSpec("m", "x1 + x2 + x3", impute=True),
    "firth": RegressionSpec("m", "x1 + x2", firth=True),
    "tuned": PenalisedSpec("m", ".", [0.2, 1], impute=True),
    "pick_best": PickBestSpec("m", candidates()),
}


@pytest.mark.parametrize("spec", PROCEDURES.values(), ids=PROCEDURES)
def test_changing_held_out_rows_never_changes_a_folds_model(spec):
    frame, weights = simulated(150), 1.0 * (np.arange(150) >= 30)
    frame.loc[::7, "x3"] = np.nan
    changed = frame.copy()
    changed.loc[3, "x1"], changed.loc[:29, "y"] = 1e6, 1 - frame.y[:30]
    changed.loc[:29, ["x2", "x3"]] *= 40
    first, second = (
        learner_for(sample_of(f), spec).develop_one(weights, (1,)) for f in (frame, changed)
    )
    assert model_to_dict(first.model) == model_to_dict(second.model)


@pytest.mark.parametrize("spec", PROCEDURES.values(), ids=PROCEDURES)
def test_a_stored_model_predicts_as_the_fit_did(spec):
    frame = simulated(150)
    frame.loc[::7, "x3"] = np.nan
    sample = sample_of(frame)
    fit = learner_for(sample, spec, final=True).develop_one(np.ones(150), (1,))
    stored = model_from_dict(model_to_dict(fit.model.pruned()), fit.model.link)
    assert_allclose(stored.forecast(sample.table, 150).lp, fit.forecast.lp, atol=1e-11)


@pytest.mark.parametrize("formula", ["rcs(x1, 4) + ns(x2, 3) + scale(x3)", "poly(x1, 2) + x2"])
def test_weights_act_as_copies_of_rows(formula):
    frame, rules = simulated(200), {"outliers": {"x2": {"iqr": 0.8}}}
    weights = np.random.default_rng(0).poisson(1, 200)
    copied = develop(frame.loc[frame.index.repeat(weights)], formula, **rules)
    assert_allclose(
        develop(frame, formula, weights=1.0 * weights, **rules).model.coefficients,
        copied.model.coefficients,
    )


@pytest.mark.parametrize(("rule", "limits"), [({"iqr": 1.5}, (-3, 13)), ({"z": 2}, None)])
def test_outliers_are_left_out_of_the_fit_but_still_scored(rule, limits):
    frame = simulated(9, binary=False).assign(x1=[1, 2, 3, 4, 5, 6, 7, 8, 100])
    fit = develop(frame, "x1", outliers={"x1": rule})
    (found,) = fit.notes.outliers
    limits = limits or frame.x1.mean() + np.array([-2, 2]) * frame.x1.std()
    assert (found.lower, found.upper, found.removed) == approx((*limits, 1))
    slope, intercept = np.polyfit(frame.x1[:8], frame.y[:8], 1)
    assert_allclose(fit.lp, intercept + slope * frame.x1)


def with_missing_factor(n):
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=(2, n))
    g = np.where(g + 0.5 * x > 0.4, "b", "a")
    frame = pd.DataFrame({"x": x, "g": g, "y": (g == "b") + x + rng.normal(size=n)})
    return frame, frame.assign(g=frame.g.mask(rng.random(n) < 0.4))


def test_an_imputed_factor_keeps_its_coefficient():
    full, partial = (
        develop(f, impute=True).model.coefficients for f in with_missing_factor(40_000)
    )
    assert partial == approx(full, abs=0.025)


@pytest.mark.parametrize("formula", ["g * x", 'x + I(exp(x * (g == "b")))', 'x + I(g != "a")'])
def test_an_imputed_row_gets_the_mean_prediction_over_its_levels(formula):
    frame = with_missing_factor(500)[1]
    frame["x"] = 1.0 * (frame.x > 0)  # so that the chance of each level is a plain proportion
    model, gaps = develop(frame, formula, impute=True).model, frame.g.isna()
    known = frame[~gaps]
    line = np.polyfit(known.x, known.g == "b", 1)
    chance = np.polyval(line, frame.x[gaps]).clip(0, 1)
    as_a, as_b, imputed = (
        model.forecast(sample_of(frame.fillna({"g": level})).table, 500).lp[gaps]
        for level in ("a", "b", np.nan)
    )
    assert_allclose(imputed, (1 - chance) * as_a + chance * as_b, atol=2e-3)


def test_is_na_stays_true_for_an_imputed_value():
    frame = simulated(300, binary=False)
    gaps = frame.index % 4 == 0
    frame = frame.assign(x2=frame.x2.mask(gaps), y=frame.y + 2 * gaps)
    fit = develop(frame, "x1 + x2 + x3 + is.na(x2)", impute=True)
    assert fit.model.coefficients[-1] == approx(2, abs=0.3)


@pytest.mark.parametrize("case", R["tied"].values(), ids=R["tied"])
def test_splines_on_tied_values_fit_as_in_r(case):
    frame = pd.DataFrame({"x": case["x"], "y": lung().fev1[: len(case["x"])]})
    fit = develop(frame, case["formula"])
    assert not fit.notes.irregular
    assert (((frame.y - fit.lp) ** 2).sum(), len(fit.model.coefficients)) == approx(
        (case["deviance"], case["rank"])
    )


@pytest.mark.parametrize(("bend", "winner"), [(0, "a"), (1, "b")])
def test_pick_best_chooses_the_model_that_predicts_better(bend, winner):
    frame = simulated(200, binary=False, seed=1)
    frame["y"] += bend * frame.x1**2
    learner = learner_for(sample_of(frame), PROCEDURES["pick_best"])
    assert learner.develop_one(np.ones(200), (1,)).notes.winner == winner
