"""The plan of a past success, when the task is the same again."""

import json
from dataclasses import dataclass

from agent.documents.periods import periods_in
from agent.engine.workflow_file import parse_workflow
from agent.executor.services import Services
from agent.memory.recall import similar_task
from agent.planner.plan import Plan
from agent.run.stored import Json
from agent.run.values import Value
from agent.words import words

IN_ANY_TASK = {"a", "an", "the", "please", "write", "create", "our", "my"}


@dataclass(frozen=True)
class Precedent:
    memory: str  # the id of the entry that holds it
    run_id: str | None
    workflow: Json

    def as_plan(self, task: str) -> Plan:
        source = f"This is the plan of run {self.run_id}, which did the same task. Ask for changes to plan afresh."
        return Plan(task.partition("\n")[0][:200], parse_workflow(self.workflow).steps, source=source)


PRECEDENT: Value[Precedent | None] = Value("precedent", Precedent)


def find_precedent(services: Services, task: str) -> Precedent | None:
    """Blocking. A plan that mentions anything particular to the old task, such as its month, is not offered."""
    if services.memory is None:
        return None
    entry = similar_task(services.memory, task)
    if entry is None:
        return None
    workflow = entry.data.get("workflow")
    if not isinstance(workflow, dict):
        return None
    particular = set(words(entry.text)) - set(words(task)) - IN_ANY_TASK
    steps = json.dumps(workflow.get("steps"))
    has_its_own_period = set(periods_in(steps).values()) - set(periods_in(task).values())  # as for "last month"
    if has_its_own_period or particular & set(words(steps)):
        return None
    return Precedent(entry.id, entry.data.get("run_id"), workflow)
