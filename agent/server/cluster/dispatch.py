"""A server's side of a cluster: it tells Temporal which runs need a worker."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from agent.engine import runs, scheduler
from agent.engine.state import RunState
from agent.errors import InputError, JourneymanError, StoreError, UnavailableError
from agent.server.belonging import hold_for_everyone, waits_for
from agent.server.cluster.connection import cause_of, connect, require_shared
from agent.server.cluster.workflow import OFFER, QUEUE, WAKE, RunWorkflow, workflow_id
from agent.server.driving import TurnTaker
from agent.server.run_policy import is_the_services
from agent.server.tries import GIVEN_UP, MOST_TRIES

log = logging.getLogger(__name__)
SWEEP_SECONDS = 5.0
REPLY_SECONDS = 3.0


class TemporalDispatcher:
    """The store is the truth about what is left to do, so a wake that gets lost delays a run and cannot strand it."""

    def __init__(
        self, address: str, turn_taker: TurnTaker, on_notice: Callable[[str], None] = lambda notice: None
    ) -> None:
        self._address, self._store, self._on_notice = address, require_shared(turn_taker.store), on_notice
        self._turn_taker = turn_taker
        self._unclaimed: set[str] = set()  # on offer at the last sweep, with no worker that may drive them
        self._owed: set[str] = set()  # wakes that Temporal has not acknowledged
        self._idle: dict[str, int] = {}  # the lengths of the runs that had not settled at the last sweep
        self._passed_over: dict[str, int] = {}  # likewise, of those that need no worker until they grow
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
        return await self._why_left(state) or (waits_for(state) if state.run_id in self._unclaimed else None)

    async def _why_left(self, state: RunState) -> str | None:
        """Why no worker would drive the run, whatever its settings."""
        if hold := hold_for_everyone(state):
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
                await self._client.start_workflow(
                    RunWorkflow.run,
                    run_id,
                    id=workflow_id(run_id),
                    task_queue=QUEUE,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    start_signal=signal,
                )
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
            await asyncio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        """A run must stand still for two sweeps, so that `journeyman resume` has time to follow its own answer."""
        while self._owed:
            await self._signal(next(iter(self._owed)))
        unsettled = await self._store.unsettled()
        still, self._idle = self._idle.items() & unsettled.items(), unsettled
        self._passed_over = dict(self._passed_over.items() & still)
        self._unclaimed &= {run_id for run_id, _ in still}
        for run_id, length in still - self._passed_over.items():
            with suppress(InputError):  # deleted meanwhile
                if not await self._see_to(run_id):
                    self._passed_over[run_id] = length

    async def _see_to(self, run_id: str) -> bool:
        """Returns whether to look at the run again while its journal stays as it is."""
        if await self._store.is_driven(run_id):
            return True
        try:
            state = await runs.load_state(self._store, run_id)
        except StoreError:
            if (why := await self._turn_taker.unreadable(run_id)) is None:
                return True
            self._turn_taker.say_once(run_id, why)
            return False
        if scheduler.run_status(state, driven=False) != "interrupted" or not is_the_services(state):
            return False
        if why := await self._why_left(state):
            self._turn_taker.say_once(run_id, why)
            return False
        if await self._is_on_offer(run_id):
            self._unclaimed.add(run_id)
            self._turn_taker.say_once(run_id, waits_for(state))
        else:
            self._unclaimed.discard(run_id)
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
