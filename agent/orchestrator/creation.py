"""From an assignment to the events that a new run begins with. Nothing is stored here."""

import datetime
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from agent.documents.periods import parse_period, period_parameters, periods_in
from agent.engine import events as ev
from agent.engine.assignment import Assignment, collect_inputs
from agent.engine.codec import as_stored
from agent.engine.definitions import WorkflowDefinition
from agent.engine.files import InputFile
from agent.engine.graph import Graph, visit
from agent.engine.threads import in_thread
from agent.engine.validation import validate
from agent.errors import InputError
from agent.executor.services import Services
from agent.orchestrator.argument_check import check_calls
from agent.orchestrator.reading import Needs, notes_on
from agent.repeat.handover import Handover
from agent.repeat.opening import behind_question
from agent.repeat.periods import refreshed
from agent.run.details import Details, GraphShape, RunKind
from agent.run.ids import short_id
from agent.run.steps import StepSpec
from agent.run.stored import Json, from_json
from agent.tools.registry import ToolRegistry

LONGEST_NAME = 60
LONGEST_SLUG = 40


@dataclass(frozen=True)
class _Beginning:
    """What differs among a task, a workflow, a graph and the steps of an earlier run."""

    kind: RunKind
    name: str
    task: str
    parameters: Json
    steps: list[ev.StepsAdded] = field(default_factory=list)
    defaults: Details = field(default_factory=Details)  # for the details that the assignment leaves out
    graph: GraphShape | None = None
    notices: list[str] = field(default_factory=list)


async def first_events(
    assignment: Assignment, services: Services, outputs: Path, from_settings: Details
) -> tuple[ev.RunCreated, list[ev.StepsAdded]]:
    """Raises InputError if the assignment cannot run. `from_settings` is added to its details."""
    handover = Handover.read(assignment.details)
    _check_schema(Details.read(assignment.details).output_schema)
    parameters = as_stored(assignment.parameters, None, "A parameter")
    inputs = await in_thread(collect_inputs, assignment.inputs) if assignment.inputs else []
    work = _work_of(assignment, parameters, inputs, services.registry)
    parameters = _with_period_dates(work)

    notices = [*Details.read(assignment.details).notices, *work.notices]
    if inputs and work.kind != RunKind.GRAPH and not assignment.reuses:
        reading = services.reading_for(Details.read(assignment.details).options)
        notices += await in_thread(notes_on, inputs, services.cache, reading, _needs_of(work))
    learns = bool(services.memory) and work.kind != RunKind.GRAPH
    added = replace(from_settings, notices=notices, learns=learns, graph=work.graph)
    if not isinstance(assignment.work, list):  # only earlier steps come with a kind, so the key is a program's own
        handover = replace(handover, kind=None)
    given = {key: value for key, value in assignment.details.items() if key not in handover.stored()}

    name = assignment.name or work.name
    created = ev.RunCreated(
        format=ev.FORMAT,
        run_id=assignment.run_id,
        name=name,
        kind=work.kind.value,
        folder=str(assignment.folder or outputs.resolve() / _folder_name(name, assignment.run_id)),
        task=work.task,
        parameters=parameters,
        inputs=[asdict(file) for file in inputs],
        trusted=assignment.trusted,
        reuses=assignment.reuses,
        details=work.defaults.stored() | given | added.stored(),
    )
    if handover.confirm:
        return created, behind_question(work.steps, handover.confirm)
    return created, work.steps


def _check_schema(schema: Json | None) -> None:
    if schema is None:
        return
    from agent.engine.output_schemas import check_schema  # jsonschema is slow to import

    try:
        check_schema(schema)
    except InputError as error:
        raise InputError(f"The schema cannot be used: {error}") from None


def _work_of(assignment: Assignment, parameters: Json, inputs: list[InputFile], registry: ToolRegistry) -> _Beginning:
    match assignment.work:
        case str(task):
            return _task(task, parameters)
        case WorkflowDefinition() as workflow:
            return _workflow(workflow, assignment.task, parameters, inputs, registry)
        case Graph() as graph:
            return _graph(graph, assignment.task, parameters, registry)
        case steps:
            kind = RunKind(str(Handover.read(assignment.details).kind))
            return _Beginning(kind, assignment.name, assignment.task, parameters, steps)


def _task(task: str, parameters: Json) -> _Beginning:
    """It has no steps yet: its first stage is to plan them."""
    if "period" not in parameters and len(named := set(periods_in(task).values())) == 1:
        parameters = parameters | {"period": str(named.pop())}
    name = " ".join(task.split())[:LONGEST_NAME]
    return _Beginning(RunKind.TASK, name, task, parameters, defaults=Details(plans=True, review=True))


def _workflow(
    workflow: WorkflowDefinition, task: str, parameters: Json, inputs: list[InputFile], registry: ToolRegistry
) -> _Beginning:
    validate(workflow, registry.names(), parameters)
    parameters = as_stored(workflow.parameters, None, "A parameter") | parameters
    steps = [step.as_step() for step in workflow.steps]
    doubts = list(check_calls(map(StepSpec.read, steps), registry))
    if missing := sorted(workflow.inputs.keys() - {given.role for given in inputs}):
        raise InputError(f"'{workflow.name}' needs {' '.join(f'--input {role}=PATH' for role in missing)}")
    added = [ev.StepsAdded(steps=steps)]
    return _Beginning(RunKind.WORKFLOW, workflow.name, task or workflow.description, parameters, added, notices=doubts)


def _graph(graph: Graph, task: str, parameters: Json, registry: ToolRegistry) -> _Beginning:
    shape = from_json(GraphShape, graph.shape())
    if missing := sorted({*graph.names} - {*registry.nodes, *graph.nodes}):
        raise InputError(f"No node is registered as: {', '.join(missing)}. Add each with registry.register_node().")
    first = visit(graph.start, (registry.nodes | graph.nodes)[graph.start], 1, why="The graph starts here.")
    return _Beginning(RunKind.GRAPH, graph.name, task, parameters, [first], graph=shape)


def _needs_of(work: _Beginning) -> Needs:
    if work.kind == RunKind.TASK:
        return Needs(work.task, at_least_one=True)
    return Needs.of_steps((step for added in work.steps for step in added.steps), work.task, work.parameters)


def _with_period_dates(work: _Beginning) -> Json:
    """A workflow's `period` may mean anything, unless the workflow also has the dates that follow from one."""
    period = work.parameters.get("period")
    if period and (work.kind == RunKind.TASK or "period_start" in work.parameters):
        return refreshed(work.parameters | period_parameters(parse_period(period)))
    return work.parameters


def _folder_name(name: str, run_id: str) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", name.lower()))[:LONGEST_SLUG].strip("-") or "run"
    return f"{datetime.date.today()}-{slug}-{short_id(run_id)}"
