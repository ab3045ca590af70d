"""One step of a plan, for any role that changes files."""

from dataclasses import dataclass, field

from agent.coding.checks.shell_tool import ProjectShellTool
from agent.coding.roles.base.records import PlanStepResult
from agent.coding.roles.base.role import Role, reading_tools
from agent.coding.tools import ChangeFilesTool
from agent.executor.prompts import section
from agent.run.coding import TurnResult
from agent.tools.base import BaseTool
from agent.tracer.text import names


@dataclass(frozen=True)
class WorkDone:
    account: str = ""  # in the model's words
    gaps: list[str] = field(default_factory=list)  # why any file was left alone


class StepWorker:
    """Has the model do a role's step."""

    def __init__(self, role: Role) -> None:
        self.role, self.turn = role, role.turn

    async def work(self) -> WorkDone:
        step = self.turn.instruction
        if files := self.turn.spec.files:
            step += f"\nFiles: {', '.join(files)}"
        _, loop = await self.role.start_tool_loop(
            "reply", self.turn.project_sections, section("The plan", self._plan_so_far()), section("Your step", step)
        )
        return WorkDone((await loop.run()).strip())

    def _plan_so_far(self) -> str:
        steps, parent = self.turn.context.state.steps, self.turn.context.step.parent
        assert parent is not None
        lines = []
        for name in steps[parent].children:
            line = f"- {steps[name].spec.description} "
            if output := steps[name].output:
                line += f"Done: {TurnResult.read(output).statement}"
            lines.append(line)
        return "\n".join(lines)


class ChangingRole(Role):
    """A role that carries out the steps that Context gives it. A subclass needs only a `prompt` and `takes`."""

    def tools(self) -> list[BaseTool]:
        return [*reading_tools(), ChangeFilesTool(), ProjectShellTool(self.turn.copy.project)]

    async def run(self) -> TurnResult:
        """What the step changed is read from the working copy, whatever the model says."""
        before = await self.turn.changes()
        done = await self.turn.strategy.choose(StepWorker)(self).work()
        after = await self.turn.changes()
        changed = sorted({change.path for change in {*before} ^ {*after}})
        if changed:
            statement = done.account or f"Changed {names(changed)}."
            return PlanStepResult(statement=statement, gaps=done.gaps, changed=changed)
        statement = done.account or "Changed nothing."
        return PlanStepResult(statement=statement, gaps=done.gaps, changed=None if self.turn.spec.optional else [])
