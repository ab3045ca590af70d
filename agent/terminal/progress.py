"""A run's progress as plain lines, for pipes, logs and terminals that cannot redraw."""

import sys
from collections.abc import Callable, Sequence
from typing import Self

from rich.text import Text

from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.engine.state import RunState, Totals
from agent.engine.step_state import StepState
from agent.models.providers import is_local
from agent.run.details import RunKind
from agent.run.steps import LearnStep, ReviewStep, ToolStep
from agent.terminal.keyboard import take_each_key
from agent.terminal.screen import Screen, mark, styled
from agent.tracer.decisions import MAIN_ARGUMENTS
from agent.tracer.text import duration, one_line

FIRST_LOAD = "Loading the local model. A first load takes about a minute."


def call_text(call: ev.EffectStarted) -> str:
    """What it is for or, if no reason was given, what it is."""
    if call.why:
        return one_line(Redactor()(call.why), 200)
    arguments = call.request if isinstance(call.request, dict) else {}
    main = next((arguments[key] for key in MAIN_ARGUMENTS if key in arguments), "")
    return f"{call.name} {one_line(Redactor().data(main), 200)}".strip()


def is_turn(state: RunState) -> bool:
    return state.created.kind == RunKind.TURN


def step_time(step: StepState) -> str:
    return duration(step.ended - step.started) if step.started and step.ended else ""


class ProgressLines:
    """An observer. Its lines go to standard error, which leaves standard output to the result."""

    def __init__(self, screen: Screen, spent: Totals) -> None:
        self.screen = screen
        self.state: RunState | None = None
        self.spent = spent  # the session's, which this adds to
        self.typing = ""  # the line that the user has begun
        self.listen: Callable[[bool], None] = lambda is_on: None  # to the keys
        self._held: list[Text] | None = None
        self._announced: set[str] = set()
        self._has_called = False
        self._tenths = -1

    def __enter__(self) -> Self:
        self.release()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        self.hold()

    def hold(self) -> None:
        """Keep lines back while a question has the screen."""
        self._held = self._held or []
        if self.screen.interactive:
            take_each_key(False)
            self.listen(False)

    def release(self) -> None:
        if self.screen.interactive:
            take_each_key(True)
            self.listen(True)
        held, self._held = self._held or [], None
        for line in held:
            self.write(line)

    def write(self, line: Text) -> None:
        if self._held is not None:
            self._held.append(line)
        else:
            self._print(line)

    def _print(self, line: Text) -> None:
        if not self.screen.as_json or sys.stderr.isatty():
            self.screen.errors.print(line)

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        if self.state is None:
            self.state = state
            if self.screen.as_json and state.created.kind == RunKind.CODE:  # a script that is killed can resume it
                self.screen.errors.print(styled((f"Run {state.run_id}", "dim")))
            elif not is_turn(state):
                self.write(styled((f"Run {state.run_id}", "dim")))
            return
        for event in events:
            if isinstance(event, ev.EffectFinished) and event.usage:
                self.spent.add(event.usage)
            if line := self.outcome_line(event, state) or self.activity_line(event, state):
                self.write(line)

    def on_text(self, step: str, delta: str | None) -> None:
        """Plain output shows finished text only."""

    def on_download(self, done: int, total: int) -> None:
        if (tenths := done * 10 // max(total, 1)) > self._tenths:
            self._tenths = tenths
            self.write(styled(f"Downloading the model: {tenths * 10}% of {total / 1e9:.1f} GB"))

    def outcome_line(self, event: ev.Event, state: RunState) -> Text | None:
        """What is worth keeping on the screen."""
        match event:
            case ev.StepCompleted() | ev.StepEnded() if is_turn(state):
                return None
            case ev.StepCompleted() if (step := state.steps[event.step]).origin != "system":
                files = ", ".join(name for name, digest in step.changed_files().items() if digest)
                notes = " · ".join(filter(None, [step_time(step), one_line(files, 200)]))
                return styled(mark("completed"), f" {event.step}  ", (notes, "dim"))
            case ev.StepReused():
                return styled(mark("reused"), f" {event.step}  ", ("reused", "dim"))
            case ev.StepEnded():
                return styled(mark(event.status), f" {event.step}  ", (event.status, mark(event.status)[1]))
            case ev.StepRetried() | ev.DecisionMade(kind="retry"):
                return styled(("↻", "yellow"), f" {event.step}  ", (one_line(event.why, 200), "dim"))
        return None

    def activity_line(self, event: ev.Event, state: RunState) -> Text | None:
        """What a live view shows in place."""
        match event:
            case ev.StepStarted() if event.step not in self._announced:  # it starts again after each answer
                self._announced.add(event.step)
                spec = state.steps[event.step].spec
                if isinstance(spec, LearnStep | ReviewStep) or is_turn(state):
                    return None
                return styled(mark("running"), f" {event.step}  ", (one_line(spec.description), "dim"))
            case ev.EffectStarted(kind="tool") if not isinstance(state.steps[event.step].spec, ToolStep):
                return styled((f"  {'' if is_turn(state) else f'{event.step}: '}{call_text(event)}", "dim"))
            case ev.EffectStarted(kind="model") if not self._has_called:
                self._has_called = True
                return styled((f"  {FIRST_LOAD}", "dim")) if is_local(state.model or "") else None
        return None
