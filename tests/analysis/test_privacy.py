"""The page and its figures hold no identifier, and describe no fewer than five patients."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from heldout.report.privacy import evened, merged_cells
from heldout.scoring.density import binned
from support import analyse, simulated, text_of


def shared(outcome):
    return outcome.html + "".join(p.read_text() for p in outcome.folder.glob("figures/*.svg"))


@pytest.mark.parametrize(
    "config",
    [
        {"centre": "mrn", "subgroups": ["mrn"], "data": {"id": "mrn"}},
        {
            "data": {
                "id": "mrn",
                "derive": {"out": 'mrn == "MRN7003"'},
                "exclude": ["out", 'mrn == "MRN7004"'],
            }
        },
        {"data": {"id": None, "exclude": ['visit %in% c("MRN7-3", "MRN7-9")']}},
    ],
    ids=["parts", "rules on the id", "a rule on an undeclared id"],
)
def test_no_identifier_is_shown(config):
    frame = simulated(120, binary=False).assign(
        mrn=[f"MRN{7000 + i // 6}" for i in range(120)], visit=[f"MRN7-{i}" for i in range(120)]
    )
    outcome = analyse(frame, "x1", report=True, folds=3, **config)
    assert "MRN7" in "".join(table.decode() for table in outcome.table_bytes().values())
    assert not re.search(r"MRN7[-0]", shared(outcome))


def test_an_ordinary_exclusion_is_quoted():
    frame = simulated().assign(sex=["F", "M"] * 100)
    outcome = analyse(frame, "x1", report=True, folds=3, data={"exclude": ['sex == "M"']})
    assert 'Rows were excluded for sex = "M" (' in text_of(outcome)


def test_the_one_patient_with_an_event_is_not_described():
    cohort = simulated(40, seed=1).assign(y=[1] + [0] * 39, age=[83.7] + [50, 60, 70] * 13)
    cohort.to_csv("b.csv", index=False)
    frame = simulated().assign(age=40 + np.arange(200) % 41)
    outcome = analyse(frame, "x1 + age", report=True, folds=3, external={"b": {"path": "b.csv"}})
    assert outcome.row("characteristics", cohort="b", group="events", variable="age").q1 == 83.7
    assert "83.7" not in text_of(outcome)
    assert "(n = 39)" not in text_of(outcome)


def test_a_level_of_one_patient_with_many_rows_is_not_described():
    frame = simulated(240, binary=False).assign(who=np.arange(240) // 6)
    frame["job"] = np.where(frame.who == 0, "pilot", np.where(frame.who % 2, "clerk", "nurse"))
    outcome = analyse(frame, "x1 + job", report=True, folds=3, data={"id": "who"})
    rows = re.findall(r"<td>job: pilot</td>(.*?)</tr>", outcome.html, re.S)
    *described, _coefficient = (re.sub(r"<[^>]*>|\s", "", row) for row in rows)
    assert described == ["&lt;5", "&lt;5"]
    assert re.search(r"job: pilot vs clerk\s*<5", text_of(outcome))


@given(st.integers(0, 1000), st.integers(10, 400))
def test_every_dot_and_run_of_bars_stands_for_five_and_the_picture_keeps_its_centre(seed, n):
    x, y = np.random.default_rng(seed).standard_t(3, (2, n))
    cells = binned(x, y)
    dots = merged_cells(cells, 5)
    assert dots["count"].min() >= 5
    assert n - 5 < dots["count"].sum() <= n
    if dots["count"].sum() == n:
        assert dots.x @ dots["count"] == approx(cells.x @ cells["count"])
    bars = pd.Series(evened(np.histogram(x, 60)[0], 5))
    runs = bars.groupby((bars != bars.shift()).cumsum()).sum()
    assert runs.sum() == approx(n)
    assert runs[runs > 0].min() > 5 - 1e-9
