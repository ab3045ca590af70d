"""Entries in `long_term_memory.json`: one a line, and open to editing by hand."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent.engine.files import write_atomically
from agent.errors import InputError, StoreError
from agent.memory.entries import (
    EVERYWHERE,
    FIELD_TYPES,
    VERSION,
    Entry,
    StoredEntries,
    checked_kind,
    checked_scope,
    encode,
)
from agent.memory.preferences import guess_kind

FILE_NAME = "long_term_memory.json"
INDEX_NAME = "long_term_memory.index"
LARGEST_FILE = 256 * 2**20
LOCK_SECONDS = 60
_QUICKLY_WRITTEN = 2**20
_OPENING = b'{\n  "format": "journeyman-memory",\n'


@dataclass(frozen=True)
class _Document:
    content: bytes = b""
    entries: dict[str, Entry] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)


class EntryFile:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self.index_path = folder / INDEX_NAME
        self._last = _Document()

    def revision(self) -> str:
        with self._reporting("read"):
            try:
                stat = self._path.stat()
                # A small file can be saved twice within one tick of the file system's clock.
                checksum = zlib.crc32(self._path.read_bytes()) if stat.st_size < _QUICKLY_WRITTEN else 0
            except FileNotFoundError:
                return ""
        return f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}-{checksum}"

    def load(self) -> StoredEntries:
        # The token is taken first, so a write in between makes the snapshot look stale, never fresh.
        return StoredEntries(self.revision(), self._read().entries)

    @contextmanager
    def edit(self) -> Iterator[dict[str, Entry]]:
        from filelock import FileLock, Timeout

        with self._reporting("write"):
            path = self._path.resolve()  # a link to a shared file stays a link
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                held = FileLock(path.with_suffix(".lock")).acquire(LOCK_SECONDS, poll_interval=0.005)
            except Timeout:
                raise StoreError(f"Another process has held {path} for {LOCK_SECONDS} s. Try again.") from None
            with held:
                before = self._read()
                entries = before.entries.copy()
                yield entries
                if list(entries.values()) != list(before.entries.values()):
                    content = _render(entries, before.extra)
                    self._check_size(len(content))
                    _remove_drafts(path.parent)
                    write_atomically(path, content)
                    self._last = _Document(content, entries, before.extra)

    def _read(self) -> _Document:
        with self._reporting("read"):
            try:
                self._check_size(self._path.stat().st_size)
                content = self._path.read_bytes()
            except FileNotFoundError:
                content = b""
        document = self._last
        if content != document.content:
            try:
                document = self._last = _parse(content)
            except _BrokenError as error:
                raise StoreError(
                    f"{self._path}, line {error.line}: {error.cause.rstrip('.')}. "
                    "The file is left as it is: correct it, or move it away to start with an empty memory."
                ) from None
        return document

    def _check_size(self, size: int) -> None:
        if size > LARGEST_FILE:
            raise StoreError(f"{self._path} may hold {LARGEST_FILE // 2**20} MB at most. Remove entries from it.")

    @contextmanager
    def _reporting(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot {verb} {self._path}: {error.strerror or error}.") from error


def _render(entries: dict[str, Entry], extra: dict[str, Any]) -> bytes:
    head = [b"  %s: %s,\n" % (encode(name), encode(value)) for name, value in ({"version": VERSION} | extra).items()]
    lines = b",\n    ".join([entry.line for entry in entries.values()])
    return b"".join([_OPENING, *head, b'  "entries": [', b"\n    " if lines else b"", lines, b"\n  ]\n}\n"])


def _remove_drafts(folder: Path) -> None:
    """A killed writer leaves its draft, which would outlive `forget`. Drafts of other files may be in use."""
    for draft in folder.glob(".*.tmp"):
        with suppress(OSError), draft.open("rb") as file:
            if file.read(len(_OPENING)) == _OPENING:
                draft.unlink()


@dataclass
class _BrokenError(Exception):
    line: int
    cause: str


class _Repeated(dict[str, Any]):
    """An object that has one name twice. Writing it back would lose one of the values."""

    name: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) == len(pairs):
        return fields
    repeated = _Repeated(fields)
    seen: set[str] = set()
    for name, _ in pairs:
        if name in seen:
            repeated.name = name
        seen.add(name)
    return repeated


def _decode(content: bytes) -> tuple[str, Any]:
    """The text, and the JSON value that it holds."""
    try:
        text = content.decode(json.detect_encoding(content))
        return text, json.loads(text, object_pairs_hook=_object)
    except UnicodeDecodeError as error:
        raise _BrokenError(content.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        before = text[: error.pos].rstrip()
        if before.endswith(",") and text[error.pos : error.pos + 1] in ("]", "}"):
            raise _BrokenError(before.count("\n") + 1, "JSON allows no comma after the last item") from None
        raise _BrokenError(error.lineno, f"this is not valid JSON ({error.msg}: column {error.colno})") from None
    except (RecursionError, ValueError):
        raise _BrokenError(1, "a value is nested too deeply or a number is too long") from None


def _parse(content: bytes) -> _Document:
    if not content.strip():
        return _Document(content)
    text, top = _decode(content)
    if isinstance(top, _Repeated):
        raise _BrokenError(_line_at(text, text.rfind(f'"{top.name}"')), f'"{top.name}" is given twice')
    if not isinstance(top, dict):
        raise _BrokenError(1, 'expected {"version": 1, "entries": [...]}')
    if (version := top.pop("version", VERSION)) not in (VERSION, str(VERSION)):
        cause = f"this Journeyman reads version {VERSION}, not {version!r}; a newer one may have written it"
        raise _BrokenError(_line_at(text, text.find('"version"')), cause)
    top.pop("format", None)
    items = top.pop("entries", None if top else [])
    if not isinstance(items, list):
        raise _BrokenError(_line_at(text, text.find('"entries"')), 'expected a list under "entries"')
    entries: dict[str, Entry] = {}
    for number, item in enumerate(items):
        try:
            entry = _entry(item, entries)
        except InputError as error:
            raise _BrokenError(_line_of_entry(text, number), str(error)) from None
        entries[entry.id] = entry
    return _Document(content, entries, top)


def _entry(item: object, earlier: dict[str, Entry]) -> Entry:
    """An entry as a person may write it: only the text is needed."""
    if isinstance(item, _Repeated):
        raise InputError(f'"{item.name}" is given twice in one entry')
    fields = {"text": item} if isinstance(item, str) else item
    if not isinstance(fields, dict):
        raise InputError('an entry looks like {"text": "Report revenue in EUR"}')
    known = _take_known_fields(fields)
    if not known.get("text", "").strip():
        raise InputError('this entry has no "text"')
    known["kind"] = checked_kind(known["kind"]) if known.get("kind") else guess_kind(known["text"].strip())
    known["scope"] = checked_scope(known.get("scope") or EVERYWHERE)
    # A missing or copied id is derived, so that every process agrees on it until a write stores it.
    while not known.get("id") or known["id"] in earlier:
        seed = [known["text"], known["scope"], known.get("id") and [known["id"], len(earlier)]]
        known["id"] = hashlib.sha256(encode(seed)).hexdigest()[:12]
    return Entry(**known, extra=fields)


def _take_known_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Removes them from `fields`, and checks their types. A whole number serves as text."""
    known: dict[str, Any] = {}
    for name, wanted in FIELD_TYPES.items():
        value = fields.pop(name, None)
        if value is None:
            continue
        if type(value) is int and wanted is str:
            value = str(value)
        if not isinstance(value, wanted):
            raise InputError(f'"{name}" must be {"text in quotes" if wanted is str else "an object"}')
        known[name] = value
    return known


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, max(position, 0)) + 1


def _line_of_entry(text: str, number: int) -> int:
    """Walks valid JSON to the start of one item of the top-level "entries"."""
    decode = json.JSONDecoder().raw_decode
    next_value = re.compile(r"[^\s,:]")

    def skip(position: int) -> int:
        found = next_value.search(text, position)
        return found.start() if found else position

    name, position = decode(text, skip(text.index("{") + 1))
    while name != "entries":
        name, position = decode(text, skip(decode(text, skip(position))[1]))
    position = skip(skip(position) + 1)
    for _ in range(number):
        position = skip(decode(text, position)[1])
    return _line_at(text, position)
