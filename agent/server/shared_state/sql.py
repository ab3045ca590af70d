"""The servers' shared state as a table of SQLite or PostgreSQL."""

import json
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from agent.errors import StoreError
from agent.server.shared_state.base import Change, value_in, versioned
from agent.store.database import Address, Connection, DatabaseSession

_CREATE = sa.text("CREATE TABLE IF NOT EXISTS journeyman_service (key TEXT PRIMARY KEY, record TEXT NOT NULL)")
_GET = sa.text("SELECT record FROM journeyman_service WHERE key = :key")
_PUT = sa.text("INSERT INTO journeyman_service VALUES (:key, :record) ON CONFLICT (key) DO UPDATE SET record = :record")


def _read(db: Connection, key: str) -> Any:
    if (text := db.sql.scalar(_GET, {"key": key})) is None:
        return None
    try:
        stored = json.loads(text)
    except ValueError:
        stored = None  # reported as damage, like any other text that is not a record
    return value_in(stored, f"The row '{key}' of journeyman_service")


def _prepare(db: Connection) -> None:
    db.begin_exclusively()
    db.sql.execute(_CREATE)


class SqlSharedState:
    def __init__(self, url: str) -> None:
        self._address = Address(url)
        self._session: DatabaseSession | None = None

    def _connected(self) -> DatabaseSession:
        if self._session is None or self._session.is_lost:
            self._session = DatabaseSession(self._address)
            self._session.submit(_prepare)  # work is done in order, and what follows reports a failure
        return self._session

    async def _run(self, work: Callable[[Connection], Any]) -> Any:
        session = self._connected()
        try:
            return await session.run(work)
        except StoreError:
            if not session.is_lost:
                raise
        return await self._connected().run(work)  # the database may have restarted while this was idle

    async def get(self, key: str) -> Any:
        return await self._run(lambda db: _read(db, key))

    async def update(self, key: str, change: Change) -> None:
        def work(db: Connection) -> None:
            db.begin_exclusively()
            db.sql.execute(_PUT, {"key": key, "record": json.dumps(versioned(change(_read(db, key))))})

        await self._run(work)

    async def close(self) -> None:
        if session := self._session:
            self._session = None
            await session.close()
