"""Brings files back from the store, which keeps what a run was given and what it wrote."""

from collections.abc import Mapping
from pathlib import Path

from agent.engine.files import InputFile, file_hash, write_atomically
from agent.engine.storage import Store
from agent.engine.threads import in_thread

Versions = Mapping[str, str | None]  # a hash for each file's name. None: the file was deleted.


async def put_back(store: Store, run_id: str, folder: Path, files: Versions) -> list[str]:
    """Make those files in the folder what they were. Returns the names of which the run kept no copy."""
    lost = []
    for name, digest in files.items():
        path = folder / name
        if digest is None:
            path.unlink(missing_ok=True)
            continue
        content = await store.get_blob(run_id, digest)
        if content is None:
            lost.append(name)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    return lost


async def share(store: Store, earlier: str, run_id: str, digest: str) -> bool:
    """Let a run have the copy that an earlier run kept. False if there is none."""
    content = await store.get_blob(earlier, digest)
    if content is None:
        return False
    await store.put_blob(run_id, content)
    return True


def hash_if_there(path: Path) -> str | None:
    return file_hash(path) if path.is_file() else None


async def is_unchanged(given: InputFile) -> bool:
    return await in_thread(hash_if_there, Path(given.path)) == given.sha256
