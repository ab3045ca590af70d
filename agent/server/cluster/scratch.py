"""A worker gives each turn at a run a new folder, so nothing that an earlier turn left passes for the run's."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agent.engine.threads import in_thread

PREFIX = "turn-"
YOUNG_SECONDS = 60  # its maker may not have locked it yet


@asynccontextmanager
async def scratch_in(parent: Path, run_id: str) -> AsyncIterator[Path]:
    """It is locked while in use, since workers may share a home."""
    parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{run_id}-", dir=parent))
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield folder
    finally:
        os.close(descriptor)
        await in_thread(shutil.rmtree, folder, ignore_errors=True)
        await in_thread(_remove_abandoned, parent)


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime < YOUNG_SECONDS:
                continue
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
            finally:
                os.close(descriptor)
