import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit
from scipy.stats import mannwhitneyu

from heldout.config.models import RegressionSpec
from heldout.config.spec import Key, Resampling
from heldout.errors import UserError
from heldout.learners import learner_for
from heldout.validate.assign import assign
from heldout.validate.bootstrap import replicate_weights
from heldout.validate.folds import predict_folds
from heldout.validate.predictions import Predictions
from support import analyse, sample_of, simulated, ward

FORMULA = "y ~ x1 + x2 + x3"


def fitted(frame, formula=FORMULA):
    return smf.logit(formula, frame).fit(disp=0)


def auc(y, risk):
    return mannwhitneyu(risk[y == 1], risk[y == 0]).statistic / (y.sum() * (1 - y).sum())


def external(frame, **more):
    frame.to_csv("b.csv", index=False)
    return {"external": {"b": {"path": "b.csv", **more}}}


def test_each_fold_is_predicted_by_a_model_fitted_without_it():
    frame = simulated()
    outcome = analyse(frame, repeats=2, folds=4)
    held_out, areas = outcome.predictions("cv"), []
    for (_, _), rows in held_out.groupby(["repeat", "fold"]):
        expected = fitted(frame.drop(rows.row - 1)).predict(frame.loc[rows.row - 1])
        assert_allclose(rows.prediction, expected, rtol=1e-8)
        areas.append(auc(rows.observed, rows.prediction))
    pooled = [auc(rows.observed, rows.prediction) for _, rows in held_out.groupby("repeat")]
    row = outcome.measure("auc")
    assert (row.estimate, row.repeat_min, row.repeat_sd, row.n) == approx(
        (np.mean(pooled), min(pooled), np.std(pooled, ddof=1), 200)
    )
    assert outcome.measure("auc_fold_mean").estimate == approx(np.mean(areas))


def test_a_cross_validated_interval_widens_with_the_noise_in_the_model():
    widenings = []
    for frame in (simulated(3000, 2), simulated(200, 20, effect=0)):
        outcome = analyse(frame)
        naive = smf.logit("observed ~ linear_predictor", outcome.predictions("cv")).fit(disp=0)
        slope, auc = outcome.measure("calibration_slope"), outcome.measure("auc")
        assert slope.se == approx(naive.bse.iloc[1])
        assert slope.upper - slope.estimate == approx(1.96 * slope.covering_se, rel=1e-3)
        assert auc.upper - auc.estimate == approx(1.96 * auc.se, rel=1e-3)
        widenings.append(auc.covering_se / auc.se)
    assert 1 < widenings[0] < 1.02
    assert 1.2 < widenings[1] < 1.8


def test_the_noise_between_folds_is_the_standard_error_of_a_prediction():
    frame = simulated(2000, 30)
    sample = sample_of(frame)
    fold = assign(sample, Resampling("cv", 10, 1))
    folds = predict_folds(learner_for(sample, RegressionSpec("m", ".")), fold, 1)
    noise = Predictions.of_folds(Key("m", "cv"), sample, folds, fold).instability.noise
    x = sm.add_constant(frame.drop(columns="y").to_numpy())
    covariance = sm.Logit(frame.y.to_numpy(), x).fit(disp=0).cov_params()
    assert noise.var() == approx(np.einsum("ij,jk,ik->i", x, covariance, x).mean(), rel=0.25)


def test_repeats_do_not_narrow_an_interval():
    widths = []
    for repeats in (1, 8):
        outcome = analyse(simulated(400), repeats=repeats)
        rows = outcome.measure("auc"), outcome.row("calibration", design="cv", group=5)
        widths.append([row.upper - row.lower for row in rows])
    assert widths[1] == approx(widths[0], rel=0.15)


@pytest.mark.parametrize("binary", [True, False])
def test_the_bootstrap_is_harrells(binary):
    frame, model = simulated(binary=binary), smf.logit if binary else smf.ols
    family = sm.families.Binomial() if binary else sm.families.Gaussian()

    def scores(fit, rows):
        lp = fit.params.iloc[0] + rows[["x1", "x2", "x3"]] @ fit.params.iloc[1:]
        slope = sm.GLM(rows.y, sm.add_constant(lp), family).fit().params.iloc[1]
        return np.array(
            [auc(rows.y, lp) if binary else np.sqrt(np.mean((rows.y - lp) ** 2)), slope]
        )

    optimism = []
    for number in range(20):
        replicate = frame.loc[
            frame.index.repeat(replicate_weights(sample_of(frame), 7, number).astype(int))
        ]
        fit = model(FORMULA, replicate).fit(**{"disp": 0} if binary else {})
        optimism.append(scores(fit, replicate) - scores(fit, frame))
    expected = scores(model(FORMULA, frame).fit(**{"disp": 0} if binary else {}), frame) - np.mean(
        optimism, axis=0
    )
    outcome = analyse(frame, bootstrap=20, seed=7)
    rows = [
        outcome.measure(m, "bootstrap") for m in ("auc" if binary else "rmse", "calibration_slope")
    ]
    assert [row.estimate for row in rows] == approx(expected, abs=1e-6)
    assert all(row.lower < row.estimate < row.upper for row in rows)


def test_the_corrected_auc_has_about_the_width_of_delongs_and_none_if_predictors_are_many():
    outcome = analyse(simulated(600), bootstrap=300)
    corrected, apparent = (outcome.measure("auc", design) for design in ("bootstrap", "apparent"))
    assert corrected.upper - corrected.lower == approx(apparent.upper - apparent.lower, rel=0.12)
    crowded = analyse(simulated(100, 20), bootstrap=32).measure("auc", "bootstrap")
    assert crowded.under_corrected
    assert np.isnan(crowded.lower)


def test_predictions_move_between_replicates_by_their_standard_error():
    frame = simulated(500, binary=False)
    change = analyse(frame, bootstrap=200).row("stability", group="all").mean_absolute_change
    errors = smf.ols(FORMULA, frame).fit().get_prediction().se_mean
    assert change == approx(errors.mean() * np.sqrt(2 / np.pi), rel=0.12)


@pytest.mark.parametrize("model", [".", {"formula": "rcs(x1, 3) + x2", "penalty": "lasso"}])
def test_results_do_not_depend_on_how_work_is_divided_into_jobs(model):
    one, many = (
        analyse(
            simulated(), model, bootstrap=35, folds=4, repeats=2, jobs={"folds": n, "bootstrap": n}
        ).table_bytes()
        for n in (1, 8)
    )
    assert one == many


def test_a_sweep_holds_every_combination_as_a_run_of_its_own_would_give_it():
    settings = {"model": {"formula": ".", "penalty": "ridge"}, "split": 0.6, "bootstrap": 3}
    sweep = analyse(simulated(), seed=[1, 2], folds=[3, 4], **settings).table(
        "performance", metric="brier"
    )
    assert len(sweep[sweep.design == "cv"]) == 4
    alone = analyse(seed=2, folds=4, **settings)
    for design in ("cv", "split", "bootstrap"):
        found = sweep[(sweep.design == design) & (sweep.seed == 2) & (sweep.folds != 3)]
        assert found.estimate.item() == alone.measure("brier", design).estimate


def test_noise_gives_an_auc_near_a_half_under_a_lasso_with_more_predictors_than_rows():
    lasso = {"formula": ".", "penalty": "lasso"}
    runs = (analyse(simulated(80, 200, seed, effect=0), lasso, folds=5) for seed in range(4))
    assert np.mean([run.measure("auc_fold_mean").estimate for run in runs]) == approx(0.5, abs=0.08)


def test_noise_with_five_rows_a_patient_gives_an_auc_near_a_half_once_the_id_is_set():
    people = simulated(120, 30, effect=0).assign(patient_id=range(120))
    frame, formula = people.loc[people.index.repeat(5)], ". - patient_id"
    assert analyse(frame, formula, data={"id": None}).measure("auc").lower > 0.6
    honest = analyse(frame, formula, data={"id": "patient_id"}).measure("auc")
    assert honest.lower < 0.5 < honest.upper
    assert (honest.patients, honest.upper - honest.lower) == approx((120, 0.21), abs=0.02)


def test_resamples_that_separate_or_lack_a_level_are_counted_and_still_scored():
    frame = simulated(100).assign(g=["rare"] * 2 + ["a", "b"] * 49, f=np.arange(100) % 5)
    frame.loc[:1, "y"] = [0, 1]
    outcome = analyse(frame, "x1 + g", folds="f", bootstrap=48)
    assert outcome.row("resamples", design="cv").separated == 2
    assert outcome.row("resamples", design="bootstrap").absent_level > 0
    assert outcome.measure("auc", "bootstrap").replicates == 48
    assert outcome.predictions("cv").prediction.between(0.001, 0.999).sum() == 100


def test_a_cohort_is_matched_by_name_cleaned_alike_and_scored_by_the_frozen_model():
    frame, cohort = (
        simulated().assign(g=["a", "b"] * 100),
        simulated(150, seed=5).assign(g=["B", "b", "A"] * 50),
    )
    cohort["x2"] += 1
    data = {"exclude": ["x1 > 1.5"], "derive": {"z": "x2 * x3"}}
    outcome = analyse(frame, "x1 + x2 + z + g", data=data, **external(cohort.iloc[:, ::-1]))
    frame, cohort = (f[f.x1 <= 1.5].assign(g=lambda f: f.g.str.lower()) for f in (frame, cohort))
    expected = fitted(frame, "y ~ x1 + x2 + x2:x3 + g").predict(cohort)
    assert_allclose(outcome.predictions("external").prediction, expected, rtol=1e-8)
    difference = (cohort.x2.mean() - frame.x2.mean()) / np.sqrt(
        (cohort.x2.var() + frame.x2.var()) / 2
    )
    assert outcome.row("case_mix", variable="x2").standardised_difference == approx(difference)


def test_a_level_that_development_never_saw_is_refused_with_its_count():
    cohort = simulated(60, seed=1).assign(ward=["A", "C", "B"] * 20)
    with pytest.raises(UserError, match=r"external.b: column 'ward' has the level 'C' \(20 rows\)"):
        analyse(simulated().assign(ward=["A", "B"] * 100), **external(cohort))


def test_patients_in_both_files_are_left_out_of_the_cohort():
    everyone = simulated(300).assign(who=range(300))
    settings = external(everyone[180:])
    assert (
        analyse(everyone[:200], data={"id": "who"}, **settings).measure("auc", "external").n == 100
    )


def test_each_update_is_cross_validated_and_saved():
    cohort = simulated(300, seed=3, effect=0.4)
    outcome = analyse(simulated(effect=2), **external(cohort))
    cohort["lp"] = outcome.predictions("external").linear_predictor
    refits = {"intercept": "y ~ 1", "logistic": "y ~ lp", "refit": FORMULA}
    for method, formula in refits.items():

        def predictor(rows, formula=formula, offset=method == "intercept"):
            fit = smf.glm(
                formula, rows, family=sm.families.Binomial(), offset=rows.lp * offset
            ).fit()
            return lambda new: fit.predict(new, offset=new.lp * offset)

        held_out = outcome.predictions("cv", f"m@b.{method}")
        first = held_out.fold == 1
        assert_allclose(
            held_out.prediction[first], predictor(cohort[~first])(cohort[first]), rtol=1e-6
        )
        saved = json.loads((outcome.folder / "models" / f"m@b.{method}.json").read_text())
        lp = saved["intercept"] + sum(
            term["coefficient"] * cohort[term["value"]] for term in saved["terms"]
        )
        assert_allclose(expit(lp), predictor(cohort)(cohort), rtol=1e-6)
    assert outcome.measure("calibration_slope", "external").estimate < 0.5
    assert 0.5 < outcome.measure("calibration_slope", model="m@b.logistic").estimate < 0.99


def test_an_equation_a_model_file_and_a_column_of_risks_are_validated_alike():
    data = {"derive": {"z": "x1 * x2"}, "columns": {"g": {"labels": {1: "a", 2: "b"}}}}
    source = analyse(simulated().assign(g=[1, 2] * 100), "x1 + z + x3:g", data=data, name="source")
    beta, frame = source.coefficients(), simulated(seed=9).assign(g=[2, 1] * 100)
    lp = beta.iloc[0] + beta["x1"] * frame.x1 + beta["z"] * frame.x1 * frame.x2
    frame["risk"] = expit(lp + frame.x3 * np.where(frame.g == 1, beta["x3:g[a]"], beta["x3:g[b]"]))
    models = {
        "file": {"file": "results/source/models/m.json"},
        "equation": {"coefficients": beta.to_dict()},
    }
    models |= {"column": {"predictions": "risk"}, "m": {"formula": "x1"}}
    outcome = analyse(frame, models=models, data=data)
    for model in ("file", "equation", "column"):
        assert outcome.measure("brier", "external", model).estimate == approx(
            np.mean((frame.y - frame.risk) ** 2)
        )
        assert (outcome.folder / "models" / f"{model}@main.logistic.json").exists()
    difference = outcome.row(
        "comparisons", model="m", versus="column", design="cv", metric="auc"
    ).difference
    assert difference == approx(outcome.measure("auc").estimate - auc(frame.y, frame.risk))


def test_a_model_file_keeps_its_own_rules_but_never_changes_what_other_models_see():
    frame = simulated()
    frame.loc[:19, "x2"] = -99
    data = {"derive": {"x1": "x1 / 40"}, "columns": {"x2": {"missing": [-99]}}}
    apparent = analyse(frame, "x1 + x2", data=data, name="source").measure("brier", "apparent")
    old = {"file": "results/source/models/m.json"}
    alone = analyse(frame, old, data={"columns": {"x2": {"label": "Second"}}})
    assert alone.measure("brier", "external").estimate == approx(apparent.estimate)
    with pytest.raises(UserError, match=r"models.old.file: it reads 'x1' by the rule 'x1 / 40'"):
        analyse(frame, models={"old": old, "m": {"formula": "x1"}})


def test_a_cohort_that_lacks_a_predictor_is_imputed_and_not_refitted():
    settings = external(simulated(seed=1).assign(g=np.nan))
    outcome = analyse(
        simulated().assign(g=["a", "b"] * 100), data={"missing": "impute"}, report=True, **settings
    )
    assert outcome.table("updates").method.tolist() == ["intercept", "logistic"]
    assert "Much of g (100%) in cohort “b” is missing" in outcome.html


def test_percentages_are_not_taken_for_risks():
    with pytest.raises(UserError, match=r"'risk' is 12 at row 1 .* between 0 and 1"):
        analyse(simulated().assign(risk=12), {"predictions": "risk"})


def test_each_centre_and_subgroup_is_scored_where_it_has_enough_events():
    frame = ward()
    frame.loc[:9, "hospital"] = "tiny"
    outcome = analyse(frame, "age + lactate", centre="hospital", subgroups=["sex"])
    own = frame.hospital == "C"
    risk = fitted(frame[~own], "y ~ age + lactate").predict(frame[own])
    assert outcome.row("centres", centre="C", metric="auc").estimate == approx(
        auc(frame.y[own], risk)
    )
    tiny = outcome.row("centres", centre="tiny")
    assert (np.isnan(tiny.estimate), tiny.events) == (True, frame.y[:10].sum())
    summary = outcome.row("centre_summary", metric="auc")
    assert summary.prediction_lower < summary.lower < summary.estimate < summary.upper
    men = outcome.predictions("cv")[frame.sex == "Male"]
    row = outcome.row("subgroups", level="Male", metric="oe_ratio")
    assert (row.estimate, row.events) == approx(
        (men.observed.sum() / men.prediction.sum(), men.observed.sum())
    )


def test_a_split_by_date_sends_each_patient_where_their_first_row_goes():
    frame, split = ward(), {"date": "admitted", "from": "2024-01-01"}
    later = frame.groupby("patient").admitted.transform("min") >= "2024-01-01"
    frame["admitted"] = pd.to_datetime(frame.admitted).dt.strftime("%d/%m/%Y")
    outcome = analyse(frame, "age", data={"id": "patient"}, split=split)
    assert (outcome.predictions("split").row - 1).tolist() == frame.index[later].tolist()


def test_a_split_from_a_column_validates_on_the_ones():
    outcome = analyse(simulated().assign(late=[0] * 150 + [1] * 50), split="late")
    assert outcome.predictions("split").row.tolist() == list(range(151, 201))
    assert outcome.row("fit", fit="development", statistic="n").value == 150
