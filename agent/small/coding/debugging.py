"""Debugging with a small model, which mends a slip when shown it, but seldom a wrong idea."""

import re

from agent.coding.checks import TestRun, is_test_file
from agent.coding.checks.findings import Findings, gist
from agent.coding.role_context import RoleContext
from agent.small.coding.planning import test_file_for
from agent.small.coding.writing import FROM_THE_USER, write, write_tests

ROUNDS_FOR_OWN_TESTS = 2
MOST_FAILURES_SHOWN = 2


def failures_about(member: RoleContext, before: TestRun) -> list[str]:
    """The failing tests that share a name with the request, or all of them if it speaks of tests."""
    words = set(re.findall(r"\w{4,}", member.task.lower()))
    if words & {"test", "tests"}:
        return [name for name in before.failures if name.rpartition("::")[2] in member.task] or list(before.failures)
    return [name for name, text in before.failures.items() if words & set(re.findall(r"\w+(?=\()", text.lower()))]


async def write_failing_test(member: RoleContext) -> bool:
    module = next((path for path in member.spec["files"] if path.endswith(".py") and not is_test_file(path)), None)
    return module is not None and await write_tests(member, await test_file_for(member, module), module)


def are_made_up(found: Findings) -> bool:
    """Whether every failing test is one that the model thought of."""
    added = {change.path for change in found.changes if change.before is None}
    return all("::" in n and n.partition("::")[0] in added and FROM_THE_USER not in n for n in found.failing)


def rounds_for(member: RoleContext, found: Findings, most: int) -> int:
    """A test that the model made up is weak evidence, and must not overturn a change that the user asked for."""
    if found.problems or not are_made_up(found):
        return most
    return 0 if member.feedback else ROUNDS_FOR_OWN_TESTS


async def correct(member: RoleContext, found: Findings, number: int) -> bool:
    """It is shown the failure once. After that, a new file is written again from the request alone."""
    changes = [change for change in found.changes if change.after and not is_test_file(change.path)]
    flawed = [change for change in changes if change.path in {problem.path for problem in found.problems}]
    blocked = found.blocked
    failing = [name for name in found.failing if name not in blocked]
    output = "\n".join(found.tests.failures.get(name, "") for name in failing)
    if not (suspects := flawed or sorted(changes, key=lambda change: -output.rfind(change.path))):
        return False
    path, is_new = suspects[0].path, suspects[0].before is None
    is_slip = flawed or re.search(r"(?<!Assertion)Error\b", output)
    # Shown code with a wrong result, the smallest models copy it back unchanged.
    if is_new and not member.feedback and (number > 1 or (member.traits.needs_steering and not is_slip)):
        return bool(await write(member, path, varied=True, afresh=True))
    lines = [f"Line {problem.line}: {problem.message}" for problem in found.problems if problem.path == path]
    lines = lines or [_told(found.tests.failures.get(name, name)) for name in failing]
    return bool(await write(member, path, failure="\n".join(lines[:MOST_FAILURES_SHOWN]), varied=number > 1))


def _told(failure: str) -> str:
    asserted = re.search(r"^>?\s*(assert .*)", failure, re.MULTILINE)
    return f"`{asserted[1][:200]}` fails with: {gist(failure)}" if asserted else gist(failure)
