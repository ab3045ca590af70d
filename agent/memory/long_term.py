"""Long-term memory: what is kept between runs, for one scope."""

import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agent.engine.secrets import Redactor
from agent.errors import InputError, missing_extra
from agent.memory.entries import EVERYWHERE, Draft, Entry, EntryStore, Kind, checked_kind, checked_kinds, checked_scope
from agent.memory.file import EntryFile
from agent.memory.index import SearchIndex, listed, shelves
from agent.memory.merging import merge
from agent.memory.preferences import guess_kind
from agent.memory.ranking import Hit, rank

LONGEST_TEXT = 100_000  # characters
LARGEST_DATA = 2_000_000  # characters, as JSON
DEEPEST_DATA = 64
OUTCOMES_KEPT = 20


class Memory:
    """The entries of one scope and of "everywhere", in a folder or at a database URL.

    Creating one reads nothing. Threads and processes may share a store.
    """

    def __init__(self, folder: str | os.PathLike[str], *, scope: str = "workspace:default") -> None:
        self.scope = checked_scope(scope)
        self._scopes = (self.scope, EVERYWHERE)
        self._location = os.fspath(folder)
        self._store = _open(self._location)
        self._index = SearchIndex(self._store)

    def of_project(self, folder: str | os.PathLike[str]) -> "Memory":
        """The memory, in the same store, that applies to coding tasks in that folder."""
        return Memory(self._location, scope=f"project:{Path(folder).expanduser().resolve()}")

    def add(
        self,
        text: str,
        *,
        kind: str | None = None,
        origin: str = "user",
        scope: str | None = None,
        key: str | None = None,
        data: Mapping[str, Any] | None = None,
    ) -> Entry:
        """Remember something. Without `kind`, a user's instruction is a preference and any other text a note.

        On the result, `replaced` holds the entries that gave way and `merged` says whether it was already known.
        """
        return self.add_many([Draft(text, kind, origin, scope, key, data)])[0]

    def add_many(self, drafts: Iterable[Draft | str]) -> list[Entry]:
        """Add in order and in one write: all of them or, on an error, none."""
        redact = Redactor()
        now = datetime.now(UTC).isoformat(timespec="seconds")
        new = [self._entry(draft if isinstance(draft, Draft) else Draft(draft), redact, now) for draft in drafts]
        if not new:
            return []
        with self._edit() as entries:
            return merge(entries, new)

    def search(self, query: str, k: int = 10, *, kinds: Iterable[str] | None = None) -> list[Entry]:
        """Up to `k` entries that share a word with the query, best first."""
        return [hit.entry for hit in self.hits(query, k, kinds=kinds)]

    def hits(self, query: str, k: int = 10, *, kinds: Iterable[str] | None = None) -> list[Hit]:
        """As `search`, with how each entry matched."""
        if k < 0:
            raise InputError(f"The number of results cannot be negative, but it is {k}.")
        wanted = checked_kinds(kinds)
        return self._index.read(lambda db: rank(db, shelves(db, self._scopes, wanted), query[:LONGEST_TEXT], k))

    def entries(self, kinds: Iterable[str] | None = None) -> list[Entry]:
        """Everything in scope, retired lessons included, with the most recently added or changed last."""
        wanted = checked_kinds(kinds)
        return self._index.read(lambda db: listed(db, shelves(db, self._scopes, wanted)))

    def forget(self, id: str) -> Entry:
        """Remove the entry in scope that has this id or unique prefix, and return it."""
        id = id.strip()
        with self._edit() as entries:
            found = [e for e in entries.values() if id and e.id.startswith(id) and e.scope in self._scopes]
            found = [entry for entry in found if entry.id == id] or found
            if not found:
                raise InputError(
                    f"No memory in {self.scope} has the id '{id}'. `journeyman memory list` shows the ids."
                )
            if len(found) > 1:
                some = ", ".join(entry.id for entry in found[:5])
                raise InputError(f"{len(found)} memories have an id that starts with '{id}' ({some}). Give more of it.")
            return entries.pop(found[0].id)

    def record_outcome(self, lesson_ids: Iterable[str], succeeded: bool, run_id: str) -> list[Entry]:
        """Note how a run that was given these lessons ended, and return the lessons that this retires.

        A run counts once, by its latest outcome. Ids of other kinds, and of forgotten entries, are passed over.
        """
        ids = list(lesson_ids)
        retired: list[Entry] = []
        if not ids:
            return retired
        with self._edit() as entries:
            for id in ids:
                old = entries.get(id)
                if not old or old.kind != "lesson" or old.scope not in self._scopes:
                    continue
                outcomes = dict(list((old.outcomes | {run_id: succeeded}).items())[-OUTCOMES_KEPT:])
                if outcomes != old.outcomes:
                    entries[id] = lesson = replace(entries.pop(id), outcomes=outcomes)
                    if lesson.retired and not old.retired:
                        retired.append(lesson)
        return retired

    @contextmanager
    def _edit(self) -> Iterator[dict[str, Entry]]:
        with self._store.edit() as entries:
            yield entries
        self._index.refresh()

    def _entry(self, draft: Draft, redact: Redactor, now: str) -> Entry:
        if not isinstance(draft.text, str) or not draft.text.strip():
            raise InputError("There is nothing to remember: give some text.")
        if len(draft.text) > LONGEST_TEXT:
            raise InputError(f"A memory holds {LONGEST_TEXT:,} characters at most. Give longer text as an input file.")
        text = redact(draft.text.strip())
        return Entry(
            id=secrets.token_hex(6),
            text=text,
            kind=_kind_of(draft, text),
            scope=checked_scope(draft.scope) if draft.scope else self.scope,
            origin=redact(draft.origin),
            created=now,
            key=redact(draft.key) if draft.key else None,
            data=_checked_data(draft.data, redact) if draft.data else {},
        )


def _kind_of(draft: Draft, text: str) -> Kind:
    """Only what a person said can become a preference without being declared one."""
    if draft.kind:
        return checked_kind(draft.kind)
    return guess_kind(text) if draft.origin == "user" else "note"


def _open(location: str) -> EntryStore:
    if "://" not in location:
        return EntryFile(Path(location).expanduser().absolute())
    try:
        from agent.memory.sql import EntryTable  # loads SQLAlchemy, which is optional
    except ModuleNotFoundError:
        raise missing_extra("Memory in a database", "sql") from None
    return EntryTable(location)


def _checked_data(data: Mapping[str, Any], redact: Redactor) -> dict[str, Any]:
    def clean(value: Any, depth: int) -> Any:
        if depth > DEEPEST_DATA:
            raise ValueError(f"it is nested more than {DEEPEST_DATA} levels deep")
        if isinstance(value, Mapping):
            return {clean(name, depth): clean(item, depth + 1) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [clean(item, depth + 1) for item in value]
        return redact(value) if isinstance(value, str) else value

    try:
        if not isinstance(data, Mapping):
            raise TypeError(f"it is a {type(data).__name__}")
        text = json.dumps(clean(data, 0), allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"A memory's data must be a JSON object: {error}.") from None
    if len(text) > LARGEST_DATA:
        raise InputError(f"A memory's data holds {LARGEST_DATA:,} characters at most. Keep the rest in a file.")
    return dict(json.loads(text))
