"""`run --once-per`: starts the period's run, or gives the one that it has."""

from contextlib import suppress
from datetime import date
from functools import partial

from agent.engine import runs, scheduler
from agent.engine.assignment import Assignment
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import RunExistsError
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.naming import carry_on
from agent.repeat.due import arrived_since, due
from agent.repeat.fresh_data import TableReader
from agent.repeat.schedule import Schedule
from agent.terminal import driving
from agent.terminal.app import App
from agent.terminal.assignments import load_here
from agent.terminal.summary import show_result


async def run_once(app: App, schedule: Schedule) -> int:
    today, store = date.today(), await app.session.store()  # never one in memory, which would know of no earlier start
    run_id = schedule.run_id(today)
    if run_id not in await store.run_ids():
        with suppress(RunExistsError):  # another process came first
            return await driving.start(app, await assignment_of(app, schedule, today))

    state = await runs.load_state(store, run_id)
    notices = await _notices(app, schedule, state, today)
    for notice in notices:
        app.warn_once(notice)
    busy = partial(app.warn_once, "Another process is working on it, so this one waits for the result.")
    if (resumed := await carry_on(store, run_id, partial(driving.go_on, app, retry_failed=False), busy)) is not None:
        return resumed
    state = await runs.load_state(store, run_id)
    status = scheduler.run_status(state, driven=False)
    if status in ("failed", "cancelled"):
        delete = app.command_line("delete", run_id)
        notices.append(f"A {status} run is not started again. To have the next start begin afresh: {delete}")
        app.warn_once(notices[-1])
    driving.follow(app, state)
    instance = WorkflowInstance(state, notices=[*notices, *state.details.notices])
    show_result(app, instance)
    return driving.status_of(instance)


async def assignment_of(app: App, schedule: Schedule, today: date) -> Assignment:
    session = app.session
    workflow, reader = load_here(app, schedule.workflow), TableReader(session.places.cache, session.reading)
    return await due(schedule, workflow, await session.store(), reader, session.places, today)


async def _notices(app: App, schedule: Schedule, state: RunState, today: date) -> list[str]:
    notices = [f"{schedule.period(today)} already has its run, {state.run_id}, so no other is started."]
    if late := await in_thread(arrived_since, state, schedule, app.session.places):
        delete = app.command_line("delete", state.run_id)
        notices.append(f"These came after it began, and are not in it: {late}. To begin afresh with them: {delete}")
    given = {key: value for key, value in schedule.parameters.items() if key != "period"}  # that may be respelt
    if other := [key for key, value in given.items() if state.parameters.get(key) != value]:
        rerun = app.command_line("rerun", state.run_id, "--set", f"{other[0]}=VALUE")
        notices.append(f"It keeps the {', '.join(other)} that it began with. To change that: {rerun}")
    return notices
