"""A PDF's pages as Markdown. A PDF knows only where its words are, so paragraphs and tables are told by their shape."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from pypdf import PageObject

from agent.documents import tiles
from agent.documents.figures.text.numbers import scan
from agent.documents.markdown_rows import markdown_rows
from agent.documents.pieces import BREAK, Piece

FULL_LINE = 0.8  # of the longest. A line that had room for the next word ends its paragraph.
PROSE_WORDS = 4  # in the usual line of a column of text, as opposed to a table's
SLACK = 4  # characters by which the cells of a column may be out of line
_CELL = re.compile(r"(?:(?:[$€£¥•-]|\d{1,2}[.)](?= +[^\W\d])) +)?\S+(?: {1,2}\S+)*")
_BULLET = re.compile(r"^(\s*)(?:[•◦▪■●○‣\uf000-\uf0ff] ?|–(?: |(?=[^\W\d])))")
_ITEM = re.compile(r"(?:-|\d{1,2}[.)]) ")
_PAGE_NUMBER = re.compile(r"(?i)(?:page |[-–] )?(\d+)(?: ?(?:of|/) ?\d+| [-–])?")
_ENDINGS = (".", "!", "?", ":")


@dataclass(frozen=True)
class Cell:
    start: int
    end: int
    text: str


Line = list[Cell]  # empty for a blank one


def laid_out(page: PageObject, plain: str) -> str:
    """The text with spaces for its gaps. That way skips turned text, so `plain` serves if a digit is lost."""
    spaced = page.extract_text(extraction_mode="layout") if plain else ""
    return plain if Counter(filter(str.isdigit, plain)) - Counter(spaced) or not spaced.strip() else spaced


def page_pieces(pages: Sequence[str]) -> list[Piece]:
    """`pages` are from `laid_out`. A sentence may go on in the next column or on the next page."""
    lined = [[_cells(line) for line in page.strip("\n").splitlines()] for page in pages]
    margins = _take_margins(lined)
    pieces: list[Piece] = []
    for number, lines in enumerate(lined, 1):
        if not pages[number - 1].strip():
            pieces.append(Piece("", f"page {number}", unread="a page that is blank or scanned"))
        for text in _blocks(lines):
            if pieces and _goes_on(pieces[-1].text, text):
                pieces[-1] = pieces[-1]._replace(text=pieces[-1].text.rstrip() + " ")
            is_title = not pieces and text.startswith("## ")
            pieces.append(Piece(text[1:] if is_title else text, f"page {number}"))
    return pieces + [Piece(text + BREAK, "page header or footer") for text in margins]


def _cells(line: str) -> Line:
    found = _CELL.finditer(_BULLET.sub(r"\1- ", line))
    cells = [Cell(cell.start(), cell.end(), " ".join(cell[0].split())) for cell in found]
    is_justified = len(cells) > 3 and 2 * sum(cell.text[0].islower() for cell in cells) > len(cells)
    return [Cell(cells[0].start, cells[-1].end, _text(cells))] if is_justified else cells


def _text(line: Line) -> str:
    return " ".join(cell.text for cell in line)


def _take_margins(pages: list[list[Line]]) -> list[str]:
    """Empties the first and last lines that only number a page, or that most pages share. Returns the latter."""
    edges = []
    for number, lines in enumerate(pages, 1):
        filled = [line for line in lines if line]
        for line in filled[:1] + filled[1:][-1:]:
            bare = _PAGE_NUMBER.fullmatch(_text(line))
            if bare and int(bare[1]) == number:
                line.clear()
            else:
                edges.append((re.sub(rf"(?i)\bpage \d+(?: of \d+)?|(?<!\S){number}$", "", _text(line)).strip(), line))
    shared = [text for text, times in Counter(text for text, _ in edges).items() if times > max(1, len(pages) / 2)]
    for text, line in edges:
        if text in shared and len(line) <= 2:  # a long table repeats its header
            line.clear()
    return [text for text in shared if text and not any(line for own, line in edges if own == text)]


def _goes_on(before: str, after: str) -> bool:
    if not before or before.startswith(("#", "|")) or before.rstrip().endswith(_ENDINGS):
        return False
    last = before.split()[-1]
    # "... stood at" goes on with an amount, where "Net burn" is a label of its own.
    return after[0].islower() or (after[0] in "$€£0123456789" and last.islower() and not tiles.is_short(before))


def _blocks(lines: list[Line]) -> Iterator[str]:
    width = max((len(_text(line)) for line in lines), default=0)
    prose: list[str] = []
    index = 0
    while index < len(lines):
        aligned = _aligned(lines, index)
        if aligned:
            yield from _paragraphs(prose, width)
            yield from _side_by_side(aligned)
            prose = []
        else:
            prose.append(_text(lines[index]))
        index += len(aligned) or 1
    yield from _paragraphs(prose, width)


def _aligned(lines: list[Line], first: int) -> list[Line]:
    """The lines from this one on that leave a strip empty between their cells. One wide gap alone means nothing."""
    if len(lines[first]) < 2:
        return []
    columns, taken, kept = _merged(lines[first]), [lines[first]], 1
    for line in lines[first + 1 :]:
        wider = _merged([*columns, *line])
        if len(wider) < (2 if len(line) > 1 else len(columns)) or _heads_another_table(line, taken):
            break
        if len(line) > 1 and not (_lines_up(line, taken[0]) and _lines_up(taken[0], line)):
            break
        is_wrapped = len(line) == 1 and bool(taken[-1]) and line[0].text[0].islower()
        columns = wider
        taken.append(line)
        if len(line) > 1 or (is_wrapped and kept == len(taken) - 1):
            kept = len(taken)
    if sum(len(line) > 1 for line in taken) < 2:
        return []
    return taken if _is_prose(taken) else taken[:kept]


def _lines_up(line: Line, other: Line) -> bool:
    """A change of font can leave a gap in a sentence. In a real column, long text starts where its neighbours do."""
    long = [cell for cell in line[1:] if len(cell.text.split()) > tiles.LONGEST_LINE]
    return all(any(abs(cell.start - near.start) <= SLACK for near in other[1:]) for cell in long)


def _heads_another_table(line: Line, taken: list[Line]) -> bool:
    """A row with no number, after a title, under rows that have them."""
    rows = [row for row in taken if row]
    if len(line) < 2 or len(rows[-1]) > 1 or any(tiles.is_value(cell.text) for cell in line):
        return False
    return not _is_prose(taken) and any(tiles.is_value(cell.text) for row in rows for cell in row)


def _merged(cells: Sequence[Cell]) -> list[Cell]:
    columns: list[Cell] = []
    for cell in sorted(cells, key=lambda cell: cell.start):
        if columns and cell.start <= columns[-1].end:
            columns[-1] = Cell(columns[-1].start, max(cell.end, columns[-1].end), "")
        else:
            columns.append(cell)
    return columns


def _is_prose(lines: list[Line]) -> bool:
    rows = [line for line in lines if len(line) > 1]
    return all(median(len(row[side].text.split()) for row in rows) >= PROSE_WORDS for side in (0, -1))


def _side_by_side(lines: list[Line]) -> Iterator[str]:
    """Columns of text, a row of tiles, or a table."""
    if _is_prose(lines):
        columns = _merged([cell for line in lines for cell in line])
        for column in zip(*(_placed(line, columns) for line in lines), strict=True):
            yield from _paragraphs(column, max(map(len, column)))
        return
    widest = max(reversed(lines), key=len)
    rows: list[list[str]] = []
    for line in filter(None, lines):
        cells = [cell.text for cell in line] if len(line) == len(widest) else _placed(line, widest)
        if rows and len(line) == 1 and line[0].text[0].islower():  # a label that was wrapped
            rows[-1] = [f"{above} {below}".strip() for above, below in zip(rows[-1], cells, strict=True)]
        else:
            rows.append(cells)
    yield "".join(markdown_rows(rows))


def _placed(line: Line, columns: Sequence[Cell]) -> list[str]:
    """Each cell goes to the column that it overlaps most, or is nearest to."""
    texts = [""] * len(columns)
    for cell in line:
        gaps = [max(cell.start, column.start) - min(cell.end, column.end) for column in columns]
        nearest = gaps.index(min(gaps))
        texts[nearest] = f"{texts[nearest]} {cell.text}".strip()
    return texts


def _paragraphs(lines: Sequence[str], width: int) -> Iterator[str]:
    groups: list[list[str]] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if not line:
            continue
        had_room = len(before) + len(line.split()[0]) < width * FULL_LINE
        if not before or _ITEM.match(line) or (had_room and not line[0].islower()):
            groups.append([])
        groups[-1].append(line)
    for group in groups:
        text = _unwrapped(group)
        is_heading = len(group) == 1 and text[0].isupper() and tiles.is_short(text) and not scan(text)
        yield f"## {text}{BREAK}" if is_heading and not text.endswith((":", ",")) else text + BREAK


def _unwrapped(lines: list[str]) -> str:
    """A word that was broken over two lines is mended, but "year-over-year" keeps its hyphens."""
    text = re.sub(r"(?<![\w-])([^\W\d]+)-\n([a-z]+)(?![\w-])", r"\1\2", "\n".join(lines))
    return re.sub(r"(?<=\w-)\n", "", text).replace("\n", " ")
