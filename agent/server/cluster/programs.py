"""PostgreSQL, Temporal's dev server and Journeyman itself as child processes, for a cluster on one machine."""

import asyncio
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent.engine.secrets import Redactor
from agent.errors import InputError, JourneymanError, UnavailableError
from agent.server.cluster.connection import connect
from agent.store.sql import SqlStore

START_SECONDS = 120
STOP_SECONDS = 20
INHERITED = ("PATH", "HOME", "LD_LIBRARY_PATH", "TZ")  # by the two servers, which have no use for the user's keys


def free_port() -> int:
    """For a program to listen on. A closed connection lingers there, so for a minute Linux offers it to no other."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


def find_temporal() -> str:
    if found := shutil.which("temporal"):
        return found
    raise InputError(
        "Temporal's command, `temporal`, is not on the PATH. Install it with: brew install temporal, or "
        "conda install -c conda-forge temporalio-cli"
    )


def find_postgres() -> Path:
    """The folder of PostgreSQL's programs, which Debian keeps off the PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    if installed := list(Path("/usr/lib/postgresql").glob("[0-9]*/bin/initdb")):
        return max(installed, key=lambda path: float(path.parts[-3])).parent
    raise InputError(
        "PostgreSQL's `initdb` is not on the PATH. Install it with: sudo apt install postgresql, brew install "
        "postgresql, or conda install -c conda-forge postgresql"
    )


class Program:
    """It has a session of its own, so Ctrl-C reaches only the parent, which stops its children in the right order."""

    def __init__(self, name: str, argv: Sequence[str | Path], log: Path, **options: Any) -> None:
        self.name, self.log = name, log
        options.setdefault("env", {key: os.environ[key] for key in INHERITED if key in os.environ})
        with log.open("ab") as output:
            self._log_start = output.tell()
            self.process = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
            )

    @property
    def output(self) -> str:
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def failure(self, what: str = "stopped") -> UnavailableError:
        words = Redactor()(" ".join(" ".join(self.output.splitlines()[-4:]).split()))[-600:]
        return UnavailableError(f"{self.name} {what}. The end of {self.log}: {words or '(empty)'}")

    async def until(self, is_ready: Callable[[], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not await is_ready():
            if self.process.poll():
                raise self.failure()
            if time.monotonic() > deadline:
                raise self.failure(f"was not ready after {START_SECONDS} s")
            await asyncio.sleep(0.1)

    async def until_it_says(self, words: str) -> None:
        async def has_said() -> bool:
            return words in self.output

        await self.until(has_said)

    def stop(self) -> None:
        stop([self])


def stop(programs: Sequence[Program]) -> None:
    """Blocking. SIGINT is a quick and clean end for each of them."""
    for program in programs:
        program.process.send_signal(signal.SIGCONT)
        program.process.send_signal(signal.SIGINT)
    deadline = time.monotonic() + STOP_SECONDS
    for program in programs:
        try:
            program.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            program.process.kill()
            program.process.wait()


class _Server:
    """It keeps its data in `folder`, and can be stopped and started again at the same address."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.program: Program | None = None
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def stop(self) -> None:
        if self.program:
            self.program.stop()


class Temporal(_Server):
    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    async def start(self) -> Program:
        async def answers() -> bool:
            try:
                return bool(await connect(self.address, configured=False))
            except JourneymanError:
                return False

        argv: list[str | Path] = [find_temporal(), "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        argv += ["--port", str(self.port), "--db-filename", self.folder / "temporal.db"]
        argv += ["--sqlite-pragma", "journal_mode=WAL"]
        self.program = Program("Temporal", argv, self.folder.with_suffix(".log"))
        await self.program.until(answers)
        return self.program


class Postgres(_Server):
    @property
    def url(self) -> str:
        return f"postgresql://journeyman:{(self.folder / 'password').read_text()}@127.0.0.1:{self.port}/postgres"

    async def start(self) -> Program:
        async def answers() -> bool:
            store = SqlStore(self.url)
            try:
                await store.init()
            except JourneymanError:
                return False
            finally:
                await store.close()
            return True

        if not (self.folder / "data").exists():
            await self._create()
        with self._as_its_user() as (folder, options):
            argv: list[str | Path] = [find_postgres() / "postgres", "-D", f"{folder}/data", "-h", "127.0.0.1"]
            argv += ["-p", str(self.port), "-k", "", "-c", "max_connections=300"]
            self.program = Program("PostgreSQL", argv, self.folder.with_suffix(".log"), **options)
        await self.program.until(answers)
        return self.program

    async def _create(self) -> None:
        shutil.rmtree(self.folder / "new", ignore_errors=True)
        (self.folder / "password").write_text(secrets.token_hex(16))
        with self._as_its_user() as (folder, options):
            argv: list[str | Path] = [find_postgres() / "initdb", "-D", f"{folder}/new", "-U", "journeyman"]
            argv += ["-A", "scram-sha-256", f"--pwfile={folder}/password", "-E", "UTF8", "--no-locale"]
            initdb = self.program = Program("PostgreSQL's initdb", argv, self.folder.with_suffix(".log"), **options)

        async def is_done() -> bool:
            return initdb.process.poll() == 0

        await initdb.until(is_done)
        (self.folder / "new").rename(self.folder / "data")

    @contextmanager
    def _as_its_user(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """PostgreSQL refuses to be root, and another user cannot walk into root's home: it gets the folder open."""
        if os.geteuid() != 0:
            yield str(self.folder), {}
            return
        try:
            user = pwd.getpwnam("postgres")
        except KeyError:
            user = pwd.getpwnam("nobody")
        for path in (self.folder, self.folder / "password"):
            os.chown(path, user.pw_uid, user.pw_gid)
        opened = os.open(self.folder, os.O_RDONLY)
        try:
            folder = f"/proc/self/fd/{opened}" if Path("/proc/self/fd").is_dir() else str(self.folder)
            identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            yield folder, identity | {"cwd": "/", "pass_fds": [opened]}
        finally:
            os.close(opened)
