"""One step of a plan, for any role that changes files."""

from dataclasses import dataclass, field

from agent.coding.checks.shell_tool import ProjectShellTool
from agent.coding.roles.base.records import PlanStepResult
from agent.coding.roles.base.role import Role
from agent.coding.tools import ChangeFilesTool, FinishTool, reading_tools
from agent.coding.workspace.project_workspace import ProjectWorkspace
from agent.executor.conversation import Conversation
from agent.executor.prompts import section
from agent.executor.tool_loop import ToolLoop
from agent.models.base import ToolResults
from agent.run.coding import TurnResult
from agent.run.steps import RoleStep
from agent.tools.base import BaseTool
from agent.tracer.text import names

LONGEST_SIGN_OFF = 3  # words, as in "Done."


@dataclass(frozen=True)
class WorkDone:
    account: str = ""  # in the model's words
    gaps: list[str] = field(default_factory=list)  # why any file was left alone
    caveats: list[str] = field(default_factory=list)
    is_summed_up: bool = False  # the model ended by calling `finish`


async def until_finished(conversation: Conversation, loop: ToolLoop) -> WorkDone:
    """Last words that come without `finish` may hold a caveat, and no rule can tell. So they count as one."""
    while (said := await loop.take_turn()) is None:
        results = conversation.history[-1]
        assert isinstance(results, ToolResults)
        ends = [outcome.call.arguments for outcome in results.outcomes if outcome.call.name == FinishTool.name]
        if ends and not any(outcome.is_error for outcome in results.outcomes):
            caveats = [caveat.strip() for caveat in ends[-1].get("caveats") or () if caveat.strip()]
            return WorkDone(ends[-1]["summary"].strip(), caveats=caveats, is_summed_up=True)
    said = said.strip()
    is_sign_off = said.isascii() and len(said.split()) <= LONGEST_SIGN_OFF
    return WorkDone(said, caveats=[] if is_sign_off else [said])


class StepWorker:
    """Has the model do a role's step."""

    def __init__(self, role: Role) -> None:
        self.role, self.turn = role, role.turn

    async def work(self) -> WorkDone:
        step = self.turn.instruction
        if files := self.turn.spec.files:
            step += f"\nFiles: {', '.join(files)}"
        turn = self.turn
        conversation, loop = await self.role.start_tool_loop(
            "reply",
            turn.house_rules,
            section("The rest of the plan", self._plan_so_far()),
            await turn.quote(turn.spec.excerpts),
            section("Your step", step),
        )
        return await until_finished(conversation, loop)

    def _plan_so_far(self) -> str:
        steps, parent = self.turn.context.state.steps, self.turn.context.step.parent
        assert parent is not None
        lines = []
        for name in steps[parent].children:
            spec = steps[name].spec.as_kind(RoleStep)
            is_a_check_to_come = (spec.verifies or spec.reproduces) and not steps[name].output
            if is_a_check_to_come or name == self.turn.context.step.id:
                continue
            line = f"- {spec.description}"
            if output := steps[name].output:
                line += f"\n  Done: {TurnResult.read(output).statement}"
            lines.append(line)
        return "\n".join(lines)


class ChangingRole(Role):
    """A role that carries out the steps that Context gives it. A subclass needs only a `prompt` and `takes`."""

    def tools(self) -> list[BaseTool]:
        project = self.turn.copy.project
        return [*reading_tools(ProjectWorkspace(project)), ChangeFilesTool(), ProjectShellTool(project), FinishTool()]

    async def run(self) -> TurnResult:
        """What the step changed is read from the working copy, whatever the model says."""
        before = await self.turn.changes()
        done = await self.turn.strategy.choose(StepWorker)(self).work()
        after = await self.turn.changes()
        changed = sorted({change.path for change in {*before} ^ {*after}})
        return PlanStepResult(
            statement=done.account or (f"Changed {names(changed)}." if changed else "Changed nothing."),
            gaps=done.gaps,
            caveats=done.caveats,
            is_summed_up=done.is_summed_up,
            changed=changed if changed or not self.turn.spec.optional else None,
        )
