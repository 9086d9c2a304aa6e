"""An account of changes, as a page and as text for the terminal."""

import re
from collections.abc import Sequence

from bayesbrief.audit.account import Account
from bayesbrief.report.jinja import templates
from bayesbrief.spec.model import Tree


def as_page(account: Account, changes: Tree, record: Tree) -> bytes:
    return templates().get_template("changes.html").render(account=account, changes=changes, record=record).encode()


def as_text(account: Account) -> str:
    lines = [account.title, "", *account.lead, "", *aligned(account.table)]
    for heading, entries in account.sections.items():
        lines += ["", heading, *(f"  {entry}" for entry in entries)]
    return "\n".join(map(one_line, lines))


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def one_line(text: str) -> str:
    """Users' text can neither start a line of its own nor command the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
