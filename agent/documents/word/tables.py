"""A table as one line for each row, with every cell in its own column."""

from collections.abc import Callable, Iterator

from agent.documents.word.markup import Element, attribute, find, integer, value, within

MOST_COLUMNS = 64  # Word allows no more, and a span is only a number in the file
LONGEST_REPEATED = 80  # characters
MERGED = "[merged with the cell above]"
LINE_BREAK = " <br> "

CellText = Callable[[Element], str]


def table_text(table: Element, text_of: CellText, *, is_nested: bool) -> str:
    """A table in a cell has no bars, which would shift the columns of the one around it."""
    rows = rows_of(table, text_of)
    if is_nested:
        return "\n".join("; ".join(cells) for cells in rows)
    return "\n".join(f"| {' | '.join(map(_on_one_line, cells))} |" for cells in rows)


def rows_of(table: Element, text_of: CellText) -> Iterator[list[str]]:
    above: dict[int, str] = {}  # the text of the last cell that began in each column
    for row in within(table, "tr"):
        cells = _blanks(integer(value(row, "trPr", "gridBefore"), 0))
        for cell in within(row, "tc"):
            column, text, merge = len(cells), text_of(cell), find(cell, "tcPr", "vMerge")
            if text or merge is None or attribute(merge) == "restart":
                above[column] = text
            else:
                text = _continued(above.get(column, ""))
            cells += [text, *_blanks(integer(value(cell, "tcPr", "gridSpan"), 1) - 1)]
        yield cells + _blanks(integer(value(row, "trPr", "gridAfter"), 0))


def _continued(text: str) -> str:
    """A label holds for each row that it spans. An amount that was repeated would be counted twice."""
    return MERGED if len(text) > LONGEST_REPEATED or any(map(str.isdigit, text)) else text


def _blanks(count: int) -> list[str]:
    return [""] * min(count, MOST_COLUMNS)


def _on_one_line(text: str) -> str:
    return text.replace("|", "\\|").replace("\n", LINE_BREAK)
