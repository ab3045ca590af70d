"""Drives one stored run for the service, in a server or in a worker."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent.coding.start import work_folder
from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.driver import Driver, Hooks
from agent.engine.effects import StepContext
from agent.engine.journal import Journal
from agent.engine.limits import Limits
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, UnavailableError
from agent.orchestrator.runner import Runner
from agent.server import uploads
from agent.server.terms import Terms
from agent.wiring.session import Session

ENDED = ("completed", "failed", "cancelled")
READING_OPTIONS = ("date_order", "decimal", "encoding")  # one value for the whole process

log = logging.getLogger(__name__)


async def drive(session: Session, run_id: str, scratch: Path | None = None) -> str:
    """Until the run ends or waits; returns its status. With nothing to do, it writes nothing.

    Raises RunBusyError if another process drives the run, and StoreError if the store fails. Cancelling interrupts.
    With `scratch`, an empty folder, the run works there, on its files as the store has them.
    """
    store = await session.store()
    state = await runs.load_state(store, run_id)
    if (status := scheduler.run_status(state, driven=False)) != "interrupted":
        if status == "cancelled":  # nothing will use a coding run's working copy again
            await in_thread(shutil.rmtree, work_folder(session.places.storage, run_id), ignore_errors=True)
        return status
    try:
        runner = await _runner(session, state)
        runner.scratch = scratch
        instance, _ = await runner.resume(run_id, retry_failed=False)
        status = instance.status
    except InputError as error:
        status = await _fail(store, run_id, str(error))
    except (JourneymanError, OSError):  # these pass, or another worker does not have them
        raise
    except Exception as error:
        log.exception("Driving run %s failed", run_id)
        status = await _fail(store, run_id, f"A bug in Journeyman ({type(error).__name__}). The server's log has more.")
    uploads.drop_old_copies(session.places)
    return status


async def _runner(session: Session, state: RunState) -> Runner:
    """Saved permissions play no part: they were given to the user's own runs, and a client steers this one."""
    settings, terms, options = session.settings, Terms.of_run(state), state.created.details.get("options", {})
    for name in READING_OPTIONS:
        if name in options and options[name] != getattr(settings, name):
            raise InputError(
                f"The run began with another --{name.replace('_', '-')} than this process has, so it would read its "
                f"data differently. To go on: journeyman resume {state.run_id}"
            )
    model = state.model or (terms and terms.model) or session.model
    benches = await session.benches()
    benches = replace(
        benches,
        memory=None if options.get("no_memory") else benches.memory,
        web_search=bool(options.get("web_search")),
    )
    runner = await session.runner([], None, resuming=True)
    runner = replace(runner, bench_for=benches, model=model, limits=Limits(), default_limits=Limits())
    runner.hooks = Hooks([*session.watchers, *session.recorders])
    if terms:  # any other run keeps its limits, and its questions stay open for the terminal
        runner.hooks = replace(runner.hooks, policy=partial(terms.decide, model))
        runner.default_limits = Limits(**terms.limits_on(model))  # type: ignore[arg-type]
    return runner


async def _fail(store: Store, run_id: str, why: str) -> str:
    """Record why the run cannot go on here, so that it does not look stuck. `resume` retries these steps."""

    async def refuse(context: StepContext) -> None:
        raise UnavailableError(why)

    journal = await Journal.acquire(store, run_id)
    try:
        state = journal.state
        if scheduler.run_status(state, driven=False) == "interrupted":
            plan = [] if state.steps else [ev.StepsAdded(steps=[{"id": "plan", "type": "plan"}], origin="system")]
            handlers = dict.fromkeys(["plan", *(step.type for step in state.steps.values())], refuse)
            await Driver(journal, handlers, Hooks()).drive(None, {}, plan)
        return scheduler.run_status(state, driven=False)
    finally:
        await journal.release()
