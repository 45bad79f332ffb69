"""The calculator in a browser, against `heldout predict`."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from heldout.cli import main
from support import analyse, text_of

TERMS = [
    *("age", "rcs(age, 4)", "ns(chol, 3)", "log(chol)", "poly(bmi, 2)", "bmi", "obese", "band"),
    *("sex", "sex:age", "smoke", "smoke * sex", "factor(stage)", "stage:chol", "recent", "grade"),
    *(
        "I(site %in% c('A', 'B')):chol",
        "site",
        "I(day >= '2020-07-01')",
        "I(sqrt(chol) * (sex == 'F'))",
    ),
    *("I(pmin(age, 60) * (smoke == 1 | age > 70))", "factor(points)", "I(sex * age)", "place"),
]
DATA = {
    "id": None,
    "columns": {
        "sex": {"labels": {1: "M", 2: "F"}},
        "age": {"missing": [999]},
        "grade": {"labels": {1: "high", 0: "low"}},
        "place": {"reference": "C"},
    },
    "derive": {
        "chol": "chol / 38.67",
        "bmi": "weight / height^2",
        "obese": "bmi >= 28",
        "band": 'ifelse(age < 50, "young", ifelse(age < 65, "middle", "old"))',
        "recent": 'day > "2020-04-15"',
        "grade": "stage > 1",
        "points": "obese + smoke",
        "place": "site",
    },
}
ODD = ["", "", "NA", "999", "0", "-3", "7", "0,8", "61,5", "abc", "1e2", " 55 "]


def patients(rng, n):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 18, n) * 20, "D")
    return pd.DataFrame(
        {
            "age": rng.integers(30, 85, n),
            "chol": rng.normal(220, 35, n).round(),
            "weight": rng.normal(80, 12, n).round(1),
            "height": rng.normal(1.72, 0.08, n).round(2),
            "sex": rng.integers(1, 3, n),
            "smoke": rng.integers(0, 2, n),
            "stage": rng.integers(1, 4, n),
            "site": rng.choice(list("ABC"), n),
            "day": days.strftime("%Y-%m-%d"),
        }
    )


def study(rng, model, binary=True, missing="drop", **config):
    frame = patients(rng, 500)
    lp = 0.04 * (frame.age - 55) + 0.01 * (frame.chol - 220) + 0.5 * frame.smoke
    frame["y"] = (rng.logistic(size=500) < lp) * 1 if binary else lp + rng.normal(size=500)
    frame.loc[::13, "age"] = 999
    return analyse(frame, model, True, data=DATA | {"missing": missing}, folds=2, **config)


def enter(form, patient):
    for label in form.locator("label").all():
        field, name = label.locator("input, select"), label.inner_text().split()[0]
        text = patient[name]
        if not (options := field.locator("option").all_inner_texts()):
            field.fill(text)
            continue
        shown = {"sex": {"1": "M", "2": "F"}, "smoke": {"0": "No (0)", "1": "Yes (1)"}}
        field.select_option(index=options.index(shown.get(name, {}).get(text, text)))


def by_command(frame, model="m"):
    frame.apply(lambda cells: cells.str.replace(",", ".")).to_csv("new.csv", index=False)
    assert not main(["predict", f"results/t/models/{model}.json", "new.csv", "--output", "p.csv"])
    return pd.read_csv("p.csv", dtype={"prediction_note": str}).fillna({"prediction_note": ""})


def assert_agree(form, frame, expected):
    for (_, patient), row in zip(frame.iterrows(), expected.itertuples(), strict=True):
        enter(form, patient)
        output, remarks = form.locator("output"), form.locator(".remarks").inner_text()
        found = float(output.get_attribute("data-prediction") or "nan")
        assert found == approx(row.prediction, rel=1e-9, nan_ok=True), (remarks, row)
        if np.isnan(found):
            assert remarks or "Enter" in output.inner_text()
            continue
        for word in ("imputed", "outside"):
            assert (word in remarks) == (word in row.prediction_note), (remarks, row)
        if "prediction_upper" in expected:
            assert float(output.get_attribute("data-upper")) == approx(row.prediction_upper)


@pytest.mark.parametrize("seed", range(6))
def test_it_gives_what_predict_gives_for_random_formulas_and_patients(seed, opened):
    rng = np.random.default_rng(seed)
    formula = " + ".join(np.random.default_rng(seed // 6).permutation(TERMS)[seed % 6 :: 6])
    model = {"formula": formula} | ({} if seed % 3 == 1 else {"penalty": "ridge", "lambda": 0.01})
    outcome = study(rng, model, seed % 3 != 1, "impute" if seed % 4 else "drop")
    frame = patients(rng, 12).astype(str)
    for name in frame:
        odd = ODD if name in ("age", "chol", "weight", "height") else [""]
        frame[name] = frame[name].mask(rng.random(12) < 0.15, pd.Series(rng.choice(odd, 12)))
    expected = by_command(frame)
    assert expected.prediction.count() >= 3
    assert_agree(opened(outcome).locator(".calculator"), frame, expected)


def test_existing_and_updated_models_have_one_and_a_whole_equation(opened):
    rng = np.random.default_rng(0)
    outcome = study(
        rng, {"coefficients": {"Intercept": -4, "chol": 0.5, "obese": 0.3, "sex[F]": 1}}
    )
    page, frame = opened(outcome), patients(rng, 2).astype(str)
    page.evaluate("document.querySelectorAll('details').forEach(own => own.open = true)")
    for model in ("m", "m@main.intercept", "m@main.logistic", "m@main.refit"):
        form = page.get_by_role("form", name=f"Calculator for {model}", exact=True)
        assert_agree(form, frame, by_command(frame, model))
    assert "2 is F\nchol = chol / 38.67\nbmi = weight / height^2\nobese" in text_of(outcome)


def test_it_names_the_faulty_box_and_never_shows_the_risk_of_other_values(opened, capsys):
    page = opened(study(np.random.default_rng(0), "age + chol"))
    age, chol = (page.get_by_role("textbox", name=name) for name in ("age", "chol"))
    age.fill("60")
    for typed, remark in (
        ("1,234", "chol could be 1.234 or 1234"),
        ("7 mmol", "chol is not a num"),
    ):
        chol.fill(typed)
        assert (page.inner_text("output"), chol.get_attribute("aria-invalid")) == (
            "No prediction.",
            "true",
        )
        assert remark in page.inner_text(".remarks")
    chol.fill("7")
    assert "y = 1" in page.inner_text("output")
    assert "chol is outside the development range" in page.inner_text(".remarks")
    by_command(pd.DataFrame({"age": ["60"], "chol": ["7"]}))
    assert "1 had a value outside the development range" in capsys.readouterr().out

    # Chromium loads the page afresh, and Firefox keeps it as it was.
    before = page.get_attribute("output", "data-prediction")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(100)
    after = chol.input_value(), page.get_attribute("output", "data-prediction")
    assert after in [("", ""), ("7", before)]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
