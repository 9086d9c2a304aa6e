"""FDA's Portable Document Format Specifications, v4.1, as checks on the bytes of a finished file."""

import io
import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any

import pikepdf
from pikepdf import Rectangle

from bayesbrief.report.fonts import LARGEST, SMALLEST
from bayesbrief.report.pdf_text import Font, Run, runs

LONG = 5
"""From so many pages on, a document needs contents and bookmarks."""
_LETTER = (612, 792)
_LEFT_MARGIN, _OTHER_MARGINS = 54, 27
_DEEPEST = 4
_ROUNDING = 0.02
_MOST_SHOWN = 12


def breaches(content: bytes, whole_fonts: list[bytes]) -> list[str]:
    """What a publisher would reject, each with its reason. `whole_fonts` are the font files that may be embedded."""
    with pikepdf.open(io.BytesIO(content)) as pdf:
        fonts: dict[Any, Font] = {}
        pages = _each_once([dict(_page(page, number, fonts)) for number, page in enumerate(pdf.pages, 1)])
        found = [*_file(pdf), *_navigation(pdf), *pages, *_fonts(list(fonts.values()), whole_fonts)]
    return list(islice(dict.fromkeys(found), _MOST_SHOWN))


def _each_once(pages: list[dict[str, str]]) -> Iterator[str]:
    """A breach is told for its first page. One in a running head would otherwise be told for all."""
    for breach in dict.fromkeys(breach for page in pages for breach in page):
        first, *others = (number for number, page in enumerate(pages, 1) if breach in page)
        listed = ", ".join(map(str, others[:_MOST_SHOWN])) + (" and more" if others[_MOST_SHOWN:] else "")
        also = "every other page" if len(others) == len(pages) - 1 else f"page{'s' * (len(others) > 1)} {listed}"
        yield f"Page {first}{pages[first - 1][breach]} {breach}" + (f" Likewise on {also}." if others else "")


def destinations(pdf: pikepdf.Pdf) -> dict[str, Any]:
    names = pdf.Root.get("/Names", pikepdf.Dictionary())
    return dict(pikepdf.NameTree(names.Dests).items()) if "/Dests" in names else {}


def _file(pdf: pikepdf.Pdf) -> Iterator[str]:
    root, names = pdf.Root, pdf.Root.get("/Names", pikepdf.Dictionary())
    rules = {
        f"It is PDF {pdf.pdf_version}, not 1.4 to 1.7.": "1.4" <= pdf.pdf_version <= "1.7",
        "It is not marked as PDF/A-2.": pdf.open_metadata().pdfa_status[:1] == "2" and "/OutputIntents" in root,
        "It has security settings.": not pdf.is_encrypted,
        "It is not optimised for fast web view.": pdf.is_linearized,
        "It has JavaScript or another action.": not ({"/OpenAction", "/AA"} & root.keys() or "/JavaScript" in names),
        "It has an attachment.": "/EmbeddedFiles" not in names and "/AF" not in root,
        "It has a form.": "/AcroForm" not in root,
        "It is not tagged.": "/StructTreeRoot" in root,
        "It does not open with the bookmarks panel.": root.get("/PageMode") == "/UseOutlines",
    }
    yield from (breach for breach, holds in rules.items() if not holds)
    for each in pdf.objects:
        if isinstance(each, pikepdf.Stream) and each.get("/Subtype") == "/Image":
            if re.search("DCT|JPX", repr(each.get("/Filter"))):
                yield "An image has lossy compression. Use PNG."
            if each.get("/Interpolate"):
                yield "An image asks to be smoothed, which PDF/A forbids."
        elif isinstance(each, pikepdf.Dictionary) and each.get("/S") == "/Figure" and not str(each.get("/Alt", "")):
            yield "An image has no alternative text. Give it an `alt`."


def _bookmarks(parent: Any, depth: int = 1) -> Iterator[tuple[Any, int]]:
    item = parent.get("/First")
    while item is not None:
        yield item.Dest, depth
        yield from _bookmarks(item, depth + 1)
        item = item.get("/Next")


def _spot(place: Any) -> tuple[Any, ...]:
    return place[0].objgen, *list(place)[2:4]


def _navigation(pdf: pikepdf.Pdf) -> Iterator[str]:
    named, bookmarks = destinations(pdf), list(_bookmarks(pdf.Root.get("/Outlines", {})))
    if any(place[1] != "/XYZ" or place[4] for place in (*named.values(), *(place for place, _ in bookmarks))):
        yield "A link or a bookmark does not inherit the reader's zoom."
    if any(depth > _DEEPEST for _, depth in bookmarks):
        yield f"The bookmarks are more than {_DEEPEST} levels deep."
    links = [
        (page.objgen, str(link.Dest))
        for page in (each.obj for each in pdf.pages)
        for link in page.get("/Annots", [])
        if "/Dest" in link
    ]
    yield from (f"A link leads to '{name}', which does not exist." for _, name in links if name not in named)
    if len(pdf.pages) < LONG:
        return
    if "contents" not in named:
        yield f"It has {len(pdf.pages)} pages and no table of contents."
        return
    marked = {_spot(place) for place, _ in bookmarks}
    linked = {_spot(named[name]) for _, name in links if name in named}
    listed = {name for page, name in links if page == named["contents"][0].objgen and name in named}
    floats = {name for name in named if name.startswith(("table-", "figure-"))}
    yield from (f"'{name}' has no bookmark." for name in sorted(listed | floats) if _spot(named[name]) not in marked)
    if not listed or not marked <= linked:
        yield "The linked contents do not match the bookmarks."


def _page(page: pikepdf.Page, number: int, fonts: dict[Any, Font]) -> Iterator[tuple[str, str]]:
    """Each breach, with the words that quote an example of it."""
    annotations: list[Any] = list(page.obj.get("/Annots", []))
    if any(each.Subtype != "/Link" or ("/A" in each and each.A.S != "/URI") for each in annotations):
        yield "has an annotation that is not a link.", ""
    text = list(runs(page, fonts))
    if not re.search(rf"Page {number} of \d+", "".join(run.text for run in text)):
        yield "does not print that number as searchable text.", ""
    area, links = _print_area(Rectangle(page.mediabox)), [Rectangle(each.Rect) for each in annotations]
    examples: dict[str, str] = {}
    # A figure's text is set letter by letter, so neighbours on a line with one fault are quoted together.
    for (breach, _), group in groupby(text, lambda run: (_against(run, area, links), round(run.box.lly))):
        if breach and (example := "".join(run.text for run in group).strip()):
            examples.setdefault(breach, example[:50])
    yield from ((breach, f": “{example}”") for breach, example in examples.items())


def _print_area(sheet: Rectangle) -> Rectangle:
    """Within the margins both of the page and of a sheet of US Letter on which it is centred."""
    across, down = max(sheet.width - _LETTER[0], 0) / 2, max(sheet.height - _LETTER[1], 0) / 2
    return Rectangle(
        sheet.llx + across + _LEFT_MARGIN,
        sheet.lly + down + _OTHER_MARGINS,
        sheet.urx - across - _OTHER_MARGINS,
        sheet.ury - down - _OTHER_MARGINS,
    )


def _against(run: Run, area: Rectangle, links: list[Rectangle]) -> str | None:
    if not SMALLEST - _ROUNDING <= run.points <= LARGEST + _ROUNDING:
        return f"is set in {run.points:.3g} points, not {SMALLEST} to {LARGEST}."
    if "\ufffd" in run.text:
        return "cannot be searched."
    if not run.box <= area:
        return "runs into the margin. Shorten it, or the names or columns beside it."
    if not any(run.colour):
        return None
    x, y = (run.box.llx + run.box.urx) / 2, (run.box.lly + run.box.ury) / 2
    is_blue = len(run.colour) == 3 and run.colour[2] > 2 * max(run.colour[:2])
    if is_blue and any(link.llx <= x <= link.urx and link.lly <= y <= link.ury for link in links):
        return None
    return "is neither black nor a blue link."


def _fonts(fonts: list[Font], whole_fonts: list[bytes]) -> Iterator[str]:
    for font in fonts:
        if font.program is None or font.program.read_bytes() not in whole_fonts or re.match(r"[A-Z]{6}\+", font.name):
            shown = "".join(font.letters.values())[:20]
            yield f"The font {font.name}, which sets “{shown}”, is not one of the document's own, embedded whole."
