"""Telling that a file or folder has not changed, without reading it."""

import os
import time

TICK_NS = 50_000_000  # more than the step of the kernel's clock for files
COARSE_TICK_NS = 2_000_000_000  # on a file system that keeps whole seconds


def stamp_of(path: str) -> str | None:
    """Text that differs after any later change. None just after a change, since another could get the same time."""
    found = os.stat(path)
    tick = TICK_NS if found.st_ctime_ns % 10**9 else COARSE_TICK_NS
    if abs(time.time_ns() - found.st_ctime_ns) < tick:
        return None
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
