"""Where the data cast doubt on the config, the run stops, and either pasted line settles it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from data_checks import cleaned, initialised, pasted, stop_message
from heldout.cli import main
from heldout.data.association import intraclass_correlation
from heldout.data.codes import suspected_codes
from heldout.errors import UserError
from support import analyse, configured, run_config, simulated

RNG = np.random.default_rng(0)
BASE = simulated(300)
PEOPLE = simulated(60, 8, effect=0).assign(who=RNG.permutation(60) + 500)
VISITS = PEOPLE.loc[PEOPLE.index.repeat(4)].assign(
    visit_id=range(240), pulse=RNG.normal(70, 9, 240).round()
)


def with_code(values, code, count=8):
    return np.append(values[count:], [code] * count)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (RNG.integers(0, 2, 300), 9),
        (RNG.integers(0, 2, 300), -1),
        (RNG.integers(1, 8, 300), 9),
        (RNG.integers(18, 90, 300), 99),
        (RNG.normal(130, 20, 300).round(), 999),
        (RNG.normal(size=300), -99),
        (RNG.exponential(size=300), -1),
        (RNG.poisson(0.8, 300), -1),
        (RNG.normal(230, 45, 300).round(), 0),
    ],
)
def test_a_code_is_told_by_where_it_lies(values, code):
    assert suspected_codes(1.0 * with_code(values, code)) == [code]
    assert suspected_codes(1.0 * values) == []


def test_true_tails_and_true_zeros_are_rarely_taken_for_codes():
    rng, kinds = np.random.default_rng(1), []
    for n in (40, 200, 2000) * 30:
        kinds += [rng.poisson(3, n), rng.lognormal(3, 0.6, n).round(), rng.normal(0, 2, n).round()]
        kinds += [rng.integers(-1, 2, n), rng.gamma(2, 10, n).round() * rng.integers(0, 2, n)]
    assert np.mean([bool(suspected_codes(1.0 * values)) for values in kinds]) < 0.01


DOUBTFUL = {
    "a code": (BASE.assign(x2=with_code(BASE.x2, 999)), ".", "'x2' is 999 in 8 row"),
    "a code in text": (BASE.assign(g=with_code(["a", "b"] * 150, "n/a")), ".", "'g' is n/a"),
    "zeros in front": (BASE.assign(dx=["0389", "389", "4019"] * 100), ".", "such as 0389"),
    "an outcome of codes": (
        BASE.assign(y=np.arange(300) % 3),
        ".",
        "only the values '0', '1', '2'",
    ),
    "a patient": (VISITS, "x1 + pulse", "'who' has 60 different values in 240 rows"),
    "copies with no id": (VISITS.drop(columns=["who", "pulse"]), "x1", "'x1' has 60 different"),
    "a record number": (BASE.assign(n=RNG.permutation(300)), ".", "'n', but .* looks like an id"),
    "a phone number": (BASE.assign(t=RNG.integers(5550000, 5559999, 300)), ".", "'t', but"),
    "follow-up": (
        BASE.assign(v=np.where(BASE.y, RNG.integers(1, 365, 300), 365)),
        ".",
        "follow-up",
    ),
    "the outcome recoded": (BASE.assign(v=np.where(BASE.y, "ill", "well")), ".", "other codes"),
    "the outcome in other units": (
        BASE.assign(y=BASE.x1 + BASE.x2 * BASE.x3).eval("v = 28.35 * y"),
        ".",
        "other codes or units",
    ),
}


@pytest.mark.parametrize("answer", [0, 1])
@pytest.mark.parametrize(("frame", "formula", "evidence"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_either_line_settles_a_doubt(frame, formula, evidence, answer):
    config = configured(frame, {"formula": formula, "penalty": "ridge", "lambda": 0.1}, folds=2)
    with pytest.raises(UserError, match=evidence) as stop:
        run_config(config)
    assert "1 thing(s)" in str(stop.value)
    assert len(run_config(pasted(config, str(stop.value), answer)).table("performance"))


def test_one_message_has_the_doubts_of_every_file():
    simulated(seed=1).assign(x3=with_code(BASE.x3[:200], -99), who=1).to_csv("b.csv", index=False)
    frame = VISITS.assign(x2=with_code(VISITS.x2, 999))
    with pytest.raises(
        UserError, match=r"(?s)3 thing.*'x2' is 999.*'who'.*cohort 'b': .*'x3' is -99"
    ):
        analyse(
            frame,
            "x1 + x2 + z",
            data={"derive": {"z": "x3 > 0"}},
            external={"b": {"path": "b.csv"}},
        )


def test_an_event_picks_one_code_of_several():
    frame = BASE.assign(y=np.where(BASE.y, 2, np.arange(300) % 2))
    assert analyse(frame, data={"event": 2}).measure("auc").equals(analyse(BASE).measure("auc"))


def test_an_id_that_never_repeats_does_not_hide_the_patient():
    with pytest.raises(UserError, match="'who' has 60"):
        analyse(VISITS, "x1", data={"id": "visit_id"})


def test_a_site_a_diagnosis_and_an_age_are_no_patients():
    rng, frame = np.random.default_rng(2), simulated(600, 5)
    site, age = rng.integers(0, 60, 600), rng.integers(20, 90, 600)
    frame = frame.assign(unit=site, beds=site * 37 % 500, age=age, born=2020 - age, old=age > 65)
    frame = frame.assign(
        x1=frame.x1 + rng.normal(size=60)[site] / 2,
        code=[f"I{k}" for k in rng.integers(10, 50, 600)],
    )
    assert analyse(frame, "x1 + age").measure("auc").n == 600


def test_an_id_is_found_in_a_file_that_was_numbered_after_sorting():
    rng = np.random.default_rng(3)
    visits = 1 * (rng.normal(size=(400, 1)) * 2 + rng.normal(size=(400, 3)) > 1)
    frame = pd.DataFrame({"id": np.repeat(range(400), 3), "x1": rng.normal(size=1200)})
    frame["y"] = visits[np.argsort(visits @ [4, 2, 1])].ravel()
    assert "'id' has 400 different values" in stop_message(configured(frame, "x1"))
    assert initialised(frame, "y")["data"]["id"] == "id"


def test_patients_under_any_name_are_found_by_their_visits_and_a_diagnosis_is_not():
    rng, group = np.random.default_rng(4), np.repeat(range(60), 12)
    frame = pd.DataFrame({"code": [f"K{k}" for k in group], "week": np.tile(range(1, 13), 60)})
    frame["y"] = (0.6 * rng.normal(size=60)[group] + rng.normal(size=720) + frame.week / 9).round(2)
    assert "'code' has 60 different values" in stop_message(configured(frame, "week"))
    assert cleaned(configured(frame.assign(week=rng.integers(1, 13, 720)), "week"))["main"].n == 720
    config = initialised(frame, "y")
    assert (config["data"]["id"], config["models"]["main"]["formula"]) == ("code", "week")


def test_the_intraclass_correlation_is_the_share_of_variance_between_groups():
    rng = np.random.default_rng(5)
    groups = rng.integers(0, 3000, 12_000)
    values = rng.normal(size=3000)[groups] + rng.normal(size=12_000)
    # That of the ranks of normal values is Spearman's correlation, 6 asin(0.5 / 2) / π.
    expected = 6 * np.arcsin(0.25) / np.pi
    assert intraclass_correlation(values, 1.0 * groups)[0] == pytest.approx(expected, abs=0.03)
    null = [intraclass_correlation(rng.random(300), np.arange(300.0) // 3)[1] for _ in range(300)]
    assert np.std(null) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("event", "other"), [("Y", "N"), ("toxic", "nontoxic"), ("PD", "control"), ("dead", "alive")]
)
def test_init_takes_no_word_for_the_absence_of_an_event_as_the_event(event, other):
    frame = BASE.assign(y=np.where(np.arange(300) % 4, event, other))
    assert initialised(frame, "y")["data"]["event"] == event


@pytest.mark.parametrize(("event", "other"), [("non-survivor", "survivor"), ("nonunion", "union")])
def test_init_takes_the_negation_of_a_good_outcome_as_the_event(event, other):
    frame = BASE.assign(y=np.where(np.arange(300) % 4, other, event))
    assert initialised(frame, "y")["data"]["event"] == event


def test_an_id_whose_outcomes_are_unrelated_is_no_stop_but_init_mentions_it():
    physician = np.arange(300) % 100
    frame = BASE.assign(id=physician, site=physician // 20)
    assert cleaned(configured(frame, "x1"))["main"].n == 300
    assert "id" not in initialised(frame, "y")["data"]
    assert "CHECK: Column 'id' is named like an id" in Path("data.yaml").read_text()


def test_a_few_repeated_patients_are_a_finding():
    frame = simulated(500, 6).assign(id=range(500))
    outcome = analyse(pd.concat([frame, frame[:12]]), "x1")
    assert outcome.row("checks", check="repeated_id").variable == "id"


@pytest.mark.parametrize(("same", "data"), [(False, {"id": "n"}), (True, {})], ids=["ids", "rows"])
def test_a_cohort_that_may_overlap_stops_until_shared_ids_says(same, data):
    everyone = simulated(400).assign(n=range(400))
    cohort = everyone[150:350] if same else everyone[200:].assign(n=range(150, 350))
    cohort.to_csv("b.csv", index=False)
    for answer, left in ((0, 200), (1, 150)):
        config = configured(
            everyone[:200], ". - n", data=data, external={"b": {"path": "b.csv"}}, update=[]
        )
        with pytest.raises(UserError, match=r"50 row\(s\) of cohort 'b'") as stop:
            run_config(config)
        assert (
            run_config(pasted(config, str(stop.value), answer)).measure("auc", "external").n == left
        )


def started(frame, name="d.csv"):
    frame.to_csv(name, index=False)
    assert main(["init", name, "--outcome", "y"]) == 0
    config = yaml.safe_load(Path(name.removesuffix(".csv").replace(".", "_") + ".yaml").read_text())
    run_config(config | {"bootstrap": 0})
    return config


@pytest.mark.parametrize("frame", [case[0] for case in DOUBTFUL.values()], ids=DOUBTFUL)
def test_init_settles_each_doubt_itself(frame):
    assert not {"n", "t", "v", "who", "visit_id"} & set(
        started(frame)["models"]["main"]["formula"].split()
    )


def test_init_takes_the_patient_and_not_the_visit_or_the_diagnosis():
    assert started(VISITS)["data"]["id"] == "who"
    config = started(BASE.assign(dx=[f"{'IJK'[k % 3]}{20 + k % 12}" for k in range(300)]), "e.csv")
    assert ("id" in config["data"], config["models"]["main"]["formula"]) == (
        False,
        "x1 + x2 + x3 + dx",
    )


def test_init_leaves_out_follow_up_time_and_says_why(capsys):
    frame = BASE.assign(futime=RNG.exponential(900 - 500 * BASE.y).round())
    assert "futime" not in started(frame)["models"]["main"]["formula"]
    assert "futime: left out, as it looks like follow-up time" in capsys.readouterr().out


def test_init_judges_missing_values_among_rows_with_an_outcome():
    frame = pd.concat([BASE, pd.DataFrame({"glucose": RNG.normal(size=400)})])
    assert started(frame)["models"]["main"]["formula"] == "x1 + x2 + x3"


def test_init_gives_files_that_differ_after_a_dot_names_of_their_own():
    assert [started(BASE, f"cohort.{year}.csv")["name"] for year in (2019, 2020)] == [
        "cohort_2019",
        "cohort_2020",
    ]


def test_a_scale_whose_top_marks_the_event_is_no_follow_up_time():
    scale = np.where(RNG.random(300) < 0.7, np.where(BASE.y, 10, 1), RNG.integers(1, 10, 300))
    assert "nuclei" in started(BASE.assign(nuclei=scale))["models"]["main"]["formula"]


def test_init_names_what_makes_a_penalty_necessary(capsys):
    started(BASE.assign(total=BASE.x1 + BASE.x2))
    assert "'total' is redundant" in capsys.readouterr().out


def test_a_group_that_is_lost_with_the_incomplete_rows_is_blamed_on_what_it_lacks():
    frame = BASE.assign(sex=["F", "M"] * 150, parity=[0, None, 1, None, 2, None] * 50)
    frame.loc[:9, "x1"] = np.nan
    message = stop_message(configured(frame, "x1 + sex + parity", data={"missing": "drop"}))
    assert "'sex' is F in every row that is left" in message
    assert "all 150 rows with another value: they lack 'parity'." in message
    frame["rare"] = (frame.index < 3) * 1
    assert cleaned(configured(frame, "x1 + sex + rare", data={"missing": "drop"}))["main"].n == 290
