"""The files of a program in namespaces: a new root that holds only what it was granted, each at its usual path.

Before its version 9, Landlock does not stop a connection to a unix socket. Here the host's sockets have no path.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator

from .job import SandboxJob
from .linux import call

SHARED_MEMORY = "/dev/shm"
SHARED_MEMORY_SHARE = 4  # it holds a quarter of the memory limit, which counts only the part that is mapped
OLD_ROOT = "/.host"
# Landlock still decides what can be read in these. Debian reaches many programs and libraries through the last.
ALWAYS_SHOWN = ("/proc", os.devnull, "/etc/alternatives")
DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}
NO_SETUID, NO_DEVICES, BIND, RECURSIVE, PRIVATE = 2, 4, 1 << 12, 1 << 14, 1 << 18
DETACH = 2
PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}


def enter(job: SandboxJob) -> None:
    """The process must have a mount namespace of its own.

    All that the new root needs is made before anything of the host's is mounted in it, so none of it lands there.
    """
    shown = _outermost(filter(os.path.exists, [*ALWAYS_SHOWN, *job["readable"], *job["writable"]]))
    are_folders = {path: os.path.isdir(path) for path in shown}
    links = _links_on_the_way([*job["spellings"], *_linked_programs(job["env"].get("PATH", ""))])

    root = job["scratch"]  # any folder would do, as the new root moves off it
    _mount("none", "/", RECURSIVE | PRIVATE)
    _mount_memory(root, "mode=755")
    os.makedirs(root + SHARED_MEMORY)
    _mount_memory(root + SHARED_MEMORY, f"mode=1777,size={job['memory_bytes'] // SHARED_MEMORY_SHARE}")
    for path, is_folder in are_folders.items():
        os.makedirs(root + (path if is_folder else os.path.dirname(path)), exist_ok=True)
        if not is_folder:
            os.mknod(root + path)
    for path, target in (links | DEVICE_LINKS).items():
        os.makedirs(root + os.path.dirname(path), exist_ok=True)
        os.symlink(target, root + path)
    if job["stands_for"]:
        _stand_in(job["folder"], root + job["stands_for"])

    os.mkdir(root + OLD_ROOT)
    call("syscall", PIVOT_ROOT[os.uname().machine], os.fsencode(root), os.fsencode(root + OLD_ROOT))
    os.chdir("/")
    for path in shown:
        _mount(OLD_ROOT + path, path, BIND | RECURSIVE)
    call("umount2", OLD_ROOT.encode(), DETACH)
    os.rmdir(OLD_ROOT)


def _outermost(paths: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(set(paths)):
        if not any(path.startswith(f"{folder}/") for folder in kept):
            kept.append(path)
    return kept


def _linked_programs(search_path: str) -> Iterator[str]:
    """The folders on the PATH, and the links in them, such as those with which a version manager picks a program."""
    for folder in dict.fromkeys(filter(os.path.isabs, search_path.split(os.pathsep))):
        yield folder
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            yield from (entry.path for entry in entries if entry.is_symlink())


def _links_on_the_way(paths: Iterable[str]) -> dict[str, str]:
    """Each link that is followed to reach these paths: where it really is, and what it says."""
    links: dict[str, str] = {}
    real_folders: dict[str, str] = {}
    pending = list(paths)
    while pending:
        folder, name = os.path.split(pending.pop())
        if folder not in real_folders:
            real_folders[folder] = os.path.realpath(folder)
            pending.append(folder)
        path = os.path.join(real_folders[folder], name)
        if path not in links and os.path.islink(path):
            links[path] = os.readlink(path)
            pending.append(os.path.join(real_folders[folder], links[path]))
    return links


def _stand_in(copy: str, original: str) -> None:
    """Link what the copy holds into the original's place, around the mount points there.

    An editable install looks for the original's files before it can be turned towards the copy.
    """
    os.makedirs(original, exist_ok=True)
    for name in os.listdir(copy):
        source, place = os.path.join(copy, name), os.path.join(original, name)
        if not os.path.lexists(place):
            os.symlink(source, place)
        elif os.path.isdir(source) and _holds_mount_points(place):
            _stand_in(source, place)


def _holds_mount_points(path: str) -> bool:
    """A mount point itself is empty. A link could lead to the host's files, until the root has changed."""
    return not os.path.islink(path) and os.path.isdir(path) and bool(os.listdir(path))


def _mount_memory(target: str, options: str) -> None:
    call("mount", b"tmpfs", os.fsencode(target), b"tmpfs", NO_SETUID | NO_DEVICES, options.encode())


def _mount(source: str, target: str, flags: int) -> None:
    call("mount", os.fsencode(source), os.fsencode(target), None, flags, None)
