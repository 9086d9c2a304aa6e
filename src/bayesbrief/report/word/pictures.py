"""A page's images as PNG, which every version of Word shows. The PDF's own typesetter draws the figures."""

import base64
import io
import re
from typing import NamedTuple

import pypdfium2
from PIL import Image

from bayesbrief.report.fonts import Face
from bayesbrief.report.paper import Element
from bayesbrief.report.typesetter import typeset
from bayesbrief.spec.faults import Refusal

_DOTS_PER_INCH = 300
_WIDEST, _LOGO = 468, (126, 32)
"""In points."""


class Picture(NamedTuple):
    png: bytes
    points: float
    """Its width."""


def pictures(page: Element, available: list[Face]) -> dict[str, Picture]:
    """By address."""
    images = {image.get("src", ""): image for image in page.iter("img")}
    if outside := [address for address in images if not re.fullmatch(r"data:image/[\w+]+;base64,[\w+/=]+", address)]:
        raise Refusal(f"a document may load nothing from outside itself, and an image has the address '{outside[0]}'.")
    widths = {address: _width(address, image) for address, image in images.items()}
    sheets = "".join(
        f'<img src="{address}" style="display: block; break-after: page; width: {width}pt">'
        for address, width in widths.items()
    )
    drawn = pypdfium2.PdfDocument(
        typeset(f"<style>@page {{ size: 7in 11in; margin: 0 }} body {{ margin: 0 }}</style>{sheets}", available)
    )
    return {
        address: Picture(_png(sheet, width), width)
        for (address, width), sheet in zip(widths.items(), drawn, strict=False)
    }


def _width(address: str, image: Element) -> float:
    if "logo" in image.classes:
        across, down = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).size
        return min(_LOGO[0], _LOGO[1] * across / down)
    return _WIDEST


def _png(sheet: pypdfium2.PdfPage, points: float) -> bytes:
    """The image at the top left of a sheet, down to the last of its ink."""
    scale = _DOTS_PER_INCH / 72
    image = sheet.render(scale=scale).to_pil().convert("RGB")
    ink = image.point(lambda level: 255 - level).getbbox() or (0, 0, 1, 1)
    output = io.BytesIO()
    image.crop((0, 0, round(points * scale), ink[3] + 4)).save(output, "PNG", dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))
    return output.getvalue()
