"""A run's state: a fold over its events, with no I/O.

A step moves like this, and any other move is a damaged journal:

    pending -> running -> completed | skipped | failed | rejected
               running -> waiting -> pending     its question is answered
               running -> pending                it waits for its children, or its driver went away
               failed  -> pending                a resume retries it
               rejected -> pending               a resume raises the limit that a person had declined to raise
    anything -> superseded                       a new plan or definition drops it

"Blocked" is not stored: it is a pending step behind a failed or rejected one (see `scheduler.statuses`).
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, assert_never

from agent.engine import deltas, version1
from agent.engine import events as ev
from agent.engine.bulk import building
from agent.engine.files import InputFile
from agent.engine.storage import damaged
from agent.errors import StoreError
from agent.run.details import Details
from agent.run.steps import StepSpec
from agent.run.values import T, Value

DONE = ("completed", "skipped")  # the statuses that let dependants start
COUNTED = ("model", "loop")
FAILURE = "failure"  # the value by which a step fails one attempt and lets the next go on


@dataclass(slots=True)
class Effect:
    intent: ev.EffectStarted
    outcome: ev.EffectFinished | None = None


Record = Effect | ev.ValueRecorded | ev.DecisionMade | ev.StepsAdded


@dataclass(slots=True)
class Question:
    id: str
    kind: ev.QuestionKind
    step: str
    text: str
    choices: list[str]
    data: dict[str, Any] = field(default_factory=dict)
    answer: ev.QuestionAnswered | None = None
    answered_at: int = 0  # the answer's position in the journal
    call: str | None = None


@dataclass(frozen=True, slots=True)
class Slot:
    """All that one position of a step holds. A call shares its position with the questions about it."""

    pos: int
    record: Record | None = None
    questions: dict[ev.QuestionKind, Question] = field(default_factory=dict)
    written_at: int = 0

    @property
    def effect(self) -> Effect | None:
        return self.record if isinstance(self.record, Effect) else None


@dataclass(slots=True)
class StepState:
    id: str
    stored_spec: ev.StoredStep
    spec: StepSpec
    origin: ev.Origin
    parent: str | None = None
    added_by: str | None = None
    number: int = 0  # its place among the steps that --max-steps counts
    status: str = "pending"
    output: Any = None
    error: str | None = None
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
        return str(self.stored_spec["type"])

    @property
    def depends_on(self) -> list[str]:
        return list(self.stored_spec.get("depends_on", ()))

    def effects(self, kind: str | None = None) -> list[Effect]:
        return [r for r in self.records.values() if isinstance(r, Effect) and kind in (None, r.intent.kind)]

    def slot(self, pos: int) -> Slot:
        questions = {kind: self.asked[pos, kind] for kind in ev.QUESTION_KINDS if (pos, kind) in self.asked}
        return Slot(pos, self.records.get(pos), questions, self.written_at[pos])

    def history(self) -> list[Slot]:
        """Everything that it has done, whether or not that still counts."""
        return [*self.set_aside.values(), *map(self.slot, self.written_at)]

    def value(self, name: str) -> Any:
        """The latest recorded value of that name, or None."""
        recorded = (r for r in reversed(self.records.values()) if isinstance(r, ev.ValueRecorded) and r.name == name)
        return next((record.value for record in recorded), None)

    def recorded(self, value: Value[T]) -> T | None:
        """What it last recorded as that value."""
        data = self.value(value.name)
        return None if data is None else value.read(data)

    def changed_files(self) -> dict[str, str | None]:
        changed: dict[str, str | None] = {}
        for record in self.records.values():
            holder = record.outcome if isinstance(record, Effect) else record
            if isinstance(holder, ev.EffectFinished | ev.ValueRecorded):
                changed |= holder.changed
        return changed


@dataclass(frozen=True, slots=True)
class Write:
    digest: str | None  # None: the file was deleted
    epoch: int
    by: ev.EffectFinished | ev.ValueRecorded


@dataclass(slots=True)
class Totals:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    known_cost: float = 0.0
    unpriced_calls: int = 0

    @property
    def cost_usd(self) -> float | None:
        return round(self.known_cost, 6) if self.model_calls and not self.unpriced_calls else None

    def add(self, usage: dict[str, Any]) -> None:
        self.model_calls += 1
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage["output_tokens"]
        self.known_cost += usage["cost_usd"] or 0.0
        self.unpriced_calls += usage["cost_usd"] is None


class RunState:
    def __init__(self, created: ev.RunCreated) -> None:
        self.created = created
        self.details = Details.read(created.details)
        self.run_id = created.run_id
        self.folder = Path(created.folder)
        self.inputs = tuple(InputFile(**given) for given in created.inputs)
        self.parameters = dict(created.parameters)
        self.graph_state = dict(created.parameters)
        self.visits: Counter[str] = Counter()
        self.steps: dict[str, StepState] = {}
        self.ready: OrderedDict[str, None] = OrderedDict()  # pending steps with nothing left to wait for
        self.running: set[str] = set()
        self.questions: dict[str, Question] = {}
        self.open_questions: dict[str, Question] = {}
        self.files: dict[str, str] = {}  # every file that the run has written, with its latest hash
        self.writes: dict[str, Write] = {}  # the latest of each file, deleted ones too
        self.places: dict[str, int] = {}  # the last epoch that worked in each
        self.usage = Totals()
        self.limits: dict[str, float] = {}
        self.counted_steps = 0
        self.worked = 0.0  # seconds during which a step was running, up to `updated`
        self.updated = created.ts
        self.model: str | None = None
        self.epoch = 0
        self.stopped: str | None = None  # the status that the last driver left, until something changes
        self.cancelled = False
        self.format = created.format  # of the latest events
        self.settings: dict[str, Any] = {}
        self.notices: dict[str, None] = {}  # what its steps had to tell the user
        self.position = 1  # how many events it has taken in
        self.progress = 0  # counts the answers, the outcomes, and the steps of the work that have ended
        self._dependants: defaultdict[str, list[str]] = defaultdict(list)
        self._waiters: defaultdict[str, list[StepState]] = defaultdict(list)

    @property
    def is_acting(self) -> bool:
        """Whether a call that must not be repeated is under way, so that stopping now would leave it in doubt."""
        effects = (effect for name in self.running for effect in self.steps[name].effects())
        return any(effect.outcome is None and not effect.intent.repeatable for effect in effects)

    def apply(self, event: ev.Event) -> None:
        self.position += 1
        if not isinstance(event, (ev.QuestionAnswered, ev.RunCancelled)):  # those may come long after a crash
            if self.running and not isinstance(event, ev.DriverStarted):
                self.worked += max(0.0, event.ts - self.updated)
            self.updated = event.ts
        match event:
            case ev.StepStarted():
                self._start(event)
            case ev.EffectStarted() | ev.EffectFinished() | ev.ValueRecorded() | ev.DecisionMade():
                self._record(event)
            case ev.StepCompleted():
                step = self.steps[event.step]
                held = None if event.output_of is None else step.records[event.output_of]
                result = held.outcome if isinstance(held, Effect) and held.outcome else event
                step.deltas = result.deltas
                self._end(step, "completed", event.ts, result.output)
            case ev.StepReused():
                for data in event.history:
                    self.apply(ev.from_json(data | {"ts": event.ts}))
                step = self.steps[event.step]
                step.reused, step.deltas = True, event.deltas
                self._end(step, "completed", event.ts, event.output)
            case ev.StepEnded():
                step = self.steps[event.step]
                step.error = None if event.status == "skipped" else event.why
                step.unavailable = event.unavailable
                step.declined_limit = version1.declined_limit(event) if self.format == 1 else event.limit
                self._end(step, event.status, event.ts, None)
            case ev.StepRestarted():
                self._restart(event)
            case ev.RecordKept():
                self._keep(event)
            case ev.StepsAdded():
                self._add(event)
            case ev.StepWaited():
                self._wait(event)
            case ev.StepRetried():
                self._retry(event)
            case ev.QuestionAsked():
                self._ask(event)
            case ev.QuestionAnswered():
                self._answer(event)
            case ev.DriverStarted():
                self.epoch, self.model, self.stopped = event.epoch, event.model or self.model, None
                self.format, self.settings = event.format, event.settings or self.settings
                self.places |= {event.place: event.epoch} if event.place else {}
                self.limits |= event.limits
                self._release_running()
            case ev.DriverStopped():
                self._release_running()
                # An answer or a cancellation from another process may have crossed with this event.
                self.stopped = None if event.status == "waiting" and self.ready else event.status
                self.cancelled &= event.status != "completed"
            case ev.RunCancelled():
                self.cancelled = self.stopped != "completed"
                self._close(list(self.open_questions))
            case ev.RunCreated():
                raise ValueError("the run is created twice")
            case _:
                assert_never(event)

    def _move(self, step: StepState, allowed: str, status: str) -> None:
        if step.status != allowed:
            raise ValueError(f"step '{step.id}' cannot go from {step.status} to {status}")
        step.status = status
        self.running.discard(step.id)
        if status == "pending" and not step.unmet:
            self.ready[step.id] = None

    def _start(self, event: ev.StepStarted) -> None:
        step = self.steps[event.step]
        self._move(step, "pending", "running")
        del self.ready[step.id]
        self.running.add(step.id)
        step.joining = False
        step.started = step.started or event.ts
        step.started_at = step.started_at or self.position

    def _use(self, step: StepState, pos: int | None) -> None:
        if pos is not None:
            step.written_at[pos] = self.position
            step.next_pos = max(step.next_pos, pos + 1)

    def _record(self, event: ev.EffectStarted | ev.EffectFinished | ev.ValueRecorded | ev.DecisionMade) -> None:
        step = self.steps[event.step]
        self._use(step, event.pos)
        if isinstance(event, ev.EffectStarted):
            step.records[event.pos] = Effect(event)
            step.asked.pop((event.pos, "unknown_outcome"), None)  # a yes covers one repeat
        elif isinstance(event, ev.EffectFinished):
            self._finish(step, event)
        elif isinstance(event, ev.ValueRecorded) and self.format == 1 and step.type == "node":
            step.records[event.pos] = version1.read_by_node(event)
        elif event.pos is not None:
            step.records[event.pos] = event
        if isinstance(event, ev.DecisionMade) and event.kind == "notice":
            self.notices[event.what] = None
        if isinstance(event, ev.EffectFinished | ev.ValueRecorded):
            for label, digest in event.changed.items():
                self.writes[label] = Write(digest, self.epoch, event)
                if digest:
                    self.files[label] = digest
                else:
                    self.files.pop(label, None)

    def _finish(self, step: StepState, event: ev.EffectFinished) -> None:
        effect = step.records[event.pos]
        if not isinstance(effect, Effect):
            raise ValueError(f"step '{step.id}' has an outcome with no intent")
        if self.format == 1:
            before = (step.asked.get((event.pos, kind)) for kind in ("approval", "permission"))
            event = version1.outcome(event, effect.intent, [q.answer for q in before if q and q.answer])
        effect.outcome = event
        self.progress += 1
        if event.usage:
            self.usage.add(event.usage)

    def _restart(self, event: ev.StepRestarted) -> None:
        step = self.steps[event.step]
        step.version = event.version
        slots = {pos: step.slot(pos) for pos in event.set_aside}
        for slot in slots.values():
            self._close(question.id for question in slot.questions.values())
            step.records.pop(slot.pos, None)
            del step.written_at[slot.pos]
            for kind in slot.questions:
                del step.asked[slot.pos, kind]
        if slots:
            step.set_aside, step.restart_pos = slots | step.set_aside, step.next_pos

    def _keep(self, event: ev.RecordKept) -> None:
        step = self.steps[event.step]
        slot = step.set_aside.pop(event.pos)
        step.written_at[slot.pos] = slot.written_at
        step.asked |= {(slot.pos, kind): question for kind, question in slot.questions.items()}
        if slot.record is not None:
            step.records[slot.pos] = slot.record

    def _end(self, step: StepState, status: str, ts: float, output: Any) -> None:
        self._move(step, "running", status)
        step.output, step.ended, step.ended_at = output, ts, self.position
        self.progress += step.origin != "system"
        if step.asked:
            self._close(question.id for question in step.asked.values())
        if status not in DONE:
            return
        if step.type == "node":
            changes = deltas.join(self.graph_state, output, step.deltas)
            self.graph_state |= {key: value for key, value in changes.items() if key != "next"}
        parent = [step.parent] if step.parent and self.steps[step.parent].joining else []
        for dependant in map(self.steps.__getitem__, (*self._dependants.get(step.id, ()), *parent)):
            dependant.unmet -= 1
            if not dependant.unmet and dependant.status == "pending":
                self.ready[dependant.id] = None

    def _add(self, event: ev.StepsAdded) -> None:
        self.parameters |= event.parameters
        if event.by is not None and event.pos is not None:
            self.steps[event.by].records[event.pos] = event
            self._use(self.steps[event.by], event.pos)
        for step_id, fingerprint in event.fingerprints.items():
            self.steps[step_id].fingerprint = fingerprint
        displaced = [*event.supersedes, *(spec["id"] for spec in event.steps if spec["id"] in self.steps)]
        for step_id in displaced:
            self._supersede(self.steps[step_id])
        parent = event.by if event.children else None
        added = []
        for spec in event.steps:
            old = self.steps.get(spec["id"])
            step = self.steps[spec["id"]] = StepState(
                spec["id"], spec, StepSpec.read(spec), event.origin, parent, event.by
            )
            step.previous = old.previous if old and not (old.next_pos or old.asked or old.ended_at) else old
            self.counted_steps += event.origin in COUNTED
            step.number = self.counted_steps
            added.append(step)
            if step.type == "node":
                self.visits[spec["node"]] += 1
        if parent:
            self.steps[parent].children += [step.id for step in added]
        if displaced:
            self._dependants.clear()
            self.ready.clear()
        for step in self.steps.values() if displaced else added:
            self._index(step)

    def _supersede(self, step: StepState) -> None:
        step.status = "superseded"
        self.running.discard(step.id)
        self._close(question.id for question in step.asked.values())

    def _index(self, step: StepState) -> None:
        for dependency in step.depends_on:
            self._dependants[dependency].append(step.id)
        step.unmet = self._unfinished([*step.depends_on, *(step.children if step.joining else ())])
        if step.status == "pending" and not step.unmet:
            self.ready[step.id] = None

    def _unfinished(self, step_ids: Iterable[str]) -> int:
        return sum(self.steps[step_id].status not in DONE for step_id in step_ids)

    def _wait(self, event: ev.StepWaited) -> None:
        step = self.steps[event.step]
        if event.question is None:
            step.joining, step.unmet = True, self._unfinished(step.children)
        if event.question in self.open_questions:
            self._waiters[event.question].append(step)
            self._move(step, "running", "waiting")
        else:
            self._move(step, "running", "pending")

    def _retry(self, event: ev.StepRetried) -> None:
        step = self.steps[event.step]
        step.attempt += 1
        step.retries = 0 if event.delay is None else step.retries + 1
        step.error = step.ended = step.declined_limit = None
        step.ended_at = 0
        if self.format == 1:
            last = step.records.get(max(step.records, default=0))
            if isinstance(last, Effect) and last.outcome and last.outcome.error is not None:
                del step.records[last.intent.pos]
        else:
            _forget_failure(step)
        if event.delay is None:
            self._move(step, "rejected" if step.status == "rejected" else "failed", "pending")

    def _ask(self, event: ev.QuestionAsked) -> None:
        asked = self.steps[event.step].asked
        if outdated := asked.get((event.pos, event.kind)):
            self._close([outdated.id])
        question = Question(event.id, event.kind, event.step, event.text, event.choices, event.data, call=event.call)
        self._use(self.steps[event.step], event.pos)
        self.questions[event.id] = asked[event.pos, event.kind] = question
        if not self.cancelled:
            self.open_questions[event.id] = question

    def _answer(self, event: ev.QuestionAnswered) -> None:
        question = self.open_questions.get(event.id)
        if question is None:  # the first answer stands
            return
        question.answer, question.answered_at, self.stopped = event, self.position, None
        self.progress += 1
        if question.kind == "limit" and event.choice == "approve":
            self.limits[question.data["limit"]] = float(event.text or question.data["proposed"])
        self._close([event.id])

    def _close(self, question_ids: Iterable[str]) -> None:
        """Whoever waits on a question that was answered or withdrawn runs again."""
        for question_id in question_ids:
            self.open_questions.pop(question_id, None)
            for step in self._waiters.pop(question_id, ()):
                if step.status == "waiting":
                    self._move(step, "waiting", "pending")

    def _release_running(self) -> None:
        for step_id in sorted(self.running):
            self._move(self.steps[step_id], "running", "pending")


def _forget_failure(step: StepState) -> None:
    """If the step's last call failed, a retry makes it again. All that came before it is kept."""
    later: list[int] = []
    for pos in reversed(step.written_at):
        record = step.records.get(pos)
        if not isinstance(record, ev.ValueRecorded | ev.DecisionMade):
            break
        if isinstance(record, ev.ValueRecorded) and record.name == FAILURE:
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


@building()
def fold(events: Iterable[ev.Event]) -> RunState:
    stream = iter(events)
    first = next(stream, None)
    if not isinstance(first, ev.RunCreated):
        raise StoreError("The journal does not start with the run's creation. Restore it, or delete the run.")
    state = RunState(first)
    for position, event in enumerate(stream, start=2):
        try:
            state.apply(event)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise damaged(first.run_id, position, error) from error
    return state
