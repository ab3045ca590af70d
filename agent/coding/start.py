"""A request about a project's code, as something that the runner can start."""

import os
from dataclasses import replace
from pathlib import Path

from agent.engine.assignment import Assignment, Inputs
from agent.engine.events import StepsAdded
from agent.engine.state import RunState
from agent.errors import InputError
from agent.executor.prompts import joined
from agent.executor.window import clip
from agent.orchestrator.run_view import view_of
from agent.run.coding import EarlierWork
from agent.run.details import Details, RunKind
from agent.run.steps import RoleStep

LONGEST_EARLIER = 4_000  # tokens of an earlier run's diff or answer that are kept
FATES = {
    "applied": "This change was applied, so the project has it.",
    "undone": "This change was applied and then undone, so the project does not have it.",
}
NOT_APPLIED = "This change was not applied, so the project does not have it."


def coding_assignment(
    task: str,
    project: str | os.PathLike[str],
    storage: Path,
    *,
    test: str | None = None,
    context: str = "",
    inputs: Inputs = (),
    follows: RunState | EarlierWork | None = None,
    apply_if_green: bool = False,
    commit: bool = False,
) -> Assignment:
    """`context` is background, such as an editor's open file and selection. The run's folder is its working copy."""
    checked = Assignment(task)
    root = Path(project).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"The project {root} is not a folder. Create it, or give another with --project DIR.")
    if isinstance(follows, RunState):
        test, follows = test or follows.details.test, earlier_work(follows)
    first = RoleStep(id="orchestrator.1", role="orchestrator", description="Route the request")
    details = Details(
        project=str(root), test=test or None, follows=follows, applies_if_green=apply_if_green, commits=commit
    )
    return replace(
        checked,
        work=[StepsAdded(steps=[first.stored()], why="A coding task starts with its Orchestrator.")],
        inputs=inputs,
        name=" ".join(task.split())[:60],
        task=task,
        parameters={"context": context} if context else {},
        details={"kind": RunKind.CODE.value} | details.stored(),
        folder=work_folder(storage, checked.run_id) / "copy",
    )


def as_a_turn(assignment: Assignment) -> Assignment:
    """For what a conversation knows to be a question: it needs no routing, and is listed among no work."""
    step = RoleStep(id="guide.1", role="guide", description="Answer the question")
    work = [StepsAdded(steps=[step.stored()], why="The message asks about the code.")]
    return replace(assignment, work=work, details=assignment.details | {"kind": RunKind.TURN.value})


def earlier_work(state: RunState) -> EarlierWork:
    """What a follow-up is told of the run."""
    run = view_of(state)
    if run.project is None:
        raise InputError(f"Run {run.run_id} is not a coding run, so there is no change to follow up.")
    if run.review == "waiting":
        raise InputError(f"Run {run.run_id} waits for its review. Approve it first, or request changes there.")
    outcome = run.answer
    if run.change:
        diffs = [f"=== {file.path}\n{file.diff}" for file in run.change.changes]
        outcome = joined(FATES.get(run.review, NOT_APPLIED), *diffs, by="\n")
    answers = (question.answer for question in state.questions.values())
    corrections = [f"The user added: {answer.text}" for answer in answers if answer and answer.choice == "revise"]
    request = joined(run.task, *corrections, by="\n")
    return EarlierWork(run_id=run.run_id, request=request, outcome=clip(outcome, LONGEST_EARLIER))


def work_folder(storage: Path, run_id: str) -> Path:
    return storage.resolve() / "work" / run_id
