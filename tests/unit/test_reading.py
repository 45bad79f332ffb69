import csv
import gzip
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from heldout import limits
from heldout.config.spec import ColumnRule, Reading, Source
from heldout.data.doubts import padded_code
from heldout.data.variables import Variables
from heldout.errors import UserError
from heldout.read.formats import read_file
from heldout.words import exact
from support import REFERENCES, analyse, lung

LEVELS = ["Never", "Former", "Current"]
TABLE = lung()[:60]
PLAIN = TABLE.to_csv(index=False)


def read(path, sheet=None, decimal=None, **rules):
    reading = Reading({name: ColumnRule(**rule) for name, rule in rules.items()})
    return Variables(read_file(Source(str(path), sheet, decimal)), reading)


def text(content, name="t.csv", **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(name, **options)


def cells(column):
    return [None if np.isnan(v) else column.text(v) for v in column.values]


def saving(name, content):
    return name, lambda path: path.write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )


def coded(write):
    frame = TABLE.assign(smoking=TABLE.smoking.map(LEVELS.index) + 1)
    return lambda path: write(
        frame, str(path), variable_value_labels={"smoking": dict(enumerate(LEVELS, 1))}
    )


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame([["Lung function"]]).to_excel(book, index=False, header=False)
        TABLE.to_excel(book, startrow=2, startcol=1, index=False)


def respelt(line_number, level):
    return (level, level.upper(), level, f" {level.lower()} ", level)[line_number % 5]


SAVED = {
    "tabs": saving("t.tsv", TABLE.to_csv(index=False, sep="\t")),
    "gzip": saving("t.txt.gz", gzip.compress(PLAIN.encode())),
    "decimal commas": saving("t.csv", TABLE.to_csv(index=False, sep=";", decimal=",")),
    "quoted decimal commas": saving("t.csv", TABLE.to_csv(index=False, decimal=",")),
    "byte-order mark": saving("t.csv", PLAIN.encode("utf-8-sig")),
    "utf-16": saving(
        "t.txt", TABLE.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16")
    ),
    "windows-1252": saving("t.csv", ("Étude – volume\n" + PLAIN).encode("cp1252")),
    "carriage returns": saving("t.csv", PLAIN.replace("\n", "\r")),
    "title rows": saving(
        "t.csv", "Lung study,,,\nExported on Monday, by the registry,,\n,,,\n" + PLAIN
    ),
    "empty rows and columns": saving("t.csv", "\n" + PLAIN.replace("\n", ",,\n\n") + ",,,,,\n  \n"),
    "closing notes": saving("t.csv", PLAIN + "\nSource: the lung registry\nNot for release,,,\n"),
    "row numbers": saving("t.csv", TABLE.to_csv()),
    "write.table": saving(
        "t.txt", TABLE.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    ),
    "stray spaces": saving("t.csv", PLAIN.replace(",", " , ")),
    "spellings": saving(
        "t.csv",
        TABLE.assign(smoking=list(map(respelt, range(60), TABLE.smoking))).to_csv(index=False),
    ),
    "excel": ("t.xlsx", workbook),
    "stata": ("t.dta", coded(pyreadstat.write_dta)),
    "spss": ("t.sav", coded(pyreadstat.write_sav)),
    "sas transport": ("t.xpt", lambda path: pyreadstat.write_xport(TABLE, str(path))),
    "parquet": ("t.parquet", TABLE.astype({"smoking": pd.CategoricalDtype(LEVELS)}).to_parquet),
    **{
        kind: saving(f"t.{kind}", (REFERENCES / f"lung.{kind}").read_bytes())
        for kind in ("rds", "rda", "sas7bdat")
    },
}


@pytest.mark.parametrize(("name", "write"), SAVED.values(), ids=SAVED)
def test_the_same_table_gives_the_same_coefficients_however_it_was_saved(name, write):
    write(Path(name))
    data = {"outcome": "fev1", "columns": {"smoking": {"reference": "Never"}}}
    expected = analyse(TABLE, data=data, folds=2).coefficients()
    found = analyse(data=data | {"path": name}, folds=2).coefficients()
    assert found.to_dict() == pytest.approx(expected.to_dict(), rel=1e-13)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"1,234.5",x\n7,y\n', [1234.5, 7]),
        ('a,b\n"1,234",x\n"12,000",y\n', [1234, 12000]),
        ("a;b\n1.234,5;x\n1 234 567;y\n", [1234.5, 1234567]),
        ("a;b\n1.234;0,5\n2.000;1,5\n", [1234, 2000]),
        ("a;b\n1,234;0,5\n2,000;1,5\n", [1.234, 2]),
        ("a;b\n1.234;x\n0.5;y\n", [1.234, 0.5]),
        ("a,b\n\u22122,x\n+1e-3,y\n", [-2, 0.001]),
        ("a,b\n\uff11\uff0e\uff15,x\n2,y\n", [1.5, 2]),
        ("a,b\n,x\nNA,x\n.,x\n3,y\n", [np.nan, np.nan, np.nan, 3]),
    ],
)
def test_numbers_as_people_write_them(content, expected):
    assert_array_equal(text(content)["a"].values, expected)


@pytest.mark.parametrize("mark", ".,")
def test_an_ambiguous_number_is_refused_until_the_config_settles_it(mark):
    content = f"a;b\n1{mark}234;x\n15;y\n"
    with pytest.raises(UserError, match=r"could be .* Say which mark is the decimal one"):
        text(content)["a"]
    assert text(content, decimal=mark)["a"].values[0] == 1.234


def test_a_quoted_cell_may_hold_a_line_break():
    assert cells(text('a,b,c\n1,"well,\nin bed, 2 days, then well",2\n3,ill,4\n')["c"]) == [
        "2",
        "4",
    ]


def test_none_is_a_level():
    column = text("a,b\nNone,1\nlight,2\nHeavy,3\n")["a"]
    assert column.levels == ("Heavy", "light", "None")
    assert cells(column) == ["None", "light", "Heavy"]


def test_one_level_in_several_unicode_forms_stays_one_level():
    assert text("a,b\nM\u00e2le,1\nMa\u0302le,2\nM\u00e2le.,3\nM\u00e2le,4\n")["a"].levels == (
        "M\u00e2le",
    )


def test_labels_keep_levels_apart_that_differ_in_case_alone():
    labels = {"AA": "both", "Aa": "one", "aa": "neither"}
    assert cells(text("g,b\nAa,1\naa,2\nAA,3\n", g={"labels": labels})["g"]) == [
        "one",
        "neither",
        "both",
    ]


@pytest.mark.parametrize("token", ["3O.1", "<5", "-", "2,5,1"])
def test_a_stray_token_stops_the_run_until_it_is_declared_missing(token):
    content = f'Title\na,b\n1.5,x\n\n"{token}",y\n3,z\n'
    with pytest.raises(UserError) as error:
        text(content)["a"]
    assert f"column 'a', row 2 (line 5 of the file): '{token}' is not a number" in str(error.value)
    assert f'a: {{missing: ["{token}"]}}' in str(error.value)
    assert cells(text(content, a={"missing": [token]})["a"]) == ["1.5", None, "3"]


def test_value_labels_as_statistics_programs_store_them():
    frame = pd.DataFrame({"grade": [3.0, 1, 2, 9, 4], "pain": [0.0, 3, 5, 7, 10]})
    labels = {
        "grade": {1: "Mild", 2: "Bad", 3: "Awful", 4: "Awful", 9: "Unknown"},
        "pain": {0: "None", 10: "Worst"},
    }
    pyreadstat.write_sav(
        frame,
        "t.sav",
        variable_value_labels=labels,
        missing_ranges={"grade": [9]},
        column_labels=["Grade of disease", None],
    )
    variables = read("t.sav")
    assert variables["grade"].categorical().levels == ("Mild", "Bad", "Awful")
    assert cells(variables["grade"]) == ["Awful", "Mild", "Bad", None, "Awful"]
    assert variables["grade"].label == "Grade of disease"
    assert variables["pain"].levels is None


def test_a_number_labelled_unknown_is_missing():
    frame = pd.DataFrame({"age": [50.0, 999, 61, 72]})
    pyreadstat.write_dta(frame, "t.dta", variable_value_labels={"age": {999: "Unknown"}})
    assert cells(read("t.dta")["age"]) == ["50", None, "61", "72"]


def test_an_r_file_keeps_its_labels_missing_codes_and_dates():
    variables = read(REFERENCES / "labelled.rds")
    assert (variables["sex"].levels, variables["sex"].label) == (("Male", "Female"), "Sex at birth")
    assert {name: cells(variables[name]) for name in ("pain", "seen", "ill", "n")} == {
        "pain": ["3", None, "5"],
        "seen": ["2020-01-31", None, "2021-05-01"],
        "ill": ["TRUE", None, "FALSE"],
        "n": ["1", None, "3"],
    }


def test_integer_categories_survive_parquet():
    pd.DataFrame({"stage": pd.Categorical([3, 1, 2])}).to_parquet("t.parquet")
    assert read("t.parquet")["stage"].levels == ("1", "2", "3")


def test_ids_keep_every_digit_and_their_case():
    ids = text(
        "id,b\n90071992547409921,1\n90071992547409922,1\naB,1\nAb,1\n007,1\n7,1\n"
    ).identifiers("id")
    assert len(ids.present()) == 6


def test_a_workbook_with_several_sheets_needs_one_named():
    with pd.ExcelWriter("t.xlsx") as book:
        for sheet, value in (("notes", 1), ("cohort", 2)):
            pd.DataFrame({"a": [value], "b": ["x"]}).to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(
        UserError, match=r"several sheets \('notes', 'cohort'\). Name one with `sheet`"
    ):
        read("t.xlsx")
    assert cells(read("t.xlsx", "cohort")["a"]) == ["2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", r"line 3 has 3 cell\(s\) where the header has 2"),
        ("t.csv", "a,b\n1,2\nsee the note\n3,4\n", r"line 3 has 1 cell"),
        ("t.csv", 'a,b,c\n1,2,x\n3,4,"y\n5,6,z\n7,8,z', "starts on line 3 .* not closed"),
        ("t.csv", "1,2\n3,4\n", "it has no header"),
        ("t.csv", "P1,61,Male\nP2,48,Female\nP3,70,Male\n", "it has no header"),
        ("t.csv", "a,b,c\nkg,cm,\n61,170,x\n70,180,y\n80,175,x\n", "line 2 .* extra header row"),
        (
            "t.csv",
            'Q1,Q2\nAge?,Height?\n"{""id"":1}","{""id"":2}"\n' + "50,170\n" * 5,
            "extra header",
        ),
        ("t.csv", "who,b\nx,1\ny,2\nTotal,3\n", "line 4 starts with 'Total'"),
        ("t.csv", "a,b\n", "no rows of data"),
        ("t.csv", "", "it is empty"),
        ("t.csv", "Unnamed: 0,\na,\nb,\n", "no column but the row numbers"),
        ("t.csv", b"PK\x03\x04\x00\x00", "not a text file"),
        ("t.dta", "a,b\n1,2\n", "can't be read as a .dta file"),
        ("t.docx", "a", "its name must end in one of"),
    ],
)
def test_a_file_that_makes_no_table_is_refused_with_the_cause(name, content, message):
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        text(content, name)


@pytest.mark.parametrize("kind", ["tabs", "excel", "stata", "parquet", "rds"])
def test_a_file_past_the_limit_on_cells_is_refused(kind, monkeypatch):
    name, write = SAVED[kind]
    write(Path(name))
    monkeypatch.setattr(limits, "CELLS", 100)
    with pytest.raises(UserError, match="cells is more than the limit of 100"):
        read(name)


def test_an_r_column_is_what_its_author_saw_and_an_odd_one_spoils_no_other():
    variables = read(REFERENCES / "odd.rda")
    assert {name: cells(variables[name]) for name in variables if name != "followed"} == {
        "visits": ["3", None, "12"],
        "sex": ["Männlich", None, "Weiblich"],
        "midnight": ["2024-01-01", None, "2023-07-01"],
        "listed": ["2024-01-01", None, "2023-07-01"],
        "asked": ["a", "(NA)", "a"],
        "ward": ["Surgical", "Medical", "Surgical"],
        "creatinine": ["1.2", "0.8", "99.9"],
        "scaled": ["-1", "0", "1"],
    }
    with pytest.raises(UserError, match="'followed' is a matrix"):
        variables["followed"]


def test_stata_and_parquet_keep_the_numbers_and_dates_that_were_typed():
    typed = ["1.2", "99.9", "16777218"]
    frame = pd.DataFrame({"single": np.array(typed, np.float32), "day": [23376.0] * 3})
    frame.to_stata("t.dta", write_index=False)
    pyreadstat.write_dta(frame, "styled.dta", variable_format={"day": "%tdDD/NN/CCYY"})
    midnight = pd.Timestamp("2024-01-01", tz="Asia/Tokyo")
    frame.assign(exact=list(map(Decimal, typed)), day=midnight, lists=[[1]] * 3).to_parquet("t.pq")
    for name in ("t.dta", "styled.dta", "t.pq"):
        assert cells(read(name)["single"]) == typed
    assert cells(read("t.pq")["exact"]) == typed
    assert cells(read("styled.dta")["day"]) == cells(read("t.pq")["day"]) == ["2024-01-01"] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_transport_file_is_read_in_either_encoding(encoding):
    pyreadstat.write_xport(pd.DataFrame({"unit": ["XXX", "mg"], "x": [1, 2]}), "t.xpt")
    content = Path("t.xpt").read_bytes().replace(b"XXX", "µg".encode(encoding).ljust(3))
    assert cells(text(content, "t.xpt")["unit"]) == ["µg", "mg"]


def test_a_workbook_is_read_as_it_looks():
    book = openpyxl.Workbook()
    book.active.title = "Read me"
    book.active.append(["Variable", "Meaning"])
    sheet = book.create_sheet("Data")
    for row in (["ward", "x", "twice"], ["A", 0.1 + 0.2, "=2*B2"], [None, 1, 2], ["B", 2, 4]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save("t.xlsx")
    variables = read("t.xlsx")
    assert (cells(variables["ward"]), cells(variables["x"])) == (["A", "A", "B"], ["0.3", "1", "2"])
    assert len(variables.raw.guesses) == 2
    with pytest.raises(UserError, match="'twice' has formulas with no stored value"):
        variables["twice"]


@pytest.mark.parametrize(("header", "name"), [("a,b,b", "b"), ("a,,c", "#2")])
def test_a_badly_named_column_stops_only_an_analysis_that_uses_it(header, name):
    variables = text(f"{header}\n1,2,3\n")
    assert cells(variables["a"]) == ["1"]
    with pytest.raises(UserError, match=r"duplicate column name|has values but no name"):
        variables[name]


@pytest.mark.parametrize("odd", ["7", "", "0389", "n/a", " 12 "])
@pytest.mark.parametrize("mark", ".,")
def test_a_column_reads_the_same_among_many_as_alone(odd, mark, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(8, 12)).round(2).astype(str).tolist()
    rows[5][6], names = odd, [f"x{j}" for j in range(12)]
    content = "\n".join(";".join(row).replace(".", mark) for row in [names, *rows])

    def found(block_cells):
        monkeypatch.setattr("heldout.read.raw._BLOCK_CELLS", block_cells)
        variables = text(content)
        return [(cells(variables[name]), padded_code(variables, name)) for name in names]

    assert found(40) == found(1)
    assert found(40)[11] == ([exact(float(row[11])) for row in rows], "")
    assert found(40)[6][1] == ("0389" if odd == "0389" else "")


def test_a_code_keeps_its_zeros():
    variables = text("dx,b\n0389,1\n389,1\n07,1\n389.0,1\n", dx={"type": "categorical"})
    assert cells(variables["dx"]) == ["0389", "389", "07", "389"]


@pytest.mark.parametrize("bmi", ["24.8", "25"])
def test_a_list_of_ticks_is_never_taken_for_a_decimal(bmi):
    with pytest.raises(UserError, match="'1,3' is not a number"):
        text(f'bmi,ticks\n{bmi},"1,3"\n23,"2,4"\n22,1\n')["ticks"]


def test_no_vote_overrides_the_decimal_mark_of_the_config():
    with pytest.raises(UserError, match="'7,5' is not a number"):
        text('a,b\n"7,5",1\n"8,25",2\n', decimal=".")["a"]


def test_na_is_a_level_once_it_has_a_label():
    labels = {"EU": "Europe", "NA": "North America"}
    assert cells(text("r,b\nNA,1\nEU,1\n,1\n", r={"labels": labels})["r"]) == [
        "North America",
        "Europe",
        None,
    ]


def test_the_usual_marks_for_no_value_are_missing_among_numbers_and_counted():
    variables = text("a,b\n1,x\nn/a,x\nN/A,x\n?,x\nNULL,x\n#DIV/0!,x\n2,x\n")
    assert cells(variables["a"]) == ["1", *[None] * 5, "2"]
    assert "4 cell(s) were taken as missing" in variables.raw.guesses[0]


def test_labelled_codes_are_missing_in_any_language_but_the_ends_of_a_scale_are_not():
    frame = pd.DataFrame({"age": [-4, 997, *range(20, 86)], "pain": [*range(11)] * 6 + [0, 10]})
    labels = {"age": {-4: "Nicht gefragt", 997: "DK"}, "pain": {0: "Keine", 10: "Stärkste"}}
    pyreadstat.write_sav(frame, "t.sav", variable_value_labels=labels)
    variables = read("t.sav")
    assert cells(variables["age"])[:3] == [None, None, "20"]
    assert_array_equal(variables["pain"].values, frame.pain)
    assert variables.frozen({"age"}).columns["age"].missing == ["-4", "997"]


@pytest.mark.parametrize(
    "form", ["%d %b %Y", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y %H:%M", "%d%b%Y", "%B %d, %Y"]
)
def test_dates_are_read_where_the_column_settles_their_order(form):
    days = pd.date_range("2021-01-05", periods=30)
    variables = text(pd.DataFrame({"day": days.strftime(form), "b": 1}).to_csv(index=False))
    assert_array_equal(variables.dates("day", None).values, (days - pd.Timestamp(0)).days)


def test_dates_that_could_be_either_way_round_are_refused():
    variables = text("day,b\n01/02/2021,1\n03/04/2021,1\n")
    with pytest.raises(UserError, match="'01/02/2021' could be day or month first"):
        variables.dates("day", None)
    assert np.diff(variables.dates("day", "%d/%m/%Y").values) == 61


def test_a_small_zipped_file_needs_little_memory():
    Path("t.csv.gz").write_bytes(gzip.compress(PLAIN.encode()))
    tracemalloc.start()
    assert read("t.csv.gz").raw.n == 60
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_long_chain_of_rules_takes_each_step_once():
    derive = {"d0": "a", "d1": "a"} | {f"d{i}": f"(d{i - 1} + d{i - 2}) / 2" for i in range(2, 400)}
    assert cells(Variables(text("a,b\n3,1\n").raw, Reading(derive=derive))["d399"]) == ["3"]
