"""The tools that run Python and shell commands."""

import asyncio
import json
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from agent.engine.threads import in_thread
from agent.errors import InputError, OutcomeUnknownError
from agent.tools import sandbox
from agent.tools.base import ToolQuestion, ToolResult
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does
from agent.tools.context import current_context
from agent.tools.private_copy import PrivateCopy
from agent.tools.script_tables import tables_for

T = TypeVar("T")

ERROR_CHARACTERS = 2000
REFUSED = re.compile(
    r"Permission denied|Operation not permitted|Network is unreachable|name resolution|resolve host", re.IGNORECASE
)


class ScriptTool(BuiltinTool):
    repeatable = True
    limits = sandbox.SandboxLimits()
    source: ClassVar[str]  # the argument that holds the script
    when_refused = "The sandbox has no network, inputs are read-only, and only the current folder can be used."

    def is_confined(self, arguments: Mapping[str, Any]) -> bool:
        return not arguments.get("unsandboxed") and sandbox.status().available

    def is_repeatable(self, arguments: dict[str, Any]) -> bool:
        return self.is_confined(arguments)

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        if self.is_confined(arguments) or current_context().trusted:
            return None
        where = "Run outside the sandbox" if sandbox.status().available else "This system has no sandbox. Run"
        params = [f"with {name} = {json.dumps(value)}" for name, value in (arguments.get("params") or {}).items()]
        return ToolQuestion(
            "\n".join([f"{where}, with access to your files and the network:", arguments[self.source], *params])
        )

    def private_copy(self, scratch: Path) -> PrivateCopy:
        return PrivateCopy(current_context(), scratch)

    async def run_script(
        self,
        argv: Sequence[str | Path],
        *,
        confined: bool,
        mentioned: str,
        env: Mapping[str, str] = {},
        stdin: bytes = b"",
        readable: Sequence[Path] = (),
    ) -> ToolResult:
        with tempfile.TemporaryDirectory(prefix="journeyman-", ignore_cleanup_errors=True) as scratch:
            copy = self.private_copy(Path(scratch))
            await to_the_end(lambda: copy.fill(confined=confined, mentioned=mentioned))
            done = await sandbox.run(
                argv,
                folder=copy.folder,
                readable=[*copy.readable, *readable],
                writable=[Path(scratch)],
                env={**copy.env, **env},
                stdin=stdin,
                limits=self.limits,
                confined=confined,
            )
            await to_the_end(copy.note_reads)
            if done.exceeded == "time" and not confined:
                doubt = "It ran outside the sandbox, so it may have done some or all of its work."
                raise OutcomeUnknownError(f"{copy.shown(self._failure(done, confined))} {doubt}")
            if done.returncode:
                return ToolResult(False, error=copy.shown(self._failure(done, confined)))
            dropped = await to_the_end(copy.merge)
        printed = copy.shown(self._printed(done))
        if dropped:
            printed += f"\n[Links and special files are not kept: {', '.join(dropped[:10])}]"
        return ToolResult(True, printed)

    def _printed(self, done: sandbox.Completed) -> str:
        """A model reads both streams. Later workflow steps take the output as data, which a warning would spoil."""
        output, error = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        if self.fits is None or not (output and error):
            return output or error
        return "\n".join([output.removesuffix("\n"), "[Standard error]", error])

    def _failure(self, done: sandbox.Completed, confined: bool) -> str:
        error, printed = _end(done.stderr), _end(done.stdout)
        match done.exceeded:
            case "time":
                cause = f"Stopped at the time limit of {self.limits.seconds:g} seconds."
            case "memory":
                cause = f"Stopped at the memory limit of {self.limits.memory_bytes >> 20:,} MiB. Load less at once."
            case "output":
                return f"Stopped after printing {self.limits.output_bytes >> 20} MiB. Print less, or write a file."
            case None if done.returncode < 0:
                cause = f"Ended by a signal: {signal.strsignal(-done.returncode)}."
            case None:
                cause = f"Exit status {done.returncode}."
        parts = []
        if printed:
            parts.append(f"Printed:\n{printed}")
        if error:
            parts.append(error)
        if confined and REFUSED.search(error):
            parts.append(self.when_refused)
        parts.append(f"{cause} No changes to the run's files were saved.")
        return "\n".join(parts)


class RunPythonTool(ScriptTool):
    name = "run_python"
    conduct = Conduct(Does.COMPUTES, script="code", takes_back=True)
    description = (
        "Run Python and return what it prints. Each input table is a pandas DataFrame in tables['name']. "
        "Inputs are in the current folder, and files saved there are kept. No network. Each call starts afresh."
    )
    source = "code"
    properties: ClassVar = {
        "code": text("Python code that prints its result"),
        "params": {"type": "object", "description": "Values that the code gets as variables"},
    }
    required = ("code",)

    async def perform(self, code: str, params: dict[str, Any] | None = None) -> ToolResult:
        _check_names(params)
        tables, problem = await in_thread(tables_for, code, current_context())
        job = json.dumps({"code": code, "params": params or {}, "tables": tables, "problem": problem}, default=str)
        return await self.run_script(
            [sys.executable, "-P", "-u", Path(__file__).with_name("python_runner.py")],
            confined=self.is_confined({}),
            mentioned=f"{code} {params}",
            stdin=job.encode(),
            readable=[Path(table["path"]) for table in tables.values() if table["path"]],
        )


class RunShellTool(ScriptTool):
    name = "run_shell"
    conduct = Conduct(Does.ACTS, script="command", takes_back=True)
    description = (
        "Run a shell command and return what it prints. "
        "Inputs are in the current folder, and files saved there are kept. No network."
    )
    source = "command"
    when_refused = f"{ScriptTool.when_refused} If the task needs more, set unsandboxed, which asks the user."
    properties: ClassVar = {
        "command": text("A bash command"),
        "params": {"type": "object", "description": "Values that the command gets as environment variables"},
        "unsandboxed": {"type": "boolean", "description": "Ask the user for the network and their other files"},
    }
    required = ("command",)

    async def perform(
        self, command: str, params: dict[str, Any] | None = None, unsandboxed: bool = False
    ) -> ToolResult:
        _check_names(params)
        env = {name: value if isinstance(value, str) else json.dumps(value) for name, value in (params or {}).items()}
        return await self.run_script(
            [bash(), "-c", command],
            confined=self.is_confined({"unsandboxed": unsandboxed}),
            mentioned=f"{command} {env}",
            env=env,
        )


def bash() -> str:
    return shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh"


def _check_names(params: Mapping[str, Any] | None) -> None:
    for name in params or {}:
        if not name.isidentifier():
            raise InputError(f"'{name}' in params cannot be a variable's name. Use letters, digits and '_'.")


async def to_the_end(work: Callable[[], T]) -> T:
    """A cancellation waits for the work, so that a merge is never left half done."""
    task = asyncio.ensure_future(in_thread(work))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


def _end(stream: bytes) -> str:
    tail = stream[-4 * ERROR_CHARACTERS :].decode(errors="replace").strip()
    return tail if len(tail) <= ERROR_CHARACTERS else f"...{tail[-ERROR_CHARACTERS:]}"
