"""What long-term memory holds, its JSON form, and what a place to keep it must offer."""

import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, get_args

from agent.errors import InputError, nearest

Kind = Literal["preference", "task", "decision", "lesson", "metric", "figure", "note"]
KINDS: tuple[Kind, ...] = get_args(Kind)
VERSION = 1
EVERYWHERE = "everywhere"
FAILURES_TO_RETIRE = 3

_encode = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True)
class Draft:
    """The arguments of `Memory.add`, for `Memory.add_many`."""

    text: str
    kind: str | None = None
    origin: str = "user"
    scope: str | None = None
    key: str | None = None
    data: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Entry:
    id: str
    text: str
    kind: Kind = "note"
    scope: str = EVERYWHERE
    origin: str = "user"
    created: str = ""  # ISO 8601 in UTC; empty when written by hand without one
    key: str | None = None
    data: dict[str, Any] = field(default_factory=dict, hash=False)
    outcomes: dict[str, bool] = field(default_factory=dict, hash=False)  # of a lesson: run id -> whether it succeeded
    extra: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)  # keys that this version does not know

    # What the `add` that returned this entry did. Neither is stored.
    replaced: tuple["Entry", ...] = field(default=(), compare=False, repr=False)
    merged: bool = field(default=False, compare=False, repr=False)

    @property
    def retired(self) -> bool:
        """A retired lesson is still listed, but is neither found nor recalled."""
        return list(self.outcomes.values())[-FAILURES_TO_RETIRE:] == [False] * FAILURES_TO_RETIRE

    def to_json(self) -> dict[str, Any]:
        always = {"id": self.id, "kind": self.kind, "text": self.text, "scope": self.scope, "origin": self.origin}
        optional = {"created": self.created, "key": self.key, "data": self.data, "outcomes": self.outcomes}
        return always | {name: value for name, value in optional.items() if value} | self.extra

    @cached_property
    def line(self) -> bytes:
        """The stored form. It is kept, so that a write encodes only the entries that changed."""
        return encode(self.to_json())

    @cached_property
    def identity(self) -> tuple[str, str, str]:
        """Equal for duplicates. The same words as a note and as a preference are one memory."""
        words = " ".join(self.text.casefold().split()).rstrip(".!")
        return self.scope, "note" if self.kind == "preference" else self.kind, words

    @classmethod
    def from_line(cls, line: bytes | str) -> "Entry":
        fields = json.loads(line)
        known = {name: fields.pop(name) for name in FIELD_TYPES if name in fields}
        return cls(**known, extra=fields)


FIELD_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "text", "kind", "scope", "origin", "created", "key"), str),
    **dict.fromkeys(("data", "outcomes"), dict),
}


def encode(value: object) -> bytes:
    # Half a surrogate pair has no UTF-8 form; its backslash form is the JSON escape for it.
    return _encode(value).encode(errors="backslashreplace")


def checked_kind(kind: str) -> Kind:
    name = kind.strip().lower()
    if name not in KINDS:
        raise InputError(f"'{kind}' is not a kind of memory.{nearest(name, KINDS)}")
    return name


def checked_kinds(kinds: Iterable[str] | None) -> list[Kind]:
    if kinds is None:
        return list(KINDS)
    if isinstance(kinds, str):
        return [checked_kind(kinds)]
    return [checked_kind(kind) for kind in kinds]


def checked_scope(scope: str) -> str:
    family, _, name = scope.partition(":")
    family, name = family.strip().lower(), name.strip()
    if family == EVERYWHERE and not name:
        return EVERYWHERE
    if family not in ("workspace", "project") or not name:
        raise InputError(f"'{scope}' is not a scope. Use workspace:NAME, project:PATH or everywhere.")
    if family == "project":
        name = name.rstrip("/") or "/"
    return f"{family}:{name}"


@dataclass(frozen=True)
class StoredEntries:
    revision: str
    entries: Mapping[str, Entry]  # by id, for every scope, the most recently changed last


class EntryStore(Protocol):
    """Where the entries live. Every method raises StoreError when it cannot be read or written."""

    @property
    def index_path(self) -> Path | None:
        """Where the search index belongs, or None to keep it in the process."""

    def revision(self) -> str:
        """A cheap token that changes whenever the entries do. It is empty if nothing was ever stored."""

    def load(self) -> StoredEntries: ...

    def edit(self) -> AbstractContextManager[dict[str, Entry]]:
        """The current entries under a lock. Changes are durable on leaving the block, and dropped on an exception."""


def difference(stored: Mapping[int, bytes], entries: Mapping[str, Entry]) -> tuple[list[int], list[Entry]]:
    """The rows to delete and the entries to append so that a table holds `entries`, in their order.

    `stored` maps each row number, in rising order, to its line.
    """
    wanted = list(entries.values())
    lines = [entry.line for entry in wanted]
    if lines[: len(stored)] == list(stored.values()):
        return [], wanted[len(stored) :]
    gone, kept = [], 0
    for row, line in stored.items():
        if kept < len(lines) and line == lines[kept]:
            kept += 1
        else:
            gone.append(row)
    return gone, wanted[kept:]
