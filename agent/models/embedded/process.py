"""The parent's side of the engine's process: starting it, one job at a time, and ending it."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from agent.models.base import ModelError
from agent.models.meter import Meter, metered
from agent.models.retry import Cause, Fault

WORKER = ("-m", "agent.models.embedded.worker")
INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "RAYON_NUM_THREADS", "CANDLE_NUM_THREADS")
LONGEST_LINE = 1 << 24


class EngineProcess:
    def __init__(self, source: Path) -> None:
        self._source = source
        self._cache = user_cache_path("journeyman") / "models"
        self._log = self._cache / "engine.log"
        self._turn = asyncio.Lock()
        self._child: tuple[asyncio.subprocess.Process, int] | None = None  # with our end of its lifeline

    async def run(self, job: dict[str, Any], on_text: Callable[[str], None]) -> dict[str, Any]:
        """The job's last event. After a failure or a cancellation, the next job starts a new process."""
        async with self._turn:
            try:
                async with metered(job["max_tokens"]) as meter:
                    return await self._exchange(job, on_text, meter)
            except Fault as fault:
                await self.close()
                raise ModelError(
                    f"The local model {fault.cause.value} ({fault.detail}). Its log is {self._log}."
                ) from None
            except BaseException:
                # The engine cannot be interrupted while it reads a prompt, and starting it again takes seconds.
                await self.close()
                raise

    async def close(self) -> None:
        if self._child:
            (process, lifeline), self._child = self._child, None
            os.close(lifeline)
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            await process.communicate()

    async def _exchange(self, job: dict[str, Any], on_text: Callable[[str], None], meter: Meter) -> dict[str, Any]:
        if self._child and self._child[0].returncode is not None:
            await self.close()
        self._child = self._child or await self._start()
        process = self._child[0]
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(job, ensure_ascii=False).encode(errors="replace") + b"\n")
        while (line := await _line(process.stdout)).endswith(b"\n"):
            event: dict[str, Any] = json.loads(line)
            if "error" in event:
                cause = " ".join(event["error"].split())[:300].rstrip(".")
                raise ModelError(f"The local model failed: {cause}. Its log is {self._log}.")
            if "delta" not in event:
                return event
            meter.chunk(len(event["delta"]))
            on_text(event["delta"])
        status = await process.wait()
        if status == -signal.SIGKILL:
            raise ModelError(
                "The local model was killed, most likely for lack of memory. "
                "Close other programs or choose a smaller model."
            )
        raise ModelError(f"The local model crashed (exit status {status}). Its log is {self._log}.")

    async def _start(self) -> tuple[asyncio.subprocess.Process, int]:
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | {
            "PYTHONPATH": str(Path(__file__).parents[3]),
            "PYTHONUTF8": "1",
            "HF_HUB_OFFLINE": "1",
            "NO_COLOR": "1",
            # Threads that spin for long while they wait halve the speed as soon as anything else wants a core.
            "CANDLE_BARRIER_POOL_SPIN_LIMIT": "100",
        }
        theirs, ours = os.pipe()
        try:
            self._cache.mkdir(parents=True, exist_ok=True)
            with self._log.open("wb") as log:
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", *WORKER, str(self._source), str(self._cache), str(theirs)),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=log,
                    env=environment,
                    pass_fds=[theirs],
                    start_new_session=True,  # Ctrl-C is the parent's to handle
                    limit=LONGEST_LINE,
                )
        except BaseException as error:
            os.close(ours)
            if isinstance(error, OSError):
                raise ModelError(f"Cannot start the local model: {error}.") from error
            raise
        finally:
            os.close(theirs)
        return process, ours


async def _line(output: asyncio.StreamReader) -> bytes:
    try:
        return await output.readline()
    except ValueError:
        raise Fault(Cause.ENDLESS, f"a line of over {LONGEST_LINE >> 20} MB") from None
