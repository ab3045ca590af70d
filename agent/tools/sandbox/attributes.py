"""Changes files' modes and times on behalf of a sandboxed program, inside its folders only.

Landlock does not cover these calls and a seccomp filter cannot see paths, yet `chmod +x`, `touch`, git and
`shutil.copy` need them. So the filter hands them to the supervisor, which opens the file once and then both checks
and changes that open file: nothing that the program does meanwhile can swap it.
"""

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
from collections.abc import Callable, Sequence

from . import seccomp
from .linux import call

RECEIVE, SEND = 0xC0502100, 0xC0182101
REQUEST, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
CURRENT_FOLDER, NO_FOLLOW = -100, 0x100
LONGEST_PATH, TWO_TIMES = 4096, 32


def serve(listener: int, folders: Sequence[str], note_refusal: Callable[[], None]) -> None:
    """Answer one waiting call. One for a socket is here only to be noted, and is always refused."""
    with contextlib.suppress(FileNotFoundError):  # the caller was interrupted or has ended
        request = bytearray(REQUEST.size)
        fcntl.ioctl(listener, RECEIVE, request)
        ticket, pid, _, number, _, _, *arguments = REQUEST.unpack(request)
        name = next(name for name, known in seccomp.numbers().items() if known == number)
        try:
            if name == "socket":
                note_refusal()
                raise PermissionError(errno.EPERM, "no network")
            _perform(name, pid, arguments, folders)
            failure = 0
        except (OSError, OverflowError) as error:
            failure = getattr(error, "errno", None) or errno.EFAULT
        fcntl.ioctl(listener, SEND, bytearray(RESPONSE.pack(ticket, 0, -failure, 0)))


def _perform(name: str, pid: int, arguments: list[int], folders: Sequence[str]) -> None:
    if name == "chmod":
        arguments = [CURRENT_FOLDER, *arguments]
    elif name == "fchmod":
        arguments = [arguments[0], 0, *arguments[1:]]
    base, path_address, value, flags = ctypes.c_int(arguments[0]).value, *arguments[1:4]
    path = f"/proc/{pid}/cwd" if base == CURRENT_FOLDER else f"/proc/{pid}/fd/{base}"
    if path_address:
        given = os.fsdecode(_peek(pid, path_address, LONGEST_PATH).partition(b"\0")[0])
        path = os.path.join(path, given.replace("/proc/self/", f"/proc/{pid}/", 1))
    follow = not (name == "utimensat" and flags & NO_FOLLOW)
    target = os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
    try:
        opened = f"/proc/self/fd/{target}"
        if not any(f"{os.readlink(opened)}/".startswith(f"{folder}/") for folder in folders):
            raise PermissionError(errno.EPERM, "outside the sandbox")
        if name == "utimensat":
            times = _peek(pid, value, TWO_TIMES).ljust(TWO_TIMES, b"\0") if value else None
            call("utimensat", CURRENT_FOLDER, opened.encode(), times, 0)
        else:
            os.chmod(opened, value & 0o777)
    finally:
        os.close(target)


def _peek(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)
