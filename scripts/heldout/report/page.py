"""Put the report together: one HTML file that needs nothing else."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from heldout.report.answer import answer, overview
from heldout.report.blocks import Figure, Figures, Section, is_empty
from heldout.report.findings import findings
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
    sections = []
    for module in (data, models, performance, calibration, usefulness, stability, equation):
        section = module.section(results)
        if blocks := [block for block in section.blocks if not is_empty(block)]:
            sections.append(Section(section.id, section.title, blocks))
    return [*sections, methods.section(results, sections)]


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
        title=results.config["title"] or results.config["name"],
        answer=answer(results),
        overview=overview(results),
        findings=findings(results),
        sections=sections,
        kind=lambda block: type(block).__name__,
        embedded=embedded,
    )
