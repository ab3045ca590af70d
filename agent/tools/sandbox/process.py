"""Journeyman's side of a sandboxed run: starts the supervisor, feeds it, and collects the output."""

import asyncio
import contextlib
import json
import os
import re
import socket
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from agent.errors import UnavailableError
from agent.tools.sandbox import policy

if TYPE_CHECKING:
    from agent.tools.sandbox.supervisor import SandboxJob

MOST_AT_ONCE = min(max(4, os.cpu_count() or 1), 8)
OUT_OF_MEMORY = re.compile(rb"MemoryError|bad_alloc|Cannot allocate memory|[Oo]ut of [Mm]emory")
# Loads the supervisor without this package's `__init__`, whose imports would triple the time that a start takes.
START_SUPERVISOR = (
    "import sys; package = sys.modules['sandbox'] = type(sys)('sandbox'); package.__path__ = [sys.argv[1]];"
    "from sandbox.supervisor import main; main(int(sys.argv[2]))"
)

Exceeded = Literal["time", "memory", "output"]


@dataclass(frozen=True, slots=True)
class SandboxLimits:
    seconds: float = 300
    memory_bytes: int = 4 * 2**30  # for all of the program's processes together
    output_bytes: int = 64 * 2**20  # for stdout and for stderr


@dataclass(frozen=True, slots=True)
class Completed:
    returncode: int  # negative for a signal, and never 0 when a limit was exceeded
    stdout: bytes
    stderr: bytes
    exceeded: Exceeded | None = None


_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def run(
    argv: Sequence[str | Path],
    *,
    folder: Path,
    readable: Sequence[Path] = (),
    writable: Sequence[Path] = (),
    env: Mapping[str, str] = {},
    stdin: bytes = b"",
    limits: SandboxLimits = SandboxLimits(),
    confined: bool = True,
    refusals: Path | None = None,
) -> Completed:
    """Run a program in `folder`, which must exist. When this returns or is cancelled, all its processes are gone.

    Besides `folder` and `writable` it can write to a private HOME and TMPDIR, deleted afterwards. With `confined=False`
    it has the user's files and network, but the same limits and still no keys in its environment.

    On Linux, the existing file `refusals` gains the line `{"refused": "socket"}` at the moment that one is refused.
    """
    if confined and not (found := policy.status()).available:
        raise UnavailableError(f"There is no sandbox on this system ({found.gaps[0]}).")
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MOST_AT_ONCE)):
        with tempfile.TemporaryDirectory(prefix="journeyman-", ignore_cleanup_errors=True) as scratch:
            reads = [*policy.system_paths(), *map(os.path.realpath, readable)]
            writes = [os.path.realpath(folder), os.path.realpath(scratch), *map(os.path.realpath, writable)]
            prefix = policy.macos_prefix(reads, writes) if confined and sys.platform == "darwin" else []
            job: SandboxJob = {
                "argv": [*prefix, *map(str, argv)],
                "env": {**policy.environment(writes[1], confined=confined), **env},
                "folder": writes[0],
                "scratch": writes[1],
                "readable": reads,
                "writable": writes,
                "confine": confined and sys.platform == "linux",
                "refusals": str(refusals) if refusals else None,
                "seconds": limits.seconds,
                "memory_bytes": limits.memory_bytes,
            }
            return await _supervised(job, stdin, limits.output_bytes)


async def _supervised(job: "SandboxJob", stdin: bytes, output_bytes: int) -> Completed:
    """The job goes down a socket and the verdict comes back. The end of that socket, for any reason, ends the job."""
    loop = asyncio.get_running_loop()
    line, far_end = socket.socketpair()
    line.setblocking(False)

    def hang_up() -> None:
        with contextlib.suppress(OSError):
            line.shutdown(socket.SHUT_WR)

    async def collect(stream: asyncio.StreamReader | None) -> bytes:
        kept = bytearray()
        while stream and (chunk := await stream.read(2**18)):
            kept += chunk[: output_bytes + 1 - len(kept)]
            if len(kept) > output_bytes:
                hang_up()
        return bytes(kept)

    with line:
        with far_end, tempfile.TemporaryFile() as source:
            source.write(stdin)
            source.seek(0)
            supervisor = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", "-c", START_SUPERVISOR, Path(__file__).parent, str(far_end.fileno())),
                stdin=source,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                pass_fds=[far_end.fileno()],
                start_new_session=True,  # no terminal to type into, and Ctrl-C reaches Journeyman alone
            )
        ended = asyncio.gather(collect(supervisor.stdout), collect(supervisor.stderr), supervisor.wait())
        try:
            await loop.sock_sendall(line, json.dumps(job).encode() + b"\n")
            await asyncio.shield(ended)
        finally:
            hang_up()
            stdout, stderr, own_code = await asyncio.shield(ended)
        verdict = await loop.sock_recv(line, 1024)

    returncode, exceeded = json.loads(verdict) if verdict else (own_code or 1, None)
    if max(len(stdout), len(stderr)) > output_bytes:
        exceeded = "output"
    elif returncode and not exceeded and OUT_OF_MEMORY.search(stderr[-500:]):
        exceeded = "memory"  # the kernel refused an allocation, which only the program saw
    return Completed(returncode or int(bool(exceeded)), stdout[:output_bytes], stderr[:output_bytes], exceeded)
