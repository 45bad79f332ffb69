"""An outcome or a time that is not what the config takes it for stops the run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from data_checks import answered, cleaned, initialised, patients, stop_message
from heldout.errors import UserError
from support import configured

PATIENTS = patients()
RNG = np.random.default_rng(0)
FIRST_DAY = RNG.integers(0, 1500, 300)


def timed(frame, outcome="died", time="days", **data):
    """Return a config for a time-to-event outcome."""
    return configured(
        frame, "age + marker", data={"outcome": outcome, "time": time} | data, horizon=365
    )


def assert_true_follow_up(config, truth=PATIENTS):
    """Assert that cleaning recovers every patient's time and status."""
    y = cleaned(config)["main"].y
    assert_allclose(y["time"], truth.days)
    assert_array_equal(y["status"], truth.died)


def as_dates(days):
    return (pd.Timestamp("2015-01-01") + pd.to_timedelta(np.asarray(days), "D")).strftime(
        "%Y-%m-%d"
    )


def split_by_status():
    """Return patients whose death has a column of its own. A few have an earlier last visit too."""
    last_visit = PATIENTS.days.mask(PATIENTS.died == 1, PATIENTS.days // 2)
    return PATIENTS.drop(columns="days").assign(
        a=PATIENTS.days.where(PATIENTS.died == 1),
        b=last_visit.where((PATIENTS.died == 0) | (np.arange(300) % 5 == 0)),
    )


@pytest.mark.parametrize("time", ["a", "b"])
def test_a_time_that_one_status_lacks_is_taken_from_the_other_column(time):
    config = timed(split_by_status(), time=time)
    assert "would bias every risk" in stop_message(config)
    assert_true_follow_up(answered(config, 0))
    assert cleaned(answered(config, 1))["main"].n == split_by_status()[time].count()
    assert_true_follow_up(initialised(split_by_status(), "died", time))


def test_a_date_that_the_living_lack_is_taken_from_the_other_column():
    end = pd.Series(as_dates(FIRST_DAY + PATIENTS.days))
    frame = PATIENTS.drop(columns="days").assign(
        start=as_dates(FIRST_DAY), a=end.where(PATIENTS.died == 1), b=end.where(PATIENTS.died == 0)
    )
    assert_true_follow_up(answered(timed(frame, derive={"days": "a - start"}), 0))
    assert_true_follow_up(initialised(frame, "died", "a"))


def test_times_that_a_cohort_lacks_for_its_dead_stop_the_run_and_random_gaps_do_not():
    cohort, config = patients(seed=1), timed(PATIENTS) | {"external": {"b": {"path": "b.csv"}}}
    lacks = np.arange(300) % 3 == 0
    cohort.assign(days=cohort.days.mask(lacks)).to_csv("b.csv")
    assert cleaned(config)["b"].n == 200
    cohort.assign(days=cohort.days.mask(lacks & (cohort.died == 1))).to_csv("b.csv")
    assert "In cohort 'b': The time 'days' is missing" in stop_message(config)
    assert cleaned(answered(config, 1))["b"].n == 300 - cohort.died[lacks].sum()


@pytest.mark.parametrize("origin", [42000, 20000, 16000], ids=["Excel", "Stata", "R"])
def test_a_date_stored_as_a_number_is_no_follow_up_time(origin):
    frame = PATIENTS.drop(columns="days").assign(
        born=origin - 365 * PATIENTS.age, a=origin + FIRST_DAY, b=origin + FIRST_DAY + PATIENTS.days
    )
    config = timed(frame, time="b")
    assert "looks like a date" in stop_message(config)
    assert_true_follow_up(answered(config, 0))
    assert cleaned(answered(config, 1) | {"horizon": origin + 1500})["main"].n == 300
    assert_true_follow_up(initialised(frame, "died", "b"))


def test_follow_up_in_minutes_is_no_date():
    frame = PATIENTS.assign(days=PATIENTS.days * 1440)
    assert_true_follow_up(timed(frame) | {"horizon": 500_000}, frame)


def test_init_derives_the_time_from_two_dates_or_says_how():
    frame = PATIENTS.drop(columns="days").assign(
        a=as_dates(FIRST_DAY - 365 * PATIENTS.age), end=as_dates(FIRST_DAY + PATIENTS.days)
    )
    config = initialised(frame.assign(b=as_dates(FIRST_DAY)), "died", "end")
    assert config["data"]["derive"] == {"follow_up_days": "end - b"}
    assert_true_follow_up(config)
    with pytest.raises(UserError, match=r"holds dates.*data\.derive"):
        initialised(frame, "died", "end")


ENDED_AT_1000 = PATIENTS.assign(
    days=PATIENTS.days.clip(upper=1000), died=PATIENTS.died * (PATIENTS.days < 1000)
)


@pytest.mark.parametrize(
    ("name", "truth"),
    [("CNSR", PATIENTS), ("os_censored", PATIENTS), ("alive", PATIENTS), ("flag", ENDED_AT_1000)],
)
def test_a_flag_for_censoring_is_never_taken_for_the_event_unasked(name, truth):
    frame = truth.drop(columns="died").assign(**{name: 1 - truth.died})
    config = timed(frame, name)
    assert "1 may mark censoring" in stop_message(config)
    assert_true_follow_up(answered(config, 0), truth)
    assert_array_equal(cleaned(answered(config, 1))["main"].y["status"], frame[name])
    assert_true_follow_up(initialised(frame, name, "days"), truth)
    assert "CHECK: In the outcome" in Path("data.yaml").read_text()


@pytest.mark.parametrize("name", ["flag", "cens", "sensor_failed"])
def test_a_flag_for_the_event_needs_no_answer(name):
    assert_true_follow_up(timed(ENDED_AT_1000.rename(columns={"died": name}), name), ENDED_AT_1000)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("CNSR", np.where(PATIENTS.died, 0, RNG.integers(1, 4, 300))),
        ("state", np.where(PATIENTS.died, "DECEASED", "LIVING")),
        ("state", np.where(PATIENTS.died, "uncensored", "censored")),
    ],
)
def test_init_tells_censoring_from_the_event_in_other_codings(name, values):
    frame = PATIENTS.drop(columns="died").assign(**{name: values})
    assert_true_follow_up(initialised(frame, name, "days"))


@pytest.mark.parametrize(
    "values",
    [
        RNG.negative_binomial(1, 0.6, 300),
        RNG.negative_binomial(1, 1 / (1 + 7 * np.exp((PATIENTS.age - 62) / 9))),
        np.repeat([0, 1, 2, 3, 4], [120, 80, 50, 30, 20]),
        RNG.integers(0, 7, 300),
        RNG.integers(3, 16, 300),
        10 * RNG.integers(4, 11, 300),
    ],
    ids=["admissions", "visits", "a grade", "Rankin", "Glasgow", "Karnofsky"],
)
def test_a_count_or_a_grade_is_fitted_by_linear_regression_only_on_request(values):
    frame = PATIENTS[["age", "marker"]].assign(y=values)
    config = configured(frame, "age")
    assert set(cleaned(answered(config, 0))["main"].y) == {0, 1}
    assert_array_equal(cleaned(answered(config, 1))["main"].y, values)
    assert_array_equal(cleaned(initialised(frame, "y"))["main"].y, values)
    assert "CHECK: The outcome 'y'" in Path("data.yaml").read_text()


def test_a_long_scale_stops_only_if_many_predictions_would_be_impossible():
    mean = 9 * np.exp(0.9 * (PATIENTS.marker - 5))
    frame = PATIENTS.assign(y=np.random.default_rng(1).negative_binomial(3, 3 / (3 + mean)))
    assert cleaned(configured(frame, "age + sex"))["main"].n == 300
    assert "looks like a count or a grade" in stop_message(configured(frame, "age + marker"))


def test_init_declares_both_the_code_and_the_type_of_a_count():
    counts = np.append(RNG.negative_binomial(1, 0.3, 290), [-99] * 10)
    config = initialised(PATIENTS[["age"]].assign(y=counts), "y")
    assert config["data"]["columns"]["y"] == {"missing": [-99], "type": "numeric"}


@pytest.mark.parametrize(
    "values",
    [RNG.normal(130, 18, 300).round(), RNG.poisson(25, 300), RNG.exponential(2, 300).round(2)],
    ids=["blood pressure", "a large count", "a skewed amount"],
)
def test_an_amount_needs_no_answer(values):
    assert_array_equal(cleaned(configured(PATIENTS.assign(y=values), "age"))["main"].y, values)


@pytest.mark.parametrize("codes", [[], [999]])
def test_init_keeps_the_zeros_of_an_outcome(codes):
    load = np.random.default_rng(1).normal(9, 1.2, 300).round(2)
    load[:20], load[20 : 20 + 5 * len(codes)] = 0, 999
    config = initialised(PATIENTS[["age"]].assign(y=load), "y")
    assert config["data"]["columns"]["y"] == {"missing": codes}
    assert cleaned(config)["main"].n == 300 - 5 * len(codes)
    assert "Assumed: 0 is a real value" in Path("data.yaml").read_text()


@pytest.mark.parametrize(("zeros", "codes"), [(10, [0]), (90, [])])
def test_init_drops_only_a_few_patients_for_a_time_of_zero(zeros, codes):
    days = np.random.default_rng(1).normal(900, 100, 300).round()
    days[:zeros] = 0
    config = initialised(PATIENTS.assign(days=days), "died", "days")
    assert config["data"]["columns"]["days"] == {"missing": codes}
