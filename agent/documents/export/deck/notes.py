"""A slide's notes: where each figure on it came from."""

from collections.abc import Iterator, Sequence
from typing import Any

from agent.documents.charts.chart import as_label
from agent.documents.export.deck.content import Paragraph, Picture, Row, Table, Text, text_of
from agent.documents.export.deck.fitting import Page
from agent.documents.figures.marks import by_source
from agent.documents.slides.deck import SOURCES
from agent.run.documents import Figure


class Notes:
    def __init__(self, figures: Sequence[Figure]) -> None:
        self._by_line: dict[int, list[Figure]] = {}
        for figure in figures:
            self._by_line.setdefault(figure.line, []).append(figure)

    def lines(self, page: Page) -> list[str]:
        shown = [
            figure
            for part in _parts(page)
            for line in part.lines
            for figure in self._by_line.get(line, ())
            if _is_in(figure, part)
        ]
        return list(dict.fromkeys(map(as_label, [*_of_figures(shown), *_of_charts(page)])))


def write_notes(frame: Any, lines: list[str]) -> None:
    """Indented under one line, by which the check tells them from notes that a person adds."""
    frame.text = SOURCES
    for line in lines:
        target = frame.add_paragraph()
        target.text, target.level = line, 1


def _parts(page: Page) -> Iterator[Paragraph | Row]:
    yield from filter(None, [page.title.above, page.title.paragraph])
    for placed in page.placed:
        if isinstance(placed.item, Text):
            yield from placed.item.paragraphs
        elif isinstance(placed.item, Table):
            yield from [placed.item.header, *placed.item.rows]


def _is_in(figure: Figure, part: Paragraph | Row) -> bool:
    """A long paragraph or a wide row may be shared among slides. A figure's text may hold Markdown."""
    texts = [text_of(cell.spans) for cell in part.cells] if isinstance(part, Row) else [text_of(part.spans)]
    return _letters(figure.text) in _letters(" ".join(texts))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _of_figures(figures: list[Figure]) -> Iterator[str]:
    for source, group in by_source(figures).items():
        by_name: dict[str, list[Figure]] = {}
        for figure in group:
            by_name.setdefault((figure.label or "").partition(". ")[0], []).append(figure)
        entries = (f"{_listed(own)}{f' ({name})' if name else ''}" for name, own in by_name.items())
        yield f"{'; '.join(entries)}: from {source}"
    for figure in figures:
        if figure.verdict == "assumed":
            yield f"{figure.text}: assumed. {figure.reason}"
        elif figure.is_unsupported:
            yield f"{figure.text}: no source supports it."


def _listed(figures: list[Figure]) -> str:
    said = (one.text if one.verdict == "verified" else f"{one.text} [{one.verdict}]" for one in figures)
    return ", ".join(dict.fromkeys(said))


def _of_charts(page: Page) -> Iterator[str]:
    for placed in page.placed:
        picture = placed.item.of if isinstance(placed.item, Table) else placed.item
        if isinstance(picture, Picture) and (chart := picture.image.chart) and chart.source:
            yield f"{chart.title}: from {chart.source}"
