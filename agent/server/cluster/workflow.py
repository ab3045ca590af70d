"""All that Temporal knows of a run: its id, and whether it has been woken since a worker last took it."""

import os
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from agent.errors import InputError

QUEUE = "journeyman"
DRIVE = "drive"
WAKE = "wake"
HEARTBEAT_VARIABLE = "JOURNEYMAN_HEARTBEAT_TIMEOUT"
RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=15))
LONGEST_TURN = timedelta(days=365)  # Temporal wants a bound; the run's own time limit is the real one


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
            await workflow.execute_activity(
                DRIVE,
                run_id,
                start_to_close_timeout=LONGEST_TURN,
                heartbeat_timeout=heartbeat_timeout(),  # a replay does not compare this, so workers may differ
                retry_policy=RETRIES,
            )
