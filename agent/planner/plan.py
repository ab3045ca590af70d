"""A plan, what makes one valid, and how it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent.documents.metrics.compiler import compile_metric, one_each
from agent.documents.metrics.wording import definition
from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
from agent.engine.expressions import render, templates
from agent.engine.validation import validate
from agent.errors import InputError
from agent.executor.schemas import schema_mistake
from agent.planner.brief import Brief
from agent.planner.named_files import ruled_out
from agent.run.questions import TableReading
from agent.run.stored import Json
from agent.tools import forecast
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.tools.measure_company import definition_of
from agent.tools.registry import ToolRegistry

MOST_PLANNED_STEPS = 40
STAGES = ("plan", "review", "learn")


@dataclass(frozen=True)
class Plan:
    goal: str
    steps: list[StepDefinition]  # none: there is no way to do what is left
    assumptions: list[str] = field(default_factory=list)
    question: str = ""  # what the planner would rather be told than assume
    source: str = ""  # how it came about, when a model did not just write it
    left_out: tuple[str, ...] = ()  # files that the task's words seem to ask for, and that are not wanted after all

    @property
    def workflow(self) -> WorkflowDefinition:
        return WorkflowDefinition(name="plan", description=self.goal, steps=self.steps)

    @property
    def stored_workflow(self) -> Json:
        return self.workflow.model_dump(mode="json", exclude_defaults=True)

    @property
    def products(self) -> set[str]:
        return {name for step in self.steps for name in step.produces}


@dataclass(frozen=True)
class ApprovedPlan:
    """The output of a planning step. One that found no way on has none."""

    goal: str
    workflow: Json
    feedback: list[str] = field(default_factory=list)  # the changes that the user asked for
    approved_by: str = ""


def check(plan: Plan, brief: Brief, registry: ToolRegistry, parameters: Json, *, complete: bool = True) -> None:
    """Raises InputError with everything that is wrong. A person's own edit need not be `complete`."""
    if len(plan.steps) > MOST_PLANNED_STEPS:
        raise InputError(f"The plan has {len(plan.steps)} steps. Use at most {MOST_PLANNED_STEPS}.")
    validate(plan.workflow, brief.tools, parameters, brief.finished)
    problems = [
        f"Step '{s.id}': {problem}" for s in plan.steps for problem in _problems(s, brief, registry, parameters)
    ]
    if complete:
        problems += [f"No step produces {name}." for name in missing(plan, brief) if name not in plan.left_out]
    if complete and plan.source:  # it was made for an earlier task, from which this one may differ by a "not"
        problems += [f"The task rules out {name}." for name in ruled_out(brief.task) if name in plan.products]
    if problems:
        raise InputError("\n".join(problems))


def with_carried(plan: Plan, brief: Brief) -> Plan:
    """The plan after the steps that a conversation handed on, with every model step shown their results."""
    if not (brief.carried and plan.steps):
        return plan
    names = [step.id for step in brief.carried]
    steps = [StepDefinition(**step.stored()) for step in brief.carried]
    for step in (step for step in plan.steps if step.id not in names):
        after = [*names, *step.depends_on] if step.type is StepType.LLM else step.depends_on
        steps.append(step.model_copy(update={"depends_on": list(dict.fromkeys(after))}))
    return replace(plan, steps=steps)


def missing(plan: Plan, brief: Brief) -> list[str]:
    return [wanted.file for wanted in brief.deliverables if wanted.file not in plan.products]


def leaving_out(plan: Plan, names: Sequence[str]) -> Plan:
    notes = [f"The task mentions {name}, and no step produces it." for name in names]
    return replace(plan, assumptions=[*plan.assumptions, *notes], left_out=tuple(names))


def _problems(step: StepDefinition, brief: Brief, registry: ToolRegistry, parameters: Json) -> Iterator[str]:
    if step.id in STAGES or step.id in brief.finished:
        yield "that id is taken. Choose another."
    inputs = {name.lower() for name in brief.input_names}
    for name in step.produces:
        if name.lower() in inputs:
            yield f"{name} is an input, which is never written over. Use another name."
    if mistake := _argument_mistake(step, brief, registry, parameters):
        yield mistake


def _argument_mistake(step: StepDefinition, brief: Brief, registry: ToolRegistry, parameters: Json) -> str | None:
    if not step.tool or not _has_known_arguments(step):
        return None
    try:
        arguments = render(step.inputs, lambda _: parameters)
        mistake = schema_mistake(registry.get(step.tool).input_schema(), arguments, f"bad arguments for {step.tool}")
        if mistake is None and is_metric_tool(step.tool):
            _defined(step.tool, arguments, brief)
    except InputError as error:
        return str(error)
    return mistake


def _has_known_arguments(step: StepDefinition) -> bool:
    """Whether they owe nothing to another step's result."""
    return all(name == "parameters" for name, _ in templates(step.inputs))


def is_metric_tool(name: str | None) -> bool:
    return conduct_of(name).gives is Gives.METRIC


def definitions(plan: Plan, brief: Brief, parameters: Json) -> dict[str, str]:
    """What each metric of a valid plan will mean, for the user to confirm."""
    metrics = [step for step in plan.steps if is_metric_tool(step.tool) and _has_known_arguments(step)]
    return {step.id: _defined(step.tool, render(step.inputs, lambda _: parameters), brief) for step in metrics}


def _defined(tool: str | None, spec: Json, brief: Brief) -> str:
    if tool == forecast.ForecastTool.name:
        return forecast.definition_of(spec)
    if spec.get("metric"):
        return definition_of(spec)
    return " ".join(definition(vars(compile_metric(part, brief.tables, brief.decided))) for part in one_each(spec))


def as_lines(plan: Plan, defined: dict[str, str], notes: list[str], readings: Sequence[TableReading] = ()) -> str:
    lines = [f"Goal: {plan.goal}", *filter(None, [plan.source])]
    for number, step in enumerate(plan.steps, start=1):
        after = f" (after {', '.join(step.depends_on)})" if step.depends_on else ""
        files = f" -> {', '.join(step.produces)}" if step.produces else ""
        lines.append(f"{number}. {step.id}: {step.description}{files}{after}")
        if detail := defined.get(step.id) or step.explanation:
            lines.append(f"   {detail}")
    for reading in readings:
        lines += [f"Read as: {reading.headline}", *(f"   {line}" for line in reading.lines)]
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
