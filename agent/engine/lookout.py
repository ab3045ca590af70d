"""Finds the stored runs that need a driver, whichever process left them so."""

import logging
import time
from collections.abc import AsyncIterator, Container
from contextlib import suppress

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.errors import InputError, JourneymanError, StoreError

POLL_SECONDS = 0.5
DRIVEN_SECONDS = 1.0  # after which a driver that writes nothing is checked again, as it may have died
LEFT_SECONDS = 300.0  # after which a run is given again although its journal has not changed
FAULT_SECONDS = 30.0  # likewise, after a fault that may pass
MOST_REMEMBERED = 100_000

log = logging.getLogger(__name__)


class Lookout:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: dict[str, tuple[int, float]] = {}  # by run: its journal's size, and when to look again anyway
        self._said: dict[str, str] = {}

    async def found(self, taken: Container[str] = ()) -> AsyncIterator[RunState]:
        """The runs that have something to do and no driver. One that stays as it is is given once."""
        due = await self._store.due(ev.now())
        self._seen = {run_id: seen for run_id, seen in self._seen.items() if due.get(run_id) == seen[0]}
        for run_id, size in due.items():
            if run_id in taken or (run_id in self._seen and time.monotonic() < self._seen[run_id][1]):
                continue
            self._seen[run_id] = size, time.monotonic() + LEFT_SECONDS
            try:
                state = await self._undriven(run_id)
            except StoreError:
                self.again(run_id)
                if (why := await self.unreadable(run_id)) is None:
                    raise
                self.again(run_id, FAULT_SECONDS)
                self.say_once(run_id, why)
            except Exception as error:  # whatever is wrong with this run, the others are looked at
                self.say_once(run_id, str(error) if isinstance(error, JourneymanError) else repr(error))
            else:
                if state:
                    yield state

    async def _undriven(self, run_id: str) -> RunState | None:
        if await self._store.is_driven(run_id):
            self.again(run_id, DRIVEN_SECONDS)
            return None
        state = await runs.load_state(self._store, run_id)
        if scheduler.needs_driver(state):
            return state
        self.again(run_id)  # its time may be about to come
        await runs.settle(self._store, state)  # its last writer was killed before it could
        return None

    def again(self, run_id: str, seconds: float = 0.0) -> None:
        """Give the run again after that long, even if it stays as it is."""
        if run_id in self._seen:
            self._seen[run_id] = self._seen[run_id][0], time.monotonic() + seconds

    async def unreadable(self, run_id: str) -> str | None:
        """Why the run cannot be read although its store answers: it is damaged, or from a newer release."""
        try:
            await runs.load_state(self._store, run_id)
        except StoreError as error:
            with suppress(StoreError):
                await self._store.is_driven(run_id)
                return str(error)
        except InputError:  # it was deleted
            pass
        return None

    def say_once(self, run_id: str, why: str) -> None:
        if self._said.get(run_id) == why:
            return
        if len(self._said) >= MOST_REMEMBERED:
            self._said.clear()
        self._said[run_id] = why
        log.warning("Run %s is not driven here. %s", run_id, why)

    def unsay(self, run_id: str) -> None:
        self._said.pop(run_id, None)
