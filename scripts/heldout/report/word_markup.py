"""Runs of text, links and tables in the markup of a Word file."""

import re
from collections.abc import Sequence
from xml.sax.saxutils import escape

from docx.oxml.ns import nsdecls

from heldout.report.blocks import Citable

# The width of the text on an A4 page, in inches and in twentieths of a point.
INCHES, _TWIPS = 6.69, 9638
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
NAMESPACE = nsdecls("w")


def clean(text: str) -> str:
    """Return the text with a space for each character that XML forbids."""
    return _NOT_XML.sub(" ", text)


def run(text: str, look: str = "") -> str:
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{escape(clean(text))}</w:t></w:r>'


def unbroken(cell: str) -> str:
    """A line may end before an interval, but not inside it."""
    return cell.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}")


def link(block: Citable) -> str:
    return f'<w:hyperlink w:anchor="{block.anchor}">{run(block.label)}</w:hyperlink>'


def column_widths(header: Sequence[str], rows: Sequence[Sequence[str]], words: int) -> list[int]:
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


def table_markup(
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
        f'<w:tbl {NAMESPACE}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblBorders>'
        f"{rule.format('top', 8)}{rule.format('bottom', 8)}</w:tblBorders>"
        '<w:tblLayout w:type="fixed"/><w:tblCellMar><w:left w:w="50" w:type="dxa"/>'
        '<w:right w:w="50" w:type="dxa"/></w:tblCellMar>'
        f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        f"{row([run(name, '<w:b/>') for name in header], True, True)}{body}</w:tbl>"
    )
