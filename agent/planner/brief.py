"""What the planner has to go on."""

from dataclasses import dataclass, field
from functools import partial

from agent.documents.overview import overview
from agent.documents.readings.propose import Decided
from agent.documents.tables import Table
from agent.engine.effects import StepContext
from agent.engine.expressions import as_text, task_of
from agent.engine.state import RunState
from agent.engine.step_state import DONE, StepState
from agent.engine.threads import in_thread
from agent.executor.conversation import traits_of
from agent.executor.recalling import Recalled, recall_for
from agent.executor.services import Services
from agent.executor.window import clip
from agent.models.base import Traits
from agent.planner.clarify import clarify
from agent.planner.named_files import named_files
from agent.planner.readings import TableMeanings
from agent.run.deliverable import Deliverable
from agent.run.steps import ToolStep
from agent.run.stored import Json
from agent.run.values import Value


@dataclass(frozen=True)
class Brief:
    task: str
    traits: Traits
    tables: list[Table]  # of very many inputs only some, to which the planner adds those that a draft names
    input_names: list[str]
    tools: list[str]
    deliverables: list[Deliverable]  # those still to be made
    files_are_guessed: bool  # from the task's words, since no use case lists them
    memories: list[Recalled]
    finished: dict[str, str]  # when planning again: each step that stands, and what it gave
    failures: dict[str, str]
    taken: list[str]  # step ids in use
    may_ask: bool
    meanings: TableMeanings | None = None  # of the tables, if there are any
    schema: Json | None = None  # of the value that the run must end in
    carried: list[ToolStep] = field(default_factory=list)  # they give the results of a conversation again

    @property
    def decided(self) -> Decided | None:
        return self.meanings.decided if self.meanings else None


@dataclass(frozen=True)
class WorkSoFar:
    """The run as it was when the planning began."""

    finished: dict[str, str]
    failures: dict[str, str]
    taken: list[str]
    made: list[str]  # files
    tools: list[str]


WORK_SO_FAR: Value[WorkSoFar] = Value("progress", WorkSoFar)


async def gather_brief(services: Services, context: StepContext) -> Brief:
    """Before a first plan, this also asks the user for what is missing."""
    state = context.state
    tables: list[Table] = []
    if state.inputs:
        seen = await in_thread(overview, state.inputs, services.cache, services.reading(state), task_of(state))
        tables = seen.tables
    so_far = await context.record(WORK_SO_FAR, partial(_work_so_far, services, state))
    traits = await traits_of(services, context)
    may_ask = False
    meanings = TableMeanings(services, context, tables) if tables else None
    if not so_far.failures:
        if meanings:
            await meanings.propose(traits)
        may_ask = not await clarify(context, meanings)
        if meanings:
            await meanings.ask()
    task = task_of(state)
    kinds = ["task", "decision", "lesson", "metric", "note"]
    return Brief(
        task=task,
        traits=traits,
        tables=tables,
        input_names=[given.name for given in state.inputs],
        tools=so_far.tools,
        deliverables=[wanted for wanted in deliverables_of(state) if wanted.file not in so_far.made],
        files_are_guessed=not state.details.deliverables,
        memories=await recall_for(services, context, traits, task[:4_000], kinds),
        finished=so_far.finished,
        failures=so_far.failures,
        taken=so_far.taken,
        may_ask=may_ask,
        meanings=meanings,
        schema=state.details.output_schema,
        carried=[] if so_far.failures else [*map(ToolStep.read, state.details.lead.results)],
    )


async def _work_so_far(services: Services, state: RunState) -> WorkSoFar:
    planned = [step for step in state.steps.values() if step.origin == "model" and step.parent is None]
    done = [step for step in planned if step.status in DONE]
    return WorkSoFar(
        finished={step.id: _what_it_gave(step) for step in done},
        failures={step.id: step.error or "" for step in planned if step.status == "failed"},
        taken=list(state.steps),
        made=[name for step in done for name in step.changed_files()],
        tools=services.registry.names(),
    )


def _what_it_gave(step: StepState) -> str:
    return f"{clip(as_text(step.output), 150)} {', '.join(step.changed_files())}".strip()


def deliverables_of(state: RunState) -> list[Deliverable]:
    """A use case lists them; otherwise they are the files that the task seems to ask for."""
    if state.details.deliverables:
        return state.details.deliverables
    inputs = {given.name.lower() for given in state.inputs}
    return [
        Deliverable(name)
        for name, is_wanted in named_files(state.created.task).items()
        if is_wanted and name.lower() not in inputs
    ]
