"""Text that only holds a place. It is not printed, so whatever could be an answer must not count as one."""

import re

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r"(?m)^ {0,3}#{1,6}(?: .*)?$|^.+\n {0,3}(?:=+|-{2,}) *$")
_TABLE_HEAD = re.compile(r"(?m)^.*\|.*\n(?=.*\|)(?=.*-)[ |:-]+$")
_BETWEEN_PIECES = re.compile(r"(?m)\n\s*\n|\||^ *(?:[-*+]|\d+[.)])(?: |$)")
"""Paragraphs, cells and list items."""
_ALONE = (
    r"to[ -]?do|t\.?b\.?[acd]|x{3,}|n[/.]a|(?-i:NA)|not applicable|placeholder|fill (?:this )?in|to (?:come|follow)",
    r"to be (?:added|advised|completed|confirmed|decided|defined|determined|done|filled in|provided|supplied)",
)
_OPENING_A_NOTE = (
    r"(?-i:TODO|FIXME)\b|to[ -]?do\s*:|lorem\b|to be (?:written|drafted)\b",
    # TBC and TBD are diseases too, and can open a sentence.
    r"tb[acd](?:[*_\])]*(?:\s*[:–—]|\s+-|\s+(?:after|ask|by|once|pending|until|when)\b)|(?=\s*\([^)]*\)\W*$))",
)
_PLACEHOLDER = re.compile(
    rf"[\W_]*(?:(?:{'|'.join(_ALONE)})(?: later)?[\W_]*|(?:{'|'.join(_OPENING_A_NOTE)}).*)?"
    r"|\s*[\[<](?:insert|add|enter|describe|fill in)\s[^\]>]*[\]>][\s.]*",
    re.DOTALL | re.IGNORECASE,
)


def says_something(text: str | None) -> bool:
    """Whether anything is left beside comments, headings, tables' heads and placeholders."""
    body = _HEADING.sub("", _TABLE_HEAD.sub("", _COMMENT.sub("", text or "")))
    return not all(_PLACEHOLDER.fullmatch(piece) for piece in _BETWEEN_PIECES.split(body))


def is_placeholder(text: str | None) -> bool:
    return bool(text) and not says_something(text)
