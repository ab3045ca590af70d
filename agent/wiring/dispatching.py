"""Drives, in this process, the runs that a store says are due. `serve` and `serving()` differ in whose they take."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from agent.engine import events as ev
from agent.engine.lookout import FAULT_SECONDS, POLL_SECONDS, Lookout
from agent.engine.state import RunState
from agent.errors import InputError, RunBusyError, StoreError

CONCURRENCY = 200
RETRY_SECONDS = 5.0
GRACE_SECONDS = 10.0

log = logging.getLogger(__name__)


class Dispatching(ABC):
    """It must be among the observers of the runs that it drives."""

    def __init__(self, lookout: Lookout, concurrency: int | None = None) -> None:
        self._lookout, self._concurrency = lookout, concurrency or CONCURRENCY
        self._room = asyncio.Semaphore(self._concurrency)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: dict[str, bool] = {}  # whether the turn was asked for, and not just found to be due
        self._states: dict[str, RunState] = {}  # of the runs that are being driven
        self._faulted: dict[str, float] = {}  # until when a run that its turn left interrupted is not taken up unasked
        self._looking: list[asyncio.Task[None]] = []
        self._is_closing = False

    @abstractmethod
    async def _wants(self, state: RunState) -> bool:
        """Whether to take up a run that needs a driver, although nobody has asked."""

    @abstractmethod
    async def _turn(self, run_id: str, *, is_asked: bool) -> None:
        """Drive the run until it ends or waits, if it has something to do and is this process's."""

    @abstractmethod
    async def _stopping(self, states: Mapping[str, RunState]) -> None:
        """These runs are about to be interrupted."""

    async def start(self) -> None:
        self._looking = [asyncio.create_task(self._keep_looking())]

    async def wake(self, run_id: str) -> None:
        self._take_up(run_id, is_asked=True)

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        self._states[state.run_id] = state

    def on_text(self, step: str, delta: str | None) -> None:  # noqa: B027
        """Only the journal matters here."""

    async def _keep_looking(self) -> None:
        trouble = None
        while True:
            try:
                await self._look()
                trouble = None
            except Exception as error:
                if trouble is None:
                    log.warning("Due runs cannot be found for now: %s", error, exc_info=type(error) is not StoreError)
                trouble = type(error)
            await asyncio.sleep(POLL_SECONDS)

    async def _look(self) -> None:
        self._faulted = {run_id: until for run_id, until in self._faulted.items() if until > time.monotonic()}
        async for state in self._lookout.found(self._tasks.keys() | self._faulted.keys()):
            try:
                if state.run_id not in self._tasks and await self._wants(state):
                    self._take_up(state.run_id)
            except StoreError:
                self._lookout.again(state.run_id)
                raise
            while len(self._tasks) >= self._concurrency:  # the rest wait in the store, where they cost nothing
                await asyncio.wait(self._tasks.values(), return_when=asyncio.FIRST_COMPLETED)

    def _take_up(self, run_id: str, *, is_asked: bool = False) -> None:
        if self._is_closing:  # the next process finds it in the store
            return
        self._woken[run_id] = is_asked or self._woken.get(run_id, False)
        if run_id not in self._tasks:
            self._tasks[run_id] = asyncio.create_task(self._attend(run_id))

    async def _attend(self, run_id: str) -> None:
        try:
            while run_id in self._woken and not self._is_closing:
                try:
                    await self._go(run_id)
                except StoreError as error:
                    if why := await self._lookout.unreadable(run_id):
                        self._lookout.say_once(run_id, why)
                        self._lookout.again(run_id, FAULT_SECONDS)
                        return
                    log.warning("Run %s will be tried again: %s", run_id, error)
                    self._take_up(run_id)
                    await asyncio.sleep(RETRY_SECONDS)
        except InputError as error:  # it was deleted, or it needs a key that this process lacks
            self._lookout.say_once(run_id, str(error))
        except Exception:
            log.exception("Driving run %s failed", run_id)
            self._lookout.again(run_id, FAULT_SECONDS)
        finally:
            del self._tasks[run_id]
            self._woken.pop(run_id, None)

    async def _go(self, run_id: str) -> None:
        try:
            async with self._room:
                await self._turn(run_id, is_asked=self._woken.pop(run_id))
        except RunBusyError:  # that process follows any answer, and what it leaves undone is found in the store
            self._lookout.again(run_id)
        finally:
            self._faulted.pop(run_id, None)
            if (state := self._states.pop(run_id, None)) and state.stopped == "interrupted":
                self._faulted[run_id] = time.monotonic() + FAULT_SECONDS

    async def close(self) -> None:
        """Interrupt every run, but let a call that must not be repeated finish first, if it does so soon."""
        self._is_closing = True
        for task in self._looking:
            task.cancel()
        left = dict(self._tasks)
        try:
            for run_id in left.keys() - self._states.keys():
                left.pop(run_id).cancel()
            await self._stopping(self._states)
            deadline = time.monotonic() + GRACE_SECONDS
            while left and time.monotonic() < deadline:
                for run_id in left.keys() - {name for name, state in self._states.items() if state.is_acting}:
                    left.pop(run_id).cancel()
                await asyncio.sleep(0.02)
        finally:
            for task in left.values():
                task.cancel()
            await asyncio.gather(*self._looking, *self._tasks.values(), return_exceptions=True)
