import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from scipy.special import expit, logit
from statsmodels.api import GLM, add_constant, families
from statsmodels.nonparametric.smoothers_lowess import lowess as statsmodels_lowess
from statsmodels.stats.proportion import proportion_confint

from heldout.arrays import Z
from heldout.config.spec import Calibration, Key
from heldout.measures import measures_of
from heldout.outcomes.continuous.sample_size import criteria as continuous_criteria
from heldout.scoring.decisions import at_threshold, net_benefit
from heldout.scoring.lowess import Smooth, bin_starts, lowess
from heldout.scoring.meta_analysis import random_effects
from heldout.scoring.ranked import rank
from heldout.scoring.recalibration import Recalibration
from heldout.scoring.scored import Scored
from heldout.solvers.families import LOGISTIC
from heldout.validate import calibrate
from heldout.validate.compare import comparisons
from heldout.validate.performance import performance
from heldout.validate.predictions import Predictions
from support import R, outcome_of, sample_of, ward

WARD = ward()
Y = WARD.y.to_numpy(float)
GIVEN = (-3 + 0.02 * WARD.age + 0.9 * np.log(WARD.lactate)).to_numpy()


def predicted(lp, y, patient=None, fold=None, model="m"):
    sample = sample_of(pd.DataFrame({"y": y}), patient=patient)
    folds = None if fold is None else fold[None]
    return Predictions(Key(model, "split"), sample, np.arange(len(y)), lp[None], folds)


def assess(*given, **more):
    return {row.metric: row for row in performance(predicted(*given, **more))}


def interval(row):
    return row.lower, row.upper


def of_risks(risks, y):
    return assess(logit(np.array(risks, float)), np.array(y, float))


def drawn(n, seed=0):
    rng = np.random.default_rng(seed)
    lp = rng.normal(-1, 1.3, n)
    return lp, 1.0 * (rng.random(n) < expit(0.3 + 0.8 * lp))


def test_the_direction_of_the_auc_is_never_guessed():
    assert of_risks([0.8, 0.6, 0.7, 0.2], [0, 0, 1, 1])["auc"].estimate == 0.25


def test_equal_risks_count_half_and_have_no_slope():
    found = assess(np.zeros(8), np.array([0.0, 1] * 4), fold=np.arange(8) // 4)
    assert interval(found["auc"]) == interval(found["auc_fold_mean"]) == (0.5, 0.5)
    assert np.isnan(found["calibration_slope"].estimate)


def test_the_calibration_intercept_holds_the_slope_at_one():
    ranked = rank(logit(np.repeat([0.2, 0.5], 4)), np.array([1.0, 0, 0, 0, 1, 1, 1, 0]), LOGISTIC)
    fits = Recalibration(ranked, np.ones(8))
    assert fits.intercept_only == approx([0.693, 1], abs=1e-3)
    assert fits.joint == approx([1.099, 1.585], abs=1e-3)


def test_held_out_r2_is_not_a_squared_correlation():
    found = assess(np.array([1.0, 2, 3]), np.array([11.0, 12, 13]))
    assert (found["r2"].estimate, found["rmse"].estimate, found["mae"].estimate) == (-149, 10, 10)


def test_tied_risks_are_never_split_across_groups():
    tied = predicted(np.full(100, logit(0.01)), 1.0 * (np.arange(100) == 7))
    (group,) = calibrate.groups(tied, Calibration(groups=10, cuts=[])).to_dict("records")
    assert (group["predicted"], group["observed"], group["n"]) == approx((0.01, 0.01, 100))
    assert (group["lower"], group["upper"]) == approx(proportion_confint(1, 100, method="wilson"))


def test_a_risk_that_rounds_to_zero_or_one_keeps_its_row():
    found = assess(np.array([-800.0, -1, 1, 50, 60]), np.array([1.0, 0, 1, 0, 1]))
    assert found["log_loss"].estimate == approx((850 + 2 * np.log1p(np.exp(-1))) / 5)
    assert found["auc"].estimate == approx(3 / 6)


def test_harrells_indices_agree_with_val_prob():
    found = assess(GIVEN, Y)
    names = {"nagelkerke_r2": "R2", "discrimination_d": "D", "discrimination_d_chi2": "D:Chi-sq"}
    names |= {"unreliability_u": "U", "unreliability_u_p_value": "U:p", "quality_q": "Q"}
    names |= {
        "brier": "Brier",
        "calibration_slope": "Slope",
        "eavg": "Eavg",
        "e90": "E90",
        "emax": "Emax",
    }
    assert {k: found[k].estimate for k in names} == approx(
        {k: R["val_prob"][v] for k, v in names.items()}, rel=1e-6
    )
    slope = found["calibration_slope"]
    assert slope.estimate + Z * slope.se * np.array([-1, 1]) == approx(R["slope"])
    assert slope.lower < R["slope"][0] < slope.lower + 0.01
    assert interval(found["calibration_intercept"]) == approx(R["intercept"])


def test_lowess_is_that_of_r():
    ranked = rank(GIVEN, Y, LOGISTIC)
    assert_allclose(ranked.unranked(lowess(ranked, np.ones(len(Y))))[:20], R["lowess"], atol=1e-9)


def test_the_weights_behind_the_curves_band_give_the_curve_and_any_line():
    ranked, at = rank(GIVEN, Y, LOGISTIC), np.linspace(0.05, 0.8, 9)
    smooth = Smooth.of(ranked, np.arange(len(Y)) % 3.0, bin_starts(ranked))
    assert_allclose(smooth.operator(at) @ smooth.y, smooth(at))
    assert_allclose(smooth.operator(at) @ (2 + 3 * smooth.x), 2 + 3 * at)


def test_lowess_on_bins_stays_close_to_lowess_on_rows():
    ranked, at = rank(*drawn(30_000), LOGISTIC), np.linspace(0.05, 0.8, 9)
    exact = statsmodels_lowess(ranked.y, ranked.prediction, it=0, xvals=at)
    for bins, tolerance in ((4000, 1e-4), (200, 2e-3)):
        assert_allclose(
            Smooth.of(ranked, np.ones(30_000), bin_starts(ranked, bins))(at), exact, atol=tolerance
        )


def test_delong_agrees_with_proc_under_ties():
    auc = assess(WARD.lactate.round().to_numpy(), Y)["auc"]
    lower, value, upper = R["delong"]["interval"]
    assert (auc.estimate, *interval(auc)) == approx((value, lower, upper))
    scored = [
        predicted(x.to_numpy(float), Y, model=str(i))
        for i, x in enumerate((WARD.age, WARD.lactate.round()))
    ]
    assert comparisons(scored)["comparisons"].p_value[0] == approx(R["delong"]["p"])


def test_the_fold_mean_agrees_with_cvauc():
    number = np.arange(1, len(Y) + 1)
    auc = assess(logit(expit(GIVEN) + number * 1e-9), Y, fold=number % 5)["auc_fold_mean"]
    assert (auc.estimate, *interval(auc)) == approx((R["cvauc"]["cvAUC"], *R["cvauc"]["ci"]))


def test_a_million_rows_are_measured_exactly():
    lp, y = drawn(1_000_000)
    found = assess(lp, y)
    pairs = y.sum() * (1 - y).sum()
    assert found["auc"].estimate == approx(
        stats.mannwhitneyu(lp[y == 1], lp[y == 0]).statistic / pairs, abs=1e-12
    )
    assert found["auc"].se ** 2 * 1000 == approx(
        assess(lp[:20_000], y[:20_000])["auc"].se ** 2 * 20, rel=0.05
    )


@pytest.mark.parametrize("spread", [0.001, 1, 30])
def test_condensed_rows_give_the_slope_of_all_rows(spread):
    lp, y = drawn(40_000)
    exact = GLM(y, add_constant(lp * spread), families.Binomial()).fit(tol=1e-13).params
    assert Recalibration(rank(lp * spread, y, LOGISTIC), np.ones(len(y))).joint == approx(
        exact, rel=1e-7
    )


@given(st.integers(0, 1000), st.booleans())
def test_a_weight_counts_as_that_many_copies(seed, binary):
    lp, y = drawn(150, seed)
    y = y if binary else y + lp
    outcome = outcome_of(y)
    ranked = outcome.ranker(y)(lp.round(1))
    weights = np.random.default_rng(seed).poisson(1, 150)
    copied = outcome.ranker(np.repeat(ranked.y, weights))(np.repeat(ranked.lp, weights))
    weighted, repeated = Scored(ranked, 1.0 * weights), Scored(copied, np.ones(copied.n))
    for measure in measures_of(outcome.kind):
        if measure.corrected:
            assert measure.value(weighted) == approx(measure.value(repeated), abs=1e-9)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=40))
def test_ranking_sorts_values_that_differ_in_their_last_bits(values):
    lp = np.concatenate([values, np.nextafter(values, -np.inf)])
    ranked = rank(lp, np.zeros(len(lp)), LOGISTIC)
    assert lp[ranked.order].tolist() == sorted(lp)


def test_copies_of_a_patient_do_not_narrow_an_interval():
    lp, y = drawn(400)
    once, fivefold = (
        assess(lp, y),
        assess(np.tile(lp, 5), np.tile(y, 5), np.arange(2000) % 400),
    )
    for metric in ("auc", "brier", "oe_ratio", "log_loss", "calibration_slope"):
        assert fivefold[metric].se ** 2 == approx(
            once[metric].se ** 2, rel=0.15 if "slope" in metric else 0.01
        )


def test_net_benefit_and_rates_by_hand():
    ranked = rank(logit(np.array([0.1, 0.2, 0.3, 0.6, 0.7])), np.array([1.0, 0, 1, 0, 1]), LOGISTIC)
    assert net_benefit(ranked, np.ones(5), np.array([0.2, 0.5, 0.9])) == approx(
        [(2 - 2 / 4) / 5, 0, 0]
    )
    row = at_threshold(Scored(ranked, np.ones(5)), 0.3)
    assert [row[k] for k in ("sensitivity", "specificity", "ppv", "npv")] == approx(
        [2 / 3, 1 / 2, 2 / 3, 1 / 2]
    )
    assert row["estimate"] == approx((2 - 3 / 7) / 5)


def test_the_random_effects_summary_agrees_with_metafor():
    found = random_effects(np.array(R["meta"]["estimates"]), np.array(R["meta"]["variances"]))
    assert [found.estimate, found.lower, found.upper, found.tau] == approx(R["meta"]["found"])


def test_sample_sizes_agree_with_pmsampsize():
    def binary_criteria(r2, parameters, rate):
        y = 1.0 * (np.arange(1000) < round(1000 * rate))
        return outcome_of(y).sample_size(y, r2, parameters)

    assert max(binary_criteria(0.288, 24, 0.174).values()) == 662
    assert max(continuous_criteria(0.2, 25, 1.9, 0.6).values()) == 918
    assert list(binary_criteria(0.1, 12, 0.07).values()) == R["pmsampsize"]
