"""Who drives the service's runs: the protocol, and the dispatcher that does it in the server's own process."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from typing import Protocol

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.errors import InputError, JourneymanError, RunBusyError, StoreError
from agent.server.driving import drive
from agent.server.ledger import Ledger
from agent.server.terms import is_the_services
from agent.wiring.session import Session

CONCURRENCY = 200
BUSY_SECONDS, RETRY_SECONDS = 0.5, 5.0
GRACE_SECONDS = 10.0
STOPPED = "stopped"  # in the ledger: the epoch of each run that a stopping server interrupted

log = logging.getLogger(__name__)


class Dispatcher(Protocol):
    async def start(self) -> None: ...

    async def wake(self, run_id: str) -> None:
        """See to it that something drives this stored run until it ends or waits.

        Safe at any time, any number of times. A wake that crosses with the run's stopping is never lost.
        """

    async def close(self) -> None: ...


class LocalDispatcher:
    def __init__(self, session: Session, ledger: Ledger) -> None:
        self._session, self._ledger = session, ledger
        self._room = asyncio.Semaphore(session.settings.concurrency or CONCURRENCY)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._states: dict[str, RunState] = {}  # of the runs that are being driven
        self._is_closing = False

    async def start(self) -> None:
        self._session.watchers.append(self)

    async def wake(self, run_id: str) -> None:
        if self._is_closing:  # the next server finds it in the store
            return
        self._woken.add(run_id)
        if run_id not in self._tasks:
            self._tasks[run_id] = asyncio.create_task(self._attend(run_id))

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        self._states[state.run_id] = state

    def on_text(self, step: str, delta: str | None) -> None:
        """Streams carry the journal alone."""

    async def _attend(self, run_id: str) -> None:
        try:
            while run_id in self._woken and not self._is_closing:
                self._woken.discard(run_id)
                try:
                    if await self._go(run_id):
                        self._woken.add(run_id)
                except StoreError as error:
                    log.warning("Run %s will be tried again: %s", run_id, error)
                    self._woken.add(run_id)
                    await asyncio.sleep(RETRY_SECONDS)
        except InputError as error:  # it was deleted, or it needs a key that this process lacks
            log.warning("Run %s cannot be driven: %s", run_id, error)
        except Exception:
            log.exception("Driving run %s failed", run_id)
        finally:
            del self._tasks[run_id]
            self._woken.discard(run_id)

    async def _go(self, run_id: str) -> bool:
        """One turn at the run. Returns whether it needs another."""
        store = await self._session.store()
        try:
            async with self._room:
                return await drive(self._session, run_id) == "interrupted"  # an answer crossed with its stopping
        except RunBusyError:
            pass
        finally:
            self._states.pop(run_id, None)
        while await store.is_driven(run_id):  # that process follows the answer, unless it is just leaving
            await asyncio.sleep(BUSY_SECONDS)
        return (await runs.load_state(store, run_id)).stopped is None

    async def close(self) -> None:
        """Interrupt every run, but let a call that must not be repeated finish first, if it does so soon."""
        self._is_closing = True
        loop, left = asyncio.get_running_loop(), dict(self._tasks)
        for run_id in left.keys() - self._states.keys():
            left.pop(run_id).cancel()
        try:  # noted first: the journal alone cannot tell this stop from a person's Ctrl-C
            if epochs := {run_id: state.epoch for run_id, state in self._states.items()}:
                await self._ledger.update(STOPPED, lambda noted: (noted or {}) | epochs)
        except StoreError as error:
            log.warning("The runs that are stopping will need `journeyman resume`: %s", error)
        deadline = loop.time() + GRACE_SECONDS
        while left:
            acting = {name for name, state in self._states.items() if state.is_acting and loop.time() < deadline}
            for run_id in left.keys() - acting:
                left.pop(run_id).cancel()
            await asyncio.sleep(0.02)
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)


async def recover(store: Store, ledger: Ledger, dispatcher: Dispatcher, settled: Collection[str]) -> None:
    """Wake the runs that a server left behind when it stopped or died, but none that a person has paused.

    A run whose last driver left one of the `settled` statuses is not read. "waiting" is safe to pass over except
    after a crash: an answer may have crossed with that event, and the server that took the answer sees to it.
    """
    noted: dict[str, int] = await ledger.get(STOPPED) or {}
    done = dict(noted)
    for run_id, ends in (await store.ends()).items():
        if ends and (ends[1].get("status") if ends[1].get("type") == "driver_stopped" else None) in settled:
            continue
        try:
            is_driven, state = await store.is_driven(run_id), await runs.load_state(store, run_id)
        except JourneymanError:  # deleted, damaged, or out of reach for now
            done.pop(run_id, None)
            continue
        if scheduler.run_status(state, driven=False) == "interrupted":
            if was_stopped := noted.get(run_id) == state.epoch:
                del done[run_id]
            if not is_driven and (was_stopped or (state.stopped is None and is_the_services(state))):
                await dispatcher.wake(run_id)
        await asyncio.sleep(0)
    if done:
        await ledger.update(
            STOPPED, lambda now: {name: epoch for name, epoch in now.items() if done.get(name) != epoch}
        )
