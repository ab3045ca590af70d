"""The list of conversations. The menu reads it at every start, so it holds only what the menu shows."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from agent.errors import InputError, StoreError
from agent.store.json_file import JsonFile

VERSION = 1


class Listed(NamedTuple):
    id: str
    title: str
    workspace: str | None
    used: float  # only shown: the order is that of the list


def of_this_version(data: Any, path: Path) -> Any:
    if not isinstance(data, dict) or data.get("version") != VERSION:
        raise StoreError(f"{path} is not in format {VERSION}. Update Journeyman, or delete the file.")
    return data


class Recent:
    def __init__(self, folder: Path) -> None:
        self._file = JsonFile(folder / "index.json", {"version": VERSION, "conversations": []})

    def all(self) -> list[Listed]:
        """The one that was used last is first."""
        return self._listed(self._file.read())

    def of(self, workspace: str | None) -> list[Listed]:
        return [one for one in self.all() if (one.workspace or "default") == (workspace or "default")]

    def find(self, reference: str) -> Listed:
        matches = [one for one in self.all() if reference and one.id.startswith(reference)]
        if len(matches) > 1:
            raise InputError(f"'{reference}' matches several conversations. Type more of the id.")
        if not matches:
            raise InputError(f"There is no conversation '{reference}'. List them with: journeyman conversations")
        return matches[0]

    def put_first(self, id: str, title: str, workspace: str | None) -> None:
        first = Listed(id, title, workspace, round(time.time()))
        self._change(lambda listed: [first, *(one for one in listed if one.id != id)])

    def remove(self, id: str) -> None:
        self._change(lambda listed: [one for one in listed if one.id != id])

    def _change(self, change: Callable[[list[Listed]], list[Listed]]) -> None:
        self._file.update(lambda data: data | {"conversations": [one._asdict() for one in change(self._listed(data))]})

    def _listed(self, data: Any) -> list[Listed]:
        try:
            return [Listed(**entry) for entry in of_this_version(data, self._file.path)["conversations"]]
        except (KeyError, TypeError) as error:
            raise StoreError(f"{self._file.path} is damaged ({error!r}). Repair the file or delete it.") from None
