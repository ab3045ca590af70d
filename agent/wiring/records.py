"""Small lists that outlive a process: saved permissions, saved workflows and trusted folders."""

import json
from pathlib import Path
from typing import Any

from agent.errors import StoreError

VERSION = 1


class Records:
    """A JSON file of named entries. It is read at each use, so that another process's change applies at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        return dict(self._stored()["entries"])

    def _stored(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return {"version": VERSION, "entries": {}}
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot read {self.path}: {error}. Repair the file or delete it.") from None
        if not (isinstance(stored, dict) and stored.get("version") == VERSION and type(stored.get("entries")) is dict):
            raise StoreError(f"{self.path} is not in format {VERSION}. Update Journeyman, or delete the file.")
        return stored

    def put(self, name: str, value: Any) -> None:
        """None removes the entry."""
        from filelock import FileLock

        from agent.engine.files import write_atomically

        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_name(f".{self.path.name}.lock")):
                stored = self._stored()
                entries = {key: kept for key, kept in (stored["entries"] | {name: value}).items() if kept is not None}
                write_atomically(self.path, json.dumps(stored | {"entries": entries}, indent=2).encode())
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}.") from None
