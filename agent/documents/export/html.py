"""The HTML copy, and the evidence page."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from markdown_it.token import Token

from agent import html
from agent.documents.blocks import parser
from agent.documents.export.source import CleanDocument, Copy, encoded, parse, title_of
from agent.documents.figures.marks import FLAG, by_source
from agent.html import Markup
from agent.run.documents import Figure
from agent.run.questions import finding

CAVEAT = (
    "Verified: the value and the words around it agree with the sources. "
    "Found: a source has the value, but what the sentence says of it was not confirmed."
)
_TONES = {
    "verified": "good",
    "found": "noted",
    "assumed": "warn",
    "proposed": "warn",
    "contradicted": "bad",
    "unsupported": "bad",
}
# Rare punctuation carries the figures' positions through the parser without changing what is bold or italic.
_MARKERS = re.compile(r"⸦|⸧|⸨\d+⸩")
_MARKED_FIGURE = re.compile(r"(?:⸦(?P<shown>[^⸦⸧<]*)⸧)?⸨(?P<number>\d+)⸩")
_TAG = re.compile(r"<[^>]*>")
_TAG_OR_FLAG = re.compile(rf"({_TAG.pattern})|{re.escape(FLAG.strip())}")


def write(document: CleanDocument) -> Copy:
    flag = str(html.render("export/flag.html", flag=FLAG.strip()))
    body = _TAG_OR_FLAG.sub(lambda match: match[1] or flag, str(render(document.tokens)))
    return Copy(encoded(html.render("export/copy.html", title=document.title, body=Markup(body))))


def evidence_page(text: str, figures: Sequence[Figure], document: Path) -> Markup:
    title, columns = evidence(text, figures, document.parent)
    return html.render(
        "export/evidence.html",
        title=title or document.stem,
        name=document.name,
        tally=tally(figures),
        caveat=CAVEAT,
        columns=columns,
    )


def tally(figures: Sequence[Figure]) -> Markup:
    counts = Counter(figure.verdict for figure in figures)
    return html.render("export/tally.html", counts=counts, tones=_TONES)


def evidence(text: str, figures: Sequence[Figure], folder: Path, prefix: str = "") -> tuple[str, Markup]:
    """The document's title, and its HTML with each figure numbered, beside the query, code or file behind it.

    `prefix` keeps the anchors of several documents on one page apart.
    """
    ordered = sorted(figures, key=lambda figure: (figure.end, -figure.start))
    numbers = {figure: number for number, figure in enumerate(ordered, 1)}
    tokens = parse(_with_markers(text, numbers), folder)
    columns = html.render(
        "export/columns.html",
        body=_with_references(render(tokens), ordered, prefix),
        numbers=numbers,
        sources=by_source(list(numbers)),
        tones=_TONES,
        finding=finding,
        prefix=prefix,
    )
    return _MARKERS.sub("", title_of(tokens)), columns


def _with_markers(text: str, numbers: dict[Figure, int]) -> str:
    pieces = ["" if character in "⸦⸧⸨⸩\ufeff" else character for character in text]
    for figure, number in numbers.items():
        if figure.kind == "number":
            pieces[figure.start] = "⸦" + pieces[figure.start]
            pieces[figure.end - 1] += "⸧"
        pieces[figure.end - 1] += f"⸨{number}⸩"
    return "".join(pieces)


def _with_references(body: Markup, ordered: list[Figure], prefix: str) -> Markup:
    """Turns the markers in rendered text into links. Those inside a tag, as in an image's description, only go."""

    def reference(match: re.Match[str]) -> str:
        number = int(match["number"])
        shown = Markup(match["shown"] or "")  # a piece of the rendered text, so it is escaped already
        figure = ordered[number - 1]
        return html.render(
            "export/reference.html", figure=figure, number=number, shown=shown, tones=_TONES, prefix=prefix
        )

    marked = _TAG.sub(lambda tag: _MARKERS.sub("", tag[0]), str(body))
    return Markup(_MARKERS.sub("", _MARKED_FIGURE.sub(reference, marked)))


def render(tokens: list[Token]) -> Markup:
    """Of tokens from `source.parse`. Images are embedded, and a wide table scrolls."""
    framed = []
    for token in tokens:
        for child in token.children or ():
            if image := child.meta.get("image"):
                child.attrs["src"] = f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}"
        if token.type == "table_open":
            framed.append(Token("scroll_open", "div", 1, attrs={"class": "scroll"}))
        framed.append(token)
        if token.type == "table_close":
            framed.append(Token("scroll_close", "div", -1, block=True))
    markdown = parser()
    return Markup(markdown.renderer.render(framed, markdown.options, {}))
