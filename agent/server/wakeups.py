"""Tells readers when a run's journal may have grown. A bell carries no events, so no reader can hold a run up."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from agent.engine import events as ev
from agent.engine.state import RunState

# No bell rings for a run that another process drives, so readers also look by themselves: less often while it is quiet.
QUICKEST_POLL, SLOWEST_POLL = 0.1, 1.0


class Bell:
    def __init__(self) -> None:
        self.rung = asyncio.Event()
        self._patience = QUICKEST_POLL

    async def wait(self, *, had_news: bool) -> None:
        self._patience = QUICKEST_POLL if had_news else min(self._patience * 1.5, SLOWEST_POLL)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._patience):
                await self.rung.wait()
        self.rung.clear()


class Bells:
    def __init__(self) -> None:
        self.is_closing = False
        self._bells: dict[str, set[Bell]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._bells.values()))

    @contextmanager
    def on(self, run_id: str) -> Iterator[Bell]:
        self._bells.setdefault(run_id, set()).add(bell := Bell())
        try:
            yield bell
        finally:
            self._bells[run_id].remove(bell)
            if not self._bells[run_id]:
                del self._bells[run_id]

    def ring(self, run_id: str) -> None:
        for bell in self._bells.get(run_id, ()):
            bell.rung.set()

    def close(self) -> None:
        self.is_closing = True
        for run_id in self._bells:
            self.ring(run_id)

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        self.ring(state.run_id)

    def on_text(self, step: str, delta: str | None) -> None:
        """Streams carry the journal alone."""
