"""An HTML table as an editable Word table with the same few rules."""

from typing import Any

from docx.shared import Emu

from bayesbrief.report.columns import LINE, Spot, needs, rows_of, spots, tighten
from bayesbrief.report.paper import Element
from bayesbrief.report.word.frame import TEXT_WIDTH
from bayesbrief.report.word.markup import node, rule


def add_table(container: Any, source: Element) -> list[tuple[Element, Any]]:
    """An empty table of the same shape. Returns each HTML cell with its Word cell."""
    rows, widths = rows_of(source), _widths(source)
    if not widths:
        return []
    table = container.add_table(len(rows), len(widths))
    table.autofit = False
    table._tbl.tblPr.xpath("w:tblLayout")[0].addprevious(node("tblBorders", rule("top", 6), rule("bottom", 6)))
    table._tbl.tblPr.xpath("w:tblLayout")[0].addnext(
        node("tblCellMar", node("left", w=50, type="dxa"), node("right", w=50, type="dxa"))
    )
    grid = [row.cells for row in table.rows]
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    for row, cells, html in zip(table.rows, grid, rows, strict=True):
        heading = [node("tblHeader")] if html.getparent().tag == "thead" else []
        row._tr.get_or_add_trPr().extend([node("cantSplit"), *heading])
        for cell, width in zip(cells, widths, strict=True):
            cell.width = width
    return [(html, _cell(grid, html, spot)) for html, spot in spots(source)]


def _cell(grid: list[Any], html: Element, spot: Spot) -> Any:
    row, column, down, across = spot
    cell = grid[row][column]
    if down * across > 1:
        cell = cell.merge(grid[row + down - 1][column + across - 1])
    opens_group = row > 0 and html.getparent().getprevious() is None
    if sides := ["top"] * opens_group + ["bottom"] * ("group" in html.classes):
        cell._tc.get_or_add_tcPr().append(node("tcBorders", *(rule(side, 3) for side in sides)))
    return cell


def _widths(source: Element) -> list[Emu]:
    """As a browser shares them out: each column gets what it cannot wrap, and the rest goes by how much text it has."""
    if sum(each.words for each in needs(source)) > LINE:
        tighten(source)
    if not (columns := needs(source)):
        return []
    widths, *wider = zip(*columns, strict=True)
    for wanted in wider:
        share = min(max(LINE - sum(widths), 0) / max(sum(wanted) - sum(widths), 1), 1)
        widths = tuple(low + share * (high - low) for low, high in zip(widths, wanted, strict=True))
    return [Emu(int(TEXT_WIDTH * each / sum(widths))) for each in widths]
