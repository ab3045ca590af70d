"""What was done and why: a fold from events to decisions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from agent.engine import events as ev
from agent.tracer.text import bounded, count, duration, iso, names, one_line

ANSWER = "the answer"  # what a check with no file name is about
PLANS = ("plan", "replan")
ASKS = {"plan": "Ask for approval of the plan", "review": "Ask for a review of the result"}  # their texts are long
MAIN_ARGUMENTS = ("sql", "command", "url", "path", "question", "query", "pattern", "code")
STEP_INPUTS = ("depends_on", "when", "tool", "inputs", "prompt", "tools", "produces", "bind")
NO_OUTCOME = {"error": "No outcome is recorded: the call was cut off, or is still running."}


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
class Step:
    """One definition of a step. A new plan that uses the id again makes another."""

    spec: ev.StoredStep
    added: ev.StepsAdded
    adder: "Step | None"
    planned: int | None = None  # the decision that put it in the run, unless its adder holds that
    failures: list[int] = field(default_factory=list)  # of the steps whose place it takes
    start: int | None = None
    decisions: list[int] = field(default_factory=list)
    calls: dict[int, int] = field(default_factory=dict)  # position -> decision
    results: dict[int, Any] = field(default_factory=dict)  # position -> output
    children: list["Step"] = field(default_factory=list)
    ended: str | None = None


@dataclass(frozen=True, slots=True)
class Touch:
    """A file was written or checked."""

    step: Step
    decision: int | None


class DecisionFold:
    """The decisions, and the links between them that `why` follows."""

    def __init__(self, events: Iterable[ev.Event]) -> None:
        self.decisions: list[Decision] = []
        self.owners: list[Step | None] = []
        self.steps: dict[str, Step] = {}
        self.dropped: set[str] = set()
        self.writes: dict[str, list[Touch]] = {}
        self.calls: dict[int, ev.EffectStarted] = {}  # by decision
        self.reads: dict[int, list[str]] = {}  # decision -> files
        self.checks: dict[str, tuple[Touch, list[dict[str, Any]]]] = {}  # the latest for each file
        self._questions: dict[str, ev.QuestionAsked] = {}
        self._running: set[Step] = set()
        self._stopped: str | None = None
        self._source = "workflow"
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
            case ev.DecisionMade() if not (event.kind == "check" and self._is_told(event)):
                self._add(event, event.step, event.kind, event.what, event.why, event.inputs, event.outputs)
            case ev.QuestionAsked():
                self._questions[event.id] = event
                inputs = {"id": event.id, "text": event.text, "choices": event.choices}
                what = ASKS.get(event.kind) or f"Ask: {one_line(event.text, 160)}"
                self._add(event, event.step, "question", what, _why_ask(event), inputs)
            case ev.QuestionAnswered() if event.id in self._questions:  # the first answer stands
                self._answered(event, self._questions.pop(event.id))
            case ev.StepWaited():
                self._running.discard(self.steps[event.step])
            case ev.StepRetried():
                self.steps[event.step].ended = None
                when = "on resume" if event.delay is None else f"in {duration(event.delay)}"
                self._add(event, event.step, "retry", f"Try '{event.step}' again {when}", event.why)
            case ev.StepCompleted() | ev.StepReused() | ev.StepEnded():
                self._ended(event)

    def _created(self, event: ev.RunCreated) -> None:
        self._source = f"{event.kind} '{event.name}'"
        files = [given["name"] for given in event.inputs]
        why = "The user asked for it" if event.task else "The user started it"
        why += f", with {names(files)}." if files else "."
        if event.reuses:
            why += f" It repeats run {event.reuses}, and keeps the steps that have not changed."
        inputs = {key: value for key, value in {"files": files, "parameters": event.parameters}.items() if value}
        self._add(event, "", "task", event.task or f"Run the {self._source}", why, inputs or None)

    def _resumed(self, event: ev.DriverStarted) -> None:
        if event.epoch > 1:
            left = {None: "The process that ran it ended without warning", "waiting": "It had stopped for an answer"}
            why = left.get(self._stopped, f"It had stopped as {self._stopped}")
            cut = sorted(step.spec["id"] for step in self._running)
            why += f", with {names(cut)} unfinished." if cut else "."
            self._add(event, "", "resume", "Resume the run", why, {"model": event.model} if event.model else None)
        self._running.clear()
        self._stopped = None

    def _added(self, event: ev.StepsAdded) -> None:
        adder, ids = self.steps.get(event.by or ""), [spec["id"] for spec in event.steps]
        replaced = [*event.supersedes, *(name for name in ids if name in self.steps)]
        told = adder is not None and any(self.decisions[index].kind in PLANS for index in adder.decisions)
        what, planned = f"{count(len(ids), 'step')}{': ' if ids else ''}{names(ids)}", None
        if event.children and adder:
            each = adder.spec["type"] == "map"
            why = event.why or (
                "It is a map, which runs one step for each item of its list."
                if each
                else "They are the steps of its sub-workflow."
            )
            planned = self._add(event, event.by or "", "expand", f"Split '{event.by}' into {what}", why, None, ids)
        elif not told and (replaced or event.origin in ("user", "model")):
            why = event.why or (f"'{event.by}' added them." if event.by else f"The {self._source} lists them.")
            kind, inputs = ("replan", {"replaces": replaced}) if replaced else ("plan", None)
            what = f"Plan {what}" if not replaced else f"Replace {names(replaced)} with {what}"
            planned = self._add(event, event.by or "", kind, what, why, inputs, ids)
        failures = [self.steps[name].decisions[-1] for name in replaced if self.steps[name].ended == "failed"]
        self.dropped.update(event.supersedes)
        self.dropped.difference_update(ids)
        for spec in event.steps:
            self.steps[spec["id"]] = step = Step(spec, event, adder, planned, failures)
            if event.children and adder:
                adder.children.append(step)

    def _started(self, event: ev.StepStarted) -> None:
        step = self.steps[event.step]
        self._running.add(step)
        if step.start is None:
            description = step.spec.get("description")
            what = f"Start '{event.step}'" + (f": {description}" if description else "")
            inputs = {key: step.spec[key] for key in STEP_INPUTS if step.spec.get(key)}
            step.start = self._add(event, event.step, "step", what, self._why_start(step), inputs or None)

    def _why_start(self, step: Step) -> str:
        stated = step.spec.get("explanation") or (step.added.why if step.added.origin in ("loop", "system") else "")
        reasons = [stated if stated.endswith((".", "?", "!")) else f"{stated}."] if stated else []
        needs = step.spec.get("depends_on", [])
        skipped = [name for name in needs if self.steps[name].ended == "skipped"]
        if step.spec["type"] == "node":
            return " ".join(reasons) or f"The graph starts at '{step.spec['node']}'."
        if finished := [name for name in needs if self.steps[name].ended != "skipped"]:
            reasons.append(f"It waited for {names(finished)}, which finished.")
        if skipped:
            reasons.append(f"It waited for {names(skipped)}, which {'was' if len(skipped) == 1 else 'were'} skipped.")
        if when := step.spec.get("when"):
            reasons.append(f"It runs on the condition: {when}")
        if not reasons and step.added.children:
            item = f", for the item {one_line(step.spec['bind'].get('item'), 60)}" if "bind" in step.spec else ""
            return f"It is part of '{step.added.by}'{item}."
        return " ".join(reasons) or "It depends on no other step, so it starts at once."

    def _called(self, event: ev.EffectStarted) -> None:
        step = self.steps[event.step]
        arguments = event.request if isinstance(event.request, dict) else {}
        main = next((arguments[key] for key in MAIN_ARGUMENTS if key in arguments), event.request)
        what = f"Call {event.name}" + (f": {one_line(main)}" if main else "")
        why = event.why or _why_call(step, event.name)
        if event.pos in step.calls:
            unknown = self.decisions[step.calls[event.pos]].outputs == NO_OUTCOME
            why += f" It is made again, because the earlier call {'has no recorded outcome' if unknown else 'failed'}."
        step.calls[event.pos] = self._add(event, event.step, "tool", what, why, event.request, NO_OUTCOME)
        self._amend(step.calls[event.pos], error=NO_OUTCOME["error"])
        self.calls[step.calls[event.pos]] = event

    def _returned(self, event: ev.EffectFinished) -> None:
        step = self.steps[event.step]
        index, step.results[event.pos] = step.calls.get(event.pos), _shown(event)
        self._amend(index, outputs=event.output if event.error is None else {"error": event.error}, error=event.error)
        if index is not None and event.read:
            self.reads[index] = list(event.read)
        for file in event.changed:
            self.writes.setdefault(file, []).append(Touch(step, index))

    def _recorded(self, event: ev.ValueRecorded) -> None:
        step = self.steps[event.step]
        for file in event.changed:
            self.writes.setdefault(file, []).append(Touch(step, None))
        for file, figures in (
            (event.value or {}).items() if event.name == "figures" and step.spec["type"] != "node" else ()
        ):
            self._checked(event, file, figures)

    def _checked(self, event: ev.ValueRecorded, file: str, figures: list[dict[str, Any]]) -> None:
        self.checks.pop(file, None)
        if not figures:
            return
        tally = Counter(figure["status"] for figure in figures)
        found = ", ".join(f"{number} {status}" for status, number in sorted(tally.items()))
        lacking = [figure["text"] for figure in figures if figure["status"] == "unsupported"]
        why = f"Against this run's sources: {found}." + (f" Nothing supports {names(lacking)}." if lacking else "")
        outputs = [{key: figure.get(key) for key in ("text", "status", "line", "source")} for figure in figures]
        index = self._add(event, event.step, "check", f"Check the figures in {file or ANSWER}", why, None, outputs)
        self.checks[file] = Touch(self.steps[event.step], index), figures

    def _is_told(self, event: ev.DecisionMade) -> bool:
        """A check may be journalled as a decision as well as by its figures, which say more."""
        earlier = map(self.decisions.__getitem__, reversed(self.steps[event.step].decisions))
        return any(check.what == event.what for check in takewhile(lambda d: d.kind == "check", earlier))

    def _answered(self, event: ev.QuestionAnswered, question: ev.QuestionAsked) -> None:
        choice = "leave it open" if (question.kind, event.choice) == ("input", "reject") else event.choice
        what = f"Answer '{event.id}': {choice}" + (f" ({one_line(event.text, 160)})" if event.text else "")
        told = {"person": "A person answered.", ev.CLIENT: "It was answered through the service."}
        why = told.get(event.by, f"Answered by {event.by}, without asking a person.")
        outputs = {"choice": event.choice, "text": event.text, "by": event.by}
        self._add(event, question.step, "answer", what, why, {"id": event.id, "question": question.text}, outputs)

    def _ended(self, event: ev.StepCompleted | ev.StepReused | ev.StepEnded) -> None:
        step = self.steps[event.step]
        self._running.discard(step)
        step.ended = event.status if isinstance(event, ev.StepEnded) else "completed"
        if isinstance(event, ev.StepCompleted):
            self._amend(step.start, outputs=_shown(event) if event.output_of is None else step.results[event.output_of])
        elif isinstance(event, ev.StepReused):
            self._amend(step.start, kind="reuse", what=f"Reuse '{event.step}'", why=event.why, outputs=_shown(event))
            first = len(self.decisions)
            for data in event.history:
                self._apply(ev.from_json(data | {"ts": event.ts}))
            for index in range(first, len(self.decisions)):
                self._amend(index, what=f"{self.decisions[index].what} (reused)")
        elif event.status == "skipped":
            self._amend(step.start, kind="skip", what=f"Skip '{event.step}'", why=event.why)
        else:
            kind = "fail" if event.status == "failed" else "reject"
            self._add(event, event.step, kind, f"End '{event.step}' as {event.status}", event.why)


def _shown(event: ev.EffectFinished | ev.StepCompleted | ev.StepReused) -> Any:
    """Of a large value in a graph's state, the trace has what changed."""
    if not event.deltas:
        return event.output
    return event.output | {key: {"changed by": delta} for key, delta in event.deltas.items()}


def _why_call(step: Step, tool: str) -> str:
    if step.spec["type"] == "tool":
        return str(step.spec.get("explanation") or f"Step '{step.spec['id']}' is defined as a call to {tool}.")
    if step.spec["type"] == "node":
        return f"The code of node '{step.spec['node']}' calls it."
    return "The model gave no reason."


def _why_ask(question: ev.QuestionAsked) -> str:
    return {
        "plan": "No step of a plan runs until the plan is approved.",
        "permission": "This call goes beyond what a run may do without permission.",
        "approval": f"'{question.step}' goes on only with a person's approval.",
        "review": "The result is reviewed before the run ends.",
        "unknown_outcome": "A call was started and has no recorded outcome, and repeating it may not be safe.",
        "limit": f"The run reached its limit {question.data.get('limit')} = {question.data.get('value')}.",
        "input": f"'{question.step}' needs something that the task and its files do not say.",
    }.get(question.kind, f"'{question.step}' waits for the answer.")
