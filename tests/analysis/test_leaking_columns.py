"""A column that is only known once the outcome is, or that only names a row, is no predictor."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from data_checks import answered, cleaned, initialised, patients, stop_message
from support import configured

PATIENTS = patients()
RNG = np.random.default_rng(0)
DIED = PATIENTS.died == 1
CAUSE = RNG.choice(["cancer", "heart", "other"], 300)
RELAPSE = np.ceil(RNG.exponential(1200, 300))
RELAPSED, RELAPSE_DAYS = (PATIENTS.days > RELAPSE) * 1, np.minimum(RELAPSE, PATIENTS.days)
TIMED = {"outcome": "died", "time": "days"}

# The names give nothing away, unless the case is about names.
LEAKS = {
    "filled in for the dead": {"a": np.where(DIED, CAUSE, None)},
    "a placeholder for the living": {"a": np.where(DIED, CAUSE, "none")},
    "zero for the living": {"a": np.where(DIED, RNG.integers(1, 4, 300), 0)},
    "measured in survivors": {"a": np.where(DIED, np.nan, RNG.normal(size=300))},
    "a level for the dead": {"a": np.where(DIED, "morgue", RNG.choice(["home", "ward"], 300))},
    "levels that the outcome groups": {"a": np.where(DIED, CAUSE, PATIENTS.sex)},
    "codes that the outcome groups": {"a": 2 * RNG.integers(1, 4, 300) + DIED},
    "the row names of R": {"rownames": RNG.permutation(np.arange(1, 301) ** 1.5).round()},
    "another endpoint": {"a": RELAPSED, "b": RELAPSE_DAYS},
    "another endpoint in months": {"a": (RELAPSE_DAYS / 30.44).round(1), "b": RELAPSED},
    "the time in years": {"a": (PATIENTS.days / 365.25).round(2)},
    "a time within follow-up": {"a": (PATIENTS.days * RNG.random(300)).round(1)},
    "the age at the end": {"a": (PATIENTS.age + PATIENTS.days / 365.25).round(1)},
    "the log of the time": {"a": np.log(PATIENTS.days).round(4)},
    "a cut of the time": {"a": np.where(PATIENTS.days > 365, "long", "short")},
    "causes of the event": {
        "a": (DIED & (CAUSE == "cancer")) * 1,
        "b": (DIED & (CAUSE != "cancer")) * 1,
        "c": (DIED & (CAUSE == "heart")) * 1,
    },
    "reasons for censoring": {
        "a": (~DIED & (CAUSE == "other")) * 1,
        "b": (~DIED & (CAUSE != "other")) * 1,
    },
    "measured at later visits": {
        "a": np.log(PATIENTS.marker).where(PATIENTS.days > 150),
        "b": (PATIENTS.marker**2).where(PATIENTS.days > PATIENTS.days.min()),
    },
    "a phone number": {"a": RNG.integers(2 * 10**9, 10**10, 300)},
    "a record number": {"a": RNG.integers(1, 10**7, 300)},
    "a postcode": {"zip": RNG.choice(RNG.integers(10_000, 99_999, 25), 300)},
}
INNOCENT = {
    "a strong predictor": (PATIENTS.died + RNG.normal(0, 0.4, 300)).round(2),
    "a specific sign": (DIED & (RNG.random(300) < 0.4)) * 1,
    "a sensitive sign": (DIED | (RNG.random(300) < 0.4)) * 1,
    "often missing in the dead": np.where(
        DIED & (RNG.random(300) < 0.3), np.nan, PATIENTS.marker**2
    ),
    "not measured in late recruits": np.log(PATIENTS.marker).where(DIED | (PATIENTS.days > 500)),
    "a prognosis in days": (PATIENTS.days * RNG.lognormal(0, 0.5, 300)).round(),
    "a viral load": RNG.lognormal(13, 2, 300).round(),
    "platelets per litre": RNG.normal(250, 50, 300).round() * 1e9,
}


def predictors_of(config):
    return set(config["models"]["main"]["formula"].split(" + "))


@pytest.mark.parametrize("columns", LEAKS.values(), ids=LEAKS)
def test_init_leaves_it_out_and_a_dot_stops_on_it(columns):
    frame = PATIENTS.assign(**columns)
    assert predictors_of(initialised(frame, "died", "days")) == {"age", "sex", "marker"}
    config = configured(frame, ".", data=TIMED | {"missing": "impute"}, horizon=365)
    assert set(re.findall(r"takes in column '(\w+)'", stop_message(config))) == set(columns)
    assert set(columns) < set(cleaned(answered(config, 1))["main"].table)


@pytest.mark.parametrize("values", INNOCENT.values(), ids=INNOCENT)
def test_a_real_predictor_that_resembles_one_is_kept(values):
    frame = PATIENTS.assign(a=values)
    assert "a" in predictors_of(initialised(frame, "died", "days"))
    assert "a" in cleaned(configured(frame, ".", data=TIMED, horizon=365))["main"].table


WEIGHT = np.random.default_rng(2).normal(3.3, 0.6, 300)
SIZE = np.where(WEIGHT < 2.8, "low", "normal")


@pytest.mark.parametrize(
    ("outcome", "column"),
    [
        (WEIGHT.round(2), np.log(WEIGHT.round(2))),
        (WEIGHT.round(1), 1 / WEIGHT),
        (WEIGHT.round(1), SIZE),
        ((WEIGHT < 2.8) * 1, WEIGHT.round(1)),
    ],
    ids=["its log", "its unrounded inverse", "a cut of it", "what it is a cut of"],
)
def test_a_monotone_function_of_the_outcome_is_no_predictor(outcome, column):
    estimate = (WEIGHT + np.random.default_rng(3).normal(0, 0.15, 300)).round(2)
    frame = pd.DataFrame({"y": outcome, "a": column, "estimate": estimate})
    assert predictors_of(initialised(frame, "y")) == {"estimate"}
    assert re.findall(r"takes in column '(\w+)'", stop_message(configured(frame, "."))) == ["a"]
    assert cleaned(configured(frame, "a"))["main"].n == 300


def test_groups_that_lie_well_apart_are_no_cut_of_the_outcome():
    frame = PATIENTS[["sex"]].assign(y=(WEIGHT + 20 * (PATIENTS.sex == "M")).round(2))
    assert predictors_of(initialised(frame, "y")) == {"sex"}


def test_two_specific_signs_are_no_causes_of_the_event():
    signs = {name: (DIED & (name == CAUSE)) * 1 for name in ("cancer", "heart")}
    assert predictors_of(initialised(PATIENTS.assign(**signs), "died", "days")) >= set(signs)


def test_an_arm_in_which_everyone_relapses_is_a_predictor():
    frame = PATIENTS[:44].assign(arm=[0, 1] * 22, died=lambda f: (f.arm == 0) | (f.index > 24))
    assert "arm" in predictors_of(initialised(frame.astype({"died": int}), "died", "days"))


@pytest.mark.parametrize("time", ["t1", None])
def test_death_is_no_predictor_of_relapse(time):
    frame = PATIENTS.drop(columns=["days", "died"]).assign(
        **{time or "months": RELAPSE_DAYS}, s1=RELAPSED, t2=PATIENTS.days, s2=PATIENTS.died
    )
    assert predictors_of(initialised(frame, "s1", time)) == {"age", "sex", "marker"}


def test_a_column_for_the_dead_of_either_cause_is_no_predictor_under_competing_risks():
    frame = PATIENTS.assign(died=DIED * RNG.integers(1, 3, 300), a=np.where(DIED, CAUSE, "none"))
    config = configured(frame, ".", data=TIMED | {"event": 1, "competing": [2]}, horizon=365)
    assert "'a', but it is 'none' for patients whose outcome is '0'" in stop_message(config)


def test_a_dot_that_leaves_out_the_other_time_still_stops_on_its_status():
    frame = PATIENTS.assign(a=RELAPSE_DAYS, b=RELAPSED)
    message = stop_message(configured(frame, ". - a", data=TIMED, horizon=365))
    assert re.findall(r"takes in column '(\w+)'", message) == ["b"]


def test_a_named_predictor_is_doubted_only_on_strong_evidence():
    frame = PATIENTS.assign(a=RELAPSE_DAYS, b=np.where(DIED, CAUSE, "none"))
    assert cleaned(configured(frame, "age + b", data=TIMED, horizon=365))["main"].n == 300
    config = configured(frame, "age + a", data=TIMED, horizon=365)
    assert "A model uses column 'a', but it is equal in" in stop_message(config)
    assert cleaned(answered(config, 1))["main"].n == 300


def visits():
    """Return three visits of each of 60 patients, with no baseline values."""
    level = np.repeat(RNG.normal(12, 3, 60), 3)
    return pd.DataFrame(
        {
            "record_id": np.repeat(PATIENTS.index[:60], 3),
            "instance": [1, 2, 3] * 60,
            "pain": RNG.integers(1, 4, 180),
            "score": (level + RNG.normal(size=180)).round(1),
        }
    )


def test_a_baseline_form_on_rows_of_its_own_is_named_as_the_cause():
    baseline = PATIENTS[:60][["age"]].reset_index(names="record_id")
    frame = pd.concat([baseline, visits()]).sort_values("record_id", kind="stable")
    assert predictors_of(initialised(frame, "score")) == {"pain"}
    written = Path("data.yaml").read_text()
    assert re.search("# age: .*filled in only on rows that have no outcome", written)
    assert re.search("# instance: .*only numbers each patient's rows", written)
    config = configured(frame, "age", data={"outcome": "score", "id": "record_id"})
    assert "only on rows that have no outcome" in stop_message(config)


def test_a_baseline_value_on_the_first_visit_is_named_as_the_cause():
    initialised(visits().assign(age=PATIENTS.age[:180].where(np.arange(180) % 3 == 0)), "score")
    assert re.search("# age: .*only one of each patient's rows", Path("data.yaml").read_text())


def test_a_steady_value_is_no_multiple_of_a_follow_up_that_ends_at_about_one_time():
    rng = np.random.default_rng(1)
    died = np.arange(300) % 8 > 0
    days = np.where(died, rng.integers(1, 400, 300), rng.integers(535, 560, 300))
    frame = PATIENTS.assign(died=died * 1, days=days, treated=rng.integers(0, 2, 300))
    frame = frame.assign(sodium=rng.normal(140, 2, 300).round(), a=(days / 30.44).round(1))
    assert predictors_of(initialised(frame, "died", "days")) >= {"treated", "sodium"}
    config = configured(frame, "treated + sodium + a", data=TIMED, horizon=365)
    assert re.findall(r"uses column '(\w+)'", stop_message(config)) == ["a"]


@pytest.mark.parametrize(
    ("name", "predictor", "no_predictor"),
    [
        ("weeks", (30 + 2 * PATIENTS.marker - 3 * PATIENTS.died).round(), PATIENTS.days // 7),
        ("month", np.arange(300) % 12 + 1, PATIENTS.days // 30),
        ("school", np.arange(300) % 18, np.arange(300) % 18 + 101),
        ("hospital", ["yes", "no"] * 150, ["north", "south"] * 150),
    ],
    ids=["weeks", "month", "school", "hospital"],
)
def test_init_leaves_out_a_time_or_a_centre_only_if_its_values_agree(name, predictor, no_predictor):
    frame = PATIENTS.drop(columns="days")
    assert name in predictors_of(initialised(frame.assign(**{name: predictor}), "died"))
    assert f"CHECK: Column '{name}' is named like" in Path("data.yaml").read_text()
    assert name not in predictors_of(initialised(frame.assign(**{name: no_predictor}), "died"))
