"""A request for a code change, as something that the runner can start."""

import os
from dataclasses import replace
from pathlib import Path

from agent.engine.assignment import Assignment
from agent.engine.events import StepsAdded
from agent.errors import InputError
from agent.run.details import Details, RunKind
from agent.run.steps import RoleStep


def coding_assignment(
    task: str, project: str | os.PathLike[str], storage: Path, *, test: str | None = None, context: str = ""
) -> Assignment:
    """`context` is background, such as an editor's open file and selection. The run's folder is its working copy."""
    checked = Assignment(task)
    root = Path(project).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"The project {root} is not a folder. Create it, or give another with --project DIR.")
    first = RoleStep(id="orchestrator.1", role="orchestrator", description="Route the request")
    details = Details(project=str(root), test=test or None)
    return replace(
        checked,
        work=[StepsAdded(steps=[first.stored()], why="A coding task starts with its Orchestrator.")],
        name=" ".join(task.split())[:60],
        task=task,
        parameters={"context": context} if context else {},
        details={"kind": RunKind.CODE.value} | details.stored(),
        folder=work_folder(storage, checked.run_id) / "copy",
    )


def work_folder(storage: Path, run_id: str) -> Path:
    return storage.resolve() / "work" / run_id
