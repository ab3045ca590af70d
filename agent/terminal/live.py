"""A run's progress, redrawn in place. Finished steps scroll away above it, so it stays shorter than the window."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence

from rich.live import Live
from rich.text import Text

from agent.engine import events as ev
from agent.engine.moments import in_words
from agent.engine.state import RunState, Totals
from agent.engine.step_state import DONE, Effect, StepState
from agent.models.providers import is_local
from agent.run.steps import FollowUp, LearnStep, PlanStep, ReviewStep
from agent.terminal.app import spent_text
from agent.terminal.progress import FIRST_LOAD, ProgressLines, call_text, is_turn
from agent.terminal.screen import ACCENT, Part, Screen, mark, styled
from agent.tracer.text import one_line

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAME_SECONDS = 0.2  # a local model wants the processor more than the spinner does
TALLEST = 18
STREAM_LINES = 3
STREAM_KEPT, ANSWER_KEPT = 1_500, 12_000  # characters
CITATION = re.compile(r"\[([^\[\]\n]*)\]\( ?=(?:[^()\n]|\([^()\n]*\)?)*\)?")  # whose end may not have come yet
STAGES = {PlanStep: "planning", ReviewStep: "checking the documents", LearnStep: "remembering", FollowUp: "thinking"}


class LiveProgress(ProgressLines):
    def __init__(self, screen: Screen, spent: Totals) -> None:
        super().__init__(screen, spent)
        self._live: Live | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._lines: list[Text] = []
        self._streams: dict[str, str] = {}
        self._since: dict[str, float] = {}
        self._download: tuple[int, int] | None = None
        self._has_replied = bool(spent.model_calls)

    def __exit__(self, *_: object) -> None:
        super().release()
        self.hold()

    def hold(self) -> None:
        self._stop()
        super().hold()

    def release(self) -> None:
        super().release()
        if self._live is None:
            self._live = Live(console=self.screen.console, auto_refresh=False, transient=True)
            self._live.start()
            self._tick()

    def _stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._live:
            self._live.update(Text())
            self._live.stop()
        self._live = None
        self._flush()

    def _print(self, line: Text) -> None:
        self._lines.append(line)

    def _flush(self) -> None:
        lines, self._lines = self._lines, []
        if lines:
            self.screen.console.print(Text("\n").join(lines))

    def _tick(self) -> None:
        assert self._live is not None
        self._timer = asyncio.get_running_loop().call_later(FRAME_SECONDS, self._tick)
        width, height = self.screen.console.size
        typed = [styled(("› ", ACCENT), " ".join(self.typing.split("\n"))[4 - width :], "▏")] if self.typing else []
        lines = [*self._frame(width - 1, max(min(height - 2, TALLEST) - len(typed), 2)), *typed]
        for line in lines:
            line.truncate(width - 1, overflow="ellipsis")
        self._live.update(Text("\n").join(lines), refresh=not self._lines)
        self._flush()

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        for event in events:
            if isinstance(event, ev.StepStarted):
                self._since[event.step] = event.ts
            elif isinstance(event, ev.EffectFinished):
                self._streams.pop(event.step, None)
                self._has_replied |= bool(event.usage) and self.state is not None
        super().on_events(events, state)

    def on_text(self, step: str, delta: str | None) -> None:
        self._has_replied = True
        self._streams[step] = "" if delta is None else (self._streams.get(step, "") + delta)[-ANSWER_KEPT:]

    def on_download(self, done: int, total: int) -> None:
        self._download = (done, total) if done < total else None

    def activity_line(self, event: ev.Event, state: RunState) -> Text | None:
        """The frame shows it. A look takes too short a time for that, so it gets a line."""
        match event:
            case ev.EffectStarted(kind="tool") if isinstance(state.steps[event.step].spec, PlanStep | FollowUp):
                return styled((f"· {call_text(event)}", "dim"))
        return None

    def _frame(self, width: int, height: int) -> Iterator[Text]:
        spinner = SPINNER[int(time.monotonic() / FRAME_SECONDS) % len(SPINNER)], ACCENT
        if (state := self.state) is None:
            yield styled(spinner, (" getting ready", "dim"))
            return
        if is_turn(state):
            yield from self._answer_frame(state, spinner, height)
        else:
            yield from self._work_frame(state, spinner, width, height)
        if self._download:
            done, total = self._download
            yield styled(_bar(done, total), f" Downloading the model: {done / 1e9:.2f} of {total / 1e9:.2f} GB")

    def _answer_frame(self, state: RunState, spinner: Part, height: int) -> Iterator[Text]:
        for step in state.steps.values():
            if text := self._arriving(step, ANSWER_KEPT).strip():
                yield from self.screen.markdown_lines(text)[1 - height :]
            yield styled(spinner, (f" {self._took(step)}  ", "dim"), self._doing(step, state))

    def _work_frame(self, state: RunState, spinner: Part, width: int, height: int) -> Iterator[Text]:
        steps = [step for step in state.steps.values() if step.status != "superseded"]
        running = [step for step in steps if step.status == "running"]
        work = [step for step in steps if step.origin != "system"]
        ahead = [step for step in work if step.status in ("pending", "waiting")]
        room = height - 2 - bool(self._download)
        for step in running[:room]:
            yield styled(spinner, (f" {step.id}", "bold"), (f"  {self._took(step)}  ", "dim"), self._doing(step, state))
            yield from self._streamed(step, width, min(STREAM_LINES, room // len(running) - 1))
        streaming = [step for step in running if self._streams.get(step.id)]
        room_left = room - len(running) - STREAM_LINES * len(streaming)
        for step in ahead[: max(room_left, 0)]:
            yield styled(mark(step.status), (f" {step.id}  {_held_by(step, state)}", "dim"))
        yield self._footer(state, work, width)

    def _took(self, step: StepState) -> str:
        return _clock(time.time() - self._since.get(step.id, time.time()))

    def _doing(self, step: StepState, state: RunState) -> tuple[str, str]:
        last = next(reversed(step.records.values()), None)
        call = last.intent if isinstance(last, Effect) and not last.outcome else None
        if call and call.kind == "tool":
            return call_text(call), "blue"
        if call and call.kind == "model" and not self._has_replied and is_local(state.model or ""):
            return FIRST_LOAD, "yellow"
        return STAGES.get(type(step.spec)) or one_line(step.spec.description, 200), "dim"

    def _arriving(self, step: StepState, most: int) -> str:
        return CITATION.sub(r"\1", self._streams.get(step.id, "")[-most:])

    def _streamed(self, step: StepState, width: int, most: int) -> list[Text]:
        """The last lines of the reply that is arriving."""
        if most <= 0:
            return []
        text = styled((self._arriving(step, STREAM_KEPT), "dim"))
        wrapped = text.wrap(self.screen.console, max(width - 4, 4), overflow="fold")
        lines = [line for line in wrapped if line.plain.strip()]
        return [styled(("  │ ", "dim"), line) for line in lines[-most:]]

    def _footer(self, state: RunState, work: list[StepState], width: int) -> Text:
        done = sum(step.status not in ("pending", "running", "waiting") for step in work)
        facts = [f"{done:,}/{len(work):,} steps"] if work else []
        facts.append(_clock(state.worked + (time.time() - state.updated if state.running else 0)))
        if state.usage.model_calls:
            facts.append(spent_text(state.usage))
        if self.screen.interactive and state.details.plans:
            facts.append("type to steer")
        bar: list[Part] = [_bar(done, len(work), min(20, width // 6)), " "] if work else []
        return styled(*bar, (" · ".join([*facts, "Ctrl-C pauses"]), "dim"))


def _held_by(step: StepState, state: RunState) -> str:
    if step.id in state.sleeping:
        return f"until {in_words(state.sleeping[step.id])}"
    if step.status == "waiting":
        return "needs an answer"
    awaited = [name for name in step.depends_on if state.steps[name].status not in DONE]
    return f"after {', '.join(awaited)}" if awaited else ""


def _clock(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return f"{minutes}:{rest:02}"


def _bar(done: int, total: int, width: int = 20) -> Text:
    filled = width * done // max(total, 1)
    return styled(("━" * filled, ACCENT), ("─" * (width - filled), "dim"))
