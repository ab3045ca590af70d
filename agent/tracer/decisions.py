"""What was done and why: a fold from events to decisions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from agent.engine import events as ev
from agent.engine.moments import in_words
from agent.run.documents import FIGURES, Figure
from agent.run.steps import StepSpec, Visit
from agent.tracer import reasons
from agent.tracer.text import bounded, duration, iso, names, one_line
from agent.words import counted

PLANS = ("plan", "replan")
ASKS = {"plan": "Ask for approval of the plan", "review": "Ask for a review of the result"}  # their texts are long
MAIN_ARGUMENTS = ("sql", "formula", "command", "url", "path", "question", "query", "pattern", "code")
# A step's start quotes these parts of its definition as they are stored, whatever its kind.
QUOTED_KEYS = ("depends_on", "when", "tool", "inputs", "prompt", "tools", "produces", "bind")
NO_OUTCOME = "No outcome is recorded: the call was cut off, or is still running."


@dataclass(frozen=True, slots=True)
class Decision:
    kind: str
    step: str  # empty for the run as a whole
    what: str
    why: str
    inputs: Any
    outputs: Any
    ts: float
    error: str | None = None  # why a tool call has no result

    def to_json(self) -> dict[str, Any]:
        told = {name: bounded(getattr(self, name)) for name in ("what", "why", "inputs", "outputs")}
        return {"kind": self.kind, "step": self.step, **told, "when": iso(self.ts)}


@dataclass(slots=True, eq=False)
class TracedStep:
    """One definition of a step. A new plan that uses the id again makes another.

    A decision is referred to by its index in `DecisionFold.decisions`.
    """

    spec: StepSpec
    added: ev.StepsAdded
    adder: "TracedStep | None"
    planned: int | None = None  # the decision that put it in the run, unless its adder holds that
    failures: list[int] = field(default_factory=list)  # of the steps whose place it takes
    start: int | None = None
    decisions: list[int] = field(default_factory=list)
    calls: dict[int, int] = field(default_factory=dict)  # position -> decision
    results: dict[int, Any] = field(default_factory=dict)  # position -> output
    children: list["TracedStep"] = field(default_factory=list)
    ended: str | None = None


@dataclass(frozen=True, slots=True)
class FileWrite:
    step: TracedStep
    decision: int | None  # None unless a tool call wrote it


@dataclass(frozen=True, slots=True)
class FigureCheck:
    step: TracedStep
    decision: int
    figures: list[Figure]


class DecisionFold:
    """The decisions, and the links between them that `why` follows."""

    def __init__(self, events: Iterable[ev.Event]) -> None:
        self.decisions: list[Decision] = []
        self.owners: list[TracedStep | None] = []  # of each decision
        self.steps: dict[str, TracedStep] = {}
        self.dropped: set[str] = set()
        self.writes: dict[str, list[FileWrite]] = {}
        self.calls: dict[int, ev.EffectStarted] = {}  # by decision
        self.reads: dict[int, list[str]] = {}  # decision -> files
        self.checks: dict[str, FigureCheck] = {}  # the latest for each file
        self._questions: dict[str, ev.QuestionAsked] = {}
        self._running: set[TracedStep] = set()
        self._stopped: str | None = None
        self._work = "workflow"  # what the run was started with, in words
        for event in events:
            self._apply(event)

    def _add(
        self, event: ev.Event, step: str, kind: str, what: str, why: str, inputs: Any = None, outputs: Any = None
    ) -> int:
        index, owner = len(self.decisions), self.steps.get(step)
        self.decisions.append(Decision(kind, step, what, why, inputs, outputs, event.ts))
        self.owners.append(owner)
        if owner:
            owner.decisions.append(index)
        return index

    def _amend(self, index: int | None, **changes: Any) -> None:
        if index is not None:
            self.decisions[index] = replace(self.decisions[index], **changes)

    def _apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunCreated():
                self._created(event)
            case ev.DriverStarted():
                self._resumed(event)
            case ev.DriverStopped():
                self._stopped = event.status
            case ev.RunCancelled():
                self._add(event, "", "cancel", "Cancel the run", "A person asked for it to stop.")
            case ev.RemarkMade():
                self._add(event, "", "remark", event.text, "You said it while the run worked.")
            case ev.StepsAdded():
                self._added(event)
            case ev.StepStarted():
                self._started(event)
            case ev.EffectStarted(kind="tool"):
                self._called(event)
            case ev.EffectFinished():
                self._returned(event)
            case ev.ValueRecorded():
                self._recorded(event)
            case ev.DecisionMade():
                self._decided(event)
            case ev.QuestionAsked():
                self._asked(event)
            case ev.QuestionAnswered():
                self._answered(event)
            case ev.StepWaited():
                self._waited(event)
            case ev.StepWoken():
                self._add(event, event.step, "wake", f"Wake '{event.step}'", "Its time has come.")
            case ev.StepRetried():
                self._retried(event)
            case ev.StepCompleted():
                self._completed(event)
            case ev.StepReused():
                self._reused(event)
            case ev.StepEnded():
                self._ended(event)

    def _created(self, event: ev.RunCreated) -> None:
        self._work = f"{event.kind} '{event.name}'"
        files = [given["name"] for given in event.inputs]
        inputs: dict[str, Any] = {}
        if files:
            inputs["files"] = files
        if event.parameters:
            inputs["parameters"] = event.parameters
        what = event.task or f"Run the {self._work}"
        self._add(event, "", "task", what, reasons.for_run(event, files), inputs or None)

    def _resumed(self, event: ev.DriverStarted) -> None:
        if event.epoch > 1:
            why = reasons.for_resume(self._stopped, sorted(step.spec.id for step in self._running))
            inputs = {"model": event.model} if event.model else None
            self._add(event, "", "resume", "Resume the run", why, inputs)
        self._running.clear()
        self._stopped = None

    def _added(self, event: ev.StepsAdded) -> None:
        amended: list[StepSpec] = [StepSpec.read(stored) for stored in event.amended]
        for spec in amended:
            self.steps[spec.id].spec = spec
        if amended and not (event.steps or event.supersedes):
            self._add(event, "", "amend", f"Amend {names([spec.id for spec in amended])}", event.why)
        else:
            self._defined(event)

    def _defined(self, event: ev.StepsAdded) -> None:
        specs: list[StepSpec] = [StepSpec.read(stored) for stored in event.steps]
        ids = [spec.id for spec in specs]
        replaced = [*event.supersedes, *(name for name in ids if name in self.steps)]
        adder = self.steps.get(event.by or "")
        parent = adder if event.children else None
        planned = self._expanded(event, parent, ids) if parent else self._planned(event, adder, ids, replaced)
        failures = self._failures_of(replaced)

        self.dropped.update(event.supersedes)
        self.dropped.difference_update(ids)
        for spec in specs:
            self.steps[spec.id] = TracedStep(spec, event, adder, planned, failures)
            if parent:
                parent.children.append(self.steps[spec.id])

    def _expanded(self, event: ev.StepsAdded, parent: TracedStep, ids: list[str]) -> int | None:
        what = f"Split '{parent.spec.id}' into {_listed(ids)}"
        return self._add(event, parent.spec.id, "expand", what, reasons.for_children(event, parent.spec), None, ids)

    def _planned(
        self, event: ev.StepsAdded, adder: TracedStep | None, ids: list[str], replaced: list[str]
    ) -> int | None:
        """None if the step that added them gave its own account, or if they are only a stage or a graph's visit."""
        if adder and any(self.decisions[index].kind in PLANS for index in adder.decisions):
            return None
        by, why = event.by or "", reasons.for_plan(event, self._work)
        if replaced:
            what = f"Replace {names(replaced)} with {_listed(ids)}"
            return self._add(event, by, "replan", what, why, {"replaces": replaced}, ids)
        if event.origin in ("user", "model"):
            return self._add(event, by, "plan", f"Plan {_listed(ids)}", why, None, ids)
        return None

    def _failures_of(self, ids: list[str]) -> list[int]:
        steps = (self.steps[name] for name in ids)
        return [step.decisions[-1] for step in steps if step.ended == "failed"]

    def _started(self, event: ev.StepStarted) -> None:
        step = self.steps[event.step]
        self._running.add(step)
        if step.start is not None:
            return
        spec = step.spec
        what = f"Start '{spec.id}'"
        if spec.description:
            what += f": {spec.description}"
        skipped = [name for name in spec.depends_on if self.steps[name].ended == "skipped"]
        why = reasons.for_start(spec, step.added, skipped)
        stored = spec.stored()
        inputs = {key: stored[key] for key in QUOTED_KEYS if stored.get(key)}
        step.start = self._add(event, spec.id, "step", what, why, inputs or None)

    def _called(self, event: ev.EffectStarted) -> None:
        step = self.steps[event.step]
        what = f"Call {event.name}"
        if main := _main_argument(event.request):
            what += f": {one_line(main)}"
        why = reasons.for_call(event, step.spec)
        if event.pos in step.calls:
            earlier = self.decisions[step.calls[event.pos]]
            fate = "has no recorded outcome" if earlier.error == NO_OUTCOME else "failed"
            why += f" It is made again, because the earlier call {fate}."
        index = self._add(event, event.step, "tool", what, why, event.request, {"error": NO_OUTCOME})
        self._amend(index, error=NO_OUTCOME)
        step.calls[event.pos] = index
        self.calls[index] = event

    def _returned(self, event: ev.EffectFinished) -> None:
        step = self.steps[event.step]
        step.results[event.pos] = _shown(event)
        index = step.calls.get(event.pos)
        outputs = event.output if event.error is None else {"error": event.error}
        self._amend(index, outputs=outputs, error=event.error)
        if index is not None and event.read:
            self.reads[index] = list(event.read)
        for file in event.changed:
            self.writes.setdefault(file, []).append(FileWrite(step, index))

    def _recorded(self, event: ev.ValueRecorded) -> None:
        step = self.steps[event.step]
        for file in event.changed:
            self.writes.setdefault(file, []).append(FileWrite(step, None))
        if isinstance(step.spec, Visit):  # a node's own code may record anything under any name
            return
        if event.name == FIGURES.name and event.value:
            for file, figures in FIGURES.read(event.value).items():
                self._checked(event, file, figures)

    def _checked(self, event: ev.ValueRecorded, file: str, figures: list[Figure]) -> None:
        self.checks.pop(file, None)
        if not figures:
            return
        what = f"Check the figures in {reasons.place(file)}"
        outputs = [
            {"text": f.text, "status": f.status, "verdict": f.verdict, "line": f.line, "source": f.source}
            for f in figures
        ]
        index = self._add(event, event.step, "check", what, reasons.for_check(figures), None, outputs)
        self.checks[file] = FigureCheck(self.steps[event.step], index, figures)

    def _decided(self, event: ev.DecisionMade) -> None:
        if event.kind == "check" and self._was_just_checked(event):
            return
        self._add(event, event.step, event.kind, event.what, event.why, event.inputs, event.outputs)

    def _was_just_checked(self, event: ev.DecisionMade) -> bool:
        """A check may be journalled as a decision as well as by its figures, which say more."""
        for index in reversed(self.steps[event.step].decisions):
            earlier = self.decisions[index]
            if earlier.kind != "check":
                return False
            if earlier.what == event.what:
                return True
        return False

    def _asked(self, event: ev.QuestionAsked) -> None:
        self._questions[event.id] = event
        what = ASKS.get(event.kind) or f"Ask: {one_line(event.text, 160)}"
        inputs = {"id": event.id, "text": event.text, "choices": event.choices}
        self._add(event, event.step, "question", what, reasons.for_question(event), inputs)

    def _answered(self, event: ev.QuestionAnswered) -> None:
        question = self._questions.pop(event.id, None)
        if question is None:  # the first answer stands
            return
        is_left_open = question.kind == "input" and event.choice == "reject"
        choice = "leave it open" if is_left_open else event.choice
        what = f"Answer '{event.id}': {choice}"
        if event.text:
            what += f" ({one_line(event.text, 160)})"
        inputs = {"id": event.id, "question": question.text}
        outputs = {"choice": event.choice, "text": event.text, "by": event.by}
        self._add(event, question.step, "answer", what, reasons.for_answer(event), inputs, outputs)

    def _waited(self, event: ev.StepWaited) -> None:
        self._running.discard(self.steps[event.step])
        if event.until is not None:
            self._add(event, event.step, "sleep", f"Sleep until {in_words(event.until)}", "The step asks for it.")

    def _retried(self, event: ev.StepRetried) -> None:
        self.steps[event.step].ended = None
        when = "on resume" if event.delay is None else f"in {duration(event.delay)}"
        self._add(event, event.step, "retry", f"Try '{event.step}' again {when}", event.why)

    def _completed(self, event: ev.StepCompleted) -> None:
        step = self._end(event.step, "completed")
        outputs = _shown(event) if event.output_of is None else step.results[event.output_of]
        self._amend(step.start, outputs=outputs)

    def _reused(self, event: ev.StepReused) -> None:
        step = self._end(event.step, "completed")
        self._amend(step.start, kind="reuse", what=f"Reuse '{event.step}'", why=event.why, outputs=_shown(event))
        first = len(self.decisions)
        for data in event.history:
            self._apply(ev.from_json(data | {"ts": event.ts}))
        for index in range(first, len(self.decisions)):
            self._amend(index, what=f"{self.decisions[index].what} (reused)")

    def _ended(self, event: ev.StepEnded) -> None:
        step = self._end(event.step, event.status)
        if event.status == "skipped":
            self._amend(step.start, kind="skip", what=f"Skip '{event.step}'", why=event.why)
            return
        kind = "fail" if event.status == "failed" else "reject"
        self._add(event, event.step, kind, f"End '{event.step}' as {event.status}", event.why)

    def _end(self, name: str, status: str) -> TracedStep:
        step = self.steps[name]
        step.ended = status
        self._running.discard(step)
        return step


def _listed(ids: list[str]) -> str:
    number = counted(len(ids), "step")
    return f"{number}: {names(ids)}" if ids else number


def _main_argument(request: Any) -> Any:
    """The argument that says most about a call, or else all of them."""
    if not isinstance(request, dict):
        return request
    return next((request[key] for key in MAIN_ARGUMENTS if key in request), request)


def _shown(event: ev.EffectFinished | ev.StepCompleted | ev.StepReused) -> Any:
    """Of a large value in a graph's state, the trace has what changed."""
    if not event.deltas:
        return event.output
    return event.output | {key: {"changed by": delta} for key, delta in event.deltas.items()}
