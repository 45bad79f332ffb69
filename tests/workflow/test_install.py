"""Install heldout in each documented way, and do the main job in an unrelated folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from heldout import __version__
from support import ROOT, Outcome, simulated

pytestmark = pytest.mark.install
UV = [sys.executable, "-m", "uv"]


def output(*command, **options):
    run = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert run.returncode == 0, run.stderr[-3000:]
    return run.stdout + run.stderr


def from_wheel():
    output(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd(), cwd=ROOT)
    return next(Path.cwd().glob("*.whl"))


@pytest.mark.parametrize(
    "source", [from_wheel, lambda: f"heldout @ git+{ROOT.as_uri()}"], ids=["wheel", "git"]
)
def test_the_installed_command_does_the_main_job(source):
    environment, study = Path("an environment").resolve(), Path("a study")
    output(*UV, "venv", "--python", sys.executable, environment)
    output(
        *UV, "pip", "install", "--python", environment, "-c", ROOT / "requirements.txt", source()
    )
    heldout = environment / "bin" / "heldout"
    study.mkdir()
    simulated().to_csv(study / "my data.csv", index=False)
    assert output(heldout, "--version").strip() == f"heldout {__version__}"
    output(heldout, "init", "my data.csv", "--outcome", "y", cwd=study)
    run = [heldout, "run", "--cores", "2", "--configfile", "my_data.yaml", "--config", "folds=4"]
    assert "Report: results/my_data/report.html" in output(*run, cwd=study)
    assert "Nothing to be done" in output(*run, "--dry-run", cwd=study)
    assert Outcome(study / "results" / "my_data").measure("auc", model="main").folds == 4
    model = "results/my_data/models/main.json"
    assert "200 of 200" in output(
        heldout, "predict", model, "my data.csv", "--output", "p.csv", cwd=study
    )
    bundled = {script.name for script in environment.glob("lib/*/*/heldout/bundle/scripts/*.py")}
    assert bundled == {script.name for script in (ROOT / "scripts").glob("*.py")}


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_conda_environment_runs_the_example():
    prefix = Path("conda").resolve()
    # The file is copied because micromamba writes beside it.
    output(
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        prefix,
        "--file",
        shutil.copy(ROOT / "environment.yml", "."),
    )
    path = {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    output("snakemake", "--snakefile", ROOT / "Snakefile", "--cores", "2", env=os.environ | path)
    assert Outcome("results/wcgs").measure("auc", "apparent", "simple").n == 3141
