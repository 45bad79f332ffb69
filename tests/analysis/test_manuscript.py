"""The report in the reader's words, and as a Word file."""

import re
import zipfile

import docx
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from support import analyse, simulated, simulated_follow_up, text_of

LABELS = {
    "x1": {"label": "Age, years"},
    "smoke": {"label": "Smoker"},
    "code": {"label": "Stage"},
    "g": {"label": "Blood <group> & \x0btype"},
}


def labelled(kind, **config):
    frame = simulated_follow_up() if kind == "timed" else simulated(240, binary=kind == "binary")
    frame = frame.assign(smoke=[0, 1, 1, 0] * 60, code=[1, 2, 3] * 80, g=np.repeat([*"ABO"], 80))
    data = {"columns": LABELS | ({"t": {"label": "months"}} if kind == "timed" else {})}
    if kind == "timed":
        data, config = data | {"time": "t"}, config | {"horizon": 6}
    formula = "rcs(x1, 3) + smoke * g + factor(code)"
    return analyse(frame, formula, True, data=data, folds=3, **config)


@pytest.mark.parametrize("kind", ["binary", "continuous", "timed"])
def test_tables_and_figures_use_labels_and_name_the_references(kind):
    outcome = labelled(kind)
    text = text_of(outcome)
    text = text[: text.index("Using the model", text.index("Calibration of"))]
    figures = "".join(path.read_text() for path in outcome.folder.glob("figures/*.svg"))
    assert not re.search(r"\w\[|\b(x1|smoke|code|rcs|factor\()", text)
    assert not re.search(r">[^<]*(\w\[|\bx1|\bsmoke|\bcode)", figures)
    assert re.search(r"Stage: 1\s*Reference", text)
    assert re.search(r"Stage: 3\s*80 \(33.3%\)", text)
    assert "Smoker: yes vs no" in text
    assert ("by 6 months" in text) == (kind == "timed")


def test_the_results_cite_the_best_model_alone_and_give_its_lead_over_the_others():
    frame = simulated(600).assign(y=lambda f: 1 * (f.x1.abs() + 0.3 * f.x2 > 0.7))
    models = {"trees": {"formula": "x1 + x2", "learner": "trees"}, "line": {"formula": "x1 + x3"}}
    outcome = analyse(frame, models=models, report=True, folds=3)
    document = docx.Document(outcome.folder / "report.docx")
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    cited = re.search(r"The final model used .*? \((.*?)\)", text)[1]
    assert re.search(rf"{cited}\. Each predictor's share of the gain", text)
    assert "Equation of" not in text_of(outcome)
    (pair,) = outcome.table("comparisons", metric="auc_fold_mean", design="cv").itertuples()
    stated = float(re.search(r"“trees” minus another's was (\S+)", text)[1])
    assert stated == approx(-pair.difference, abs=0.005)


def test_a_rule_is_given_in_the_reader_s_words_and_the_top_risks_pile_up_in_no_bar():
    data = {"columns": {"x1": LABELS["x1"]}, "exclude": ["x1 >= 2 | (is.na(x2) & x3 < 0)"]}
    outcome = analyse(simulated(2000), "x1 + x2", True, data=data, folds=3)
    assert "excluded for Age (years) ≥ 2 or (x2 was missing and x3 < 0) (" in text_of(outcome)
    bars = outcome.table("risk_histogram", design="cv")
    risks = pd.read_csv(next(outcome.folder.glob("predictions/m/cv*.csv"))).prediction
    expected = np.histogram(risks, [*bars.lower, 1])[0]
    assert (bars.events + bars.non_events).tolist() == expected.tolist()
    assert risks.max() == approx(bars.upper.iloc[-1])


def test_the_word_file_has_a_journal_s_order_and_the_page_s_numbers():
    outcome = labelled("binary", thresholds=[0.3], subgroups=["smoke"])
    document = docx.Document(outcome.folder / "report.docx")
    headings = [p.text for p in document.paragraphs if p.style.name == "Heading 1"]
    assert headings == ["Methods", "Results", "Tables", "Figures", "Supplement"]
    page = "".join(text_of(outcome).split())
    for table in document.tables[:-1]:
        for row in table.rows:
            assert "".join("".join(cell.text for cell in row.cells).split()) in page
    assert len(document.tables) == outcome.html.count("<table")
    assert len(document.inline_shapes) == len(list(outcome.folder.glob("figures/*.svg")))
    text = " ".join(p.text for p in document.paragraphs)
    auc = outcome.row("headline", metric="auc", design="cv")
    assert f"the AUC was {auc.estimate:.2f} (95% CI {auc.lower:.2f} to" in text
    xml = zipfile.ZipFile(outcome.folder / "report.docx").read("word/document.xml").decode()
    links = set(re.findall(r'w:anchor="(.*?)"', xml))
    assert len(links) > 10
    assert links <= set(re.findall(r'bookmarkStart w:id="\d+" w:name="(.*?)"', xml))


def test_with_many_models_the_best_leads_and_the_rest_fold_away(opened):
    formulas = ["x2", "x1 + x3", "x1", "x3"]
    models = {f"m{i}": {"formula": formula} for i, formula in enumerate(formulas)}
    page = opened(analyse(simulated(), models=models, report=True, folds=3))
    shown = page.inner_text("main")
    assert "Coefficients of “m1”" in shown
    assert "Coefficients of “m0”" not in shown
    assert page.get_attribute(".leading img", "alt") == "m1, cross-validation"
    page.locator("summary", has_text="m0").first.click()
    assert "Coefficients of “m0”" in page.inner_text("main")
    targets = page.eval_on_selector_all("a[href]", "links => links.map(a => a.hash.slice(1))")
    assert len(targets) > 20
    assert set(targets) <= set(page.eval_on_selector_all("[id]", "all => all.map(e => e.id)"))
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    assert page.eval_on_selector_all("html, .scroll", too_wide) == []


def test_a_coarse_score_has_a_dot_for_each_value_no_curve_and_a_caution():
    frame = simulated(600).assign(points=lambda f: np.digitize(f.x1, [0, 1]))
    outcome = analyse(frame, {"score": "points"}, report=True)
    groups = outcome.table("calibration", design="cv")
    assert groups.observed.tolist() == approx(frame.groupby("points").y.mean().tolist())
    assert "Lowess" not in (outcome.folder / "figures" / "calibration_m_cv.svg").read_text()
    assert "devised on these patients" in text_of(outcome).split("The data")[0]


def test_an_effect_inside_an_interaction_names_its_stratum_and_tied_quartiles_are_owned_up():
    frame = simulated(400).assign(g=["a", "b", "b", "b"] * 100, dose=lambda f: f.x2.clip(1))
    text = text_of(analyse(frame, "x1 * g + dose", report=True, folds=3))
    assert re.search(r"x1: \S+ vs \S+ \(at g: b\)", text)
    assert "Where the quartiles are equal" in text


def test_a_level_with_few_events_shows_no_count_of_them_in_any_table():
    frame = simulated(300).assign(g="common")
    frame.loc[[*frame.index[frame.y == 1][:2], *frame.index[frame.y == 0][:17]], "g"] = "rare"
    page = analyse(frame, "x1 + g", report=True, folds=3, subgroups=["g"]).html
    for level, counts in (("rare", {"19"}), ("common", {"281"})):
        rows = re.findall(rf"<td>g: {level}</td>(.*?)</tr>", page, re.S)[:2]
        assert set(re.findall(r"<span>(\d+)</span>", "".join(rows))) == counts
    assert not re.search(r"19</span> <span class=\"limits\">\(2\)", page)
