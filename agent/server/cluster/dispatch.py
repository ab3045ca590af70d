"""A server's side of a cluster: it tells Temporal which runs need a worker."""

import asyncio
import logging
from collections.abc import Callable
from datetime import timedelta

from temporalio.service import RPCError

from agent.engine import events as ev
from agent.engine import scheduler
from agent.engine.lookout import LEFT_SECONDS, POLL_SECONDS
from agent.engine.state import RunState
from agent.errors import JourneymanError, UnavailableError
from agent.server.belonging import waits_for
from agent.server.cluster.connection import cause_of, connect, require_shared
from agent.server.cluster.workflow import OFFER, WAKE, queue_run, workflow_id
from agent.server.driving import TurnTaker, is_just_answered
from agent.server.run_policy import is_the_services
from agent.server.tries import GIVEN_UP, MOST_TRIES

log = logging.getLogger(__name__)
SWEEP_SECONDS = 5.0  # between two looks at a run that no worker has taken
REPLY_SECONDS = 3.0


class TemporalDispatcher:
    """The store is the truth about what is left to do, so a wake that gets lost delays a run and cannot strand it."""

    def __init__(
        self, address: str, turn_taker: TurnTaker, on_notice: Callable[[str], None] = lambda notice: None
    ) -> None:
        require_shared(turn_taker.store)
        self._address, self._on_notice = address, on_notice
        self._turn_taker, self._lookout = turn_taker, turn_taker.lookout
        self._unclaimed: dict[str, int] = {}  # the lengths of the runs on offer, with no worker that may drive them
        self._owed: set[str] = set()  # wakes that Temporal has not acknowledged
        self._is_troubled = False
        self._sweeper: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._client = await connect(self._address)
        await self._turn_taker.belonging.announce()
        self._sweeper = asyncio.create_task(self._keep_sweeping())

    async def wake(self, run_id: str) -> None:
        """While Temporal is away it neither fails nor keeps a request waiting: the next sweep makes up for it."""
        self._owed.add(run_id)
        if not self._is_troubled:
            try:
                await self._signal(run_id)
            except UnavailableError as error:
                self._report(error)

    async def why_held(self, state: RunState) -> str | None:
        is_unclaimed = self._unclaimed.get(state.run_id) == state.length
        return await self._why_left(state) or (waits_for(state) if is_unclaimed else None)

    async def _why_left(self, state: RunState) -> str | None:
        """Why no worker would drive the run, whatever its settings."""
        if hold := self._turn_taker.belonging.hold_for_everyone(state):
            return hold.why
        return GIVEN_UP if await self._turn_taker.tries.used(state) >= MOST_TRIES else None

    async def _signal(self, run_id: str) -> None:
        self._owed.discard(run_id)
        try:
            await self._start(run_id, WAKE)
        except BaseException:
            self._owed.add(run_id)
            raise

    async def _start(self, run_id: str, signal: str | None) -> None:
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                await queue_run(self._client, run_id, signal)
        except (RPCError, TimeoutError) as error:
            raise UnavailableError(
                f"Cannot reach Temporal at {self._address}: {cause_of(error)}. Runs and answers are stored, and go on "
                "once it is back."
            ) from None

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                await self._sweep()
                self._report(None)
            except JourneymanError as error:
                self._report(error)
            except Exception:
                log.exception("Looking for stranded runs failed")
            await asyncio.sleep(SWEEP_SECONDS if self._is_troubled else POLL_SECONDS)

    async def _sweep(self) -> None:
        while self._owed:
            await self._signal(next(iter(self._owed)))
        async for state in self._lookout.found():
            self._lookout.again(state.run_id, SWEEP_SECONDS)
            if not await self._see_to(state):
                self._lookout.again(state.run_id, LEFT_SECONDS)

    async def _see_to(self, state: RunState) -> bool:
        """Returns whether to look at the run again while its journal stays as it is."""
        run_id, now = state.run_id, ev.now()
        is_on_its_way = abs(now - state.updated) < SWEEP_SECONDS and not scheduler.is_due(state, now)
        if is_on_its_way or is_just_answered(state):
            return True
        if not (is_the_services(state) or await self._turn_taker.is_left_to_servers(state)):
            return False
        if why := await self._why_left(state):
            self._lookout.say_once(run_id, why)
            return False
        if await self._is_on_offer(run_id):
            self._unclaimed[run_id] = state.length
            self._lookout.say_once(run_id, waits_for(state))
        else:
            self._unclaimed.pop(run_id, None)
            await self._start(run_id, None)  # no signal, so the history of a queued run does not grow
        return True

    async def _is_on_offer(self, run_id: str) -> bool:
        handle = self._client.get_workflow_handle(workflow_id(run_id))
        try:
            described = await handle.describe(rpc_timeout=timedelta(seconds=REPLY_SECONDS))
        except RPCError:  # it has no workflow, or Temporal is away, which starting one reports
            return False
        return any(pending.activity_type.name == OFFER for pending in described.raw_description.pending_activities)

    def _report(self, trouble: JourneymanError | None) -> None:
        if bool(trouble) != self._is_troubled:
            notice = str(trouble or "Runs are being handed to workers again.")
            log.warning("%s", notice)
            self._on_notice(notice)
        self._is_troubled = bool(trouble)

    async def close(self) -> None:
        """The runs belong to the workers, and go on."""
        if self._sweeper:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])
