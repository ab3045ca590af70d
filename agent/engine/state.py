"""A run's state: a fold over its events, with no I/O.

A step moves like this, and any other move is a damaged journal:

    pending -> running -> completed | skipped | failed | rejected
               running -> waiting -> pending     its question is answered, or its time has come
               running -> pending                it waits for its children, or its driver went away
               failed  -> pending                a resume retries it
               rejected -> pending               a resume raises the limit that a person had declined to raise
    anything -> superseded                       a new plan or definition drops it

"Blocked" is not stored: it is a pending step behind a failed or rejected one (see `scheduler.statuses`).
"""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, assert_never

from agent.engine import deltas, version1
from agent.engine import events as ev
from agent.engine.bulk import building
from agent.engine.files import InputFile, Location
from agent.engine.step_state import DONE, Effect, Question, StepState, forget_failure
from agent.engine.storage import damaged
from agent.errors import StoreError
from agent.run.details import Details
from agent.run.questions import HigherLimit, topic_of
from agent.run.steps import StepSpec, Visit

COUNTED = ("model", "loop")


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
    def __init__(self, created: ev.RunCreated, location: Location | None = None) -> None:
        self.created = created
        self.details = Details.read(created.details)
        self.run_id = created.run_id
        self.location = location or Location(Path(created.folder), tuple(InputFile(**one) for one in created.inputs))
        self.parameters = dict(created.parameters)
        self.graph_state = dict(created.parameters)
        self.visits: Counter[str] = Counter()
        self.steps: dict[str, StepState] = {}
        self.ready: OrderedDict[str, None] = OrderedDict()  # pending steps with nothing left to wait for
        self.running: set[str] = set()
        self.sleeping: dict[str, float] = {}  # until when each of those steps waits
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
        self.remarks: dict[int, str] = {}  # by their positions
        self.position = 1  # how many events it has taken in
        self.length = 1  # of its journal, which holds the history of a reused step as one entry
        self.woken_at = 0  # the position at which a sleep last ended, or a deadline passed
        self.progress = 0  # counts the answers, the outcomes, and the steps of the work that have ended
        self._dependants: defaultdict[str, list[str]] = defaultdict(list)
        self._waiters: defaultdict[str, list[StepState]] = defaultdict(list)

    @property
    def folder(self) -> Path:
        return self.location.folder

    @property
    def inputs(self) -> tuple[InputFile, ...]:
        return self.location.inputs

    @property
    def period(self) -> str | None:
        """As it was given, if it was."""
        period = self.parameters.get("period")
        return period if isinstance(period, str) and period else None

    @property
    def is_acting(self) -> bool:
        """Whether a call that must not be repeated is under way, so that stopping now would leave it in doubt."""
        effects = (effect for name in self.running for effect in self.steps[name].effects())
        return any(effect.outcome is None and not effect.intent.repeatable for effect in effects)

    @property
    def wakes_at(self) -> float | None:
        """When the next sleep ends or the next deadline passes."""
        deadlines = (question.expires for question in self.open_questions.values() if question.expires is not None)
        return None if self.cancelled else min([*self.sleeping.values(), *deadlines], default=None)

    def apply(self, event: ev.Event) -> None:
        self.position += 1
        self.length += 1
        self._keep_time(event)
        match event:
            case ev.StepStarted():
                self._start(event)
            case ev.EffectStarted() | ev.EffectFinished() | ev.ValueRecorded() | ev.DecisionMade():
                self._record(event)
            case ev.StepCompleted():
                self._complete(event)
            case ev.StepReused():
                self._reuse(event)
            case ev.StepEnded():
                self._end_without_result(event)
            case ev.StepRestarted():
                self._restart(event)
            case ev.RecordKept():
                self._keep(event)
            case ev.StepsAdded():
                self._add(event)
            case ev.StepWaited():
                self._wait(event)
            case ev.StepWoken():
                self._wake(event)
            case ev.StepRetried():
                self._retry(event)
            case ev.QuestionAsked():
                self._ask(event)
            case ev.QuestionAnswered():
                self._answer(event)
            case ev.RemarkMade():
                self.remarks[self.position] = event.text
            case ev.DriverStarted():
                self._start_driver(event)
            case ev.DriverStopped():
                self._stop_driver(event)
            case ev.RunCancelled():
                self.cancelled = self.stopped != "completed"
                self._close(list(self.open_questions))
            case ev.RunCreated():
                raise ValueError("the run is created twice")
            case _:
                assert_never(event)

    def _keep_time(self, event: ev.Event) -> None:
        if isinstance(event, ev.FROM_OUTSIDE):
            return
        if self.running and not isinstance(event, ev.DriverStarted):
            self.worked += max(0.0, event.ts - self.updated)
        self.updated = event.ts

    def _start_driver(self, event: ev.DriverStarted) -> None:
        self.epoch = event.epoch
        self.format = event.format
        self.model = event.model or self.model
        self.settings = event.settings or self.settings
        self.limits |= event.limits
        self.stopped = None
        if event.place:
            self.places[event.place] = event.epoch
        self._release_running()

    def _stop_driver(self, event: ev.DriverStopped) -> None:
        self._release_running()
        # An answer or a cancellation from another process may have crossed with this event.
        self.stopped = None if event.status == "waiting" and self.ready else event.status
        if event.status == "completed":
            self.cancelled = False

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
        elif isinstance(event, ev.ValueRecorded) and self.format == 1 and isinstance(step.spec, Visit):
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

    def _complete(self, event: ev.StepCompleted) -> None:
        step = self.steps[event.step]
        held = None if event.output_of is None else step.records[event.output_of]
        result = held.outcome if isinstance(held, Effect) and held.outcome else event
        step.deltas = result.deltas
        self._end(step, "completed", event.ts, result.output)

    def _reuse(self, event: ev.StepReused) -> None:
        for data in event.history:
            self.apply(ev.from_json(data | {"ts": event.ts}))
        self.length -= len(event.history)
        step = self.steps[event.step]
        step.reused, step.deltas = True, event.deltas
        self._end(step, "completed", event.ts, event.output)

    def _end_without_result(self, event: ev.StepEnded) -> None:
        step = self.steps[event.step]
        step.error = None if event.status == "skipped" else event.why
        if event.status == "failed":
            step.traceback = event.traceback or step.traceback_of_last_call()
        step.unavailable = event.unavailable
        step.declined_limit = version1.declined_limit(event) if self.format == 1 else event.limit
        self._end(step, event.status, event.ts, None)

    def _end(self, step: StepState, status: str, ts: float, output: Any) -> None:
        self._move(step, "running", status)
        step.output, step.ended, step.ended_at = output, ts, self.position
        self.progress += step.origin != "system"
        if step.asked:
            self._close(question.id for question in step.asked.values())
        if status not in DONE:
            return
        if isinstance(step.spec, Visit):
            changes = deltas.join(self.graph_state, output, step.deltas)
            self.graph_state |= {key: value for key, value in changes.items() if key != "next"}
        parent = [step.parent] if step.parent and self.steps[step.parent].joining else []
        for dependant in map(self.steps.__getitem__, (*self._dependants.get(step.id, ()), *parent)):
            dependant.unmet -= 1
            if not dependant.unmet and dependant.status == "pending":
                self.ready[dependant.id] = None

    def _add(self, event: ev.StepsAdded) -> None:
        self.stopped = None  # a server adds steps to a run that has ended, and leaves them to a driver
        self.parameters |= event.parameters
        if event.by is not None and event.pos is not None:
            self.steps[event.by].records[event.pos] = event
            self._use(self.steps[event.by], event.pos)
        for step_id, fingerprint in event.fingerprints.items():
            self.steps[step_id].fingerprint = fingerprint
        for stored in event.amended:
            spec = StepSpec.read(stored)
            self.steps[spec.id].stored_spec, self.steps[spec.id].spec = stored, spec
        specs = [StepSpec.read(stored) for stored in event.steps]
        displaced = [*event.supersedes, *(spec.id for spec in specs if spec.id in self.steps)]
        for step_id in displaced:
            self._supersede(self.steps[step_id])
        added = [self._add_step(stored, spec, event) for stored, spec in zip(event.steps, specs, strict=True)]
        if displaced:
            self._index_again()
            return
        for step in added:
            self._index(step)

    def _index_again(self) -> None:
        self._dependants.clear()
        self.ready.clear()
        for step in self.steps.values():
            self._index(step)

    def _add_step(self, stored: ev.StoredStep, spec: StepSpec, event: ev.StepsAdded) -> StepState:
        step = StepState(spec.id, stored, spec, event.origin, added_by=event.by)
        if old := self.steps.get(step.id):
            has_begun = old.next_pos or old.asked or old.ended_at
            step.previous = old if has_begun else old.previous
        self.steps[step.id] = step
        if event.children and event.by:
            step.parent = event.by
            self.steps[event.by].children.append(step.id)
        if event.origin in COUNTED:
            self.counted_steps += 1
        step.number = self.counted_steps
        if isinstance(spec, Visit):
            self.visits[spec.node] += 1
        return step

    def _supersede(self, step: StepState) -> None:
        step.status = "superseded"
        self.running.discard(step.id)
        self.sleeping.pop(step.id, None)
        self._close(question.id for question in step.asked.values())

    def _index(self, step: StepState) -> None:
        for dependency in step.depends_on:
            self._dependants[dependency].append(step.id)
        step.unmet = self._unfinished(step.depends_on)
        if step.joining:
            step.unmet += self._unfinished(step.children)
        if step.status == "pending" and not step.unmet:
            self.ready[step.id] = None

    def _unfinished(self, step_ids: Iterable[str]) -> int:
        return sum(self.steps[step_id].status not in DONE for step_id in step_ids)

    def _wait(self, event: ev.StepWaited) -> None:
        step = self.steps[event.step]
        if event.until is not None:
            self.sleeping[step.id] = event.until
            self._move(step, "running", "waiting")
            return
        if event.question is None:
            step.joining, step.unmet = True, self._unfinished(step.children)
        if event.question in self.open_questions:
            self._waiters[event.question].append(step)
            self._move(step, "running", "waiting")
        else:
            self._move(step, "running", "pending")

    def _wake(self, event: ev.StepWoken) -> None:
        del self.sleeping[event.step]
        self.woken_at = self.position
        self.progress += 1
        self._move(self.steps[event.step], "waiting", "pending")

    def _retry(self, event: ev.StepRetried) -> None:
        step = self.steps[event.step]
        step.attempt += 1
        step.retries = 0 if event.delay is None else step.retries + 1
        step.error = step.traceback = step.ended = step.declined_limit = None
        step.ended_at = 0
        self.stopped = None
        if self.format == 1:
            last = step.records.get(max(step.records, default=0))
            if isinstance(last, Effect) and last.outcome and last.outcome.error is not None:
                del step.records[last.intent.pos]
        else:
            forget_failure(step)
        if event.delay is None:
            self._move(step, "rejected" if step.status == "rejected" else "failed", "pending")

    def _ask(self, event: ev.QuestionAsked) -> None:
        asked = self.steps[event.step].asked
        if outdated := asked.get((event.pos, event.kind)):
            self._close([outdated.id])
        question = Question(event.id, event.kind, event.step, event.text, event.choices, event.data, call=event.call)
        question.expires = event.expires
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
        if event.by == ev.DEADLINE:
            self.woken_at = self.position
        topic = topic_of(question)
        if isinstance(topic, HigherLimit) and event.choice == "approve":
            self.limits[topic.limit] = float(event.text or topic.proposed)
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


@building()
def fold(events: Iterable[ev.Event], location: Location | None = None) -> RunState:
    """`location` is where this process has the run's files, if not where the run recorded them."""
    stream = iter(events)
    first = next(stream, None)
    if not isinstance(first, ev.RunCreated):
        raise StoreError("The journal does not start with the run's creation. Restore it, or delete the run.")
    state = RunState(first, location)
    for position, event in enumerate(stream, start=2):
        try:
            state.apply(event)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise damaged(first.run_id, position, error) from error
    return state
