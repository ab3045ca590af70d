"""One connection to SQLite or PostgreSQL, and named locks that end with the process that took them.

A store uses a single connection however many runs it drives. Work on it is done in order by one daemon thread, so a
slow server never blocks the event loop, and a program that forgets to close the store still exits.
"""

import asyncio
import fcntl
import hashlib
import logging
import os
import sqlite3
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from agent.engine.threads import in_thread
from agent.errors import InputError, StoreError, missing_extra
from agent.store import pooling

T = TypeVar("T")
REPLY_SECONDS = 60.0
HELD_UP_SECONDS = 0.5  # the longest pause between tries at what another process has locked
SQLITE_WAIT_SECONDS = 10.0  # for another process to finish its write
STALLED_SECONDS = 3
LARGEST_REWRITE = 256 * 2**20  # of a SQLite file, which keeps other writers waiting
FORMS = "Use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME."
POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    "client_encoding": "utf8",
    "application_name": "journeyman",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
POSTGRES_SETTINGS = (
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'",
    # A machine that vanishes gives up its runs, and a frozen process cannot hold a run's row against a takeover.
    "SET tcp_keepalives_idle = 10",
    "SET tcp_keepalives_interval = 5",
    "SET tcp_keepalives_count = 3",
    "SET idle_in_transaction_session_timeout = '20s'",
    # Waiting for one run's row would hold up every other run on this connection, so that work queues again.
    "SET lock_timeout = '50ms'",
)
LOCK_NOT_AVAILABLE = "55P03"
# The timeout above misses a client that froze in the middle of sending, since the server does not count it as idle.
_END_STALLED = sa.text(
    "SELECT pg_terminate_backend(a.pid) FROM journeyman_runs r JOIN pg_stat_activity a ON a.backend_xid = r.xmax"
    " WHERE r.run_id = :run AND a.usename = current_user AND a.wait_event_type = 'Client'"
    " AND a.application_name = current_setting('application_name')"
    " AND a.xact_start < clock_timestamp() - make_interval(secs => :seconds)"
)

# It warns of a lost connection as well as raising. A program that has set up logging still gets the warning.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


def stored_bytes(text: str | bytes | None) -> bytes:
    """A text column's value as it is on the disk, even if damage has left it no longer UTF-8."""
    return text if isinstance(text, bytes) else (text or "").encode(errors="surrogateescape")


def _is_held_up(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    is_busy = getattr(cause, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
    return is_busy or getattr(cause, "sqlstate", None) == LOCK_NOT_AVAILABLE


class HeldUpError(StoreError):
    """Another transaction has locked what this one needs. Nothing was written."""


class Address:
    """Where a database is. `name` and `failure` never show the password."""

    def __init__(self, location: str) -> None:
        try:
            url = sa.make_url(location)
        except (ArgumentError, ValueError):
            raise InputError(f"The store's URL cannot be read. {FORMS}") from None
        if url.password and "@" in f"{url.host}{url.database}":
            raise InputError("The store's URL has more than one '@'. In a password, write it as %40.")
        self._passwords = [str(word) for word in (url.password, url.query.get("password")) if word]
        self.file: Path | None = None
        backend = url.get_backend_name()
        if backend == "sqlite":
            if not url.database or url.database == ":memory:":
                raise InputError("A SQLite store needs a file. Use sqlite:///FILE, or no store to run in memory.")
            self.file = Path(url.database).expanduser().resolve()
            self.name = str(self.file)
            # Waiting for the write lock would hold up the reads on this connection, so that work queues again.
            self.url = sa.URL.create("sqlite", database=self.name, query={"timeout": "0"})
        elif backend in ("postgresql", "postgres"):
            self.name = url.set(query={}).render_as_string(hide_password=True)
            self.url = url.set(drivername="postgresql+psycopg", query={**POSTGRES_DEFAULTS, **url.query})
        else:
            raise InputError(f"Runs cannot be kept in '{backend}'. {FORMS}")

    def failure(self, cause: object) -> StoreError:
        reason = str(getattr(cause, "orig", None) or cause).strip().partition("\n")[0].rstrip(".")
        for password in self._passwords:
            reason = reason.replace(password, "***")
        return StoreError(
            f"Cannot use the database {self.name}: {' '.join(reason.split())}. "
            "Once it works, try again or resume: everything recorded so far is kept."
        )

    def held_up(self) -> HeldUpError:
        locked = "SQLite lets one process write at a time, and another" if self.file else "another process"
        return HeldUpError(
            f"Cannot use the database {self.name}: {locked} is in the middle of a write, with a lock that this needs. "
            "If it is stopped, as by Ctrl-Z, continue or end it. Then try again or resume: "
            "everything recorded so far is kept."
        )


class Connection(ABC):
    """What the database's thread works with."""

    def __init__(self, address: Address) -> None:
        try:
            self.sql = sa.create_engine(address.url, poolclass=sa.NullPool).connect()
        except ImportError:
            raise missing_extra("A PostgreSQL store", "sql") from None

    @abstractmethod
    def begin_exclusively(self) -> None:
        """Start a transaction that no other process's call to this overlaps."""

    @abstractmethod
    def lock(self, name: str) -> bool: ...

    @abstractmethod
    def unlock(self, name: str) -> None: ...

    @abstractmethod
    def is_locked(self, name: str) -> bool: ...

    @abstractmethod
    def end_stalled_writer(self, run_id: str) -> None:
        """Roll back what a frozen process has begun to write to this run, where the database can."""

    @abstractmethod
    def erase_deleted(self) -> None:
        """Take deleted rows off the disk, where that is up to this process."""

    def close(self) -> None:
        self.sql.close()


class _Postgres(Connection):
    """Advisory locks, which the server drops with the session."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._held: set[str] = set()  # a session is granted its own lock again
        self._refusal = f"The database {address.name} {pooling.REFUSAL}"
        try:
            self._require_own_session(address)
        except BaseException:
            self.close()
            raise
        for statement in POSTGRES_SETTINGS:
            self.sql.exec_driver_sql(statement)
        self._process = self.sql.exec_driver_sql(pooling.WHO).scalar()
        self.sql.commit()

    def _require_own_session(self, address: Address) -> None:
        dialect = self.sql.dialect
        arguments, options = dialect.create_connect_args(address.url)
        try:
            if pooling.shares_sessions(
                self.sql.connection.driver_connection, partial(dialect.connect, *arguments, **options)
            ):
                raise StoreError(self._refusal)
        except dialect.loaded_dbapi.Error as error:
            self.sql.invalidate()  # SQLAlchemy has not seen the error, and would log a failed rollback on closing
            raise address.failure(error) from None

    def _call(self, function: str, name: str) -> bool:
        key = int.from_bytes(hashlib.sha256(f"journeyman {name}".encode()).digest()[:8], signed=True)
        call = sa.text(f"SELECT {function}(CAST(:key AS bigint)) WHERE pg_backend_pid() = :process")
        row = self.sql.execute(call, {"key": key, "process": self._process}).first()
        if row is None:  # the pooler's mode has been changed
            raise StoreError(self._refusal)
        return bool(row[0])

    def begin_exclusively(self) -> None:
        self.sql.exec_driver_sql(f"SET LOCAL lock_timeout = '{REPLY_SECONDS / 2:.0f}s'")
        self._call("pg_advisory_xact_lock", "schema")

    def lock(self, name: str) -> bool:
        if name in self._held or not self._call("pg_try_advisory_lock", name):
            return False
        self._held.add(name)
        return True

    def unlock(self, name: str) -> None:
        if name in self._held:
            self._held.remove(name)
            self._call("pg_advisory_unlock", name)

    def is_locked(self, name: str) -> bool:
        return name in self._held or not self._call("pg_try_advisory_xact_lock_shared", name)

    def end_stalled_writer(self, run_id: str) -> None:
        self.sql.execute(_END_STALLED, {"run": run_id, "seconds": STALLED_SECONDS})

    def erase_deleted(self) -> None:
        """The server's vacuum does that."""


class _Sqlite(Connection):
    """Locks on files in a folder beside the database."""

    def __init__(self, address: Address) -> None:
        self._folder = Path(f"{address.file}-locks")
        self._held: dict[str, int] = {}
        self._folder.mkdir(parents=True, exist_ok=True)
        super().__init__(address)
        deadline = time.monotonic() + SQLITE_WAIT_SECONDS
        while True:  # SQLite does not wait for its lock when two processes change the mode together
            try:
                self.sql.exec_driver_sql("PRAGMA journal_mode=WAL")
                break
            except sa.exc.OperationalError as error:
                if not _is_held_up(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self.sql.exec_driver_sql("PRAGMA synchronous=FULL")
        self.sql.exec_driver_sql("PRAGMA fullfsync=ON")
        self.sql.exec_driver_sql("PRAGMA secure_delete=ON")
        driver: Any = self.sql.connection.driver_connection
        driver.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
        self.sql.commit()

    def begin_exclusively(self) -> None:
        self._wait_for("BEGIN IMMEDIATE", SQLITE_WAIT_SECONDS)

    def erase_deleted(self) -> None:
        """Freed pages are zeroed already. This gives their space back, and empties the log of their old content."""
        pages, free, size = (
            self.sql.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_count", "freelist_count", "page_size")
        )
        if free * 4 > pages and (pages - free) * size <= LARGEST_REWRITE:
            with suppress(sa.exc.OperationalError):  # busy, or no room for a copy: later runs use the space
                self.sql.exec_driver_sql("VACUUM")
        self._wait_for("PRAGMA wal_checkpoint(TRUNCATE)", STALLED_SECONDS)

    def _wait_for(self, statement: str, seconds: float) -> None:
        self.sql.exec_driver_sql(f"PRAGMA busy_timeout={seconds * 1000:.0f}").close()
        try:
            self.sql.exec_driver_sql(statement).close()
        finally:
            self.sql.exec_driver_sql("PRAGMA busy_timeout=0").close()

    def lock(self, name: str) -> bool:
        descriptor = os.open(self._folder / name, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return False
        self._held[name] = descriptor
        return True

    def unlock(self, name: str) -> None:
        if name in self._held or not self.is_locked(name):  # the second: what a killed process left
            (self._folder / name).unlink(missing_ok=True)
        if name in self._held:
            os.close(self._held.pop(name))

    def is_locked(self, name: str) -> bool:
        try:
            with (self._folder / name).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError) as error:
            return isinstance(error, BlockingIOError)
        return False

    def end_stalled_writer(self, run_id: str) -> None:
        """Only the writer itself can end a SQLite transaction."""

    def close(self) -> None:
        for name in list(self._held):
            self.unlock(name)
        super().close()


Job = tuple[Callable[[Connection], Any], Future[Any]]


class DatabaseSession:
    """A connection and its thread. Once lost it stays lost, because its locks went with it."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._lost: list[object] = []  # the cause
        self._thread = threading.Thread(target=_serve, args=(address, self._jobs, self._lost), daemon=True)
        self._thread.start()
        self._stop = weakref.finalize(self, self._jobs.put, None)

    @property
    def is_lost(self) -> bool:
        return bool(self._lost)

    def submit(self, work: Callable[[Connection], T]) -> Future[T]:
        """Do `work` as one transaction, after all that was submitted before."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        if self._lost:
            future.set_exception(self._address.failure(self._lost[0]))
        else:
            self._jobs.put((work, future))
        return future

    async def run(self, work: Callable[[Connection], T], patience: float | None = None) -> T:
        """`work` is done again if a lock held it up, so it must change nothing outside the transaction until then."""
        if patience is None:
            patience = SQLITE_WAIT_SECONDS if self._address.file else REPLY_SECONDS
        longest_pause = HELD_UP_SECONDS / 10 if self._address.file else HELD_UP_SECONDS
        deadline, pause = time.monotonic() + patience, longest_pause / 32
        while True:
            try:
                return await self.reply(self.submit(work))
            except HeldUpError:
                if time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 2, longest_pause)

    async def reply(self, future: Future[T]) -> T:
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                return await asyncio.wrap_future(future)
        except TimeoutError:
            self._lost.append(f"no reply in {REPLY_SECONDS:g} s")
            self._stop()
            raise self._address.failure(self._lost[0]) from None

    async def close(self) -> None:
        was_lost = self.is_lost
        self._lost.append("the store was closed")
        self._stop()
        if not was_lost:
            await in_thread(self._thread.join, REPLY_SECONDS)


def _serve(address: Address, jobs: SimpleQueue[Job | None], lost: list[object]) -> None:
    connection: Connection | None = None
    while job := jobs.get():
        work, future = job
        try:
            if lost:
                raise address.failure(lost[0])
            connection = connection or (_Sqlite if address.file else _Postgres)(address)
            with connection.sql.begin():
                result = work(connection)
            future.set_result(result)
        except (SQLAlchemyError, OSError) as error:
            if connection is None or getattr(error, "connection_invalidated", False):
                lost.append(str(getattr(error, "orig", error)))
            future.set_exception(address.held_up() if _is_held_up(error) else address.failure(error))
        except BaseException as error:
            future.set_exception(error)
        del job, work, future  # they may refer to the session, which must be free to go
    if connection:
        with suppress(SQLAlchemyError, OSError):
            connection.close()
