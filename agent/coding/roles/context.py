"""Reads the request and the project, plans, gives the steps to the other roles, and checks that they were done."""

from collections import Counter
from dataclasses import asdict, replace

from agent.coding.checks import TestRun, is_test_file
from agent.coding.context.excerpts import END, Excerpt
from agent.coding.context.outline import survey
from agent.coding.roles.base.checking import once_installed, tests_on_original
from agent.coding.roles.base.lookup import assignable_roles
from agent.coding.roles.base.plans import HOW_TO_WRITE, Plan, PlanItem, plan_schema
from agent.coding.roles.base.presenting import diff_text, diffs_of
from agent.coding.roles.base.records import BRIEFING, PlanStepResult, ProjectBriefing, RoundResult
from agent.coding.roles.base.role import Role
from agent.coding.tools import ReadFileTool, reading_tools
from agent.coding.workspace.project_workspace import ProjectWorkspace
from agent.coding.workspace.working_copy import discard_copy
from agent.engine.events import StepsAdded
from agent.engine.outcomes import Rejected
from agent.engine.step_state import StepState
from agent.executor.conversation import Conversation
from agent.executor.prompts import joined, section
from agent.executor.recalling import recall_for
from agent.executor.tool_loop import ToolLoop
from agent.executor.window import clip
from agent.run.steps import RoleStep
from agent.tools.ask import AskUserTool
from agent.tools.base import BaseTool
from agent.tracer.text import names
from agent.words import counted

OUTLINE_TOKENS = 1_200
RULES_TOKENS = 3_000
DIFF_TOKENS = 4_000
CHECK = "Run the syntax check, the linter and the tests, and correct what fails"
REPRODUCE = "Show the bug with a failing test"
TO_REDO = "The user has edited these since, so the team's work on them is to be redone"
WITH_A_TEST = (
    "The step that fixes the bug also adds a test that fails without the fix, so list its test file. "
    "Leave that out only if a test that fails today shows the bug."
)


class ContextRole(Role):
    prompt = (
        "You plan. Read what you need of the project, making all the calls that you can at once. The outline gives the "
        "line of each definition, so read parts, with offset and limit. Then divide the request into as few steps as "
        "do it well: one is usually enough, tests included. A colleague who has read nothing does the step, and is "
        "shown only the lines that you list under `show`: those to edit, and those beside which to add. New behaviour "
        "gets tests, in the project's own style. Plan no step that only runs tests or reviews. Ask the user only if "
        "the request cannot be done without the answer."
    )
    may_test_with_fix = True  # or else the test of a bug is always a step of its own, and comes first
    _planning: tuple[Conversation, ToolLoop] | None = None

    def tools(self) -> list[BaseTool]:
        return [*reading_tools(ProjectWorkspace(self.turn.copy.project, is_numbered=True)), AskUserTool()]

    async def run(self) -> RoundResult:
        turn = self.turn
        await self._record_briefing()
        plan = await self._agreed(await self.plan())
        steps = self._with_checks([self._with_what_was_read(step) for step in plan.steps])
        self._give_out(steps)
        done = turn.context.join()
        gaps = _gaps_in(done)
        why = " ".join(gaps) or "Each step that was to change files did."
        turn.hand_to("orchestrator", "Decide whether the work is complete", why, extra_rounds=turn.spec.extra_rounds)
        caveats = [caveat for step in done for caveat in PlanStepResult.read(step.output).caveats]
        return RoundResult(
            statement=why,
            plan=[step.do for step in steps],
            gaps=gaps,
            caveats=[*(f"Assumed: {assumption}" for assumption in plan.assumptions), *caveats],
            summary=None if gaps else _summary_of(done),
        )

    @property
    def outline_tokens(self) -> int:
        return min(OUTLINE_TOKENS, self.turn.traits.window // 8)

    @property
    def rules_tokens(self) -> int:
        return min(RULES_TOKENS, self.turn.traits.window // 16)

    async def plan(self, correction: str = "") -> Plan:
        """The steps that change files. It is asked again after each `correction` that the user gives."""
        if self._planning is None:
            self._planning = await self.start_tool_loop("plan", *self._sections())
        conversation, loop = self._planning
        if correction:
            conversation.say(f"The user corrects your plan: {correction}\nEnd with the whole new plan as JSON alone.")
        return Plan.read(await conversation.reply_as(plan_schema(list(assignable_roles())), work=loop.run))

    def _sections(self) -> list[str]:
        """What stays the same from round to round comes first."""
        turn, briefing = self.turn, self.turn.briefing
        earlier = [step for one in turn.results_of("context", RoundResult) for step in one.plan if step != CHECK]
        sections = [
            turn.house_rules,
            turn.earlier_work,
            section("The project's files", briefing.outline or "The folder is empty."),
            section("The tests before any change", _tests_in_brief(briefing.baseline)),
            section("Your plan so far, which is done", "\n".join(f"- {step}" for step in earlier)),
            section("The team's change so far, which the files now have", briefing.so_far),
            section("What is still missing", turn.spec.missing or ""),
            section(TO_REDO, names(turn.spec.redo)),
        ]
        if self._is_first_round_of_fix:
            before = "A failing test for the bug is written before your first step, so plan only the fix."
            sections.append(WITH_A_TEST if self.may_test_with_fix else before)
        roles = "\n".join(f"- {name}: {takes}" for name, takes in assignable_roles().items())
        return [*sections, section("Roles", roles), HOW_TO_WRITE]

    async def _agreed(self, plan: Plan) -> Plan:
        """A person who is there sees a plan that is large or rests on a guess, before the work is paid for."""
        turn = self.turn
        if not turn.context.state.details.is_attended or turn.spec.missing or not plan.is_worth_showing:
            return plan
        while True:
            answer = await turn.context.ask(plan.question(turn.copy.project))
            if answer.choice == "approve":
                return plan
            if answer.choice == "revise":
                plan = await self.plan((answer.text or "").strip())
            elif turn.briefing.changed:  # the work of earlier rounds is not thrown away, and goes back to its review
                return Plan(steps=[])
            else:
                await discard_copy(turn.context, turn.copy)
                raise Rejected(f"The plan was rejected, and {turn.copy.project} is as it was.")

    def _with_what_was_read(self, step: PlanItem) -> PlanItem:
        """Of a file for which the plan names no lines, the step gets those that Context read, or else all."""
        named = {Excerpt.parse(text).path for text in step.show}
        read = self._pages_read()
        passed_on = [
            str(excerpt)
            for path in step.files
            if path not in named
            for excerpt in [page for page in read if page.path == path] or [Excerpt(path)]
        ]
        return replace(step, show=[*step.show, *passed_on])

    def _pages_read(self) -> list[Excerpt]:
        pages = []
        for call in self.turn.context.step.effects("tool"):
            if call.intent.name == ReadFileTool.name and call.outcome and call.outcome.error is None:
                first, length = (int(call.intent.request.get(key) or 0) for key in ("offset", "limit"))
                first = max(first, 1)
                pages += [Excerpt(path, first, first + length - 1 if length else END) for path in call.outcome.read]
        return pages

    def _with_checks(self, steps: list[PlanItem]) -> list[PlanItem]:
        """A test that comes with the fix is tried on the old code afterwards, which takes no call."""
        files, show = [path for step in steps for path in step.files], [one for step in steps for one in step.show]
        check = PlanItem("debug", CHECK, [], verifies=True)
        if not self._is_first_round_of_fix:
            return [*steps, check]
        reproduce = PlanItem("debug", REPRODUCE, files, show, reproduces=True)
        if self.may_test_with_fix and any(map(is_test_file, files)):
            return [*steps, reproduce, check]
        return [reproduce, *steps, check]

    @property
    def _is_first_round_of_fix(self) -> bool:
        return self.turn.is_fix and not self.turn.completed_turns_of("context")

    async def _record_briefing(self) -> None:
        """The other roles of this round read what this records."""
        turn = self.turn
        changes = await turn.changes()
        changed = [change.path for change in changes]
        so_far = clip(diff_text(await diffs_of(turn, changes)), min(DIFF_TOKENS, turn.traits.window // 8))
        baseline = await self._baseline()
        memories = await recall_for(turn.services, turn.context, turn.traits, turn.request[:4_000], ["note"])
        preferences = [entry["text"] for entry in memories]
        request = joined(turn.request_sections, turn.earlier_work, *changed)

        def brief() -> ProjectBriefing:
            found = survey(
                turn.copy.folder, request, self.outline_tokens, turn.encoding, rules_budget=self.rules_tokens
            )
            return ProjectBriefing(
                **asdict(found), changed=changed, baseline=baseline, preferences=preferences, so_far=so_far
            )

        await turn.record(BRIEFING, brief)

    async def _baseline(self) -> TestRun:
        """An extra round keeps the last one. After a review it is taken again, as the project may have moved on."""
        if self.turn.spec.missing is not None:
            return self.turn.briefing.baseline
        baseline = await tests_on_original(self.turn, [], "To tell failures that were there before from new ones.")
        return await once_installed(self.turn, baseline, original=True)

    def _give_out(self, steps: list[PlanItem]) -> None:
        """One after the other, since they share the working copy."""
        turn = self.turn
        turns_taken = Counter({step.role: len(turn.turns_of(step.role)) for step in steps})
        children = []
        previous: list[str] = []
        for step in steps:
            turns_taken[step.role] += 1
            name = f"{step.role}.{turns_taken[step.role]}"
            children.append(step.as_step(name, depends_on=previous))
            previous = [name]
        why = f"From the request and {counted(turn.briefing.files, 'file')} in the project."
        given = "; ".join(f"{step.role.capitalize()}: {step.do}" for step in steps)
        what = f"Give out {counted(len(steps), 'step')}"
        turn.context.decide("route", what, f"{why} {given}", None, [step.stored() for step in steps])
        turn.context.add_steps(StepsAdded(steps=children, origin="model", children=True, why=why))


def _tests_in_brief(run: TestRun) -> str:
    if run.failures:
        return f"{run.summary}. Failing: {names(list(run.failures))}"
    return f"{run.summary}."


def _gaps_in(done: list[StepState]) -> list[str]:
    """A sentence for each step that changed nothing, and then what the steps themselves left undone."""
    idle, reported = [], []
    for step in done:
        result = PlanStepResult.read(step.output)
        if result.changed == []:
            idle.append(f"This step changed no file: {step.spec.description.rstrip('.')}.")
        reported += result.gaps
    return idle + reported


def _summary_of(done: list[StepState]) -> str | None:
    """None unless each planned step gave one, and changed every file that it was given."""
    summaries = []
    for step in done:
        spec, result = step.spec.as_kind(RoleStep), PlanStepResult.read(step.output)
        if spec.verifies or spec.reproduces:
            continue
        if not result.is_summed_up or not set(spec.files) <= set(result.changed or ()):
            return None
        summaries.append(result.statement)
    return " ".join(summaries)


ROLE = ContextRole
