"""Entries in a table of SQLite or PostgreSQL."""

import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError
from sqlalchemy.schema import CreateTable

from agent.errors import InputError, StoreError, missing_extra
from agent.memory.entries import VERSION, Entry, StoredEntries, difference

LOCK_SECONDS = 60
_CREATION_LOCK = 0x6A6D656D  # any number that other users of the database are unlikely to lock

_TIMEOUTS = (
    f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'",
    "SET LOCAL idle_in_transaction_session_timeout = '20s'",  # a frozen process must not keep the lock
)
_metadata = sa.MetaData()
_entries = sa.Table(
    "journeyman_memory",
    _metadata,
    sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("entry", sa.Text, nullable=False),  # the JSON of one line of the file
)
_state = sa.Table(
    "journeyman_memory_state",  # one row, which writers lock
    _metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("revision", sa.Text, nullable=False),
)


@dataclass(frozen=True)
class _Table:
    snapshot: StoredEntries
    rows: dict[int, bytes]


class EntryTable:
    def __init__(self, location: str) -> None:
        try:
            url = sa.make_url(location)
        except (ArgumentError, ValueError):
            raise InputError("The store's URL cannot be read. Use sqlite:///FILE or postgresql://HOST/NAME.") from None
        self.index_path: Path | None = None  # a server's entries are not copied to the disks of its clients
        backend = url.get_backend_name()
        if backend == "sqlite":
            if not url.database or url.database == ":memory:":
                raise InputError("Long-term memory needs a file to last in. Use sqlite:///FILE.")
            path = Path(url.database).expanduser().absolute()
            self.index_path = path.with_name(f"{path.name}.memory-index")
            self._name = str(path)
            url = url.set(drivername="sqlite", database=str(path))
            self._engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args={"timeout": LOCK_SECONDS})
        elif backend in ("postgresql", "postgres"):
            self._name = url.set(query={}).render_as_string(hide_password=True)
            url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})
            try:
                self._engine = sa.create_engine(url, pool_pre_ping=True, pool_size=1)
            except ImportError:
                raise missing_extra("Memory in PostgreSQL", "sql") from None
        else:
            raise InputError(f"Memory cannot be kept in '{backend}'. Use sqlite:///FILE or postgresql://HOST/NAME.")
        weakref.finalize(self, self._engine.dispose)
        self._created = False
        self._last = _Table(StoredEntries("", {}), {})

    def revision(self) -> str:
        with self._transaction() as db:
            return self._revision(db)

    def load(self) -> StoredEntries:
        with self._transaction() as db:
            return self._read(db).snapshot

    @contextmanager
    def edit(self) -> Iterator[dict[str, Entry]]:
        with self._transaction() as db:
            sqlite = db.dialect.name == "sqlite"
            if sqlite:
                db.exec_driver_sql("PRAGMA secure_delete = ON")
            else:
                for timeout in _TIMEOUTS:
                    db.exec_driver_sql(timeout)
            db.execute(_state.update().values(id=1))  # the write lock, in both databases
            before = self._read(db)
            entries = dict(before.snapshot.entries)
            yield entries
            gone, new = difference(before.rows, entries)
            if not gone and not new:
                return
            numbered = list(enumerate(new, next(reversed(before.rows), 0) + 1))
            if gone:
                db.execute(_entries.delete().where(_entries.c.position == sa.bindparam("n")), [{"n": n} for n in gone])
            if new:
                db.execute(_entries.insert(), [{"position": n, "entry": e.line.decode()} for n, e in numbered])
            revision = secrets.token_hex(8)
            db.execute(_state.update().values(revision=revision))
        rows = before.rows | {position: entry.line for position, entry in numbered}
        for position in gone:
            del rows[position]
        self._last = _Table(StoredEntries(revision, entries), rows)
        if sqlite and gone:
            with self._transaction() as db:  # in WAL mode, the removed text is still in the old pages
                db.exec_driver_sql("PRAGMA busy_timeout = 1000")
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def _revision(self, db: sa.Connection) -> str:
        version, revision = db.execute(sa.select(_state.c.version, _state.c.revision)).one()
        if version != VERSION:
            raise StoreError(f"The memory in {self._name} has version {version}, not {VERSION}. Upgrade Journeyman.")
        return str(revision)

    def _read(self, db: sa.Connection) -> _Table:
        # The token is taken first, so a write in between makes the snapshot look stale, never fresh.
        revision = self._revision(db)
        table = self._last
        if revision != table.snapshot.revision:
            entries, rows = {}, {}
            for position, line in db.execute(sa.select(_entries).order_by(_entries.c.position)).all():
                try:
                    entry = Entry.from_line(line)
                except (ValueError, TypeError):
                    where = f"{self._name}, table {_entries.name}, position {position}"
                    raise StoreError(f"{where}: this is not a memory entry. Correct or delete the row.") from None
                entries[entry.id] = entry
                rows[position] = entry.line
            table = self._last = _Table(StoredEntries(revision, entries), rows)
        return table

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            if not self._created:
                self._create()
            with self._engine.begin() as db:
                yield db
        except (SQLAlchemyError, OSError) as error:
            # The driver's own message: SQLAlchemy's would repeat the statement with its values.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"Cannot use the memory in {self._name}: {cause}") from None

    def _create(self) -> None:
        if self.index_path:
            self.index_path.parent.mkdir(parents=True, exist_ok=True)
        with self._engine.begin() as db:
            if not (sa.inspect(db).has_table(_state.name) and db.scalar(sa.select(_state.c.id))):
                if db.dialect.name == "postgresql":  # where IF NOT EXISTS is not safe from a second creator
                    db.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
                for table in (_entries, _state):
                    db.execute(CreateTable(table, if_not_exists=True))
                db.exec_driver_sql(f"INSERT INTO {_state.name} VALUES (1, {VERSION}, '') ON CONFLICT DO NOTHING")
        self._created = True
