"""The kinds of step, each with what its definition holds.

Text fields may hold templates such as `{{fetch.output}}`, which `StepContext.fill` fills in.
"""

import builtins
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypeVar

from agent.run.stored import Json, Stored, known_fields

Kind = TypeVar("Kind", bound="StepSpec")

RETRY_SETTINGS = ("max_retries", "retry_delay", "retry_backoff", "timeout")
NO_BEARING = ("description", "explanation", *RETRY_SETTINGS)  # on what a step gives
TEMPLATED = ("inputs", "prompt", "produces", "seconds", "until")


@dataclass(frozen=True, kw_only=True)
class StepSpec(Stored):
    """What every kind has. The engine schedules, retries and times a step by these alone."""

    stored_type: ClassVar[str] = ""

    id: str = ""  # only the step inside a map has none
    description: str = ""
    explanation: str = ""  # why the step is there
    depends_on: list[str] = field(default_factory=list)
    when: str | None = None
    produces: list[str] = field(default_factory=list)
    max_retries: int = 0
    retry_delay: float = 1.0
    retry_backoff: float = 2.0
    timeout: float | None = None
    bind: dict[str, Any] = field(default_factory=dict)  # names that its templates can use: a map's `item`
    other: Json = field(default_factory=dict)  # stored keys that this kind does not use, kept as they are

    @property
    def type(self) -> str:
        return self.stored_type or str(self.other["type"])

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Any:
        """`StepSpec.read` picks the kind from the data."""
        kind = _kind_of(data) if cls is StepSpec else cls
        known = known_fields(kind, data)
        other = {key: value for key, value in data.items() if key not in known}
        if kind.stored_type:
            other.pop("type", None)
        return kind(**known, other=other)

    def stored(self) -> Json:
        data = super().stored()
        other: Json = data.pop("other", {})
        head = {"id": self.id, "type": self.type} if self.id else {"type": self.type}
        return head | data | other

    def as_kind(self, kind: "builtins.type[Kind]") -> Kind:
        """For a step's handler, which knows its kind. That may be one that this module does not define."""
        if isinstance(self, kind):
            return self
        converted: Kind = kind.read(self.stored())
        return converted

    def parts(self) -> Iterator["StepSpec"]:
        """This step, and every step that is defined inside it."""
        yield self

    @property
    def tool_name(self) -> str | None:
        """The tool of a tool step."""
        return None

    @property
    def schema_of_output(self) -> Json | None:
        """The schema of a model step that gives data."""
        return None

    @property
    def named_tools(self) -> list[str]:
        """The tools that its own definition names."""
        return []

    @property
    def own_templates(self) -> list[Any]:
        """The fields that are filled in when it runs, without those of the steps inside it."""
        return []

    def as_child_of(self, parent: "StepSpec") -> "StepSpec":
        """Named below its parent, and with the parent's retry settings where it has none of its own."""
        usual = StepSpec()
        inherited = {key: getattr(parent, key) for key in RETRY_SETTINGS if getattr(self, key) == getattr(usual, key)}
        depends_on = [f"{parent.id}.{name}" for name in self.depends_on]
        return replace(self, id=f"{parent.id}.{self.id}", depends_on=depends_on, **inherited)


@dataclass(frozen=True, kw_only=True)
class ToolStep(StepSpec):
    stored_type = "tool"

    tool: str
    inputs: Json = field(default_factory=dict)  # the tool's arguments

    @property
    def tool_name(self) -> str:
        return self.tool

    @property
    def named_tools(self) -> list[str]:
        return [self.tool]

    @property
    def own_templates(self) -> list[Any]:
        return [self.inputs]


@dataclass(frozen=True, kw_only=True)
class ModelStep(StepSpec):
    stored_type = "llm"

    prompt: str
    tools: list[str] | None = None  # None offers the default ones
    sections: dict[str, str] = field(default_factory=dict)  # of its document: each heading, and what goes under it
    standing: dict[str, str] = field(default_factory=dict)  # sections that are carried over word for word
    output_schema: Json | None = None  # its output is then a value of this JSON Schema, which is no template

    @property
    def schema_of_output(self) -> Json | None:
        return self.output_schema

    @property
    def named_tools(self) -> list[str]:
        return self.tools or []

    @property
    def own_templates(self) -> list[Any]:
        return [self.prompt]


@dataclass(frozen=True, kw_only=True)
class Revision(ModelStep):
    """Changes a run's documents at a person's request. Its child, a `Rewrite`, calls the model."""

    request: str
    revises: list[str]  # the documents
    doubted: list[str]  # figures that were flagged, so that naming one in the request does not vouch for it
    meaning: str = ""  # what the request refers to in its conversation. These are a model's words.
    restores: int | None = None  # the version to go back to, which takes no model


@dataclass(frozen=True, kw_only=True)
class Rewrite(ModelStep):
    keeps: list[str]  # sentences that the person wrote by hand


@dataclass(frozen=True, kw_only=True)
class FollowUp(ModelStep):
    """Responds to a message, and changes no file. Earlier releases added one to the run that it was about."""

    question: str


@dataclass(frozen=True, kw_only=True)
class Approval(StepSpec):
    stored_type = "approval"

    prompt: str | None = None
    deadline: float | None = None  # seconds
    on_reject: str = "stop"  # or "continue"

    @property
    def own_templates(self) -> list[Any]:
        return [self.prompt]


@dataclass(frozen=True, kw_only=True)
class Wait(StepSpec):
    """It has one of the two."""

    stored_type = "wait"

    seconds: float | str | None = None
    until: str | None = None

    @property
    def own_templates(self) -> list[Any]:
        return [self.seconds, self.until]


@dataclass(frozen=True, kw_only=True)
class MapStep(StepSpec):
    stored_type = "map"

    map_input: str | list[Any]
    map_step: StepSpec

    def parts(self) -> Iterator[StepSpec]:
        yield self
        yield from self.map_step.parts()

    @property
    def own_templates(self) -> list[Any]:
        return [self.map_input]

    def stored_children(self, items: list[Any]) -> list[Json]:
        """One step for each item. They share the template's values, as there may be very many."""
        template = self.map_step.as_child_of(self).stored()
        return [template | {"id": f"{self.id}.{index}", "bind": {"item": item}} for index, item in enumerate(items)]


@dataclass(frozen=True, kw_only=True)
class InnerWorkflow(Stored):
    version: int = 1
    name: str = "workflow"
    description: str = ""
    parameters: Json = field(default_factory=dict)
    inputs: Json = field(default_factory=dict)
    steps: list[StepSpec]


@dataclass(frozen=True, kw_only=True)
class SubWorkflow(StepSpec):
    stored_type = "subworkflow"

    inputs: Json = field(default_factory=dict)  # its parameters
    sub_workflow: InnerWorkflow

    def parts(self) -> Iterator[StepSpec]:
        yield self
        for step in self.sub_workflow.steps:
            yield from step.parts()

    @property
    def own_templates(self) -> list[Any]:
        return [self.inputs]

    def stored_children(self) -> list[Json]:
        return [step.as_child_of(self).stored() for step in self.sub_workflow.steps]


@dataclass(frozen=True, kw_only=True)
class Visit(StepSpec):
    """One visit to a node of a graph."""

    stored_type = "node"

    node: str
    visit: int  # counts from 1 for each node


@dataclass(frozen=True, kw_only=True)
class PlanStep(StepSpec):
    """Makes a plan, has it approved, and adds its steps."""

    stored_type = "plan"


@dataclass(frozen=True, kw_only=True)
class ReviewStep(StepSpec):
    """A person settles the flagged figures and signs the documents off."""

    stored_type = "review"


@dataclass(frozen=True, kw_only=True)
class LearnStep(StepSpec):
    """Puts what the run taught into long-term memory."""

    stored_type = "learn"


@dataclass(frozen=True, kw_only=True)
class RoleStep(StepSpec):
    """One turn of a member of the coding team. Its `description` is the instruction."""

    stored_type = "role"

    role: str
    files: list[str] = field(default_factory=list)  # those that the plan expects it to change
    optional: bool = False  # it may rightly change nothing
    reproduces: bool = False  # Debug shows the bug with a failing test
    excerpts: list[str] = field(default_factory=list)  # lines that Context read and passes on, as PATH:FIRST-LAST
    verifies: bool = False  # Debug runs the checks, and corrects what fails
    missing: str | None = None  # what the round before left undone
    redo: list[str] = field(default_factory=list)  # files that the person has changed meanwhile
    extra_rounds: int = 0


@dataclass(frozen=True, kw_only=True)
class UndoStep(StepSpec):
    """Takes an applied change back."""

    stored_type = "undo"

    applied: Json


@dataclass(frozen=True, kw_only=True)
class CommitStep(StepSpec):
    """Commits an applied change."""

    stored_type = "commit"


CodingStep = RoleStep | UndoStep | CommitStep

KINDS: dict[str, type[StepSpec]] = {kind.stored_type: kind for kind in StepSpec.__subclasses__()}
# These are stored with the type of a model step, and each has a key that no other has.
MODEL_KINDS: dict[str, type[StepSpec]] = {"revises": Revision, "keeps": Rewrite, "question": FollowUp}


def _kind_of(data: Mapping[str, Any]) -> type[StepSpec]:
    kind = KINDS.get(data["type"], StepSpec)
    if kind is ModelStep:
        return next((special for key, special in MODEL_KINDS.items() if key in data), ModelStep)
    return kind


def essence(stored: Json) -> Json:
    """What a step's result depends on. Hashes of this are in journals, so it is cut from the JSON as it was stored."""
    kept = {key: value for key, value in stored.items() if key not in NO_BEARING}
    if stored["type"] == Approval.stored_type and not stored.get("prompt") and stored.get("description"):
        kept["description"] = stored["description"]  # it is the question that a person answered
    return kept


def filled_essence(stored: Json, fill: Callable[[Any], Any], depends_on: list[str]) -> Json:
    """The essence with its templates filled in, and with those dependencies."""
    filled = {key: fill(value) if key in TEMPLATED else value for key, value in essence(stored).items()}
    return filled | {"depends_on": depends_on}


def held_back(stored: Json, by: list[str]) -> Json:
    """The same step. If it waits for no other, it now waits for those."""
    return stored | {"depends_on": stored.get("depends_on") or by}


def id_of(stored: Json) -> str:
    return str(stored["id"])
