"""Schedules on Temporal. It knows only their names: what each one starts is kept in the database."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date, timedelta

from temporalio import activity, workflow
from temporalio import client as temporal
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from agent.documents.options import ReadingOptions
from agent.engine import runs, scheduler
from agent.engine.threads import in_thread
from agent.engine.workflow_file import load_workflow
from agent.errors import InputError, JourneymanError, RunExistsError, UnavailableError
from agent.orchestrator.origin import Origin
from agent.repeat.due import NotDueError, arrived_since, due
from agent.repeat.fresh_data import TableReader
from agent.repeat.schedule import Schedule
from agent.run.details import RunOptions
from agent.run.stored import from_json
from agent.server.belonging import Belonging
from agent.server.cluster.connection import cause_of, connect, require_shared
from agent.server.cluster.workflow import QUEUE, queue_run
from agent.server.run_policy import RunPolicy
from agent.server.shared_state import open_shared_state
from agent.wiring.session import Session

log = logging.getLogger(__name__)
BEGIN = "begin"
LONGEST_BEGINNING = timedelta(minutes=10)  # to read the folder's files
TRIES = RetryPolicy(maximum_attempts=5)  # each may reach another worker. After them, the next start tries again.


@dataclass(frozen=True)
class _Kept:
    """With the settings of the command that made it, as a run has those of its server."""

    schedule: Schedule
    origin: Origin
    policy: RunPolicy
    options: RunOptions


async def put_schedule(session: Session, address: str, schedule: Schedule, hour: int) -> bool:
    """Returns whether it is new. One that exists is updated, and stays paused if it was."""
    settings, store = session.settings, require_shared(await session.store())
    client, shared = await connect(address), open_shared_state(settings.store, session.places.storage)
    try:
        origin = Belonging(session, store, (await session.services_for()).registry, shared).origin_of_new_runs()
        policy = RunPolicy.of_server(settings, [])
        kept = _Kept(schedule, replace(origin, strategy=settings.strategy), policy, RunOptions.read(settings.lasting))
        await shared.update(schedule.name, lambda _: asdict(kept))
    finally:
        await shared.close()
    name = schedule.name
    wanted = temporal.Schedule(
        temporal.ScheduleActionStartWorkflow(StartWorkflow.run, name, id=name, task_queue=QUEUE),
        temporal.ScheduleSpec(cron_expressions=[f"0 {'*' if schedule.is_hourly else hour} * * *"]),
    )
    try:
        with suppress(temporal.ScheduleAlreadyRunningError):
            await client.create_schedule(name, wanted)
            return True
        await client.get_schedule_handle(name).update(
            lambda found: temporal.ScheduleUpdate(replace(wanted, state=found.description.schedule.state))
        )
    except RPCError as error:
        raise UnavailableError(
            f"Temporal at {address} did not take the schedule: {cause_of(error)}. Check it, and try again."
        ) from None
    return False


@workflow.defn(name="scheduled start", sandboxed=False)
class StartWorkflow:
    @workflow.run
    async def run(self, name: str) -> str | None:
        """The id of the period's run, or None if its files are not there yet."""
        run_id: str | None = await workflow.execute_activity(
            BEGIN, name, start_to_close_timeout=LONGEST_BEGINNING, retry_policy=TRIES
        )
        return run_id


class Starts:
    """A worker's part: it stores the period's run if there is none, and queues it like any other."""

    def __init__(self, session: Session, client: temporal.Client, say: Callable[[str], None]) -> None:
        self._session, self._client, self._say = session, client, say

    @activity.defn(name=BEGIN)
    async def begin(self, name: str) -> str | None:
        """Temporal is told only that there was a fault, never a path or a run's words."""
        try:
            return await self._begin(name)
        except NotDueError as error:
            self._say(f"Schedule {name}: {error}")
            return None
        except (JourneymanError, OSError) as error:
            self._session.on_notice(f"Schedule {name} could not start its run. {error}")
        except Exception:
            log.exception("Starting schedule %s failed", name)
            self._session.on_notice(f"Schedule {name} met a bug. See {self._session.log_file}")
        raise ApplicationError("The run could not be started. The worker's output says why.") from None

    async def _begin(self, name: str) -> str:
        kept, today, store = await self._kept(name), date.today(), await self._session.store()
        if (run_id := kept.schedule.run_id(today)) not in await store.run_ids():
            with suppress(RunExistsError):
                await self._create(kept, today)
        state = await runs.load_state(store, run_id)
        standing = scheduler.run_status(state, is_driven := await store.is_driven(run_id))
        if scheduler.needs_driver(state) and not is_driven:
            standing = "queued"
            await queue_run(self._client, run_id)
        self._say(f"Schedule {name}: the run of {kept.schedule.period(today)} is {run_id} ({standing}).")
        if late := await in_thread(arrived_since, state, kept.schedule, self._session.places):
            self._say(f"Schedule {name}: these came after it began, and are not in it: {late}.")
        return run_id

    async def _kept(self, name: str) -> _Kept:
        shared = open_shared_state(self._session.settings.store, self._session.places.storage)
        try:
            kept: _Kept | None = from_json(_Kept, await shared.get(name))
        finally:
            await shared.close()
        if kept is None:
            raise InputError("This worker's database does not have it. Make it again, with the workers' --store.")
        return kept

    async def _create(self, kept: _Kept, today: date) -> None:
        session, schedule = self._session, kept.schedule
        runner = await session.runner([], None, resuming=True)  # so never with a store in memory
        runner.workspace, runner.options, runner.strategy = schedule.workspace, kept.options, kept.origin.strategy
        runner.model = kept.origin.model or runner.model
        reader = TableReader(session.places.cache, ReadingOptions.of(kept.options))
        work = await due(schedule, load_workflow(schedule.workflow), runner.store, reader, session.places, today)
        await runner.create(replace(work, details=work.details | kept.policy.stored_with(work.run_id)), kept.origin)
