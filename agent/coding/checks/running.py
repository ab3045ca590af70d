"""Runs a project's tests, with probes that report on each."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from agent.coding.checks.judging import READ_BYTES, judge
from agent.coding.checks.python import broken_environment, find_python
from agent.coding.checks.results import WHOLE_RUN, Need, TestRun
from agent.coding.checks.runners import probing_environment
from agent.coding.checks.stage import staged
from agent.engine.threads import in_thread
from agent.tools import sandbox
from agent.tools.scripts import bash


async def run_tests(
    folder: Path,
    project: Path,
    command: str | None,
    *,
    confined: bool = True,
    seconds: float = 600,
    test_seconds: float = 30,
    only: Sequence[str] = (),
) -> TestRun:
    """Run `command` in a throwaway copy of `folder`. One test gets `test_seconds`, or a third of `seconds` if less.

    `only` is test files, as paths from the project's root. Runners that can be narrowed run the tests of those alone.
    """
    if not command or not command.strip():
        return TestRun(None, "not run", "no test command was found", blocked=[])
    if confined and not sandbox.status().available:
        text = "This system has no sandbox, so the tests would run with access to your files and the network."
        return _cannot_run(command, "no sandbox", "service", text)
    if (broken := broken_environment(project)) and not find_python(project).own and re.search("python|pytest", command):
        text = f"The interpreter of {broken} no longer exists. Make that environment again, or delete it."
        return _cannot_run(command, "the environment is broken", "install", text)
    run = await _run(folder, project, command, confined, seconds, test_seconds, only)
    if run.only and WHOLE_RUN in run.failures and not (run.timed_out or run.needs):
        # No test failed, so the command may have failed for being narrowed, as on a threshold that no probe knows.
        return await _run(folder, project, command, confined, seconds, test_seconds, ())
    return run


async def _run(
    folder: Path, project: Path, command: str, confined: bool, seconds: float, test_seconds: float, only: Sequence[str]
) -> TestRun:
    async with staged(folder, project) as stage:
        report = stage.root / "report.jsonl"
        report.touch()
        env = {
            "JOURNEYMAN_REPORT": str(report),
            "JOURNEYMAN_NEEDS": str(report),  # unlike the report, it stays set for the processes that tests start
            "JOURNEYMAN_CONFINED": "1" if confined else "",
            **await in_thread(probing_environment, stage),
            "SHELL": bash(),  # without it bash looks the user up through a socket, and every run would have a refusal
            "JOURNEYMAN_COPY": str(stage.copy),
            "JOURNEYMAN_TEST_SECONDS": str(min(test_seconds, seconds / 3)),
        }
        if only:
            (stage.root / "only.json").write_text(json.dumps(list(only)))
            env["JOURNEYMAN_ONLY"] = str(stage.root / "only.json")
        with report.open("rb") as records:  # opened first, as the tests could put something else under its name
            done = await stage.run(
                f"exec 2>&1; {command}", confined=confined, seconds=seconds, env=env, refusals=report
            )
            written = records.read(8 * READ_BYTES).decode(errors="replace")
        return await in_thread(
            lambda: judge(command, done, written, stage, confined=confined, seconds=seconds, only=only)
        )


def _cannot_run(command: str, summary: str, need: Need, text: str) -> TestRun:
    return TestRun(command, "not run", summary, needs=need, needs_text=text, complete=False, blocked=[])
