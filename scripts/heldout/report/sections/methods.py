"""Methods and provenance, and where each TRIPOD+AI item is answered."""

from pathlib import Path

import yaml

from heldout.report.blocks import Block, Checklist, Code, Grid, Heading, Item, Section, Text
from heldout.report.privacy import shown_config
from heldout.report.results import Results


def section(results: Results) -> Section:
    provenance = results.provenance
    blocks: list[Block] = []
    for row in results.table("methods").itertuples():
        first, *rest = row.text.split("\n")
        label = f"Methods: {row.topic}"
        blocks.append(Text(first, topic=f"methods on {row.topic}", label=label, main=True))
        blocks += [Text(paragraph, main=True) for paragraph in rest]
    files = [[path, sha256] for path, sha256 in provenance["sha256"].items()]
    versions = ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())
    config = yaml.safe_dump(
        shown_config(results), sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    blocks += [
        Heading("Provenance"),
        Grid("Data files", ["File", "SHA-256"], files, words=2, topic="files"),
        Text(f"Software: {versions}. The config, with its defaults filled in:"),
        Code(config),
        Heading("Reporting checklist"),
        _checklist(results),
    ]
    return Section("methods", "Methods and provenance", blocks)


def _checklist(results: Results) -> Checklist:
    items = []
    for item in yaml.safe_load((Path(__file__).parents[1] / "assets" / "tripod.yaml").read_bytes()):
        has_run = all(name in results.tables for name in item.get("needs", []))
        topics, rest = (item.get("see", []), item.get("rest", "")) if has_run else ([], "")
        if not topics:
            rest = "All of it" if has_run else "All of it, if it applies"
        items.append(Item(str(item["item"]), item["asks"], topics, rest))
    return Checklist(
        "The items of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378), paraphrased",
        items,
        "This is an aid to writing. It does not show that a paper follows the guideline.",
    )
