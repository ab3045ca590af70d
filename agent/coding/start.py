"""A request for a code change, as something that the runner can start."""

import os
from dataclasses import replace
from pathlib import Path

from agent.engine.assignment import Assignment
from agent.engine.events import StepsAdded
from agent.errors import InputError


def coding_assignment(
    task: str, project: str | os.PathLike[str], storage: Path, *, test: str | None = None, context: str = ""
) -> Assignment:
    """`context` is background, such as an editor's open file and selection. The run's folder is its working copy."""
    checked = Assignment(task)
    root = Path(project).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"The project {root} is not a folder. Create it, or give another with --project DIR.")
    first = {"id": "orchestrator.1", "type": "role", "role": "orchestrator", "description": "Route the request"}
    return replace(
        checked,
        work=[StepsAdded(steps=[first], why="A coding task starts with its Orchestrator.")],
        name=" ".join(task.split())[:60],
        task=task,
        parameters={"context": context} if context else {},
        details={"kind": "code", "project": str(root)} | ({"test": test} if test else {}),
        folder=work_folder(storage, checked.run_id) / "copy",
    )


def work_folder(storage: Path, run_id: str) -> Path:
    return storage.resolve() / "work" / run_id
