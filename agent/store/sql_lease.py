"""The right to write one run's journal in a SQL store.

A run's row holds its epoch and its length. A driver holds the lock named after the run and the epoch, which shows
that it is alive. Safety does not rest on that lock: every append names the epoch, and a takeover raises it.
A worker in a cluster holds a second lock, which says that the run may be taken from it once it is presumed dead.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from agent.engine.storage import Stored
from agent.errors import InputError, RunBusyError, StoreError
from agent.store import sql_rows
from agent.store.database import Address, Connection, DatabaseSession, HeldUpError

MOST_ROWS_AT_ONCE = 1000


class PolledSession(DatabaseSession):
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
        return {run_id: (epoch, length) for run_id, epoch, length in db.sql.execute(sql_rows.ROWS, {"runs": [*wanted]})}


class SqlLease:
    def __init__(self, session: PolledSession, run_id: str, epoch: int, revocable: bool = False) -> None:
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
                epoch, length = sql_rows.row(db, self._run_id, len(lines) or None)
            if epoch != self.epoch:
                raise RunBusyError(f"Another process has taken over run {self._run_id}, so this one stopped.")
            sql_rows.insert(db, self._run_id, lines, length)
            return sql_rows.entries(db, self._run_id, self._seen, length), length + len(lines)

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
