"""Time-to-event outcomes through the whole workflow."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from pytest import approx
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

import heldout
from heldout.cli import main
from heldout.config.checks import load_analysis
from heldout.data.cohorts import clean_cohorts
from heldout.errors import UserError
from heldout.validate.bootstrap import replicate_weights
from support import (
    HORIZON,
    SURVIVAL,
    configured,
    followed,
    run_config,
    simulated_follow_up,
    text_of,
    timed_sample,
)

COMPETING = {"event": 1, "competing": [2]}


def timed(frame, model="x1 + x2", data=None, **config):
    data = {"time": "t"} | (data or {})
    return configured(frame, model, data=data, **{"horizon": HORIZON, "folds": 3} | config)


def analyse(*given, report=False, **more):
    return run_config(timed(*given, **more), report)


def cleaned(*given, **more):
    return clean_cohorts(load_analysis(timed(*given, **more)).cleaning)["main"].sample


def cohort(frame, **more):
    frame.to_csv("b.csv", index=False)
    return {"b": {"path": "b.csv", **more}}


def cox(frame, columns=("x1", "x2"), **more):
    return PHReg(frame.t, frame[list(columns)], frame.y, ties="efron", **more).fit().params


def reference_risks(training, lp, new_lp):
    """By the Nelson-Aalen-Breslow sum, which is Efron's too where no times are tied."""
    events = training.t[(training.y == 1) & (training.t <= HORIZON)]
    hazard = sum(1 / np.exp(lp[training.t >= time]).sum() for time in events)
    return 1 - np.exp(-hazard * np.exp(new_lp))


def test_each_fold_has_its_own_coefficients_and_baseline():
    frame = simulated_follow_up()
    held_out = analyse(frame).predictions("cv")
    for _, rows in held_out.groupby("fold"):
        training, new = frame.drop(rows.row - 1), frame.loc[rows.row - 1]
        lps = [own[["x1", "x2"]] @ cox(training) for own in (training, new)]
        assert_allclose(rows.prediction, reference_risks(training, *lps), rtol=1e-6)
    assert np.ptp(held_out.groupby("fold")["observed"].sum()) <= 1


def test_the_bootstrap_is_harrells():
    frame = simulated_follow_up(150)
    found = analyse(frame, bootstrap=4, horizon=frame.t.max()).measure(
        "calibration_slope", "bootstrap"
    )
    slopes = []
    for number in range(4):
        counts = replicate_weights(timed_sample(frame), 1, number).astype(int)
        lp = frame[["x1", "x2"]] @ cox(frame.loc[frame.index.repeat(counts)])
        slopes.append(cox(frame.assign(lp=lp), ["lp"])[0])
    assert found.estimate == approx(np.mean(slopes), abs=1e-5)


def test_updates_refit_the_baseline_the_slope_or_all():
    other = simulated_follow_up(seed=1).assign(x1=lambda f: 2 * f.x1, t=lambda f: f.t / 1.5)
    outcome = analyse(simulated_follow_up(), external=cohort(other))
    x = other[["x1", "x2"]]
    lp = x @ outcome.coefficients().to_numpy()
    lps = {
        "intercept": lp,
        "logistic": lp * cox(other.assign(lp=lp), ["lp"]),
        "refit": x @ cox(other),
    }
    for method, own in lps.items():
        found = heldout.load_model(outcome.folder / "models" / f"m@b.{method}.json").predict(x)
        expected = reference_risks(other, own, own)
        if method == "intercept":  # Breslow's baseline, rescaled to give the observed risk
            inside = expected < 0.999  # a risk that rounds to 1 does not show its hazard
            hazard_ratios = np.log1p(-found.prediction[inside]) / np.log1p(-expected[inside])
            assert_allclose(hazard_ratios, hazard_ratios.mean(), rtol=1e-6)
            assert inside.mean() > 0.5
            observed = outcome.row("follow_up", cohort="b").risk
            assert found.prediction.mean() == approx(observed, rel=1e-6)
        else:
            assert_allclose(found.prediction, expected, rtol=1e-6)
    kept, original = (
        outcome.measure("c_harrell", model="m@b.logistic"),
        outcome.measure("c_harrell", "external"),
    )
    assert kept.estimate == original.estimate


def test_an_equation_a_file_and_a_column_give_the_same_figures_as_the_model_that_they_state():
    frame = followed()[["x1", "x2", "g", "t", "y"]]
    first = analyse(frame, "x1 + x2 + g", name="first")
    path = first.folder / "models" / "m.json"
    stored, risks = json.loads(path.read_text()), heldout.load_model(path).predict(frame).prediction
    assert_allclose(risks[:10], SURVIVAL["cox"]["risks"], rtol=1e-8)
    hazard = stored["baseline"]["hazards"][-1] * np.exp(stored["intercept"])
    equation = {term["term"]: term["coefficient"] for term in stored["terms"]}
    models = {
        "equation": {
            "coefficients": equation,
            "baseline_survival": {HORIZON: float(np.exp(-hazard))},
        },
        "file": {"file": str(path)},
        "column": {"predictions": "risk"},
    }
    outcome = analyse(frame.assign(risk=risks), models=models, update=[], report=True)
    for model in models:
        for metric in ("brier", "oe_ratio", "c_uno"):
            found = outcome.measure(metric, "external", model).estimate
            assert found == approx(first.measure(metric, "apparent").estimate)
    with pytest.raises(UserError, match="it gives risks by the times"):
        analyse(frame, {"file": str(path)}, horizon=3)


def test_every_design_and_learner_runs_with_competing_events_at_two_horizons():
    frame = simulated_follow_up(360, competing=True).assign(site=list("abc") * 120)
    frame.loc[::11, "x2"] = np.nan
    models = {
        "m": {"formula": "rcs(x1, 3) + x2"},
        "net": {"formula": "x1 + x2", "penalty": "lasso", "lambda": 0.02},
    }
    models["best"] = {"pick_best": ["m", "net"]}
    other = simulated_follow_up(seed=1, competing=True).assign(site="a")
    designs = {"split": 0.5, "centre": "site", "subgroups": ["site"], "bootstrap": 16, "folds": 2}
    data = COMPETING | {"missing": "impute", "outliers": {"x1": {"z": 3}}}
    outcome = analyse(
        frame,
        data=data,
        models=models,
        horizon=[8, 4],
        external=cohort(other),
        update=["logistic"],
        **designs,
    )
    found = outcome.table("performance", metric="auc")
    assert len(found.groupby(["design", "horizon"])) == 2 * 7
    assert found.estimate.between(0.6, 0.9).all()
    assert set(outcome.table("verdicts").verdict) <= {"good", "unclear"}
    coefficients = outcome.table("coefficients", model="m", fit="full")
    assert list(coefficients.cause) == ["event"] * 3 + ["competing"] * 3
    assert (coefficients.se > 0).all()
    new = heldout.load_model(outcome.folder / "models" / "best.json").predict(other)
    assert (new.prediction_4 < new.prediction_8).all()
    assert new.prediction.equals(new.prediction_8)
    assert_allclose(
        new.prediction_4, outcome.predictions("external", "best").query("horizon == 4").prediction
    )


def test_follow_up_that_is_cut_at_the_horizon_leaves_every_measure_finite():
    frame = simulated_follow_up()
    outcome = analyse(frame, data={"censor_at": 5}, horizon=5, thresholds=[0.3])
    assert outcome.table("performance").estimate.notna().all()
    row, curve = outcome.row("follow_up"), SurvfuncRight(frame.t, frame.y)
    assert (row.at_risk, row.risk) == approx(
        ((frame.t >= 5).sum(), 1 - curve.surv_prob[curve.surv_times <= 5][-1])
    )
    groups = outcome.table("risk_groups", time=5)
    assert groups.at_risk.sum() == row.at_risk
    assert groups.predicted.mean() == approx(outcome.predictions("cv").prediction.mean())


@pytest.mark.parametrize("horizon", [1e-9, 1000])
def test_a_horizon_outside_the_follow_up_stops_with_the_range(horizon):
    with pytest.raises(UserError, match=r"runs from the first event at 0\.5 to 2\d"):
        cleaned(followed(), horizon=horizon)


@pytest.mark.parametrize(
    ("change", "data", "message"),
    [
        (lambda f: f.y + 1, {}, "values '1', '2'. Which is which"),
        (lambda f: f.state, {}, "Which is which.*data.competing"),
        (lambda f: f.state, {"event": 1}, "which of '0', '2' is censoring"),
        (lambda f: f.state, {"event": 1, "competing": [1]}, "can't be in data.competing too"),
        (lambda f: f.state, {"event": 1, "competing": ["death"]}, "data.competing has 'death'"),
        (lambda f: f.x1, {}, "right way round"),
    ],
)
def test_a_status_that_is_open_to_doubt_stops_and_asks(change, data, message):
    with pytest.raises(UserError, match=message):
        cleaned(followed().assign(y=change), data=data)


def test_a_status_gives_the_same_however_it_is_coded():
    frame = followed()
    names = frame.state.map({0: "Alive", 1: "Relapse", 2: "Death"})
    plain = cleaned(frame.assign(y=frame.state), data=COMPETING).y
    assert (
        cleaned(frame.assign(y=names), data={"event": "relapse", "competing": "Death"}).y == plain
    ).all()
    assert (
        cleaned(frame.assign(y=names), data={"event": "Relapse", "competing": []}).y
        == cleaned(frame).y
    ).all()


def test_a_time_of_zero_is_kept_a_missing_one_is_dropped_and_a_negative_one_is_named():
    frame = followed()
    frame.loc[[3, 4], "t"] = 0, np.nan
    assert (sample := cleaned(frame)).n == len(frame) - 1
    assert sample.y["time"][3] == 0
    frame.loc[6, "t"] = -1
    with pytest.raises(UserError, match="is -1 at row 7"):
        cleaned(frame)


def test_days_in_one_cohort_and_years_in_the_other_stop_with_both_ranges():
    frame, other = followed(), simulated_follow_up().assign(t=lambda f: (f.t * 365).round())
    with pytest.raises(UserError, match=r"to \d{4,} here, and from 0\.5 to 2.* in the development"):
        cleaned(frame, external=cohort(other))
    found = analyse(frame, external=cohort(other, time_factor=1 / 365), update=[])
    assert found.measure("oe_ratio", "external").estimate == approx(1, abs=0.25)
    short = simulated_follow_up().assign(y=lambda f: f.y * (f.t < 2), t=lambda f: f.t.clip(upper=2))
    assert cleaned(frame, external=cohort(short), horizon=2).n == len(frame)


def test_the_time_may_come_from_two_dates_and_the_dot_leaves_them_out():
    frame = followed()[["x1", "x2", "t", "y"]]
    start = pd.Timestamp("2019-12-25") + pd.to_timedelta(frame.index, "D")
    end = start + pd.to_timedelta(2 * frame.t, "D")
    dated = frame.drop(columns="t").assign(start=start.strftime("%d/%m/%Y"), end=end)
    rule = 'ifelse(y == 1, end, pmin(end, "2030-01-01")) - start'
    sample = cleaned(dated, ".", {"derive": {"days": rule, "t": "days / 2"}})
    assert sample.dot == ("x1", "x2")
    assert_allclose(sample.y["time"], frame.t)
    with pytest.raises(UserError, match="'days' is the outcome or its time"):
        cleaned(frame.rename(columns={"t": "days"}), "x1 + days", {"derive": {"t": "days / 2"}})


def test_a_level_with_no_events_is_named_but_one_with_no_competing_events_is_counted():
    frame = followed()
    with pytest.raises(UserError, match=r"no event in 'g\[b\]'.*penalty: ridge"):
        analyse(frame.assign(y=frame.y * (frame.g != "b")), "x1 + g")
    rare = frame.assign(y=frame.state.mask((frame.g == "b") & (frame.state == 2), 0))
    outcome = analyse(rare, "x1 + g", COMPETING)
    assert outcome.row("resamples").separated == 3
    assert "light ridge" in outcome.row("findings", kind="resamples").text


def test_a_fold_or_subgroup_with_no_events_or_no_follow_up_gets_counts_alone():
    frame = followed()
    frame["part"] = np.select(
        [(frame.y == 0) & (frame.x2 > 1), frame.t < 2], ["none", "short"], frame.g
    )
    outcome = analyse(frame, folds="part", subgroups=["part"])
    assert outcome.measure("auc").estimate > 0.5
    for level in ("none", "short"):
        assert np.isnan(outcome.row("subgroups", level=level).estimate)
    assert outcome.row("subgroups", level="a", metric="c_harrell").estimate > 0.5


def _periods(frame):
    later = frame.assign(begun=frame.t / 2)
    return pd.concat([frame.assign(t=frame.t / 2, y=0, begun=0), later])


SHAPES = {
    "periods": (_periods, "all end alike but for the last.*Time-varying predictors"),
    "visits": (lambda f: pd.concat([f, f.assign(x1=f.x1 + 0.1)]), "repeat one outcome"),
    "episodes": (
        lambda f: pd.concat(
            [f.assign(number=1), f.assign(number=2, t=f.t + 1, y=f.y[::-1].values)]
        ),
        "in the order of 'number'.*recurrent events",
    ),
    "late entry": (lambda f: f.assign(entry=f.t / 3), "Delayed entry"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_of_follow_up_are_refused_by_name(shape):
    reshape, message = SHAPES[shape]
    with pytest.raises(UserError, match=message):
        cleaned(reshape(simulated_follow_up().assign(who=range(240))), data={"id": "who"})


def test_two_eyes_of_a_patient_are_kept_together():
    frame = simulated_follow_up().assign(who=np.arange(240) // 2, eye=[1, 2] * 120)
    frame = frame.assign(y=frame.y * (frame.t < 9), t=frame.t.clip(upper=9))
    outcome = analyse(frame, data={"id": "who"})
    assert outcome.measure("auc").patients == 120
    assert (outcome.predictions("cv").fold.groupby(frame.who).nunique() == 1).all()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"horizon": None}, "horizon: with data.time"),
        ({"data": {"time": ["a", "b"]}}, "delayed entry"),
        ({"model": {"coefficients": {"x1": 1}}}, "give the survival by '8.25'"),
        ({"model": {"predictions": "p"}, "horizon": [1, 2]}, "risks by one horizon"),
        ({"model": {"formula": "x1", "penalty": "firth"}}, "firth is not for"),
    ],
)
def test_a_config_that_cannot_work_is_refused_at_once(config, message):
    with pytest.raises(UserError, match=message):
        load_analysis(timed(followed(), **config))


def test_the_keys_of_follow_up_need_a_time():
    with pytest.raises(UserError, match=r"(?s)horizon: this needs data.time.*data.censor_at"):
        load_analysis(configured(followed(), "x1", horizon=5, data={"censor_at": 3}))


def test_findings_on_censoring_changing_effects_and_few_at_risk_come_only_when_due():
    kinds = {"censoring", "changing_effects", "few_at_risk"}
    frame = simulated_follow_up(1500)
    assert not Path(analyse(frame).folder, "tables", "findings.csv").exists()
    rng = np.random.default_rng(1)
    lost, late = rng.exponential(15 * np.exp(-frame.x1)), 2 + rng.exponential(8, 1500)
    time = frame.t.where(frame.t < 2, late)
    frame = frame.assign(
        y=np.where(frame.t < 2, frame.y, 1) * (time < lost), t=np.minimum(time, lost)
    )
    found = analyse(frame, data={"censoring": []}, horizon=np.sort(frame.t)[-5])
    found = found.table("findings").set_index("kind")
    assert kinds <= set(found.index)
    assert "higher predicted risk are censored sooner" in found.text["censoring"]


@pytest.mark.parametrize("competing", [False, True])
def test_the_report_and_its_calculator_give_what_predict_gives(competing, opened):
    frame = simulated_follow_up(competing=competing).rename(columns={"t": "months"})
    data = {"time": "months"} | (COMPETING if competing else {})
    outcome = analyse(frame, data=data, horizon=[8, 2.5], report=True)
    for wanted in ("proportional hazards", "Harrell's C", "The risk by 2.5 months", "At risk"):
        assert wanted in text_of(outcome)
    assert (outcome.folder / "figures" / "risk_groups_m.svg").exists()
    page = opened(outcome)
    for box, value in zip(page.get_by_role("textbox").all(), ("1.5", "-0,3"), strict=True):
        box.fill(value)
    model = heldout.load_model(outcome.folder / "models" / "m.json")
    expected = model.predict(pd.DataFrame({"x1": [1.5], "x2": [-0.3]})).iloc[0]
    shown = list(map(float, page.get_attribute("output", "data-prediction").split()))
    assert shown == approx([expected["prediction_8"], expected["prediction_2.5"]], rel=1e-9)
    assert "% by 2.5 months" in page.inner_text("output")


def test_init_writes_a_config_that_runs_and_says_what_it_assumed(capsys):
    frame = followed()
    ending = frame.state.map({0: "censored", 1: "relapse", 2: "death"})
    frame[["x1", "g"]].assign(ending=ending, days=frame.t * 200).to_csv("trial.csv", index=False)
    assert not main(["init", "trial.csv", "--outcome", "ending", "--time", "days"])
    assert "after 'death', the event can't happen" in capsys.readouterr().out
    config = yaml.safe_load(Path("trial.yaml").read_text())
    assert (config["data"]["event"], config["horizon"]) == ("relapse", 1095)
    assert config["models"]["main"]["formula"] == "x1 + g"
    assert run_config(config | {"bootstrap": 0}).measure("auc", model="main").estimate > 0.6


def test_init_takes_the_code_with_the_longest_follow_up_for_censoring(capsys):
    frame = simulated_follow_up(competing=True)
    frame.assign(y=frame.y.map({0: 2, 1: 3, 2: 1})).to_csv("d.csv", index=False)
    assert not main(["init", "d.csv", "--outcome", "y", "--time", "t"])
    data = yaml.safe_load(Path("d.yaml").read_text())["data"]
    assert (data["event"], data["competing"]) == (3, [1])
    assert f"'2' in {(frame.y == 0).sum()}" in capsys.readouterr().out
