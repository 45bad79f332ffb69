"""Contrasts, tests of form, variance inflation and the nomogram, against rms."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from heldout import load_model
from heldout.errors import UserError
from support import REFERENCES, analyse, simulated, ward

RMS = json.loads((REFERENCES / "effects.json").read_text())
FORMULA = "rcs(sbp, 4) * sex + rcs(age, 3) + log(lactate) + hospital"
OUTCOMES = {"y": {}, "score": {"outcome": "score"}, "t": {"time": "t"}}


def fitted(name, formula=FORMULA, **config):
    frame = ward()
    frame["t"] = 1 + (frame.age * 7 + frame.sbp * 3) % 41
    frame["score"] = frame.y + frame.sbp % 7 / 3 + (frame.age / 60) ** 2
    horizon = {"horizon": 20} if name == "t" else {}
    return analyse(frame, formula, data=OUTCOMES[name], folds=2, **horizon, **config)


@pytest.mark.parametrize("name", OUTCOMES)
def test_contrasts_tests_and_inflation_are_those_of_rms(name):
    outcome, expected = fitted(name, contrasts={"age": [40, 80]}), RMS[name]
    found, effects = outcome.table("contrasts"), pd.DataFrame(expected["effects"])
    # rms was told to hold sex at Female, where heldout takes the commonest.
    effects, found = effects[effects.name != "sbp"], found[found.predictor != "sbp"]
    found = found.set_index("predictor").loc[["age", "lactate", "sex", "hospital"]]
    assert found.estimate.tolist() == approx(effects.estimate.tolist(), rel=1e-4)
    assert found.lower.tolist() == approx(effects.lower.tolist(), rel=1e-4)
    tests, p = outcome.table("predictor_tests"), [row.get("p") for row in expected["tests"]]
    bends = tests[tests.hypothesis == "nonlinear"]
    assert bends[["predictor", "df"]].to_numpy().tolist() == [["sbp", 4], ["age", 1]]
    assert bends.p_value.tolist() == approx([p[2], p[6]], rel=1e-3, abs=1e-12)
    whole = tests[tests.hypothesis == "with_interactions"]
    assert whole.df.tolist() == [6, 4]
    if name == "score":  # rms has Wald's test for the others, and heldout the likelihood ratio
        assert whole.p_value.tolist() == approx([p[0], p[3]], rel=1e-6, abs=1e-12)
    inflation = outcome.table("inflation").set_index("term").vif
    assert inflation["log(lactate)"] == approx(expected["lactate_vif"], rel=1e-4)
    assert inflation["hospital"] == approx(expected["hospital_vif"], rel=1e-4)


def test_a_crude_effect_is_that_of_the_predictor_alone():
    crude = fitted("y").row("contrasts", predictor="age")
    alone = fitted("y", "rcs(age, 3)").row("contrasts")
    assert [crude.crude_estimate, crude.crude_upper] == approx([alone.estimate, alone.upper])
    assert crude.estimate != approx(alone.estimate, rel=1e-3)


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_points_of_the_nomogram_add_up_to_the_prediction(name):
    rows = fitted(name, "rcs(sbp, 4) + log(lactate) + sex").table("nomogram")
    marks = rows.dropna(subset="predictor").groupby("predictor").nth(1)
    patient = pd.DataFrame([dict(zip(marks.predictor, marks.value, strict=True))])
    risk = load_model("results/t/models/m.json").predict(patient).prediction.iloc[0]
    scale = rows[rows.predictor.isna()]
    link = {"y": lambda p: np.log(p / (1 - p)), "t": lambda p: np.log(-np.log(1 - p))}
    link = link.get(name, lambda value: value)
    line = np.polyfit(link(scale.value.astype(float)), scale.points, 1)
    assert np.polyval(line, link(risk)) == approx(marks.points.sum())
    assert rows.dropna(subset="predictor").points.max() == approx(100)


def test_a_model_whose_points_do_not_add_up_has_no_nomogram():
    assert not (fitted("y").folder / "tables" / "nomogram.csv").exists()


@pytest.mark.parametrize(
    ("contrasts", "message"),
    [({"x9": [0, 1]}, "x9"), ({"x1": [1, 1]}, "x1"), ({"g": [0, 1]}, "g"), ({"x1": [1]}, "x1")],
)
def test_a_contrast_that_cannot_be_given_is_refused(contrasts, message):
    frame = simulated().assign(g=["a", "b"] * 100)
    with pytest.raises(UserError, match=f"contrasts.{message}"):
        analyse(frame, "x1 + g", contrasts=contrasts, folds=2)


def test_one_imputed_value_leaves_the_inflation_as_it_was():
    frame = simulated(200).assign(x2=lambda f: f.x1 + f.x2)
    whole = analyse(frame, folds=2).table("inflation").vif.tolist()
    frame.loc[0, "x3"] = np.nan
    imputed = analyse(frame, folds=2, bootstrap=32, data={"missing": "impute"})
    assert imputed.table("inflation").vif.tolist() == approx(whole, rel=0.02)
