"""The report as a Word file in a journal's order: methods, results, tables, figures, supplement."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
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

# The width of the text on an A4 page, in inches and in twentieths of a point.
_INCHES, _TWIPS = 6.69, 9638
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_W = nsdecls("w")


def _clean(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def _run(text: str, look: str = "") -> str:
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{escape(_clean(text))}</w:t></w:r>'


def _unbroken(cell: str) -> str:
    """A line may end before an interval, but not inside it."""
    return cell.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")


def _link(block: Citable) -> str:
    return f'<w:hyperlink w:anchor="{block.anchor}">{_run(block.label)}</w:hyperlink>'


def _widths(header: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> list[int]:
    """Each column gets room for its longest word. The rest goes to those with more to hold."""
    columns = list(zip(header, *rows, strict=True))
    least = [
        min(max(len(word) for cell in own for word in cell.split(" ")), 24) + 2 for own in columns
    ]
    wanted = [
        max(own, min(max(map(len, cells[1:])), 45 if place < words else 26) + 2)
        for place, (own, cells) in enumerate(zip(least, columns, strict=True))
    ]
    spare = min(max(108 - sum(least), 0) / max(sum(wanted) - sum(least), 1), 1)
    sizes = [low + spare * (high - low) for low, high in zip(least, wanted, strict=True)]
    return [round(_TWIPS * size / sum(sizes)) for size in sizes]


def _table(
    header: Sequence[str], rows: Sequence[Sequence[str]], widths: list[int], words: int
) -> str:
    """Each cell holds its runs. Rules go above and below the head, and at the foot."""
    rule = '<w:{} w:val="single" w:sz="{}" w:color="000000"/>'

    def row(cells: Sequence[str], is_head: bool, stays: bool) -> str:
        under = f"<w:tcBorders>{rule.format('bottom', 4)}</w:tcBorders>" if is_head else ""
        keep = "<w:keepNext/>" if stays else ""
        content = "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{under}</w:tcPr><w:p><w:pPr>'
            f'<w:pStyle w:val="Cell"/>{keep}<w:jc w:val="{"left" if place < words else "right"}"/>'
            f"</w:pPr>{runs}</w:p></w:tc>"
            for place, (runs, width) in enumerate(zip(cells, widths, strict=True))
        )
        repeats = "<w:tblHeader/>" if is_head else ""
        return f"<w:tr><w:trPr><w:cantSplit/>{repeats}</w:trPr>{content}</w:tr>"

    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    body = "".join(row(cells, False, len(rows) <= 20) for cells in rows)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblBorders>'
        f"{rule.format('top', 8)}{rule.format('bottom', 8)}</w:tblBorders>"
        '<w:tblLayout w:type="fixed"/><w:tblCellMar><w:left w:w="50" w:type="dxa"/>'
        '<w:right w:w="50" w:type="dxa"/></w:tblCellMar>'
        f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        f"{row([_run(name, '<w:b/>') for name in header], True, True)}{body}</w:tbl>"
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
        number = f'<w:fldSimple {_W} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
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
        self._add(f'<w:p {_W}><w:pPr><w:pStyle w:val="{style}"/>{look}</w:pPr>{runs}</w:p>')

    def heading(self, text: str, level: int, new_page: bool = False) -> None:
        self.paragraph(
            _run(text), f"Heading{level}", look="<w:pageBreakBefore/>" if new_page else ""
        )

    def cited(self, topics: Sequence[str]) -> str:
        return _run("; ").join(
            _link(self.places[topic]) for topic in topics if topic in self.places
        )

    def sentence(self, sentence: results_text.Sentence) -> str:
        cited = self.cited(sentence.topics)
        return _run(sentence.text) + (_run(" (") + cited + _run(").") if cited else _run("."))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> None:
        rows = [[*row[:words], *map(_unbroken, row[words:])] for row in rows]
        cells = [list(map(_run, row)) for row in rows]
        self._add(_table(header, cells, _widths(header, rows, words), words))

    def figures(self, block: Figures) -> None:
        line, room = None, 0.0
        for panel in block.panels:
            width = min(0.94 * panel.size[0], _INCHES)
            if line is None or width > room:
                line, room = self.document.add_paragraph(), _INCHES
            picture = line.add_run().add_picture(
                str(self.pictures / f"{panel.name}.png"), Inches(width)
            )
            picture._inline.docPr.set("descr", _clean(panel.title))
            for side in ("distL", "distR"):
                picture._inline.set(side, "0")
            room -= width
        if line:
            line.paragraph_format.keep_with_next = True
        self.paragraph(_run(f"{block.label}. ", "<w:b/>") + _run(block.caption), "Legend", block)

    def block(self, block: Block) -> None:
        """A calculator has no place on paper."""
        if isinstance(block, Heading | Folded):
            self.heading(block.text if isinstance(block, Heading) else block.title, 3)
        elif isinstance(block, Text):
            self.paragraph(_run(block.text), block=block)
        elif isinstance(block, Code):
            self.paragraph("<w:r><w:br/></w:r>".join(map(_run, block.text.splitlines())), "Code")
        elif isinstance(block, Grid):
            self.paragraph(
                _run(f"{block.label}. ", "<w:b/>") + _run(block.caption), "TableTitle", block
            )
            self.table(block.header, block.shown, block.words)
            self.paragraph(_run(block.footnote), "Note")
        elif isinstance(block, Figures):
            self.figures(block)
        elif isinstance(block, Checklist):
            rows = [
                [_run(item.number), _run(item.asks), self.cited(item.topics), _run(item.rest)]
                for item in block.items
            ]
            self.paragraph(_run(block.caption), "TableTitle")
            header = ["Item", "What to report", "Where", "For the authors"]
            self._add(_table(header, rows, [750, 3500, 2600, 2788], 4))
            self.paragraph(_run(block.note), "Note")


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
    writer.paragraph(_run(results.analysis.title), "Title")
    writer.heading("Methods", 1)
    for block in body:
        if isinstance(block, Text):
            if block.label:
                writer.heading(block.label.removeprefix("Methods: ").capitalize(), 2)
            writer.block(block)
    writer.heading("Results", 1)
    for sentences in results_text.paragraphs(results):
        writer.paragraph(_run(" ").join(map(writer.sentence, sentences)))
    for heading, kind in (("Tables", Grid), ("Figures", Figures)):
        writer.heading(heading, 1, new_page=True)
        for block in body:
            if isinstance(block, kind):
                writer.block(block)
    writer.heading("Supplement", 1, new_page=True)
    if len(findings := results.table("findings")):
        writer.heading("Cautions for the discussion", 2)
    for finding in findings.itertuples():
        writer.paragraph(_run(finding.text), "ListBullet")
    for heading, blocks in numbered.items():
        writer.heading(heading, 2)
        rest = [block for block in blocks if not getattr(block, "main", False)]
        for block, after in zip(rest, [*rest[1:], None], strict=False):
            if not (isinstance(block, Heading) and isinstance(after, Heading | None)):
                writer.block(block)
    writer.document.save(str(path))
