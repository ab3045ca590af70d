"""Runs the tests through the engine's door, and asks when they need more than the sandbox gives."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path

from agent.coding.checks import TestRun, find_test_command, run_tests
from agent.coding.role_context import RoleContext
from agent.coding.workspace import file_state
from agent.coding.workspace.changes import Change
from agent.engine.effects import Ask, Grant, Outcome
from agent.engine.threads import in_thread
from agent.errors import OutcomeUnknownError

MOST_INSTALL_QUESTIONS = 3
SECONDS_A_TEST = 120
SECONDS_A_NEW_TEST = 10  # in a project that had none, where a longer one is an endless loop


async def tests_now(member: RoleContext, why: str) -> TestRun:
    return await _run(member, None, why)


async def tests_on_original(member: RoleContext, tests: Sequence[Change], why: str) -> TestRun:
    """The code as the user has it, with only these changes to tests."""
    return await _run(member, tests, why)


async def once_installed(member: RoleContext, run: TestRun, *, original: bool = False) -> TestRun:
    """Installing is left to the user: it would change their environment before they have approved anything."""
    for _ in range(MOST_INSTALL_QUESTIONS):
        if run.needs != "install":
            break
        text = f"{run.needs_text}\nAnswer 'done' once it is there. Reject, or no answer, goes on without it."
        if (await member.context.ask(Ask("input", text))).choice == "reject":
            break
        run = await _run(member, [] if original else None, "You have installed what they need.")
    return run


async def _run(member: RoleContext, over_original: Sequence[Change] | None, why: str) -> TestRun:
    copy, context = member.copy, member.context
    found_in = copy.base if over_original == [] else copy.folder
    given = context.state.created.details.get("test")
    if not (command := given or await member.look("test command", lambda: find_test_command(found_in, copy.project))):
        return await run_tests(copy.folder, copy.project, None)

    is_established = over_original == [] or member.briefing["baseline"]["command"]
    seconds = SECONDS_A_TEST if is_established else SECONDS_A_NEW_TEST

    async def attempt(confined: bool, why: str) -> TestRun:
        async def act(grant: Grant) -> Outcome:
            async with _folder(member, over_original) as folder:
                run = await run_tests(folder, copy.project, command, confined=confined, test_seconds=seconds)
            if run.timed_out and not confined:
                raise OutcomeUnknownError(
                    f"The tests ran outside the sandbox, so they may have left work half done: {run.summary}."
                )
            return Outcome(asdict(run))

        request = {"command": command} | ({} if confined else {"unsandboxed": True})
        done = await context.effect("tool", "run_tests", act, request=request, why=why, repeatable=confined)
        if isinstance(done.output, dict):
            return TestRun(**done.output)
        return TestRun(command, "not run", "cut off, with no result", complete=False, blocked=[])

    if (run := await attempt(True, why)).needs != "service":
        return run
    text = (
        f"{run.needs_text}\nFor the rest of this run, run them outside the sandbox? The project's code and the team's "
        f"would have your files and the network.\n{command}"
    )
    if context.ask_for_run(Ask("permission", text, data={"tests": command})).choice == "reject":
        return run
    return await attempt(False, "You allowed the tests to run outside the sandbox.")


@asynccontextmanager
async def _folder(member: RoleContext, over_original: Sequence[Change] | None) -> AsyncIterator[Path]:
    copy = member.copy
    if not over_original:
        yield copy.folder if over_original is None else copy.base
        return

    def fill(folder: Path) -> None:
        shutil.copytree(copy.base, folder, symlinks=True)
        for change in over_original:
            file_state.place(folder, change.path, file_state.read(copy.folder, change.path))

    with tempfile.TemporaryDirectory(prefix="journeyman-") as scratch:
        await in_thread(fill, Path(scratch, "original"))
        yield Path(scratch, "original")
