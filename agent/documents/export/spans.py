"""A line of a parsed document as stretches of text, each with one look."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from markdown_it.tree import SyntaxTreeNode

from agent.documents.figures.marks import FLAG

_FLAG = re.compile(f"({re.escape(FLAG.strip())})")


class Mark(StrEnum):
    """The values are those of the parser's nodes, and the keys that `pdf.typ` reads."""

    STRONG = "strong"
    EMPHASIS = "em"
    STRUCK = "s"
    CODE = "code"
    FLAG = "flag"
    BREAK = "break"  # a forced end of the line


@dataclass(frozen=True)
class Span:
    text: str
    marks: frozenset[Mark] = frozenset()
    link: str = ""

    def marked(self, mark: Mark) -> "Span":
        return replace(self, marks=self.marks | {mark})


def spans_of(node: SyntaxTreeNode, names_pictures: bool = True) -> list[Span]:
    return list(_within(node, Span(""), names_pictures))


def _within(parent: SyntaxTreeNode, look: Span, names_pictures: bool) -> Iterator[Span]:
    for node in parent.children:
        match node.type:
            case "text" | "code_inline":
                own = look.marked(Mark.CODE) if node.type == "code_inline" else look
                for piece in filter(None, _FLAG.split(node.content)):
                    yield replace(own.marked(Mark.FLAG) if _FLAG.fullmatch(piece) else own, text=piece)
            case "softbreak":
                yield Span(" ")
            case "hardbreak":
                yield Span(" ").marked(Mark.BREAK)
            case "image":
                yield from [Span(node.content)] if names_pictures else []
            case "link" if not str(node.attrs["href"]).startswith("#"):
                yield from _within(node, replace(look, link=str(node.attrs["href"])), names_pictures)
            case "strong" | "em" | "s":
                yield from _within(node, look.marked(Mark(node.type)), names_pictures)
            case _:
                yield from _within(node, look, names_pictures)


def plain(node: SyntaxTreeNode) -> str:
    return "".join(child.content for child in node.walk() if child.type in ("text", "code_inline"))


def is_right_to_left(text: str) -> bool:
    """By its first letter, as Unicode has it."""
    directions = map(unicodedata.bidirectional, text)
    return next((direction for direction in directions if direction in ("L", "R", "AL")), "L") != "L"
