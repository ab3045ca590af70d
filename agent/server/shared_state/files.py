"""The servers' shared state as a folder of JSON files."""

from pathlib import Path
from typing import Any

from agent.engine.threads import in_thread
from agent.server.shared_state.base import Change, value_in, versioned
from agent.store.json_file import JsonFile


class FileSharedState:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _file(self, key: str) -> JsonFile:
        return JsonFile(self._folder / f"{key}.json", empty=versioned(None), lock=self._folder / ".lock")

    async def get(self, key: str) -> Any:
        file = self._file(key)
        return value_in(file.read(), file.path)

    async def update(self, key: str, change: Change) -> None:
        file = self._file(key)
        await in_thread(file.update, lambda stored: versioned(change(value_in(stored, file.path))))

    async def close(self) -> None:
        """Nothing stays open between calls."""
