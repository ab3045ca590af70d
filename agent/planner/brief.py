"""What the planner has to go on."""

from dataclasses import dataclass
from typing import Any

from agent.documents.tables import Table
from agent.engine.state import RunState
from agent.models.base import Traits
from agent.planner.named_files import named_files
from agent.run.details import Deliverable


@dataclass(frozen=True)
class Brief:
    task: str
    traits: Traits
    tables: list[Table]
    input_names: list[str]
    tools: list[str]
    deliverables: list[Deliverable]  # those still to be made
    memories: list[dict[str, Any]]
    finished: dict[str, str]  # when planning again: each step that stands, and what it gave
    failures: dict[str, str]
    taken: list[str]  # step ids in use
    may_ask: bool


def deliverables_of(state: RunState) -> list[Deliverable]:
    """A use case lists them; otherwise they are the files that the task seems to ask for."""
    if listed := state.created.details.get("deliverables"):
        return [Deliverable(**deliverable) for deliverable in listed]
    inputs = {given.name.lower() for given in state.inputs}
    return [
        Deliverable(name)
        for name, is_wanted in named_files(state.created.task).items()
        if is_wanted and name.lower() not in inputs
    ]
