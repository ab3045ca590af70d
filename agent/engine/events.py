"""The journal's vocabulary. These types and their field names are a stored format: add to them, never rename."""

import time
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from agent.run.questions import QuestionKind

FORMAT = 2

StoredStep = dict[str, Any]  # a step definition as JSON: at least `id` and `type`
Origin = Literal["user", "model", "loop", "system"]  # --max-steps counts the middle two
QUESTION_KINDS: tuple[QuestionKind, ...] = get_args(QuestionKind)
# How a call ended, where that steers what comes next. The last two are only read from format 1: a timeout that was
# recorded as a failure, and a result that may or may not have been a redirect.
Ending = Literal["declined", "overflow", "cut_off", "unclear"]
NODE_READ = "read:"  # starts the name of a value that a node's own code recorded
CLIENT = "a client of the service"
DEADLINE = "its deadline"  # what rejects a question that nobody answered in time
PEOPLE = ("person", CLIENT)  # an answer `by` anything else came from a flag or a setting


def now() -> float:
    return round(time.time(), 4)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Event:
    ts: float = field(default_factory=now)


@dataclass(frozen=True, slots=True, kw_only=True)
class RunCreated(_Event):
    format: int
    run_id: str
    name: str
    kind: str  # "task", "workflow", "graph", "code" or "turn"
    folder: str
    home: str | None = None  # where the home was, so that paths inside it can follow it
    task: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    trusted: bool = False  # the steps were written in a Python program
    reuses: str | None = None  # the run whose unchanged steps this one takes over
    details: dict[str, Any] = field(default_factory=dict)  # what the layers above need to resume it
    keys: list[str] = field(default_factory=list)  # environment variables whose values were taken out of this event


@dataclass(frozen=True, slots=True, kw_only=True)
class DriverStarted(_Event):
    epoch: int
    format: int = 1  # of the events that this driver writes
    model: str | None = None
    limits: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)  # whose settings the run is under from here on
    place: str | None = None  # names the machine and the folder in which it works


@dataclass(frozen=True, slots=True, kw_only=True)
class StepsAdded(_Event):
    """A step whose id is already there takes the earlier one's place."""

    steps: list[StoredStep]
    origin: Origin = "user"
    by: str | None = None
    pos: int | None = None
    children: bool = False  # they are part of the step that added them
    supersedes: list[str] = field(default_factory=list)
    # New definitions of steps that keep their place and their record, because nothing that bears on a result differs.
    amended: list[StoredStep] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # of the finished steps that this displaces
    parameters: dict[str, Any] = field(default_factory=dict)
    why: str = ""
    keys: list[str] = field(default_factory=list)  # as in RunCreated


@dataclass(frozen=True, slots=True, kw_only=True)
class StepStarted(_Event):
    step: str


@dataclass(frozen=True, slots=True, kw_only=True)
class EffectStarted(_Event):
    step: str
    pos: int
    kind: str  # "model", "tool" or "node"
    name: str
    request: Any = None
    why: str = ""
    repeatable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class EffectFinished(_Event):
    step: str
    pos: int
    output: Any = None
    error: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)  # a model call's tokens and `cost_usd`
    read: dict[str, str] = field(default_factory=dict)  # file -> sha256
    changed: dict[str, str | None] = field(default_factory=dict)
    ending: Ending | None = None
    continues_with: dict[str, Any] | None = None  # the arguments of the call that this one leads to
    deltas: dict[str, Any] = field(default_factory=dict)  # as in StepCompleted
    traceback: str | None = None  # of the exception that `error` describes


@dataclass(frozen=True, slots=True, kw_only=True)
class ValueRecorded(_Event):
    """Something a step read from the changing world, such as memory, fixed so that a replay sees the same."""

    step: str
    pos: int
    name: str
    value: Any = None
    changed: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class DecisionMade(_Event):
    """A choice that no other event implies."""

    step: str
    pos: int | None = None
    kind: str
    what: str
    why: str
    inputs: Any = None
    outputs: Any = None


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionAsked(_Event):
    id: str
    step: str
    pos: int | None = None
    kind: QuestionKind
    text: str
    choices: list[str]
    data: dict[str, Any] = field(default_factory=dict)
    call: str | None = None  # a hash of the call that it is about
    expires: float | None = None  # with no answer by then, it counts as rejected


@dataclass(frozen=True, slots=True, kw_only=True)
class QuestionAnswered(_Event):
    id: str
    choice: str
    text: str | None = None
    by: str = "person"  # or CLIENT, or the flag or saved permission that answered


@dataclass(frozen=True, slots=True, kw_only=True)
class RemarkMade(_Event):
    """What a person said while the run worked, unasked."""

    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class StepWaited(_Event):
    step: str
    question: str | None = None  # with neither of these: for its children
    until: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class StepWoken(_Event):
    """The time that it waited for has come."""

    step: str


@dataclass(frozen=True, slots=True, kw_only=True)
class StepRetried(_Event):
    step: str
    why: str
    delay: float | None = None  # None: a resume asked for it


@dataclass(frozen=True, slots=True, kw_only=True)
class StepRestarted(_Event):
    """The step's code no longer fits its record, so the part that it has not come to is set aside."""

    step: str
    version: int  # of its kind of step
    set_aside: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordKept(_Event):
    """A step that started again came to the same call or question, which counts as before."""

    step: str
    pos: int


@dataclass(frozen=True, slots=True, kw_only=True)
class StepCompleted(_Event):
    step: str
    output: Any = None
    output_of: int | None = None  # the position of the effect that already holds the output
    deltas: dict[str, Any] = field(default_factory=dict)  # a node's changes to large values, which `output` leaves out


@dataclass(frozen=True, slots=True, kw_only=True)
class StepReused(_Event):
    step: str
    why: str
    output: Any = None
    history: list[dict[str, Any]] = field(default_factory=list)  # its tool calls and values, so sources survive
    deltas: dict[str, Any] = field(default_factory=dict)  # as in StepCompleted


@dataclass(frozen=True, slots=True, kw_only=True)
class StepEnded(_Event):
    step: str
    status: Literal["failed", "skipped", "rejected"]
    why: str
    unavailable: bool = False  # the cause lies outside the task
    limit: str | None = None  # that a person declined to raise
    traceback: str | None = None  # of an exception outside any call


@dataclass(frozen=True, slots=True, kw_only=True)
class RunCancelled(_Event):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class DriverStopped(_Event):
    status: str
    wakes_at: float | None = None  # when the run next needs a driver, if nobody answers it first


Event = (
    RunCreated
    | DriverStarted
    | StepsAdded
    | StepStarted
    | EffectStarted
    | EffectFinished
    | ValueRecorded
    | DecisionMade
    | QuestionAsked
    | QuestionAnswered
    | RemarkMade
    | StepWaited
    | StepWoken
    | StepRetried
    | StepRestarted
    | RecordKept
    | StepCompleted
    | StepReused
    | StepEnded
    | RunCancelled
    | DriverStopped
)
FROM_OUTSIDE = (QuestionAnswered, RemarkMade, RunCancelled)  # any process may add these, also long after a crash

_TAGS = {kind: "".join(f"_{c.lower()}" if c.isupper() else c for c in kind.__name__)[1:] for kind in get_args(Event)}
_KINDS = {tag: kind for kind, tag in _TAGS.items()}
_EMPTY: dict[Any, Any] = {dict: {}, list: []}
_DEFAULTS = {kind: [(f.name, _EMPTY.get(f.default_factory, f.default)) for f in fields(kind)] for kind in _TAGS}
_FIELDS = {kind: {"type", "seq", "format", *(f.name for f in fields(kind))} for kind in _TAGS}


def to_json(event: Event) -> dict[str, Any]:
    """Fields at their default are left out."""
    data: dict[str, Any] = {"type": _TAGS[type(event)]}
    for name, default in _DEFAULTS[type(event)]:
        value = getattr(event, name)
        if value != default:
            data[name] = value
    return data


def is_known(data: dict[str, Any]) -> bool:
    """Whether this release has the event's type and every one of its fields."""
    return data["type"] in _KINDS and data.keys() <= _FIELDS[_KINDS[data["type"]]]


def from_json(data: dict[str, Any]) -> Event:
    values = dict(data)
    kind = _KINDS[values.pop("type")]
    values.pop("seq", None)
    if kind is not RunCreated and kind is not DriverStarted:
        values.pop("format", None)
    event: Event = kind(**values)
    return event
