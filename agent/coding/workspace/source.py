"""A project's file as text that can be changed and saved again in the form that it had."""

import codecs
import io
import itertools
import os
import tokenize
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agent.documents.text import legacy_encoding
from agent.errors import InputError
from agent.tools.replacing import LINE_END, as_shown

LARGEST_SOURCE = 16 * 2**20
BOM = "\ufeff"
MARKED = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")  # the mark of UTF-32 begins like UTF-16's
NEIGHBOURS_ASKED = 9


@dataclass(frozen=True, slots=True)
class Source:
    """`text` has the file's own line ends and no mark. Bytes that its encoding lacks are held as surrogates."""

    name: str
    text: str
    encoding: str = "utf-8"
    mark: str = ""

    @classmethod
    def of(cls, content: bytes, name: str) -> "Source":
        marked = next((one for one in MARKED if content.startswith(BOM.encode(one))), None)
        encoding = marked or _declared(content, name) or ("utf-8" if _is_utf8(content) else legacy_encoding())
        try:
            text = content.decode(encoding, "surrogateescape")
        except (UnicodeError, LookupError):
            raise InputError(f"'{name}' is not valid {encoding} text. Save it again as UTF-8.") from None
        if "\0" in text:
            raise InputError(f"'{name}' is a binary file. If it is text, save it as UTF-8.")
        return cls(name, text.removeprefix(BOM), encoding, BOM if marked else "")

    def saved(self, text: str) -> bytes:
        """The bytes of this file with another text. Python reads a file as its coding line says, so that line rules."""
        before, after = (_declared(one[:1000].encode(errors="replace"), self.name) for one in (self.text, text))
        encoding = self.encoding if self.mark or before == after else after or "utf-8"
        try:
            return (self.mark + text.removeprefix(BOM)).encode(encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            lacking = error.object[error.start]
            raise InputError(
                f"'{self.name}' is saved as {encoding}, which has no '{lacking}'. "
                f"Use another character, or an escape such as {lacking.encode('unicode_escape').decode()}."
            ) from None
        except (UnicodeError, LookupError):
            raise InputError(f"The coding line of '{self.name}' names {encoding}. Use utf-8.") from None


def read_source(path: Path, name: str | None = None) -> str:
    """A text file with "\\n" for every line end. A binary, huge or unreadable file is an InputError."""
    name = name or path.name
    return as_shown(Source.of(read_content(path, name), name).text)


def read_content(path: Path, name: str) -> bytes:
    try:
        if path.stat().st_size > LARGEST_SOURCE:
            raise InputError(f"'{name}' is over {LARGEST_SOURCE >> 20} MiB, the limit for a source file.")
        if not path.is_file():
            raise InputError(f"'{name}' is a folder or a special file. Give the name of a file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"'{name}' cannot be read: {error.strerror or error}.") from error


def read_start(path: str | Path, size: int) -> bytes:
    """The first bytes of a file. Nothing for a link, which may lead out of the project, or for what cannot be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return os.read(descriptor, size)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def skim(path: Path, size: int) -> str:
    """The start of a file as `read_source` shows it, or nothing if it is not text."""
    try:
        return as_shown(Source.of(read_start(path, size), path.name).text)
    except InputError:
        return ""


def usual_ending(path: Path, root: Path) -> str:
    """The line end for a new file: that of the nearest files of its kind, or else of the nearest files."""
    folders = [folder for folder in path.parents if folder.is_relative_to(root) and folder.is_dir()]
    for alike, folder in itertools.product((True, False), folders):
        others = (other for other in sorted(folder.iterdir()) if not alike or other.suffix == path.suffix)
        starts = (read_start(other, 4096) for other in others)
        ends = (LINE_END.search(start.replace(b"\0", b"").decode("latin-1")) for start in starts if _is_text(start))
        if votes := Counter(end[0] for end in itertools.islice(filter(None, ends), NEIGHBOURS_ASKED)):
            return votes.most_common(1)[0][0]
    return "\n"


def _is_text(start: bytes) -> bool:
    return b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _is_utf8(content: bytes) -> bool:
    """Whether most of what is not ASCII is UTF-8: a stray byte, or a character cut off, changes no file's encoding."""
    text = content.decode(errors="ignore")
    return len(content) - len(text.encode()) <= len(text.encode()) - len(text)


def _declared(content: bytes, name: str) -> str | None:
    if not name.endswith((".py", ".pyi", ".pyw")):
        return None
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content[:1000].decode("ascii", "ignore").encode()).readline)
    except SyntaxError:
        return None
    return None if encoding == "utf-8" else encoding
