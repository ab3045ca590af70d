"""A request's files. They lie in a folder for some days, and the store keeps its own copy for as long as the run."""

import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent.engine.files import InputFile, file_hash
from agent.engine.secrets import Redactor
from agent.engine.storage import Store
from agent.errors import InputError, StoreError
from agent.wiring.places import Places

MOST_FILES = 200
DAY = 24 * 3600
UNCLAIMED_SECONDS = 600  # a run is stored only after its uploads
UNFIT = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    role: str | None = None


def folder_of(places: Places, run_id: str) -> Path:
    return places.storage / "uploads" / run_id


def save(folder: Path, uploads: Sequence[Upload]) -> list[InputFile]:
    """Blocking."""
    saved, redact = [], Redactor()
    for upload in uploads:
        parts = upload.name.split("/")
        if UNFIT.search(upload.name) or len(upload.name.encode()) > 255 or {"", ".", ".."} & {*parts}:
            raise InputError(f"{upload.name[:100]!r} cannot name a file. Use a plain name, such as data/sales.csv.")
        if upload.role is not None and not re.fullmatch(r"[\w-]{1,64}", upload.role):
            raise InputError(f"The role of {upload.name} may hold only letters, digits, '_' and '-'.")
        if redact.finds(upload.content.decode("latin-1")):  # the store would keep no copy for a worker
            raise InputError(f"{upload.name} holds one of this server's keys, which are never stored. Take it out.")
        path = folder.joinpath(*parts)
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with path.open("xb") as file:
                file.write(upload.content)
        except (FileExistsError, NotADirectoryError):
            raise InputError(f"The name {upload.name} clashes with another file's. Give each its own.") from None
        except OSError as error:
            raise StoreError(f"The server cannot save {upload.name}: {error.strerror}.") from None
        saved.append(InputFile(upload.name, str(path), file_hash(path), upload.role))
    return saved


async def drop_old(places: Places, store: Store, days: int) -> None:
    """Remove the uploads of runs that were deleted, and old ones that no run is reading."""
    run_ids = set(await store.run_ids())
    for folder in folder_of(places, "").glob("*"):
        with suppress(OSError, InputError):
            age, exists = time.time() - folder.stat().st_mtime, folder.name in run_ids
            if age > max(days * DAY * exists, UNCLAIMED_SECONDS) and not (
                exists and await store.is_driven(folder.name)
            ):
                shutil.rmtree(folder)


def drop_old_copies(places: Places) -> None:
    """A driver that lacks an input writes the store's copy into the cache, afresh each time that it starts."""
    for folder in (places.cache / "inputs").glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > DAY:
                shutil.rmtree(folder)
