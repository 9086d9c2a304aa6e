"""How every HTML template is loaded."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from bayesbrief.locations import TEMPLATES


def templates(**options: Any) -> Environment:
    """Text is escaped, and an unknown name is an error."""
    return SandboxedEnvironment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **options,
    )
