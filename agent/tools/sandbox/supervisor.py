"""The process between Journeyman and a sandboxed program. It starts the program, watches it, and ends all of it.

It is a process of its own so that it can still do this after Journeyman has been killed. It and the modules that it
imports use the standard library only, and import each other relatively (see `process.START`).
"""

import contextlib
import json
import os
import resource
import select
import shutil
import signal
import socket
import sys
import time
from typing import TYPE_CHECKING, NoReturn

from .job import SandboxJob

LINUX = sys.platform == "linux"
if LINUX:
    from . import attributes, landlock, linux, seccomp
if TYPE_CHECKING:
    from .traffic import Traffic

LARGEST_FILE = 4 * 2**30
MOST_PROCESSES = 256
WATCH_SECONDS = 0.1
RESTING_WATCH_SECONDS = 2.0
WORK, REST = b"w", b"r"  # what Journeyman says on the line when a request to a warm program starts and ends
CANNOT_START = 127  # as in a shell
REFUSED_SOCKET = b'{"refused": "socket"}\n'


class Refusals:
    """Adds a line to a file for each refused socket. Several with no other line between them count as one."""

    def __init__(self, path: str | None) -> None:
        self.file = os.open(path or os.devnull, os.O_WRONLY | os.O_APPEND)
        self.end = -1

    def note(self) -> None:
        with contextlib.suppress(OSError):  # a full disk
            if os.fstat(self.file).st_size != self.end:
                os.write(self.file, REFUSED_SOCKET)
                self.end = os.lseek(self.file, 0, os.SEEK_CUR)


def main(descriptor: str) -> None:
    line = socket.socket(fileno=int(descriptor))
    line.set_inheritable(False)
    request = line.makefile("rb").readline()
    if not request.endswith(b"\n"):
        return
    job: SandboxJob = json.loads(request)
    if LINUX:
        linux.adopt_orphans()
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)

    refusals = Refusals(job["refusals"])  # opened first, as the program could put something else under its name
    child, from_child = start(job)
    traffic, network = None, None
    try:
        if job["namespaces"]:
            from . import namespaces  # here, so that other programs start no slower

            try:
                traffic = namespaces.admit(child, from_child)
            except OSError as error:
                network = {"refusal": str(error)}
                end_all(child)
                job["namespaces"] = False
                child, from_child = start(job)
        listeners = socket.recv_fds(from_child, 1, 1)[1]
        exit_code, exceeded = watch(job, child, line, signals, listeners, refusals, traffic)
    finally:
        end_all(child)
    with contextlib.suppress(OSError):
        line.sendall(json.dumps([exit_code, exceeded, traffic.unreached() if traffic else network]).encode())
    # Always: a Journeyman that is dying still looks alive from here, and will not tidy up.
    shutil.rmtree(job["scratch"], ignore_errors=True)


def start(job: SandboxJob) -> tuple[int, socket.socket]:
    """Returns the program's process id, and a socket that joins it to this process until it is running."""
    from_child, to_parent = socket.socketpair()
    child = os.fork()
    if child == 0:
        from_child.close()
        become_program(job, to_parent)
    to_parent.close()
    if job["confine"]:  # held open, or the kernel may remake this folder and Landlock would not know the new one
        os.open(f"/proc/{child}", os.O_RDONLY)
    return child, from_child


def become_program(job: SandboxJob, to_parent: socket.socket) -> NoReturn:
    try:
        os.setpgid(0, 0)
        writable = [*job["writable"], os.devnull]
        if job["namespaces"]:
            from . import namespaces, view

            if not namespaces.enter(job, to_parent):
                os._exit(CANNOT_START)
            writable.append(view.SHARED_MEMORY)
        os.chdir(job["folder"])
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and programs would inherit that
            signal.signal(number, signal.SIG_DFL)
        if job["confine"]:
            linux.drop_privileges()
            # Not all of /proc, where other programs' command lines may hold keys.
            landlock.restrict([*job["readable"], "/proc/self"], writable)
            listener = seccomp.install(reports_sockets=bool(job["refusals"]), in_namespaces=job["namespaces"])
            if listener is not None:
                socket.send_fds(to_parent, [b"."], [listener])
        lower_limit(resource.RLIMIT_CORE, 0)
        lower_limit(resource.RLIMIT_FSIZE, LARGEST_FILE)
        if LINUX:
            lower_limit(resource.RLIMIT_DATA, job["memory_bytes"])
        os.execvpe(job["argv"][0], job["argv"], job["env"])
    except Exception as error:
        print(f"Cannot start {job['argv'][0]}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(CANNOT_START)


def lower_limit(kind: int, value: int) -> None:
    current = resource.getrlimit(kind)[1]
    value = value if current == resource.RLIM_INFINITY else min(value, current)
    resource.setrlimit(kind, (value, value))


def watch(
    job: SandboxJob,
    child: int,
    line: socket.socket,
    signals: int,
    listeners: list[int],
    refusals: Refusals,
    traffic: "Traffic | None",
) -> tuple[int, str | None]:
    """Wait until the program ends or must be ended. Returns its exit code and the limit that it exceeded."""
    parent, killed = os.getppid(), -signal.SIGKILL
    deadline = time.monotonic() + job["seconds"]
    counted_at, pause = time.monotonic(), WATCH_SECONDS
    poller = select.poll()
    for source in (line.fileno(), signals, *listeners):
        poller.register(source, select.POLLIN)
    while True:
        for source, event in poller.poll(WATCH_SECONDS * 1000):
            if source == signals and set(os.read(signals, 4096)) != {signal.SIGCHLD}:
                return killed, None
            if source == line.fileno():
                word = last_word(line)
                if not word:
                    return killed, None
                deadline = time.monotonic() + (job["seconds"] if word == WORK else job["idle_seconds"])
                pause = WATCH_SECONDS if word == WORK else RESTING_WATCH_SECONDS
            if source in listeners and event & select.POLLIN:
                attributes.serve(source, job["writable"], refusals.note)
        if traffic:
            traffic.collect()
        if (exit_code := reap(child)) is not None:
            return exit_code, None
        if os.getppid() != parent:  # a fork of Journeyman may still hold the line open
            return killed, None
        if time.monotonic() > deadline:
            return killed, "time"
        if LINUX and time.monotonic() > counted_at + pause:
            family = linux.descendants()
            if len(family) > MOST_PROCESSES:
                print(f"Stopped: more than {MOST_PROCESSES} processes at once.", file=sys.stderr)
                return killed, None
            if linux.use_more_than(family, job["memory_bytes"]):
                return killed, "memory"
            counted_at = time.monotonic()


def last_word(line: socket.socket) -> bytes:
    """Empty when Journeyman has hung up."""
    try:
        return line.recv(4096)[-1:]
    except OSError:
        return b""


def reap(child: int) -> int | None:
    """Collect the processes that have ended. Returns the exit code of `child` if it is among them."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return None
        if pid == child:
            return os.waitstatus_to_exitcode(status)


def end_all(child: int) -> None:
    """On Linux every orphan becomes our child, so having no children left means that nothing is left."""
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            survivors = linux.descendants() if LINUX else [child]
            for pid in survivors:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
