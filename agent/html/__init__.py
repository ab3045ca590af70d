"""All HTML is written here, by the Jinja templates in `templates/`, with the CSS in `styles/`.

A template escapes every value that is not `Markup`. `render` returns `Markup`, so its result can go into another
template. Make `Markup` by hand only of what a library has already escaped, such as rendered Markdown.
"""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from jinja2 import Environment

__all__ = ["Markup", "printable", "render", "stylesheet"]

TEMPLATES = Path(__file__).with_name("templates")
STYLES = Path(__file__).with_name("styles")


def render(template: str, /, **values: object) -> Markup:
    """`template` is a path below `templates/`. A name that it uses and is not given is an error."""
    return Markup(_environment().get_template(template).render(values))


def stylesheet(*names: str) -> Markup:
    """The files of `styles/` with these names, as one sheet."""
    return Markup("".join((STYLES / name).read_text(encoding="utf-8") for name in names))


def printable(text: str) -> str:
    """Control characters are not valid in HTML, and a lone surrogate cannot be saved.

    The result is a plain `str`. A `Markup` escapes whatever is joined to it, even by `re.sub`.
    """
    return re.sub("[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff]", "\ufffd", str(text))


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # slow to import, and most commands write no HTML

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["stylesheet"] = stylesheet
    environment.filters["thousands"] = "{:,}".format
    return environment
