"""The manual says what the product does."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from heldout.schema import load_schema
from support import ROOT, Outcome, run_config, snakemake

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def keys(schema, path=""):
    """Each key that takes a value or has a default of its own, with that default."""
    inner = dict(schema.get("properties", {}))
    if (
        isinstance(any_name := schema.get("additionalProperties"), dict)
        and "properties" in any_name
    ):
        inner["*"] = any_name
    if not inner or "default" in schema:
        yield path, schema.get("default")
    for name, rule in inner.items():
        yield from keys(rule, f"{path}.{name}".lstrip("."))


def test_the_config_reference_has_the_keys_and_defaults_of_the_schema():
    rows = re.findall(r"^\| `([\w.*]+)` \| (?:`(.*?)` )?\|", page("config.md"), re.M)
    expected = {k: v for k, v in keys(load_schema()) if k not in ("sample_size", "figures", "jobs")}
    assert {key: yaml.safe_load(default) for key, default in rows} == expected


def test_the_results_page_names_each_table_and_the_architecture_each_rule():
    source = "".join(path.read_text() for path in (ROOT / "scripts").rglob("*.py"))
    named = set(re.findall(r"^\| `(\w+)`( †)? \|.*\|.*\|$", page("results.md"), re.M))
    read = set(re.findall(r'results\.(?:rows|leading)\(\s*"(\w+)"', source))
    assert read <= {name for name, _ in named}
    assert all(f'"{name}"' in source for name, _ in named)
    rules = "".join(path.read_text() for path in (ROOT / "workflow" / "rules").glob("*.smk"))
    (graph,) = blocks(re.sub(r'"[^"]*"', "", page("architecture.md")), "mermaid")
    assert set(re.findall(r"^(?:rule|checkpoint) (\w+):", rules, re.M)) == set(
        re.findall(r"\w+", graph)[2:]
    )


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_configs_run(path):
    text = path.read_text()
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / file if file else path
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()
    Path("data").symlink_to(ROOT / "data")
    for config in map(yaml.safe_load, blocks(text, "yaml")):
        if "models" in config and path.name != "tutorial.md":
            assert len(run_config(config | {"bootstrap": 0}).table("performance")) > 10


def test_the_commands_of_the_tutorial_and_of_the_page_on_reruns_work(monkeypatch):
    Path("data").symlink_to(ROOT / "data")
    Path("study.yaml").write_text(*blocks(page("tutorial.md"), "yaml"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "scripts"))
    commands = "".join(blocks(page("tutorial.md") + page("running.md"), "sh")).splitlines()
    assert set(re.findall(r"^ +(heldout .*)", PAGES[0].read_text(), re.M)) < set(commands)
    for command in commands:
        subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True)
    assert "prediction" in Path("risks.csv").read_text().splitlines()[0]
    study = Outcome("results/study")
    assert study.measure("oe_ratio", "external", "curved").lower > 1
    assert study.measure("oe_ratio", "cv", "curved@abroad.intercept").estimate == pytest.approx(
        1, abs=0.01
    )


def test_the_shipped_example_gives_the_textbooks_figures():
    snakemake(None, "--config", "bootstrap=32")
    auc = Outcome("results/wcgs").measure("auc", "apparent", "simple")
    assert (auc.n, auc.estimate, auc.lower, auc.upper) == pytest.approx(
        (3141, 0.732, 0.702, 0.763), abs=5e-4
    )
