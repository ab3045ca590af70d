"""A Word file as Markdown, with real headings and tables, and with the place of each paragraph and row."""

from collections.abc import Iterator
from itertools import count

from agent.documents import tiles
from agent.documents.chart_data import chart_pieces
from agent.documents.markdown_rows import markdown_rows
from agent.documents.pieces import BREAK, Piece
from agent.documents.word.document import Block, Reader, Story
from agent.documents.word.markup import Element, attribute, find, is_on, name_of, value, within
from agent.documents.word.package import Part
from agent.documents.word.tables import MERGED, rows_of


class Outline(Reader):
    def __init__(self, main: Part) -> None:
        super().__init__(main)
        self._paragraphs, self._tables = count(1), count(1)
        self._place = "paragraph 1"

    def pieces(self) -> list[Piece]:
        pieces = [piece for block in self._blocks(self._body, Story(self._main)) for piece in self._pieces_of(block)]
        others = [(text, "note") for text in self._note_texts()]
        others += [(text, f"page {kind}") for kind in ("header", "footer") for text in self._margins(kind)]
        if others:  # they belong to no section
            pieces.append(Piece(f"## Notes and margins{BREAK}", others[0][1]))
        return pieces + [Piece(text + BREAK, place) for text, place in others]

    def _pieces_of(self, block: Block) -> Iterator[Piece]:
        number = self._number_of(block.element)
        match name_of(block.element):
            case "tbl":
                yield from self._table(block.element)
            case "chart":
                chart = self._main.linked(attribute(block.element, "id"))
                place = f"chart by {self._place}"
                drawn = chart_pieces(chart.root, place) if chart else [Piece("", place, unread="a chart")]
                yield from (piece._replace(element=number) for piece in drawn)
            case "altChunk":
                yield Piece("", f"after {self._place}", unread="an embedded document")
            case _:
                self._place = f"paragraph {next(self._paragraphs)}"
                yield Piece(self._marked(block) + BREAK, self._place, number)

    def _marked(self, block: Block) -> str:
        line = " ".join(block.text.split())
        if level := self._styles.heading_level(value(block.element, "pPr", "pStyle")):
            return f"{'#' * level} {line}"
        runs = [run for run in within(block.element, "r") if (run.findtext("{*}t") or "").strip()]
        if runs and all(is_on(find(run, "rPr", "b")) for run in runs) and not line.startswith("- "):
            return f"**{line}**"
        return block.text

    def _table(self, table: Element) -> Iterator[Piece]:
        story, place = Story(self._main, in_table=True), f"table {next(self._tables)}"
        rows = list(rows_of(table, lambda cell: self._cell(cell, story)))
        lines = markdown_rows([["" if cell == MERGED else cell for cell in row] for row in rows])
        for number, (line, row) in enumerate(zip(lines, within(table, "tr"), strict=True), 1):
            yield Piece(line, f"{place}, row {number}", self._number_of(row))

    def _cell(self, cell: Element, story: Story) -> str:
        lines = self._text_of(cell, story).splitlines()
        return "; ".join(tiles.as_statements(lines) or lines)

    def _table_text(self, table: Element, story: Story) -> str:
        """One in the body is read by `_table`, and reading it twice would count its list items twice."""
        return super()._table_text(table, story) if story != Story(self._main) else "table"

    def _number_of(self, element: Element) -> int | None:
        """For what is in a shape, that of the paragraph in which the shape is anchored."""
        shapes = list(element.iterancestors("{*}r"))
        holder = next(shapes[-1].iterancestors("{*}p"), element) if shapes else element
        return self._main.numbers.get(holder)
