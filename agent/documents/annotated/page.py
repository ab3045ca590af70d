"""One self-contained page: the document with each figure marked by its verdict, and its reason and source in place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from markdown_it.token import Token

from agent import html
from agent.documents import figures
from agent.documents.export import markers
from agent.documents.export.html import render
from agent.documents.export.source import encoded, parse
from agent.documents.findings import NO_REASON, Findings, sentence, shown
from agent.html import Markup
from agent.run.documents import STATUS_OF


def page(path: Path, findings: Findings, notices: Sequence[str]) -> bytes:
    marked = markers.put_in(findings.document.text, enumerate(findings.figures), lambda _: True)
    tokens = parse(figures.strip(marked), path.parent)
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


def _sections(tokens: list[Token], findings: Findings) -> Iterator[tuple[Markup, list[int]]]:
    """Each paragraph, list or table, with the numbers of the figures in it. Last, those that are in none."""

    def mark(number: int, text: Markup) -> Markup:
        return html.render("annotated/mark.html", text=text, number=number, figure=findings.figures[number])

    unplaced = dict.fromkeys(range(len(findings.figures)))
    start = depth = 0
    for index, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            body = render(tokens[start:index])
            numbers = markers.numbers_in(body)
            for number in numbers:
                unplaced.pop(number, None)
            yield markers.drawn(body, mark), numbers
            start = index
    if unplaced:
        yield Markup(), list(unplaced)
