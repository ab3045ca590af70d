"""Draws what a review is about: the writer's message, then the documents a page at a time, or their changes."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from agent.documents.figures.marks import FLAG, without_sources
from agent.documents.options import ReadingOptions
from agent.engine.secrets import Redactor
from agent.errors import InputError
from agent.run.card import DocumentsBody
from agent.run.questions import RevisedPassage
from agent.terminal.screen import ACCENT, Screen, styled
from agent.writing import checking
from agent.writing.for_reviewer import compared

SHORTEST_PAGE = 10  # lines
LONGEST_SHOWN = 200_000  # characters of one document
LONGEST_DELETION = 8  # lines that are shown whole
FLAGGED = re.compile(r"(?:\S+ )?\[flag(?: \d+)?\]")


class Pages:
    def __init__(self, screen: Screen, lines: list[Text]) -> None:
        self._screen, self._lines = screen, deque(lines)

    @property
    def left(self) -> int:
        return len(self._lines)

    def show_next(self, beside: int = 0) -> None:
        """`beside` is how many other lines should stay on the screen."""
        rows = max(self._screen.console.height - beside - 6, SHORTEST_PAGE)
        shown = [self._lines.popleft() for _ in range(self.left if self.left <= rows + 3 else rows)]
        if shown:
            self._screen.console.print(Text("\n").join(shown))


def show_messages(screen: Screen, body: DocumentsBody) -> None:
    for message in body.messages:
        screen.say()
        about = [name for name in message.files if name in body.documents]
        if len(body.messages) > 1 and about:
            screen.say((f"On {', '.join(about)}", "dim"))
        screen.markdown(message.text)
    for assumption in [] if body.revised else body.assumptions:
        screen.hang(("! ", "yellow"), assumption)


def document_pages(screen: Screen, body: DocumentsBody, reading: ReadingOptions) -> Pages:
    """The document that was begun last comes first, as the others lead up to it."""
    lines = []
    for name in reversed(body.documents):
        lines += [Text(), styled((f"── {name}", f"bold {ACCENT}"))]
        for line in screen.markdown_lines(Redactor()(_with_numbered_flags(body, name, reading))):
            line.highlight_regex(FLAGGED, "bold yellow")
            lines.append(line)
    return Pages(screen, lines)


def _with_numbered_flags(body: DocumentsBody, name: str, reading: ReadingOptions) -> str:
    folder = Path(body.folder)
    try:
        if checking.is_formatted(name):
            return checking.read_document(folder, name, reading)[:LONGEST_SHOWN]
        first, *rest = without_sources(checking.text_of(folder / name, reading)).split(FLAG)
    except (OSError, InputError) as error:
        return f"It cannot be read: {getattr(error, 'strerror', None) or error}"
    numbers = [flag.number for flag in body.flagged if flag.file == name]
    # After an edit by hand, the marks may no longer be those of the list.
    marks = [f" [flag {number}]" for number in numbers] if len(numbers) == len(rest) else [" [flag]"] * len(rest)
    text = first + "".join(mark + piece for mark, piece in zip(marks, rest, strict=True))
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}…\n\nThe rest is in the file."


def change_pages(screen: Screen, body: DocumentsBody) -> Pages:
    lines, file, width = [], None, max(min(screen.console.width, 120) - 2, 8)
    for passage in body.revised:
        lines.append(Text())
        if passage.file != file:
            file = passage.file
            lines.append(styled((f"── What changed in {file}", f"bold {ACCENT}")))
        for sign, colour, text in _sides(passage):
            shown = [
                styled(("  " if at else f"{sign} ", colour), piece)
                for line in text.split()
                for at, piece in enumerate(line.wrap(screen.console, width, overflow="fold"))
            ]
            if sign == "-" and len(shown) > LONGEST_DELETION:  # or a text that was written anew would be off the page
                rest = len(shown) - LONGEST_DELETION // 2
                shown[LONGEST_DELETION // 2 :] = [styled((f"  … and {rest} more lines", "dim"))]
            lines += shown
    return Pages(screen, lines)


def _sides(passage: RevisedPassage) -> Iterator[tuple[str, str, Text]]:
    """Each with the words that the other lacks in colour."""
    for sign, colour, words in zip("-+", ("red", "green"), compared(passage), strict=True):
        if words:
            yield sign, colour, styled(*((word, colour if differs else "dim") for word, differs in words))
