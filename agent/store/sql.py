"""Journals in tables of SQLite or PostgreSQL."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from agent.engine.storage import Listed, Place, Stored
from agent.errors import RunBusyError, RunExistsError, StoreError, missing_extra

try:
    import sqlalchemy as sa
except ImportError:
    raise missing_extra("A SQL store", "sql") from None

from agent.store import schema, sql_blobs, sql_order, sql_rows
from agent.store.database import Address, Connection, DatabaseSession, HeldUpError
from agent.store.sql_lease import PolledSession, SqlLease

T = TypeVar("T")
CREATION_TRIES = 1000
SHARING_SECONDS = 1.0  # that a run waits for another's write of the same content


class SqlStore:
    def __init__(self, url: str, home: Path | None = None) -> None:
        self._address = Address(url)
        self.path = self._address.file
        self.home = home or (self.path.parent if self.path else None)
        self._session: PolledSession | None = None
        self._prepared: PolledSession | None = None
        self._unborn: set[str] = set()  # runs that were given contents before they are created
        self.revocable = False  # whether `revoke`, in any process, may end the leases that this store acquires

    @property
    def is_shared(self) -> bool:
        """Whether other machines can use it."""
        return self._address.file is None

    async def init(self) -> None:
        await self._run(lambda db: None)

    async def _connected(self) -> PolledSession:
        if self._session is None or self._session.is_lost:
            self._session = PolledSession(self._address)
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

    async def _ask(self, request: Callable[[PolledSession], Awaitable[T]]) -> T:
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
            if not db.sql.execute(sql_rows.CREATE, row).rowcount:
                return False
            sql_rows.insert(db, run_id, lines, 0)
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
                    sql_rows.checked_length(db, run_id)
                    db.end_stalled_writer(run_id)
                    return db.sql.execute(sql_rows.RAISE, {"run": run_id, "epoch": old}).rowcount == 1

                if await lease.begin(claim):
                    return lease
            await asyncio.sleep(0.02)
        raise RunBusyError(f"Run {run_id} is already running in another process. Wait for it, or stop it first.")

    async def revoke(self, run_id: str) -> bool:
        """Leave the run with no driver if its lease is revocable. Returns whether a lease was ended."""

        def work(db: Connection) -> bool:
            epoch, _ = sql_rows.row(db, run_id)
            if not db.is_locked(f"{run_id}.{epoch}.revocable"):
                return False
            db.end_stalled_writer(run_id)
            return db.sql.execute(sql_rows.RAISE, {"run": run_id, "epoch": epoch}).rowcount == 1

        return await self._run(work)

    def _standing(self, db: Connection, run_id: str) -> tuple[int, bool]:
        epoch, _ = sql_rows.row(db, run_id)
        return epoch, db.is_locked(f"{run_id}.{epoch}")

    async def is_driven(self, run_id: str) -> bool:
        return (await self._run(lambda db: self._standing(db, run_id)))[1]

    async def read(self, run_id: str, after: int = 0, notices: list[str] | None = None) -> list[Stored]:
        if after:  # a follower, which mostly finds nothing new
            row = await self._ask(lambda session: session.row(run_id))
            if row and row[1] <= after:
                return []
        return await self._run(lambda db: sql_rows.entries(db, run_id, after, sql_rows.checked_length(db, run_id)))

    async def append(self, run_id: str, lines: Sequence[str], after: int, unless: Collection[str]) -> bool:
        tried: list[int] = []  # the lengths at which this was written: a COMMIT may succeed and its reply be lost

        def work(db: Connection) -> bool:
            _, length = sql_rows.row(db, run_id, more=0)
            if any(sql_rows.holds(db, run_id, lines, earlier) for earlier in tried):
                return True
            if any(entry.get("type") in unless for entry in sql_rows.entries(db, run_id, after, length)):
                return False
            sql_rows.row(db, run_id, more=len(lines))
            sql_rows.insert(db, run_id, lines, length)
            tried.append(length)
            return True

        return await self._run(work)

    async def due(self, now: float) -> dict[str, int]:
        return await self._run(
            lambda db: {row.run_id: row.length for row in db.sql.execute(sql_rows.DUE, {"now": now})}
        )

    async def settle(self, run_id: str, length: int, moment: float | None) -> None:
        values = {"run": run_id, "length": length, "moment": moment}
        await self._run(lambda db: db.sql.execute(sql_rows.SETTLE, values).close(), SHARING_SECONDS)

    async def run_ids(self) -> list[str]:
        return await self._run(lambda db: list(db.sql.scalars(sql_rows.IDS).all()))

    async def newest(self, limit: int, before: Place | None = None, settled: Collection[str] = ()) -> list[Listed]:
        return await self._run(lambda db: sql_order.newest(db, limit, before, settled))

    async def keep_summaries(self, summarised: Sequence[Listed]) -> None:
        with suppress(StoreError):  # the next listing makes them again
            await self._run(lambda db: sql_order.keep_summaries(db, summarised), patience=0)

    async def ends(self) -> dict[str, tuple[Stored, Stored] | None]:
        def work(db: Connection) -> dict[str, tuple[Stored, Stored] | None]:
            return {run_id: sql_rows.ends(*row) for run_id, *row in db.sql.execute(sql_rows.ENDS).all()}

        return await self._run(work)

    async def delete(self, run_id: str) -> None:
        was_tried = False  # a COMMIT may succeed and its reply be lost

        def work(db: Connection) -> None:
            nonlocal was_tried
            if was_tried and db.sql.execute(sql_rows.GROW, {"run": run_id, "more": 0}).first() is None:
                return
            sql_rows.row(db, run_id, more=0)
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
            if db.sql.execute(sql_rows.ROW, {"run": run_id}).first() is None:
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
