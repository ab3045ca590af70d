"""Runs a parser in a child process, with limits on its time and memory.

A file's size says little about what parsing it costs, and a native parser that runs out of memory ends its whole
process. One child is kept between jobs, so a folder of ordinary files pays for a single start.
"""

import atexit
import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.documents.reader_child import LARGEST_REPLY, ReaderJob, ReaderReply
from agent.errors import InputError

BASE_MEMORY = 850 * 2**20
MEMORY_PER_BYTE = 40  # of the file
MOST_MEMORY = 8 * 2**30
SECONDS_PER_MB = 30
MOST_SECONDS = 4 * 3600
LARGEST_KEPT = 250 * 2**20  # a child that still holds more after a job is not used again
WATCH_SECONDS = 0.025
MOST_REMEMBERED = 4096
INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "TMPDIR", "PYTHONDONTWRITEBYTECODE")
START = "import sys; sys.path[:] = sys.argv[1:]; from agent.documents.reader_child import main; main()"


class UnreadableError(InputError):
    """The parser met a limit, or crashed. The message goes on from "FILE cannot be read: "."""


@dataclass(frozen=True, slots=True)
class ReaderLimits:
    seconds: int  # of processor time, so that a busy machine refuses no more than an idle one
    memory: int

    @classmethod
    def for_size(cls, size: int, base_seconds: int) -> "ReaderLimits":
        seconds = min(base_seconds + SECONDS_PER_MB * size // 2**20, MOST_SECONDS)
        return cls(seconds, min(BASE_MEMORY + MEMORY_PER_BYTE * size, MOST_MEMORY))


def run_bounded(
    function: Callable[..., Any], *arguments: Any, limits: ReaderLimits, advice: str, subject: Hashable | None = None
) -> Any:
    """Blocking. `function` is at the top of its module, and takes and returns JSON values. Paths must be absolute.

    Its InputError or OSError is raised here. `advice` says what to do about a file that is too large. A `subject`
    names the content, so that what was too large once is refused at once from then on.
    """
    key = (function, subject, limits)
    if subject is not None and (known := _too_large.get(key)):
        raise UnreadableError(known)
    job = ReaderJob(
        module=function.__module__,
        function=function.__name__,
        arguments=arguments,
        seconds=limits.seconds,
        memory=limits.memory,
    )
    reply = _ask(job)
    if "value" in reply:
        return reply["value"]
    if "refused" in reply:
        raise InputError(reply["refused"])
    if "failed" in reply:
        raise OSError(reply["failed"])
    if "crashed" in reply:
        raise UnreadableError(f"its reader failed ({reply['crashed']}). If the file is damaged, save it again.")
    cause = {
        "time": f"reading it takes over {limits.seconds:,} seconds",
        "memory": f"reading it needs over {limits.memory >> 20:,} MB of memory",
        "output": f"it holds over {LARGEST_REPLY >> 20} MB of text",
    }[reply["exceeded"]]
    if len(_too_large) >= MOST_REMEMBERED:
        _too_large.clear()
    _too_large[key] = message = f"it is too large: {cause}, which is the limit. {advice}"
    raise UnreadableError(message)


class _Child:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}", "-c", START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # Ctrl-C reaches Journeyman alone
        )

    def ask(self, job: ReaderJob) -> ReaderReply:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(job).encode() + b"\n")
            self.process.stdin.flush()
        with selectors.DefaultSelector() as replies:
            replies.register(self.process.stdout, selectors.EVENT_READ)
            while not replies.select(WATCH_SECONDS):
                if self.resident() > job["memory"]:
                    return {"exceeded": "memory"}
        if (line := self.process.stdout.readline()).endswith(b"\n"):
            reply: ReaderReply = json.loads(line.decode(errors="surrogatepass"))
            return reply
        code = self.process.wait()
        if code == -signal.SIGXCPU:
            return {"exceeded": "time"}
        if code == -signal.SIGABRT:  # how Rust and C++ end when an allocation is refused
            return {"exceeded": "memory"}
        return {"crashed": str(signal.strsignal(-code)) if code < 0 else f"exit status {code}"}

    def resident(self) -> int:
        """The memory in use, or 0 on a system that does not tell."""
        try:
            return int(Path(f"/proc/{self.process.pid}/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        except OSError:
            return 0

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(BrokenPipeError), self.process:
            pass  # leaving the block closes the pipes and waits


def _ask(job: ReaderJob) -> ReaderReply:
    child = _take_child()
    reply: ReaderReply = {}
    try:
        reply = child.ask(job)
    finally:
        is_sound = "value" in reply or "refused" in reply
        if is_sound and child.resident() < LARGEST_KEPT:
            _keep(child)
        else:
            child.close()
    return reply


def _take_child() -> _Child:
    """The idle child, or a new one: a job never waits for another."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves memory, which counts towards the limit
    with _lock:
        idle = _idle.pop(os.getpid(), None)
    if idle and idle.environment == environment and idle.process.poll() is None:
        return idle
    if idle:
        idle.close()
    return _Child(environment)


def _keep(child: _Child) -> None:
    with _lock:
        kept = _idle.setdefault(os.getpid(), child)
    if kept is not child:
        child.close()


@atexit.register
def _close_idle() -> None:
    if idle := _idle.pop(os.getpid(), None):
        idle.close()


_lock = threading.Lock()
_idle: dict[int, _Child] = {}  # by the parent's id, so that a fork does not share its pipes
_too_large: dict[Hashable, str] = {}
