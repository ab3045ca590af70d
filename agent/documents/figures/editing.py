"""Edits for repair and review. Each takes the text that was checked and returns a new one, to be checked again."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby

from agent.documents.figures.layout import BOLD_LINE, HEADING, ITEM, TABLE_RULE, Passage, passages
from agent.documents.figures.marks import insert
from agent.errors import InputError
from agent.run.documents import Figure

EMPTY_CELL = "–"
_GONE = "\0\n"  # stands for a removed line until what depended on it has been removed too


def replace(document: str, figure: Figure, new_text: str) -> str:
    verify(document, [figure])
    new_text = " ".join(new_text.split())
    if _passages_of(document, [figure])[0].kind == "cell":
        new_text = re.sub(r"(?<!\\)\|", r"\\|", new_text)
    return document[: figure.start] + new_text + document[figure.end :]


def mark_assumed(document: str, figures: Sequence[Figure]) -> str:
    verify(document, figures)
    return insert(document, {(figure.end, " (assumed)") for figure in figures})


def remove(document: str, figures: Sequence[Figure]) -> str:
    """Take out the figures' sentences, list items or cells, and any heading, lead-in or table left with nothing."""
    verify(document, figures)
    doomed = set(_passages_of(document, figures))
    pieces, done = [], 0
    for (start, end), members in groupby(passages(document), lambda passage: passage.block):
        block = list(members)
        if doomed.intersection(block):
            pieces += [document[done:start], _without(document, block, doomed)]
            done = end
    return _tidy(re.findall(r"[^\n]*\n|[^\n]+", "".join(pieces) + document[done:])) if pieces else document


def verify(document: str, figures: Sequence[Figure]) -> None:
    for figure in figures:
        if document[figure.start : figure.end] != figure.text:
            raise InputError(f"The document has changed since '{figure.text}' was checked. Check it again first.")


def _passages_of(document: str, figures: Sequence[Figure]) -> list[Passage]:
    found = passages(document)
    starts = [passage.start for passage in found]
    return [found[bisect_right(starts, figure.start) - 1] for figure in figures]


def _without(document: str, block: list[Passage], doomed: set[Passage]) -> str:
    start, end = block[0].block
    kept = [passage for passage in block if passage not in doomed]
    if block[0].kind == "cell":
        values = [cell for cell in kept if not cell.first and document[cell.start : cell.end] != EMPTY_CELL]
        if not values and any(cell.column or cell.row for cell in block):
            return _GONE
        text = document[start:end]
        for cell in reversed(block):
            if cell in doomed:
                text = text[: cell.start - start] + EMPTY_CELL + text[cell.end - start :]
        return text
    if not kept or all(document.startswith(("—", "–"), passage.start) for passage in kept):
        return _GONE
    following = dict(zip(block, [*(passage.start for passage in block[1:]), end], strict=True))
    body = "".join(document[passage.start : following[passage]] for passage in kept).rstrip()
    for emphasis in ("**", "__"):  # it may have opened or closed in a sentence that went
        if body.count(emphasis) % 2:
            body = "".join(body.rsplit(emphasis, 1))
    return document[start : block[0].start] + body + document[block[-1].end : end]


def _level(line: str) -> int:
    """How much a line introduces: a heading owns what follows it up to the next line of the same or a lower level."""
    if heading := HEADING.match(line):
        return len(heading[1])
    return 7 if BOLD_LINE.match(line) else 0


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _tidy(lines: list[str]) -> str:
    # From the end, so that an emptied list empties its lead-in, and that its heading.
    for index in reversed(range(len(lines))):
        line = lines[index]
        if line == _GONE:
            if index + 1 < len(lines) and re.fullmatch(r"(?:=+|-{2,})\s*", lines[index + 1]):
                lines[index + 1] = _GONE
        elif TABLE_RULE.match(line) and _emptied(lines, index, "table"):
            lines[index - 1 : index + 1] = [_GONE, _GONE]
        elif (_level(line) and _emptied(lines, index, "heading")) or (
            line.rstrip("*_ \r\n").endswith(":") and not _level(line) and _emptied(lines, index, "lead")
        ):
            rest = re.match(r"(.*\D[.!?])\s+[^.!?]+?(\r?\n)", line) if not _level(line) else None
            lines[index] = rest[1] + rest[2] if rest else _GONE
    kept: list[str] = []
    gap = False
    for line in lines:
        if line == _GONE:
            gap = True
        elif line.strip():
            if gap and ITEM.match(line) and not (kept and (ITEM.match(kept[-1]) or _indent(kept[-1].rstrip()))):
                line = line.lstrip() if _indent(line) > 3 else line  # or an orphaned item would turn into code
            kept.append(line)
            gap = False
        elif not gap or (kept and kept[-1].strip()):
            kept.append(line)
    while gap and kept and not kept[-1].strip():
        kept.pop()
    return "".join(kept)


def _emptied(lines: list[str], index: int, kind: str) -> bool:
    """Whether the line had something under it, and all of that is gone."""
    lost = False
    for number in range(index + 1, len(lines)):
        line = lines[number]
        if line == _GONE:
            lost = True
        elif kind == "table":
            return lost and "|" not in line
        elif not re.fullmatch(r"[-*_\s]*", line):
            if kind == "heading":
                return lost and 0 < _level(line) <= _level(lines[index])
            nested = not ITEM.match(lines[index]) or _indent(line) > _indent(lines[index])
            return lost and not (nested and (ITEM.match(line) or line.lstrip().startswith("|")))
    return lost
