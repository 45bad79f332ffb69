"""Put the report together: one HTML file that needs nothing else."""

import base64
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from heldout.report.answer import all_clear, answer, overview
from heldout.report.blocks import Block, Figure, Figures, Section, Text, is_empty
from heldout.report.render import render
from heldout.report.results import Results
from heldout.report.sections import (
    calibration,
    data,
    equation,
    methods,
    models,
    performance,
    stability,
    usefulness,
)


def sections_of(results: Results) -> list[Section]:
    """In the order of the page. One with nothing to say is left out."""
    sections, names = [], Counter[str]()

    def with_own_files(block: Block) -> Block:
        """Names with underscores can join up alike, as those of models and cohorts may."""
        if not isinstance(block, Figures):
            return block
        panels = []
        for panel in block.panels:
            names[panel.name.casefold()] += 1
            count = names[panel.name.casefold()]
            panels.append(panel if count == 1 else replace(panel, name=f"{panel.name}~{count}"))
        return replace(block, panels=panels)

    by_horizon = [module.section(results) for module in (performance, calibration, usefulness)]
    for section in (
        *(data.section(results), models.section(results), *by_horizon),
        *(_at_horizon(other) for other in results.at_other_horizons),
        *(stability.section(results), equation.section(results)),
    ):
        if blocks := [with_own_files(block) for block in section.blocks if not is_empty(block)]:
            sections.append(Section(section.id, section.title, blocks))
    return [*sections, methods.section(results, sections)]


def _at_horizon(results: Results) -> Section:
    """The tables and figures of three sections, whose text need not be read twice."""
    blocks: list[Block] = [Text("Read these as for the first horizon.")]
    for module in (performance, calibration, usefulness):
        for block in module.section(results).blocks:
            if isinstance(block, Figures):
                panels = [replace(p, name=f"{p.name}_at{results.horizon:g}") for p in block.panels]
                blocks.append(replace(block, panels=panels))
            elif not isinstance(block, Text):
                blocks.append(block)
    return Section(f"horizon-{results.horizon:g}", f"The risk{results.outcome.when}", blocks)


def panels_of(sections: list[Section]) -> list[Figure]:
    groups = (
        block for section in sections for block in section.blocks if isinstance(block, Figures)
    )
    return [panel for group in groups for panel in group.panels]


def page(results: Results, sections: list[Section], figures: Path) -> str:
    def embedded(panel: Figure) -> str:
        content = base64.b64encode((figures / f"{panel.name}.svg").read_bytes())
        return f"data:image/svg+xml;base64,{content.decode()}"

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=results.analysis.title,
        answer=answer(results),
        overview=overview(results),
        findings=[row for row in results.table("findings").itertuples() if row.kind != "outdone"],
        all_clear=all_clear(results),
        sections=sections,
        kind=lambda block: type(block).__name__,
        embedded=embedded,
    )


def write_page(folder: Path, results: Results) -> None:
    """And its figures. Snakemake says in the environment how many threads the job has."""
    sections, analysis, figures = sections_of(results), results.analysis, folder / "figures"
    figures.mkdir()
    threads = int(os.environ.get("OMP_NUM_THREADS", 1))
    render(panels_of(sections), figures, analysis.figure_formats, analysis.dpi, threads)
    (folder / "report.html").write_text(page(results, sections, figures), encoding="utf-8")
