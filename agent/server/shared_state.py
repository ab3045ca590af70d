"""What servers on one store share besides runs: graphs, the count of new runs, and the runs that a stop interrupted.

Each record is one JSON value under a key. A change to it is atomic across processes.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock

from agent.engine.files import write_atomically
from agent.engine.threads import in_thread
from agent.errors import StoreError

VERSION = 1
Change = Callable[[Any], Any]  # from the value, or None, to the new one. If it raises, nothing changes.


class Ledger(Protocol):
    async def get(self, key: str) -> Any: ...

    async def update(self, key: str, change: Change) -> None: ...

    async def close(self) -> None: ...


def open_ledger(store: str | None, storage: Path) -> Ledger:
    if store is None:
        return FileLedger(storage / "service")
    from agent.server.shared_state_sql import SqlLedger

    return SqlLedger(store)


def encode(value: Any) -> str:
    return json.dumps({"version": VERSION, "value": value})


def decode(text: str | bytes | None, where: object) -> Any:
    try:
        stored = {"version": VERSION, "value": None} if text is None else json.loads(text)
        if stored["version"] == VERSION:
            return stored["value"]
    except (ValueError, KeyError, TypeError):
        pass
    raise StoreError(f"{where} is damaged, or from a newer Journeyman. Upgrade, or delete it.")


class FileLedger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def get(self, key: str) -> Any:
        return self._read(self._folder / f"{key}.json")

    def _read(self, path: Path) -> Any:
        try:
            return decode(path.read_bytes(), path)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StoreError(f"Cannot read {path}: {error.strerror}.") from None

    async def update(self, key: str, change: Change) -> None:
        path = self._folder / f"{key}.json"

        def work() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / ".lock", poll_interval=0.005):
                write_atomically(path, encode(change(self._read(path))).encode())

        try:
            await in_thread(work)
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}.") from None

    async def close(self) -> None:
        """Nothing stays open between calls."""
