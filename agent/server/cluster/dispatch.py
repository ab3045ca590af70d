"""A server's side of a cluster: it tells Temporal which runs need a worker."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from agent.engine import runs, scheduler
from agent.engine.storage import Store
from agent.errors import InputError, JourneymanError, StoreError, UnavailableError
from agent.server.cluster.connection import cause_of, connect, require_shared
from agent.server.cluster.workflow import QUEUE, WAKE, RunWorkflow, workflow_id
from agent.server.terms import is_the_services

log = logging.getLogger(__name__)
SWEEP_SECONDS = 5.0
REPLY_SECONDS = 3.0


class TemporalDispatcher:
    """The store is the truth about what is left to do, so a wake that gets lost delays a run and cannot strand it."""

    def __init__(self, address: str, store: Store, on_notice: Callable[[str], None] = lambda notice: None) -> None:
        self._address, self._store, self._on_notice = address, require_shared(store), on_notice
        self._owed: set[str] = set()  # wakes that Temporal has not acknowledged
        self._idle: dict[str, int] = {}  # the lengths of the runs that had not settled at the last sweep
        self._passed_over: dict[str, int] = {}  # likewise, of those that need no worker until they grow
        self._is_troubled = False
        self._sweeper: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._client = await connect(self._address)
        self._sweeper = asyncio.create_task(self._keep_sweeping())

    async def wake(self, run_id: str) -> None:
        """While Temporal is away it neither fails nor keeps a request waiting: the next sweep makes up for it."""
        self._owed.add(run_id)
        if not self._is_troubled:
            try:
                await self._signal(run_id)
            except UnavailableError as error:
                self._report(error)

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
        for run_id, length in still - self._passed_over.items():
            with suppress(InputError):  # deleted meanwhile
                if await self._store.is_driven(run_id):
                    continue
                if await self._needs_a_worker(run_id):
                    await self._start(run_id, None)  # no signal, so the history of a queued run does not grow
                else:
                    self._passed_over[run_id] = length

    async def _needs_a_worker(self, run_id: str) -> bool:
        try:
            state = await runs.load_state(self._store, run_id)
        except StoreError:
            return True  # if its journal is damaged, a worker says so, and the other runs are still looked at
        return scheduler.run_status(state, driven=False) == "interrupted" and is_the_services(state)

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
