"""The report as a Word file in a journal's order: methods, results, tables, figures, supplement."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.shared import Cm, Inches, Pt, RGBColor

from heldout.report import results_text
from heldout.report.answer import overview
from heldout.report.blocks import (
    Block,
    Checklist,
    Citable,
    Code,
    Figures,
    Folded,
    Grid,
    Heading,
    Section,
    Text,
    by_topic,
    numbering,
    unfolded,
)
from heldout.report.results import Results
from heldout.report.word_markup import (
    INCHES,
    NAMESPACE,
    clean,
    column_widths,
    link,
    run,
    table_markup,
    unbroken,
)


class _Writer:
    """python-docx sets a table a cell at a time, which takes seconds, so tables are given whole."""

    def __init__(self, pictures: Path, places: Mapping[str, Citable]) -> None:
        self.document, self.pictures, self.places, self.marks = docx.Document(), pictures, places, 0
        page, styles = self.document.sections[0], self.document.styles
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
        styles["Normal"].font.name, styles["Normal"].font.size = "Arial", Pt(10.5)
        for name, size, before, after in (
            ("Cell", 8, 1.5, 1.5),
            ("Note", 8, 3, 14),
            ("Legend", 9, 4, 14),
            ("Table Title", 9, 10, 4),
            ("Code", 8, 0, 8),
        ):
            style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            style.base_style, style.font.size = styles["Normal"], Pt(size)
            spacing = style.paragraph_format
            spacing.space_before, spacing.space_after = Pt(before), Pt(after)
            spacing.line_spacing = 1
        styles["Code"].font.name = "Courier New"
        styles["Table Title"].paragraph_format.keep_with_next = True
        styles["Legend"].paragraph_format.keep_together = True
        for name in ("Title", "Heading 1", "Heading 2", "Heading 3"):
            font = styles[name].font
            font.element.rPr.rFonts.attrib.clear()  # or the theme's font would win
            font.name, font.color.rgb = "Arial", RGBColor(0, 0, 0)
        about = self.document.core_properties
        about.author = about.comments = ""
        number = f'<w:fldSimple {NAMESPACE} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
        page.footer.paragraphs[0]._p.append(parse_xml(number))

    def _add(self, xml: str) -> Any:
        self.document.element.body.sectPr.addprevious(element := parse_xml(xml))
        return element

    def paragraph(
        self, runs: str, style: str = "Normal", block: Citable | None = None, look: str = ""
    ) -> None:
        if block and block.label:
            self.marks += 1
            mark = f'<w:bookmarkStart w:id="{self.marks}" w:name="{block.anchor}"/>'
            runs = f'{mark}<w:bookmarkEnd w:id="{self.marks}"/>{runs}'
        self._add(f'<w:p {NAMESPACE}><w:pPr><w:pStyle w:val="{style}"/>{look}</w:pPr>{runs}</w:p>')

    def heading(self, text: str, level: int, new_page: bool = False) -> None:
        self.paragraph(
            run(text), f"Heading{level}", look="<w:pageBreakBefore/>" if new_page else ""
        )

    def cited(self, topics: Sequence[str]) -> str:
        return run("; ").join(link(self.places[topic]) for topic in topics if topic in self.places)

    def sentence(self, sentence: results_text.Sentence) -> str:
        cited = self.cited(sentence.topics)
        return run(sentence.text) + (run(" (") + cited + run(").") if cited else run("."))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> None:
        rows = [[*row[:words], *map(unbroken, row[words:])] for row in rows]
        cells = [list(map(run, row)) for row in rows]
        self._add(table_markup(header, cells, column_widths(header, rows, words), words))

    def figures(self, block: Figures) -> None:
        line, room = None, 0.0
        for panel in block.panels:
            width = min(0.94 * panel.size[0], INCHES)
            if line is None or width > room:
                line, room = self.document.add_paragraph(), INCHES
                line.paragraph_format.keep_with_next = len(block.panels) <= 4
                line.paragraph_format.space_before = Pt(8)
            picture = line.add_run().add_picture(
                str(self.pictures / f"{panel.name}.png"), Inches(width)
            )
            picture._inline.docPr.set("descr", clean(panel.title))
            for side in ("distL", "distR"):
                picture._inline.set(side, "0")
            room -= width
        if line:
            line.paragraph_format.keep_with_next = True
        self.paragraph(run(f"{block.label}. ", "<w:b/>") + run(block.caption), "Legend", block)

    def block(self, block: Block) -> None:
        """A calculator has no place on paper."""
        if isinstance(block, Heading | Folded):
            self.heading(block.text if isinstance(block, Heading) else block.title, 3)
        elif isinstance(block, Text):
            leads_on = block.text.endswith(":")
            self.paragraph(run(block.text), block=block, look="<w:keepNext/>" if leads_on else "")
        elif isinstance(block, Code):
            self.paragraph("<w:r><w:br/></w:r>".join(map(run, block.text.splitlines())), "Code")
        elif isinstance(block, Grid):
            self.paragraph(
                run(f"{block.label}. ", "<w:b/>") + run(block.caption), "TableTitle", block
            )
            self.table(block.header, block.shown, block.words)
            self.paragraph(run(block.footnote), "Note")
        elif isinstance(block, Figures):
            self.figures(block)
        elif isinstance(block, Checklist):
            rows = [
                [run(item.number), run(item.asks), self.cited(item.topics), run(item.rest)]
                for item in block.items
            ]
            self.paragraph(run(block.caption), "TableTitle")
            header = ["Item", "What to report", "Where", "For the authors"]
            self._add(table_markup(header, rows, [750, 3500, 2600, 2788], 4))
            self.paragraph(run(block.note), "Note")


def write_word(path: Path, results: Results, sections: list[Section], pictures: Path) -> None:
    in_body, in_supplement = numbering(), numbering("S")
    # A paper describes its patients before it compares models.
    patients, *others = sections
    if (models := overview(results)).rows:
        sections = [replace(patients, blocks=[*patients.blocks, models]), *others]
    numbered = {
        section.title: [
            (in_body if getattr(block, "main", False) else in_supplement)(block)
            for block in unfolded(section.blocks)
        ]
        for section in sections
    }
    every = [block for blocks in numbered.values() for block in blocks]
    body = [block for block in every if getattr(block, "main", False)]
    writer = _Writer(pictures, by_topic(block for block in every if not isinstance(block, Folded)))
    writer.paragraph(run(results.analysis.title), "Title")
    writer.heading("Methods", 1)
    for block in body:
        if isinstance(block, Text):
            if block.label:
                writer.heading(block.label.removeprefix("Methods: ").capitalize(), 2)
            writer.block(block)
    writer.heading("Results", 1)
    for sentences in results_text.paragraphs(results):
        writer.paragraph(run(" ").join(map(writer.sentence, sentences)))
    for heading, kind in (("Tables", Grid), ("Figures", Figures)):
        writer.heading(heading, 1, new_page=True)
        for block in body:
            if isinstance(block, kind):
                writer.block(block)
    writer.heading("Supplement", 1, new_page=True)
    if len(findings := results.table("findings")):
        writer.heading("Cautions for the discussion", 2)
    for finding in findings.itertuples():
        writer.paragraph(run(finding.text), "ListBullet")
    for heading, blocks in numbered.items():
        writer.heading(heading, 2)
        rest = [block for block in blocks if not getattr(block, "main", False)]
        for block, after in zip(rest, [*rest[1:], None], strict=False):
            if not (isinstance(block, Heading) and isinstance(after, Heading | None)):
                writer.block(block)
    writer.document.save(str(path))
