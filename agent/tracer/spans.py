"""Where the time and the tokens went: a fold from events to spans."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agent.engine import events as ev
from agent.run.steps import StepSpec
from agent.run.values import Value
from agent.tracer.text import bounded, iso

CRASHED = "The process ended before this finished."
STOPPED = "The run was stopped before this finished."
PAUSED = "The step began to wait before this call returned."


@dataclass(frozen=True)
class FirstPrompt:
    """The part of a step's opening that its first model call sends, and that the call's own record leaves out."""

    system: str | None = None
    prompt: str | None = None


FIRST_PROMPT: Value[FirstPrompt] = Value("opening", FirstPrompt)


@dataclass(slots=True)
class Span:
    """A call, or one stretch of work on a step: a step that waits or is resumed has a span for each stretch."""

    id: int  # the position of the event that opened it, so every reader of the journal gives it the same
    parent: int | None
    kind: str  # "step", "model" or "tool"; "run" for one process's share of the run
    name: str
    step: str
    start: float
    end: float  # while it is unfinished, the time of the latest event
    # completed, failed, skipped, rejected, reused, waiting, interrupted (cut off), or unfinished (no end is recorded)
    status: str = "unfinished"
    error: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)  # of a model call that returned
    request: Any = None
    output: Any = None

    @property
    def duration(self) -> float:
        return round(max(0.0, self.end - self.start), 4)

    @property
    def input_tokens(self) -> int:
        return int(self.usage.get("input_tokens", 0))

    @property
    def output_tokens(self) -> int:
        return int(self.usage.get("output_tokens", 0))

    @property
    def cost_usd(self) -> float | None:
        return self.usage.get("cost_usd")

    @property
    def purpose(self) -> str:
        if self.kind != "model" or not isinstance(self.request, dict):
            return ""
        return str(self.request.get("purpose", ""))

    @property
    def label(self) -> str:
        """The name, with a model's provider left out and an unusual purpose added."""
        if self.kind != "model":
            return self.name
        model = self.name.partition(":")[2].rpartition("/")[2] or self.name
        return model if self.purpose in ("", "reply") else f"{model} ({self.purpose})"

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in ("id", "parent", "kind", "name", "step", "status", "duration")}
        data |= {"start": iso(self.start), "error": bounded(self.error)}
        if self.kind == "model":
            data |= {"purpose": self.purpose, "input_tokens": None, "output_tokens": None, "cost_usd": None}
        return data | self.usage


class SpanFold:
    """Takes a run's events in order, and gives each span back when it ends. It keeps only what is still open."""

    def __init__(self) -> None:
        self._position = -1
        self._latest = 0.0
        self._name = self._task = ""
        self._root: int | None = None
        self._run: Span | None = None
        self._steps: dict[str, Span] = {}
        self._calls: dict[str, dict[int, Span]] = {}
        self._joining: set[str] = set()
        self._outer: dict[str, str] = {}  # the map or sub-workflow that a step is part of
        self._openings: dict[str, FirstPrompt] = {}  # a step's first prompt, until a model has answered it
        self._last_span: dict[str, int] = {}

    def feed(self, event: ev.Event) -> list[Span]:
        self._position += 1
        ended = list(self._apply(event))
        if not isinstance(event, ev.FROM_OUTSIDE):
            self._latest = event.ts
        return ended

    def unfinished(self) -> list[Span]:
        spans = [*self._steps.values(), *(call for calls in self._calls.values() for call in calls.values())]
        for span in spans:
            span.end = self._latest
        return spans

    def _apply(self, event: ev.Event) -> Iterator[Span]:
        match event:
            case ev.RunCreated():
                self._name, self._task = event.name, event.task
            case ev.DriverStarted():
                yield from self._end_run(self._latest, "interrupted", CRASHED)
                self._start_run(event)
            case ev.DriverStopped():
                yield from self._end_run(event.ts, event.status, STOPPED)
            case ev.StepsAdded(children=True, by=str(outer)):
                self._outer |= {StepSpec.read(stored).id: outer for stored in event.steps}
            case ev.StepStarted():
                self._start_step(event)
            case ev.ValueRecorded(name=FIRST_PROMPT.name, value=dict()):
                self._openings[event.step] = FIRST_PROMPT.read(event.value)
            case ev.EffectStarted(kind="model" | "tool"):
                self._start_call(event)
            case ev.EffectFinished():
                yield from self._end_call(event)
            case ev.StepWaited(question=None, until=None):  # a map lasts as long as its children
                self._joining.add(event.step)
            case ev.StepWaited():
                yield from self._cut_off(event.step, event.ts, PAUSED)
                yield from self._end_step(event.step, event.ts, "waiting")
            case ev.StepRetried():
                yield from self._cut_off(event.step, event.ts, event.why)
            case ev.StepCompleted():
                yield from self._end_step(event.step, event.ts, "completed", output=event.output)
            case ev.StepReused():
                yield from self._end_step(event.step, event.ts, "reused", output=event.output)
            case ev.StepEnded(status="skipped"):
                yield from self._end_step(event.step, event.ts, event.status)
            case ev.StepEnded():
                yield from self._end_step(event.step, event.ts, event.status, event.why)

    def _start_run(self, event: ev.DriverStarted) -> None:
        self._run = self._open(self._root, "run", self._name, "", event.ts)
        self._run.request = self._task
        if self._root is None:
            self._root = self._run.id

    def _start_step(self, event: ev.StepStarted) -> None:
        self._joining.discard(event.step)
        if event.step in self._steps:  # its span stayed open while its children ran
            return
        span = self._open(self._parent_of(event.step), "step", event.step, event.step, event.ts)
        self._steps[event.step] = span
        self._last_span[event.step] = span.id

    def _parent_of(self, step: str) -> int | None:
        outer = self._outer.get(step)
        if outer in self._last_span:
            return self._last_span[outer]
        return self._run.id if self._run else None

    def _start_call(self, event: ev.EffectStarted) -> None:
        call = self._open(self._last_span.get(event.step), event.kind, event.name, event.step, event.ts)
        call.request = event.request
        opening = self._openings.get(event.step)
        if opening and event.kind == "model":
            call.request = (event.request or {}) | {"system": opening.system, "messages": [opening.prompt]}
        self._calls.setdefault(event.step, {})[event.pos] = call

    def _end_call(self, event: ev.EffectFinished) -> Iterator[Span]:
        call = self._calls.get(event.step, {}).pop(event.pos, None)
        if call is None:  # a node's code is no call of its own
            return
        if event.usage:
            self._openings.pop(event.step, None)
        call.usage, call.output = event.usage, event.output
        status = "completed" if event.error is None else "failed"
        yield _close(call, event.ts, status, event.error)

    def _open(self, parent: int | None, kind: str, name: str, step: str, ts: float) -> Span:
        return Span(self._position, parent, kind, name, step, ts, ts)

    def _cut_off(self, step: str, ts: float, cause: str | None) -> Iterator[Span]:
        for call in self._calls.pop(step, {}).values():
            yield _close(call, ts, "interrupted", cause)

    def _end_step(
        self, step: str, ts: float, status: str, error: str | None = None, *, output: Any = None
    ) -> Iterator[Span]:
        yield from self._cut_off(step, ts, error)
        if span := self._steps.pop(step, None):
            span.output = output
            yield _close(span, ts, status, error)

    def _end_run(self, ts: float, status: str, cause: str) -> Iterator[Span]:
        for step in reversed(list(self._steps)):
            if step in self._joining and status == "waiting":
                yield from self._end_step(step, ts, status)
            elif step in self._joining and status == "failed":
                yield from self._end_step(step, ts, status, "A step inside it failed.")
            else:
                yield from self._end_step(step, ts, "interrupted", cause)
        self._joining.clear()
        if self._run:
            yield _close(self._run, ts, status, cause if status == "interrupted" else None)
        self._run = None


def _close(span: Span, ts: float, status: str, error: str | None) -> Span:
    span.end, span.status, span.error = max(ts, span.start), status, error
    return span
