"""The files behind a plan's readings. A person at the page cannot reach the server's disk, so they edit them here."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.documents.export.source import encoded
from agent.documents.readings.shelf import Shelf
from agent.engine.files import write_atomically
from agent.errors import InputError, StoreError
from agent.run.questions import TableReading


@dataclass(frozen=True)
class ReadingFile:
    text: str
    is_confirmed: bool


class ReadingFiles:
    """Blocking. `shelf` is that of the run's workspace, or None if a worker has it."""

    def __init__(self, shelf: Shelf | None) -> None:
        self._shelf = shelf

    def of(self, readings: list[TableReading]) -> dict[str, ReadingFile]:
        """By path. One that cannot be used is there too, so that it can be mended."""
        paths = [path for reading in readings if (path := self._path(reading))]
        confirmed = []
        with suppress(InputError):
            confirmed = [kept.path for kept in self._shelf.all() if not kept.is_draft] if self._shelf and paths else []
        return {str(path): ReadingFile(path.read_text("utf-8", "replace"), path in confirmed) for path in paths}

    def save(self, reading: TableReading, text: str) -> None:
        if (path := self._path(reading)) is None:
            raise InputError("This server does not have that reading's file. Reload the page.")
        with TemporaryDirectory() as scratch:
            (trial := Path(scratch, path.name)).write_bytes(encoded(text))
            try:
                Shelf(trial.parent).all()
            except InputError as error:
                raise InputError(str(error).replace(str(trial), path.name)) from None
        try:
            write_atomically(path, encoded(text))
        except OSError as error:
            raise StoreError(f"The server cannot save {path.name}: {error.strerror}.") from None

    def _path(self, reading: TableReading) -> Path | None:
        path = Path(reading.file)
        return path if self._shelf and path.parent == self._shelf.folder and path.is_file() else None
