"""The one door between a step and the world.

A step handler is ordinary async code that is run again from its start after a crash, an answer or a retry.
Everything that could differ between two such runs goes through a StepContext. What the journal holds for the same
call or the same question is given back at no cost; only past the end of the record does anything happen.
"""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from agent.engine import events as ev
from agent.engine import matching, repeats, runs
from agent.engine.codec import as_stored
from agent.engine.expressions import as_text, render, scope_of
from agent.engine.journal import Journal
from agent.engine.limits import Budget
from agent.engine.outcomes import Grant, Outcome, Rejected, StepError, Suspended
from agent.engine.replay import Replay
from agent.engine.state import RunState
from agent.engine.step_state import DONE, FAILURE, Effect, Question, Slot, StepState
from agent.errors import JourneymanError, OutcomeUnknownError, UnavailableError
from agent.run.questions import CHECK_AND_CHOOSE, Ask, GoAhead, UnknownOutcome
from agent.run.steps import ModelStep
from agent.run.values import T, Value

LARGEST_KEPT_FILE = 64 * 2**20  # a larger file is recorded by its hash alone
STALE_SECONDS = 1.0  # well below the time after which a silent driver is presumed dead
DECLINED = "The user declined this call."


class Driving(Protocol):
    journal: Journal
    budget: Budget

    def pose(self, step: StepState, pos: int | None, ask: Ask, call: str | None = None) -> Question: ...
    def share(self, step: StepState, ask: Ask) -> Question: ...
    def earlier(self, step: StepState) -> StepState | None: ...
    def stream(self, step: StepState, delta: str | None) -> None: ...


class StepContext:
    def __init__(self, driver: Driving, step: StepState) -> None:
        self.step = step
        self.state = driver.journal.state
        self._driver = driver
        self._journal = driver.journal
        self._replay = Replay(step)
        self._may_restart: Callable[[StepState], bool] = _always

    @property
    def folder(self) -> Path:
        return self.state.folder

    @property
    def replaying(self) -> bool:
        """Whether the next effect already has an outcome."""
        slot = self._replay.upcoming
        return bool(slot and slot.effect and slot.effect.outcome)

    @property
    def upcoming(self) -> Slot | None:
        """The next call or question on record."""
        return self._replay.upcoming

    @property
    def next_call(self) -> str:
        """A name for the next effect that is the same on every replay, in a step that cannot start again."""
        return self._name_of(self._replay.upcoming_pos)

    def _name_of(self, pos: int) -> str:
        return f"{self.state.run_id}-{self.step.id}-{pos}"

    def begin(self, version: int, may_restart: Callable[[StepState], bool]) -> None:
        """Start the step again if its record was made by an earlier version of its kind."""
        self._may_restart = may_restart
        if self.step.version > version:
            raise UnavailableError(f"Step '{self.step.id}' was begun by a newer Journeyman. Upgrade, then resume.")
        if self.step.version < version and may_restart(self.step):
            self._restart("This kind of step has changed since it began.", version)

    async def commit(self) -> None:
        """Wait until everything so far is durable."""
        await self._journal.commit()

    def fill(self, template: Any) -> Any:
        """A field of the step's definition, with its templates filled in."""
        return render(template, scope_of(self.state, self.step))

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
        permission: Callable[[], Ask | None] = lambda: None,
        cost: tuple[float, float] | None = None,
        confirm: Ask | None = None,
        arguments: Sequence[str] | None = None,
        follows: bool = False,
    ) -> ev.EffectFinished:
        """Record the intent, act, record the outcome. If `act` raises, there is no outcome.

        `confirm` is asked before a new call, whatever it is permitted. `arguments` are the keys of `request` that tell
        this call from another, if not all do. `follows` says that it also depends on all that the step did before it.
        """
        intent = ev.EffectStarted(
            step=self.step.id,
            pos=self._replay.upcoming_pos,
            kind=kind,
            name=name,
            request=request,
            why=why,
            repeatable=repeatable,
        )

        def questions(pos: int, needed: Ask | None) -> list[Ask]:
            first = confirm or self._before_repeat(intent, pos, needed)
            if first and needed and first.kind == needed.kind:  # a position holds one question of each kind
                return [replace(needed, text=f"{first.text}\n{needed.text}")]
            return [ask for ask in (first, needed) if ask]

        slot = self._find_call(intent, arguments, follows, lambda pos: questions(pos, permission()))
        effect = slot.effect if slot else None
        if effect and effect.outcome:
            return effect.outcome
        if effect and not (repeatable or effect.intent.repeatable) and (settled := self._settle_doubt(effect)):
            return settled
        needed = permission()
        if needed and slot is None:
            slot = self._keep(lambda old: old.record is None and self._has_answer(old, intent, needed))
        pos = slot.pos if slot else self._replay.new_pos()
        if pos != intent.pos:
            intent = replace(intent, pos=pos)
        permissions = [needed] if needed else []
        asks = permissions if effect else questions(pos, needed)  # a call that was started has passed the others
        answer = None
        for ask in asks:
            answer = self._answer_about(intent, ask)
            if answer.choice == "reject" and ask.kind != "input":
                return self._decline(intent, answer)
        return await self._act(intent, act, answer, cost)

    def _has_answer(self, slot: Slot, intent: ev.EffectStarted, needed: Ask) -> bool:
        return matching.is_answered(slot, needed, matching.hash_of(intent, self.storable), self.storable)

    def _decline(self, intent: ev.EffectStarted, answer: ev.QuestionAnswered) -> ev.EffectFinished:
        self._journal.emit(replace(intent, repeatable=True))
        return self._finish(intent, Outcome(error=f"{DECLINED} {answer.text or ''}".strip(), ending="declined"))

    async def _act(
        self,
        intent: ev.EffectStarted,
        act: Callable[[Grant], Awaitable[Outcome]],
        answer: ev.QuestionAnswered | None,
        cost: tuple[float, float] | None,
    ) -> ev.EffectFinished:
        reservation: AbstractAsyncContextManager[float | None]
        reservation = self._driver.budget.reserve(*cost) if cost else nullcontext()
        async with reservation as allowance:
            self._journal.emit(replace(intent, ts=ev.now()) if cost else intent)
            wall, steady = time.time(), time.monotonic()  # only the first runs on while the machine sleeps
            await self._journal.commit()
            if not intent.repeatable and max(time.time() - wall, time.monotonic() - steady) > STALE_SECONDS:
                await self._journal.commit()  # this process may have been frozen, and the run taken over meanwhile
            try:
                outcome = await act(Grant(self._name_of(intent.pos), answer, allowance))
            except OutcomeUnknownError as error:
                if not intent.repeatable and (settled := self._settle_doubt(Effect(intent), str(error))):
                    return settled
                outcome = Outcome(error=str(error))
            return self._finish(intent, outcome)

    def _find_call(
        self,
        intent: ev.EffectStarted,
        arguments: Sequence[str] | None,
        follows: bool,
        questions: Callable[[int], list[Ask]],
    ) -> Slot | None:
        """The position that this very call has on record. If another thing comes next, the step starts again here."""
        stored = self.storable
        if slot := self._replay.upcoming:
            if matching.is_call(slot, intent, arguments, stored) or matching.awaits_call(slot, questions, stored):
                self._replay.advance()
                return slot
            self._diverge(slot, repeats.describe(intent) if intent.kind != "model" else "a call of the model")
        if not self.step.set_aside:
            return None
        if follows:
            return self._keep(lambda old: matching.is_call(old, intent, None, stored) and self._replay.follows_on(old))
        return self._keep(lambda old: matching.is_call(old, intent, arguments, stored))

    def _keep(self, wanted: Callable[[Slot], bool]) -> Slot | None:
        """Bring back the first thing of that description that was set aside."""
        if slot := self._replay.set_aside(wanted):
            self._journal.emit(ev.RecordKept(step=self.step.id, pos=slot.pos))
        return slot

    def _diverge(self, recorded: Slot, now: str) -> None:
        before = _describe(recorded)
        difference = f"Its record has {before} where its code now has {now}."
        if before == now:  # they differ past the part that is quoted
            difference = f"The details of {now} have changed."
        if not self._may_restart(self.step):
            raise StepError(
                f"Step '{self.step.id}' no longer does what its record says, and cannot safely start again. "
                f"{difference} Resume with the release that started it."
            )
        self._restart(difference, self.step.version)

    def _restart(self, cause: str, version: int) -> None:
        rest = self._replay.give_up()
        self._journal.emit(ev.StepRestarted(step=self.step.id, version=version, set_aside=rest))
        if rest:
            kept = "The same calls and questions keep their results and answers."
            self.notify(f"Step '{self.step.id}' starts again. {cause} {kept}", "A result is for one call.")

    def _before_repeat(self, intent: ev.EffectStarted, pos: int, needed: Ask | None) -> Ask | None:
        """A restart, a rerun or a changed definition must not repeat an action behind the user's back."""
        if intent.repeatable:
            return None
        text = repeats.after_restart(self.step, intent, pos)
        # A flag or a saved "always" can grant a permission, so within one run that is no yes to a repeat.
        if text is None and (needed is None or self.step.previous):
            text = repeats.after_earlier_step(self.step, self._driver.earlier(self.step), intent, self.storable)
        return GoAhead().ask(text) if text else None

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
            ending=outcome.ending,
            continues_with=self.storable(outcome.continues_with),
            deltas=outcome.deltas,
            traceback=outcome.traceback,
        )
        self._journal.emit(finished)
        return finished

    def _settle_doubt(self, effect: Effect, cause: str = "") -> ev.EffectFinished | None:
        """Ask about an intent with no outcome. None means: make the call again."""
        answer = _answer_to(self._doubt_about(effect, cause))
        if answer.choice == "reject":
            raise Rejected(f"The outcome of {effect.intent.name} is unknown, and it was not repeated.")
        return self._finish(effect.intent, Outcome(answer.text)) if answer.choice == "done" else None

    def _doubt_about(self, effect: Effect, cause: str) -> Question:
        pos = effect.intent.pos
        if (question := self.step.asked.get((pos, "unknown_outcome"))) and self._stands(question):
            return question
        what = f"{repeats.describe(effect.intent)} was started, and its outcome is unknown. {cause}".strip()
        return self._driver.pose(self.step, pos, UnknownOutcome().ask(f"{what}\n{CHECK_AND_CHOOSE}"))

    def wait_if_in_doubt(self, cause: str) -> None:
        """For a step that was stopped: ask about an unrepeatable call that it left with no outcome."""
        for effect in self.step.effects():
            if effect.outcome is None and not effect.intent.repeatable:
                question = self._doubt_about(effect, cause)
                if question.answer is None:
                    raise Suspended(question.id)

    async def ask(self, ask: Ask) -> ev.QuestionAnswered:
        """The person's answer to just this question. Until there is one the step waits, and needs no live process."""
        slot = self._replay.upcoming
        if slot and (matching.is_question(slot, ask, self.storable) or not (slot.record or slot.questions)):
            self._replay.advance()
        else:
            if slot:
                self._diverge(slot, _describe_question(ask.text))
            slot = self._keep(lambda old: old.record is None and matching.is_answered(old, ask, None, self.storable))
        question = slot.questions.get(ask.kind) if slot else None
        if question is None or not self._stands(question):
            question = self._driver.pose(self.step, slot.pos if slot else self._replay.new_pos(), ask)
        return _answer_to(question)

    def ask_for_run(self, ask: Ask) -> ev.QuestionAnswered:
        """A question that takes no position, and that every step asking it with the same `data` shares."""
        return _answer_to(self._driver.share(self.step, ask))

    def _answer_about(self, intent: ev.EffectStarted, ask: Ask) -> ev.QuestionAnswered:
        """A yes holds for what was shown: if the arguments, the diff or the command are no longer that, ask again."""
        question, call = self.step.asked.get((intent.pos, ask.kind)), matching.hash_of(intent, self.storable)
        if question and self._stands(question) and matching.has_subject(question, ask, call, self.storable):
            return _answer_to(question)
        return _answer_to(self._driver.pose(self.step, intent.pos, ask, call))

    def _stands(self, question: Question) -> bool:
        """Whether it was not withdrawn. Nobody would ever answer a step that waits on one that was."""
        return question.answer is not None or question.id in self.state.open_questions

    async def record(
        self, value: Value[T], compute: Callable[[], Awaitable[T]], changed: dict[str, str | None] | None = None
    ) -> T:
        """Do something once, and give a replay the same result. Unlike an effect, it records no intent beforehand.

        So `compute` must be safe to repeat after a crash. If it rewrites files, it lists them in `changed`.
        """
        if recorded := self._replay.value(value.name):
            return value.read(recorded.value)
        if changed is not None:
            await self._journal.commit()
        data = as_stored(value.stored(await compute()), self._journal.redact, value.name)
        pos = self._replay.new_pos()
        self._journal.emit(
            ev.ValueRecorded(step=self.step.id, pos=pos, name=value.name, value=data, changed=changed or {})
        )
        return value.read(data)

    def note_value(self, value: Value[T], found: T) -> None:
        """A value that comes up while another is computed, which a replay does not reach. Never also `record` it."""
        data = as_stored(value.stored(found), self._journal.redact, value.name)
        self._journal.emit(ev.ValueRecorded(step=self.step.id, pos=self._replay.new_pos(), name=value.name, value=data))

    def decide(self, kind: str, what: str, why: str, inputs: Any = None, outputs: Any = None) -> None:
        if not (self._replay.has_note(kind, what) or self._replay.has_note(kind, self._journal.redact(what))):
            self.note(kind, what, why, inputs, outputs, self._replay.new_pos())

    def note(
        self, kind: str, what: str, why: str, inputs: Any = None, outputs: Any = None, pos: int | None = None
    ) -> None:
        """A decision taken inside an effect, which a replay does not reach."""
        inputs, outputs = self.storable(inputs), self.storable(outputs)
        self._journal.emit(
            ev.DecisionMade(step=self.step.id, pos=pos, kind=kind, what=what, why=why, inputs=inputs, outputs=outputs)
        )

    def notify(self, notice: str, why: str) -> None:
        """Tell the user something, once in a run."""
        if notice not in self.state.notices:
            self.note("notice", notice, why)

    async def fail_once(self, message: str) -> None:
        """Fail this attempt. A retry gets past this point with everything before it kept, instead of failing alike."""

        async def attempt() -> int:
            return self.step.attempt

        if await self.record(FAILURE, attempt) == self.step.attempt:
            raise StepError(message)

    def add_steps(self, added: ev.StepsAdded) -> None:
        """Steps that were added stand as they were: they may have run already."""
        slot = self._replay.upcoming
        if slot and matching.adds_alike(slot, added):
            self._replay.advance()
            return
        if slot:
            self._diverge(slot, "new steps")
        if not (added.steps and self._keep(lambda old: matching.adds_alike(old, added))):
            self._journal.emit(replace(added, by=self.step.id, pos=self._replay.new_pos()))

    def join(self) -> list[StepState]:
        """The step's children, once all are done."""
        children = [self.state.steps[child] for child in self.step.children]
        if any(child.status not in DONE for child in children):
            raise Suspended
        return children

    def unwritten(self) -> list[str]:
        """The files in `produces` that the step has not written, whatever a model says about them."""
        if not isinstance(self.step.spec, ModelStep):  # a user's own tool, or a child, writes without telling this step
            return [name for name in self.products() if not (self.folder / name).is_file()]
        changed = self.step.changed_files()
        return [name for name in self.products() if not changed.get(name)]

    def products(self) -> list[str]:
        paths = [Path(as_text(name)) for name in self.fill(self.step.spec.produces)]
        is_trusted = self.state.created.trusted and self.step.origin == "user"
        for path in paths:  # validation sees only the templates, not what they are filled with
            if not is_trusted and (path.is_absolute() or ".." in path.parts):
                raise StepError(f"It produces '{path}', which is not a file name inside the run's folder.")
        return [path.as_posix() for path in paths]

    async def keep(self, path: Path) -> None:
        """Put a file's content in the store, under the hash by which an outcome names it."""
        if path.is_file() and path.stat().st_size <= LARGEST_KEPT_FILE:
            content = self._journal.redact(path.read_bytes().decode("latin-1")).encode("latin-1")
            await self._journal.store.put_blob(self.state.run_id, content)

    async def content(self, digest: str, run_id: str | None = None) -> bytes | None:
        return await self._journal.store.get_blob(run_id or self.state.run_id, digest)

    async def other_run(self, run_id: str) -> RunState:
        """It may change or go, so use it only inside `record`."""
        return await runs.load_state(self._journal.store, run_id)


def _always(step: StepState) -> bool:
    return True


def _answer_to(question: Question) -> ev.QuestionAnswered:
    if question.answer is None:
        raise Suspended(question.id)
    return question.answer


def _describe(slot: Slot) -> str:
    if slot.effect:
        return "a call of the model" if slot.effect.intent.kind == "model" else repeats.describe(slot.effect.intent)
    if slot.record:
        return "new steps"
    return next((_describe_question(question.text) for question in slot.questions.values()), "a call that failed")


def _describe_question(text: str) -> str:
    return f'the question "{" ".join(text.split())[:200]}"'


Handler = Callable[[StepContext], Awaitable[Any]]


def versioned(handler: Handler, version: int, may_restart: Callable[[StepState], bool] = _always) -> Handler:
    """A handler for whose unfinished steps an earlier version's record is set aside, where that is safe."""

    def run(context: StepContext) -> Awaitable[Any]:
        context.begin(version, may_restart)
        return handler(context)

    return run
