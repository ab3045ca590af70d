"""Finds the stored runs that need a driver, whichever process left them so."""

import asyncio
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
TOGETHER = 100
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
        resting = {run_id for run_id, (_, until) in self._seen.items() if time.monotonic() < until}
        fresh = [run_id for run_id in due if run_id not in resting and run_id not in taken]
        while batch := fresh[:TOGETHER]:  # one at a time, each read would queue behind the work of those before it
            del fresh[:TOGETHER]
            looks = await asyncio.gather(*map(self._look_at, batch), return_exceptions=True)
            for run_id, look in zip(batch, looks, strict=True):
                if isinstance(look, BaseException):
                    raise look
                self._seen[run_id] = due[run_id], time.monotonic() + (look if isinstance(look, float) else LEFT_SECONDS)
                if isinstance(look, RunState):
                    yield look

    async def _look_at(self, run_id: str) -> RunState | float:
        """The run if it needs a driver and has none, or else the seconds until the next look."""
        try:
            if await self._store.is_driven(run_id):
                return DRIVEN_SECONDS
            state = await runs.load_state(self._store, run_id)
        except StoreError:
            if (why := await self.unreadable(run_id)) is None:
                raise
            self.say_once(run_id, why)
            return FAULT_SECONDS
        except Exception as error:  # whatever is wrong with this run, the others are looked at
            self.say_once(run_id, str(error) if isinstance(error, JourneymanError) else repr(error))
            return FAULT_SECONDS
        if scheduler.needs_driver(state):
            return state
        await runs.settle(self._store, state)  # its last writer was killed before it could
        return 0.0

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
