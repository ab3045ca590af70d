"""Who drives the service's runs: the protocol, and the dispatcher that does it in the server's own process."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import suppress
from typing import Protocol

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.state import RunState
from agent.errors import InputError, JourneymanError, RunBusyError, StoreError
from agent.run.view import ENDED
from agent.server.driving import TurnTaker
from agent.server.run_policy import is_the_services
from agent.server.shared_state import SharedState
from agent.wiring.session import Session

CONCURRENCY = 200
BUSY_SECONDS, RETRY_SECONDS = 0.5, 5.0
GRACE_SECONDS = 10.0
SWEEP_SECONDS, LISTEN_SECONDS = 30.0, 1.0
LEISURE_SECONDS = 0.02  # between two runs that are read only to be sure, so that requests come first
STOPPED = "stopped"  # in the shared state: the epoch of each run that a stopping server interrupted
PASSED_ON = "passed-on"  # in the shared state: the latest runs that a server was asked to go on with, and may not drive
MOST_PASSED_ON = 100

log = logging.getLogger(__name__)


class Dispatcher(Protocol):
    async def start(self) -> None: ...

    async def wake(self, run_id: str) -> None:
        """See to it that something drives this stored run until it ends or waits.

        Safe at any time, any number of times. A wake that crosses with the run's stopping is never lost.
        """

    async def why_held(self, state: RunState) -> str | None:
        """What an interrupted run waits for, if nothing that this server knows of will drive it."""

    async def close(self) -> None: ...


class LocalDispatcher:
    def __init__(self, session: Session, turn_taker: TurnTaker, shared: SharedState) -> None:
        self._session, self._turn_taker, self._store, self._shared = session, turn_taker, turn_taker.store, shared
        self._room = asyncio.Semaphore(session.settings.concurrency or CONCURRENCY)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: dict[str, bool] = {}  # whether a request to this server asked for the turn
        self._states: dict[str, RunState] = {}  # of the runs that are being driven
        self._lookouts: list[asyncio.Task[None]] = []
        self._is_closing = False

    async def start(self) -> None:
        self._session.watchers.append(self)
        self._lookouts = [asyncio.create_task(self._keep_sweeping()), asyncio.create_task(self._keep_listening())]

    async def wake(self, run_id: str) -> None:
        self._take_up(run_id, is_asked=True)

    async def why_held(self, state: RunState) -> str | None:
        hold = await self._turn_taker.hold_on(state)
        return hold.why if hold else None

    def _take_up(self, run_id: str, *, is_asked: bool = False) -> None:
        if self._is_closing:  # the next server finds it in the store
            return
        self._woken[run_id] = is_asked or self._woken.get(run_id, False)
        if run_id not in self._tasks:
            self._tasks[run_id] = asyncio.create_task(self._attend(run_id))

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        self._states[state.run_id] = state

    def on_text(self, step: str, delta: str | None) -> None:
        """Streams carry the journal alone."""

    async def _attend(self, run_id: str) -> None:
        try:
            while run_id in self._woken and not self._is_closing:
                try:
                    if await self._go(run_id, is_asked=self._woken.pop(run_id)):
                        self._take_up(run_id)
                except StoreError as error:
                    if why := await self._turn_taker.unreadable(run_id):
                        self._turn_taker.say_once(run_id, why)
                        return
                    log.warning("Run %s will be tried again: %s", run_id, error)
                    self._take_up(run_id)
                    await asyncio.sleep(RETRY_SECONDS)
        except InputError as error:  # it was deleted, or it needs a key that this process lacks
            self._turn_taker.say_once(run_id, str(error))
        except Exception:
            log.exception("Driving run %s failed", run_id)
        finally:
            del self._tasks[run_id]
            self._woken.pop(run_id, None)

    async def _go(self, run_id: str, *, is_asked: bool) -> bool:
        """One turn at the run. Returns whether it needs another."""
        try:
            async with self._room:
                turn = await self._turn_taker.turn(run_id, is_retry=not is_asked)
        except RunBusyError:
            turn = None
        finally:
            self._states.pop(run_id, None)
        if turn is None:
            await asyncio.sleep(BUSY_SECONDS)
            while await self._store.is_driven(run_id):  # that process follows the answer, unless it is just leaving
                await asyncio.sleep(BUSY_SECONDS)
            return (await runs.load_state(self._store, run_id)).stopped is None
        if turn.hold:
            self._turn_taker.say_once(run_id, turn.hold.why)
        if turn.hold and is_asked:
            entry = [secrets.token_hex(4), run_id]
            await self._shared.update(PASSED_ON, lambda entries: [*(entries or ()), entry][-MOST_PASSED_ON:])
        return turn.has_new_answer

    async def _keep_listening(self) -> None:
        """Take up the runs that were answered at another server, which left them to their own."""
        seen: set[tuple[str, str]] | None = None  # what is there at the start is the first sweep's business
        while True:
            with suppress(StoreError):  # the sweep finds them too, only later
                entries = {(mark, run_id) for mark, run_id in await self._shared.get(PASSED_ON) or ()}
                if seen is not None:
                    for _, run_id in entries - seen:
                        self._take_up(run_id)
                seen = entries
            await asyncio.sleep(LISTEN_SECONDS)

    async def _keep_sweeping(self) -> None:
        settled: tuple[str, ...] = ENDED
        while True:
            try:
                await self._recover(settled)
                settled = (*ENDED, "waiting")
            except Exception:
                log.exception("Looking for interrupted runs failed")
            await asyncio.sleep(SWEEP_SECONDS)

    async def _recover(self, settled: Collection[str]) -> None:
        """Take up the runs that a server left behind when it stopped or died, but none that a person has paused.

        A run whose last driver left one of the `settled` statuses is not read. "waiting" is safe to pass over except
        after a crash: an answer may have crossed with that event, and the server that took the answer sees to it.
        """
        noted: dict[str, int] = await self._shared.get(STOPPED) or {}
        done = dict(noted)
        async for run_id in self._unsettled(settled):
            try:
                is_driven, state = await self._store.is_driven(run_id), await runs.load_state(self._store, run_id)
            except Exception as error:  # whatever is wrong with this run, the others are looked at
                self._turn_taker.say_once(run_id, str(error) if isinstance(error, JourneymanError) else repr(error))
                done.pop(run_id, None)
                continue
            if scheduler.run_status(state, driven=False) == "interrupted":
                if was_stopped := noted.get(run_id) == state.epoch:
                    del done[run_id]
                is_left = was_stopped or (state.stopped is None and is_the_services(state))
                if is_left and not is_driven and run_id not in self._tasks:
                    self._take_up(run_id)
        if done:
            await self._shared.update(
                STOPPED, lambda now: {name: epoch for name, epoch in now.items() if done.get(name) != epoch}
            )

    async def _unsettled(self, settled: Collection[str]) -> AsyncIterator[str]:
        """Those that seem to wait come last and slowly: there may be thousands, and nearly all do wait."""
        urgent = await runs.ids_of_runs(self._store, {*settled, "waiting"})
        for run_id in urgent:
            await asyncio.sleep(0)
            yield run_id
        if "waiting" not in settled:
            seen = set(urgent)
            for run_id in await runs.ids_of_runs(self._store, settled):
                if run_id not in seen:
                    await asyncio.sleep(LEISURE_SECONDS)
                    yield run_id

    async def close(self) -> None:
        """Interrupt every run, but let a call that must not be repeated finish first, if it does so soon."""
        self._is_closing = True
        for lookout in self._lookouts:
            lookout.cancel()
        loop, left = asyncio.get_running_loop(), dict(self._tasks)
        for run_id in left.keys() - self._states.keys():
            left.pop(run_id).cancel()
        try:  # noted first: the journal alone cannot tell this stop from a person's Ctrl-C
            if epochs := {run_id: state.epoch for run_id, state in self._states.items()}:
                await self._shared.update(STOPPED, lambda noted: (noted or {}) | epochs)
        except StoreError as error:
            log.warning("The runs that are stopping will need `journeyman resume`: %s", error)
        deadline = loop.time() + GRACE_SECONDS
        while left:
            acting = {name for name, state in self._states.items() if state.is_acting and loop.time() < deadline}
            for run_id in left.keys() - acting:
                left.pop(run_id).cancel()
            await asyncio.sleep(0.02)
        await asyncio.gather(*self._lookouts, *self._tasks.values(), return_exceptions=True)
