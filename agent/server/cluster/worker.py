"""A worker: it takes turns at runs as Temporal hands them out, and keeps nothing from one turn to the next."""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple
from datetime import timedelta

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError, Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, RunBusyError, StoreError, UnavailableError
from agent.models.endpoint import Endpoint
from agent.orchestrator.origin import Folder
from agent.server.belonging import Hold
from agent.server.cluster.connection import cause_of, connect, require_shared
from agent.server.cluster.schedules import Starts, StartWorkflow
from agent.server.cluster.scratch import scratch_in
from agent.server.cluster.workflow import DRIVE, OFFER, QUEUE, RunWorkflow, heartbeat_timeout
from agent.server.driving import Turn, TurnTaker
from agent.server.shared_state import open_shared_state
from agent.wiring.session import Session

log = logging.getLogger(__name__)
CONCURRENCY = 16
BEAT_SECONDS = 0.5
GRACE_SECONDS = 5.0  # for a call that must not be repeated, once the worker is told to stop
WATCH_SECONDS = 5.0
UNFIT_DELAY = timedelta(seconds=15)  # before a run that this worker cannot read or place is handed out again


async def work(session: Session, address: str, say: Callable[[str], None]) -> None:
    """Until cancelled. Then its runs are interrupted, and go to other workers at once."""
    heartbeat_timeout()  # a wrong value is reported before anything is opened
    require_shared(await session.store()).revocable = True
    client = await connect(address)
    shared = open_shared_state(session.settings.store, session.places.storage)
    try:
        await _work(session, await TurnTaker.open(session, shared), client, address, say)
    finally:
        await shared.close()


async def _work(
    session: Session, turn_taker: TurnTaker, client: Client, address: str, say: Callable[[str], None]
) -> None:
    await in_thread(session.warm_up)  # a slow import in the middle of a run would hold up the heartbeats
    concurrency = session.settings.concurrency or CONCURRENCY
    turns = _Turns(session, turn_taker, client, concurrency, say)
    session.watchers.append(turns)
    workers = [
        Worker(
            client,
            task_queue=queue,
            workflows=[RunWorkflow, StartWorkflow] if queue == QUEUE else [],
            activities=[turns.take, _accept_offer, Starts(session, client, say).begin],
            max_concurrent_activities=concurrency,
            max_cached_workflows=0,  # a cached workflow's next task would first wait for the worker that died with it
            max_heartbeat_throttle_interval=heartbeat_timeout() / 5,
            graceful_shutdown_timeout=timedelta(seconds=2 * GRACE_SECONDS),
        )
        for queue in (QUEUE, *map(queue_for, turn_taker.belonging.offered()))
    ]
    running = asyncio.gather(*(worker.run() for worker in workers))
    watching = asyncio.create_task(_watch(client, address, session.on_notice))
    say(f"Ready for up to {concurrency} runs at once, from Temporal at {address}.")
    try:
        with suppress(asyncio.CancelledError):
            await asyncio.shield(running)
    except RuntimeError as error:
        raise UnavailableError(
            f"Temporal at {address} turned this worker away: {cause_of(error.__cause__ or error)}."
        ) from None
    finally:
        watching.cancel()
    say("Stopping, and handing its runs to other workers.")
    await asyncio.wait([asyncio.create_task(worker.shutdown()) for worker in workers], timeout=3 * GRACE_SECONDS)


def queue_for(wanted: Folder | Endpoint) -> str:
    """Temporal learns neither a path nor an address from the name."""
    return f"{QUEUE}-{hashlib.sha256(json.dumps(astuple(wanted)).encode()).hexdigest()[:24]}"


@activity.defn(name=OFFER)
async def _accept_offer() -> None:
    """That this is done at all shows that a worker listens to the queue, and has room."""


async def _watch(client: Client, address: str, warn: Callable[[str], None]) -> None:
    """The SDK reconnects by itself. This only says why no runs arrive."""
    was_away = False
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        try:
            await client.service_client.check_health(timeout=timedelta(seconds=WATCH_SECONDS))
        except RPCError as error:
            if not was_away and error.status == RPCStatusCode.UNAVAILABLE:
                warn(f"Cannot reach Temporal at {address}: {cause_of(error)}. New runs wait until it is back.")
                was_away = True
        else:
            if was_away:
                warn(f"Temporal at {address} is back.")
            was_away = False


class _Turns:
    def __init__(
        self, session: Session, turn_taker: TurnTaker, client: Client, concurrency: int, say: Callable[[str], None]
    ) -> None:
        self._session, self._turn_taker, self._client, self._say = session, turn_taker, client, say
        self._store = require_shared(turn_taker.store)
        self._room = asyncio.Semaphore(concurrency)  # Temporal's own limit is for each queue
        self._states: dict[str, RunState] = {}  # by the task token of the attempt

    def on_events(self, events: Sequence[ev.Event], state: RunState) -> None:
        self._states[activity.info().task_token.hex()] = state

    def on_text(self, step: str, delta: str | None) -> None:
        """Streams carry the journal alone."""

    @activity.defn(name=DRIVE)
    async def take(self, run_id: str) -> list[str] | None:
        """Returns the queues of the workers that may drive the run, if this one may not."""
        turn = await self._attempt(run_id)
        if turn is None:
            return None
        if turn.hold is None:
            self._say(f"Run {run_id}: {turn.status}.")
            return None
        self._turn_taker.lookout.say_once(run_id, turn.hold.why)
        if turn.hold.is_for_everyone:
            return None
        if not turn.hold.wanted:
            raise _again("This worker is not fit for the run.", UNFIT_DELAY)
        return [queue_for(wanted) for wanted in turn.hold.wanted]

    async def _attempt(self, run_id: str) -> Turn | None:
        """Whatever is raised, Temporal tries again. It is told only the kind of fault, never a run's words."""
        attempt = activity.info().task_token.hex()
        turn = asyncio.create_task(self._turn(run_id))
        try:
            await self._beat_until_done(turn, attempt)
            return turn.result()
        except asyncio.CancelledError:
            if not activity.is_worker_shutdown():
                self._say(f"Run {run_id}: Temporal has given this turn up, so it was stopped.")
                raise
            self._say(f"Run {run_id}: handed over.")
            raise _again("The worker stopped.", timedelta(milliseconds=100)) from None
        except InputError as error:  # the run was deleted
            self._session.on_notice(f"{error} Unless it was deleted, this worker has another store than the servers.")
            return None
        except RunBusyError as error:
            log.info("%s", error)
            raise _again("Another process has the run.") from None
        except (JourneymanError, OSError) as error:
            self._session.on_notice(f"Run {run_id} will be tried again. {error}")
            raise _again("The worker cannot use its store or its disk.") from None
        except Exception as error:
            log.exception("Driving run %s failed", run_id)
            self._session.on_notice(f"Run {run_id} met a bug, and will be tried again. See {self._session.log_file}")
            raise _again(type(error).__name__) from None
        finally:
            self._states.pop(attempt, None)

    async def _beat_until_done(self, turn: asyncio.Task[Turn], attempt: str) -> None:
        deadline = None
        try:
            while not turn.done():
                activity.heartbeat()
                if activity.is_worker_shutdown():
                    deadline = deadline or time.monotonic() + GRACE_SECONDS
                    if time.monotonic() > deadline or not (attempt in self._states and self._states[attempt].is_acting):
                        break
                await asyncio.wait([turn], timeout=0.02 if deadline else BEAT_SECONDS)
        finally:
            turn.cancel()
            await asyncio.wait([turn])
            if not turn.cancelled():
                turn.exception()  # when Temporal has given this attempt up, nobody else looks at it

    async def _turn(self, run_id: str) -> Turn:
        if hold := await self._hold_on(run_id):  # before anything is taken from a worker that may have the run
            return Turn("interrupted", hold)
        async with self._room:
            await self._take_over(run_id)
            while True:
                async with scratch_in(self._session.places.storage / "work", run_id) as scratch:
                    turn = await self._turn_taker.turn(run_id, scratch, is_retry=activity.info().attempt > 1)
                if not turn.has_new_answer:  # one from a terminal sends no wake
                    return turn

    async def _hold_on(self, run_id: str) -> Hold | None:
        try:
            state = await runs.load_state(self._store, run_id)
        except StoreError:
            if why := await self._turn_taker.lookout.unreadable(run_id):
                return Hold(why)
            raise
        if not scheduler.needs_driver(state):
            return None
        return await self._turn_taker.belonging.hold_on(state)

    async def _take_over(self, run_id: str) -> None:
        """Temporal has one live attempt for a run. If that is this one, any worker that holds the run was given up."""
        try:  # it may not be: this worker itself may have been frozen since it was handed the attempt
            await self._client.get_async_activity_handle(task_token=activity.info().task_token).heartbeat()
        except (RPCError, AsyncActivityCancelledError) as error:
            raise RunBusyError(f"Run {run_id} is left to a later attempt: {cause_of(error)}.") from None
        if await self._store.revoke(run_id):
            self._say(f"Run {run_id}: taken over from a worker that fell silent.")


def _again(why: str, delay: timedelta | None = None) -> ApplicationError:
    return ApplicationError(why, next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN)
