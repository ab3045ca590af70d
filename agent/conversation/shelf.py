"""Keeps each conversation in a file of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.conversation.recent import VERSION, Recent, of_this_version
from agent.conversation.record import Transcript
from agent.engine.secrets import Redactor
from agent.errors import StoreError
from agent.store.json_file import JsonFile


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._recent = Recent(folder)

    def read(self, id: str) -> Transcript:
        file = self._file(id)
        if (data := file.read()) is None:
            raise StoreError(f"{file.path} is gone. To forget it: journeyman conversations delete {id}")
        return self._parsed(data, file.path)

    def change(self, known: Transcript, change: Callable[[Transcript], Transcript]) -> Transcript:
        """It changes what is stored, which another terminal may have added to, or else `known`."""
        file, latest = self._file(known.id), known

        def changed(data: Any) -> Any:
            nonlocal latest
            stored = Redactor().data(change(known if data is None else self._parsed(data, file.path)).stored())
            latest = Transcript.read(stored)
            return {"version": VERSION} | stored

        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        file.update(changed)
        self._recent.put_first(latest.id, latest.title, latest.workspace)
        return latest

    def delete(self, id: str) -> None:
        self._file(id).path.unlink(missing_ok=True)
        self._recent.remove(id)

    def _file(self, id: str) -> JsonFile:
        return JsonFile(self._folder / f"{id}.json", None, lock=self._folder / ".lock")

    def _parsed(self, data: Any, path: Path) -> Transcript:
        try:
            return Transcript.read(of_this_version(data, path))
        except (TypeError, AttributeError) as error:
            raise StoreError(f"{path} is damaged ({error!r}). Repair it, or delete the conversation.") from None
