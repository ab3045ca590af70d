"""Takes turns at stored runs for the service, in a server or in a worker."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import dropwhile
from pathlib import Path

from agent.coding.start import work_folder
from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.driver import Driver, Hooks
from agent.engine.effects import StepContext
from agent.engine.journal import Journal
from agent.engine.lookout import Lookout
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, RunBusyError, UnavailableError
from agent.orchestrator.origin import model_of
from agent.orchestrator.runner import Runner
from agent.run.steps import PlanStep
from agent.server import uploads
from agent.server.belonging import Belonging, Hold
from agent.server.run_policy import RunPolicy, is_the_services
from agent.server.shared_state import SharedState
from agent.server.tries import GIVEN_UP, MOST_TRIES, LastTries, Tries, answers_in
from agent.tracer.logs import RunLog
from agent.wiring.runner import build_runner
from agent.wiring.session import Session
from agent.wiring.settings import Settings

ANSWERER_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Turn:
    status: str
    hold: Hold | None = None  # why nothing was done
    has_new_answer: bool = False  # one crossed with the run's stopping, so it needs another turn


class TurnTaker:
    def __init__(self, session: Session, store: Store, belonging: Belonging, shared: SharedState) -> None:
        self._session, self.store, self.belonging = session, store, belonging
        self.tries = Tries(shared)
        self._last_tries = LastTries()
        self.lookout = Lookout(store)

    @classmethod
    async def open(cls, session: Session, shared: SharedState) -> "TurnTaker":
        store, registry = await session.store(), (await session.services_for()).registry
        return cls(session, store, Belonging(session, store, registry, shared), shared)

    async def hold_on(self, state: RunState) -> Hold | None:
        """Why this process leaves alone a run that needs a driver, if it does."""
        if hold := await self.belonging.hold_on(state):
            return hold
        return Hold(GIVEN_UP, is_for_everyone=True) if await self.tries.used(state) >= MOST_TRIES else None

    async def is_left_to_servers(self, state: RunState) -> bool:
        """Of a run that needs a driver: its time has come, or it is the service's and nobody has paused it."""
        if _status(state) == "waiting":
            return True
        if state.stopped is not None:
            return False
        if is_the_services(state) or scheduler.is_due(state, ev.now()):
            return True
        return _has_added_work(await runs.load_events(self.store, state.run_id))

    async def turn(self, run_id: str, scratch: Path | None = None, *, is_retry: bool = False) -> Turn:
        """Until the run ends or waits. With nothing to do, or a run that is not this process's, it writes nothing.

        Raises RunBusyError if another process drives the run, and StoreError if the store fails. Cancelling interrupts.
        With `scratch`, an empty folder, the run works there, on its files as the store has them.
        `is_retry` says that no request has asked for this turn: an earlier one may have come to nothing.
        """
        state = await runs.load_state(self.store, run_id)
        status = _status(state)
        if not scheduler.needs_driver(state):
            if status == "cancelled":  # nothing will use a coding run's working copy again
                await in_thread(shutil.rmtree, work_folder(self._session.places.storage, run_id), ignore_errors=True)
            return Turn(status)
        if hold := await self.belonging.hold_on(state):
            return Turn(status, hold)
        if await self.store.is_driven(run_id):
            raise RunBusyError(f"Run {run_id} is running in another process.")
        if status == "waiting" or not (is_retry or state.running):
            after = await self._drive(state, scratch)
        elif (used := await self.tries.used(state)) >= MOST_TRIES:
            return Turn(status, Hold(GIVEN_UP, is_for_everyone=True))
        else:
            is_last = used == MOST_TRIES - 1
            async with self._last_tries.alone(state) if is_last else nullcontext(), self._counted(state):
                after = await self._drive(state, scratch)
        status = _status(after)
        return Turn(status, has_new_answer=status == "interrupted" and answers_in(after) > answers_in(state))

    @asynccontextmanager
    async def _counted(self, state: RunState) -> AsyncIterator[None]:
        """The count stands if the process dies, or if the run was driven and is where it was."""
        is_blameless = False
        try:
            await self.tries.count(state)
            yield
        except (asyncio.CancelledError, RunBusyError):
            is_blameless = True
            raise
        finally:
            with suppress(JourneymanError):
                if is_blameless or not await self._was_driven_in_vain(state):
                    await self.tries.forget(state.run_id)

    async def _was_driven_in_vain(self, before: RunState) -> bool:
        after = await runs.load_state(self.store, before.run_id)
        is_stuck = _status(after) == "interrupted" and after.progress == before.progress
        return is_stuck and after.epoch > before.epoch

    async def _drive(self, state: RunState, scratch: Path | None) -> RunState:
        run_id = state.run_id
        self.lookout.unsay(run_id)
        try:
            runner = await self._runner(state, scratch)
            await runner.resume(run_id, retry_failed=False)
        except InputError as error:
            await _fail(self.store, run_id, str(error))
        except (JourneymanError, OSError):  # these pass, or another worker does not have them
            raise
        except Exception as error:
            log.exception("Driving run %s failed", run_id)
            why = f"A bug in Journeyman ({type(error).__name__}). The server's log has more."
            await _fail(self.store, run_id, why)
        uploads.drop_old_copies(self._session.places)
        return await runs.load_state(self.store, run_id)

    async def _runner(self, state: RunState, scratch: Path | None) -> Runner:
        """Saved permissions play no part: they were given to the user's own runs, and a client steers this one."""
        session, policy = self._session, RunPolicy.of_run(state)
        model = model_of(state) or (policy and policy.model) or session.model
        # Web search sends the run's words to one more place, so only the run's own options turn it on.
        options = replace(session.settings, web_search=False).lasting | state.details.options.stored()
        settings = Settings(**options, strategy=session.settings.strategy).with_flags(model=model)
        # A trace holds the run's words, so it is not exported to where another folder sends its own.
        recorders = [RunLog()] if self.belonging.is_a_guest(state) else session.recorders
        hooks = Hooks([*session.watchers, self._last_tries, *recorders])
        if policy:  # any other run keeps its limits, and its questions stay open for the terminal
            settings = settings.with_defaults(**policy.limits_on(model))
            hooks = replace(hooks, policy=partial(policy.decide, model))
        return build_runner(
            settings,
            self.store,
            session.places.outputs,
            await session.services_for(),
            hooks,
            on_notice=session.on_notice,
            folder=session.folder,
            scratch=scratch,
            is_attended=False,
        )


def _status(state: RunState) -> str:
    return scheduler.run_status(state, driven=False)


def is_just_answered(state: RunState) -> bool:
    """Whether a person's answer is so new that their `journeyman resume` may be about to follow it."""
    last = (asked.answer for asked in state.questions.values() if asked.answered_at == state.position)
    return any(answer and answer.by == "person" and abs(ev.now() - answer.ts) < ANSWERER_SECONDS for answer in last)


async def add_work(store: Store, run_id: str, work: Callable[[RunState], Sequence[ev.Event]]) -> None:
    """Record it, and no more. The run is then interrupted, and whichever server or worker may drive it goes on."""
    journal = await Journal.acquire(store, run_id)
    try:
        for event in work(journal.state):
            journal.emit(event)
        journal.finish()
        await journal.write_until_finished(lambda durable: None)
    finally:
        await journal.release()


def _has_added_work(events: Sequence[ev.Event]) -> bool:
    """Whether `add_work` was the last to write, perhaps in a server that may not drive the run."""
    earlier = dropwhile(lambda event: isinstance(event, ev.StepRetried | ev.StepsAdded), reversed(events))
    return isinstance(events[-1], ev.StepRetried | ev.StepsAdded) and isinstance(next(earlier), ev.DriverStopped)


async def _fail(store: Store, run_id: str, why: str) -> None:
    """Record why the run cannot go on here, so that it does not look stuck. `resume` retries these steps."""

    async def refuse(context: StepContext) -> None:
        raise UnavailableError(why)

    journal = await Journal.acquire(store, run_id)
    try:
        state = journal.state
        if scheduler.needs_driver(state):
            plan = PlanStep(id="plan")  # a task that has not begun needs a step to fail in
            first = [] if state.steps else [ev.StepsAdded(steps=[plan.stored()], origin="system")]
            handlers = dict.fromkeys([plan.type, *(step.type for step in state.steps.values())], refuse)
            await Driver(journal, handlers, Hooks()).drive(None, {}, first)
    finally:
        await journal.release()
