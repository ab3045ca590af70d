"""Markdown as the page shows it, with each figure marked by its verdict and tied to its source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.documents.export import html
from agent.documents.export.source import parse
from agent.documents.findings import NO_REASON
from agent.html import Markup
from agent.run.documents import Figure
from agent.server.page.drawing import draw


@dataclass(frozen=True)
class Prose:
    html: Markup
    has_sources: bool  # its figures are marked, and their sources stand beside it


def prose_of(text: str, figures: Sequence[Figure], folder: Path, anchor_prefix: str) -> Prose:
    """Blocking. `folder` holds its images."""
    if not figures:
        return Prose(draw("prose.html", text=_demoted(html.render(parse(text, folder))), meanings={}), False)
    _, columns = html.evidence(text, figures, folder, anchor_prefix)
    return Prose(draw("prose.html", text=_demoted(columns), meanings=NO_REASON), True)


def _demoted(document: Markup) -> Markup:
    """A document's headings rank below the page's own."""
    return Markup(re.sub(r"(</?h)([1-6])>", lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}>", document))
