"""From a request to an assignment that names nothing on the server but its own uploads and the served folders."""

import os
import re
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agent.coding.start import coding_assignment, work_folder
from agent.engine.assignment import Assignment
from agent.engine.definitions import InputRole, WorkflowDefinition
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.engine.workflow_file import parse_workflow
from agent.errors import InputError, nearest
from agent.repeat import rerun
from agent.repeat.fresh_data import Columns
from agent.repeat.handover import SAVED_FROM
from agent.run.details import Details
from agent.run.stored import Json
from agent.server.bodies import parse
from agent.server.refusals import Refusal
from agent.server.schemas import NewRun
from agent.wiring.session import Session


def assignment_for(
    new: NewRun, files: list[InputFile], session: Session, projects: list[Path], follows: RunState | None = None
) -> Assignment:
    """Blocking. `follows` is the run that the request names as that."""
    if new.project is None:
        assignment = _work(new, files, session)
        is_attended = new.attended and isinstance(assignment.work, str)
    else:
        assignment = _coding(new, files, served(new.project, projects), session, follows)
        is_attended = new.attended
    return replace(assignment, details=assignment.details | Details(is_attended=is_attended).stored())


def named(assignment: Assignment, run_id: str, storage: Path) -> Assignment:
    """With the id under which its uploads were saved. A coding run's working copy is found by its id too."""
    if assignment.folder and Details.read(assignment.details).project:
        assignment = replace(assignment, folder=work_folder(storage, run_id) / Path(assignment.folder).name)
    return replace(assignment, run_id=run_id)


def _coding(
    new: NewRun, files: list[InputFile], project: Path, session: Session, follows: RunState | None
) -> Assignment:
    if new.parameters:
        raise InputError("A coding task takes no 'parameters'. Put background in 'context' or 'files'.")
    if follows and follows.details.project != str(project):
        raise InputError(
            f"Run {follows.run_id} is not a coding run in {project}. Give 'follows' a run of that project."
        )
    storage, task = session.places.storage, new.task or ""
    return coding_assignment(task, project, storage, test=new.test, context=new.context, inputs=files, follows=follows)


def _work(new: NewRun, files: list[InputFile], session: Session) -> Assignment:
    parameters = new.parameters | ({"context": new.context} if new.context else {})
    if new.use_case is not None:
        return _use_case(new, files, parameters, session)
    if new.workflow is not None:
        workflow = _workflow(new, files, session)
        return rerun.from_workflow(workflow, files, parameters, cache=session.places.cache, reading=session.reading)
    return Assignment(new.task or "", files, parameters, details=Details(output_schema=new.output_schema).stored())


def served(project: str, projects: list[Path]) -> Path:
    """The real folder, with links followed. A relative path starts at the first served folder."""
    if projects and not re.search(r"[\0\ud800-\udfff]", project):
        path = Path(os.path.realpath(projects[0] / project))
        if any(path.is_relative_to(folder) for folder in projects):
            if not os.path.isdir(path):
                raise InputError(f"The project {project} is not a folder.")
            return path
    listed = ", ".join(map(str, projects)) or "none"
    outside = f"{project} is outside the folders that are served ({listed})."
    raise Refusal(403, f"{outside} See: serve --project DIR", f"{outside} Whoever runs the server can add it.")


def _use_case(new: NewRun, files: list[InputFile], parameters: dict[str, object], session: Session) -> Assignment:
    name, cases = new.use_case or "", session.use_cases
    if (case := cases.get(name)) is None:
        raise InputError(f"There is no use case '{name[:100]}'.{nearest(name[:100], cases)}")
    if new.sample and not case.has_sample:
        raise InputError(f"{name} has no sample data. Send your own in 'files'.")
    assignment = case.assignment(files, parameters, new.sample, session.reading)
    # Nobody can edit an upload where it lies, and a worker does not have it there: Code Review works on a copy.
    return replace(assignment, details=_without_path(assignment.details))


def _without_path(details: Json) -> Json:
    """A use case of the user's may have keys of its own, and those stay."""
    known = Details.read(details)
    own = {key: value for key, value in details.items() if key not in known.stored()}
    return own | replace(known, path=None).stored()


def _workflow(new: NewRun, files: list[InputFile], session: Session) -> WorkflowDefinition:
    """Parsed with no loader, so `sub_workflow` cannot name a file; and last time's inputs are not on offer."""
    data = new.workflow
    if isinstance(data, str):
        data = parse(data, session.settings, "The workflow", is_json=data.lstrip().startswith('{"'))
    workflow = parse_workflow(data)
    try:
        TypeAdapter(Columns).validate_python(workflow.parameters.get(SAVED_FROM, {}).get("columns", {}))
    except (ValidationError, AttributeError):
        raise InputError(f"'{SAVED_FROM}' is not as `save` wrote it. Delete it, or save again.") from None
    if len(files) < len(workflow.inputs):
        raise InputError(f"'{workflow.name}' needs a file for each of these roles: {', '.join(workflow.inputs)}.")
    workflow.inputs = {role: InputRole(description=wanted.description) for role, wanted in workflow.inputs.items()}
    return workflow
