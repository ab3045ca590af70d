"""One self-contained page: the document with each figure marked by its verdict, and its reason and source in place."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it.token import Token

from agent import html
from agent.documents import figures
from agent.documents.export.html import render
from agent.documents.export.source import encoded, parse
from agent.documents.findings import NO_REASON, Findings, sentence, shown
from agent.html import Markup
from agent.run.documents import STATUS_OF

# Rare punctuation carries the figures' positions through the parser without changing what is bold or italic.
_OPEN, _CLOSE = "⸦", "⸧"
_MARKER = re.compile(r"⸦|⸧|⸨(\d+)⸩")
_FIGURE = re.compile(r"(?:⸦([^⸦⸧<]*)⸧)?⸨(\d+)⸩")
_TAG = re.compile(r"<[^>]*>")


def page(path: Path, findings: Findings, notices: Sequence[str]) -> bytes:
    tokens = parse(figures.strip(_with_markers(findings)), path.parent)
    counts = Counter(figure.verdict for figure in findings.figures)
    return encoded(
        html.render(
            "annotated/page.html",
            name=html.printable(path.name),
            counts={verdict: counts[verdict] for verdict in STATUS_OF if counts[verdict]},
            meanings=NO_REASON,
            notices=list(map(html.printable, notices)),
            sections=list(_sections(tokens, findings)),
            findings=findings,
            sentence=sentence,
            shown=shown,
        )
    )


def _with_markers(findings: Findings) -> str:
    characters = ["" if character in "⸦⸧⸨⸩\ufeff" else character for character in findings.document.text]
    for number, figure in enumerate(findings.figures):
        characters[figure.start] = _OPEN + characters[figure.start]
        characters[figure.end - 1] += f"{_CLOSE}⸨{number}⸩"
    return "".join(characters)


def _sections(tokens: list[Token], findings: Findings) -> Iterator[tuple[Markup, list[int]]]:
    """Each paragraph, list or table, with the numbers of the figures in it. Last, those that are in none."""
    unplaced = dict.fromkeys(range(len(findings.figures)))
    start = depth = 0
    for index, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            # A marker inside a tag, as in an image's description, only goes.
            body = _TAG.sub(lambda tag: _MARKER.sub("", tag[0]), str(render(tokens[start:index])))
            numbers = [int(number) for number in _MARKER.findall(body) if number]
            for number in numbers:
                unplaced.pop(number, None)
            yield _marked(body, findings), numbers
            start = index
    if unplaced:
        yield Markup(), list(unplaced)


def _marked(body: str, findings: Findings) -> Markup:
    def mark(match: re.Match[str]) -> str:
        text = Markup(match[1] or "")  # a piece of the rendered text, so it is escaped already
        return html.render("annotated/mark.html", text=text, number=match[2], figure=findings.figures[int(match[2])])

    return Markup(_MARKER.sub("", _FIGURE.sub(mark, body)))
