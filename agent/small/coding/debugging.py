"""Debugging with a small model, which mends a slip when shown it, but seldom a wrong idea."""

import re

from agent.coding.checks import TestRun, compare, is_test_file
from agent.coding.checks.findings import Findings
from agent.coding.checks.gists import real_failures
from agent.coding.roles.debug import BugTests, DebugRole
from agent.coding.workspace.changes import Change
from agent.small.coding.failures import expectation_in, in_words
from agent.small.coding.files import is_module, name_test_file
from agent.small.coding.writing_code import Written, write_code
from agent.small.coding.writing_tests import is_from_the_user, write_tests

ROUNDS_FOR_OWN_TESTS = 2
ROUNDS_FOR_EXAMPLES = 7
ROUNDS_BETWEEN_REPAIRS = 3
MOST_FAILURES_SHOWN = 2
# Asked the same thing again, the model has the same idea again. These take turns.
REMINDERS = (
    "Take care that `{call}` returns {result}. Write the code with no docstring.",
    "First explain in a few sentences why `{call}` returns {result}. Then write the code, with no docstring.",
)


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
        if not found.problems and _are_made_up(found):
            return 0 if self.turn.feedback else ROUNDS_FOR_OWN_TESTS
        suspect = _suspect(found)
        if suspect and self._can_start_afresh(suspect) and any(map(is_from_the_user, found.tests.tests)):
            return ROUNDS_FOR_EXAMPLES  # each attempt is a new chance, and the examples tell a good one
        return super().rounds_for(found)

    async def correct_once(self, found: Findings, number: int) -> bool:
        """Either it is shown its code and the failure, or it writes a new file again from the request."""
        suspect = _suspect(found)
        if suspect is None:
            return False
        if self._starts_afresh(suspect, found, number):
            reminder = _reminder(found, number)
            written = await write_code(self.turn, suspect.path, varied=True, afresh=True, reminder=reminder)
        else:
            failure = "\n".join(_failures_of(suspect.path, found)[:MOST_FAILURES_SHOWN])
            written = await write_code(self.turn, suspect.path, failure=failure, varied=number > 1)
        return written is Written.CHANGED

    def _can_start_afresh(self, suspect: Change) -> bool:
        return suspect.before is None and not self.turn.feedback

    def _starts_afresh(self, suspect: Change, found: Findings, number: int) -> bool:
        """Shown code with a wrong result, the smallest models tend to copy it back, so most rounds do not show it."""
        if not self._can_start_afresh(suspect):
            return False
        if number > 1:
            return number % ROUNDS_BETWEEN_REPAIRS != 0
        is_slip = found.problems_in(suspect.path) or re.search(r"(?<!Assertion)Error\b", _output_of(found))
        return self.turn.traits.needs_steering and not is_slip


def _reminder(found: Findings, number: int) -> str:
    """Of one of the user's examples that the last attempt got wrong. A made-up result is never held up as right."""
    failures = (found.tests.failures.get(name, "") for name in _failing_examples(found))
    missed = [expected for expected in map(expectation_in, failures) if expected]
    if not missed:
        return ""
    example = missed[(number - 1) % len(missed)]
    return REMINDERS[(number - 1) % len(REMINDERS)].format(call=example.call, result=example.result)


def _failing_examples(found: Findings) -> list[str]:
    return list(filter(is_from_the_user, found.mendable_failures))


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
        return bool(name) and file in added and not is_from_the_user(test)

    return all(map(is_made_up, found.failing))


def _suspect(found: Findings) -> Change | None:
    """The file to correct: the first with a problem of syntax or lint, or else the last that a failure names."""
    code = [change for change in found.changes if change.after and not is_test_file(change.path)]
    for change in code:
        if found.problems_in(change.path):
            return change
    output = _output_of(found)
    return max(code, key=lambda change: (output.rfind(change.path), is_module(change.path)), default=None)


def _output_of(found: Findings) -> str:
    return "\n".join(found.tests.failures.get(name, "") for name in found.mendable_failures)


def _failures_of(path: str, found: Findings) -> list[str]:
    """One line for each."""
    if problems := found.problems_in(path):
        return [f"Line {problem.line}: {problem.message}" for problem in problems]
    return [in_words(found.tests.failures.get(name, name)) for name in found.mendable_failures]
