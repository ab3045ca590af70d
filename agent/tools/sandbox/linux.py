"""Linux calls that Python does not wrap, and the family of processes as /proc shows it."""

import contextlib
import ctypes
import functools
import os
import struct

PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION = 0x20080522
CAP_DAC_OVERRIDE = 1 << 1


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Call the C library, raising OSError on failure."""
    widened = (ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)
    result: int = getattr(_libc(), function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def adopt_orphans() -> None:
    call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def drop_privileges() -> None:
    """Root keeps one power, to open files that others own (as in a container); Landlock still decides which."""
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header, held = struct.pack("Ii", CAPABILITY_VERSION, 0), ctypes.create_string_buffer(24)
    call("capget", header, held)
    kept = struct.unpack("6I", held.raw)[0] & CAP_DAC_OVERRIDE
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def descendants() -> dict[int, int]:
    """Every process below this one, with its resident bytes."""
    children: dict[int, dict[int, int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), {})[int(name)] = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    family: dict[int, int] = {}
    parents = [os.getpid()]
    while parents:
        found = children.pop(parents.pop(), {})
        family |= found
        parents += found
    return family


def use_more_than(family: dict[int, int], limit: int) -> bool:
    """Resident sizes are cheap to read but count shared pages many times, so an excess is checked with exact shares."""
    return sum(family.values()) > limit and sum(_share(pid, size) for pid, size in family.items()) > limit


def _share(pid: int, resident: int) -> int:
    try:
        with open(f"/proc/{pid}/smaps_rollup", "rb") as file:
            return sum(int(line.split()[1]) * 1024 for line in file if line.startswith(b"Pss:"))
    except ProcessLookupError:
        return 0
    except OSError:
        return resident
