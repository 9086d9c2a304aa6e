"""Each line of FDA's PDF specification: break it, and hear the reason."""

import base64
import io
import re
from itertools import pairwise

import pikepdf
import pytest
from documents import contents_of, font_of, html_of, logo_of, pdf_of, sections
from matplotlib.colors import to_rgb
from pikepdf import Dictionary, Name
from pypdf import PdfReader

from bayesbrief.pipeline.stages import MAKER
from bayesbrief.report.equations import equation
from bayesbrief.report.figures.canvas import REGIONS, canvas, house_style, to_svg
from bayesbrief.report.fonts import faces
from bayesbrief.report.images import svg_address
from bayesbrief.report.pdf_rules import breaches
from bayesbrief.report.typesetter import typeset
from bayesbrief.spec.faults import Refusal

pytestmark = pytest.mark.xdist_group("pdf-rules")
FIVE = "abcde"
WHOLE = [face.file.read_bytes() for face in faces()]


def drawn(text, width="300pt"):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 300 30" font-family="BayesBrief Serif">{text}</svg>'
    return f'<img alt="A figure" style="width: {width}" src="{svg_address(svg)}">'


def text_of(pdf):
    return " ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)


JPEG = base64.b64encode(logo_of("red", "JPEG")).decode()
BREACHES = {
    "“Small” is set in 8.9 points": ('<p style="font-size: 8.9pt">Small', ""),
    "“Large” is set in 12.5 points": ('<p style="font-size: 12.5pt">Large', ""),
    "“Shrunk” is set in 4.5 points": (drawn('<text y="20" font-size="9">Shrunk</text>', "150pt"), ""),
    "“Pale” is neither black": (drawn('<text y="20" font-size="9" fill="#777">Pale</text>'), ""),
    "“Blue” is neither black nor a blue link": ('<p style="color: blue">Blue', ""),
    "“Red” is neither black": ('<a href="https://example.org" style="color: red">Red</a>', ""),
    "“Left” runs into the margin": ('<p style="margin-left: -.4in">Left', ""),
    "“Right” runs into the margin": ('<p style="margin-right: -.8in; text-align: right">Right', ""),
    "“Page 1 of 1” runs into the margin": ("<p>Low", "@page { margin-bottom: .4in }"),
    "“Wide” runs into the margin": ("<p>Wide", "@page { size: A3 }"),
    "Page 1 does not print that number": ("<p>Text", "@page { counter-increment: page 2 }"),
    "lossy compression": (f'<img alt="Red" src="data:image/jpeg;base64,{JPEG}">', ""),
    "no alternative text": (drawn("").replace('alt="A figure"', ""), ""),
    "5 pages and no table of contents": (sections(*FIVE), ""),
    "'table-x' has no bookmark": (contents_of(*FIVE) + sections(*FIVE, "table-x"), ""),
    "load nothing from outside": ('<img alt="A neighbour" src="picture.png">', ""),
}


@pytest.mark.parametrize("reason", BREACHES)
def test_a_page_that_breaks_a_rule_is_refused_with_the_reason(reason):
    with pytest.raises(Refusal, match=re.escape(reason)):
        pdf_of(*BREACHES[reason])


@pytest.fixture(scope="module")
def sound():
    return pdf_of(contents_of(*FIVE) + drawn('<text y="20" font-size="9">Benefit</text>') + sections(*FIVE))


def nest_bookmarks(pdf):
    item = pdf.Root.Outlines.First
    for _ in range(4):
        item.First = item = pdf.make_indirect(Dictionary(Title="Deeper", Dest=item.Dest))


def cut_font(pdf):
    for _, font in pdf.pages[0].Resources.Font.items():
        font.DescendantFonts[0].FontDescriptor.FontFile2.write(font_of("a"))


DAMAGE = {
    "JavaScript": lambda pdf: setattr(pdf.Root, "OpenAction", Dictionary(S=Name.JavaScript, JS="1")),
    "an attachment": lambda pdf: pdf.attachments.__setitem__("a.txt", b"a"),
    "not a link": lambda pdf: setattr(pdf.pages[0].Annots[0], "Subtype", Name.Text),
    "bookmarks panel": lambda pdf: setattr(pdf.Root, "PageMode", Name.UseNone),
    "zoom": lambda pdf: pdf.Root.Outlines.First.Dest.__setitem__(4, 2),
    "levels deep": nest_bookmarks,
    "has no bookmark": lambda pdf: pdf.Root.Outlines.First.__delitem__("/Next"),
    "not tagged": lambda pdf: pdf.Root.__delitem__("/StructTreeRoot"),
    "PDF/A-2": lambda pdf: pdf.Root.__delitem__("/Metadata"),
    "embedded whole": cut_font,
    "fast web view": lambda pdf: {"linearize": False},
    "not 1.4 to 1.7": lambda pdf: {"force_version": "2.0"},
    "security": lambda pdf: {"encryption": pikepdf.Encryption(owner="owner")},
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_the_check_reads_the_finished_file(sound, reason):
    with pikepdf.open(io.BytesIO(sound)) as pdf:
        options = {"linearize": True} | (DAMAGE[reason](pdf) or {})
        pdf.save(damaged := io.BytesIO(), **options)
    assert reason not in " ".join(breaches(sound, WHOLE))
    assert reason in " ".join(breaches(damaged.getvalue(), WHOLE))


def test_the_typesetters_own_subsets_are_found():
    assert "embedded whole" in " ".join(breaches(typeset(html_of("<p>Text"), faces()), WHOLE))


def test_a_ligature_can_be_searched_as_its_letters(sound):
    assert "Benefit" in text_of(sound)


def test_a_memo_gets_its_contents_only_once_it_is_long():
    spare = f'<template id="contents-if-long">{contents_of("a", "b")}</template>'
    short, long = (PdfReader(io.BytesIO(pdf_of(sections(*ids) + spare))) for ids in (FIVE[:4], FIVE))
    assert "contents" not in short.named_destinations
    assert long.get_destination_page_number(long.named_destinations["contents"]) == 1


def test_accents_greek_and_cyrillic_print_in_every_style_and_in_figures():
    words = ["Łódź", "Việt", "Ωμέγα", "Исследование"]
    with house_style():
        figure = canvas(1)
        figure.subplots().text(0.1, 0.5, " ".join(words), color="grey", fontsize=6, style="italic")
        image = f'<img alt="Names" style="width: 6.5in" src="{svg_address(to_svg(figure))}">'
    line = " ".join(words)
    text = "".join(text_of(pdf_of(f"<p>{line}<p><b>{line}</b><p><i>{line}</i><p><b><i>{line}</i></b>{image}")).split())
    assert [text.count(word) for word in words] == [5] * 4


def test_a_missing_glyph_is_named_and_a_named_font_supplies_it(tmp_path):
    with pytest.raises(Refusal, match=r"'試' \(U\+8A66 CJK UNIFIED IDEOGRAPH-8A66\).*`font` in config/config.yaml"):
        pdf_of("<p>The trial 試験")
    (tmp_path / "font.ttf").write_bytes(font_of("試験"))
    assert "試験" in text_of(pdf_of("<p>The trial 試験", font=tmp_path / "font.ttf"))


def test_a_long_name_breaks_within_a_table_and_is_still_one_word():
    name = "Name" * 40
    assert name in re.sub(r"[\s\u200b]", "", text_of(pdf_of(f"<table><tr><td>{name}<td>0.5</table>")))


def test_an_equation_can_be_searched():
    markup = equation("σ = |δ_E − δ_S| / Φ^{−1}(1 − γ) < log x")
    assert "<i>δ</i><sub><i>E</i></sub>" in markup and "Φ<sup>−1</sup>" in markup and "&lt; log <i>x</i>" in markup
    assert "".join(text_of(pdf_of(markup, "sub, sup { font-size: 9pt }")).split()).startswith("σ=|δE−δS|/Φ−1(1−γ)<logx")


def test_the_regions_survive_greyscale():
    # Luma by ITU-R BT.601, with which printers turn colour to grey.
    greys = sorted(
        sum(a * b for a, b in zip(to_rgb(each), (0.299, 0.587, 0.114), strict=True)) for each in REGIONS.values()
    )
    assert min(lighter - darker for darker, lighter in pairwise(greys)) > 0.15


def test_file_names_are_lower_case():
    assert all(re.fullmatch(r"[a-z/]+\.pdf", name) for name in MAKER if name.lower().endswith(".pdf"))
