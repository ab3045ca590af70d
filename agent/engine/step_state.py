"""What the fold knows of one step: its definition, its status, and all that it has recorded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agent.engine import events as ev
from agent.run.questions import QuestionKind
from agent.run.steps import StepSpec
from agent.run.values import T, Value

DONE = ("completed", "skipped")  # the statuses that let dependants start
FAILURE: Value[int] = Value("failure", int)  # by this a step fails one attempt, and lets the next go on


@dataclass(slots=True)
class Effect:
    intent: ev.EffectStarted
    outcome: ev.EffectFinished | None = None


Record = Effect | ev.ValueRecorded | ev.DecisionMade | ev.StepsAdded


@dataclass(slots=True)
class Question:
    id: str
    kind: QuestionKind
    step: str
    text: str
    choices: list[str]
    data: dict[str, Any] = field(default_factory=dict)
    answer: ev.QuestionAnswered | None = None
    answered_at: int = 0  # the answer's position in the journal
    call: str | None = None
    expires: float | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= ev.now()


@dataclass(frozen=True, slots=True)
class Slot:
    """All that one position of a step holds. A call shares its position with the questions about it."""

    pos: int
    record: Record | None = None
    questions: dict[QuestionKind, Question] = field(default_factory=dict)
    written_at: int = 0

    @property
    def effect(self) -> Effect | None:
        return self.record if isinstance(self.record, Effect) else None


@dataclass(slots=True)
class StepState:
    id: str
    stored_spec: ev.StoredStep  # to hash, or to add again as it was. Fields are read from `spec`.
    spec: StepSpec
    origin: ev.Origin
    parent: str | None = None
    added_by: str | None = None
    number: int = 0  # its place among the steps that --max-steps counts
    status: str = "pending"
    output: Any = None
    error: str | None = None
    traceback: str | None = None  # of the exception that failed it
    unavailable: bool = False
    reused: bool = False
    attempt: int = 0  # raised by every retry
    retries: int = 0  # automatic retries since a person last asked for one
    started: float | None = None
    ended: float | None = None
    # Times are only shown. What came first is told by these positions in the journal, which are 0 until then.
    started_at: int = 0
    ended_at: int = 0
    written_at: dict[int, int] = field(default_factory=dict)  # of each of its own positions, in the order of their use
    next_pos: int = 0
    version: int = 1  # of its kind of step, under which its record was made
    set_aside: dict[int, Slot] = field(default_factory=dict)  # when it started again
    restart_pos: int = 0  # its first new position since then
    deltas: dict[str, Any] = field(default_factory=dict)
    declined_limit: str | None = None
    records: dict[int, Record] = field(default_factory=dict)
    asked: dict[tuple[int | None, str], Question] = field(default_factory=dict)
    children: list[str] = field(default_factory=list)
    joining: bool = False
    unmet: int = 0
    previous: "StepState | None" = None  # the step of this id that a new definition displaced
    fingerprint: str | None = None
    parameters: dict[str, Any] | None = None  # of a sub-workflow, once they have been worked out

    @property
    def type(self) -> str:
        return self.spec.type

    @property
    def depends_on(self) -> list[str]:
        return self.spec.depends_on

    def effects(self, kind: str | None = None) -> list[Effect]:
        return [r for r in self.records.values() if isinstance(r, Effect) and kind in (None, r.intent.kind)]

    def traceback_of_last_call(self) -> str | None:
        last = self.effects()[-1:]
        return last[0].outcome.traceback if last and last[0].outcome else None

    def slot(self, pos: int) -> Slot:
        questions = {kind: self.asked[pos, kind] for kind in ev.QUESTION_KINDS if (pos, kind) in self.asked}
        return Slot(pos, self.records.get(pos), questions, self.written_at[pos])

    def history(self) -> list[Slot]:
        """Everything that it has done, whether or not that still counts."""
        return [*self.set_aside.values(), *map(self.slot, self.written_at)]

    def recorded(self, value: Value[T]) -> T | None:
        """What it last recorded as that value."""
        for record in reversed(self.records.values()):
            if isinstance(record, ev.ValueRecorded) and record.name == value.name:
                return value.read(record.value)
        return None

    def each_recorded(self, value: Value[T]) -> Iterator[tuple[int, T]]:
        """All that it recorded as that value, each with its position. It walks a copy, so it may run in a thread."""
        for record in list(self.records.values()):
            if isinstance(record, ev.ValueRecorded) and record.name == value.name:
                yield record.pos, value.read(record.value)

    def changed_files(self) -> dict[str, str | None]:
        changed: dict[str, str | None] = {}
        for record in self.records.values():
            holder = record.outcome if isinstance(record, Effect) else record
            if isinstance(holder, ev.EffectFinished | ev.ValueRecorded):
                changed |= holder.changed
        return changed


def forget_failure(step: StepState) -> None:
    """If the step's last call failed, a retry makes it again. All that came before it is kept."""
    later: list[int] = []
    for pos in reversed(step.written_at):
        record = step.records.get(pos)
        if not isinstance(record, ev.ValueRecorded | ev.DecisionMade):
            break
        if isinstance(record, ev.ValueRecorded) and record.name == FAILURE.name:
            return  # the step dealt with that call's failure, and then failed on purpose
        later.append(pos)
    else:
        return
    if not isinstance(record, Effect) or record.outcome is None or record.outcome.error is None:
        return
    if record.outcome.ending == "cut_off":
        record.outcome = None  # so that the retry asks first
    else:
        del step.records[pos]
    for after in later:
        del step.records[after], step.written_at[after]
