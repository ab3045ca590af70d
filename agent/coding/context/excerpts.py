"""Parts of files that one role has read and passes on, so that the next need not read them again."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from agent.coding.workspace.file_edits import locate
from agent.coding.workspace.source import read_source
from agent.errors import InputError
from agent.executor.window import fits
from agent.models.base import estimate_tokens

WRITTEN = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
PLACE = re.compile(r'(?<![\w./-])([\w./-]{1,300}\.\w{1,5})(?::|", line )(\d{1,9})')
MOST_PLACES, LINES_BEFORE, LINES_AFTER = 4, 20, 8
END = 999_999_999  # as the last line: all that follow


@dataclass(frozen=True, order=True)
class Excerpt:
    path: str
    first: int = 1
    last: int = END

    @classmethod
    def parse(cls, text: str) -> "Excerpt":
        """PATH:FIRST-LAST, or a path alone for the whole file."""
        if not (found := WRITTEN.fullmatch(text)):
            return cls(text)
        return cls(found[1], max(int(found[2]), 1), int(found[3] or found[2]))

    def __str__(self) -> str:
        return f"{self.path}:{self.first}-{self.last}"


def around_places_in(failure: str) -> list[Excerpt]:
    """The first few that a failure names by a path from the project's root."""
    places = dict.fromkeys((found[1], int(found[2])) for found in PLACE.finditer(failure))
    own = [(path, line) for path, line in places if not path.startswith(("/", "node_modules/"))][:MOST_PLACES]
    return [Excerpt(path, max(line - LINES_BEFORE, 1), line + LINES_AFTER) for path, line in own]


def quoted(folder: Path, excerpts: Iterable[Excerpt], tokens: int, encoding: str) -> str:
    """Blocks. The lines as they are now. What there is no room for is only named."""
    parts = []
    for path, of_file in groupby(sorted(excerpts), key=lambda excerpt: excerpt.path):
        try:
            lines = read_source(folder / locate(folder, path), path, encoding).removesuffix("\n").split("\n")
        except InputError:  # such as a file that is still to be created
            continue
        for first, last in _joined(of_file, len(lines)):
            title, text = f"{path}, lines {first}-{last} of {len(lines)}", "\n".join(lines[first - 1 : last])
            if fits(text, tokens):
                parts.append(f"=== {title}\n{text}")
                tokens -= estimate_tokens(text)
            else:
                parts.append(f"=== {title}: too long to show. Read what you need.")
    return "\n".join(parts)


def _joined(excerpts: Iterable[Excerpt], length: int) -> list[list[int]]:
    """The first and last line of each run of excerpts that touch. They come in order."""
    spans: list[list[int]] = []
    for excerpt in excerpts:
        last = min(excerpt.last, length)
        if spans and excerpt.first <= spans[-1][1] + 1:
            spans[-1][1] = max(spans[-1][1], last)
        elif excerpt.first <= last:
            spans.append([excerpt.first, last])
    return spans
