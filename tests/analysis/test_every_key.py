"""After a change to any key of the config, a rerun gives what a first run gives."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.config.checks import load_analysis
from heldout.config.schema import load_schema
from heldout.pipeline.plan import Plan
from support import analyse, configured, run_config, schema_keys, simulated

LASSO = {"models.m.penalty": "lasso"}
NET = {"models.m.penalty": "elastic_net"}
DATED = {"split": {"date": "day", "from": "2020-06-01", "format": "%d/%m/%Y"}}
COHORT = {"external.b.path": "b.csv", "update": []}
TIMED = {"data.time": "p", "horizon": 0.5}
STATES = TIMED | {"data.outcome": "k", "data.event": 1, "models.m.formula": "x1"}
EQUATION = {"models.m": {"coefficients": {"x1": 1}, "baseline_survival": {0.5: 0.8}}}
TWO_MORE = {"models.a.formula": "x1", "models.b.formula": "x2", "models.c.formula": "x3"}

# For each key: its new value, and what both runs need besides the base for that to matter.
CHANGES = {
    "name": ("u", {}),
    "title": ("Another", {}),
    "data.path": ("b.csv", {}),
    "data.sheet": ("second", {"data.path": "book.xlsx", "data.sheet": "first"}),
    "data.decimal": (",", {"data.path": "marks.csv", "data.decimal": ".", "models.m.formula": "v"}),
    "data.outcome": ("x3", {}),
    "data.event": (0, {}),
    "data.time": ("q", TIMED),
    "data.competing": ([2], STATES | {"data.competing": []}),
    "data.censor_at": (0.6, TIMED),
    "data.censoring": (["k"], TIMED),
    "models.*.higher_is": ("better", {"models.m": {"score": "x1"}}),
    "horizon": ([0.5, 0.3], TIMED | {"bootstrap": 16}),
    "models.*.baseline_survival": ({0.5: 0.7}, TIMED | EQUATION),
    "external.*.time_factor": (2, TIMED | COHORT),
    "data.weights": ("q", {"data.weights": "p"}),
    "data.prevalence": (0.1, {}),
    "data.imputations": (3, {"data.missing": "multiple", "models.m.formula": "x1 + gappy"}),
    "external.*.prevalence": (0.1, COHORT),
    "models.*.keep": (["k"], LASSO | {"models.m.lambda": 0.05}),
    "models.*.select": ("backward", {"models.m.formula": "x1 + k + p + q"}),
    "models.*.learner": ("trees", {}),
    "models.*.score": ("k", {"models.m": {"score": "x1"}}),
    "data.id": ("pair", {}),
    "data.missing_codes": ([2], {}),
    "data.columns": ({"k": {"type": "categorical"}}, {}),
    "data.columns.*.labels": ({0: "none", 1: "one", 2: "two"}, {}),
    "data.columns.*.reference": (1, {"data.columns.k.reference": 0}),
    "data.columns.*.type": ("categorical", {}),
    "data.columns.*.missing": ([2], {}),
    "data.columns.*.label": ("Kind", {}),
    "data.derive": ({"d": "x2^2"}, {"data.derive": {"d": "x2"}, "models.m.formula": "x1 + d"}),
    "data.exclude": (["x3 > 1"], {}),
    "data.outliers": ({"x1": {"z": 1.5}}, {}),
    "data.outliers.*.iqr": (0.2, {"data.outliers.k.iqr": 1, "data.derive": {"k": "x3"}}),
    "data.outliers.*.z": (1, {"data.outliers.k.z": 3, "data.derive": {"k": "x3"}}),
    "data.missing": ("impute", {"models.m.formula": "x1 + gappy"}),
    "data.truth": ("x2", {"data.outcome": "x3", "data.truth": "x1", "models.m.formula": "k"}),
    "models.*.formula": ("x1 + I(k^2)", {}),
    "models.*.penalty": ("firth", {}),
    "models.*.alpha": (0.1, NET),
    "models.*.lambda": (0.05, LASSO | {"models.m.lambda": 0.01}),
    "models.*.rule": ("1se", LASSO),
    "models.*.pick_best": (["b", "c"], TWO_MORE | {"models.m": {"pick_best": ["a", "b"]}}),
    "models.*.coefficients": (
        {"Intercept": 0, "x1": 2},
        {"models.m": {"coefficients": {"Intercept": 0, "x1": 1}}},
    ),
    "models.*.file": ("results/two/models/m.json", {"models.m": {"file": "one.json"}}),
    "models.*.predictions": ("q", {"models.m": {"predictions": "p"}}),
    "seed": (2, LASSO | {"bootstrap": 16}),
    "folds": (4, {}),
    "repeats": (2, {}),
    "bootstrap": (32, {"bootstrap": 16, "data.missing": "impute"}),
    # The column leaves `.`, though the formula still names it.
    "split": (
        {"date": "year", "from": 7},
        {"data.path": "years.csv", "models.m.formula": ". + x1:year"},
    ),
    "split.date": ("later", DATED),
    "split.from": ("2020-08-01", DATED),
    "split.format": ("%m/%d/%Y", DATED),
    "draws": ("stata", COHORT | {"update": ["intercept"], "split": 0.5}),
    "centre": ("site", {"centre": "k"}),
    "subgroups": (["site"], {"subgroups": ["k"]}),
    "min_events": (50, {"subgroups": ["site"]}),
    "external": ({"c": {"path": "b.csv"}}, COHORT),
    "external.*.path": ("c.csv", COHORT),
    "external.*.sheet": ("third", {"external.b": {"path": "book.xlsx", "sheet": "second"}}),
    "external.*.decimal": (
        ",",
        {"external.b": {"path": "marks.csv", "decimal": "."}, "models.m.formula": "v"},
    ),
    "external.*.shared_ids": (
        "same_patient",
        COHORT | {"data.id": "pair", "external.b.shared_ids": "coincidence"},
    ),
    "update": (["refit"], COHORT),
    "calibration": ({"groups": 3}, {}),
    "calibration.groups": (5, {}),
    "calibration.cuts": ([0.4], {"calibration.cuts": [0.3]}),
    "thresholds": ([0.333], {"bootstrap": 16}),
    "contrasts": ({"x1": [0, 2]}, {}),
    "sample_size.r2": (0.1, {}),
    "figures.formats": (["pdf"], {}),
    "figures.dpi": (51, {"figures": {"formats": ["png"], "dpi": 50}}),
    "jobs.folds": (3, {}),
    "jobs.bootstrap": (2, {"bootstrap": 32}),
}
ANY_NAME = {"data": "k", "models": "m", "external": "b"}
# These leave the tables, models and predictions as they were, but must still remake the report.
NO_NUMBERS = {"title", "figures.formats", "figures.dpi", "jobs.folds", "jobs.bootstrap", "name"}

# What the methods say once a key has changed, and did not say before.
SAYS = {
    "data.outcome": "The outcome was x3",
    "data.event": "y = 0",
    "data.time": "within q = 0.5",
    "data.competing": "competing event was k = 2",
    "data.censor_at": "follow-up was ended at p = 0.6",
    "data.censoring": "censoring was allowed to depend on k",
    "models.*.higher_is": "more taken as better",
    "horizon": "p = 0.5 and p = 0.3",
    "external.*.time_factor": "times were multiplied by 2",
    "data.weights": "weighted by q",
    "data.prevalence": "to a prevalence of 10.0%",
    "data.imputations": "imputed 3 times",
    "external.*.prevalence": "It was weighted to a prevalence of 10.0%",
    "models.*.keep": "did not penalise k",
    "models.*.select": "backward elimination",
    "models.*.learner": "gradient-boosted trees",
    "models.*.score": "using k",
    "data.id": "identified by pair",
    "data.missing_codes": "2 in any column",
    "data.columns": "on 3 parameters",
    "data.columns.*.labels": "on 3 parameters",
    "data.columns.*.type": "on 3 parameters",
    "data.columns.*.missing": "2 in k to mean",
    "data.columns.*.label": "Kind",
    "data.derive": "d as x2^2",
    "data.exclude": "excluded for x3 > 1",
    "data.outliers": "x1 lay more than 1.5 times the standard deviation",
    "data.outliers.*.iqr": "0.2 times the interquartile range",
    "data.outliers.*.z": "1 times the standard deviation",
    "data.missing": "averaged over their distribution",
    "data.truth": "true means in x2",
    "models.*.formula": "k^2",
    "models.*.penalty": "Firth",
    "models.*.alpha": "0.1",
    "models.*.lambda": "0.05",
    "models.*.rule": "one-standard-error rule",
    "models.*.pick_best": "“b” and “c”",
    "models.*.file": "x1 and k",
    "models.*.predictions": "column q",
    "seed": "seed was 2",
    "folds": "4-fold",
    "repeats": "repeated 2 times",
    "bootstrap": "32 bootstrap replicates",
    "split": "by year, models were developed on patients from before 7",
    "split.date": "In a split by later",
    "split.from": "before 2020-08-01",
    "draws": "generator of Stata",
    "centre": "Each site was left out",
    "subgroups": "subgroups by site",
    "min_events": "fewer than 50",
    "external": "cohort “c”",
    "external.*.shared_ids": "as of patients in the main data",
    "update": "refitting all coefficients",
    "calibration": "3 groups",
    "calibration.groups": "5 groups",
    "calibration.cuts": "cut at 0.4",
    "thresholds": "risk of 33.3%",
    "contrasts": "from 0 to 2 for x1",
    "sample_size.r2": "R² of 0.1",
}
# No step of the methods: where data lie, how they are spelt, and what the tables show anyway.
NO_STEP = NO_NUMBERS | {
    *("data.path", "data.sheet", "data.decimal", "split.format", "data.columns.*.reference"),
    *("external.*.path", "external.*.sheet", "external.*.decimal"),
    *("models.*.coefficients", "models.*.baseline_survival"),
}


def patients(seed):
    rng, n = np.random.default_rng([7, seed]), 160
    frame = simulated(n, seed=seed)
    days = [[f"{d}/{m}/2020" for d, m in rng.integers(1, 13, (n, 2))] for _ in range(2)]
    return frame.assign(
        k=rng.integers(0, 3, n),
        site=rng.choice(list("abc"), n),
        pair=np.arange(n) // 2 + 40 * seed,
        gappy=frame.x2.mask(frame.index % 6 == 0),
        p=rng.random(n),
        q=rng.random(n),
        v=rng.integers(1001, 9999, n) / 1000,
        day=days[0],
        later=days[1],
    )


def write_files(key):
    for seed, name in enumerate(("data", "b", "c")):
        patients(seed).to_csv(f"{name}.csv", index=False)
    simulated(160).assign(year=np.arange(160) % 10).to_csv("years.csv", index=False)
    patients(3).to_csv("marks.csv", sep=";", index=False, float_format="%.3f", columns=["y", "v"])
    if key.endswith("sheet"):
        with pd.ExcelWriter("book.xlsx") as book:
            for seed, sheet in enumerate(("first", "second", "third"), 1):
                patients(seed).to_excel(book, sheet_name=sheet, index=False)
    if key.endswith("file"):
        for name, formula in (("one", "x1"), ("two", "x1 + k")):
            analyse(None, formula, name=name, folds=2, data={"path": "b.csv", "id": None})
        shutil.copy("results/one/models/m.json", "one.json")


def config_with(*settings):
    config = configured(None, "x1 + k", folds=3, data={"id": None}, update=[])
    for key, value in (item for some in settings for item in some.items()):
        *parents, last = key.replace("*", ANY_NAME.get(key.split(".")[0], "")).split(".")
        place = config
        for parent in parents:
            place[parent] = dict(place.get(parent) or {})
            place = place[parent]
        place[last] = value
    return config


def published(config):
    folder = run_config(config).folder
    parts = ("tables", "models", "predictions", "data")
    files = (path for part in parts for path in (folder / part).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_no_key_of_the_schema_is_left_out():
    assert set(CHANGES) == set(SAYS) ^ NO_STEP == set(schema_keys(load_schema()))


@pytest.mark.parametrize("key", CHANGES)
def test_a_rerun_gives_what_a_fresh_run_gives_and_the_methods_say_it(key):
    value, needed = CHANGES[key]
    write_files(key)
    first, second = config_with(needed), config_with(needed, {key: value})
    before, rerun = published(first), published(second)
    shutil.rmtree(Path("results", second["name"]))
    assert rerun == published(second)
    if key in SAYS:
        was, now = (own["tables/methods.csv"].decode() for own in (before, rerun))
        assert SAYS[key] in now
        assert SAYS[key] not in was
    assert (rerun == before) == (key in NO_NUMBERS)
    assert Plan(load_analysis(first)).report != Plan(load_analysis(second)).report
