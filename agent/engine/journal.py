"""A driver's hold on one run: it applies events to the state and makes them durable, many to a sync."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from agent.engine import codec
from agent.engine import events as ev
from agent.engine.files import Location
from agent.engine.runs import RIVALS, settle
from agent.engine.secrets import Redactor
from agent.engine.state import RunState, fold
from agent.engine.storage import Lease, Store

POLL_SECONDS = 0.2  # how soon an answer or a cancellation from another process is noticed
MOST_GATHERING_TURNS = 8


class Journal:
    def __init__(self, store: Store, lease: Lease, events: list[ev.Event]) -> None:
        self.store = store
        self.events = events  # the durable ones
        self.redact = Redactor()
        self.state = self._fold(None)  # ahead by what is still pending
        self.notices = lease.notices
        self._lease = lease
        self._pending: list[ev.Event] = []
        self._waiters: list[asyncio.Future[None]] = []
        self._due = asyncio.Event()
        self._closing = False

    @classmethod
    async def create(cls, store: Store, created: ev.RunCreated, *rest: ev.Event) -> "Journal":
        events: list[ev.Event] = [replace(created, home=str(store.home) if store.home else None), *rest]
        lease = await store.create(created.run_id, await codec.encode(events, store, created.run_id, Redactor()))
        return cls(store, lease, events)

    @classmethod
    async def acquire(cls, store: Store, run_id: str) -> "Journal":
        lease = await store.acquire(run_id)
        try:
            events = await codec.decode(lease.history, store, run_id)
            lease.history = []  # its memory is free for the state
            return cls(store, lease, events)
        except BaseException:
            await lease.release()
            raise

    def _fold(self, location: Location | None) -> RunState:
        return fold((codec.with_keys(event, self.redact) for event in self.events), location)

    def work_in(self, location: Location) -> None:
        """Call it before anything is emitted. If the location is new, so is `state`."""
        if location != self.state.location:
            self.state = self._fold(location)

    def emit(self, event: ev.Event) -> None:
        """Apply an event now. It is durable a moment later, or once `commit` returns."""
        self.state.apply(event)
        self._pending.append(event)
        self._due.set()

    async def commit(self) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.append(waiter)
        self._due.set()
        await waiter

    async def answer(self, event: ev.QuestionAnswered) -> None:
        """Record an answer as any other process would, so that of two at once only the first stands."""
        while event.id in self.state.open_questions:
            lines = await codec.encode([event], self.store, self.state.run_id, self.redact)
            await self.store.append(self.state.run_id, lines, len(self.events), RIVALS)
            await self.commit()

    async def write_until_finished(self, on_durable: Callable[[Sequence[ev.Event]], None]) -> None:
        """The one writer. If it raises, nothing more is written, and commits never return."""
        polling = asyncio.create_task(self._poll())
        try:
            await self._write(on_durable)
        finally:
            polling.cancel()
        await settle(self.store, self.state)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            self._due.set()

    async def _write(self, on_durable: Callable[[Sequence[ev.Event]], None]) -> None:
        while self._pending or not self._closing:
            await self._due.wait()
            await self._gather()
            self._due.clear()
            events, waiters, self._pending, self._waiters = self._pending, self._waiters, [], []
            lines = await codec.encode(events, self.store, self.state.run_id, self.redact)
            foreign = await codec.decode(await self._lease.append(lines), self.store, self.state.run_id)
            for event in foreign:
                self.state.apply(event)
            if durable := foreign + events:
                self.events += durable
                on_durable(durable)
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_result(None)

    async def _gather(self) -> None:
        """Let the steps that can go on do so, so that one step's end and the next one's intent share a sync."""
        for _ in range(MOST_GATHERING_TURNS):
            size = len(self._pending)
            await asyncio.sleep(0)
            if len(self._pending) == size:
                return

    def finish(self) -> None:
        self._closing = True
        self._due.set()

    async def release(self) -> None:
        await self._lease.release()
