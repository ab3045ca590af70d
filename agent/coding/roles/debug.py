"""Shows a bug with a failing test, and corrects the code from the real output of the checks."""

import re
from dataclasses import dataclass, replace
from typing import Any

from agent.coding.checks import TestRun, compare, is_test_file
from agent.coding.checks.findings import Findings
from agent.coding.checks.gists import real_failures
from agent.coding.checks.results import WHOLE_RUN
from agent.coding.context.excerpts import around_places_in
from agent.coding.roles.base.checking import examine, new_tests_on_original, once_installed, with_whole_suite
from agent.coding.roles.base.plan_step import ChangingRole, until_finished
from agent.coding.roles.base.presenting import diff_text, diffs_of
from agent.coding.roles.base.records import Reproduction, Trial, Verification
from agent.coding.roles.base.role_context import RoleContext
from agent.coding.workspace.changes import Change
from agent.coding.workspace.transaction import strangers
from agent.coding.workspace.working_copy import put_back
from agent.engine.threads import in_thread
from agent.executor.conversation import Conversation
from agent.executor.prompts import joined, section
from agent.executor.tool_loop import ToolLoop
from agent.executor.window import clip
from agent.run.coding import TurnResult
from agent.run.steps import RoleStep
from agent.tracer.text import names
from agent.words import counted

MOST_ROUNDS = 4
MOST_REPRODUCTIONS = 2
MOST_QUOTED = 2  # failures whose code is shown
REPORT_TOKENS = 6_000
REPRODUCE = (
    "Change only tests. Add a test of the right behaviour, which fails where the bug is not fixed. If a test that "
    'fails already shows it, change nothing, and end with this JSON alone: {"shown_by": ["the full name of that test"]}'
)


@dataclass(frozen=True)
class BugTests:
    """The tests that show a bug."""

    names: list[str]
    are_presumed: bool = False  # they failed already, and nobody named them for it


class DebugRole(ChangingRole):
    takes = "finds the cause of a fault that is not yet understood, and removes it"
    prompt = (
        "You debug. Work from the real output: find the cause, and make the smallest change that removes it. Change a "
        "test only if the test is wrong, and then say so. Never skip, delete or weaken one to get a pass. Call finish "
        "in the same reply as your last change, and give the cause: the checks are run again after you."
    )
    # All the rounds of correction are one conversation, so a model that changes nothing has no more to try.
    stops_when_idle = True

    def __init__(self, turn: RoleContext) -> None:
        super().__init__(turn)
        self._correcting: tuple[Conversation, ToolLoop] | None = None
        self._caveats: list[str] = []
        self._trial = next((earlier.trial for earlier in self._reproductions() if earlier.trial), None)

    async def run(self) -> TurnResult:
        if self.turn.spec.verifies:
            return await self._verify()
        if self.turn.spec.reproduces:
            return await self._reproduce()
        return await super().run()

    async def _reproduce(self) -> Reproduction:
        tests = await self.show_bug(self.turn.briefing.baseline)
        showing = tests.names
        if not showing:
            statement = "Not reproduced: no test fails because of it."
        elif tests.are_presumed:
            statement = (
                f"No test was written or named for it. Presumed to show it, as they fail already: {names(showing)}."
            )
        else:
            statement = f"Reproduced by {names(showing)}."
        self.turn.context.decide("check", "Reproduce the bug", statement, None, showing)
        presumed = showing if tests.are_presumed else []
        return Reproduction(statement=statement, showing_bug=showing, presumed=presumed, trial=self._trial)

    async def show_bug(self, before: TestRun) -> BugTests:
        """Find or write the tests that fail because of the bug."""
        turn = self.turn
        if turn.spec.depends_on:  # the fix came first, and was to bring its test
            now = await self.tests_without_the_fix()
            if showing := real_failures(now, compare(before, now).new_failures):
                return BugTests(showing)
        failing = Findings([], [], before, before, list(before.failures)).report(REPORT_TOKENS)
        step = f"{turn.instruction}\nThe plan's files: {', '.join(turn.spec.files)}\n{REPRODUCE}"
        conversation, loop = await self.start_tool_loop(
            "reply",
            turn.house_rules,
            await self._work_so_far(await turn.changes() if turn.spec.depends_on else [], turn.spec.excerpts),
            section("The tests before any change", failing),
            section("Your step", step),
        )
        for _ in range(MOST_REPRODUCTIONS):
            named = _shown_by((await until_finished(conversation, loop)).account)
            now = await self.tests_without_the_fix()
            compared = compare(before, now)
            confirmed = [name for name in compared.old_failures if name in (named or ())]
            if showing := real_failures(now, compared.new_failures) + confirmed:
                return BugTests(showing)
            presumed = [name for name in compared.old_failures if name == WHOLE_RUN or _is_named_in(turn.task, name)]
            is_denied = named == []  # the model says that no old failure shows it
            if presumed and not is_denied:
                return BugTests(presumed, are_presumed=True)
            conversation.say(f"On the code as it was, no test shows the bug ({now.summary}). {REPRODUCE}")
        return BugTests([])

    async def tests_without_the_fix(self) -> TestRun:
        """Rust keeps tests beside the code. Before any fix, what was added to such a file is taken for a test."""
        turn, changes = self.turn, await self.turn.changes()
        tests = [change for change in changes if is_test_file(change.path)]
        if turn.spec.reproduces and not turn.spec.depends_on:
            tests = [change for change in changes if change in tests or change.path.endswith(".rs")]
        elif self._trial and tests == [change for change in self._trial.tests if is_test_file(change.path)]:
            tests = self._trial.tests
        if not tests:
            return turn.briefing.baseline
        if self._trial is None or self._trial.tests != tests:
            self._trial = Trial(tests, await new_tests_on_original(turn, tests))
        return self._trial.run

    async def _work_so_far(self, changes: list[Change], excerpts: list[str]) -> str:
        turn = self.turn
        diff = clip(diff_text(await diffs_of(turn, changes)), REPORT_TOKENS)
        return joined(section("The team's change so far", diff), await turn.quote(excerpts))

    async def _verify(self) -> Verification:
        turn, reproductions = self.turn, self._reproductions()
        showing_bug = [name for earlier in reproductions for name in earlier.showing_bug]
        found = await examine(turn, "To check what the team wrote.", showing_bug)
        if found.changes and not found.is_clean:
            found = await self._correct(found)
        found = await with_whole_suite(turn, found)
        if found.needs_new_install:
            found = replace(found, tests=await once_installed(turn, found.tests))
        checks = found.checks()
        if turn.is_fix:
            presumed = [name for earlier in reproductions for name in earlier.presumed]
            checks.insert(0, found.reproduction(await self.tests_without_the_fix(), presumed))
        warnings = await self.warnings(found)
        return Verification(
            statement=found.in_brief,
            checks=checks,
            warnings=warnings,
            checked=found.changes,
            caveats=list(dict.fromkeys(self._caveats)),
            is_green=found.is_green,
        )

    def _reproductions(self) -> list[Reproduction]:
        earlier = self.turn.completed_turns_of("debug")
        return [Reproduction.read(step.output) for step in earlier if step.spec.as_kind(RoleStep).reproduces]

    async def warnings(self, found: Findings) -> list[str]:
        """What the review is to say beside the results of the checks."""
        warnings = found.warnings()
        if folders := await in_thread(strangers, self.turn.copy.project):
            warnings.append(
                f"The project holds {names(folders)}, as after an unfinished apply, and may be half changed. "
                "That is left alone, unless you resume or undo the run that made it."
            )
        return warnings

    async def _correct(self, found: Findings) -> Findings:
        """Each round starts where the last ended. If none gets everything to pass, the best attempt is kept."""
        context, best, rounds = self.turn.context, found, self.rounds_for(found)
        for number in range(1, rounds + 1):
            if not found.is_mendable:
                break
            what = f"Correct the code, round {number} of {rounds}"
            context.decide("retry", what, f"Round {number}: {found.in_brief}.")
            if await self.correct_once(found, number):
                found = await examine(self.turn, f"To check correction {number}.", found.showing_bug, found)
            elif self.stops_when_idle:
                break
            if found.score > best.score:
                best = found
        if best.changes != found.changes:
            why = f"{counted(rounds, 'round')} did not get everything to pass, and it did best: {best.in_brief}."
            context.decide("check", "Go back to an earlier attempt", why)
            await put_back(context, self.turn.copy, best.changes)
        return best

    def rounds_for(self, found: Findings) -> int:
        """How often the code may be corrected."""
        return MOST_ROUNDS

    async def correct_once(self, found: Findings, number: int) -> bool:
        """Returns whether that round, counted from 1, changed a file."""
        output = section("What the checks say", found.report(REPORT_TOKENS))
        if self._correcting is None:
            failures = [found.tests.failures.get(name, "") for name in found.mendable_failures[:MOST_QUOTED]]
            failures += map(str, found.problems[:MOST_QUOTED])
            places = [str(excerpt) for failure in failures for excerpt in around_places_in(failure)]
            work = await self._work_so_far(found.changes, places)
            conversation, loop = await self.start_tool_loop("reply", self.turn.house_rules, work, output)
            self._correcting = conversation, loop
        else:
            conversation, loop = self._correcting
            conversation.say(output)
        done = await until_finished(conversation, loop)
        self._caveats += [f"After a check failed: {done.account}", *done.caveats] if done.is_summed_up else done.caveats
        return await self.turn.changes() != found.changes


def _shown_by(reply: str) -> list[Any] | None:
    """The field `shown_by`, if the reply has it as JSON. What its prose says of a test counts for nothing."""
    from json_repair import repair_json

    start = re.search(r'\{\s*"shown_by"', reply)
    if start is None:
        return None
    match repair_json(reply[start.start() : reply.rfind("}") + 1], return_objects=True):
        case {"shown_by": list(tests)}:
            return tests
    return None


def _is_named_in(request: str, test: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(test.rpartition('::')[2])}(?!\w)", request))


ROLE = DebugRole
