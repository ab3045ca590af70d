"""Makes the assignment for a use case or a workflow file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from agent.engine.assignment import Assignment
from agent.engine.definitions import WorkflowDefinition
from agent.engine.threads import in_thread
from agent.engine.workflow_file import load_workflow, parse_workflow
from agent.errors import InputError, nearest
from agent.repeat.handover import SAVED_FROM
from agent.repeat.rewriting import each_text
from agent.run.details import RunKind
from agent.terminal.app import App


def from_use_case(app: App, name: str, inputs: list[str], parameters: dict[str, Any], sample: bool) -> Assignment:
    cases = app.session.use_cases
    if (case := cases.get(name) or cases.get(name.lower().replace("_", "-"))) is None:
        raise InputError(f"There is no use case '{name}'.{nearest(name, cases)}")
    if sample and not case.has_sample:
        raise InputError(f"{case.name} has no sample data. Give your own with --input PATH.")
    return case.assignment(inputs, parameters, sample, app.session.reading)


def load_here(app: App, path: str) -> WorkflowDefinition:
    """A workflow that this home saved before it was moved or copied gets the paths that the home has now."""
    workflow = load_workflow(Path(path).expanduser())
    if SAVED_FROM not in workflow.parameters or not (move := app.session.workflows.move()).former:
        return workflow
    written = workflow.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if (moved := each_text(written, move)) == written:
        return workflow
    app.screen.warn(f"This home was moved or copied, so the workflow's paths inside it now lead to {move.home}.")
    return parse_workflow(moved)


async def from_file(app: App, path: str, inputs: list[str], parameters: dict[str, Any]) -> Assignment:
    workflow, cache = load_here(app, path), app.session.places.cache
    if not (workflow.inputs or workflow.parameters.get(SAVED_FROM)):
        return for_this_terminal(app, Assignment(workflow, inputs, parameters), RunKind.WORKFLOW)
    from agent.repeat.rerun import from_workflow  # slow to import, and only for fitting new files to a workflow's

    assignment = await in_thread(from_workflow, workflow, inputs, parameters, cache=cache, reading=app.session.reading)
    return for_this_terminal(app, assignment, RunKind.WORKFLOW)


def for_this_terminal(app: App, assignment: Assignment, kind: str) -> Assignment:
    """A workflow's documents are reviewed only when someone is there: a script expects it to run to its end."""
    review = {"review": app.screen.interactive} if kind == RunKind.WORKFLOW else {}
    return replace(assignment, details=assignment.details | review)
