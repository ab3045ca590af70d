"""A run's events from its first, and then as they come. They are read from the store, whoever writes them."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from agent.engine import codec
from agent.engine import events as ev
from agent.engine.state import RunState, fold
from agent.engine.storage import Store, Stored
from agent.engine.whole import WholeOutputs
from agent.errors import RunNotFoundError
from agent.run.view import ENDED

QUICKEST_POLL, SLOWEST_POLL = 0.02, 0.5  # seconds; it looks less often while the run is quiet
BIRTH_SECONDS = 2.0  # for a run that is being started at this moment


@dataclass(frozen=True)
class RunEvent:
    seq: int  # its place in the journal, from 1
    type: str  # such as "step_completed"
    ts: float  # seconds since 1970
    step: str | None
    data: dict[str, Any]  # its other fields, without those that have their default


async def follow(store: Store, run_id: str, after: int = 0) -> AsyncIterator[RunEvent]:
    """Until the run has completed, failed or been cancelled. It goes on while the run waits."""
    entries = await _first_entries(store, run_id)
    state: RunState | None = None
    whole, read, pause = WholeOutputs(), 0, QUICKEST_POLL
    while True:
        for event in await codec.decode(entries, store, run_id, read):
            if state is None:
                state = fold([event])
            else:
                state.apply(event)
            read, data = read + 1, ev.to_json(whole(event))
            if read > after:
                yield RunEvent(read, data.pop("type"), data.pop("ts"), data.pop("step", None), data)
        assert state is not None
        is_over = state.stopped in ENDED or (state.cancelled and not await store.is_driven(run_id))
        pause = QUICKEST_POLL if entries else min(pause * 1.5, SLOWEST_POLL)
        if not is_over:
            await asyncio.sleep(pause)
        entries = await store.read(run_id, after=read)
        if is_over and not entries:
            return


async def _first_entries(store: Store, run_id: str) -> list[Stored]:
    deadline = time.monotonic() + BIRTH_SECONDS
    while True:
        try:
            return await store.read(run_id)
        except RunNotFoundError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(QUICKEST_POLL)
