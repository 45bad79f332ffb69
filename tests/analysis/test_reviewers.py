"""Weights, offsets, kept terms, elimination, multiple imputation, trees and points scores."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import mannwhitneyu

import heldout
from heldout.config.models import RegressionSpec, TreesSpec
from heldout.errors import UserError
from heldout.learners import learner_for
from support import (
    HORIZON,
    REFERENCES,
    ROOT,
    analyse,
    develop,
    followed,
    sample_of,
    simulated,
    simulated_follow_up,
)

R = json.loads((REFERENCES / "options.json").read_text())
TIMED = {"data": {"time": "t"}, "horizon": HORIZON}
# For each kind of outcome in R's data: its column, and what else the config needs.
KINDS = {"binary": ("y", {}), "continuous": ("t", {}), "cox": ("y", TIMED)}


def on_r_data(kind, model, data=None, **more):
    outcome, config = KINDS[kind]
    data = {"outcome": outcome, "id": None} | config.get("data", {}) | (data or {})
    return analyse(followed().assign(w=R["w"]), model, **config | {"data": data, "folds": 2} | more)


@pytest.mark.parametrize("kind", KINDS)
def test_a_weighted_fit_agrees_with_the_survey_package(kind):
    found = on_r_data(kind, "x1 + x2 + g", {"weights": "w"})
    for column in ("estimate", "se"):
        assert_allclose(found.coefficients(column=column), R["survey"][kind][column], rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_an_offset_agrees_with_r(kind):
    found = on_r_data(kind, "offset(x1 / 2) + x2 + g")
    assert_allclose(found.coefficients(), [*R["offset"][kind]["estimate"], 1], rtol=1e-6)
    assert_allclose(found.coefficients(column="se")[:-1], R["offset"][kind]["se"], rtol=1e-6)
    assert found.row("fit", statistic="p_value").value == approx(R["offset"][kind]["p"], rel=1e-4)


def test_a_batch_with_an_offset_gives_each_members_own_fit():
    learner = learner_for(sample_of(simulated()), RegressionSpec("m", "offset(x1 + 50) + x3"))
    counts = np.random.default_rng(0).poisson(1, (3, 200)).astype(float)
    for own, fit in zip(counts, learner.develop(counts, [(1,)] * 3), strict=True):
        assert_allclose(fit.lp, learner.develop_one(own, (1,)).lp, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_keep_with_weights_and_an_offset_agrees_with_glmnet(kind):
    model = {
        "formula": "offset(p) + x1 + x2 + q",
        "penalty": "lasso",
        "lambda": 0.03,
        "keep": ["x2"],
    }
    found = on_r_data(kind, model, {"weights": "w"})
    assert_allclose(
        found.coefficients()[["x1", "x2", "q"]], R["glmnet"][kind]["estimate"], atol=2e-3
    )
    assert found.table("tuning")["lambda"].max() == approx(R["glmnet"][kind]["top"], rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_elimination_agrees_with_step_and_has_no_tests(kind):
    model = {"formula": "x1 * g + x2 + p + q + pair + x2:w", "select": "backward", "keep": ["pair"]}
    table = on_r_data(kind, model).table("coefficients")
    slopes = table[(table.estimate != 0) & (table.term != "Intercept")]
    assert_allclose(np.sort(slopes.estimate), np.sort(R["step"][kind]), rtol=1e-5)
    assert table.p_value.isna().all()


def test_elimination_among_noise_is_shown_to_be_worthless_and_unstable():
    found = analyse(simulated(150, 15, seed=1, effect=0), {"formula": ".", "select": "backward"})
    assert found.measure("auc", "apparent").estimate > 0.6 > found.measure("auc").estimate
    assert found.row("resamples").different_models > 5


@pytest.mark.parametrize("timed", [False, True])
def test_whole_weights_give_the_measures_of_so_many_copies_on_any_scale(timed):
    frame = simulated_follow_up() if timed else simulated(240)
    frame = frame.assign(w=np.arange(240) % 3 + 1, p=1 / (1 + np.exp(0.5 - frame.x1)))
    config = (TIMED if timed else {"data": {}}) | {"thresholds": [0.3], "update": []}
    copied, weighted, scaled = (
        analyse(own, {"predictions": "p"}, **config | {"name": name, "data": config["data"] | data})
        for name, own, data in (
            ("a", frame.loc[frame.index.repeat(frame.w)], {"id": None}),
            ("b", frame, {"weights": "w"}),
            ("c", frame.assign(w=frame.w * 0.037), {"weights": "w"}),
        )
    )
    for metric in ("auc", "brier", "scaled_brier", "oe_ratio", "calibration_intercept"):
        expected = copied.measure(metric, "external").estimate
        assert weighted.measure(metric, "external").estimate == approx(expected)
    rates = ["estimate", "treat_all", "sensitivity", "ppv", "npv"]
    assert_allclose(weighted.table("net_benefit")[rates], copied.table("net_benefit")[rates])
    assert weighted.measure("auc", "external").n == 240
    for name in ("performance", "calibration", "calibration_curve"):
        pd.testing.assert_frame_equal(weighted.table(name), scaled.table(name), atol=1e-7)


def test_weights_reach_knots_outlier_limits_and_imputation():
    frame = simulated(600).assign(w=lambda f: np.where(f.x1 > 0, 4, 1))
    frame.loc[::5, "x2"] = np.nan
    data = {"missing": "impute", "outliers": {"x1": {"iqr": 1}}, "id": None}
    learnt = []
    for name, own, more in (
        ("a", frame.loc[frame.index.repeat(frame.w)], {}),
        ("b", frame, {"weights": "w"}),
    ):
        found = analyse(own, "rcs(x1, 3) + x2", data=data | more, name=name, folds=2)
        stored = json.loads((found.folder / "models" / "m.json").read_text())
        knots, (block,) = stored["learnt"]["rcs(x1, 3)"]["knots"], stored["imputation"]["blocks"]
        means = [np.dot(margin["values"], margin["shares"]) for margin in block["margins"]]
        learnt.append([*knots, *means, block["covariance"][0][1], found.row("outliers").lower])
    assert_allclose(*learnt, atol=0.02)


def test_a_prevalence_gives_a_case_control_sample_the_populations_risks():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100_000)
    population = pd.DataFrame({"x": x, "y": (rng.logistic(size=len(x)) < x - 4) * 1})
    sample = population.groupby("y").head(500)
    found = analyse(sample, data={"prevalence": float(population.y.mean())}, thresholds=[0.05])
    assert_allclose(found.coefficients(), [-4, 1], atol=0.15)
    row, treated = found.row("net_benefit", design="cv"), population.x - 4 > np.log(0.05 / 0.95)
    assert row.ppv_lower < population.y[treated].mean() < row.ppv_upper


@pytest.mark.parametrize(("value", "shown"), [(-1, "-1"), (np.nan, "missing")])
def test_a_bad_weight_is_named_and_a_weight_of_zero_drops_its_row(value, shown):
    frame = simulated().assign(w=1.5)
    frame.loc[2, "w"] = 0
    assert analyse(frame, data={"weights": "w"}, folds=2).measure("auc").n == 199
    frame.loc[4, "w"] = value
    with pytest.raises(UserError, match=f"'w' is {shown} at row 5"):
        analyse(frame, data={"weights": "w"})


def gappy(frame, share, seed=0):
    columns, rng = [name for name in frame if name.startswith("x")], np.random.default_rng(seed)
    return frame.assign(
        **{name: frame[name].mask(rng.random(len(frame)) < share) for name in columns}
    )


def test_imputations_are_pooled_by_rubins_rules():
    frame = gappy(simulated(300), 0.2)
    learner = learner_for(
        sample_of(frame), RegressionSpec("m", ".", impute=True, imputations=8), True
    )
    developed = learner.develop_one(np.ones(300), (1,))
    fits = []
    for draw in developed.draws:
        x = frame.drop(columns="y")
        for name, values in draw.items():
            x.loc[x[name].isna(), name] = values
        fits.append(sm.Logit(frame.y.to_numpy(), sm.add_constant(x.to_numpy())).fit(disp=0))
    estimates = np.array([fit.params for fit in fits])
    between = (1 + 1 / 8) * estimates.var(axis=0, ddof=1)
    total = np.mean([fit.bse**2 for fit in fits], axis=0) + between
    found = learner.explain(developed).summary()["coefficients"]
    assert_allclose(found.estimate, estimates.mean(axis=0), rtol=1e-7)
    assert_allclose(found.se, total**0.5, rtol=1e-6)
    assert_allclose(found.fmi, between / total, atol=0.06)
    terms = learner.explain(developed).details()["terms"]
    assert_allclose(terms.p_value, found.p_value[1:], rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_multiple_imputation_agrees_with_mice(kind):
    frame, expected = followed(), R["mice"][kind]
    frame.loc[np.array(R["w"]) > 2.5, "x1"], frame.loc[frame.pair % 4 == 0, "g"] = np.nan, None
    outcome, config = KINDS[kind]
    data = config.get("data", {}) | {
        "outcome": outcome,
        "missing": "multiple",
        "imputations": 200,
        "id": None,
    }
    found = analyse(frame, "x1 + x2 + g", **config | {"data": data, "folds": 2}).table(
        "coefficients"
    )
    assert (abs(found.estimate - expected["estimate"]) < 0.3 * np.array(expected["se"])).all()
    assert_allclose(found.se[:-2], expected["se"][:-2], rtol=0.1)
    # With so many imputations, the degrees of freedom are nearly those of the observed data.
    assert_allclose(found.df / (1 - found.fmi), expected["complete_df"], rtol=0.12)
    assert_allclose(found.se[-2:], expected["se"][-2:], rtol=0.15)


def test_a_held_out_outcome_never_reaches_an_imputation():
    frame, training = gappy(simulated(), 0.4), 1.0 * (np.arange(200) < 150)
    flipped = frame.assign(y=frame.y.where(training == 1, 1 - frame.y))
    fits = [develop(own, weights=training, impute=True, imputations=5) for own in (frame, flipped)]
    assert np.array_equal(fits[0].lp, fits[1].lp)


def test_noise_with_two_fifths_missing_scores_a_half():
    areas = [
        analyse(
            gappy(simulated(300, 6, seed, effect=0), 0.4), data={"missing": "multiple"}, folds=3
        )
        .measure("auc_fold_mean")
        .estimate
        for seed in range(3)
    ]
    assert np.mean(areas) == approx(0.5, abs=0.04)


def test_trees_find_what_a_line_cannot_and_are_stored_as_rules():
    frame = simulated(600, binary=False, effect=0).assign(
        y=lambda f: f.y / 2 + abs(f.x1) * (f.x2 > 0)
    )
    models = {"m": {"formula": "."}, "trees": {"formula": ".", "learner": "trees"}}
    found = analyse(frame, models=models, folds=3, bootstrap=16)
    assert found.row("comparisons", design="cv", metric="rmse").upper < 0
    assert found.table("performance", model="trees", design="bootstrap").empty
    assert set(found.table("importance").term[:2]) == {"x1", "x2"}
    path = Path("trees.json")
    path.write_bytes((found.folder / "models" / "trees.json").read_bytes())
    error = heldout.load_model(path).predict(frame).prediction - frame.y
    assert np.mean(error**2) ** 0.5 == approx(found.measure("rmse", "apparent", "trees").estimate)
    again = analyse(frame, {"file": str(path)}, report=True, name="u", update=["refit", "logistic"])
    assert set(again.table("updates").method) == {"logistic"}


def test_the_rules_of_trees_give_the_predictions_that_were_fitted(monkeypatch):
    from heldout.solvers import boosting

    made, original = [], boosting._Booster.__init__
    monkeypatch.setattr(
        boosting._Booster, "__init__", lambda *a: (original(*a), made.append(a[0]))[0]
    )
    frame = simulated(300).assign(x2=np.arange(300) % 3, x3=lambda f: f.x3.round())
    frame["y"] = frame.y | (frame.x2 == 1)
    learner = learner_for(sample_of(frame), TreesSpec("m", "."))
    assert_allclose(learner.develop_one(np.ones(300), (1,)).lp, made[-1].lp, atol=1e-6)


def test_trees_stop_early_on_noise_and_cost_other_runs_no_import():
    learner = learner_for(sample_of(simulated(400, 8, effect=0)), TreesSpec("m", "."))
    assert learner.develop_one(np.ones(400), (1,)).notes.trees < 30
    check = "import sys, heldout.learners, heldout.api; print('lightgbm' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", check], cwd=ROOT / "scripts") == b"False\n"
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_score_is_judged_as_it_is_and_its_risks_are_cross_validated(sign):
    frame = simulated(400).assign(points=lambda f: sign * (f.x1 + 2).round().clip(0, 4))
    found = analyse(
        frame,
        models={"m": {"score": "points", "higher_is": "worse"}, "all": {"formula": "."}},
        folds=4,
    )
    cases, others = frame.points[frame.y == 1], frame.points[frame.y == 0]
    area = mannwhitneyu(cases, others).statistic / len(cases) / len(others)
    assert found.measure("auc").estimate == approx(area)
    difference = found.row("comparisons", design="cv", metric="auc").difference
    assert difference == approx(found.measure("auc", model="all").estimate - area)
    assert "points" not in found.coefficients("all")
    held_out = found.predictions("cv")
    first = held_out[held_out.fold == 1]
    line = smf.logit("y ~ points", frame.drop(first.row - 1)).fit(disp=0)
    assert_allclose(first.prediction, line.predict(frame.loc[first.row - 1]))
    for row in found.table("scores").itertuples():
        at = frame.points == row.value
        expected = frame.y[at].mean(), held_out.prediction[at].mean()
        assert (row.observed, row.predicted) == approx(expected)
        expected = (cases >= row.value).mean(), (others < row.value).mean()
        assert (row.sensitivity, row.specificity) == approx(expected)
