"""Runs the checks as recorded effects of a turn, and asks when the tests need more than the sandbox gives."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from pathlib import Path

from agent.coding.checks import (
    StaticProblem,
    TestRun,
    files_of,
    find_test_command,
    nearest_tests,
    new_problems,
    run_tests,
    static_problems,
)
from agent.coding.checks.findings import MOST_SHOWN, Findings
from agent.coding.roles.base.role_context import RoleContext
from agent.coding.workspace import file_state
from agent.coding.workspace.changes import Change
from agent.engine.outcomes import Grant, Outcome
from agent.engine.threads import in_thread
from agent.errors import OutcomeUnknownError
from agent.run.questions import Clarification, UnconfinedTests, topic_of
from agent.run.stored import Json
from agent.run.values import Value

RUN_TESTS = "run_tests"
MOST_INSTALL_QUESTIONS = 3
MOST_RERUNS = 2  # of the nearest tests
SECONDS_A_TEST = 120
SECONDS_A_NEW_TEST = 10  # in a project that had none, where a longer one is an endless loop

TEST_COMMAND: Value[str | None] = Value("test command", str | None)
NEAREST: Value[list[str]] = Value("nearest tests", list[str])
IGNORED_FILES: Value[list[str]] = Value("ignored files", list[str])


async def examine(turn: RoleContext, why: str, showing_bug: Sequence[str], earlier: Findings | None = None) -> Findings:
    """Every check, on the working copy as it is. `earlier` is what the last check of this turn found.

    The nearest tests come first, and the whole suite runs only once they leave nothing to mend.
    """
    changes = await turn.changes()
    # The tests must see only what would be applied.
    dropped = set(await turn.record(IGNORED_FILES, turn.copy.drop_ignored))
    to_mend: Sequence[str] = ()
    failed_in: list[str] = []
    if earlier:
        dropped.update(earlier.dropped)
        to_mend = earlier.to_mend or earlier.failing
        failed_in = files_of(earlier.tests, earlier.failing)
    dropped -= {change.path for change in changes}
    problems = await _lint(turn, [change.path for change in changes if change.after], why)
    near = await _nearest(turn, changes)
    tests = await _test(turn, None, why, list(dict.fromkeys([*near, *failed_in])) if near else [])
    found = Findings(changes, problems, tests, turn.briefing.baseline, showing_bug, to_mend, sorted(dropped))
    found = await _without_flaky(turn, replace(found, flaky=earlier.flaky if earlier else ()), to_mend)
    return found if found.is_mendable else await with_whole_suite(turn, found)


async def with_whole_suite(turn: RoleContext, found: Findings) -> Findings:
    """`found` is about the working copy as it is."""
    if not found.tests.only:
        return found
    tests = await _test(turn, None, "To see that nothing else is broken.")
    return await _without_flaky(turn, replace(found, tests=tests), [*found.to_mend, *found.failing])


async def _without_flaky(turn: RoleContext, found: Findings, known: Sequence[str]) -> Findings:
    """A test that used to pass gets another try, unless it is `known` to fail.

    The same tests run around it, or one that fails only beside others would seem flaky.
    """
    for _ in range(MOST_RERUNS if found.tests.only else 1):
        doubted = [name for name in found.regressions if name not in known]
        if not doubted or found.tests.needs or not found.tests.complete:
            break
        again = await _test(turn, None, "To tell a flaky test from one that the change broke.", found.tests.only)
        if passed := [name for name in doubted if again.tests.get(name) == "passed"]:
            failed_only_now = [name for name in again.failures if found.tests.tests.get(name) == "passed"]
            found = replace(found, tests=again, flaky=[*found.flaky, *passed, *failed_only_now])
    return found


async def _nearest(turn: RoleContext, changes: Sequence[Change]) -> list[str]:
    return await turn.record(NEAREST, lambda: nearest_tests(turn.copy.folder, [change.path for change in changes]))


async def tests_on_original(turn: RoleContext, changes: Sequence[Change], why: str) -> TestRun:
    """The code as the user has it, with only these changes."""
    return await _test(turn, changes, why)


async def new_tests_on_original(turn: RoleContext, tests: Sequence[Change]) -> TestRun:
    """Only the changed tests are run. The others stand as they were before any change."""
    run = await _test(turn, tests, "To see the tests fail on the code as it was.", await _nearest(turn, tests))
    if not run.only:
        return run
    before = turn.briefing.baseline
    failures = {name: text for name, text in before.failures.items() if name not in run.tests}
    return replace(run, tests=before.tests | run.tests, failures=failures | run.failures, only=[])


async def once_installed(turn: RoleContext, run: TestRun, *, original: bool = False) -> TestRun:
    """Installing is left to the user: it would change their environment before they have approved anything."""
    for _ in range(MOST_INSTALL_QUESTIONS):
        if run.needs != "install":
            break
        text = f"{run.needs_text}\nAnswer 'done' once it is there. Reject, or no answer, goes on without it."
        if (await turn.context.ask(Clarification().ask(text))).choice == "reject":
            break
        run = await _test(turn, [] if original else None, "You have installed what they need.")
    return run


async def _lint(turn: RoleContext, paths: list[str], why: str) -> list[StaticProblem]:
    """The problems of syntax and lint that those files did not have before."""
    copy = turn.copy

    async def act(grant: Grant) -> Outcome:
        after = await static_problems(copy.folder, copy.project, paths)
        if not after:
            return Outcome([])
        before = await static_problems(copy.base, copy.project, {problem.path for problem in after})
        return Outcome([*map(asdict, new_problems(before, after))])

    request = {"path": " ".join(paths[:MOST_SHOWN])}
    done = await turn.context.effect("tool", "check_syntax_and_lint", act, request=request, why=why, repeatable=True)
    return [StaticProblem(**problem) for problem in done.output]


async def _test(
    turn: RoleContext, over_original: Sequence[Change] | None, why: str, only: Sequence[str] = ()
) -> TestRun:
    """Test the original with those changes laid over it or, given None, the working copy."""
    copy, is_untouched = turn.copy, over_original == []
    command = await _test_command(turn, copy.base if is_untouched else copy.folder)
    if not command:
        return await run_tests(copy.folder, copy.project, None)
    had_tests = is_untouched or turn.briefing.baseline.command
    seconds = SECONDS_A_TEST if had_tests else SECONDS_A_NEW_TEST

    async def attempt(why: str, *, confined: bool) -> TestRun:
        async def act(grant: Grant) -> Outcome:
            async with _folder_to_test(turn, over_original) as folder:
                run = await run_tests(folder, copy.project, command, confined=confined, test_seconds=seconds, only=only)
            if run.timed_out and not confined:
                raise OutcomeUnknownError(
                    f"The tests ran outside the sandbox, so they may have left work half done: {run.summary}."
                )
            return Outcome(asdict(run))

        request: Json = {"command": command}
        if not confined:
            request["unsandboxed"] = True
        if only:
            request["only"] = list(only)
        # A result says itself which tests it is about, so that of a whole run also serves a call for some.
        done = await turn.context.effect(
            "tool", RUN_TESTS, act, request=request, why=why, repeatable=confined, arguments=("command", "unsandboxed")
        )
        if isinstance(done.output, dict):
            return TestRun(**done.output)
        return TestRun(command, "not run", "cut off, with no result", complete=False, blocked=[])

    if _has_left_sandbox(turn, command):
        return await attempt(why, confined=False)
    run = await attempt(why, confined=True)
    if run.needs == "service" and _may_leave_sandbox(turn, run, command):
        return await attempt("You allowed the tests to run outside the sandbox.", confined=False)
    return run


async def _test_command(turn: RoleContext, folder: Path) -> str | None:
    if given := turn.context.state.details.test:
        return given
    return await turn.record(TEST_COMMAND, lambda: find_test_command(folder, turn.copy.project))


def _has_left_sandbox(turn: RoleContext, command: str) -> bool:
    """Whether the user has allowed that. A replay goes the way that it went, though the answer is known by now."""
    if (slot := turn.context.upcoming) and slot.effect and slot.effect.intent.name == RUN_TESTS:
        return "unsandboxed" in slot.effect.intent.request
    answered = (one for one in turn.context.state.questions.values() if one.answer and one.answer.choice != "reject")
    return any(topic_of(question) == UnconfinedTests(tests=command) for question in answered)


def _may_leave_sandbox(turn: RoleContext, run: TestRun, command: str) -> bool:
    text = (
        f"{run.needs_text}\nFor the rest of this run, run them outside the sandbox? The project's code and the team's "
        f"would have your files and the network.\n{command}"
    )
    return turn.context.ask_for_run(UnconfinedTests(tests=command).ask(text)).choice != "reject"


@asynccontextmanager
async def _folder_to_test(turn: RoleContext, over_original: Sequence[Change] | None) -> AsyncIterator[Path]:
    copy = turn.copy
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
