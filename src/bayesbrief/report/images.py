"""Figures and the logo as `data:` addresses, so that a document is one file."""

import base64
import io
from pathlib import Path

BODY_POINTS = 10.5
_LOGO_PIXELS = (1200, 300)


def svg_address(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def logo_address(path: Path) -> str:
    """As a lossless image on white, without the file's metadata."""
    from PIL import Image, ImageOps

    with Image.open(path) as original:
        logo = ImageOps.exif_transpose(original).convert("RGBA")
    logo.thumbnail(_LOGO_PIXELS)
    output = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", logo.size, "white"), logo).convert("RGB").save(output, "PNG")
    return "data:image/png;base64," + base64.b64encode(output.getvalue()).decode()
