"""The blocks of a Markdown document, each with its place in the source.

The export renders what this parser finds, and the figure check and every edit work on the same blocks, so they cannot
disagree about what is a heading, a list, a table or code.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from textwrap import dedent
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

BlockKind = Literal["heading", "paragraph", "table", "fence", "indented code", "rule"]
Span = tuple[int, int]

DEEPEST_CODE = 3  # code blocks inside one another that are read as Markdown; deeper text is read line by line
LONGEST_ITEM_NUMBER = 3  # digits; "7043. That is all of them." opens with a figure
MOST_UNMARKED_RUNS = 20  # runs of lines without their `>` that one quotation takes in; it ends at the next

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n)|([^\r\n]+)")
_CELL = re.compile(r"((?:\\\||[^|])*)(?:\||$)")
# Markdown runs such a line on with the one before, but its writer meant an item.
_TYPED_BULLET = re.compile(r"[ \t>]*(?:[-*+•]|\d{1,3}[.)])[ \t]+")


@dataclass(frozen=True, slots=True)
class Row:
    start: int  # of its whole line
    end: int
    cells: tuple[Span, ...]  # without padding, and with any cells beyond the header's


@dataclass(frozen=True, slots=True)
class Block:
    """Lists and quotations are not blocks themselves: each block inside one says so."""

    kind: BlockKind
    start: int  # of its whole lines, with the last line's ending
    end: int
    text_start: int  # of what is inside its markers
    text_end: int
    level: int = 0  # of a heading
    depth: int = 0  # how many lists it is in
    opens_item: bool = False
    is_quoted: bool = False
    language: str = ""  # of a fence
    rows: tuple[Row, ...] = ()  # of a table: the header, then the body

    def text(self, document: str) -> str:
        return document[self.text_start : self.text_end]

    def is_heading(self, level: int) -> bool:
        """Whether it is a heading of the document itself, and not one in a list or a quotation."""
        return self.kind == "heading" and self.level == level and not (self.depth or self.is_quoted)


def parser(*, html: bool = False) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])
    # Every link is parsed as one, so that the export can reduce an unsafe one to its text.
    markdown.validateLink = lambda url: True  # type: ignore[method-assign]
    markdown.block.ruler.push("end_quotation", _ends_quotation, {"alt": ["blockquote"]})
    return markdown


def _ends_quotation(state: "StateBlock", line: int, last_line: int, silent: bool) -> bool:
    """Limits how far a quotation looks ahead. The parser asks this of each line that lacks the `>`.

    Such a line may go on with a quoted paragraph, so the parser takes in all up to the next blank line before it reads
    any. After a quoted heading, rule, table or code the quotation ends at once, and the next one takes it all in again.
    Without a limit, the time grows with the square of their number.
    """
    if state.parentType != "blockquote":  # a table asks the same rules where it ends
        return False
    if state.sCount[line - 1] < 0:  # the parser's mark on a line without `>`, so this is the same run
        return False
    runs: Counter[tuple[int, int]] = state.env.setdefault("unmarked_runs", Counter())
    quotation = (state.line, state.level)
    runs[quotation] += 1
    return runs[quotation] > MOST_UNMARKED_RUNS


def blocks(document: str, *, is_prose: Callable[[Block], bool] = lambda code: False) -> list[Block]:
    """In order. A code block that `is_prose` accepts is replaced by the blocks of its text."""
    first = 1 if document.startswith("\ufeff") else 0
    lines = [_Line(line.start(), line.end(line.lastindex or 0), line.end()) for line in _LINE.finditer(document, first)]
    return list(_Reader(document, document[first:], lines, is_prose).blocks())


def title(document: str) -> Block | None:
    """The top-level heading that opens the document."""
    found = blocks(document)
    return found[0] if found and found[0].is_heading(1) else None


def sections(document: str) -> dict[str, str]:
    """The text under each second-level heading, by that heading."""
    headings = [block for block in blocks(document) if block.is_heading(2)]
    starts = [*(heading.start for heading in headings), len(document)]
    return {
        heading.text(document): document[heading.end : end].strip()
        for heading, end in zip(headings, starts[1:], strict=True)
    }


def lines_of(document: str, start: int, end: int) -> list[Span]:
    """Each with its ending. Lines end where they do for the parser, which `str.splitlines` would not promise."""
    return [line.span() for line in _LINE.finditer(document, start, end)]


@cache
def _block_parser() -> "MarkdownIt":
    markdown = parser().disable(["inline", "text_join"])
    markdown.block.ruler.before("table", "note_width", _note_width)
    markdown.parse("text", {"widths": {}})  # it compiles its rules on first use, which two threads must not do at once
    return markdown


def _note_width(state: "StateBlock", line: int, last_line: int, silent: bool) -> bool:
    """A token knows only its lines. This rule matches nothing, and notes how much of a line follows its markers."""
    state.env["widths"][line] = state.eMarks[line] - state.bMarks[line] - state.tShift[line]
    return False


class _Line(NamedTuple):
    start: int
    stop: int  # before its ending
    end: int


class _Reader:
    """Turns the tokens of `source` into blocks. Each line of `source` is the end of one of `lines` in the document."""

    def __init__(
        self, document: str, source: str, lines: list[_Line], is_prose: Callable[[Block], bool], nesting: int = 0
    ) -> None:
        self._document = document
        self._lines = lines
        self._is_prose = is_prose
        self._nesting = nesting
        self._widths: dict[int, int] = {}
        self._tokens: list[Token] = []
        if nesting <= DEEPEST_CODE:
            self._tokens = _block_parser().parse(source, {"widths": self._widths})

    def blocks(self) -> Iterator[Block]:
        depth = quotes = done = 0
        for index, token in enumerate(self._tokens):
            if token.tag == "li":
                depth += token.nesting
            elif token.tag == "blockquote":
                quotes += token.nesting
            elif token.map and (found := self._read(index, *token.map)):
                yield from self._unrendered(done, token.map[0])
                done = token.map[1]
                yield from self._opened(token, replace(found, depth=depth, is_quoted=quotes > 0))
        yield from self._unrendered(done, len(self._lines))

    def _read(self, index: int, first: int, after: int) -> Block | None:
        """The block that the token at `index` opens, which has the lines from `first` up to `after`."""
        token = self._tokens[index]
        match token.type:
            case "paragraph_open":
                return self._paragraph(self._tokens[index - 1], first, after)
            case "heading_open":
                return self._heading(token, self._tokens[index + 1].content, first, after)
            case "table_open":
                return self._table(first, after)
            case "fence":
                return self._fence(token, first, after)
            case "code_block":
                return self._plain("indented code", first, after)
            case "hr":
                return self._plain("rule", first, after)
        return None

    def _plain(self, kind: BlockKind, first: int, after: int) -> Block:
        top, bottom = self._lines[first], self._lines[after - 1]
        text_start = max(top.start, top.stop - self._widths[first])
        return Block(kind, top.start, bottom.end, *self._trimmed(text_start, bottom.stop))

    def _paragraph(self, previous: "Token", first: int, after: int) -> Block:
        block = self._plain("paragraph", first, after)
        if previous.type != "list_item_open":
            return block
        number = self._document.find(previous.info, block.start, block.text_start)
        if len(previous.info) > LONGEST_ITEM_NUMBER and number >= 0:
            return replace(block, text_start=number)
        return replace(block, opens_item=True)

    def _heading(self, token: "Token", text: str, first: int, after: int) -> Block:
        block = self._plain("heading", first, after)
        if token.markup.startswith("#"):
            start = self._trimmed(block.text_start + len(token.markup), block.text_end)[0]
            end = start + len(text.strip())
        else:  # its last line underlines it
            start, end = self._trimmed(block.text_start, self._lines[after - 2].stop)
        return replace(block, text_start=start, text_end=end, level=int(token.tag[1]))

    def _fence(self, token: "Token", first: int, after: int) -> Block:
        block = self._plain("fence", first, after)
        inside = self._lines_inside(token)
        start, end = (inside[0].start, inside[-1].stop) if inside else (block.end, block.end)
        return replace(block, text_start=start, text_end=end, language="".join(token.info.split()[:1]))

    def _table(self, first: int, after: int) -> Block:
        block = self._plain("table", first, after)
        rows = [self._row(self._lines[first], block.text_start)]
        for line in self._lines[first + 2 : after]:
            unquoted = self._document[line.start : line.stop].lstrip(" \t>")
            rows.append(self._row(line, line.stop - len(unquoted)))
        return replace(block, rows=tuple(rows))

    def _row(self, line: _Line, start: int) -> Row:
        start, end = self._trimmed(start, line.stop)
        if self._document.startswith("|", start):
            start += 1
        cells = [self._trimmed(*cell.span(1)) for cell in _CELL.finditer(self._document, start, end) if cell[0]]
        return Row(line.start, line.end, tuple(cells))

    def _opened(self, token: "Token", block: Block) -> Iterator[Block]:
        """The block, or the blocks that a reader sees in it."""
        if block.kind == "paragraph":
            yield from self._split_at_bullets(block)
        elif block.kind in ("fence", "indented code") and self._is_prose(block):
            lines = self._lines_inside(token)
            yield from _Reader(self._document, dedent(token.content), lines, self._is_prose, self._nesting + 1).blocks()
        else:
            yield block

    def _lines_inside(self, code: "Token") -> list[_Line]:
        assert code.map is not None
        first = code.map[0] + 1 if code.type == "fence" else code.map[0]
        return self._lines[first : first + len(lines_of(code.content, 0, len(code.content)))]

    def _split_at_bullets(self, block: Block) -> Iterator[Block]:
        parts = [block]
        for start, end in lines_of(self._document, block.text_start, block.text_end):
            if not (bullet := _TYPED_BULLET.match(self._document, start, end)):
                continue
            item = replace(block, text_start=bullet.end(), depth=block.depth + 1, opens_item=True)
            if start == block.text_start:
                parts = [item]
            else:
                parts.append(replace(item, start=start))
        for part, following in pairwise(parts):
            yield replace(part, end=following.start, text_end=self._trimmed(part.text_start, following.start)[1])
        yield parts[-1]

    def _unrendered(self, first: int, after: int) -> Iterator[Block]:
        """Lines that give no token, such as a link's definition, are still there for whoever reads the source."""
        for line in self._lines[first:after]:
            if re.search(r"\w", self._document[line.start : line.stop]):
                yield Block("paragraph", line.start, line.end, *self._trimmed(line.start, line.stop))

    def _trimmed(self, start: int, end: int) -> Span:
        text = self._document[start:end]
        start += len(text) - len(text.lstrip())
        return start, start + len(text.strip())
