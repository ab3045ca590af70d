"""Draws the check of an uploaded document: what to correct, then the document with each figure's verdict."""

from pathlib import Path
from tempfile import TemporaryDirectory

from agent.documents.export import html
from agent.documents.findings import sentence, shown
from agent.server.checks import Outcome
from agent.server.page.drawing import LONGEST_TEXT, draw, finished
from agent.server.page.prose import prose_of

MOST_CORRECTIONS = 200


def draw_findings(outcome: Outcome) -> str:
    """Blocking."""
    findings, prose = outcome.findings, None
    if len(findings.document.text) <= LONGEST_TEXT:
        with TemporaryDirectory() as no_images:
            prose = prose_of(findings.document.text, findings.figures, Path(no_images), "checked-")
    values = {"outcome": outcome, "tally": html.tally(findings.figures), "prose": prose, "most": MOST_CORRECTIONS}
    return finished(draw("findings.html", sentence=sentence, shown=shown, **values))
