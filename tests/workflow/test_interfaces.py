"""The ways in to the one workflow: Snakemake's own, the command, and Python."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.special import expit

import heldout
from heldout.commands.progress import Progress
from heldout.errors import UserError
from support import Outcome, configured, copy_of_the_workflow, simulated, snakemake


def command(config, *flags):
    Path("c.yaml").write_text(yaml.safe_dump(config))
    arguments = ["-m", "heldout", "run", "--cores", "2", "--configfile", "c.yaml", *flags]
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)
    return run.returncode, (run.stdout + run.stderr).strip().splitlines()


def test_a_dry_run_lists_every_job():
    config = configured(simulated(), folds=3, bootstrap=32, split=0.5, jobs={"bootstrap": 2})
    listed = Counter(re.findall(r"^(?:local)?rule (\w+):", snakemake(config, "--dry-run"), re.M))
    assert listed == Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)", snakemake(config)))
    assert listed["bootstrap"] == 2


@pytest.mark.parametrize(("rows", "is_early"), [(200, False), (200_000, True)])
def test_a_long_explain_job_goes_before_the_folds(rows, is_early):
    planned = snakemake(configured(simulated(rows), "poly(x1, 20) * x2 * x3"), "--dry-run")
    priority = dict(re.findall(r"^rule (\w+):\n(?:    .*\n)*?    priority: (.*)", planned, re.M))
    assert (float(priority["explain"]) > float(priority["predict"])) == is_early


def test_the_command_ends_on_the_answer_or_the_cause_and_passes_flags_through():
    config = configured(simulated(), folds=3)
    status, lines = command(config, "--config", "folds=4")
    assert (status, lines[-1]) == (0, "Report: results/t/report.html")
    assert len(lines) < 15
    assert any("cross-validation: AUC" in line for line in lines)
    assert Outcome("results/t").measure("auc").folds == 4
    assert command(config | {"folds": 4}, "--force", "tidy")[1][0].startswith("Removed ")
    status, lines = command(config | {"folds": 150})
    assert status == 1
    assert len(lines) < 5
    assert "150 folds were asked for" in lines[-1]
    assert "rule predict:" in "".join(command(config, "--verbose", "--dry-run")[1])


def test_the_time_left_follows_the_pace_of_finished_jobs():
    now = [0.0]
    progress = Progress(lambda: now[0])
    for line in ("predict   4", "total   4", "rule predict:", "    jobid: 7"):
        progress.read(line)
    now[0] = 20.0
    for line in ("Finished jobid: 7 (Rule: predict)", "rule predict:", "    jobid: 8"):
        progress.read(line)
    now[0] = 25.0
    assert progress.line() == "1 of 4 jobs done, about 55 s left: predict"


def test_python_runs_a_frame_and_predicts_as_the_workflow_does():
    frame = simulated().set_axis(range(500, 700))
    config = {"name": "t", "data": {"outcome": "y"}, "models": {"m": {"formula": "x1"}}}
    config |= {"bootstrap": 0, "folds": 3, "figures": {"formats": []}}
    results = heldout.run(config, data=frame, cores=2)
    written = Outcome(results.folder)
    assert_allclose(results.table("performance").estimate, written.table("performance").estimate)
    assert results.report.exists()
    scored = heldout.load_model(results.folder / "models" / "m.json").predict(frame)
    intercept, slope = written.coefficients()
    assert scored.index.equals(frame.index)
    assert_allclose(scored.prediction, expit(intercept + slope * frame.x1))
    with pytest.raises(UserError, match="Did you mean 'performance'"):
        results.table("performace")
    with pytest.raises(UserError, match="there is no column 'x9'"):
        heldout.run(config | {"models": {"m": {"formula": "x9"}}}, data=frame, cores=2)


def test_a_measure_added_in_one_file_reaches_the_tables_and_the_page():
    root = copy_of_the_workflow()
    (root / "scripts/heldout/measures/mean_error.py").write_text("""
import numpy as np
from heldout.measures.measure import Measure, declare
from heldout.scoring.intervals import of_mean

declare(Measure(
    name="absolute_error", label="Mean absolute error of risks", outcomes=("binary",),
    value=lambda scored: scored.average(np.abs(scored.error)),
    influence=lambda scored: of_mean(np.abs(scored.error)),
    section="performance", higher_is_better=False, compared=True, by_part=True,
))
""")
    models = {"m": {"formula": "x1"}, "other": {"formula": "x1 + x3"}}
    frame = simulated().assign(g=["a", "b"] * 100)
    snakemake(configured(frame, models=models, bootstrap=16, folds=3, subgroups=["g"]), root=root)
    outcome = Outcome("results/t")
    held_out, row = outcome.predictions("cv"), outcome.measure("absolute_error")
    assert row.estimate == pytest.approx((held_out.observed - held_out.prediction).abs().mean())
    assert row.lower < row.estimate < row.upper
    assert outcome.measure("absolute_error", "bootstrap").optimism != 0
    assert len(outcome.table("comparisons", metric="absolute_error", design="cv")) == 1
    assert len(outcome.table("subgroups", metric="absolute_error", model="m")) == 2
    assert "Mean absolute error of risks" in outcome.html
