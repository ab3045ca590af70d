"""Keeps a sandboxed Python process between requests, so that each does not pay for starting one.

A process serves one request at a time, so requests that overlap get a process each. Its supervisor enforces the limits
of each request, and ends it when it has been idle or Journeyman is gone. Nothing here belongs to an event loop.
"""

import asyncio
import atexit
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from agent.tools.sandbox import policy, process
from agent.tools.sandbox.process import Completed, SandboxLimits

WORK, REST = b"w", b"r"  # as the supervisor knows them
GREETING_SECONDS = 2.0  # a process that has rested and does not take up a request by then is replaced
STDERR_BYTES = 4096


@dataclass(frozen=True, slots=True)
class WarmProgram:
    script: Path  # defines `answer(request)`, which takes and gives JSON, and must let no request see another
    readable: tuple[Path, ...]  # all that any request may read
    limits: SandboxLimits  # of each request
    confined: bool


async def ask(program: WarmProgram, request: object, readable: Sequence[Path] = ()) -> Completed:
    """The answer is in `stdout`. When this fails or is cancelled, the process is gone.

    On Linux the request can read only those of the program's files that are in `readable`.
    """
    message = json.dumps([list(map(os.path.realpath, readable)), request], default=str).encode() + b"\n"
    # Landlock knows a folder by its inode, so one that was deleted and made again needs a new process.
    key = (program, *(path.stat().st_ino if path.exists() else None for path in program.readable))
    async with process.slot():
        while True:
            worker = _idle.take(key) or _Worker(program, key)
            answer = b""
            try:
                answer = await worker.exchange(message)
            finally:
                if worker.has_answered:
                    worker.rest()
                else:
                    worker.hang_up()
                    await asyncio.shield(asyncio.wrap_future(worker.ended))
            if worker.has_answered:
                return Completed(0, answer, b"")
            if worker.has_begun or not worker.has_rested:
                return process.completed(*worker.ended.result(), answer, worker.stderr, program.limits.output_bytes)


class _Worker:
    def __init__(self, program: WarmProgram, key: object) -> None:
        self.key, self._limits = key, program.limits
        self.has_rested = self.has_begun = self.has_answered = False
        self.usable_until = 0.0
        self.stderr = b""  # the end of what the last request printed, once the process has ended
        self.ended: Future[tuple[bytes, int]] = Future()  # the supervisor's verdict and its exit code
        self.ended.set_running_or_notify_cancel()
        with contextlib.ExitStack() as held:
            scratch = Path(tempfile.mkdtemp(prefix="journeyman-"))
            held.callback(shutil.rmtree, scratch, ignore_errors=True)
            self._errors, self._errors_from = held.enter_context(tempfile.TemporaryFile()), 0
            self._start(program, scratch)
            threading.Thread(target=self._tidy_up, args=(held.pop_all(),), daemon=True).start()

    def _start(self, program: WarmProgram, scratch: Path) -> None:
        always = [*policy.system_paths(), os.path.realpath(program.script)] if program.confined else []
        argv = [*process.python_running("warm_child", "-P"), str(program.script), str(self._limits.memory_bytes)]
        readable = [program.script, *program.readable]
        job = process.job_for([*argv, *always], [scratch, scratch], readable, self._limits, confined=program.confined)
        self._line, far_line = socket.socketpair()
        self._talk, far_talk = socket.socketpair()
        self._talk.setblocking(False)
        with far_line, far_talk:
            self._supervisor = subprocess.Popen(
                process.supervisor_command(far_line),
                stdin=far_talk.fileno(),
                stdout=far_talk.fileno(),
                stderr=self._errors,
                env=process.supervisor_environment(),
                pass_fds=[far_line.fileno()],
                start_new_session=True,
            )
        self._say(json.dumps(job).encode() + b"\n")

    async def exchange(self, message: bytes) -> bytes:
        """The process sends an empty line when it takes up a request, and then its answer on one line."""
        loop, answer = asyncio.get_running_loop(), bytearray()
        self.has_begun = self.has_answered = False
        with contextlib.suppress(OSError, ValueError):  # it has ended, or a time is up
            self._errors_from = os.fstat(self._errors.fileno()).st_size
            if self.has_rested:
                self._say(WORK)
            # The supervisor keeps the time. This is in case the supervisor itself has been stopped.
            async with asyncio.timeout(self._limits.seconds + 10 * GREETING_SECONDS):
                async with asyncio.timeout(GREETING_SECONDS if self.has_rested else None):
                    await loop.sock_sendall(self._talk, message)
                    self.has_begun = bool(await loop.sock_recv(self._talk, 1))
                while len(answer) <= self._limits.output_bytes and not self.has_answered:
                    if not (chunk := await loop.sock_recv(self._talk, 2**18)):
                        break
                    answer += chunk
                    self.has_answered = answer.endswith(b"\n") and len(answer) <= self._limits.output_bytes
        return bytes(answer)

    def rest(self) -> None:
        self.has_rested = True
        self.usable_until = time.monotonic() + 0.9 * self._limits.idle_seconds  # well before the supervisor ends it
        self._say(REST)
        _idle.add(self)

    def hang_up(self) -> None:
        """For whoever holds the worker. It is of no use afterwards."""
        self._talk.close()
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
        self._supervisor.send_signal(signal.SIGCONT)
        self.ended.add_done_callback(lambda _: self._line.close())

    def _say(self, word: bytes) -> None:
        with contextlib.suppress(OSError):
            self._line.sendall(word)

    def _tidy_up(self, held: contextlib.ExitStack) -> None:
        code, verdict = self._supervisor.wait(), b""
        with held, contextlib.suppress(OSError):
            start = max(self._errors_from, os.fstat(self._errors.fileno()).st_size - STDERR_BYTES)
            self.stderr = os.pread(self._errors.fileno(), STDERR_BYTES, start)
            verdict = self._line.recv(1024, socket.MSG_DONTWAIT)
        self.ended.set_result((verdict, code))
        if _idle.remove(self):
            self.hang_up()


class _Idle:
    """The workers that nobody holds, the longest idle first."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._workers: list[_Worker] = []
        self._lock = threading.Lock()

    def take(self, key: object) -> _Worker | None:
        with self._lock:
            for worker in reversed(self._workers):
                if worker.key == key and time.monotonic() < worker.usable_until:
                    self._workers.remove(worker)
                    return worker
        return None

    def add(self, worker: _Worker) -> None:
        with self._lock:
            self._workers.append(worker)
            spare = self._workers.pop(0) if len(self._workers) > process.MOST_AT_ONCE else None
        if spare:
            spare.hang_up()

    def remove(self, worker: _Worker) -> bool:
        with self._lock:
            was_idle = worker in self._workers
            if was_idle:
                self._workers.remove(worker)
        return was_idle

    def end_all(self) -> None:
        with self._lock:
            workers, self._workers = self._workers, []
        for worker in workers:
            worker.hang_up()
        for worker in workers:
            worker.ended.result()


_idle = _Idle()
end_idle = _idle.end_all
atexit.register(end_idle)
os.register_at_fork(after_in_child=_idle.forget)  # two processes must not talk to one worker
