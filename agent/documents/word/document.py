"""A Word file in reading order: its headers, its body, its notes and its footers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from zipfile import ZipFile

from agent.documents.word.markup import Element, attribute, children, find, is_on, name_of, within
from agent.documents.word.notes import Notes
from agent.documents.word.numbering import Numbering
from agent.documents.word.package import Part
from agent.documents.word.paragraph import Paragraph
from agent.documents.word.spans import GAP, Span, joined
from agent.documents.word.styles import Styles
from agent.documents.word.tables import table_text

UNREAD = {"altChunk": "[An embedded document, which is not read]", "chart": "[A chart, which is not read]"}


@dataclass(frozen=True)
class Story:
    """Where a flow of text is."""

    part: Part
    on_every_page: bool = False
    in_table: bool = False


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    element: Element  # a paragraph, a table, or something that is not read


def main_part(archive: ZipFile) -> Part:
    """Raises ValueError, or the parser's own error, for what is no Word file."""
    main = Part(archive).of_kind("officeDocument")
    if main is None or find(main.root, "body") is None:
        raise ValueError("it holds no document")
    return main


class Reader:
    def __init__(self, main: Part) -> None:
        self._main, self._body = main, find(main.root, "body")
        self._styles = Styles(main.root_of("styles"))
        self._numbering = Numbering(main.root_of("numbering"), self._styles)
        self._sections = [one for one in main.root.iter("{*}sectPr") if name_of(one.getparent()) != "sectPrChange"]
        first = self._sections[0] if self._sections else None
        self._notes = {kind: Notes(kind, main, first) for kind in ("footnote", "endnote")}

    def text(self) -> str:
        # The body is read first, since its numbers are counted first.
        body = [block.text for block in self._blocks(self._body, Story(self._main))]
        return "\n\n".join([*self._margins("header"), *body, *self._note_texts(), *self._margins("footer")])

    def _text_of(self, parent: Element, story: Story) -> str:
        return "\n".join(block.text for block in self._blocks(parent, story))

    def _blocks(self, parent: Element, story: Story) -> Iterator[Block]:
        """Paragraphs and tables, each paragraph followed by the text of its shapes. None is empty."""
        running_on: list[Span] = []
        last: Element = None  # paragraph
        for element in within(parent, "p", "tbl", "altChunk"):
            if name_of(element) != "p":
                yield from _filled(joined(running_on), last)
                yield from _filled(UNREAD.get(name_of(element)) or self._table_text(element, story), element)
                running_on = []
            elif len(element) or running_on:
                paragraph = Paragraph(element, self._styles, self._notes, on_every_page=story.on_every_page)
                running_on += [GAP, *paragraph.spans]
                last, properties = element, find(element, "pPr")
                if not _has_deleted_end(properties):
                    yield from (Block(text, element) for text in self._labelled(joined(running_on), properties))
                    running_on = []
                for shape in paragraph.shapes:
                    yield from self._shape(shape, story)
        yield from _filled(joined(running_on), last)

    def _labelled(self, text: str, properties: Element | None) -> list[str]:
        """An empty item takes its number too, but a section break does not."""
        if not text and find(properties, "sectPr") is not None:
            return []
        label = self._numbering.next_label(properties)
        if not text:
            return [label] if any(map(str.isalnum, label)) else []
        if label[-1:].isdigit() and text[0].isdigit():  # with a space, item 1 and "340" would read as 1,340
            return [f"{label}\t{text}"]
        return [f"{label} {text}".lstrip()]

    def _table_text(self, table: Element, story: Story) -> str:
        inside = replace(story, in_table=True)
        return table_text(table, lambda cell: self._text_of(cell, inside), is_nested=story.in_table)

    def _shape(self, shape: Element, story: Story) -> Iterator[Block]:
        for element in within(shape, "txbxContent", "txBody", "textpath", "relIds", "chart"):
            match name_of(element):
                case "textpath":  # WordArt, or a watermark
                    yield from _filled(element.get("string"), element)
                case "relIds":  # SmartArt, whose text is in a part of its own
                    if diagram := story.part.linked(attribute(element, "dm")):
                        yield from self._blocks(diagram.root, replace(story, part=diagram))
                case "chart":
                    yield Block(UNREAD["chart"], element)
                case _:
                    yield from self._blocks(element, story)

    def _note_texts(self) -> Iterator[str]:
        for notes in self._notes.values():
            for opening, note in notes.cited:
                assert notes.part is not None
                yield f"{opening} {self._text_of(note, Story(notes.part))}"

    def _margins(self, kind: str) -> list[str]:
        """Each different header, or footer, once. One with only the page's number is left out."""
        texts = []
        for link_id in dict.fromkeys(self._margin_links(kind)):
            if part := self._main.linked(link_id):
                texts.append(self._text_of(part.root, Story(part, on_every_page=True)))
        return [f"[Page {kind}]\n{text}" for text in dict.fromkeys(texts) if any(map(str.isalnum, text))]

    def _margin_links(self, kind: str) -> Iterator[str | None]:
        """A file keeps those for first and even pages after they are switched off. A section inherits the last's."""
        has_even = is_on(find(self._main.root_of("settings"), "evenAndOddHeaders"))
        links: dict[str, str | None] = {}
        for section in self._sections:
            for reference in children(section, f"{kind}Reference"):
                links[attribute(reference, "type") or "default"] = attribute(reference, "id")
            printed = {"first": is_on(find(section, "titlePg")), "default": True, "even": has_even}
            yield from (links.get(pages) for pages, is_printed in printed.items() if is_printed)


def _filled(text: str | None, element: Element) -> list[Block]:
    return [Block(text, element)] if text else []


def _has_deleted_end(properties: Element | None) -> bool:
    return any(find(properties, "rPr", change) is not None for change in ("del", "moveFrom"))
