import math
import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.backends.backend_agg import FigureCanvasAgg
from pytest import approx

from heldout import words
from heldout.cli import main
from heldout.report import render
from heldout.report.plots.style import theme
from support import ROOT, analyse, run_config, simulated, text_of, ward

NASTY = "<img src=x onerror=alert(1)>'$\\frac{$"


def stored_predictions(frame):
    frame.to_csv("new.csv", index=False)
    Path("out.csv").unlink(missing_ok=True)
    main(["predict", "results/t/models/m.json", "new.csv", "--output", "out.csv"])
    return pd.read_csv("out.csv").prediction


PATIENTS = ward()


def test_the_printed_equation_and_its_example_give_the_stored_predictions():
    text = text_of(analyse(PATIENTS, "ns(age, 3) * sex + log(lactate) + poly(sbp, 2)", report=True))
    equation = (
        re.search(r"^lp = (.*?)^risk", text, re.S | re.M)[1].replace("\n", " ").replace("^", "**")
    )
    for (_, patient), expected in zip(
        PATIENTS[:9].iterrows(), stored_predictions(PATIENTS[:9]), strict=True
    ):
        lp = eval(equation, {"pmax": max, "log": math.log}, dict(patient))
        assert 1 / (1 + math.exp(-lp)) == approx(expected, rel=1e-5)
    given, risk = re.search(r"Worked example, for (.*?): .* a risk of ([\d.]+)%", text).groups()
    example = pd.DataFrame([dict(re.findall(r"(\w+) = ([\w.]+)", given))])
    assert float(risk) == approx(100 * stored_predictions(example)[0], abs=0.05)


def test_names_and_levels_stay_text_everywhere(opened):
    frame = (
        simulated()
        .assign(**{NASTY: ["=cmd()", "</script>$^$"] * 100})
        .rename(columns={"x1": "_x$"})
    )
    formula = f"`_x$` * `{NASTY.replace(chr(92), chr(92) * 2)}`"
    outcome = analyse(
        frame,
        formula,
        report=True,
        title=NASTY,
        subgroups=[NASTY],
        figures={"formats": ["png", "pdf"], "dpi": 50},
    )
    page = opened(outcome)
    assert page.inner_text("h1") == NASTY
    assert page.locator("option").all_inner_texts() == ["", "</script>$^$", "=cmd()"]
    assert "&lt;/script&gt;$^$" in (outcome.folder / "figures" / "subgroups_m_1.svg").read_text()
    assert outcome.table("levels").level.tolist() == ["</script>$^$", "'=cmd()"]
    assert {path.suffix for path in (outcome.folder / "figures").glob("roc_cv.*")} == {
        ".svg",
        ".png",
        ".pdf",
    }


def test_findings_come_from_the_numbers_and_empty_sections_are_absent():
    frame = simulated(70, 14, effect=0.5)
    frame.loc[:9, "x2"] = np.nan
    text = text_of(analyse(frame, report=True, bootstrap=16))
    summary = text[: text.index("The data")]
    assert "y = 1" in summary
    for finding in (
        "the wrong way round for “m”",
        "10 rows (14.3%) were dropped",
        "fewer than 100",
        "Riley",
        "Trust cross-validation",
    ):
        assert finding in summary
    assert re.search(r"AUC.{0,45}, by cross-validation", summary)
    calm = analyse(simulated(3000, binary=False), report=True)
    assert "No check found a problem" in text_of(calm)
    assert re.findall(r'<section id="(\w+)"', calm.html) == [
        "data",
        "models",
        "performance",
        "calibration",
        "use",
        "methods",
    ]


def test_the_fold_mean_leads_where_pooling_biases_the_auc():
    outcome = analyse(simulated(90).assign(f=np.arange(90) % 9), "1", report=True, folds="f")
    assert outcome.measure("auc").estimate < 0.48
    assert "AUC 0.50 (" in text_of(outcome)
    assert "Pooling ranks patients from different folds" in text_of(outcome)
    assert "Everyone gets the same prediction" in text_of(outcome)
    assert outcome.table("findings", kind="calibration").empty


def test_a_shifted_cohort_and_an_odd_centre_are_called_out_for_what_they_are():
    frame = simulated(600, binary=False).assign(site=np.arange(600) % 6)
    frame.assign(y=frame.y + 5, x3=frame.x3 + 0.01).to_csv("b.csv", index=False)
    frame["y"] += frame.site == 2
    text = text_of(
        analyse(frame, report=True, centre="site", external={"b": {"path": "b.csv"}}, update=[])
    )
    assert "In cohort “b”, predictions are too low overall for “m”" in text
    assert "Predictions of “m” are too low overall where site is 2" in text
    assert "no clear sign of any predictive value" not in text


@pytest.mark.parametrize(
    "path", sorted((ROOT / "config" / "examples").glob("*.yaml")), ids=lambda p: p.stem
)
def test_each_example_runs_and_its_report_has_no_gap(path):
    Path("data").symlink_to(ROOT / "data")
    config = yaml.safe_load(path.read_text()) | {"figures": {"formats": []}}
    outcome = run_config(config | {"bootstrap": min(config.get("bootstrap", 16), 16)}, report=True)
    text = text_of(outcome)
    assert (
        outcome.html.count("<img") - 1 == len(list((outcome.folder / "figures").glob("*.svg"))) > 5
    )
    assert not re.search(r"\bnan\b|\bNone\b", text)


def test_nothing_is_clipped_with_six_models_and_long_names(monkeypatch):
    long = "a_predictor_with_a_name_that_goes_on_and_on_for_far_too_long"
    frame = simulated().rename(columns={"x1": long})
    models = {
        f"{'WIDE_' * 12}{i}": {"formula": f"{long} + x2" if i % 2 else f"{long} * x3"}
        for i in range(6)
    }
    clipped = []

    def check(panel, files):
        (files.folder / f"{panel.name}.svg").write_text("")
        if "WIDE" not in panel.name or panel.name.endswith(("0", "1", "0_cv")):
            with matplotlib.rc_context(theme()):
                figure = render.compose(panel)
                FigureCanvasAgg(figure).draw()
            drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
            clipped.append(
                min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) < 0 and panel.name
            )

    monkeypatch.setattr(render, "save", check)
    monkeypatch.setattr("heldout.report.page.write_word", lambda *_: None)
    analyse(frame, models=models, report=True, folds=3)
    assert len(clipped) > 10
    assert not any(clipped), clipped


def test_panels_whose_names_join_up_alike_keep_their_own_figures():
    frame = simulated(400).assign(g=["a", "b"] * 200)
    simulated(400, seed=1).assign(g=frame.g).to_csv("e.csv", index=False)
    outcome = analyse(
        frame,
        models={"m": {"formula": "x1"}, "m_2020": {"formula": "x1 + x3"}},
        external={"2020": {"path": "e.csv"}},
        update=[],
        subgroups=["g"],
        folds=3,
        report=True,
    )
    images = re.findall(r"<img[^>]* src=\"(.*?)\"", outcome.html)[1:]
    assert len(images) == len(set(images)) == len(list(outcome.folder.glob("figures/*.svg")))
    assert list(outcome.folder.glob("figures/*~2.svg"))


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ((0.73241, 0.7016, 0.7633), "0.732 (0.702 to 0.763)"),
        ((0.73241, 0.55, 0.91), "0.73 (0.55 to 0.91)"),
        ((1234.5, -800, 3269), "1,234 (−800 to 3,269)"),
        ((0.73241, None, None), "0.732"),
    ],
)
def test_numbers_are_rounded_to_what_their_interval_supports(numbers, expected):
    assert words.interval(*numbers) == expected


def test_a_wide_interval_rounds_no_other_number_of_its_column_away():
    column = [words.interval(0.607), words.interval(-2568, -107_121, -61)]
    assert words.aligned(column)[0] == "0.61"
