"""Equations as text on one line, so that they can be searched in the PDF, edited in Word and read aloud."""

import re

from markupsafe import Markup, escape

_PIECE = re.compile(r"(?P<script>[_^])(?:\{(?P<group>[^}]*)\}|(?P<single>.))|(?P<word>[A-Za-z]+|[α-ω])|(?P<other>.)")


def equation(text: str) -> Markup:
    """A letter by itself is a variable. `_` lowers and `^` raises what follows: one character, or those in braces."""
    return Markup('<p class="equation literal">{}</p>').format(_set(text))


def _set(text: str) -> Markup:
    return Markup().join(map(_piece, _PIECE.finditer(text)))


def _piece(piece: re.Match[str]) -> Markup:
    if piece["script"]:
        tag = "sub" if piece["script"] == "_" else "sup"
        return Markup("<{0}>{1}</{0}>").format(tag, _set(piece["group"] or piece["single"]))
    return Markup("<i>{}</i>").format(piece["word"]) if len(piece["word"] or "") == 1 else escape(piece[0])
