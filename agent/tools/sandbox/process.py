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
from typing import Literal
from weakref import WeakKeyDictionary

from agent.errors import UnavailableError
from agent.tools.sandbox import policy
from agent.tools.sandbox.job import SandboxJob
from agent.tools.sandbox.private_network import Namespaces, Network, network_from

MOST_AT_ONCE = min(max(4, os.cpu_count() or 1), 8)
OUT_OF_MEMORY = re.compile(rb"MemoryError|bad_alloc|Cannot allocate memory|[Oo]ut of [Mm]emory")
# Loads a module without this package's `__init__`, whose imports would triple the time that a start takes.
START = (
    "import sys; package = sys.modules['sandbox'] = type(sys)('sandbox'); package.__path__ = [sys.argv[1]];"
    "from sandbox.{} import main; main(*sys.argv[2:])"
)

Exceeded = Literal["time", "memory", "output"]


@dataclass(frozen=True, slots=True)
class SandboxLimits:
    seconds: float = 300
    memory_bytes: int = 4 * 2**30  # for all of the program's processes together
    output_bytes: int = 64 * 2**20  # for stdout and for stderr
    idle_seconds: float = 30  # for which a warm program waits for another request
    namespaces: Namespaces | None = None  # without them it has no sockets and no shared memory


@dataclass(frozen=True, slots=True)
class Completed:
    returncode: int  # negative for a signal, and never 0 when a limit was exceeded
    stdout: bytes
    stderr: bytes
    exceeded: Exceeded | None = None
    network: Network | None = None  # if it was confined on Linux, and its limits asked for namespaces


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
    async with slot():
        with tempfile.TemporaryDirectory(prefix="journeyman-", ignore_cleanup_errors=True) as scratch:
            job = job_for(argv, [folder, Path(scratch), *writable], readable, limits, confined=confined)
            job["env"] |= env
            job["refusals"] = str(refusals) if refusals else None
            return await _supervised(job, stdin, limits.output_bytes)


def slot() -> asyncio.Semaphore:
    """Held by each program while it works."""
    return _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MOST_AT_ONCE))


def job_for(
    argv: Sequence[str | Path],
    writable: Sequence[Path],
    readable: Sequence[Path],
    limits: SandboxLimits,
    *,
    confined: bool,
) -> SandboxJob:
    """`writable` starts with the folder that the program works in, and then the one for its HOME and TMPDIR."""
    if confined and not (found := policy.status()).available:
        raise UnavailableError(f"There is no sandbox on this system ({found.gaps[0]}).")
    reads = [*policy.system_paths(), *map(os.path.realpath, readable)]
    writes = [os.path.realpath(path) for path in writable]
    prefix = policy.macos_prefix(reads, writes) if confined and sys.platform == "darwin" else []
    confine = confined and sys.platform == "linux"
    job: SandboxJob = {
        "argv": [*prefix, *map(str, argv)],
        "env": policy.environment(writes[1], confined=confined),
        "folder": writes[0],
        "scratch": writes[1],
        "readable": reads,
        "writable": writes,
        "confine": confine,
        "namespaces": False,
        "spellings": [],
        "stands_for": None,
        "refusals": None,
        "seconds": limits.seconds,
        "idle_seconds": limits.idle_seconds,
        "memory_bytes": limits.memory_bytes,
    }
    if confine and limits.namespaces:
        job["namespaces"] = True
        job["spellings"] = [*policy.system_spellings(), *map(os.path.abspath, [*readable, *writable])]
        if original := limits.namespaces.stands_for:
            job["stands_for"] = os.path.realpath(original)
            job["spellings"].append(os.path.abspath(original))
    return job


def python_running(module: str, *flags: str) -> list[str]:
    """The command that calls `main` in a module of this package, with any words that follow as its arguments."""
    return [sys.executable, *flags, "-c", START.format(module), str(Path(__file__).parent)]


def supervisor_command(line: socket.socket) -> list[str]:
    return [*python_running("supervisor", "-I", "-S"), str(line.fileno())]


def supervisor_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


async def _supervised(job: SandboxJob, stdin: bytes, output_bytes: int) -> Completed:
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
                *supervisor_command(far_end),
                stdin=source,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env=supervisor_environment(),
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
        verdict = await loop.sock_recv(line, 4096)
    return completed(verdict, own_code, stdout, stderr, output_bytes)


def completed(verdict: bytes, own_code: int, stdout: bytes, stderr: bytes, output_bytes: int) -> Completed:
    """From the supervisor's verdict or, if it gave none, its own exit code."""
    returncode, exceeded, network = json.loads(verdict) if verdict else (own_code or 1, None, None)
    if max(len(stdout), len(stderr)) > output_bytes:
        exceeded = "output"
    elif returncode and not exceeded and OUT_OF_MEMORY.search(stderr[-500:]):
        exceeded = "memory"  # the kernel refused an allocation, which only the program saw
    returncode = returncode or int(bool(exceeded))
    return Completed(returncode, stdout[:output_bytes], stderr[:output_bytes], exceeded, network_from(network))
