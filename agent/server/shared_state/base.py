"""Each record is one JSON value under a key, with its format's version. A change is atomic across processes."""

from collections.abc import Callable
from typing import Any, Protocol

from agent.errors import StoreError
from agent.run.stored import Json

VERSION = 1
Change = Callable[[Any], Any]  # from the value, or None, to the new one. If it raises, nothing changes.


class SharedState(Protocol):
    async def get(self, key: str) -> Any: ...

    async def update(self, key: str, change: Change) -> None: ...

    async def close(self) -> None: ...


def versioned(value: Any) -> Json:
    return {"version": VERSION, "value": value}


def value_in(stored: Any, where: object) -> Any:
    if not (isinstance(stored, dict) and stored.get("version") == VERSION and "value" in stored):
        raise StoreError(f"{where} is damaged, or from a newer Journeyman. Upgrade, or delete it.")
    return stored["value"]
