"""Counts the turns at a run that came to nothing, so that one which kills its driver, or never moves, is given up.

A turn is counted before it starts, since a process that dies records nothing, and forgotten once the run has moved.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from agent.engine import events as ev
from agent.engine.state import RunState
from agent.server.shared_state import SharedState

TRIES = "tries"  # in the shared state: by run, how far it had got and how many turns began there
MOST_TRIES = 3
LONGEST_ALONE = 60.0  # seconds that a last try may stand still before the next one begins
GIVEN_UP = (
    f"It was taken up {MOST_TRIES} times and got no further, so it is left alone. It may be what stopped the process. "
    "`journeyman resume` tries it again."
)


def answers_in(state: RunState) -> int:
    return sum(question.answer is not None for question in state.questions.values())


class Tries:
    def __init__(self, shared: SharedState) -> None:
        self._shared = shared

    async def used(self, state: RunState) -> int:
        noted = (await self._shared.get(TRIES) or {}).get(state.run_id)
        return int(noted["turns"]) if noted and noted["progress"] == state.progress else 0

    async def count(self, state: RunState) -> None:
        entry = {"progress": state.progress, "turns": await self.used(state) + 1}
        await self._shared.update(TRIES, lambda noted: (noted or {}) | {state.run_id: entry})

    async def forget(self, run_id: str) -> None:
        await self._shared.update(TRIES, lambda noted: {name: n for name, n in (noted or {}).items() if name != run_id})


class LastTries:
    """Each begins once the one before it has moved, so a run that kills the process does not use up the others'."""

    def __init__(self) -> None:
        self._line = asyncio.Lock()
        self._current: tuple[str, int] | None = None  # the run, and how far it had got

    @asynccontextmanager
    async def alone(self, state: RunState) -> AsyncIterator[None]:
        await self._line.acquire()
        self._current = state.run_id, state.progress
        timer = asyncio.get_running_loop().call_later(LONGEST_ALONE, self._make_way, state.run_id)
        try:
            yield
        finally:
            timer.cancel()
            self._make_way(state.run_id)

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        if self._current != (state.run_id, state.progress):
            self._make_way(state.run_id)

    def on_text(self, step: str, delta: str | None) -> None:
        """Only the journal tells whether a run has moved."""

    def _make_way(self, run_id: str) -> None:
        if self._current and self._current[0] == run_id:
            self._current = None
            self._line.release()
