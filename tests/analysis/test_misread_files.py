"""Cells that are not what they seem stop the run, and ordinary files in unusual forms are read."""

import datetime
import zipfile
from pathlib import Path
from xml.dom import minidom

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import heldout
from data_checks import answered, cleaned, initialised, patients, stop_message
from heldout.config.spec import NO_RULE, Source
from heldout.data.codes import suspected_codes
from heldout.data.overlap import identical_rows
from heldout.errors import UserError
from heldout.read.columns import read_column
from heldout.read.formats import read_file
from heldout.table import Column
from support import analyse, configured

PATIENTS = patients()
TIMED = {"outcome": "died", "time": "days"}


def with_cells(values, cells):
    """Return the values with these cells in their first rows."""
    return [*cells, *values[len(cells) :]]


@pytest.mark.parametrize(
    ("centre", "codes"),
    [
        (5, [-99, -98, -96, -95]),
        (0, [-97, -95]),
        (5, [994, 995, 996, 997, 998, 999]),
        (5, [-1000]),
        (5, [-111, 10000]),
    ],
)
def test_every_code_of_a_family_is_found(centre, codes):
    values = np.random.default_rng(0).normal(centre, 1, 300).round(2)
    assert suspected_codes(np.array(with_cells(values, codes * 3))) == codes
    assert suspected_codes(values) == []


def test_a_code_among_the_real_values_is_told_by_its_frequency():
    weights = np.random.default_rng(0).normal(80, 15, 400).round()
    assert 99 in weights
    assert suspected_codes(weights) == []
    assert suspected_codes(np.array(with_cells(weights, [99] * 40))) == [99]


def test_zeros_below_a_skewed_measurement_are_codes_and_zero_cigarettes_are_not():
    rng = np.random.default_rng(0)
    insulin, cigarettes = rng.lognormal(4.8, 0.7, 300).round(), rng.geometric(0.08, 300)
    assert suspected_codes(np.array(with_cells(insulin, [0.0] * 160))) == [0]
    assert suspected_codes(np.array(with_cells(cigarettes, [0.0] * 160))) == []


def test_one_zero_is_a_code_far_below_the_rest_but_not_close_to_them():
    rng = np.random.default_rng(0)
    sodium, acidity = rng.normal(139, 3, 300).round(), rng.normal(7.4, 0.12, 300).round(1)
    for values, codes in [(sodium, [0]), (acidity, [0]), (sodium - sodium.min() + 4, [])]:
        assert suspected_codes(np.append(values, 0)) == codes


def test_zeros_are_real_below_a_dose_and_among_logarithms():
    rng = np.random.default_rng(0)
    dose = np.append(rng.triangular(1.5, 11, 13, 400), [25, 30]).round(1)
    income = np.log(rng.lognormal(9, 0.7, 400).round(-2))
    for values in (dose, income):
        assert suspected_codes(np.array(with_cells(values, [0.0] * 120))) == []
    assert suspected_codes(np.array(with_cells(income.round(2), [0.0] * 120))) == [0]


def test_a_few_zeros_are_real_just_below_a_skewed_measurement():
    values = np.random.default_rng(0).lognormal(0, 0.6, 600).round(3)
    assert suspected_codes(np.array(with_cells(values, [0.0] * 12))) == []
    assert suspected_codes(np.array(with_cells(values, [0.0] * 120))) == [0]


@pytest.mark.parametrize(
    ("frequencies", "codes"),
    [
        ({0: 25, 1: 50, 8: 50}, []),
        ({0: 25, 1: 50, 8: 5}, [8]),
        ({0: 25, 1: 50, 9: 50}, [9]),
        ({0: 3000, 1: 120, 2: 3, 6: 2, 9: 1}, []),
        ({0: 3000, 1: 120, 2: 3, 9: 3}, [9]),
        ({5: 31, 6: 30, 7: 31, 8: 31, 9: 30}, []),
    ],
)
def test_a_single_digit_is_told_from_a_real_count(frequencies, codes):
    assert suspected_codes(1.0 * np.repeat([*frequencies], [*frequencies.values()])) == codes


def test_a_level_for_not_known_is_a_finding():
    frame = PATIENTS.assign(smoker=["y", "n", "nk"] * 100)
    outcome = analyse(frame, "smoker", data={"outcome": "died"}, folds=2)
    assert outcome.table("checks").value.tolist() == ["nk"]


def test_declaring_one_code_does_not_hide_another_in_a_cohort():
    patients(seed=1).assign(marker=lambda f: with_cells(f.marker, [-96] * 3)).to_csv("b.csv")
    frame = PATIENTS.assign(marker=with_cells(PATIENTS.marker, [-99] * 4))
    data = {"outcome": "died", "columns": {"marker": {"missing": [-99]}}}
    config = configured(frame, "marker", data=data, external={"b": {"path": "b.csv"}})
    assert "In cohort 'b': Column 'marker' is -96 in 3" in stop_message(config)
    for answer, rows in ((0, 297), (1, 300)):
        cohorts = cleaned(answered(config, answer))
        assert (cohorts["main"].n, cohorts["b"].n) == (296, rows)


def with_dates(form="%d-%m-%Y"):
    """Return patients whose follow-up is given by two dates."""
    start = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(300) * 3, "D")
    end = start + pd.to_timedelta(PATIENTS.days.to_numpy(), "D")
    return PATIENTS.drop(columns="days").assign(start=start.strftime(form), end=end.strftime(form))


@pytest.mark.parametrize(
    ("column", "form", "placeholders"),
    [
        ("end", "%d-%m-%Y", ["01-01-2996", "01-01-2999"]),
        ("end", "%Y-%m-%d", ["9999-12-31"]),
        ("start", "%d.%m.%Y", ["01.01.1900"]),
        ("start", "%Y-%m-%d", ["1970-01-01"]),
    ],
)
def test_a_placeholder_date_stops_the_run_until_it_is_declared(column, form, placeholders):
    frame, data = with_dates(form), TIMED | {"derive": {"days": "end - start"}}
    assert cleaned(configured(frame, "age", data=data, horizon=365))["main"].n == 300
    frame[column] = with_cells(frame[column], placeholders * 2)
    config = configured(frame, "age", data=data, horizon=365)
    assert f"'{column}' is {' or '.join(placeholders)}" in stop_message(config)
    times = cleaned(answered(config, 0))["main"].y["time"]
    assert_allclose(times, PATIENTS.days[2 * len(placeholders) :])


def test_predict_scores_no_row_with_a_code_but_still_scores_a_high_value():
    data = {"outcome": "died", "derive": {"stay": "end - start"}}
    outcome = analyse(with_dates(), "marker + stay", data=data, folds=2)
    new = with_dates()[:4].assign(marker=[-96, 999, 30, 5], start="20-01-2015")
    new["end"] = ["20-03-2015"] * 3 + ["01-01-2999"]
    scored = heldout.load_model(outcome.folder / "models" / "m.json").predict(new)
    assert scored.prediction.notna().tolist() == [False, False, True, False]
    assert "marker: -96 looks like a code for missing" in scored.prediction_note[0]


@pytest.mark.parametrize("formula", ["sex", "factor(sex)"])
@pytest.mark.parametrize("mark", ["[Not Available]", "'--", "[Discrepancy]", "<NA>", "--"])
def test_a_mark_for_an_empty_cell_never_becomes_a_level_unasked(mark, formula):
    frame = PATIENTS.assign(sex=with_cells(PATIENTS.sex, [mark] * 9))
    config = configured(frame, formula, data={"outcome": "died"})
    assert f"'sex' is {mark} in 9" in stop_message(config)
    assert cleaned(answered(config, 0))["main"].table["sex"].levels == ("F", "M")


@pytest.mark.parametrize("levels", [["--", "-", "+"], ["[0,5)", "[5,9]", "none"], ["[a]", "[b]"]])
def test_a_scale_of_signs_and_intervals_in_brackets_are_levels(levels):
    frame = PATIENTS.assign(g=np.resize(levels, 300))
    sample = cleaned(configured(frame, "g", data={"outcome": "died"}))["main"]
    assert set(sample.table["g"].levels) == set(levels)


@pytest.mark.parametrize("mark", ["[Not Available]", "'--", "not reported", "lost"])
def test_init_takes_a_word_in_the_time_as_missing(mark):
    config = initialised(
        PATIENTS.assign(days=with_cells(PATIENTS.days, [mark] * 3)), "died", "days"
    )
    assert_allclose(cleaned(config)["main"].y["time"], PATIENTS.days[3:])


def test_init_leaves_a_config_behind_whenever_its_message_asks_for_a_line():
    with pytest.raises(UserError, match=r"wrote data\.yaml, but it can't run yet.*negative"):
        initialised(PATIENTS.assign(days=with_cells(PATIENTS.days, [-250])), "died", "days")
    assert "time: days" in Path("data.yaml").read_text()


COMMENTS = {
    "cBioPortal": [
        "#Id\tAge\tSex",
        "#Code\tIn years\tAs recorded",
        "#STRING\tNUMBER\tSTRING",
        "#1\t1\t1",
    ],
    "prose": ['# Exported on 5 May, 2020; the "first, of two', "", "# units: years"],
    "a long licence": ["# line, after line"] * 80,
}
RECORDS = ["a1\t50\tF", "a2\t61\tM", "a3\t72\tF"]


@pytest.mark.parametrize("first_name", ["id", "#id"])
@pytest.mark.parametrize("comments", [[], *COMMENTS.values()], ids=["none", *COMMENTS])
def test_comments_above_the_header_are_skipped_but_a_header_may_start_with_a_hash(
    comments, first_name
):
    lines = [*comments, f"{first_name}\tage\tsex", *RECORDS]
    Path("d.txt").write_text("\n".join(lines))
    pd.Series(lines).str.split("\t", expand=True).to_excel("d.xlsx", header=False, index=False)
    for path in ("d.txt", "d.xlsx"):
        table = read_file(Source(path))
        assert list(table.columns) == [first_name, "age", "sex"]
        assert read_column(table, "age", NO_RULE).values.tolist() == [50, 61, 72]
        assert table.place(0) == f"row 1 (line {len(comments) + 2} of the file)"


def test_ids_that_start_with_a_hash_are_no_comments():
    Path("d.csv").write_text("#,age\n#1,50\n#2,61\n3,72\n4,40\n5,44\n")
    assert read_file(Source("d.csv")).n == 5


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_parquet_duration_is_read_as_days(unit):
    durations = pd.to_timedelta([36, None, 2400], "h").as_unit(unit)
    pd.DataFrame({"stay": durations}).to_parquet("d.parquet")
    column = read_column(read_file(Source("d.parquet")), "stay", NO_RULE)
    assert_allclose(column.values, [1.5, np.nan, 100])
    assert column.label == "stay, days"


def test_durations_in_text_are_days_but_a_few_arms_of_treatment_are_levels():
    hours = np.arange(30) * 36
    frame = pd.DataFrame({"stay": pd.to_timedelta(hours, "h"), "arm": ["7 days", "14 days"] * 15})
    frame.to_csv("d.csv", index=False)
    table = read_file(Source("d.csv"))
    assert_allclose(read_column(table, "stay", NO_RULE).values, hours / 24)
    assert read_column(table, "arm", NO_RULE).levels == ("14 days", "7 days")


def test_a_duration_in_a_workbook_is_read_as_days():
    book = openpyxl.Workbook()
    for row in (["age", "stay"], [50, datetime.timedelta(hours=36)], [60, datetime.timedelta(100)]):
        book.active.append(row)
    book.save("d.xlsx")
    assert read_column(read_file(Source("d.xlsx")), "stay", NO_RULE).values.tolist() == [1.5, 100]


def test_trials_that_share_common_rows_do_not_overlap_but_copied_rows_do():
    rng = np.random.default_rng(0)

    def trial(followed_to_the_end):
        days = np.where(rng.random(1000) < followed_to_the_end, 1826, rng.integers(1, 1826, 1000))
        return pd.DataFrame({"days": days, "stage": rng.integers(1, 5, 1000)}, dtype=float)

    def matches(*frames):
        tables = ({name: Column(frame[name].to_numpy()) for name in frame} for frame in frames)
        return identical_rows(*tables).sum()

    recent, earlier = trial(0.3), trial(0.8)
    assert matches(recent, earlier) == 0
    assert matches(recent, pd.concat([earlier[:500], recent[:500]])) >= 500


def test_characters_that_xml_forbids_leave_the_figures_and_the_word_file_well_formed():
    frame = PATIENTS.assign(sex=PATIENTS.sex.replace({"M": "Male\uffff\ufffe\x01"}))
    outcome = analyse(frame, "age + sex", report=True, data={"outcome": "died"}, folds=2)
    figures = [minidom.parse(str(path)).toxml() for path in outcome.folder.glob("figures/*.svg")]
    assert any("Male" in figure for figure in figures)
    with zipfile.ZipFile(outcome.folder / "report.docx") as word_file:
        assert "Male" in minidom.parseString(word_file.read("word/document.xml")).toxml()
