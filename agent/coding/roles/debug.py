"""Shows a bug with a failing test, and corrects the code from the real output of the checks."""

import re
from dataclasses import replace
from typing import Any

from agent.coding.checks import TestRun, compare, is_test_file
from agent.coding.checks.findings import Findings, examine, real_failures
from agent.coding.checks.results import WHOLE_RUN
from agent.coding.checks.testing import once_installed, tests_on_original
from agent.coding.plan_step import carry_out
from agent.coding.role import CHANGING, Role
from agent.coding.role_context import RoleContext
from agent.coding.workspace.transaction import strangers
from agent.coding.workspace.working_copy import put_back
from agent.engine.threads import in_thread
from agent.executor.briefing import section
from agent.small.coding import debugging
from agent.tracer.text import count, names

MOST_ROUNDS = 4
MOST_REPRODUCTIONS = 2
REPORT_TOKENS = 6_000
PROMPT = (
    "You debug. Work from the real output: find the cause, and make the smallest change that removes it. Change a "
    "test only if the test is wrong, and then say so. Never skip, delete or weaken one to get a pass. The checks are "
    "run again after you. End with one or two sentences on the cause."
)
REPRODUCE = (
    "Do not fix the bug yet. Add a test of the right behaviour, which fails today because of this bug. If a test that "
    'fails already shows it, change nothing, and end with this JSON alone: {"shown_by": ["the full name of that test"]}'
)


async def run(member: RoleContext) -> dict[str, Any]:
    if member.spec.get("verifies"):
        return await _verify(member)
    return await (_reproduce(member) if member.spec.get("reproduces") else carry_out(member))


async def _reproduce(member: RoleContext) -> dict[str, Any]:
    before = TestRun(**member.briefing["baseline"])
    showing, is_presumed = await (_show_by_rule if member.traits.compact else _show_with_tools)(member, before)
    if not showing:
        statement = "Not reproduced: no test fails because of it."
    elif is_presumed:
        statement = f"No test was written or named for it. Presumed to show it, as they fail already: {names(showing)}."
    else:
        statement = f"Reproduced by {names(showing)}."
    member.context.decide("check", "Reproduce the bug", statement, None, showing)
    return {"statement": statement, "showing_bug": showing} | ({"presumed": showing} if is_presumed else {})


async def _show_by_rule(member: RoleContext, before: TestRun) -> tuple[list[str], bool]:
    """The tests that show the bug, and whether that is only presumed."""
    if presumed := debugging.failures_about(member, before):
        return presumed, True
    if not await debugging.write_failing_test(member):
        return [], False
    now = await _without_the_fix(member)
    return real_failures(now, compare(before, now).new_failures), False


async def _show_with_tools(member: RoleContext, before: TestRun) -> tuple[list[str], bool]:
    """The tests that show the bug, and whether that is only presumed."""
    failing = Findings([], [], before, before, list(before.failures)).report(REPORT_TOKENS)
    step = section("Your step", f"{member.instruction}\nIt may lie in: {', '.join(member.spec['files'])}\n{REPRODUCE}")
    conversation, loop = await member.start_tool_loop(
        "reply", member.project_notes, section("The tests today", failing), step
    )
    for _ in range(MOST_REPRODUCTIONS):
        named, now = _shown_by(await loop.run()), await _without_the_fix(member)
        compared = compare(before, now)
        confirmed = [name for name in compared.old_failures if name in (named or ())]
        if showing := real_failures(now, compared.new_failures) + confirmed:
            return showing, False
        presumed = [name for name in compared.old_failures if name == WHOLE_RUN or _is_in_request(name, member.task)]
        if presumed and named != []:
            return presumed, True
        conversation.say(f"On the code as it was, no test shows the bug ({now.summary}). {REPRODUCE}")
    return [], False


def _shown_by(reply: str) -> list[Any] | None:
    """The field `shown_by`, if the reply has it as JSON. What its prose says of a test counts for nothing."""
    from json_repair import repair_json

    start = re.search(r'\{\s*"shown_by"', reply)
    match start and repair_json(reply[start.start() : reply.rfind("}") + 1], return_objects=True):
        case {"shown_by": list(tests)}:
            return tests
    return None


def _is_in_request(test: str, request: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(test.rpartition('::')[2])}(?!\w)", request))


async def _without_the_fix(member: RoleContext) -> TestRun:
    tests = [change for change in await member.changes() if is_test_file(change.path)]
    if not tests:
        return TestRun(**member.briefing["baseline"])
    return await tests_on_original(member, tests, "To see the tests fail on the code as it was.")


async def _verify(member: RoleContext) -> dict[str, Any]:
    showing_bug = [name for result in member.results_of("debug") for name in result.get("showing_bug", ())]
    found = await examine(member, "To check what the team wrote.", showing_bug)
    if found.changes and not found.is_clean:
        found = await _correct(member, found)
    if found.tests.needs == "install" and found.before.needs != "install":
        found = replace(found, tests=await once_installed(member, found.tests))
    checks, warnings = found.checks(), found.warnings()
    if member.is_fix:
        presumed = [name for result in member.results_of("debug") for name in result.get("presumed", ())]
        checks.insert(0, found.reproduction(await _without_the_fix(member), presumed))
    if folders := await in_thread(strangers, member.copy.project):
        warnings.append(
            f"The project holds {names(folders)}, as after an unfinished apply, and may be half changed. "
            "That is left alone, unless you resume or undo the run that made it."
        )
    if member.traits.compact and found.failing and debugging.are_made_up(found):
        warnings.append("A small model wrote the failing tests too, so the mistake may be in a test.")
    changes = [change.to_json() for change in found.changes]
    return {"statement": found.in_brief, "checks": checks, "warnings": warnings, "checked": changes}


async def _correct(member: RoleContext, found: Findings) -> Findings:
    """Each round starts where the last ended. If none gets everything to pass, the best attempt is the one kept."""
    best, context, conversation, loop = found, member.context, None, None
    rounds = debugging.rounds_for(member, found, MOST_ROUNDS) if member.traits.compact else MOST_ROUNDS
    for number in range(1, rounds + 1):
        if not found.is_mendable:
            break
        context.decide("retry", f"Correct the code, round {number} of {rounds}", f"Round {number}: {found.in_brief}.")
        if member.traits.compact:
            if not await debugging.correct(member, found, number):
                continue
        else:
            output = section("What the checks say", found.report(REPORT_TOKENS))
            if conversation is None or loop is None:
                changed = section("Files that the team changed", "\n".join(change.path for change in found.changes))
                conversation, loop = await member.start_tool_loop("reply", member.project_notes, changed, output)
            else:
                conversation.say(output)
            await loop.run()
            if await member.changes() == found.changes:  # it has no more to try
                break
        found = await examine(member, f"To check correction {number}.", found.showing_bug, found)
        best = found if found.score > best.score else best
    if best.changes != found.changes:
        why = f"{count(rounds, 'round')} did not get everything to pass, and it did best: {best.in_brief}."
        context.decide("check", "Go back to an earlier attempt", why)
        await put_back(context, member.copy, best.changes)
    return best


ROLE = Role(PROMPT, run, CHANGING, takes="finds the cause of a fault that is not yet understood, and removes it")
