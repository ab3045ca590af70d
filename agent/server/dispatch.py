"""Who drives the service's runs: the protocol, and the dispatcher that does it in the server's own process."""

import logging
from collections.abc import Mapping
from typing import Protocol

from agent.engine.state import RunState
from agent.engine.storage import AT_ONCE
from agent.errors import StoreError
from agent.server.driving import ANSWERER_SECONDS, TurnTaker, is_just_answered
from agent.server.shared_state import SharedState
from agent.wiring.dispatching import Dispatching
from agent.wiring.session import Session

STOPPED = "stopped"  # in the shared state: the epoch of each run that a stopping server interrupted

log = logging.getLogger(__name__)


class Dispatcher(Protocol):
    async def start(self) -> None: ...

    async def wake(self, run_id: str) -> None:
        """See to it that something drives this stored run until it ends or waits.

        Safe at any time, any number of times. A wake that crosses with the run's stopping is never lost.
        """

    async def why_held(self, state: RunState) -> str | None:
        """What a run that needs a driver waits for, if nothing that this server knows of will drive it."""

    async def close(self) -> None: ...


class LocalDispatcher(Dispatching):
    def __init__(self, session: Session, turn_taker: TurnTaker, shared: SharedState) -> None:
        super().__init__(turn_taker.lookout, session.settings.concurrency)
        self._turn_taker, self._shared = turn_taker, shared
        session.watchers.append(self)

    async def why_held(self, state: RunState) -> str | None:
        hold = await self._turn_taker.hold_on(state)
        return hold.why if hold else None

    async def _wants(self, state: RunState) -> bool:
        """Also a run that a server interrupted when it stopped, but none that a person has paused."""
        if is_just_answered(state):
            self._lookout.again(state.run_id, ANSWERER_SECONDS / 2)
            return False
        if await self._turn_taker.is_left_to_servers(state):
            return True
        return (await self._shared.get(STOPPED) or {}).get(state.run_id) == state.epoch

    async def _turn(self, run_id: str, *, is_asked: bool) -> None:
        turn = await self._turn_taker.turn(run_id, is_retry=not is_asked)
        if turn.hold:
            self._lookout.say_once(run_id, turn.hold.why)

    async def _stopping(self, states: Mapping[str, RunState]) -> None:
        """Noted first: the journal alone cannot tell this stop from a person's Ctrl-C."""
        if not (epochs := {run_id: state.epoch for run_id, state in states.items()}):
            return
        try:
            due = await self._turn_taker.store.due(AT_ONCE)

            def add(noted: dict[str, int] | None) -> dict[str, int]:
                return {run_id: epoch for run_id, epoch in (noted or {}).items() if run_id in due} | epochs

            await self._shared.update(STOPPED, add)
        except StoreError as error:
            log.warning("The runs that are stopping will need `journeyman resume`: %s", error)
