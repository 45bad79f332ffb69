"""What the tests share: small data, and ways to run an analysis."""

import html
import json
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import yaml

import run
from heldout.config.checks import load_analysis
from heldout.config.models import PenalisedSpec, RegressionSpec
from heldout.learners import learner_for
from heldout.outcomes.binary import Binary
from heldout.outcomes.continuous import Continuous
from heldout.outcomes.survival import Survival
from heldout.pipeline.plan import Plan
from heldout.sample import Sample
from heldout.table import Column

ROOT = Path(__file__).resolve().parents[1]
REFERENCES = ROOT / "tests" / "references"
R = json.loads((REFERENCES / "r.json").read_text())
SURVIVAL = json.loads((REFERENCES / "survival.json").read_text())
HORIZON = 8.25


@cache
def _shipped(name):
    return pd.read_csv(ROOT / "data" / name)


def lung():
    return _shipped("lung_function.csv").copy()


def ward(complete=True):
    frame = _shipped("admissions.csv")
    frame = frame.assign(y=(frame.icu == "Yes") * 1).drop(columns="icu")
    return frame.dropna().reset_index(drop=True) if complete else frame


def simulated(n=200, p=3, seed=0, binary=True, effect=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p)).round(4), columns=[f"x{j + 1}" for j in range(p)])
    lp = effect * (frame.x1 - 0.5 * frame.iloc[:, -1])
    return frame.assign(y=(rng.logistic(size=n) < lp) * 1 if binary else lp + rng.normal(size=n))


def followed():
    """R's data: `y` marks the event at time `t`, and `state` also has 2 for a competing one."""
    return pd.DataFrame(SURVIVAL["data"])


def simulated_follow_up(n=240, seed=0, competing=False):
    rng = np.random.default_rng([5, seed])
    frame = pd.DataFrame(rng.normal(size=(n, 2)).round(4), columns=["x1", "x2"])
    rates = [0.08 * np.exp(0.8 * frame.x1 - 0.4 * frame.x2), 0.04 * np.exp(0.5 * frame.x2)]
    times = np.array([rng.uniform(0, 30, n), *(rng.exponential(1 / own) for own in rates)])
    times = times if competing else times[:2]
    return frame.assign(t=times.min(axis=0).round(6), y=times.argmin(axis=0))


def timed_sample(frame, status="y", horizon=HORIZON, patient=None):
    frame = pd.DataFrame(frame)
    sample = sample_of(frame, status, patient)
    competing = ["2"] if (frame[status] == 2).any() else []
    outcome = Survival(status, "", "1", competing, ["0"], "t", horizons=(horizon,))
    y = outcome.response(sample.table | {status: Column(sample.y)}, str)
    return replace(sample, y=y, outcome=outcome)


def outcome_of(y):
    return Binary("y", "", "1", "0") if set(y) <= {0, 1} else Continuous("y", "")


def sample_of(frame, outcome="y", patient=None):
    table = {}
    for name, values in frame.drop(columns=outcome).items():
        if pd.api.types.is_numeric_dtype(values):
            table[name] = Column(values.to_numpy(float))
        else:
            codes, levels = pd.factorize(values, sort=True)
            table[name] = Column(np.where(codes < 0, np.nan, codes), tuple(levels))
    y = frame[outcome].to_numpy(float)
    return Sample(table, y, outcome_of(y), np.arange(len(y)) + 1, patient, tuple(table))


def develop(frame, formula=".", outcome="y", weights=None, **settings):
    spec = (PenalisedSpec if "alphas" in settings else RegressionSpec)("m", formula, **settings)
    return learner_for(sample_of(frame, outcome), spec).develop_one(
        np.ones(len(frame)) if weights is None else weights, (1,)
    )


def configured(frame=None, model=".", **config):
    """A config for data.csv in the working directory, with the slow designs turned off."""
    if frame is not None:
        frame.to_csv("data.csv", index=False)
    models = {"m": {"formula": model} if isinstance(model, str) else model}
    data = {"path": "data.csv", "outcome": "y"} | config.get("data", {})
    if frame is not None and "patient" in frame:  # R's figures take these rows as independent
        data = {"id": None} | data
    defaults = {"name": "t", "models": models, "bootstrap": 0, "figures": {"formats": []}}
    return defaults | config | {"data": data}


def whole_analyses():
    """Three small configs that between them use every rule and make every table."""
    frame = simulated(240).assign(site=list("abc") * 80)
    frame.loc[::9, "x2"] = np.nan
    simulated(240, seed=1).assign(site=frame.site).to_csv("b.csv", index=False)
    models = {
        "m": {"formula": "x1 + x2 + site"},
        "lasso": {"formula": "x1 + x2 + x3", "penalty": "lasso"},
        "best": {"pick_best": ["m", "lasso"]},
    }
    yield configured(
        frame,
        models=models,
        data={"missing": "impute", "outliers": {"x1": {"z": 2.5}}},
        external={"b": {"path": "b.csv"}},
        bootstrap=16,
        folds=3,
        split=0.5,
        centre="site",
        subgroups=["site"],
        thresholds=[0.3],
    )
    frame = simulated(binary=False).assign(mean=lambda f: f.x1 - f.x3 / 2)
    frame["g"] = ["a", "b", "Unknown", "NA"] * 50
    models = {"m": {"formula": "x1"}, "curved": {"formula": "x1 + rcs(x2, 3) * g"}}
    config = configured(frame, models=models, data={"truth": "mean"}, folds=3, name="linear")
    Path("data.csv").write_text(f"A title\n\n{Path('data.csv').read_text()}")
    yield config
    frame = simulated_follow_up().assign(
        points=lambda f: f.x1.round(), x2=lambda f: f.x2.mask(f.x1 > 1)
    )
    models = {
        "m": {"formula": "."},
        "s": {"score": "points"},
        "t": {"formula": ".", "learner": "trees"},
    }
    data = {"time": "t", "missing": "multiple", "censoring": ["points"]}
    yield configured(frame, models=models, data=data, horizon=5, folds=2, name="timed")


def run_job(plan, output):
    """Run a rule's script in this process, on the files that its rule would give it."""
    job, paths = plan.jobs[output], [plan.cleaned, output]
    if job.rule in ("split", "predict", "decompose"):
        resampling = Path(output).relative_to(plan.work).parts[2]
        paths.insert(1, plan.work / "assign" / f"{resampling}.npy")
    elif job.rule == "report":
        paths[1] = plan.results / "work" / "report"
    run.run(job, *map(Path, {"clean": [output], "tidy": []}.get(job.rule, paths)))


class Outcome:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()

    def table(self, name, **wanted):
        frame = pd.read_csv(
            self.folder / "tables" / f"{name}.csv", keep_default_na=False, na_values=[""]
        )
        for column, value in wanted.items():
            frame = frame[frame[column] == value]
        return frame

    def row(self, name, **wanted):
        found = self.table(name, **wanted)
        assert len(found) == 1, found
        return found.iloc[0]

    def measure(self, metric, design="cv", model="m", **wanted):
        return self.row("performance", model=model, design=design, metric=metric, **wanted)

    def coefficients(self, model="m", column="estimate"):
        return self.table("coefficients", model=model, fit="full").set_index("term")[column]

    def predictions(self, pattern, model="m"):
        (path,) = (self.folder / "predictions" / model).glob(f"{pattern}*.csv")
        return pd.read_csv(path)

    def table_bytes(self):
        return {path.name: path.read_bytes() for path in (self.folder / "tables").glob("*.csv")}

    @property
    def html(self):
        return (self.folder / "report.html").read_text()


def text_of(outcome):
    return html.unescape(
        re.sub(r"<style.*?</style>|<script.*?</script>|<[^>]*>", "", outcome.html, flags=re.S)
    )


def run_config(config, report=False):
    plan = Plan(load_analysis(config))
    for output, job in plan.jobs.items():
        if job.rule == "report":
            with nullcontext() if report else mock.patch("heldout.report.page.write_page"):
                run_job(plan, output)
        elif job.rule != "tidy" and not Path(output).exists():
            run_job(plan, output)
    return Outcome(plan.results)


def analyse(frame=None, model=".", report=False, **config):
    """Every rule's script in turn, without Snakemake."""
    return run_config(configured(frame, model, **config), report)


def schema_keys(schema, path=""):
    """Each key that takes a value or has a default of its own, with that default."""
    inner, found = dict(schema.get("properties", {})), {}
    any_name = schema.get("additionalProperties")
    if isinstance(any_name, dict) and "properties" in any_name:
        inner["*"] = any_name
    if (not inner or "default" in schema) and path not in ("sample_size", "figures", "jobs"):
        found[path] = schema.get("default")
    for name, rule in inner.items():
        found |= schema_keys(rule, f"{path}.{name}".lstrip("."))
    return found


def copy_of_the_workflow():
    copy = Path("a copy").resolve()
    for part in ("workflow", "scripts"):
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    for part in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / part, copy)
    return copy


def snakemake_command(*flags, root=ROOT):
    return [sys.executable, "-m", "snakemake", "--snakefile", str(root / "Snakefile"), *flags]


def snakemake(config, *flags, root=ROOT, fails=False):
    """The real workflow. Returns what the terminal showed."""
    if config is not None:
        Path("config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        flags = (*flags, "--configfile", "config.yaml")
    command = snakemake_command("--cores=2", *flags, root=root)
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert bool(run.returncode) == fails, run.stderr[-4000:]
    return run.stdout + run.stderr
