"""A file with nothing in it is not the product of a step, unless being there is all that such a file is for."""

import codecs
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath

from agent.documents.decoding import MARKS

MARKERS = ("__init__.py", "__init__.pyi", "py.typed")
# No changes, no errors, or only the news that something is done.
MAY_BE_EMPTY = (".log", ".err", ".diff", ".patch", ".lock", ".flag", ".done", ".ok", ".stamp")
INVISIBLE = "\ufeff\u200b\u200c\u200d\u2060"
CHUNK = 2**16


def may_be_blank(name: str) -> bool:
    """So may a hidden file, such as .gitkeep."""
    path = PurePosixPath(name.lower())
    return path.name in MARKERS or path.name.startswith(".") or path.suffix in MAY_BE_EMPTY


def is_blank(content: bytes) -> bool:
    return _is_blank(content[start : start + CHUNK] for start in range(0, len(content), CHUNK))


def is_blank_file(path: Path) -> bool:
    """False for one that is not there."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _is_blank(iter(partial(file.read, CHUNK), b""))


def _is_blank(content: Iterable[bytes]) -> bool:
    chunks = iter(content)
    first = next(chunks, b"")
    encoding = next((name for mark, name in MARKS.items() if first.startswith(mark)), "utf_8")
    texts = codecs.iterdecode(chain([first], chunks), encoding, "replace")
    return all(character.isspace() or character in INVISIBLE for text in texts for character in text)
