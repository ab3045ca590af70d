"""A small JSON file that several processes read and change."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.errors import StoreError


class JsonFile:
    """It is read at each use, so that another process's change applies at once."""

    def __init__(self, path: Path, empty: Any, lock: Path | None = None) -> None:
        """`empty` stands for a file that is not there. Many files may share one `lock`."""
        self.path = path
        self._empty = empty
        self._lock = lock or path.with_name(f".{path.name}.lock")

    def read(self) -> Any:
        try:
            return json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return self._empty
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot read {self.path}: {error}. Repair the file or delete it.") from None

    def update(self, change: Callable[[Any], Any]) -> None:
        """Blocking. No other process writes in between. If `change` raises, nothing changes."""
        from filelock import FileLock  # these two are slow to import, and the menu only reads

        from agent.engine.files import write_atomically

        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._lock, poll_interval=0.005):
                write_atomically(self.path, json.dumps(change(self.read()), indent=2).encode())
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}.") from None
