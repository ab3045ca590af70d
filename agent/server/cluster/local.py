"""A whole cluster on one machine, for trying it: the same programs as a real one, each with a home of its own."""

import asyncio
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from agent.errors import InputError
from agent.server.cluster.programs import Postgres, Program, Temporal, find_postgres, find_temporal, stop

READY = {"serve": "Serving at", "worker": "Ready for"}
KILLED = (0, -signal.SIGKILL, -signal.SIGTERM)  # as by someone who is trying out a failover


class LocalCluster:
    """`program` is the command that starts Journeyman. Leaving the `with` block stops everything."""

    def __init__(self, folder: Path, program: Sequence[str], environment: Mapping[str, str] = os.environ) -> None:
        find_postgres()
        find_temporal()
        self.folder, self._program, self._environment = folder, program, environment
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.postgres, self.temporal = Postgres(folder / "postgres"), Temporal(folder / "temporal")
        self.members: dict[str, Program] = {}
        self._arguments: dict[str, Sequence[str]] = {}
        self._lock = FileLock(folder / "lock", timeout=0)

    def __enter__(self) -> "LocalCluster":
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"A cluster is already running in {self.folder}. Stop it, or give another --home."
            ) from None
        return self

    def __exit__(self, *error: object) -> None:
        stop([*self.members.values()])  # first, so that they can record where their runs stand
        stop([server.program for server in (self.temporal, self.postgres) if server.program])
        self.store_file.unlink(missing_ok=True)
        self._lock.release()

    @property
    def store_file(self) -> Path:
        """Holds the store's URL, which has a password and so is never printed or put on a command line."""
        return self.folder / "store-url"

    async def start(self) -> None:
        await self.postgres.start()
        await self.temporal.start()
        self.store_file.write_text(self.postgres.url)

    def launch(self, name: str, command: str, *arguments: str, **variables: str) -> Program:
        """A server or a worker, in a home of that name. It takes the place of an earlier one, which must be gone."""
        self._arguments[name] = [command, *arguments]
        argv = [*self._program, command, "--temporal", self.temporal.address, "--home", str(self.folder / name)]
        variables |= {"JOURNEYMAN_STORE": self.postgres.url, "TEMPORAL_NAMESPACE": "default", "TEMPORAL_TLS": "false"}
        environment = {**self._environment, **variables, "PYTHONUNBUFFERED": "1"}
        self.members[name] = Program(name, [*argv, *arguments], self.folder / f"{name}.log", env=environment)
        return self.members[name]

    async def ready(self, *names: str) -> None:
        for name in names or self.members:
            await self.members[name].until_it_says(READY[self._arguments[name][0]])

    def relaunch(self, name: str) -> Program:
        return self.launch(name, *self._arguments[name])

    async def keep_up(self, say: Callable[[str], None]) -> None:
        """Until cancelled. A worker that was killed is replaced; anything else that stops is an error."""
        while True:
            for program in (self.postgres.program, self.temporal.program, *self.members.values()):
                if program is None or program.process.poll() is None:
                    continue
                if self._arguments.get(program.name, [""])[0] != "worker" or program.process.poll() not in KILLED:
                    raise program.failure()
                say(f"{program.name} stopped, and has been replaced (pid {self.relaunch(program.name).process.pid}).")
            await asyncio.sleep(0.25)
