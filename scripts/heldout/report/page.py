"""Put the report together: one HTML file that needs nothing else, and the same as a Word file."""

import base64
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from heldout.report import render
from heldout.report.answer import opening
from heldout.report.blocks import (
    Block,
    Figure,
    Figures,
    Folded,
    Grid,
    Section,
    Text,
    by_topic,
    changed,
    numbering,
    unfolded,
)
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
from heldout.report.word import write_word
from heldout.report.workers import meanwhile

# Up to this many models, each has all its figures.
_ALL_FIGURES = 6


def sections_of(results: Results) -> list[Section]:
    """In the order of the page. One with nothing to say is left out."""
    names = Counter[str]()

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

    sections = [
        data.section(results),
        models.section(results),
        *_at_horizon(results),
        *map(_at_later_horizon, results.at_other_horizons),
        *(module.section(results) for module in (stability, equation, methods)),
    ]
    if len(results.specs) > _ALL_FIGURES:
        sections = [
            replace(own, blocks=list(map(_without_folded_figures, own.blocks))) for own in sections
        ]
    sections = [replace(own, blocks=changed(own.blocks, with_own_files)) for own in sections]
    return [section for section in sections if section.blocks]


def _without_folded_figures(block: Block) -> Block:
    if not isinstance(block, Folded):
        return block
    kept: list[Block] = [own for own in block.blocks if not isinstance(own, Figures)]
    if any(isinstance(own, Figures) and own.panels for own in block.blocks):
        kept.append(Text(f"With over {_ALL_FIGURES} models, only the best has figures of its own."))
    return replace(block, blocks=kept)


def _at_horizon(results: Results) -> list[Section]:
    """The sections that hold for one horizon, if there are any. Each caption says which."""

    def dated(block: Block) -> Block:
        if not (results.horizon and isinstance(block, Figures | Grid)):
            return block
        return replace(block, caption=f"Risk{results.outcome.when}. {block.caption}")

    sections = (module.section(results) for module in (performance, calibration, usefulness))
    return [replace(own, blocks=changed(own.blocks, dated)) for own in sections]


def _at_later_horizon(results: Results) -> Section:
    """Their tables and figures alone, as the text need not be read twice."""

    def aside(block: Block) -> Block:
        if isinstance(block, Figures):
            panels = [replace(p, name=f"{p.name}_at{results.horizon:g}") for p in block.panels]
            block = replace(block, panels=panels)
        return replace(block, main=False) if isinstance(block, Figures | Grid) else block

    blocks = (b for own in _at_horizon(results) for b in own.blocks if not isinstance(b, Text))
    return Section(
        f"horizon-{results.horizon:g}",
        f"The risk{results.outcome.when}",
        [Text("Read these as for the first horizon."), *changed(blocks, aside)],
    )


def panels_of(sections: list[Section]) -> list[Figure]:
    blocks = (block for section in sections for block in unfolded(section.blocks))
    return [panel for block in blocks if isinstance(block, Figures) for panel in block.panels]


def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")


def page(template: Template, results: Results, sections: list[Section], figures: Path) -> str:
    def embedded(panel: Figure) -> str:
        content = base64.b64encode((figures / f"{panel.name}.svg").read_bytes())
        return f"data:image/svg+xml;base64,{content.decode()}"

    numbered = numbering()
    sections = [replace(own, blocks=changed(own.blocks, numbered)) for own in sections]
    places = by_topic(block for section in sections for block in section.blocks)
    return template.render(
        **vars(opening(results)),
        leading=places["calibration_plot"],
        sections=sections,
        places=places,
        kind=lambda block: type(block).__name__,
        embedded=embedded,
    )


def write_page(folder: Path, results: Results) -> None:
    """And its figures, and the Word file."""
    sections, analysis, figures = sections_of(results), results.analysis, folder / "figures"
    figures.mkdir()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        pictures = figures if "png" in analysis.figure_formats else Path(scratch)
        files = render.Files(figures, analysis.figure_formats, analysis.dpi, pictures)
        # The tallest take the longest, and would leave the other cores idle if they came last.
        panels = sorted(panels_of(sections), key=lambda panel: -panel.size[1])
        with meanwhile([partial(render.save, panel, files) for panel in panels]):
            template = _template()
        with meanwhile([partial(write_word, folder / "report.docx", results, sections, pictures)]):
            html = page(template, results, sections, figures)
            (folder / "report.html").write_text(html, encoding="utf-8")
