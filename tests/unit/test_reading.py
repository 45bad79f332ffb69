import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from heldout import limits
from heldout.data.formats import read_file
from heldout.data.variables import Variables
from heldout.errors import UserError
from heldout.spec import ColumnRule, Reading, Source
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
    assert cells(text('a,b,c\n1,"well,\nmostly, well",2\n3,ill,4\n')["c"]) == ["2", "4"]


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


@pytest.mark.parametrize("token", ["3O.1", "<5", "n/a", "2,5,1"])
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
        ("t.csv", "a,b,a\n1,2,3\n", "duplicate column name 'a'"),
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", r"line 3 has 3 cell\(s\) where the header has 2"),
        ("t.csv", "a,b\n1,2\nsee the note\n3,4\n", r"line 3 has 1 cell"),
        ("t.csv", 'a,b,c\n1,2,x\n3,4,"y\n5,6,z\n7,8,z', "starts on line 3 .* not closed"),
        ("t.csv", "a,,c\n1,2,3\n", "column 2 has values but no name"),
        ("t.csv", "1,2\n3,4\n", "holds numbers .* not column names"),
        ("t.csv", "who,b\nx,1\ny,2\nTotal,3\n", "line 4 starts with 'Total'"),
        ("t.csv", "a,b\n", "no rows of data"),
        ("t.csv", "", "it is empty"),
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
