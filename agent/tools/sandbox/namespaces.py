"""Gives a program a loopback, unix sockets and shared memory of its own, in namespaces that any user may make.

The supervisor's child makes them, and the supervisor maps its ids: only a process outside them can map more than one.
Each step is answered on a socket between the two, so that a system that refuses one gets the plainer sandbox.
"""

import contextlib
import fcntl
import os
import socket
import struct

from . import traffic, view
from .job import SandboxJob
from .linux import call

NEW_MOUNTS, NEW_IPC, NEW_USERS, NEW_NETWORK = 0x00020000, 0x08000000, 0x10000000, 0x40000000
SET_INTERFACE_FLAGS, UP = 0x8914, 1
DONE, FAILED = b"+", b"-"
MOST_DESCRIPTORS = 8


def enter(job: SandboxJob, to_parent: socket.socket) -> bool:
    """In the child. If this returns False, the parent has the reason and the process is of no further use."""
    try:
        call("unshare", NEW_USERS | NEW_NETWORK | NEW_MOUNTS | NEW_IPC)
        to_parent.sendall(DONE)
        if to_parent.recv(1) != DONE:
            return False
        _start_loopback()
        view.enter(job)
        socket.send_fds(to_parent, [DONE], traffic.open_sources())
    except OSError as error:
        to_parent.sendall(FAILED + str(error).encode(errors="replace"))
        return False
    return True


def admit(child: int, from_child: socket.socket) -> traffic.Traffic:
    """The parent's side of `enter`. Raises OSError with the reason if the system refused any of it."""
    _wait_for(from_child)
    _write(f"/proc/{child}/setgroups", "deny")
    _map_ids(child, "uid_map", os.geteuid())
    _map_ids(child, "gid_map", os.getegid())
    from_child.sendall(DONE)
    return traffic.Traffic(_wait_for(from_child))


def _wait_for(from_child: socket.socket) -> list[int]:
    word, descriptors, _, _ = socket.recv_fds(from_child, 1, MOST_DESCRIPTORS)
    if word != DONE:
        raise OSError(from_child.recv(200).decode(errors="replace") or "the process that made them was ended")
    return descriptors


def _map_ids(child: int, name: str, own_id: int) -> None:
    """No id changes. Root may keep them all, and so still opens others' files. A user keeps only their own."""
    with open(f"/proc/self/{name}") as file:
        ranges = [line.split() for line in file]
    with contextlib.suppress(PermissionError):
        _write(f"/proc/{child}/{name}", "".join(f"{first} {first} {count}\n" for first, _, count in ranges))
        return
    _write(f"/proc/{child}/{name}", f"{own_id} {own_id} 1\n")


def _write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())


def _start_loopback() -> None:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
