"""The plan of a past success, when the task is the same again."""

import json
import re
from typing import Any

from agent.engine.workflow_file import parse_workflow
from agent.executor.services import Services
from agent.planner.plan import Plan


def find_precedent(services: Services, task: str) -> dict[str, Any] | None:
    """Blocking. A plan that mentions anything particular to the old task, such as its month, is not offered."""
    if services.memory is None:
        return None
    from agent.memory.recall import similar_task

    entry = similar_task(services.memory, task)
    if entry is None or not isinstance(entry.data.get("workflow"), dict):
        return None
    particular = _words(entry.text) - _words(task) - {"a", "an", "the", "please", "write", "create", "our", "my"}
    if particular & _words(json.dumps(entry.data["workflow"].get("steps"))):
        return None
    return {"memory": entry.id, "run_id": entry.data.get("run_id"), "workflow": entry.data["workflow"]}


def as_plan(precedent: dict[str, Any], task: str) -> Plan:
    source = f"This is the plan of run {precedent['run_id']}, which did the same task. Ask for changes to plan afresh."
    return Plan(task.partition("\n")[0][:200], parse_workflow(precedent["workflow"]).steps, source=source)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
