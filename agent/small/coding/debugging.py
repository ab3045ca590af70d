"""Debugging with a small model, which mends a slip when shown it, but seldom a wrong idea."""

import re

from agent.coding.checks import TestRun, compare, is_test_file
from agent.coding.checks.findings import Findings
from agent.coding.checks.gists import gist, real_failures
from agent.coding.roles.debug import BugTests, DebugRole
from agent.coding.workspace.changes import Change
from agent.small.coding.files import is_module, name_test_file
from agent.small.coding.writing_code import Written, write_code
from agent.small.coding.writing_tests import FROM_THE_USER, write_tests

ROUNDS_FOR_OWN_TESTS = 2
MOST_FAILURES_SHOWN = 2


class SmallDebug(DebugRole):
    stops_when_idle = False  # each round is a new question, and a later one is sampled differently

    async def show_bug(self, before: TestRun) -> BugTests:
        turn = self.turn
        if presumed := _failures_about(turn.task, before):
            return BugTests(presumed, are_presumed=True)
        module = next(filter(is_module, turn.spec.files), None)
        if module is None or not await write_tests(turn, await name_test_file(turn, module), module):
            return BugTests([])
        now = await self.tests_without_the_fix()
        return BugTests(real_failures(now, compare(before, now).new_failures))

    async def warnings(self, found: Findings) -> list[str]:
        warnings = await super().warnings(found)
        if found.failing and _are_made_up(found):
            warnings.append("A small model wrote the failing tests too, so the mistake may be in a test.")
        return warnings

    def rounds_for(self, found: Findings) -> int:
        """A test that the model made up is weak evidence, and must not overturn a change that the user asked for."""
        if found.problems or not _are_made_up(found):
            return super().rounds_for(found)
        return 0 if self.turn.feedback else ROUNDS_FOR_OWN_TESTS

    async def correct_once(self, found: Findings, number: int) -> bool:
        """It is shown the failure once. After that, a new file is written again from the request alone."""
        suspect = _suspect(found)
        if suspect is None:
            return False
        if self._starts_afresh(suspect, found, number):
            written = await write_code(self.turn, suspect.path, varied=True, afresh=True)
        else:
            failure = "\n".join(_failures_of(suspect.path, found)[:MOST_FAILURES_SHOWN])
            written = await write_code(self.turn, suspect.path, failure=failure, varied=number > 1)
        return written is Written.CHANGED

    def _starts_afresh(self, suspect: Change, found: Findings, number: int) -> bool:
        if suspect.before is not None or self.turn.feedback:
            return False
        if number > 1:
            return True
        is_slip = found.problems_in(suspect.path) or re.search(r"(?<!Assertion)Error\b", _output_of(found))
        # Shown code with a wrong result, the smallest models copy it back unchanged.
        return self.turn.traits.needs_steering and not is_slip


def _failures_about(task: str, run: TestRun) -> list[str]:
    """The failing tests that share a name with the request, or all of them if it speaks of tests."""
    words = set(re.findall(r"\w{4,}", task.lower()))
    if words & {"test", "tests"}:
        return [name for name in run.failures if name.rpartition("::")[2] in task] or list(run.failures)
    return [name for name, text in run.failures.items() if words & set(re.findall(r"\w+(?=\()", text.lower()))]


def _are_made_up(found: Findings) -> bool:
    """Whether every failing test is one that the model thought of."""
    added = {change.path for change in found.changes if change.before is None}

    def is_made_up(test: str) -> bool:
        file, _, name = test.partition("::")
        return bool(name) and file in added and FROM_THE_USER not in test

    return all(map(is_made_up, found.failing))


def _suspect(found: Findings) -> Change | None:
    """The file to correct: the first with a problem of syntax or lint, or else the last that a failure names."""
    code = [change for change in found.changes if change.after and not is_test_file(change.path)]
    for change in code:
        if found.problems_in(change.path):
            return change
    output = _output_of(found)
    return max(code, key=lambda change: output.rfind(change.path), default=None)


def _output_of(found: Findings) -> str:
    return "\n".join(found.tests.failures.get(name, "") for name in found.mendable_failures)


def _failures_of(path: str, found: Findings) -> list[str]:
    """One line for each."""
    if problems := found.problems_in(path):
        return [f"Line {problem.line}: {problem.message}" for problem in problems]
    return [_in_one_line(found.tests.failures.get(name, name)) for name in found.mendable_failures]


def _in_one_line(failure: str) -> str:
    if asserted := re.search(r"^>?\s*(assert .*)", failure, re.MULTILINE):
        return f"`{asserted[1][:200]}` fails with: {gist(failure)}"
    return gist(failure)
