"""What a model file holds besides its equation, and the files that earlier releases wrote."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import heldout
from heldout.errors import UserError
from heldout.formula.evaluate import evaluate
from heldout.formula.syntax import parse_rule
from heldout.table import Column
from support import REFERENCES, analyse, simulated, simulated_follow_up

COMPETING = {"data": {"time": "t", "event": 1, "competing": [2], "missing": "impute"}}


def model_of(outcome, name="m"):
    return heldout.load_model(outcome.folder / "models" / f"{name}.json")


def assert_the_calculator_agrees(page, model, patients):
    form = page.locator(".calculator").first
    predicted = model.predict(patients)
    columns = list(predicted.filter(regex=r"prediction_\d")) or ["prediction"]
    for (_, patient), (_, row) in zip(patients.iterrows(), predicted.iterrows(), strict=True):
        for label in form.locator("label").all():
            value, field = patient[label.inner_text().split()[0]], label.locator("input, select")
            text = "" if pd.isna(value) else str(value)
            if options := field.locator("option").all_inner_texts():
                field.select_option(index=options.index(text))
            else:
                field.fill(text)
        shown = form.locator("output").get_attribute("data-prediction").split()
        assert list(map(float, shown)) == approx(list(row[columns]), rel=1e-9)


@pytest.mark.parametrize("name", ["competing", "linear", "trees"])
def test_a_file_of_format_2_predicts_as_it_did(name):
    expected = pd.read_csv(REFERENCES / f"model_v2_{name}_predictions.csv")
    predicted = heldout.load_model(REFERENCES / f"model_v2_{name}.json").predict(
        expected.iloc[:, :3]
    )
    assert_allclose(predicted[expected.columns[3:]], expected.iloc[:, 3:], rtol=1e-12)


def test_a_file_of_format_2_is_validated_and_saved_again_unchanged(opened):
    expected = pd.read_csv(REFERENCES / "model_v2_competing_predictions.csv")
    frame = simulated_follow_up(competing=True).assign(g=list("abc") * 80)
    frame.loc[::9, "x2"] = np.nan
    model = {"file": str(REFERENCES / "model_v2_competing.json")}
    outcome = analyse(frame, model, True, horizon=[6, 10], folds=2, **COMPETING)
    predicted = model_of(outcome).predict(expected.iloc[:, :3])
    assert_allclose(predicted.prediction, expected.prediction, rtol=1e-12)
    assert "not certain" in predicted.prediction_note.iloc[-1]
    assert_the_calculator_agrees(opened(outcome), model_of(outcome), expected.iloc[:, :3])


def test_the_calculator_averages_competing_risks_over_several_missing_values(opened):
    rng = np.random.default_rng(0)
    frame = simulated_follow_up(600, competing=True)
    frame["g"] = np.array(list("abc"))[np.digitize(frame.x1 + rng.normal(size=600), [-0.5, 1])]
    frame["many"] = rng.choice([f"level {k}" for k in range(18)], 600)
    frame["grade"] = np.digitize(frame.x2 + rng.normal(size=600), [-1, 0, 1]) + 1
    frame["dose"] = np.exp(frame.x2 + rng.normal(size=600)).round(3)
    inputs = ["x1", "x2", "g", "many", "grade", "dose"]
    frame[inputs[1:]] = frame[inputs[1:]].mask(rng.random((600, 5)) < 0.3)
    formula = {"formula": "rcs(x2, 3) + x1 * g + many + grade + log(dose)", "penalty": "ridge"}
    outcome = analyse(frame, formula | {"lambda": 0.02}, True, horizon=[8, 4], folds=2, **COMPETING)
    assert_the_calculator_agrees(opened(outcome), model_of(outcome), frame[inputs][:14])
    alone = model_of(outcome).predict(frame[inputs][5:6]).prediction
    assert alone[5] == approx(model_of(outcome).predict(frame).prediction[5], rel=1e-12)


def test_a_damaged_imputation_is_refused():
    outcome = analyse(simulated(), data={"missing": "impute"}, folds=2)
    stored = json.loads((outcome.folder / "models" / "m.json").read_text())
    stored["imputation"]["blocks"][0]["margins"].pop()
    Path("m.json").write_text(json.dumps(stored))
    with pytest.raises(UserError, match="damaged"):
        heldout.load_model("m.json")


@pytest.mark.parametrize("missing", ["impute", "multiple"])
def test_a_prediction_interval_covers_with_and_without_a_missing_value(missing):
    frame, new = (simulated(4000, 2, seed, binary=False, effect=2) for seed in (0, 1))
    frame.loc[::2, "x1"] = np.nan
    model = model_of(analyse(frame, data={"missing": missing}, folds=2, bootstrap=16))
    for patients in (new, new.assign(x1=np.nan)):
        predicted = model.predict(patients)
        covered = new.y.between(predicted.prediction_lower, predicted.prediction_upper)
        assert covered.mean() == approx(0.95, abs=0.015)


def notes(outcome, name, **values):
    return model_of(outcome, name).predict(pd.DataFrame(values)).prediction_note.tolist()


def test_each_model_has_the_range_that_it_was_fitted_on():
    young = simulated(300, 2).assign(age=np.arange(300) % 30 + 20.0)
    young.loc[0, "age"] = 400
    simulated(300, 2, seed=1).assign(age=np.arange(300) % 30 + 50.0).to_csv("old.csv", index=False)
    data = {"derive": {"decades": "age / 10"}, "outliers": {"age": {"iqr": 3}}}
    cohorts = {"old": {"path": "old.csv"}}
    outcome = analyse(young, "x1 + decades", data=data, external=cohorts, folds=2)
    for name, flagged, ends in (
        ("m", [False, True, True], "20 to 49"),
        ("m@old.intercept", [False, True, True], "20 to 49"),
        ("m@old.refit", [True, False, True], "50 to 79"),
    ):
        remarks = notes(outcome, name, x1=0, age=[25, 70, 300])
        assert [f"age is outside the development range, {ends}" in x for x in remarks] == flagged

    Path("m.json").write_bytes((outcome.folder / "models" / "m.json").read_bytes())
    models = {"m": {"file": "m.json"}, "e": {"coefficients": {"Intercept": 0, "age": 0.01}}}
    again = analyse(data={"path": "old.csv"}, models=models, name="again", folds=2)
    assert "development range, 20 to 49" in notes(again, "m", x1=0, age=[70])[0]
    assert notes(again, "m@main.refit", x1=0, age=[70]) == [""]
    assert notes(again, "e", age=[25]) == ["age is outside the validation range, 50 to 79"]


def test_a_refitted_equation_refuses_a_level_that_its_cohort_lacked():
    simulated(seed=1).assign(g=list("ab") * 100).to_csv("b.csv", index=False)
    equation = {"coefficients": {"Intercept": 0, "x1": 1, "g[b]": 0.2, "g[c]": 0.5}}
    frame = simulated(201).assign(g=list("abc") * 67)
    outcome = analyse(frame, equation, external={"b": {"path": "b.csv"}}, folds=2)
    assert "never saw the level 'c'" in notes(outcome, "m@b.refit", x1=[0], g="c")[0]
    assert notes(outcome, "m@b.logistic", x1=[0], g="c") == [""]


def test_a_predictor_of_0_and_1_takes_yes_and_no_and_notes_any_other_number():
    model = model_of(analyse(simulated().assign(x2=lambda f: 1 * (f.x2 > 0)), "x1 + x2", folds=2))
    predicted = model.predict(pd.DataFrame({"x1": 0.5, "x2": ["1", "Yes", "0", "false", "0.5"]}))
    assert predicted.prediction[0] == predicted.prediction[1] != predicted.prediction[2]
    assert predicted.prediction[2] == predicted.prediction[3]
    assert list(predicted.prediction_note) == [""] * 4 + [
        "x2 is 0.5, but the model knows only 0 and 1"
    ]


@pytest.mark.parametrize("config", [{}, {"data": {"time": "t"}, "horizon": 5}])
def test_the_printed_equation_gives_the_risk_when_it_is_read_as_r_reads_it(config):
    frame = simulated_follow_up().assign(lp=lambda f: np.cos(9 * f.x1))
    data = config.get("data", {}) | {"derive": {"both": "x1 > 0 and not x2 > 0"}}
    outcome = analyse(frame, "rcs(x1, 3) + both + lp", True, **config | {"data": data, "folds": 2})
    code = html.unescape(re.search(r"<pre[^>]*>(?:<code>)?(both = .*?)<", outcome.html, re.S)[1])
    assert " and " not in code
    table = {name: Column(values.to_numpy(float)) for name, values in frame.items()}
    # R ends a statement at the end of a line, unless the line ends in an operator.
    for statement in re.split(r"(?<![+-])\n", code.strip()):
        if not statement.startswith("#"):
            name, rule = statement.split(" = ", 1)
            table[name] = Column(evaluate(parse_rule(rule), table, len(frame)))
    assert_allclose(table[name].values, model_of(outcome).predict(frame).prediction, rtol=1e-6)
