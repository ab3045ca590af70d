"""Contents in the file store. A run's `blobs/SHA256` is a hard link, so runs share one copy.

The shared folder only says where a copy can be found: each run's own link keeps the content alive. So no put, delete
or kill can take a content from a run that has it, and none of this needs a lock.
"""

import os
from contextlib import suppress
from pathlib import Path

from agent.engine.files import sync_folder, write_atomically

BLOBS = "blobs"


def put(own: Path, shared: Path, content: bytes) -> None:
    if _holds(own, content):
        return
    if not own.parent.exists():
        own.parent.mkdir(exist_ok=True)
        sync_folder(own.parent.parent)
    if _holds(shared, content) and _link(shared, own):
        return
    write_atomically(own, content)
    with suppress(OSError):  # where there are no hard links, each run keeps its own copy
        _share(own, shared, content)


def _share(own: Path, shared: Path, content: bytes) -> None:
    shared.parent.mkdir(exist_ok=True, mode=0o700)
    try:
        os.link(own, shared)
    except FileExistsError:  # another run was quicker, or that copy is damaged, or can take no more links
        if not (_holds(shared, content) and _link(shared, own)):
            shared.unlink()
            os.link(own, shared)


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.read_bytes() == content
    except FileNotFoundError:
        return False


def _link(shared: Path, own: Path) -> bool:
    draft = own.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        os.link(shared, draft)
        draft.replace(own)
    except OSError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(own.parent)
    return True


def drop_unused(shared: Path, runs: Path) -> None:
    """Counting links would not do: a backup may add some, and a copied home has none."""
    unused = _names(shared)
    for run_id in _names(runs):
        if not unused:
            return
        unused -= _names(f"{runs}/{run_id}/{BLOBS}")
    for digest in unused:
        (shared / digest).unlink(missing_ok=True)


def _names(folder: Path | str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()
