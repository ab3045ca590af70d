"""The locks of the file store. The kernel releases them when a process dies, and no wait for one blocks the loop."""

import asyncio
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.engine.files import write_atomically
from agent.errors import RunBusyError

DRIVER_LOCK = "driver.lock"
LONGEST_PAUSE = 0.05  # between tries at a lock
GLANCE_SECONDS = 0.2  # `has_driver` in another process holds the driver's lock for an instant


@contextmanager
def opened(path: Path, mode: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, mode, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_still(descriptor: int, path: Path) -> bool:
    """A lock on a file that has been replaced keeps nobody out."""
    return os.path.samestat(os.fstat(descriptor), path.stat())


def try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def wait_for_lock(descriptor: int, mode: int, seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, 0.001
    while not try_lock(descriptor, mode):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE)
    return True


async def lock_as_driver(folder: Path) -> int:
    """A descriptor that holds the run in this folder."""
    path = folder / DRIVER_LOCK
    for _ in range(3):
        with opened(path, os.O_RDWR | os.O_CREAT) as descriptor:
            if not await wait_for_lock(descriptor, fcntl.LOCK_EX, GLANCE_SECONDS):
                break
            if not is_still(descriptor, path):
                continue
            if os.fstat(descriptor).st_nlink <= 1:
                return os.dup(descriptor)
            write_atomically(path, b"")  # it is also the lock of a copy that was made of hard links
    raise RunBusyError(f"Run {folder.name} is already running in another process. Wait for it, or stop it first.")


def has_driver(folder: Path) -> bool:
    with suppress(OSError), opened(folder / DRIVER_LOCK) as descriptor:
        return not try_lock(descriptor, fcntl.LOCK_SH)
    return False
