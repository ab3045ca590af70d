"""A code change as a reviewer reads it: summary, warnings, plan, checks and diffs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.html import Markup
from agent.run.card import ChangeBody
from agent.run.questions import FileDiff
from agent.server.page.drawing import draw

MOST_DIFF_LINES = 2_000  # of one file
MOST_OPEN_LINES = 1_500  # past these, files start closed
LONGEST_LINE = 2_000
LOOKS = {"+": "added", "-": "removed", " ": "same"}
HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
# These reorder the text around them, so that code can read as something other than what it does.
BIDIRECTIONAL = re.compile("([\u202a-\u202e\u2066-\u2069])")


@dataclass(frozen=True)
class CodePiece:
    text: str
    is_warning: bool  # it names a character that would not be seen


@dataclass(frozen=True)
class DiffRow:
    look: str
    old: int | None  # its line number before the change
    new: int | None
    pieces: list[CodePiece]


@dataclass(frozen=True)
class ShownFile:
    change: FileDiff
    path: list[CodePiece]
    diff: Markup
    is_open: bool


def change(body: ChangeBody, run_id: str) -> Markup:
    files: list[ShownFile] = []
    lines = 0
    for file in body.changes:
        lines += file.diff.count("\n")
        is_open = not files or lines <= MOST_OPEN_LINES
        files.append(ShownFile(file, _pieces(file.path), diff(file.diff, file.path), is_open))
    return draw("change.html", body=body, files=files, run_id=run_id)


def diff(text: str, name: str) -> Markup:
    lines = text.removesuffix("\n").split("\n")
    return draw("diff.html", name=name, rows=_rows(lines[:MOST_DIFF_LINES]), more=len(lines[MOST_DIFF_LINES:]))


def _rows(lines: list[str]) -> Iterator[DiffRow]:
    old = new = 0
    for line in lines:
        if hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        sign = line[:1] if old or new else ""  # the lines before the first hunk are a heading
        in_old, in_new = sign in ("-", " "), sign in ("+", " ")
        pieces = _pieces(_shortened(line))
        yield DiffRow(LOOKS.get(sign, "remark"), old if in_old else None, new if in_new else None, pieces)
        if in_old:
            old += 1
        if in_new:
            new += 1


def _shortened(line: str) -> str:
    more = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]}… ({more:,} more)" if more > 0 else line


def _pieces(code: str) -> list[CodePiece]:
    pieces = []
    for part in BIDIRECTIONAL.split(code.rstrip("\r")):
        if BIDIRECTIONAL.fullmatch(part):
            pieces.append(CodePiece(f"U+{ord(part):04X}", is_warning=True))
        else:
            pieces.append(CodePiece(part, is_warning=False))
    return pieces
