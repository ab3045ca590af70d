"""Reads the request and the project, plans, gives the steps to the other roles, and checks that they were done."""

from collections import Counter
from dataclasses import asdict, dataclass

from agent.coding.checks import TestRun
from agent.coding.context.outline import survey
from agent.coding.roles.base.checking import once_installed, tests_on_original
from agent.coding.roles.base.lookup import assignable_roles
from agent.coding.roles.base.records import BRIEFING, PlanStepResult, ProjectBriefing, RoundResult
from agent.coding.roles.base.role import Role, reading_tools
from agent.engine.events import StepsAdded
from agent.engine.step_state import StepState
from agent.executor.prompts import section
from agent.executor.recalling import recall_for
from agent.executor.schemas import closed
from agent.run.steps import RoleStep
from agent.run.stored import Json, Stored
from agent.tools.ask import AskUserTool
from agent.tools.base import BaseTool
from agent.tracer.text import names
from agent.words import counted

MOST_STEPS = 8
OUTLINE_TOKENS = 6_000
CHECK = "Run the syntax check, the linter and the tests, and correct what fails"
REPRODUCE = "Show the bug with a failing test"
TO_REDO = "The user has edited these since, so the team's work on them is to be redone"


@dataclass(frozen=True)
class PlanItem(Stored):
    """A step as the plan words it. The flags are those of a `RoleStep`."""

    role: str
    do: str
    files: list[str]
    optional: bool = False
    reproduces: bool = False
    verifies: bool = False

    def as_step(self, name: str, depends_on: list[str]) -> Json:
        step = RoleStep(
            id=name,
            role=self.role,
            description=self.do,
            depends_on=depends_on,
            optional=self.optional,
            reproduces=self.reproduces,
            verifies=self.verifies,
        )
        return step.stored() | {"files": self.files}  # a plan's step has this key even if it names no file


class ContextRole(Role):
    prompt = (
        "You plan. Read what you need of the project, then divide the request into as few steps as do it well: one is "
        "often enough. Each step says what to do and in which files, so that a colleague who has not read what you "
        "have can do it. New behaviour gets tests, in the project's own style. Plan no step that only runs tests or "
        "reviews. Ask the user only if the request cannot be done without the answer."
    )

    def tools(self) -> list[BaseTool]:
        return [*reading_tools(), AskUserTool()]

    async def run(self) -> RoundResult:
        turn = self.turn
        await self._record_briefing()
        steps = await self.plan()
        if self._starts_with_failing_test:
            files = [path for step in steps for path in step.files]
            steps.insert(0, PlanItem("debug", REPRODUCE, files, reproduces=True))
        steps.append(PlanItem("debug", CHECK, [], verifies=True))
        self._give_out(steps)
        gaps = _gaps_in(turn.context.join())
        why = " ".join(gaps) or "Each step that was to change files did."
        turn.hand_to("orchestrator", "Decide whether the work is complete", why, extra_rounds=turn.spec.extra_rounds)
        return RoundResult(statement=why, plan=[step.do for step in steps], gaps=gaps)

    @property
    def outline_tokens(self) -> int:
        return min(OUTLINE_TOKENS, self.turn.traits.window // 8)

    async def plan(self) -> list[PlanItem]:
        """The steps that change files. Those that show a bug and run the checks are put around them."""
        turn, roles = self.turn, assignable_roles()
        sections = [
            turn.project_sections,
            section("The tests before any change", _tests_in_brief(turn.briefing.baseline)),
            section("What is still missing", turn.spec.missing or ""),
            section(TO_REDO, names(turn.spec.redo)),
        ]
        if self._starts_with_failing_test:
            sections.append("A failing test for the bug is written before your first step, so plan only the fix.")
        sections += [
            section("Roles", "\n".join(f"- {name}: {takes}" for name, takes in roles.items())),
            f"End with the plan as JSON alone, in at most {MOST_STEPS} steps: "
            '{"steps": [{"role": "code", "do": "what to do", "files": ["each file to change or create"]}]}',
        ]
        conversation, loop = await self.start_tool_loop("plan", *sections)
        reply = await conversation.reply_as(_plan_schema(list(roles)), work=loop.run)
        return [PlanItem.read(step) for step in reply["steps"]]

    @property
    def _starts_with_failing_test(self) -> bool:
        return self.turn.is_fix and not self.turn.completed_turns_of("context")

    async def _record_briefing(self) -> None:
        """The other roles of this round read what this records."""
        turn = self.turn
        changed = [change.path for change in await turn.changes()]
        baseline = await self._baseline()
        memories = await recall_for(turn.services, turn.context, turn.traits, turn.request[:4_000], ["note"])
        preferences = [entry["text"] for entry in memories]

        def brief() -> ProjectBriefing:
            project = survey(turn.copy.folder, turn.request_sections, self.outline_tokens, turn.encoding)
            return ProjectBriefing(**asdict(project), changed=changed, baseline=baseline, preferences=preferences)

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


def _plan_schema(roles: list[str]) -> Json:
    files = {"type": "array", "items": {"type": "string", "minLength": 1}}
    step = closed({"role": {"enum": roles}, "do": {"type": "string", "minLength": 1}, "files": files})
    return closed({"steps": {"type": "array", "items": step, "minItems": 1, "maxItems": MOST_STEPS}})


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


ROLE = ContextRole
