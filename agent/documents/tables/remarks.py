"""Finds the rows of a table that are only words: the headings of its groups, and the remarks below it."""

import re

from agent.documents.tables.labels import mentions
from agent.documents.tables.lines import Line, Reader, Verdicts

FOOTNOTE = re.compile(
    r"[#*©]|```|(sources?|notes?|generated|exported|printed|confidential)\b|\(?\d+ (rows|records)", re.I
)
MAX_FOOTER = 50
MAX_DEPTH = 6


def footer_start(lines: list[Line], reader: Reader) -> int:
    """The index of the first remark below the table, or the number of lines."""
    start = len(lines)
    while start > max(1, len(lines) - MAX_FOOTER) and _may_be_a_remark(lines[start - 1], reader):
        start -= 1
    ordinary = [line for line in lines[:start][-200:] if len(line.shape) > 1]
    if not ordinary:
        return len(lines)
    leftmost = min(column for line in ordinary for column, _ in line.shape)
    for index in range(start, len(lines)):
        line = lines[index]
        column, text = next((column, cell) for column, cell in enumerate(line.cells) if cell)
        is_lone = len(line.shape) == 1
        is_typed = not any((column, "text") in other.shape for other in ordinary if not other.is_called_total)
        is_misplaced = is_typed and column in line.texts and column <= leftmost
        if (is_lone or line.after_gap) and column <= leftmost and FOOTNOTE.match(text):
            return index
        if is_misplaced and (line.after_gap or text.endswith(":") or (is_lone and len(text.split()) > 2)):
            return index
        if line.after_gap and (len(text.split()) > (1 if reader.numeric else 2) if is_lone else text.endswith(":")):
            return index
        if lines[index - 1].is_called_total and lines[index - 1].figures and not lines[index - 1].dates:
            return index
    return len(lines)


def _may_be_a_remark(line: Line, reader: Reader) -> bool:
    """One cell, or a key and a value that is no figure of the table."""
    if line.figures or line.is_data or not line.shape or (line.is_called_total and not line.after_gap):
        return False
    return len(line.shape) == 1 or (len(line.shape) == 2 and bool(reader.numeric) and line.label == _first(line))


def _first(line: Line) -> str:
    return next(cell for cell in line.cells if cell)


def find_headings(lines: list[Line], verdicts: Verdicts) -> None:
    """Adds to the verdicts each lone text that a subtotal closes, or that stands where the data has no text."""
    lone = [line for line in lines if line.is_lone_text and line not in verdicts.kinds]
    data = [line for line in lines if not line.is_lone_text and line not in verdicts.kinds]
    if not lone or not any(len(line.shape) > 1 for line in data):
        return
    with_text = {column for shape in {line.shape for line in data} for column, kind in shape if kind == "text"}
    leftmost = min(column for shape in {line.shape for line in data} for column, _ in shape)
    closed = {column for line in verdicts.groups if line.is_lone_text for column in line.texts}
    closers = {line.position: line.name for line in verdicts.kinds}
    starts_with_one = lines[0].is_lone_text
    last_data = data[-1].position
    for line in lone:
        (column,) = line.texts
        is_out_of_place = column not in with_text and column <= leftmost and line.position < last_data
        is_like_others = column in closed and (starts_with_one or len(verdicts.groups) > 1)
        is_named_again = line in verdicts.groups and mentions(closers.get(verdicts.groups[line], ""), line.label)
        if is_out_of_place or is_named_again or (is_like_others and (line in verdicts.groups or _nests(line, lines))):
            verdicts.kinds[line] = "heading"
    if not any(kind == "heading" for kind in verdicts.kinds.values()) and _opens_each_block(lines, lone):
        verdicts.kinds |= dict.fromkeys(lone, "heading")
    verdicts.groups = {line: end for line, end in verdicts.groups.items() if line in verdicts.kinds}


def _nests(line: Line, lines: list[Line]) -> bool:
    """Whether it is at the top or set apart, as a heading is that has no subtotal of its own."""
    return line is lines[0] or line.after_gap


def _opens_each_block(lines: list[Line], lone: list[Line]) -> bool:
    """Whether the table is in blocks between empty rows, each of which has a lone text first, and only there."""
    firsts = [line for line in lines if line is lines[0] or line.after_gap]
    return len(firsts) > 1 and firsts == lone and lone[-1] is not lines[-1]


def group_labels(lines: list[Line], verdicts: Verdicts) -> dict[int, list[str]]:
    """From each position on, the headings that the rows are under, the outermost first."""
    labels: dict[int, list[str]] = {}
    opened: list[Line] = []
    before: Line | None = None
    for line in lines:
        is_heading = verdicts.kinds.get(line) == "heading" or line in verdicts.groups
        still = [heading for heading in opened if verdicts.groups.get(heading, line.position) >= line.position]
        if is_heading and still and still[-1] not in verdicts.groups and still[-1] is not before:
            still = _without_siblings(still, line, verdicts)
        if is_heading:
            still = [*still[: MAX_DEPTH - 1], line]
        if still != opened:
            opened = still
            labels[line.position] = [heading.label for heading in opened]
        before = line
    return labels


def _without_siblings(opened: list[Line], line: Line, verdicts: Verdicts) -> list[Line]:
    """A heading that no total closes ends at the next one that is not further right."""
    column = min(line.texts)
    outer = [heading for heading in opened if heading in verdicts.groups or min(heading.texts) < column]
    same = [heading for heading in opened if heading not in outer and min(heading.texts) == column]
    return [heading for heading in opened if heading in outer or heading in same[:-1]]
