"""The typefaces. They come with Matplotlib, and go by private names so that no system font can take their place."""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

SMALLEST, LARGEST = 9, 12
"""The sizes of type, in points, that FDA's PDF specification accepts."""
FAMILIES = {"BayesBrief Serif": "STIXGeneral", "BayesBrief Fallback": "DejaVu Serif"}
"""Our name for each, in order of preference, and Matplotlib's."""
NAMED = "BayesBrief Named"
"""Our name for the font that the settings give for other scripts."""
SCREEN_FALLBACK = "'Times New Roman', 'Liberation Serif', Times, serif"
"""A browser shows the figures without our fonts; these have the same widths."""

_FILES = {
    "BayesBrief Serif": ("STIXGeneral", "STIXGeneralItalic", "STIXGeneralBol", "STIXGeneralBolIta"),
    "BayesBrief Fallback": ("DejaVuSerif", "DejaVuSerif-Italic", "DejaVuSerif-Bold", "DejaVuSerif-BoldItalic"),
}
_WIDEST_LETTER = 1.1
"""In ems. It is assumed for a letter that the first typeface lacks."""
_STYLES = (("normal", "normal"), ("normal", "italic"), ("bold", "normal"), ("bold", "italic"))


class Face(NamedTuple):
    family: str
    weight: str
    style: str
    file: Path


def faces(named: Path | None = None) -> list[Face]:
    spec = find_spec("matplotlib")  # Importing it would cost more than typesetting a memo.
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "mpl-data/fonts/ttf"
    ours = [
        Face(family, weight, style, folder / f"{name}.ttf")
        for family, names in _FILES.items()
        for (weight, style), name in zip(_STYLES, names, strict=True)
    ]
    return [*ours, Face(NAMED, *_STYLES[0], named)] if named else ours


def ems(text: str, bold: bool = False) -> float:
    """The width of a line of text. Times New Roman, which Word uses, has much the same."""
    widths = _widths("bold" if bold else "normal")
    return sum(widths.get(ord(each), _WIDEST_LETTER) for each in text)


@cache
def _widths(weight: str) -> dict[int, float]:
    from fontTools.ttLib import TTFont

    with TTFont(next(face.file for face in faces() if face.weight == weight), lazy=True) as font:
        advances, em = font["hmtx"], font["head"].unitsPerEm
        return {code: advances[glyph][0] / em for code, glyph in font.getBestCmap().items()}


def without_glyph(text: str, available: list[Face]) -> list[str]:
    """The characters of `text` that no face can draw, in order of appearance."""
    from fontTools.ttLib import TTFont

    wanted = [each for each in dict.fromkeys(text) if not (" " <= each <= "~" or _is_invisible(each))]
    for face in available:
        if wanted:
            with TTFont(face.file, lazy=True) as font:
                drawn = font.getBestCmap()
            wanted = [each for each in wanted if ord(each) not in drawn]
    return wanted


def _is_invisible(character: str) -> bool:
    return character.isspace() or unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


def no_glyph(characters: list[str]) -> str:
    named = [f"'{each}' (U+{ord(each):04X} {unicodedata.name(each, 'unnamed')})" for each in characters[:5]]
    more = f" and {len(characters) - 5} more" if characters[5:] else ""
    return (
        f"no font of the PDF has {', '.join(named)}{more}. "
        "Name a font file that does under `font` in config/config.yaml, or change the text."
    )
