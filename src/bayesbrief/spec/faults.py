"""Bad input, described so that the user can mend it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True)
class Fault:
    """One mistake. The message gives the cause and the remedy.

    Without a `file` it lies in the study file, at `path`; `study.load.located` fills in the file and the line.
    """

    message: str
    path: KeyPath = ()
    file: str | None = None
    line: int | None = None
    up_to: str = ""
    """The text at `path` up to and with the character at fault, where that may lie below the key's own line."""

    def __str__(self) -> str:
        place = ", ".join(part for part in (self.file, self.line and f"line {self.line}", dotted(self.path)) if part)
        return f"{place}: {self.message}" if place else self.message

    def under(self, *path: str | int) -> "Fault":
        """The same fault, seen from further up the study file."""
        return self if self.file else replace(self, path=(*path, *self.path))


class Refusal(Exception):
    """Every fault that was found. Commands print it without a traceback."""

    def __init__(self, *faults: Fault | str) -> None:
        self.faults = list(dict.fromkeys(Fault(fault) if isinstance(fault, str) else fault for fault in faults))
        super().__init__("\n".join(map(str, self.faults)))


class Faults(list[Fault]):
    """Gathers refusals, so that the user hears of all of them at once."""

    @contextmanager
    def gathering(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.extend(fault.under(*path) for fault in refusal.faults)

    def refuse(self) -> None:
        if self:
            raise Refusal(*self)


def dotted(path: KeyPath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def suggestion(word: str, known: Iterable[str], likeness: float = 0.6) -> str:
    """The nearest known word as a question, or else all of them."""
    spellings = {name.casefold(): name for name in known}
    if nearest := difflib.get_close_matches(word.casefold(), spellings, n=1, cutoff=likeness):
        return f"Did you mean '{spellings[nearest[0]]}'?"
    return f"Choose from: {', '.join(spellings.values())}." if spellings else "There is none to choose from."
