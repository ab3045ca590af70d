"""What is noted about a run when it is created, beyond what the engine needs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from agent.run.coding import EarlierWork
from agent.run.deliverable import Deliverable
from agent.run.stored import Json, Stored, known_fields

SHARED_FACTS = ("context", "period", "assumptions")  # parameters that every model step is told
READ_BY_TOOLS = ("amounts_in",)  # parameters that reach a metric with no template
RATES = "rates"  # another such parameter, which is part of a fingerprint only where it is set
SMALL, CAPABLE = "small", "capable"  # the strategies that a user can name


class RunKind(StrEnum):
    TASK = "task"
    WORKFLOW = "workflow"
    GRAPH = "graph"
    CODE = "code"
    TURN = "turn"  # one message of a conversation. These have a store of their own, so no list of runs has them.


@dataclass(frozen=True)
class GraphShape:
    """A graph as the journal holds it: names, never code."""

    nodes: list[str]
    edges: dict[str, str | None]
    start: str
    max_visits: int


@dataclass(frozen=True)
class Identity:
    work: str
    given: str


@dataclass(frozen=True, kw_only=True)
class RunOptions(Stored):
    """The settings that a run keeps for as long as it exists."""

    no_memory: bool | None = None
    web_search: bool | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lead(Stored):
    """What a conversation hands on to the work that it starts."""

    said: str | None = None  # the user's own words, where a model worded the task. Only they are a source of figures.
    is_a_document: bool = False  # the result is to be a file
    decisions: list[str] = field(default_factory=list)
    background: str = ""  # the answers and documents that the work builds on
    results: list[Json] = field(default_factory=list)  # tool steps that give their figures again


@dataclass(frozen=True, kw_only=True)
class Details(Stored):
    """`Assignment.details` and `RunCreated.details` hold the same keys as JSON, and may hold a program's own too."""

    # The stages that follow the work (see `orchestrator/flow.py`)
    plans: bool = False
    review: bool = False
    learns: bool = False

    # A run that a program has named: hashes of what it is to do, and of what it was given
    identity: Identity | None = None

    # A task whose result is data
    output_schema: Json | None = None

    # Work that a conversation started
    lead: Lead = field(default_factory=Lead)

    # A use case
    use_case: str | None = None
    deliverables: list[Deliverable] = field(default_factory=list)
    essentials: dict[str, str] = field(default_factory=dict)  # questions to ask first, by parameter; "" is declined
    notice: str | None = None  # the line that marks each document of a run on sample data

    # For the person who starts it
    notices: list[str] = field(default_factory=list)
    is_attended: bool = False  # they are at a terminal, so what is open is asked, and not only stated

    # Whose settings it is under
    workspace: str | None = None
    options: RunOptions = field(default_factory=RunOptions)
    limits: dict[str, float] = field(default_factory=dict)  # that it was given, until a driver records them
    origin: Json | None = None
    service: Json | None = None  # the terms of the server that started it

    # A repeat of earlier work
    inputs_of: str | None = None  # the run whose stored inputs it shares
    redo: list[str] | None = None  # of a fork: the steps that run again. None is a rerun, which looks at them all.
    carries_from: str | None = None  # the run whose documents it brings up to date, where it can
    has_other_data: bool = False  # and no mere correction, so it does that only if the period turns out to be new
    saved_steps: list[str] | None = None  # if that is through a saved workflow: the steps that are as they were saved
    columns: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # as they were, by input and table
    uses: dict[str, list[str]] = field(default_factory=dict)  # the columns that each step needs
    unwanted: dict[str, list[str]] = field(default_factory=dict)  # by step, the insertions that a person deleted

    # A graph
    graph: GraphShape | None = None
    graph_id: str | None = None  # its name in the service
    name: str | None = None  # of the file under a code review
    path: str | None = None  # where that file is

    # A coding run
    project: str | None = None
    test: str | None = None  # the command that runs its tests
    follows: EarlierWork | None = None
    applies_if_green: bool = False
    commits: bool = False

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Self:
        """A program may have used one of these names for something of its own. That is passed over."""
        known: Json = {}
        for name, value in data.items():
            if value is not None:
                with suppress(TypeError, AttributeError):
                    known |= known_fields(cls, {name: value})
        return cls(**known)

    @property
    def brings_edits(self) -> bool:
        """Whether it takes over what a person changed in the earlier run's documents."""
        return bool(self.carries_from) and not self.has_other_data

    @property
    def is_sample(self) -> bool:
        return bool(self.notice)


def with_strategy(model: str, strategy: str | None) -> str:
    """A model's name as people are shown it."""
    return f"{model} ({strategy} strategy)" if strategy else model


def with_paths_changed(stored: Json, change: Callable[[str], str]) -> Json:
    """Stored details with each path outside the run's folder changed. A program's own keys are kept."""
    paths = {key: stored[key] for key in ("project", "path") if isinstance(stored.get(key), str)}
    return stored | {key: change(path) for key, path in paths.items()}
