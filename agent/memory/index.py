"""A disposable SQLite copy of the entries, so that reading them never parses the whole store."""

import json
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from agent.memory.entries import Entry, EntryStore, difference, encode
from agent.memory.words import STOP_WORDS
from agent.words import search_words

T = TypeVar("T")

FORMAT = 2  # raise it when the tables or the splitting into words change
BUSY_SECONDS = 60
FTS = "fts5 (words, tokenize='porter ascii', detail=none, columnsize=0)"
_TABLES = (
    "CREATE TABLE state (revision TEXT, entries INTEGER, words INTEGER)",
    "INSERT INTO state VALUES ('', 0, 0)",
    # A shelf is the entries of one scope and kind. Ranking reads `places` for every match, so its rows are narrow.
    "CREATE TABLE shelves (shelf INTEGER PRIMARY KEY, scope BLOB, kind TEXT, UNIQUE (scope, kind))",
    "CREATE TABLE places (row INTEGER PRIMARY KEY, shelf INTEGER, length INTEGER, subject TEXT)",
    "CREATE INDEX by_shelf ON places (shelf, row)",
    "CREATE TABLE lines (row INTEGER PRIMARY KEY, line BLOB)",
    f"CREATE VIRTUAL TABLE terms USING {FTS}",
    f"PRAGMA user_version = {FORMAT}",
)


class SearchIndex:
    def __init__(self, store: EntryStore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._private: sqlite3.Connection | None = None
        self._rows: tuple[tuple[str, int], dict[int, bytes]] | None = None  # `lines`, as this object left it

    def read(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """Run a query on an index that matches the store."""
        with self._lock:
            path = self._store.index_path
            revision = self._store.revision()
            if path and (revision or path.exists()):
                for _ in range(2):
                    try:
                        with suppress(FileExistsError):
                            path.touch(mode=0o600, exist_ok=False)
                        with closing(_connect(path)) as db:
                            return self._read(db, revision, query)
                    except (sqlite3.DatabaseError, OSError, ValueError):
                        self._rows = None
                        with suppress(OSError):
                            path.unlink(missing_ok=True)
                            Path(f"{path}-journal").unlink(missing_ok=True)
            # There is no place for a file, or it cannot be written.
            self._private = self._private or _connect(":memory:")
            return self._read(self._private, revision, query)

    def refresh(self) -> None:
        """Follow a write at once: the next process finds the index warm, and removed text does not linger."""
        if self._store.index_path or self._private:
            self.read(lambda db: None)

    def _read(self, db: sqlite3.Connection, revision: str, query: Callable[[sqlite3.Connection], T]) -> T:
        with db:
            db.execute("BEGIN")
            if _revision(db) == revision:
                return query(db)
        with db:
            # The store is loaded under the index's write lock, so that an older state never overwrites a newer.
            db.execute("BEGIN IMMEDIATE")
            self._follow(db)
            return query(db)

    def _follow(self, db: sqlite3.Connection) -> None:
        snapshot = self._store.load()
        revision = _revision(db)
        if revision is None:
            for statement in _TABLES:
                db.execute(statement)
        (last,) = db.execute("SELECT coalesce(max(row), 0) FROM lines").fetchone()
        known, self._rows = self._rows, None
        if known and known[0] == (revision, last):
            rows = known[1]
        else:
            rows = dict(db.execute("SELECT row, line FROM lines ORDER BY row"))
        gone, new = difference(rows, snapshot.entries)
        if gone:
            _delete(db, gone)
        for row in gone:
            del rows[row]
        numbered = list(enumerate(new, last + 1))
        _insert(db, numbered)
        rows.update((row, entry.line) for row, entry in numbered)
        db.execute("UPDATE state SET revision = ?", [snapshot.revision])
        self._rows = (snapshot.revision, next(reversed(rows), 0)), rows


def shelves(db: sqlite3.Connection, scopes: Sequence[str], kinds: Sequence[str]) -> list[int]:
    wanted = {encode(scope) for scope in scopes}
    return [n for n, scope, kind in db.execute("SELECT * FROM shelves") if scope in wanted and kind in kinds]


def listed(db: sqlite3.Connection, shelves: Sequence[int]) -> list[Entry]:
    """Retired lessons too, which are kept under the negative of their shelf's number."""
    numbers = ", ".join(f"{shelf}, {-shelf}" for shelf in shelves)
    query = f"SELECT line FROM places JOIN lines USING (row) WHERE shelf IN ({numbers}) ORDER BY row"
    return [Entry.from_line(line) for (line,) in db.execute(query)]


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA synchronous = OFF")
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA temp_store = MEMORY")
    return db


def _revision(db: sqlite3.Connection) -> str | None:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found == 0:
        return None
    state = db.execute("SELECT revision FROM state").fetchone() if found == FORMAT else None
    if state is None:
        raise sqlite3.DatabaseError("not an index of this version")
    return str(state[0])


def _delete(db: sqlite3.Connection, rows: list[int]) -> None:
    these = "rowid IN (SELECT value FROM json_each(?1))"
    numbers = [json.dumps(rows)]
    length = f"SELECT total(length) FROM places WHERE {these}"
    db.execute(f"UPDATE state SET entries = entries - {len(rows)}, words = words - ({length})", numbers)
    for table in ("places", "lines", "terms"):
        db.execute(f"DELETE FROM {table} WHERE {these}", numbers)
    # FTS5 only marks a row as deleted. Its words stay in the file until the segments are merged.
    db.execute("INSERT INTO terms (terms) VALUES ('optimize')")


def _insert(db: sqlite3.Connection, entries: list[tuple[int, Entry]]) -> None:
    shelf = {}
    for scope, kind in {(entry.scope, entry.kind) for _, entry in entries}:
        name = (encode(scope), kind)
        db.execute("INSERT OR IGNORE INTO shelves (scope, kind) VALUES (?, ?)", name)
        (shelf[scope, kind],) = db.execute("SELECT shelf FROM shelves WHERE scope = ? AND kind = ?", name).fetchone()
    places, terms = [], []
    for row, entry in entries:
        found = search_words(entry.text)
        subject = next((word for word in found if word not in STOP_WORDS), "")
        number = shelf[entry.scope, entry.kind]
        places.append((row, -number if entry.retired else number, len(found), subject))  # no search asks for -number
        terms.append((row, " ".join(found)))
    db.executemany("INSERT INTO places VALUES (?, ?, ?, ?)", places)
    db.executemany("INSERT INTO terms (rowid, words) VALUES (?, ?)", terms)
    db.executemany("INSERT INTO lines VALUES (?, ?)", ((row, entry.line) for row, entry in entries))
    db.execute("UPDATE state SET entries = entries + ?, words = words + ?", [len(places), sum(p[2] for p in places)])
