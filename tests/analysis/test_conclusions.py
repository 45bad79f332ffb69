"""What the first screen concludes: the headline, the verdicts and the findings."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import mannwhitneyu

from heldout.config.spec import Key
from heldout.scoring.departures import departure
from heldout.tables import Tables, key_columns
from heldout.validate.headline import selection_bias
from heldout.validate.performance import performance
from heldout.validate.pool import performance_tables
from heldout.validate.predictions import Predictions
from heldout.validate.verdicts import judge
from support import analyse, sample_of, simulated, text_of


def given(lp, y, model="m"):
    sample = sample_of(pd.DataFrame({"y": y}))
    return Predictions(Key(model, "external", "b"), sample, np.arange(len(y)), lp[None])


def drawn(truth, n, seed=0):
    rng = np.random.default_rng(seed)
    lp = rng.normal(-1.5, 1.2, n)
    return given(lp, 1.0 * (rng.random(n) < expit(truth(lp))))


def verdicts(predictions):
    tables, own = Tables(), performance_tables(predictions, performance(predictions), [], None, 5)
    tables.include(own, **key_columns(predictions.key))
    judge(tables)
    return tables["verdicts"].set_index("aspect")


def test_the_correction_for_a_choice_is_that_of_a_plain_bootstrap():
    rng = np.random.default_rng(0)
    y, lps = 1.0 * (rng.random(200) < 0.5), rng.normal(0, 0.3, (12, 200))
    errors = (y - expit(lps)) ** 2
    best, areas = errors.mean(axis=1).argmin(), []
    for _ in range(1500):
        rows = rng.integers(0, 200, 200)
        out = ~np.isin(np.arange(200), rows)
        lp, events = lps[errors[:, rows].mean(axis=1).argmin(), out], y[out] == 1
        areas.append(mannwhitneyu(lp[events], lp[~events])[0] / events.sum() / (~events).sum())
    models = [given(lp, y, str(i)) for i, lp in enumerate(lps)]
    own, shifts = performance(models[best])[0].estimate, selection_bias(models, "brier", best, 1)
    assert shifts["auc"] < -0.03
    assert own + shifts["auc"] == approx(np.mean(areas), abs=0.006)


def test_the_best_of_many_noise_models_is_not_sold_as_a_predictor():
    models = {f"m{j}": {"formula": f"x{j} + x{j + 15}"} for j in range(1, 16)}
    outcome = analyse(simulated(200, 30, effect=0), models=models, folds=5)
    row = outcome.row("headline", metric="auc")
    assert row.lower < 0.5 < row.upper
    assert row.estimate < outcome.measure("auc_fold_mean", model=row.model).estimate - 0.02


def test_a_clear_winner_needs_no_correction():
    models = {"m": {"formula": "x1"}, "noise": {"formula": "x2"}}
    row = analyse(simulated(800), models=models).row("headline", metric="auc")
    assert (row.model, row.for_choice) == ("m", 0)


def test_the_test_of_shape_is_the_score_test_of_statsmodels():
    predictions = drawn(lambda lp: lp + 0.1 * lp**2, 20_000)
    lp, y = predictions.lp[0], predictions.y
    line = sm.GLM(y, sm.add_constant(lp), sm.families.Binomial()).fit()
    tamed, weights = lp.clip(*np.quantile(lp, [0.02, 0.98])), line.mu * (1 - line.mu)
    centred = tamed - np.average(tamed, weights=weights)
    z = (centred / np.average(centred**2, weights=weights) ** 0.5).clip(-2.5, 2.5)
    expected = line.score_test(exog_extra=np.column_stack([z**2, z**3]))[0]
    bend = departure(predictions.scored(0), 2)
    assert bend.sizes @ bend.sizes * weights.sum() == approx(np.ravel(expected)[0], rel=1e-5)
    assert bend.chi2 <= np.ravel(expected)[0]


@pytest.mark.parametrize(
    ("truth", "aspect", "direction"),
    [
        (lambda lp: logit(0.7 * expit(lp)), "level", "too high overall"),
        (lambda lp: 0.7 * (lp + 1.5) - 1.5, "slope", "too extreme"),
        (lambda lp: lp + 0.3 * ((lp + 1.5) ** 2 - 1.4), "shape", "too low at both ends"),
    ],
)
def test_a_fault_is_off_with_enough_data_and_never_good_with_little(truth, aspect, direction):
    found = verdicts(drawn(truth, 6000)).loc[aspect]
    assert found.verdict == "off"
    assert found.direction.startswith(direction)
    assert "good" not in {verdicts(drawn(truth, 400, seed)).verdict[aspect] for seed in range(15)}


def test_a_true_model_is_seldom_off_and_is_good_with_the_data_that_were_asked_for():
    small = [verdicts(drawn(np.asarray, 300, seed)) for seed in range(100)]
    assert sum("off" in set(found.verdict) for found in small) <= 5
    needed = int(np.median([found.needed.max() for found in small]))
    large = [set(verdicts(drawn(np.asarray, needed, seed)).verdict) for seed in range(20)]
    assert large.count({"good"}) >= 12


def test_high_risks_are_judged_by_the_non_events():
    rng = np.random.default_rng(0)
    found = verdicts(given(rng.normal(3, 0.3, 4000), 1.0 * (rng.random(4000) < 0.88)))
    assert found.estimate.level > 0.9
    assert found.verdict.level == "off"


def test_noise_between_folds_is_no_fault_of_slope_or_shape():
    frame = simulated(190, binary=False, effect=0).assign(flag=np.arange(190) % 2)
    frame["y"] += 0.3 * frame.flag
    outcome = analyse(frame, models={"m": {"formula": "flag"}, "none": {"formula": "1"}})
    assert "off" not in set(outcome.table("verdicts").verdict)
    assert outcome.row("verdicts", model="none", aspect="slope").verdict == "unclear"


def test_drift_in_a_later_period_is_on_the_first_screen():
    frame = simulated(2000).assign(year=2000 + np.arange(2000) // 200)
    frame.loc[(frame.year >= 2008) & (frame.index % 5 < 2), "y"] = 0
    outcome = analyse(frame, "x1 + x3", split={"date": "year", "from": 2008}, report=True)
    first = text_of(outcome).split("What to worry about")[0]
    assert "In the later period (year from 2008)" in first
    assert "Off in level: predictions are too high overall" in first
    assert set(outcome.table("findings", kind="calibration").design) == {"split"}
    assert len(outcome.table("headline", design="split")) == 2


def test_a_better_existing_model_and_a_useless_threshold_are_said_first():
    models = {"m": {"formula": "x2"}, "old": {"coefficients": {"Intercept": 0, "x1": 1}}}
    outcome = analyse(simulated(400), models=models, thresholds=[0.1], update=[], report=True)
    first = text_of(outcome).split("Model")[0]
    assert "The existing model “old” predicted better than “m”" in first
    assert "no better than treating everyone" in first
    assert "Cross-validation; “old” as given" in text_of(outcome)


def test_a_score_is_acted_on_from_one_value_though_its_risk_lies_at_the_threshold():
    frame = simulated(600).assign(points=lambda f: np.digitize(f.x1, [-1, 0, 1]))
    values = analyse(frame, {"score": "points"}).table("scores")
    outcome = analyse(frame, {"score": "points"}, thresholds=[float(values.predicted[2]) - 1e-3])
    (acting,) = outcome.table("net_benefit", design="cv").itertuples()
    assert acting.sensitivity == approx((frame.points[frame.y == 1] >= 2).mean())


def test_recalibration_never_changes_the_auc_of_a_coarse_score():
    frame = simulated(600).assign(points=lambda f: np.digitize(f.x1, [-1, 0, 1]))
    outcome = analyse(frame, {"coefficients": {"Intercept": -3, "points": 1.2}})
    areas = outcome.table("performance", metric="auc").set_index("model").estimate
    assert areas["m@main.intercept"] == areas["m@main.logistic"] == areas["m"]


@pytest.mark.parametrize(("effect", "trusted"), [(0.2, False), (2, True)])
def test_the_bootstrap_gives_no_limits_for_a_fit_that_is_mostly_noise(effect, trusted):
    row = analyse(simulated(400, 15, effect=effect), bootstrap=32).measure("auc", "bootstrap")
    assert np.isfinite(row.lower) == trusted


def kinds_found(frame, model, **config):
    found = analyse(frame, model, report=True, **config).table("findings")
    return dict(zip(found.kind, found.text, strict=True))


def test_a_lasso_says_which_predictors_stand_for_their_copies():
    frame, lasso = simulated(), {"formula": ".", "penalty": "lasso"}
    assert "x1 for twin" in kinds_found(frame.assign(twin=frame.x1), lasso, folds=3)["copies"]


def test_a_final_model_that_most_folds_lack_is_a_finding():
    frame = simulated(100, 30, seed=0, effect=0)
    outcome = analyse(frame, {"formula": ".", "penalty": "lasso"}, report=True, folds=5)
    assert (
        outcome.row("resamples").median_nonzero == 0 < np.count_nonzero(outcome.coefficients()[1:])
    )
    assert "kept no predictor at all" in outcome.row("findings", kind="empty_folds").text
    assert "too few different predictions for a curve" in text_of(outcome)


def test_by_centre_a_score_is_ranked_by_its_risks_as_other_models_are():
    frame = simulated(400).assign(site=np.arange(400) % 2)
    frame.loc[(frame.site == 0) & (frame.index < 200), "y"] = 0
    models = {"m": {"score": "x1"}, "line": {"formula": "x1"}}
    outcome = analyse(frame, models=models, centre="site", report=True)
    score, line = (outcome.measure("auc", "centre", name).estimate for name in models)
    assert score == approx(line)
    within = outcome.table("centres", model="m", metric="auc").estimate
    assert f"AUC runs from {within.min():.2f} to {within.max():.2f}" in text_of(outcome)
