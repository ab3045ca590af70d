"""All that Temporal knows of a run: its id, whether it has been woken, and the queues of the workers that may drive it.

Every worker listens to the common queue, and to one for each folder and endpoint that it has. A worker that gets a run
which is not its own names the queues that would do, and the run is offered on those until a worker answers.
"""

import asyncio
import os
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy, WorkflowIDConflictPolicy
from temporalio.exceptions import ActivityError

from agent.errors import InputError

QUEUE = "journeyman"
DRIVE = "drive"
OFFER = "offer"
WAKE = "wake"
HEARTBEAT_VARIABLE = "JOURNEYMAN_HEARTBEAT_TIMEOUT"
RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=15))
LONGEST_TURN = timedelta(days=365)  # Temporal wants a bound; the run's own time limit is the real one
LONGEST_OFFER = timedelta(hours=1)  # after which a server makes it again, if the run still needs a worker
LONGEST_PICKUP = timedelta(seconds=10)  # the workers of a queue may all be gone, while another queue has some


def workflow_id(run_id: str) -> str:
    return f"journeyman-{run_id}"


def heartbeat_timeout() -> timedelta:
    """How long a worker may be silent before it is presumed dead."""
    text = os.environ.get(HEARTBEAT_VARIABLE, "").strip() or "20"
    if not (text.isdecimal() and 3 <= int(text) <= 3600):
        raise InputError(f"{HEARTBEAT_VARIABLE} must be a whole number of seconds from 3 to 3600, not '{text}'.")
    return timedelta(seconds=int(text))


@workflow.defn(name="run", sandboxed=False)
class RunWorkflow:
    """It ends when the run ends or waits. Temporal refuses that end if a signal has crossed with it."""

    def __init__(self) -> None:
        self._is_woken = True

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        self._is_woken = True

    @workflow.run
    async def run(self, run_id: str) -> None:
        while self._is_woken:
            self._is_woken = False
            if queues := await self._turn(run_id, QUEUE):
                await self._hand_on(run_id, queues)

    async def _turn(self, run_id: str, queue: str) -> list[str] | None:
        """Returns other queues if the worker may not drive the run."""
        queues: list[str] | None = await workflow.execute_activity(
            DRIVE,
            run_id,
            task_queue=queue,
            schedule_to_start_timeout=None if queue == QUEUE else LONGEST_PICKUP,
            start_to_close_timeout=LONGEST_TURN,
            heartbeat_timeout=heartbeat_timeout(),  # a replay does not compare this, so workers may differ
            retry_policy=RETRIES,
        )
        return queues

    async def _hand_on(self, run_id: str, queues: list[str]) -> None:
        if (queue := await self._first_to_answer(queues)) is None:
            return
        try:
            await self._turn(run_id, queue)
        except ActivityError:  # nobody picked it up
            self._is_woken = True

    async def _first_to_answer(self, queues: list[str]) -> str | None:
        offers = {
            queue: workflow.start_activity(OFFER, task_queue=queue, start_to_close_timeout=LONGEST_PICKUP)
            for queue in queues
        }
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self._is_woken or any(offer.done() for offer in offers.values()), timeout=LONGEST_OFFER
            )
        answered = next((queue for queue, offer in offers.items() if offer.done()), None)
        for offer in offers.values():
            offer.cancel()
        await asyncio.gather(*offers.values(), return_exceptions=True)
        return answered


async def queue_run(client: Client, run_id: str, signal: str | None = None) -> None:
    """A run that is queued or being driven already only gets the signal."""
    await client.start_workflow(
        RunWorkflow.run,
        run_id,
        id=workflow_id(run_id),
        task_queue=QUEUE,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        start_signal=signal,
    )
