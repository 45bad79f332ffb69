import ast
import re
import subprocess
import sys

import pytest
import yaml

from support import ROOT

LIBRARY = ROOT / "scripts" / "heldout"
# A package may import those before it, and the modules at the top of the library.
LAYERS = [
    *("solvers", "formula", "scoring", "measures", "config", "outcomes", "read", "data"),
    *("imputation", "model", "learners", "validate", "pipeline", "report", "commands"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_package_has_its_layer():
    assert {path.parent.name for path in LIBRARY.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    used = [parts for path in (LIBRARY / package).rglob("*.py") for parts in imports(path)]
    above = LAYERS[LAYERS.index(package) + 1 :]
    assert not [parts for parts in used if parts[0] == "heldout" and parts[1] in above]
    assert "snakemake" not in {parts[0] for parts in used}


def test_only_outcomes_and_solvers_ask_which_kind_of_outcome_they_have():
    """Elsewhere the kinds are named in one place: where a measure declares whose it is."""
    asking = re.compile(
        r"""Binary|Continuous|Survival\b|\.binary\b|["'](binary|continuous|time-to-event)["']"""
    )
    files = [*LIBRARY.parent.rglob("*.py"), *LIBRARY.rglob("*.html")]
    assert not [
        f"{path.name}: {line}"
        for path in files
        if not {"outcomes", "solvers"} & set(path.parts)
        for line in path.read_text().splitlines()
        if asking.search(line) and "outcomes=(" not in line
    ]


def test_importing_heldout_changes_no_global_state():
    check = """
import gc, logging, os, pkgutil, warnings
import matplotlib, numpy, pandas, scipy.stats, seaborn, statsmodels.api
def state():
    return (
        matplotlib.rcParams.copy(), dict(os.environ), numpy.geterr(), gc.get_threshold(),
        list(logging.root.handlers), [f for f in warnings.filters if f[2] is Warning],
    )
matplotlib.use("pdf")
before = state()
import heldout
for module in pkgutil.walk_packages(heldout.__path__, "heldout."):
    if module.name != "heldout.__main__":
        __import__(module.name)
print(heldout.run.__name__, state() == before)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", check], cwd=LIBRARY.parent) == b"run True\n"
    )


@pytest.mark.parametrize(
    "module",
    ["heldout.cli", "heldout.pipeline.plan, heldout.pipeline.publish, heldout.config.checks"],
)
def test_the_command_and_the_snakefile_start_without_numpy(module):
    check = f"import sys, {module}; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], cwd=LIBRARY.parent) == b"False\n"


def test_conda_and_pip_pin_the_same_versions_and_no_addresses():
    pins, for_tests = (
        (ROOT / f"requirements{end}.txt").read_text().splitlines() for end in ("", "-dev")
    )
    assert yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"][-1]["pip"] == pins
    assert {pin.split()[0] for pin in pins} <= {pin.split()[0] for pin in for_tests}
    assert all("==" in pin and "://" not in pin for pin in for_tests)
