"""The HTML copy, and the evidence page."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from markdown_it.token import Token

from agent import html
from agent.documents.blocks import parser
from agent.documents.export import markers
from agent.documents.export.inlining import inlined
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
_WIDEST = 680  # pixels, as the text is in `copy.css`
_TAG_OR_FLAG = re.compile(rf"({markers.TAG.pattern})|{re.escape(FLAG.strip())}")


def write(document: CleanDocument) -> Copy:
    for token in document.tokens:
        for child in token.children or ():
            if child.type == "image":
                _set_width(child)
    flag = str(html.render("export/flag.html", flag=FLAG.strip()))
    body = _TAG_OR_FLAG.sub(lambda match: match[1] or flag, str(render(document.tokens)))
    page = html.render("export/copy.html", title=document.title, body=inlined(Markup(body), "copy.css"))
    return Copy(encoded(page))


def _set_width(image: Token) -> None:
    """Outlook knows no `max-width`, and would show a chart at twice its size."""
    from PIL import Image

    with suppress(OSError, ValueError, Image.DecompressionBombError):  # a damaged one shows its alternative text
        image.attrs["width"] = min(Image.open(BytesIO(image.meta["image"].content)).width, _WIDEST)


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
    numbered = ((number, figure) for figure, number in numbers.items())
    tokens = parse(markers.put_in(text, numbered, lambda figure: figure.kind == "number"), folder)

    def reference(number: int, shown: Markup) -> Markup:
        figure = ordered[number - 1]
        return html.render(
            "export/reference.html", figure=figure, number=number, shown=shown, tones=_TONES, prefix=prefix
        )

    columns = html.render(
        "export/columns.html",
        body=markers.drawn(render(tokens), reference),
        numbers=numbers,
        sources=by_source(list(numbers)),
        tones=_TONES,
        finding=finding,
        prefix=prefix,
    )
    return markers.taken_out(title_of(tokens)), columns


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
