import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from statsmodels.stats.contingency_tables import Table2x2

from support import ROOT, R, analyse, lung, simulated, ward

LUNG = {"data": {"outcome": "fev1"}}


@pytest.mark.parametrize("binary", [True, False])
def test_coefficient_tables_agree_with_statsmodels(binary):
    frame = simulated(binary=binary).assign(g=["a", "b", "c", "b"] * 50)
    outcome = analyse(frame, "g + x1 * x2")
    fit = (smf.logit if binary else smf.ols)("y ~ g + x1 * x2", frame).fit(
        **{"disp": 0} if binary else {}
    )
    table = outcome.table("coefficients", fit="full")
    assert table.term.tolist() == ["Intercept", "g[b]", "g[c]", "x1", "x2", "x1:x2"]
    expected = np.column_stack([fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int()])
    assert_allclose(
        table[["estimate", "se", "statistic", "p_value", "lower", "upper"]], expected, rtol=1e-7
    )
    names = {"lr_chi2": "llr", "mcfadden_r2": "prsquared", "aic": "aic", "p_value": "llr_pvalue"}
    if not binary:
        names = {
            "f": "fvalue",
            "r2": "rsquared",
            "adjusted_r2": "rsquared_adj",
            "p_value": "f_pvalue",
        }
    statistics = outcome.table("fit").set_index("statistic").value
    for ours, theirs in (names | {"log_likelihood": "llf"}).items():
        assert statistics[ours] == approx(getattr(fit, theirs))
    assert (
        table.odds_ratio_upper.tolist() == approx(np.exp(table.upper).tolist())
        if binary
        else table.odds_ratio.isna().all()
    )


def test_term_tests_respect_marginality_and_nested_models_are_compared():
    models = {"m": {"formula": "height + age * smoking"}, "small": {"formula": "height + age"}}
    models |= {"curved": {"formula": "height + ns(age, 3)"}}
    outcome = analyse(lung(), models=models, **LUNG)
    terms = outcome.table("terms", model="m")
    assert (terms.term.tolist(), terms.df.tolist()) == (["height", "age:smoking"], [1, 2])
    assert terms.statistic.tolist() == approx(R["linear"]["drop"])
    assert outcome.row("fit", model="m", statistic="aic").value == approx(R["linear"]["aic"])
    nested = outcome.table("nested")
    assert list(zip(nested.model, nested.versus, nested.df, strict=True)) == [
        ("m", "small", 4),
        ("curved", "small", 2),
    ]
    assert nested.statistic[0] == approx(R["linear"]["nested"])


@pytest.mark.parametrize("cells_at_once", [30, 10**6])
def test_likelihood_ratio_tests_and_cluster_robust_errors_agree_with_r(cells_at_once, monkeypatch):
    monkeypatch.setattr("heldout.outcomes.binary.inference._CELLS_AT_ONCE", cells_at_once)
    formula = "age + sex + log(lactate) + hospital"
    assert analyse(ward(), formula).table("terms").statistic.tolist() == approx(
        R["logistic"]["drop"]
    )
    clustered = analyse(ward(), formula, data={"id": "patient"})
    assert clustered.coefficients(column="se").tolist() == approx(R["logistic"]["clustered"])


def test_firth_agrees_with_logistf():
    outcome = analyse(ward()[:60], {"formula": "age + hospital", "penalty": "firth"}, folds=3)
    for column, expected in R["firth"].items():
        assert outcome.coefficients(column=column).tolist()[1:] == approx(expected, abs=1e-5)


def test_an_effect_at_a_level_is_the_coefficient_with_that_level_as_reference():
    effects = analyse(lung(), "height + age * smoking", **LUNG).table("effects", predictor="age")
    for row in effects.itertuples():
        level = row.at.removeprefix("smoking[").removesuffix("]")
        fit = smf.ols(f"fev1 ~ height + age * C(smoking, Treatment('{level}'))", lung()).fit()
        assert (row.estimate, row.lower, row.upper) == approx(
            (fit.params["age"], *fit.conf_int().loc["age"])
        )
    assert len(effects) == 3


def test_an_effect_curve_has_the_band_of_the_mean_prediction():
    curve = analyse(lung(), "height + age + I(age^2)", **LUNG).table(
        "effect_curves", predictor="age"
    )
    fit = smf.ols("fev1 ~ height + age + I(age**2)", lung()).fit()
    expected = fit.get_prediction(
        pd.DataFrame({"age": curve.value, "height": lung().height.median()})
    )
    assert_allclose(curve[["lower", "upper"]], expected.conf_int())


def test_patients_are_described_by_outcome_and_level():
    frame = ward()
    outcome = analyse(frame, "age + sex")
    two_way = Table2x2(pd.crosstab(frame.sex, frame.y).to_numpy())
    row = outcome.row("levels", level="Male")
    assert (row.odds_ratio, row.lower, row.upper) == approx(
        (two_way.oddsratio, *two_way.oddsratio_confint())
    )
    row, ages = (
        outcome.row("characteristics", group="events", variable="age"),
        frame.age[frame.y == 1],
    )
    assert (row["mean"], row.sd, row.q1, row["median"], row.q3) == approx(
        (ages.mean(), ages.std(), *ages.quantile([0.25, 0.5, 0.75]))
    )
    means = analyse(lung(), "smoking", **LUNG).table("levels")["mean"]
    assert means.tolist() == approx(lung().groupby("smoking").fev1.mean().tolist())


def test_a_lasso_has_selection_frequencies_and_no_tests():
    outcome = analyse(
        simulated(150, 10, effect=2),
        {"formula": ".", "penalty": "lasso", "rule": "1se"},
        bootstrap=16,
    )
    assert outcome.table("coefficients")[["se", "p_value", "lower", "upper"]].isna().all(axis=None)
    shares = outcome.table("selection", design="bootstrap").set_index("term").share
    assert shares["x1"] == 1 > 0.6 > shares.get("x5", 0)


def test_the_textbook_penalties_give_the_same_ridge_fit():
    frame = simulated(binary=False)
    outcome = analyse(frame, {"formula": ".", "penalty": "ridge", "lambda": 0.7})
    x = frame.drop(columns="y")
    z = ((x - x.mean()) / x.std(ddof=0)).to_numpy()
    ridge = outcome.row("fit", statistic="lambda2").value
    assert_allclose(
        outcome.coefficients(column="per_sd")[1:],
        np.linalg.solve(z.T @ z + ridge * np.eye(3), z.T @ frame.y),
    )


def test_the_textbook_lasso_penalty_balances_the_gradient_of_the_rss():
    frame = simulated(binary=False)
    outcome = analyse(frame, {"formula": "x1", "penalty": "lasso", "lambda": 0.1})
    intercept, slope = outcome.coefficients()
    gradient = 2 * (frame.y - intercept - slope * frame.x1) @ frame.x1 / frame.x1.std(ddof=0)
    assert outcome.row("fit", statistic="lambda1").value == approx(gradient)


def test_the_choice_among_models_is_repeated_and_counted_in_every_resample():
    models = {"a": {"formula": "x1"}, "b": {"formula": "x1 + x2"}, "m": {"pick_best": ["a", "b"]}}
    outcome = analyse(simulated(), models=models, bootstrap=32, split=0.5)
    wins = outcome.table("winners")
    assert wins.groupby("design")["count"].sum().to_dict() == {
        "bootstrap": 32,
        "cv": 10,
        "split": 1,
    }
    assert set(wins[wins.design == "bootstrap"].winner) == {"a", "b"}
    assert outcome.coefficients(column="p_value").isna().all()


def test_an_existing_model_can_win_the_choice():
    models = {
        "given": {"coefficients": {"Intercept": 0, "x1": 1, "x3": -0.5}},
        "a": {"formula": "x2"},
    }
    outcome = analyse(
        simulated(), models=models | {"m": {"pick_best": ["a", "given"]}}, split=0.5, report=True
    )
    assert outcome.row("chosen").winner == "given"
    assert outcome.coefficients().tolist() == [0, 1, -0.5]


def test_imputation_keeps_rows_and_takes_its_standard_errors_from_the_bootstrap():
    frame, settings = ward(complete=False), {"data": {"missing": "impute"}, "folds": 3}
    frame.loc[0, "y"] = np.nan
    bare = analyse(frame, "age + sbp + lactate", **settings)
    assert bare.measure("auc").n == len(frame) - 1
    assert bare.row("missingness", variable="lactate").missing == frame.lactate.isna().sum()
    assert bare.coefficients(column="se").isna().all()
    outcome = analyse(frame, "age + sbp + lactate", bootstrap=100, **settings)
    assert set(outcome.coefficients(column="method")) == {"wald_bootstrap"}
    complete = smf.logit("y ~ age + sbp + lactate", frame).fit(disp=0)
    assert outcome.coefficients(column="se")["lactate"] == approx(complete.bse["lactate"], rel=0.25)


def test_one_imputed_value_barely_changes_the_band_of_a_spline():
    frame = simulated(400, binary=False)
    frame["y"] += 3 * frame.x1**2
    frame.loc[0, "x2"] = np.nan
    widths = []
    for missing in ("drop", "impute"):
        curve = analyse(frame, "rcs(x1, 5) + x2", data={"missing": missing}, bootstrap=100).table(
            "effect_curves"
        )
        widths.append((curve.upper - curve.lower).median())
    assert widths[1] == approx(widths[0], rel=0.5)


def test_patients_never_narrow_the_interval_of_a_separating_term():
    frame = simulated(100, 2).assign(z=0, who=[0, *range(99)])
    frame.loc[frame.index[frame.y == 1][:3], "z"] = 1
    model = {"formula": "x1 + z", "penalty": "firth"}
    plain, clustered = (
        analyse(frame, model, data=data).coefficients(column="se") for data in ({}, {"id": "who"})
    )
    assert (clustered >= plain * (1 - 1e-9)).all()
    assert clustered["z"] == approx(plain["z"], rel=0.1)


def test_the_error_of_a_polynomial_splits_into_noise_bias_and_variance():
    models = {f"d{degree}": {"formula": f"poly(x, {degree})"} for degree in (1, 3, 12)}
    frame = pd.read_csv(ROOT / "data" / "cubic.csv")
    outcome = analyse(frame, models=models, data={"truth": "truth"}, folds=5)
    parts = outcome.table("bias_variance").set_index("model")
    apparent = outcome.table("performance", design="apparent", metric="rmse").estimate
    assert apparent.is_monotonic_decreasing
    assert parts.variance.is_monotonic_increasing
    assert parts.bias_squared["d1"] > 1 > 0.01 > parts.bias_squared["d3"]
    # Four coefficients estimated from 80 rows.
    assert parts.variance["d3"] == approx(parts.noise["d3"] * 4 / 80, rel=0.3)
    assert parts.expected_error.idxmin() == "d3"
