"""Tells readers when a run's journal may have grown. A wakeup carries no events, so no reader can hold a run up."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from agent.engine import events as ev
from agent.engine.state import RunState

# A run that another process drives wakes nobody, so readers also look by themselves: less often while it is quiet.
QUICKEST_POLL, SLOWEST_POLL = 0.1, 1.0


class Wakeup:
    def __init__(self) -> None:
        self.woken = asyncio.Event()
        self._patience = QUICKEST_POLL

    async def wait(self, *, had_news: bool) -> None:
        self._patience = QUICKEST_POLL if had_news else min(self._patience * 1.5, SLOWEST_POLL)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                await self.woken.wait()
        self.woken.clear()


class Wakeups:
    def __init__(self) -> None:
        self.is_closing = False
        self._wakeups: dict[str, set[Wakeup]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._wakeups.values()))

    @contextmanager
    def on(self, run_id: str) -> Iterator[Wakeup]:
        self._wakeups.setdefault(run_id, set()).add(wakeup := Wakeup())
        try:
            yield wakeup
        finally:
            self._wakeups[run_id].remove(wakeup)
            if not self._wakeups[run_id]:
                del self._wakeups[run_id]

    def wake(self, run_id: str) -> None:
        for wakeup in self._wakeups.get(run_id, ()):
            wakeup.woken.set()

    def close(self) -> None:
        self.is_closing = True
        for run_id in self._wakeups:
            self.wake(run_id)

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        self.wake(state.run_id)

    def on_text(self, step: str, delta: str | None) -> None:
        """Streams carry the journal alone."""
