"""Journals in tables of SQLite or PostgreSQL.

A run's row holds its epoch and its length. A driver holds the lock named after the run and the epoch, which shows
that it is alive. Safety does not rest on that lock: every append names the epoch, and a takeover raises it.
A worker in a cluster holds a second lock, which says that the run may be taken from it once it is presumed dead.
"""

import asyncio
import hashlib
import threading
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from agent.engine.storage import Listed, Place, Stored, newer
from agent.errors import InputError, RunBusyError, RunExistsError, RunNotFoundError, StoreError, missing_extra

try:
    import sqlalchemy as sa
except ImportError:
    raise missing_extra("A SQL store", "sql") from None

from agent.store import schema, sql_blobs, sql_order
from agent.store.database import Address, Connection, DatabaseSession, HeldUpError, stored_bytes
from agent.store.lines import DamagedLineError, NewerLineError, seal, unseal

T = TypeVar("T")
MOST_ROWS_AT_ONCE = 1000
CREATION_TRIES = 1000
SHARING_SECONDS = 1.0  # that a run waits for another's write of the same content

_ROW = sa.text("SELECT epoch, length FROM journeyman_runs WHERE run_id = :run")
_ROWS = sa.text("SELECT run_id, epoch, length FROM journeyman_runs WHERE run_id IN :runs").bindparams(
    sa.bindparam("runs", expanding=True)
)
_LENGTHS = sa.text(
    "SELECT length, (SELECT max(seq) FROM journeyman_events WHERE run_id = :run) FROM journeyman_runs"
    " WHERE run_id = :run"
)
_IDS = sa.text("SELECT run_id FROM journeyman_runs")
_CREATE = sa.text(
    "INSERT INTO journeyman_runs (run_id, epoch, length, number) VALUES (:run, 1, :length, :number)"
    " ON CONFLICT (run_id) DO NOTHING"
)
# Every writer starts with this, which locks the row until the transaction ends.
_GROW = sa.text(
    "UPDATE journeyman_runs SET length = length + :more, due_at = CASE WHEN :more > 0 THEN 0 ELSE due_at END"
    " WHERE run_id = :run RETURNING epoch, length"
)
_DUE = sa.text("SELECT run_id, length FROM journeyman_runs WHERE due_at <= :now ORDER BY due_at DESC")
_SETTLE = sa.text("UPDATE journeyman_runs SET due_at = :moment WHERE run_id = :run AND length = :length")
_RAISE = sa.text("UPDATE journeyman_runs SET epoch = epoch + 1 WHERE run_id = :run AND epoch = :epoch")
_READ = sa.text("SELECT seq, event FROM journeyman_events WHERE run_id = :run AND seq > :a AND seq <= :z ORDER BY seq")
_INSERT = sa.text("INSERT INTO journeyman_events VALUES (:run, :seq, :event)")
_ENDS = sa.text(
    "SELECT r.run_id, r.length, a.event, z.event FROM journeyman_runs r"
    " LEFT JOIN journeyman_events a ON a.run_id = r.run_id AND a.seq = 1"
    " LEFT JOIN journeyman_events z ON z.run_id = r.run_id AND z.seq = r.length"
)


def _ends(length: int, first: str | None, last: str | None) -> tuple[Stored, Stored] | None:
    try:
        return unseal(stored_bytes(first), 1), unseal(stored_bytes(last), length)
    except (DamagedLineError, NewerLineError):
        return None


def _entries(db: Connection, run_id: str, after: int, length: int) -> list[Stored]:
    if after >= length:
        return []
    lines = {row.seq: row.event for row in db.sql.execute(_READ, {"run": run_id, "a": after, "z": length})}
    entries = []
    for seq in range(after + 1, length + 1):
        try:
            entries.append(unseal(stored_bytes(lines.pop(seq, None)), seq))
        except NewerLineError:
            raise newer(run_id, seq) from None
        except DamagedLineError:
            if after:  # the first event may name a newer format
                _entries(db, run_id, 0, 1)
            raise _damaged(run_id, seq) from None
    return entries


def _damaged(run_id: str, seq: int) -> StoreError:
    return StoreError(
        f"The journal of run {run_id} is damaged at event {seq}. "
        "It was left as it is: restore that row of journeyman_events, or delete the run."
    )


def _no_run(run_id: str) -> InputError:
    return RunNotFoundError(f"There is no run '{run_id}' in the database.")


def _length(db: Connection, run_id: str) -> int:
    """Checked against the events, since one that is too small would hide the last of them."""
    found = db.sql.execute(_LENGTHS, {"run": run_id}).first()
    if found is None:
        raise _no_run(run_id)
    if (found[1] or 0) > found[0]:
        raise _damaged(run_id, found[0] + 1)
    return int(found[0])


def _sealed(lines: Sequence[str], after: int) -> list[tuple[int, str]]:
    return [(seq, seal(line.encode(), seq).decode()) for seq, line in enumerate(lines, after + 1)]


def _insert(db: Connection, run_id: str, lines: Sequence[str], after: int) -> None:
    if lines:
        db.sql.execute(_INSERT, [{"run": run_id, "seq": seq, "event": line} for seq, line in _sealed(lines, after)])


def _holds(db: Connection, run_id: str, lines: Sequence[str], after: int) -> bool:
    rows = db.sql.execute(_READ, {"run": run_id, "a": after, "z": after + len(lines)})
    return [(row.seq, row.event) for row in rows] == _sealed(lines, after)


def _row(db: Connection, run_id: str, more: int | None = None) -> tuple[int, int]:
    """The run's epoch and length. With `more`, the row is locked and the length grows by that much afterwards."""
    found = db.sql.execute(_ROW if more is None else _GROW, {"run": run_id, "more": more}).first()
    if found is None:
        raise _no_run(run_id)
    return found.epoch, found.length - (more or 0)


class _Polled(DatabaseSession):
    """Every driver and every stream asks for its run's row several times a second. Those that wait share a query."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._guard = threading.Lock()
        self._queued: tuple[set[str], Future[dict[str, tuple[int, int]]]] | None = None

    async def row(self, run_id: str) -> tuple[int, int] | None:
        """The run's epoch and length, read after this call began."""
        with self._guard:
            if self._queued is None or self._queued[1].done() or len(self._queued[0]) >= MOST_ROWS_AT_ONCE:
                fresh: set[str] = set()
                self._queued = fresh, self.submit(lambda db: self._rows(db, fresh))
            wanted, rows = self._queued
            wanted.add(run_id)
        try:
            return (await self.reply(rows)).get(run_id)
        except HeldUpError:  # the whole table is locked, as by VACUUM FULL
            return (await self.run(lambda db: self._rows(db, {run_id}))).get(run_id)

    def _rows(self, db: Connection, wanted: set[str]) -> dict[str, tuple[int, int]]:
        with self._guard:
            if self._queued and self._queued[0] is wanted:
                self._queued = None
        return {run_id: (epoch, length) for run_id, epoch, length in db.sql.execute(_ROWS, {"runs": [*wanted]})}


class SqlLease:
    def __init__(self, session: _Polled, run_id: str, epoch: int, revocable: bool = False) -> None:
        self._session, self._run_id, self.epoch = session, run_id, epoch
        self._lock = f"{run_id}.{epoch}"
        self._revocable = revocable
        self._is_locked = False
        self._seen = 0
        self.history: list[Stored] = []
        self.notices: list[str] = []

    async def begin(self, claim: Callable[[Connection], bool]) -> bool:
        """Take this epoch's lock, then let `claim` make it the run's epoch."""

        def work(db: Connection) -> bool:
            self._is_locked = self._is_locked or db.lock(self._lock)
            if not (self._is_locked and claim(db)):
                return False
            if self._revocable:
                db.lock(f"{self._lock}.revocable")
            db.unlock(f"{self._run_id}.{self.epoch - 1}")
            return True

        try:
            if await self._session.run(work):
                self.history = await self.append([])
                return True
        except BaseException:
            self._session.submit(self._unlock)  # not awaited: this may be a cancellation
            raise
        await self.release()
        return False

    async def append(self, lines: Sequence[str]) -> list[Stored]:
        def work(db: Connection) -> tuple[list[Stored], int]:
            epoch, length = None, 0
            with suppress(InputError):
                epoch, length = _row(db, self._run_id, len(lines) or None)
            if epoch != self.epoch:
                raise RunBusyError(f"Another process has taken over run {self._run_id}, so this one stopped.")
            _insert(db, self._run_id, lines, length)
            return _entries(db, self._run_id, self._seen, length), length + len(lines)

        if not lines and await self._session.row(self._run_id) == (self.epoch, self._seen):
            return []
        foreign, self._seen = await self._session.run(work)
        return foreign

    def _unlock(self, db: Connection) -> None:
        if self._is_locked:
            self._is_locked = False
            db.unlock(self._lock)
            db.unlock(f"{self._lock}.revocable")

    async def release(self) -> None:
        with suppress(StoreError):  # a lost connection took the lock with it
            await self._session.run(self._unlock)


class SqlStore:
    def __init__(self, url: str, home: Path | None = None) -> None:
        self._address = Address(url)
        self.path = self._address.file
        self.home = home or (self.path.parent if self.path else None)
        self._session: _Polled | None = None
        self._prepared: _Polled | None = None
        self._unborn: set[str] = set()  # runs that were given contents before they are created
        self.revocable = False  # whether `revoke`, in any process, may end the leases that this store acquires

    @property
    def is_shared(self) -> bool:
        """Whether other machines can use it."""
        return self._address.file is None

    async def init(self) -> None:
        await self._run(lambda db: None)

    async def _connected(self) -> _Polled:
        if self._session is None or self._session.is_lost:
            self._session = _Polled(self._address)
        session = self._session
        if self._prepared is not session:
            has_migrated = await session.run(lambda db: schema.prepare(db, self._address.name))
            self._prepared = session
            if has_migrated:
                await self._tidy_up(session)
        return session

    async def _tidy_up(self, session: DatabaseSession) -> None:
        """After a migration. The tables are valid before and after each of these steps."""
        await session.run(sql_order.place_strangers)
        for run_id, digest in await session.run(sql_blobs.duplicates):
            await session.run(partial(sql_blobs.share, run_id=run_id, digest=digest))

    async def _run(self, work: Callable[[Connection], T], patience: float | None = None) -> T:
        return await self._ask(lambda session: session.run(work, patience))

    async def _ask(self, request: Callable[[_Polled], Awaitable[T]]) -> T:
        session = await self._connected()
        try:
            return await request(session)
        except StoreError:
            if not session.is_lost:
                raise
        return await request(await self._connected())  # the server may have restarted while this one was idle

    async def create(self, run_id: str, lines: Sequence[str]) -> SqlLease:
        def claim(db: Connection) -> bool:
            row = {"run": run_id, "length": len(lines), "number": sql_order.next_number(db)}
            if not db.sql.execute(_CREATE, row).rowcount:
                return False
            _insert(db, run_id, lines, 0)
            return True

        await self.init()
        session = await self._connected()
        lease = SqlLease(session, run_id, epoch=1)
        try:
            for _ in range(CREATION_TRIES):  # whoever holds the lock is about to store the run, or to give up
                if await lease.begin(claim):
                    return lease
                if await session.row(run_id):
                    raise RunExistsError(run_id)
                await asyncio.sleep(0.02)
            raise RunBusyError(f"Another process is still creating run {run_id}. Try again.")
        finally:
            if run_id in self._unborn:
                self._unborn.remove(run_id)
                session.submit(lambda db: db.unlock(sql_blobs.creation_lock(run_id)))

    async def acquire(self, run_id: str, *, force: bool = False) -> SqlLease:
        """`force` takes the run from a driver that is presumed dead although its connection is still open."""
        for _ in range(25):  # a server takes a moment to notice that a killed client has gone
            epoch, driven = await self._run(lambda db: self._standing(db, run_id))
            if force or not driven:
                lease = SqlLease(await self._connected(), run_id, epoch + 1, self.revocable)

                def claim(db: Connection, old: int = epoch) -> bool:
                    _length(db, run_id)
                    db.end_stalled_writer(run_id)
                    return db.sql.execute(_RAISE, {"run": run_id, "epoch": old}).rowcount == 1

                if await lease.begin(claim):
                    return lease
            await asyncio.sleep(0.02)
        raise RunBusyError(f"Run {run_id} is already running in another process. Wait for it, or stop it first.")

    async def revoke(self, run_id: str) -> bool:
        """Leave the run with no driver if its lease is revocable. Returns whether a lease was ended."""

        def work(db: Connection) -> bool:
            epoch, _ = _row(db, run_id)
            if not db.is_locked(f"{run_id}.{epoch}.revocable"):
                return False
            db.end_stalled_writer(run_id)
            return db.sql.execute(_RAISE, {"run": run_id, "epoch": epoch}).rowcount == 1

        return await self._run(work)

    def _standing(self, db: Connection, run_id: str) -> tuple[int, bool]:
        epoch, _ = _row(db, run_id)
        return epoch, db.is_locked(f"{run_id}.{epoch}")

    async def is_driven(self, run_id: str) -> bool:
        return (await self._run(lambda db: self._standing(db, run_id)))[1]

    async def read(self, run_id: str, after: int = 0, notices: list[str] | None = None) -> list[Stored]:
        if after:  # a follower, which mostly finds nothing new
            row = await self._ask(lambda session: session.row(run_id))
            if row and row[1] <= after:
                return []
        return await self._run(lambda db: _entries(db, run_id, after, _length(db, run_id)))

    async def append(self, run_id: str, lines: Sequence[str], after: int, unless: Collection[str]) -> bool:
        tried: list[int] = []  # the lengths at which this was written: a COMMIT may succeed and its reply be lost

        def work(db: Connection) -> bool:
            _, length = _row(db, run_id, more=0)
            if any(_holds(db, run_id, lines, earlier) for earlier in tried):
                return True
            if any(entry.get("type") in unless for entry in _entries(db, run_id, after, length)):
                return False
            _row(db, run_id, more=len(lines))
            _insert(db, run_id, lines, length)
            tried.append(length)
            return True

        return await self._run(work)

    async def due(self, now: float) -> dict[str, int]:
        return await self._run(lambda db: {row.run_id: row.length for row in db.sql.execute(_DUE, {"now": now})})

    async def settle(self, run_id: str, length: int, moment: float | None) -> None:
        values = {"run": run_id, "length": length, "moment": moment}
        await self._run(lambda db: db.sql.execute(_SETTLE, values).close(), SHARING_SECONDS)

    async def run_ids(self) -> list[str]:
        return await self._run(lambda db: list(db.sql.scalars(_IDS).all()))

    async def newest(self, limit: int, before: Place | None = None, settled: Collection[str] = ()) -> list[Listed]:
        return await self._run(lambda db: sql_order.newest(db, limit, before, settled))

    async def keep_summaries(self, summarised: Sequence[Listed]) -> None:
        with suppress(StoreError):  # the next listing makes them again
            await self._run(lambda db: sql_order.keep_summaries(db, summarised), patience=0)

    async def ends(self) -> dict[str, tuple[Stored, Stored] | None]:
        def work(db: Connection) -> dict[str, tuple[Stored, Stored] | None]:
            return {run_id: _ends(*row) for run_id, *row in db.sql.execute(_ENDS).all()}

        return await self._run(work)

    async def delete(self, run_id: str) -> None:
        was_tried = False  # a COMMIT may succeed and its reply be lost

        def work(db: Connection) -> None:
            nonlocal was_tried
            if was_tried and db.sql.execute(_GROW, {"run": run_id, "more": 0}).first() is None:
                return
            _row(db, run_id, more=0)
            epoch, driven = self._standing(db, run_id)
            if driven:
                raise RunBusyError(f"Run {run_id} is running in another process. Wait for it, or stop it first.")
            for table in ("runs", "summaries", "events", "blobs"):
                db.sql.execute(sa.text(f"DELETE FROM journeyman_{table} WHERE run_id = :run"), {"run": run_id})
            db.unlock(f"{run_id}.{epoch}")
            was_tried = True

        await self._run(work)
        # Only after that commit: of two deletes at once, each would otherwise leave a content for the other's run.
        await self._run(sql_blobs.drop_unused)
        await self._run(sql_order.drop_unused)
        await self._run(lambda db: db.erase_deleted())

    async def put_blob(self, run_id: str, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()

        def work(db: Connection, is_shared: bool = True) -> None:
            if db.sql.execute(_ROW, {"run": run_id}).first() is None:
                self._unborn.add(run_id)
                db.lock(sql_blobs.creation_lock(run_id))
            sql_blobs.put(db, run_id, digest, content, is_shared=is_shared)

        if not self.is_shared:
            await self._run(work)
            return digest
        try:
            await self._run(work, SHARING_SECONDS)
        except HeldUpError:  # a process that stopped while it put this content must not hold up this run
            await self._run(partial(work, is_shared=False))
        return digest

    async def get_blob(self, run_id: str, digest: str) -> bytes | None:
        return await self._run(lambda db: sql_blobs.get(db, run_id, digest))

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()
