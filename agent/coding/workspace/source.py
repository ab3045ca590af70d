"""A project's file as text that can be changed and saved again in the form that it had."""

import codecs
import io
import itertools
import os
import tokenize
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from agent.documents.decoding import MARK, decode_exactly
from agent.documents.options import DEFAULT_ENCODING
from agent.errors import InputError
from agent.tools.replacing import LINE_END, as_shown

LARGEST_SOURCE = 16 * 2**20
NEIGHBOURS_ASKED = 9


@dataclass(frozen=True, slots=True)
class SourceFile:
    """`text` has the file's own line ends and no mark. Bytes that its encoding lacks are held as surrogates."""

    name: str
    text: str
    encoding: str = "utf-8"
    mark: str = ""

    @classmethod
    def of(cls, content: bytes, name: str, encoding: str = DEFAULT_ENCODING) -> "SourceFile":
        """`encoding` is that of a file that is not Unicode and has no coding line."""
        declared = _declared(content, name)
        try:
            exact = decode_exactly(content, encoding, declared)
        except UnicodeDecodeError as error:
            raise InputError(f"'{name}' is not valid {error.encoding} text. Save it again as UTF-8.") from None
        except (UnicodeError, LookupError):
            raise InputError(f"'{name}' is not valid {declared} text. Save it again as UTF-8.") from None
        if "\0" in exact.text:
            raise InputError(f"'{name}' is a binary file. If it is text, save it as UTF-8.")
        return cls(name, exact.text, exact.encoding, exact.mark)

    def saved(self, text: str) -> bytes:
        """The bytes of this file with another text. Python reads a file as its coding line says, so that line rules."""
        before, after = (_declared(one[:1000].encode(errors="replace"), self.name) for one in (self.text, text))
        encoding = self.encoding
        if before != after and not self.mark:
            encoding = after or "utf-8"
        try:
            return (self.mark + text.removeprefix(MARK)).encode(encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            lacking = error.object[error.start]
            raise InputError(
                f"'{self.name}' is saved as {encoding}, which has no '{lacking}'. "
                f"Use another character, or an escape such as {lacking.encode('unicode_escape').decode()}."
            ) from None
        except (UnicodeError, LookupError):
            raise InputError(f"The coding line of '{self.name}' names {encoding}. Use utf-8.") from None


def read_source(path: Path, name: str | None = None, encoding: str = DEFAULT_ENCODING) -> str:
    """A text file with "\\n" for every line end. A binary, huge or unreadable file is an InputError."""
    name = name or path.name
    return as_shown(SourceFile.of(read_content(path, name), name, encoding).text)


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


def skim(path: Path, size: int, encoding: str) -> str:
    """The start of a file as `read_source` shows it, or nothing if it is not text."""
    try:
        return as_shown(SourceFile.of(read_start(path, size), path.name, encoding).text)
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


def _declared(content: bytes, name: str) -> str | None:
    if not name.endswith((".py", ".pyi", ".pyw")):
        return None
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content[:1000].decode("ascii", "ignore").encode()).readline)
    except SyntaxError:
        return None
    return None if encoding == "utf-8" else encoding
