"""The pieces of WordprocessingML for which python-docx has no call."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn


def node(tag: str, *children: Any, **attributes: object) -> Any:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def rule(side: str, eighths: int, colour: str = "000000", space: int = 0) -> Any:
    """A border, so many eighths of a point thick."""
    return node(side, val="single", sz=eighths, space=space, color=colour)


def begin_field(paragraph: Any, instruction: str, style: str | None = None) -> None:
    code = node("instrText")
    code.text = f" {instruction} "
    code.set(qn("xml:space"), "preserve")
    for part in (node("fldChar", fldCharType="begin"), code, node("fldChar", fldCharType="separate")):
        paragraph.add_run(style=style).element.append(part)


def end_field(paragraph: Any, style: str | None = None) -> None:
    paragraph.add_run(style=style).element.append(node("fldChar", fldCharType="end"))


def field(paragraph: Any, instruction: str, shown: str, style: str | None = None) -> None:
    """A value that Word keeps up to date. `shown` stands until it does."""
    begin_field(paragraph, instruction, style)
    paragraph.add_run(shown, style)
    end_field(paragraph, style)


def bookmark_name(id: str) -> str:
    """Word allows few characters in a name, and hides one that begins like its own."""
    return f"_Ref{int(hashlib.sha256(id.encode()).hexdigest(), 16) % 10**12:012}"


@contextmanager
def bookmark(paragraph: Any, id: str, serial: int) -> Iterator[None]:
    paragraph._p.append(node("bookmarkStart", id=serial, name=bookmark_name(id)))
    yield
    paragraph._p.append(node("bookmarkEnd", id=serial))


@contextmanager
def wrapped(paragraph: Any, wrapper: Any) -> Iterator[None]:
    """Move the runs that are added meanwhile into `wrapper`, such as a hyperlink."""
    before = len(paragraph._p)
    yield
    wrapper.extend(paragraph._p[before:])
    paragraph._p.append(wrapper)
