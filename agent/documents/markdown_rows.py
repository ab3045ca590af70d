"""The rows of a document's table as Markdown."""

from collections.abc import Sequence

from agent.documents import tiles
from agent.documents.pieces import BREAK

Rows = Sequence[Sequence[str]]


def markdown_rows(rows: Rows) -> list[str]:
    """One text for each row. A table that only lays out numbers and their labels becomes statements."""
    if not rows:
        return []
    width = max(map(len, rows))
    grid = [[" ".join(cell.split()) for cell in row] + [""] * (width - len(row)) for row in rows]
    return _as_tiles(grid) or _as_pairs(grid) or _as_table(grid)


def _as_tiles(grid: Rows) -> list[str] | None:
    """Numbers side by side, each with its label under it, or over it if there is only one row of them."""
    tops = [index for index, row in enumerate(grid) if _is_of_numbers(row)]
    if not tops or (tops[0] > 0 and len(grid) > 2):
        return None
    texts = [""] * len(grid)
    for top, start, end in zip(tops, [0, *tops[1:]], [*tops[1:], len(grid)], strict=True):
        stacks = [list(filter(None, column)) for column in zip(*grid[start:end], strict=True)]
        found = [tiles.as_statements(stack) for stack in stacks if stack]
        if not all(found):
            return None
        texts[top] = "".join(statement + BREAK for stack in found for statement in stack or ())
    return texts


def _is_of_numbers(row: Sequence[str]) -> bool:
    """A header such as "1 month, 12 months" leaves its first cell empty."""
    return bool(row[0]) and all(map(tiles.is_value, filter(None, row)))


def _as_pairs(grid: Rows) -> list[str] | None:
    """Two columns with no header. As a table, its first amount would head all the others."""
    if len(grid[0]) != 2 or not (tiles.is_label(grid[0][0]) and tiles.is_value(grid[0][1])):
        return None
    return [(tiles.statement(label, value) if label and value else label + value) + BREAK for label, value in grid]


def _as_table(grid: Rows) -> list[str]:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in grid]
    lines[0] += f"|{' --- |' * len(grid[0])}\n"
    lines[-1] += "\n"
    return lines
