"""Calls a function in a child process with limits on processor time and memory, and with no key in its environment.

It is for our own code on data that could make it run away. It is no sandbox for other people's code.
"""

import atexit
import marshal
import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.engine.threads import in_thread
from agent.errors import JourneymanError, UnavailableError

INHERITED = ("LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")


class TooCostlyError(JourneymanError):
    """The call was stopped at a limit. The message says which, as "more than ..."."""


class _Child:
    def __init__(self) -> None:
        paths = [str(Path(__file__).parents[2]), *filter(os.path.isabs, sys.path)]
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "agent.engine.confined_child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment | {"PYTHONPATH": os.pathsep.join(paths)},
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        except OSError as error:
            raise UnavailableError(f"Cannot start a child process: {error}.") from error

    def exchange(self, job: tuple[Any, ...]) -> tuple[str, Any]:
        """Blocking. How the job ended, and with what."""
        assert self.process.stdin and self.process.stdout
        try:
            marshal.dump(job, self.process.stdin)
            self.process.stdin.flush()
            ending, value = marshal.load(self.process.stdout)
        except (OSError, EOFError, ValueError):
            self.close()
            return "time" if self.process.returncode == -signal.SIGPROF else "died", self.process.returncode
        return ending, value

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            assert pipe is not None
            with suppress(OSError):
                pipe.close()


_idle: deque[_Child] = deque()  # one is kept, because starting a process costs far more than most calls


def pack(*arguments: Any) -> bytes:
    """Arguments for `call_confined`. They must be plain data."""
    return marshal.dumps(arguments)


async def call_confined(function: Callable[..., Any], arguments: bytes, *, seconds: float, megabytes: int) -> Any:
    """The result of a module-level function. Calls at the same time each get a process, and cancelling ends it."""
    child = _take()
    job = (function.__module__, function.__name__, arguments, seconds, megabytes)
    try:
        ending, value = await in_thread(child.exchange, job)
    except BaseException:
        child.process.kill()  # the thread then sees the pipe close, and cleans up
        raise
    if ending == "returned" and not _idle:
        _idle.append(child)
    else:
        child.close()
    match ending:
        case "returned":
            return value
        case "time":
            raise TooCostlyError(f"more than {seconds:.3g} s of processor time")
        case "memory":
            raise TooCostlyError(f"more than {megabytes:,} MB of memory")
        case "died":
            raise JourneymanError(f"The child process for {function.__name__} ended with status {value}.")
    raise JourneymanError(f"The child process for {function.__name__} failed: {value}")


def _take() -> _Child:
    with suppress(IndexError):
        child = _idle.pop()
        if child.process.poll() is None:
            return child
        child.close()
    return _Child()


@atexit.register
def _close_idle() -> None:
    while _idle:
        _idle.pop().close()


os.register_at_fork(after_in_child=_idle.clear)
