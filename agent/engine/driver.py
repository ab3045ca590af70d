"""Drives one run until it ends or waits: the only runner, for plans, workflows and graphs alike."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from agent.engine import events as ev
from agent.engine import runs, scheduler, timers
from agent.engine.conditions import holds
from agent.engine.effects import Handler, StepContext
from agent.engine.expressions import scope_of
from agent.engine.files import place_of
from agent.engine.journal import Journal
from agent.engine.limits import FLAGS, Budget, LimitReached, time_left
from agent.engine.outcomes import Changes, Rejected, StepError, Suspended, describe_error, traceback_of
from agent.engine.state import COUNTED, RunState
from agent.engine.step_state import Question, StepState
from agent.engine.threads import is_interruption
from agent.errors import JourneymanError, StoreError, UnavailableError
from agent.run.questions import Ask, HigherLimit, topic_of

log = logging.getLogger(__name__)
MOST_IDLE_TURNS = 10  # of a step or of the stages, with no answer, outcome or finished work in between


class Observer(Protocol):
    """Follows a run. It is called on the event loop, so it must be quick."""

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        """Events that are now durable. The first call brings the run's history."""

    def on_text(self, step: str, delta: str | None) -> None:
        """A model's text as it streams. None voids the step's text so far."""


@dataclass(frozen=True)
class Answer:
    choice: str
    text: str | None = None
    by: str = "person"


class Reusing(Protocol):
    async def take_over(
        self, journal: Journal, step: StepState, earlier: StepState, source: RunState
    ) -> ev.StepReused | None:
        """The event that finishes `step` with the result of `earlier`, a step of `source`, if that still holds."""


@dataclass(frozen=True)
class Hooks:
    observers: Sequence[Observer] = ()
    # Answers at once, on a flag or a saved permission, or returns None.
    policy: Callable[[Question], Answer | None] = lambda question: None
    # Asks a person, one question at a time, while other steps go on. None leaves the question open.
    asker: Callable[[Question], Awaitable[Answer | None]] | None = None
    # Called when nothing can run: a pure function that may add what comes next, such as a new plan.
    next_stage: Callable[[RunState], ev.StepsAdded | None] = lambda state: None
    reuse: Reusing | None = None  # without it, a step that has run before runs again


class Driver:
    def __init__(self, journal: Journal, handlers: Mapping[str, Handler], hooks: Hooks) -> None:
        self.journal = journal
        self.state = journal.state
        self.budget = Budget(self.state)
        self._handlers = handlers
        self._hooks = hooks
        self._source: RunState | None = None
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._asking: tuple[str, asyncio.Task[None]] | None = None
        self._left_open: set[str] = set()
        self._wake = asyncio.Event()
        self._stopping = False
        self._fault: BaseException | None = None
        self._idle_turns: Counter[str | None] = Counter()  # by step; None is the stages
        self._progress = -1

    async def drive(
        self,
        model: str | None,
        limits: dict[str, float],
        first: Sequence[ev.Event] = (),
        settings: dict[str, Any] | None = None,
    ) -> None:
        """Cancelling this interrupts the run: what has finished is recorded, and a resume does the rest."""
        self._notify(self.journal.events)
        writer = asyncio.create_task(self.journal.write_until_finished(self._notify))
        writer.add_done_callback(lambda _: self._wake.set())
        status = "interrupted"
        try:
            if source := self.state.created.reuses:
                with suppress(JourneymanError):  # once that run is deleted, the work is simply done again
                    self._source = await runs.load_state(self.journal.store, source)
            started = ev.DriverStarted(
                epoch=self.state.epoch + 1,
                format=ev.FORMAT,
                model=model,
                limits=limits,
                settings=settings or {},
                place=place_of(self.state.folder),
            )
            self._begin(started, first)
            await self._loop(writer)
            status = scheduler.settled_status(self.state)
        finally:
            await self._stop_tasks()
            self.journal.emit(ev.DriverStopped(status=status, wakes_at=self.state.wakes_at))
            self.journal.finish()
            await _until_written(writer, is_interrupted=status == "interrupted")

    def _begin(self, started: ev.DriverStarted, first: Sequence[ev.Event]) -> None:
        limits = started.limits
        for question in list(self.state.open_questions.values()):
            if question.has_expired:
                continue
            if answer := self._answer_by_flag(question, limits) or self._hooks.policy(question):
                self._record_answer(question, answer)
        raised = {name for name, value in limits.items() if value > self.state.limits.get(name, value)}
        self.journal.emit(started)
        for event in first:
            self.journal.emit(event)
        if raised:
            self._retry_declined(raised)

    def _answer_by_flag(self, question: Question, limits: dict[str, float]) -> Answer | None:
        """A resume with a higher limit answers the question about it."""
        topic = topic_of(question)
        if not isinstance(topic, HigherLimit) or topic.limit not in limits:
            return None
        if limits[topic.limit] <= self.state.limits[topic.limit]:
            return None
        return Answer("approve", str(limits[topic.limit]), FLAGS[topic.limit])

    def _retry_declined(self, raised: set[str]) -> None:
        for step in self.state.steps.values():
            if step.status == "rejected" and step.declined_limit in raised:
                self.journal.emit(ev.StepRetried(step=step.id, why="The limit was raised."))

    async def _loop(self, writer: asyncio.Task[None]) -> None:
        while not (writer.done() or self.state.cancelled):
            self._wake.clear()
            if self._fault:
                raise self._fault
            if scheduler.is_due(self.state, ev.now()):
                await timers.wake_due(self.journal, writer)
                continue
            self._launch()
            self._consult_person()
            if not (self._tasks or self._asking):
                is_waiting = self.state.open_questions or self.state.sleeping
                if is_waiting or not (added := self._hooks.next_stage(self.state)):
                    return
                if self._is_spinning(None):
                    raise RuntimeError(f"The run's stages go round in a circle: {added.why}")
                self.journal.emit(added)
                continue
            left = time_left(self.state) if self._tasks else None
            if left is not None and left <= 0:
                await self._run_out_of_time()
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(timers.patience(self.state, left)):
                    await self._wake.wait()

    def _is_spinning(self, step_id: str | None) -> bool:
        """Count a turn that got nowhere. Without this, a bug would fill the disk with events."""
        if self._progress != self.state.progress:
            self._progress = self.state.progress
            self._idle_turns.clear()
        self._idle_turns[step_id] += 1
        return self._idle_turns[step_id] > MOST_IDLE_TURNS

    def _launch(self) -> None:
        if self._stopping:
            return
        for step in scheduler.startable(self.state):
            self.journal.emit(ev.StepStarted(step=step.id))
            self._tasks[step.id] = asyncio.create_task(self._run_step(step))

    async def _run_step(self, step: StepState) -> None:
        try:
            self.journal.emit(await self._attempts(step))
        except (Exception, BaseExceptionGroup) as error:  # the store failed, or there is a bug: not the step's fault
            self._fault, self._stopping = error, True
        finally:
            del self._tasks[step.id]
        self._launch()
        if not self._tasks or self._fault or self.state.open_questions or self.state.sleeping:
            self._wake.set()

    async def _attempts(self, step: StepState) -> ev.Event:
        """Run a step as often as its retries allow, and return the event that ends this go at it."""
        while True:
            try:
                return await self._attempt(step)
            except Suspended as wait:
                if self._is_spinning(step.id):
                    why = "It wakes and waits again and again, and nothing changes. That is a bug in its code."
                    return ev.StepEnded(step=step.id, status="failed", why=why, unavailable=True)
                return ev.StepWaited(step=step.id, question=wait.question, until=wait.until)
            except Rejected as refusal:
                return ev.StepEnded(step=step.id, status="rejected", why=str(refusal))
            except LimitReached as reached:
                return self._ask_to_go_on(step, reached)
            except StoreError:
                raise
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                if is_interruption(error):
                    raise
                why = self.journal.redact(describe_error(error))
                outside, traceback = isinstance(error, UnavailableError), traceback_of(error)
                delay = None if step.children else scheduler.retry_delay(step, random.random())
            if delay is None:
                return ev.StepEnded(step=step.id, status="failed", why=why, unavailable=outside, traceback=traceback)
            self.journal.emit(ev.StepRetried(step=step.id, why=why, delay=delay))
            await asyncio.sleep(delay)

    async def _attempt(self, step: StepState) -> ev.Event:
        spec = step.spec
        self._check_limits(step)
        if spec.when and not await holds(spec.when, scope_of(self.state, step), self.state.run_id):
            return ev.StepEnded(step=step.id, status="skipped", why=f"Its condition is false: {spec.when}")
        if reused := await self._reused(step):
            return reused
        context = StepContext(self, step)
        handler = self._handlers[step.type]
        output = await (_within_timeout(handler, context) if spec.timeout else handler(context))
        if spec.produces and (missing := context.unwritten()):
            raise StepError(f"It did not write {', '.join(missing)}, which it is declared to produce.")
        return _completed(step, output)

    def _check_limits(self, step: StepState) -> None:
        if step.origin in COUNTED and step.number > self.state.limits.get("max_steps", step.number):
            raise LimitReached("max_steps", needed=self.state.counted_steps)
        if (left := time_left(self.state)) is not None and left <= 0:
            raise LimitReached("timeout")

    async def _reused(self, step: StepState) -> ev.StepReused | None:
        earlier = self.earlier(step)
        has_begun = step.next_pos or step.asked
        if earlier is None or has_begun or self._hooks.reuse is None:
            return None
        source = self.state if step.previous else self._source
        assert source is not None
        return await self._hooks.reuse.take_over(self.journal, step, earlier, source)

    def _ask_to_go_on(self, step: StepState, reached: LimitReached) -> ev.Event:
        higher = HigherLimit(
            limit=reached.limit, value=self.state.limits[reached.limit], proposed=reached.proposal(self.state)
        )
        question = self.share(step, higher.ask(reached.message(self.state)))
        if question.answer and question.answer.choice == "reject":
            why = f"{FLAGS[reached.limit]} was not raised. Resume with a higher one to go on."
            return ev.StepEnded(step=step.id, status="rejected", why=why, limit=reached.limit)
        return ev.StepWaited(step=step.id, question=question.id)

    def share(self, step: StepState, ask: Ask) -> Question:
        """The one question that all steps wait on, for its subject or, with none, for all of its data."""
        for question in self.state.questions.values():
            if question.kind == ask.kind and _is_about(question, ask) and self._still_counts(question):
                return question
        return self.pose(step, None, ask)

    def _still_counts(self, question: Question) -> bool:
        if question.answer is None:
            return question.id in self.state.open_questions
        # A limit that was raised, and then lowered to its old value by a resume, has to be asked about again.
        return question.kind != "limit" or question.answer.choice == "reject"

    async def _run_out_of_time(self) -> None:
        await self._stop_tasks(keep_asking=True)
        self._stopping = False
        for step_id in sorted(self.state.running):
            self.journal.emit(self._ask_to_go_on(self.state.steps[step_id], LimitReached("timeout")))

    async def _stop_tasks(self, keep_asking: bool = False) -> None:
        self._stopping = True
        tasks = list(self._tasks.values())
        if self._asking and not keep_asking:
            tasks.append(self._asking[1])
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._tasks.clear()

    def pose(self, step: StepState, pos: int | None, ask: Ask, call: str | None = None) -> Question:
        topic = topic_of(ask)
        stem = FLAGS[topic.limit].lstrip("-") if isinstance(topic, HigherLimit) else step.id
        name, number = stem, 1
        while name in self.state.questions:
            number += 1
            name = f"{stem}:{number}"
        text = self.journal.redact(ask.text)
        self.journal.emit(
            ev.QuestionAsked(
                id=name,
                step=step.id,
                pos=pos,
                kind=ask.kind,
                text=text,
                choices=[*ask.choices],
                data=ask.data,
                call=call,
                expires=None if ask.deadline is None else ev.now() + ask.deadline,
            )
        )
        question = self.state.questions[name]
        if answer := self._hooks.policy(question):
            self._record_answer(question, answer)
        return question

    def _consult_person(self) -> None:
        if self._asking and self._asking[0] not in self.state.open_questions:  # answered elsewhere
            self._asking[1].cancel()
        if self._hooks.asker and not self._asking:
            unasked = (q for q in self.state.open_questions.values() if q.id not in self._left_open)
            if question := next(unasked, None):
                self._asking = question.id, asyncio.create_task(self._ask_person(question))
                self._asking[1].add_done_callback(self._done_asking)

    async def _ask_person(self, question: Question) -> None:
        assert self._hooks.asker is not None
        await self.journal.commit()
        answer = self._hooks.policy(question) or await self._hooks.asker(question)
        if answer is None:
            self._left_open.add(question.id)
            await self.journal.commit()  # takes in an answer that another process gave meanwhile
        elif not question.has_expired:
            await self.journal.answer(runs.answer_event(question, answer.choice, answer.text, answer.by))

    def _done_asking(self, task: asyncio.Task[None]) -> None:
        self._asking, self._fault = None, self._fault or (None if task.cancelled() else task.exception())
        self._wake.set()

    def _record_answer(self, question: Question, answer: Answer) -> None:
        self.journal.emit(runs.answer_event(question, answer.choice, answer.text, answer.by))

    def earlier(self, step: StepState) -> StepState | None:
        """The step of the same id under the previous definition, or in the run that this one repeats."""
        return step.previous or (self._source.steps.get(step.id) if self._source else None)

    def stream(self, step: StepState, delta: str | None) -> None:
        for observer in self._hooks.observers:
            observer.on_text(step.id, delta)

    def _notify(self, events: Sequence[ev.Event]) -> None:
        for observer in self._hooks.observers:
            try:
                observer.on_events(events, self.state)
            except Exception:  # a view that fails must not stop the work
                log.exception("An observer of the run failed")
        if self.state.ready or self.state.cancelled or self._asking:
            self._wake.set()


async def _until_written(writer: asyncio.Task[None], *, is_interrupted: bool) -> None:
    """The last events may hold a call's outcome, so only a second interruption gives up waiting for them."""
    try:
        await asyncio.shield(writer)
    except asyncio.CancelledError:
        if not is_interrupted:
            await asyncio.shield(writer)
        raise


async def _within_timeout(handler: Handler, context: StepContext) -> Any:
    seconds = context.step.spec.timeout
    try:
        async with asyncio.timeout(seconds) as deadline:
            return await handler(context)
    except TimeoutError:
        if not deadline.expired():
            raise
        context.wait_if_in_doubt(f"The step timed out after {seconds:g} s.")
        raise StepError(f"Timed out after {seconds:g} s. Raise the step's timeout.") from None


def _is_about(question: Question, ask: Ask) -> bool:
    if not ask.subject:
        return question.data == ask.data
    return all(question.data.get(key) == ask.data[key] for key in ask.subject)


def _completed(step: StepState, result: Any) -> ev.StepCompleted:
    output, deltas = (result.output, result.deltas) if isinstance(result, Changes) else (result, {})
    if output is None:
        return ev.StepCompleted(step=step.id, deltas=deltas)
    for effect in step.effects():
        if effect.outcome and effect.outcome.output is output:
            return ev.StepCompleted(step=step.id, output_of=effect.intent.pos)
    return ev.StepCompleted(step=step.id, output=output, deltas=deltas)
