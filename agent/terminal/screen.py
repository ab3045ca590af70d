"""All output. Text is never read as markup, and control characters are shown instead of obeyed."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from agent.engine.secrets import Redactor

Part = str | tuple[str, str] | Text  # text, or text and its style

ACCENT = "cyan"
MARKS = {
    "completed": ("✓", "green"),
    "reused": ("✓", "green"),
    "running": ("●", ACCENT),
    "waiting": ("?", "yellow"),
    "interrupted": ("‖", "yellow"),
    "failed": ("✗", "red"),
    "rejected": ("✗", "red"),
    "damaged": ("✗", "red"),
    "pending": ("○", "dim"),
}
# With the marks that reorder text, which could make a command read as another.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
NARROWEST_COLUMN = 16


def literal(text: str) -> str:
    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def styled(*parts: Part) -> Text:
    return Text.assemble(*map(_literal_part, parts))


def _literal_part(part: Part) -> Part:
    if isinstance(part, Text):
        return part
    if isinstance(part, str):
        return literal(part)
    return literal(part[0]), part[1]


def mark(status: str) -> tuple[str, str]:
    return MARKS.get(status, ("–", "dim"))


def status_word(status: str) -> tuple[str, str]:
    return status, mark(status)[1]


class Screen:
    def __init__(self, *, as_json: bool = False) -> None:
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
        self.as_json = as_json
        self.interactive = not as_json and os.isatty(0) and sys.stdout.isatty()
        plain = bool(os.environ.get("NO_COLOR")) or os.environ.get("TERM", "").lower() in ("dumb", "unknown")
        self.rich = not (plain or as_json) and sys.stdout.isatty()
        options: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False, "soft_wrap": True}
        self.errors = Console(stderr=True, force_terminal=not plain and sys.stderr.isatty(), **options)
        self.console = Console(force_terminal=self.rich, quiet=as_json, **options)
        self._stdout = sys.stdout
        self._wraps = sys.stdout.isatty()

    def say(self, *parts: Part) -> None:
        """One line that is never broken, so that a path or a command can be copied."""
        self.console.print(styled(*parts))

    def hang(self, prefix: Part, *parts: Part, under: Part | None = None) -> None:
        """A paragraph, wrapped in a terminal, whose later lines start where its first does."""
        first, body = styled(prefix), styled(*parts)
        rest = Text(" " * first.cell_len) if under is None else styled(under)
        room = self.console.width - first.cell_len
        fits = self._wraps and room >= NARROWEST_COLUMN
        lines = body.wrap(self.console, room, overflow="fold") if fits else body.split(allow_blank=True)
        joined = [Text.assemble(rest if number else first, line) for number, line in enumerate(lines)]
        for line in joined:
            line.rstrip()
        self.console.print(Text("\n").join(joined))

    def table(self, rows: Iterable[Sequence[Part]], indent: str = "", right: Sequence[int] = ()) -> None:
        """Aligned columns, of which the last wraps."""
        cells = [[styled(cell) for cell in row] for row in rows]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        with self.console:  # one write
            for *start, last in cells:
                for number, cell in enumerate(start):
                    cell.align("right" if number in right else "left", widths[number])
                self.hang(Text(indent) + Text("  ").join([*start, Text()]), last)

    def flow(self, items: Iterable[Text]) -> None:
        """Short items side by side, broken between items and never inside one."""
        lines: list[Text] = []
        for item in items:
            if lines and (lines[-1].cell_len + item.cell_len + 3 < self.console.width or not self._wraps):
                lines[-1] = Text.assemble(lines[-1], (" · ", "dim"), item)
            else:
                lines.append(item)
        self.console.print(Text("\n").join(lines))

    def heading(self, *parts: Part) -> None:
        self.say()
        self.hang("", *((part, "bold") if isinstance(part, str) else part for part in parts))

    def markdown(self, text: str) -> None:
        if not self.rich:
            self.say(text.strip())
            return
        from agent.terminal.markdown import Document  # the Markdown parser is slow to import

        self.console.print(Document(literal(text)), soft_wrap=False, width=min(self.console.width, 120))

    def markdown_lines(self, text: str) -> list[Text]:
        """As `markdown` would print them."""
        if not self.rich:
            return list(styled(text.strip()).wrap(self.console, self.console.width, overflow="fold"))
        from agent.terminal.markdown import Document

        options = self.console.options.update(width=min(self.console.width - 1, 120), no_wrap=False)
        rendered = self.console.render_lines(Document(literal(text)), options, pad=False)
        lines = [Text.assemble(*((piece.text, piece.style or "") for piece in line)) for line in rendered]
        for line in lines:
            line.rstrip()
        return lines

    def data(self, value: Any) -> None:
        """The command's one JSON value, if that is what was asked for."""
        if self.as_json:
            print(json.dumps(value, indent=2), file=self._stdout, flush=True)

    def warn(self, message: str) -> None:
        if self.rich and sys.stderr.isatty() and " /" not in message:  # a path stays whole, to be copied
            self.hang(("Note: ", "yellow"), Redactor()(message))
        else:
            self._aside(("Note: ", "yellow"), message)

    def fail(self, message: str, **more: Any) -> None:
        self._aside(("Error: ", "bold red"), message)
        self.data({"error": Redactor()(message), **more})

    def _aside(self, label: Part, message: str) -> None:
        # Through the main console when both are the terminal, so that it lands above a live view.
        console = self.console if self.rich and sys.stderr.isatty() else self.errors
        console.print(styled(label, Redactor()(message)))
