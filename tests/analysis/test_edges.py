"""Awkward but lawful analyses give the right result, or a message that names the cause."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import expit

from heldout.cli import main
from heldout.errors import UserError
from heldout.solvers import firth, newton, path
from support import analyse, develop, simulated

SMOKERS = simulated().assign(smoke=["Yes", "No"] * 100)
RECODED = simulated(seed=1).assign(smoke=["Y", "No"] * 100)


@pytest.mark.parametrize(
    "model",
    [{"coefficients": {"Intercept": 0, "smoke[Yes]": 1}}, {"formula": "x1 + smoker"}],
    ids=["equation", "derived"],
)
def test_a_level_in_another_coding_is_refused_wherever_the_model_goes(model):
    data = {"derive": {"smoker": 'smoke == "Yes"'}}
    RECODED.to_csv("b.csv", index=False)
    with pytest.raises(UserError, match=r"level 'Y' .* never saw"):
        analyse(SMOKERS, model, data=data, external={"b": {"path": "b.csv"}})
    analyse(SMOKERS, model, data=data, name="first")
    main(["predict", "results/first/models/m.json", "b.csv", "--output", "out.csv"])
    assert pd.read_csv("out.csv").prediction.isna().tolist() == [True, False] * 100
    with pytest.raises(UserError, match=r"level 'Y' .* never saw|no level 'Yes'. It has 'No', 'Y'"):
        analyse(RECODED, {"file": "results/first/models/m.json"})


def test_headers_that_differ_in_case_alone_match_and_every_guess_is_in_the_report():
    simulated(seed=1).rename(columns=str.upper).to_csv("b.csv", index=False)
    Path("data.csv").write_text(f"A title\n{simulated().to_csv(index=False)}End of file,,,\n")
    outcome = analyse(external={"b": {"path": "b.csv"}}, update=[], report=True)
    assert outcome.measure("auc", "external").n == 200
    for guess in ("Line 203 was passed over as a closing note", "below a title", "was taken for"):
        assert guess in outcome.html


def test_a_published_score_is_imputed_with_the_help_of_its_ingredients():
    frame, data = simulated(1000), {"derive": {"points": "x1 - x3 / 2"}, "missing": "impute"}
    model = {"coefficients": {"Intercept": 0, "points": 1}}
    outcome = analyse(frame.assign(x3=frame.x3.mask(frame.index % 2 == 0)), model, data=data)
    found = outcome.predictions("external").linear_predictor
    assert len(found) == 1000
    assert_allclose(found[::2], frame.x1[::2], atol=0.25)


def test_an_equation_in_other_units_gets_its_new_intercept():
    frame = simulated().assign(chol=lambda f: 230 + 4 * f.x1)
    outcome = analyse(frame, {"coefficients": {"Intercept": -3, "chol": 0.3}}, update=["intercept"])
    saved = json.loads((outcome.folder / "models" / "m@main.intercept.json").read_text())
    assert expit(saved["intercept"] + 0.3 * frame.chol).mean() == approx(frame.y.mean())
    assert outcome.measure("calibration_intercept", "external").estimate == approx(
        saved["intercept"] + 3
    )


def test_updates_count_their_separations():
    frame = simulated().assign(z=lambda f: 1.0 * (f.y * f.x1 > 1))
    outcome = analyse(
        frame, {"coefficients": {"Intercept": 0, "z": 1}}, update=["refit"], report=True
    )
    assert outcome.row("resamples", model="m@main.refit").separated == 10
    assert "the final fit of “m”, refitted in the main data" in outcome.html


def test_the_parameters_that_ties_leave_are_the_ones_counted():
    frame = simulated(400).assign(gcs=np.resize([*range(3, 16), *[9] * 20], 400))
    outcome = analyse(frame, "rcs(gcs, 5) + ns(x1, 2)")
    assert outcome.table("sample_size").parameters[0] == len(outcome.coefficients()) - 1 < 6


def test_risks_equal_to_a_cut_fall_in_the_group_below():
    frame = pd.DataFrame({"p": np.repeat([0.02, 0.05, 0.1, 0.2, 0.3, 0.5], 40), "y": [0, 1] * 120})
    outcome = analyse(
        frame, {"predictions": "p"}, calibration={"cuts": [0.05, 0.1, 0.2, 0.3]}, update=[]
    )
    assert outcome.table("calibration").n.tolist() == [80, 40, 40, 40, 40]


@pytest.mark.parametrize("binary", [True, False])
def test_raw_powers_of_a_year_fit_as_the_orthogonal_ones_do(binary):
    frame = simulated(400, binary=binary).assign(yr=2010 + np.arange(400) % 14)
    models = {"m": {"formula": "yr + I(yr^2) + I(yr^3)"}, "o": {"formula": "poly(yr, 3)"}}
    outcome = analyse(frame, models=models, bootstrap=16)
    for table, column in (("performance", "estimate"), ("effect_curves", "upper")):
        raw, orthogonal = (outcome.table(table, model=model)[column] for model in models)
        assert_allclose(raw, orthogonal, atol=1e-4)
    assert outcome.coefficients("m", "p_value").iloc[-1] == approx(
        outcome.coefficients("o", "p_value").iloc[-1], rel=1e-4
    )
    if binary:
        full, reduced = (
            smf.logit(f"y ~ {terms}I((yr - 2016)**2) + yr", frame).fit(disp=0)
            for terms in ("I((yr - 2016)**3) + ", "")
        )
        assert outcome.row("terms", term="I(yr^3)").statistic == approx(
            full.llr - reduced.llr, abs=1e-5
        )


@pytest.mark.parametrize(
    ("solver", "settings"),
    [(newton, {}), (firth, {"firth": True}), (path, {"alphas": [1], "fixed_lambda": 0.001})],
)
def test_a_solver_at_its_cap_is_said_and_counted(solver, settings, monkeypatch):
    assert not develop(simulated(), **settings).notes.unconverged
    monkeypatch.setattr(solver, "_MOST_STEPS", 1)
    notes = develop(simulated(), **settings).notes
    assert notes.unconverged
    assert not notes.separated


def test_a_final_fit_at_its_cap_stops_the_run(monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 1)
    with pytest.raises(UserError, match="did not converge"):
        analyse(simulated())


def test_a_centre_with_an_auc_of_one_counts_in_the_summary():
    frame = simulated(400).assign(site=np.arange(400) // 100)
    frame.loc[:99, "y"] = (frame.x1[:100] > 0) * 1
    outcome = analyse(frame, "x1", centre="site")
    assert outcome.row("centres", centre=0, metric="auc").estimate == 1
    assert outcome.row("centre_summary", metric="auc").centres == 4
    assert outcome.row("centre_summary", metric="calibration_slope").left_out == 0


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sample_size": {"r2": 0.8}}, "can't reach 0.750"),
        ({"subgroups": ["x2"]}, "the limit is 50"),
    ],
)
def test_what_cannot_be_is_refused_before_any_fitting(config, message):
    with pytest.raises(UserError, match=message):
        analyse(simulated(), **config)
    assert not list(Path("results").rglob("*.npz"))


@pytest.mark.parametrize("model", [{"penalty": "ridge"}, {"penalty": "lasso", "lambda": 1e30}])
def test_three_rows_or_an_absurd_penalty_still_give_a_report(model):
    frame = simulated(3 if len(model) == 1 else 50, binary=False)
    assert (
        "</html>"
        in analyse(frame, {"formula": "x1"} | model, folds=3, bootstrap=48, report=True).html
    )


def test_the_longest_names_still_make_files():
    simulated(seed=1).to_csv("b.csv", index=False)
    settings = {"models": {"é" * 80: {"formula": "x1"}}, "external": {"ü" * 80: {"path": "b.csv"}}}
    outcome = analyse(simulated(), report=True, folds=3, **settings)
    assert len(list((outcome.folder / "models").iterdir())) == 4
