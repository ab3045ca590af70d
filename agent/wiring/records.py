"""Small lists that outlive a process: saved permissions, saved workflows and trusted folders."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from agent.errors import StoreError
from agent.store.json_file import JsonFile

VERSION = 1


class StoredRecords(TypedDict):
    version: int
    entries: dict[str, Any]
    homes: NotRequired[list[str]]  # see `homes.py`


class Records:
    """A file of named entries."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = JsonFile(path, StoredRecords(version=VERSION, entries={}))

    def read(self) -> dict[str, Any]:
        return dict(self._checked(self._file.read())["entries"])

    def put(self, name: str, value: Any) -> None:
        """None removes the entry."""

        def with_entry(data: Any) -> StoredRecords:
            stored = self._checked(data)
            entries = stored["entries"] | {name: value}
            return {**stored, "entries": {key: kept for key, kept in entries.items() if kept is not None}}

        self._file.update(with_entry)

    def _checked(self, data: Any) -> StoredRecords:
        if not (isinstance(data, dict) and data.get("version") == VERSION and isinstance(data.get("entries"), dict)):
            raise StoreError(f"{self.path} is not in format {VERSION}. Update Journeyman, or delete the file.")
        return cast(StoredRecords, data)
