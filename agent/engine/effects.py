"""The one door between a step and the world.

A step handler is ordinary async code that is run again from its start after a crash, an answer or a retry.
Everything that could differ between two such runs goes through a StepContext and takes the next position. What the
journal holds at a position is given back at no cost; only past the end of the record does anything happen.
"""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from agent.engine import events as ev
from agent.engine.codec import as_stored
from agent.engine.expressions import as_text, render, scope_of
from agent.engine.journal import Journal
from agent.engine.limits import Budget
from agent.engine.state import DONE, Effect, Question, StepState
from agent.errors import JourneymanError, OutcomeUnknownError

log = logging.getLogger(__name__)
R = TypeVar("R")
LARGEST_KEPT_FILE = 64 * 2**20  # a larger file is recorded by its hash alone
STALE_SECONDS = 1.0  # well below the time after which a silent driver is presumed dead
DECLINED = "The user declined this call."


class StepError(JourneymanError):
    """The step failed, and the message says why."""


class Rejected(BaseException):
    """A person said no, so the step is neither retried nor replanned."""


class Suspended(BaseException):
    """Unwinds a step that waits for an answer or, with no question, for its children."""

    def __init__(self, question: str | None = None) -> None:
        self.question = question


@dataclass(frozen=True, slots=True)
class Outcome:
    output: Any = None
    error: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    read: dict[str, str] = field(default_factory=dict)
    changed: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Ask:
    kind: ev.QuestionKind
    text: str
    choices: Sequence[str] = ("approve", "reject")
    data: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Grant:
    """What an effect was allowed."""

    answer: ev.QuestionAnswered | None = None
    allowance: float | None = None  # USD


class Driving(Protocol):
    journal: Journal
    budget: Budget

    def pose(self, step: StepState, pos: int | None, ask: Ask) -> Question: ...
    def earlier(self, step: StepState) -> StepState | None: ...
    def stream(self, step: StepState, delta: str | None) -> None: ...


class StepContext:
    def __init__(self, driver: Driving, step: StepState) -> None:
        self.step = step
        self.state = driver.journal.state
        self._driver = driver
        self._journal = driver.journal
        self._pos = 0

    @property
    def folder(self) -> Path:
        return self.state.folder

    @property
    def replaying(self) -> bool:
        """Whether the next effect already has an outcome."""
        record = self.step.records.get(self._pos)
        return record is not None and not (isinstance(record, Effect) and record.outcome is None)

    @property
    def next_call(self) -> str:
        """A name for the next effect that is the same on every replay."""
        return f"{self.state.run_id}-{self.step.id}-{self._pos}"

    async def commit(self) -> None:
        """Wait until everything so far is durable."""
        await self._journal.commit()

    def get(self, key: str, default: Any = None) -> Any:
        """A field of the step's definition, with its templates filled in."""
        return render(self.step.spec.get(key, default), scope_of(self.state, self.step))

    def storable(self, value: Any) -> Any:
        return as_stored(value, self._journal.redact, f"The result of step '{self.step.id}'")

    def stream(self, delta: str | None) -> None:
        """Show text as it is written, without recording it. None voids the text so far."""
        self._driver.stream(self.step, delta)

    async def effect(
        self,
        kind: str,
        name: str,
        act: Callable[[Grant], Awaitable[Outcome]],
        *,
        request: Any = None,
        why: str = "",
        repeatable: bool = False,
        permission: Callable[[], Ask | None] | None = None,
        cost: tuple[float, float] | None = None,
    ) -> ev.EffectFinished:
        """Record the intent, act, record the outcome. If `act` raises, there is no outcome."""
        pos, effect = self._next(Effect)
        # A resume may bring another model, which carries on from the first one's replies.
        if effect and (effect.intent.kind != kind or (effect.intent.name != name and kind != "model")):
            raise self._diverged(pos, f"{effect.intent.kind} {effect.intent.name}", f"{kind} {name}")
        if effect and effect.outcome:
            return effect.outcome
        if effect and not (repeatable or effect.intent.repeatable) and (settled := self._settle_doubt(effect)):
            return settled
        intent = ev.EffectStarted(
            step=self.step.id, pos=pos, kind=kind, name=name, request=request, why=why, repeatable=repeatable
        )
        needed, answer = permission() if permission else None, None
        # A flag or a saved "always" can grant a permission, so within one run that is no yes to a repeat.
        again = None if repeatable or (needed and not self.step.previous) else self._done_before(intent)
        for ask in filter(None, (again, needed)):
            answer = self._answer(pos, ask)
            if answer.choice == "reject" and ask.kind != "input":
                self._journal.emit(replace(intent, repeatable=True))
                return self._finish(intent, Outcome(error=f"{DECLINED} {answer.text or ''}".strip()))
        reservation: AbstractAsyncContextManager[float | None]
        reservation = self._driver.budget.reserve(*cost) if cost else nullcontext()
        async with reservation as allowance:
            self._journal.emit(replace(intent, ts=ev.now()) if cost else intent)
            asked = time.time()
            await self._journal.commit()
            if not repeatable and time.time() - asked > STALE_SECONDS:
                await self._journal.commit()  # this process may have been frozen, and the run taken over meanwhile
            try:
                outcome = await act(Grant(answer, allowance))
            except OutcomeUnknownError as error:
                if not repeatable and (settled := self._settle_doubt(Effect(intent), str(error))):
                    return settled
                outcome = Outcome(error=str(error))
            return self._finish(intent, outcome)

    def _finish(self, intent: ev.EffectStarted, outcome: Outcome) -> ev.EffectFinished:
        error = None if outcome.error is None else self._journal.redact(outcome.error)
        try:
            output = as_stored(outcome.output, self._journal.redact, f"The result of {intent.name}")
        except JourneymanError as problem:
            if error is None and not intent.repeatable:  # it did happen, so a retry must ask: record no failure
                raise
            output, error = None, str(problem)
        finished = ev.EffectFinished(
            step=intent.step,
            pos=intent.pos,
            output=output,
            error=error,
            usage=outcome.usage,
            read=outcome.read,
            changed=outcome.changed,
        )
        self._journal.emit(finished)
        return finished

    def _settle_doubt(self, effect: Effect, cause: str = "") -> ev.EffectFinished | None:
        """Ask about an intent with no outcome. None means: make the call again."""
        text = (
            f"{_describe(effect.intent)} was started, and its outcome is unknown. {cause}".strip()
            + "\nCheck whether it happened: approve repeats it, done goes on without it, reject stops the step."
        )
        answer = self._answer(effect.intent.pos, Ask("unknown_outcome", text, ("approve", "done", "reject")))
        if answer.choice == "reject":
            raise Rejected(f"The outcome of {effect.intent.name} is unknown, and it was not repeated.")
        return self._finish(effect.intent, Outcome(answer.text)) if answer.choice == "done" else None

    def _done_before(self, intent: ev.EffectStarted) -> Ask | None:
        """A rerun, or a changed definition, must not repeat an action behind the user's back."""
        earlier = self._driver.earlier(self.step)
        while earlier:
            for effect in earlier.effects(intent.kind):
                happened = effect.intent.name == intent.name and not (effect.outcome and effect.outcome.error)
                if happened and (
                    self.step.previous is None or self.storable(effect.intent.request) == self.storable(intent.request)
                ):
                    text = f"This step has called {intent.name} before. Call it again?\n{_describe(intent)}"
                    return Ask("approval", text)
            earlier = earlier.previous
        return None

    async def ask(self, ask: Ask) -> ev.QuestionAnswered:
        """The person's answer. Until there is one the step waits, and needs no live process."""
        return self._answer(self._next(type(None))[0], ask)

    def ask_for_run(self, ask: Ask) -> ev.QuestionAnswered:
        """A question that takes no position, and that every step asking it with the same `data` shares."""
        asked = (question for question in self.state.questions.values() if question.data == ask.data)
        question = next(asked, None) or self._driver.pose(self.step, None, ask)
        if question.answer is None:
            raise Suspended(question.id)
        return question.answer

    def _answer(self, pos: int, ask: Ask) -> ev.QuestionAnswered:
        question = self.step.asked.get((pos, ask.kind))
        redact = self._journal.redact
        # A yes holds for what was shown: if the diff or the command is no longer that, ask again.
        if question is None or (ask.kind == "permission" and redact(question.text) != redact(ask.text)):
            question = self._driver.pose(self.step, pos, ask)
        if question.answer is None:
            raise Suspended(question.id)
        return question.answer

    async def value(
        self, name: str, compute: Callable[[], Awaitable[Any]], changed: dict[str, str | None] | None = None
    ) -> Any:
        """Read the world once. `compute` must be safe to repeat, and may list the files it rewrote in `changed`."""
        pos, recorded = self._next(ev.ValueRecorded)
        if recorded and recorded.name != name:
            raise self._diverged(pos, recorded.name, name)
        if recorded is None:
            if changed is not None:
                await self._journal.commit()
            value = as_stored(await compute(), self._journal.redact, name)
            recorded = ev.ValueRecorded(step=self.step.id, pos=pos, name=name, value=value, changed=changed or {})
            self._journal.emit(recorded)
        return recorded.value

    def decide(self, kind: str, what: str, why: str, inputs: Any = None, outputs: Any = None) -> None:
        pos, recorded = self._next(ev.DecisionMade)
        if recorded is None:
            self.note(kind, what, why, inputs, outputs, pos)

    def note(
        self, kind: str, what: str, why: str, inputs: Any = None, outputs: Any = None, pos: int | None = None
    ) -> None:
        """A decision taken inside an effect, which a replay does not reach."""
        inputs, outputs = self.storable(inputs), self.storable(outputs)
        self._journal.emit(
            ev.DecisionMade(step=self.step.id, pos=pos, kind=kind, what=what, why=why, inputs=inputs, outputs=outputs)
        )

    async def fail_once(self, message: str) -> None:
        """Fail this attempt. A retry gets past this point with everything before it kept, instead of failing alike."""

        async def attempt() -> int:
            return self.step.attempt

        if await self.value("failure", attempt) == self.step.attempt:
            raise StepError(message)

    def add_steps(self, added: ev.StepsAdded) -> None:
        pos, recorded = self._next(ev.StepsAdded)
        if recorded is None:
            self._journal.emit(replace(added, by=self.step.id, pos=pos))

    def join(self) -> list[StepState]:
        """The step's children, once all are done."""
        children = [self.state.steps[child] for child in self.step.children]
        if any(child.status not in DONE for child in children):
            raise Suspended
        return children

    def unwritten(self) -> list[str]:
        """The files in `produces` that the step has not written, whatever a model says about them."""
        written = {name for name, digest in self.step.changed_files().items() if digest}
        if self.step.type != "llm":  # a user's own tool, or a child, writes without telling this step
            written = {name for name in self.products() if (self.folder / name).is_file()}
        return [name for name in self.products() if name not in written]

    def products(self) -> list[str]:
        paths = [Path(as_text(name)) for name in self.get("produces", [])]
        is_trusted = self.state.created.trusted and self.step.origin == "user"
        for path in () if is_trusted else paths:  # validation sees only the templates, not what they are filled with
            if path.is_absolute() or ".." in path.parts:
                raise StepError(f"It produces '{path}', which is not a file name inside the run's folder.")
        return [path.as_posix() for path in paths]

    async def keep(self, path: Path) -> None:
        """Put a file's content in the store, under the hash by which an outcome names it."""
        if path.is_file() and path.stat().st_size <= LARGEST_KEPT_FILE:
            content = self._journal.redact(path.read_bytes().decode("latin-1")).encode("latin-1")
            await self._journal.store.put_blob(self.state.run_id, content)

    async def content(self, digest: str) -> bytes | None:
        return await self._journal.store.get_blob(self.state.run_id, digest)

    def _next(self, expected: type[R]) -> tuple[int, R | None]:
        pos, self._pos = self._pos, self._pos + 1
        recorded = self.step.records.get(pos)
        if recorded is None or isinstance(recorded, expected):
            return pos, recorded
        raise self._diverged(pos, type(recorded).__name__, expected.__name__)

    def _diverged(self, pos: int, recorded: str, now: str) -> StepError:
        return StepError(
            f"Step '{self.step.id}' no longer does what its record says: at position {pos} the journal has "
            f"'{recorded}' and the code asks for '{now}'. Resume with the code that started it, or use rerun."
        )


def describe_error(error: BaseException) -> str:
    """One message for the journal. An unexpected error also goes to the log with its traceback."""
    if isinstance(error, JourneymanError):
        return str(error)
    log.info("Unexpected error in a step", exc_info=error)
    return f"{type(error).__name__}: {error}"


def _describe(intent: ev.EffectStarted) -> str:
    arguments = "" if intent.request is None else as_text(intent.request)
    return f"{intent.name}({arguments[:2000]}{'...' if len(arguments) > 2000 else ''})"


Handler = Callable[[StepContext], Awaitable[Any]]
