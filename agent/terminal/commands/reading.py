"""Commands that show runs as they stand."""

import time
from argparse import Namespace
from dataclasses import asdict

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.state import fold
from agent.errors import InputError, nearest
from agent.orchestrator.instance import WorkflowInstance
from agent.terminal.app import App
from agent.terminal.progress import step_time
from agent.terminal.screen import ACCENT, mark, status_word, styled
from agent.terminal.summary import show_result
from agent.tracer.text import one_line

MOST_RUNS = 20
MOST_STEPS = 200


def when(ts: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(ts)) if ts else ""


async def list_runs(app: App, arguments: Namespace) -> None:
    store = await app.session.store()
    is_whole = arguments.all or app.screen.as_json or not app.screen.interactive
    shown = await runs.list_runs(store, None if is_whole else MOST_RUNS)
    if app.screen.as_json:
        return app.screen.data([asdict(entry) for entry in shown])
    app.screen.table(
        (
            (entry.run_id, ACCENT),
            status_word(entry.status),
            (when(entry.created), "dim"),
            styled(one_line(entry.name), (f" [{entry.workspace}]" if entry.workspace else "", "dim")),
        )
        for entry in shown
    )
    if not shown:
        app.screen.say("There are no runs yet.")
    elif not is_whole and (older := len(await store.run_ids()) - MOST_RUNS) > 0:
        app.screen.say((f"{older:,} older: {app.command_line('runs', '--all')}", "dim"))


async def show(app: App, arguments: Namespace) -> int:
    run_id = await app.find(arguments.run)
    driven = await (await app.session.store()).is_driven(run_id)
    events = await app.events(run_id)
    if arguments.at is not None:
        events, driven = _until(events, arguments.at), True
    state = fold(events)
    instance = WorkflowInstance(state, driven=driven)
    app.screen.hang("", (one_line(state.created.task or state.created.name, 400), "bold"))
    facts = [when(state.created.ts), state.model, f"as it stood after '{arguments.at}'" if arguments.at else ""]
    app.screen.hang("", (" · ".join(filter(None, facts)), "dim"))
    steps = list(instance.steps.items())
    app.screen.table(
        (
            styled(mark(step.status), f" {name}"),
            status_word("reused" if step.reused else step.status),
            (step_time(state.steps[name]), "dim"),
            (one_line("" if step.output is None else step.output, max(app.screen.console.width - 48, 40)), "dim"),
        )
        for name, step in steps[:MOST_STEPS]
    )
    if len(steps) > MOST_STEPS:
        app.screen.say((f"and {len(steps) - MOST_STEPS:,} more steps, which --json lists", "dim"))
    show_result(app, instance, state)
    for notice in instance.gone if arguments.at is None else ():  # a later step may have removed a file
        app.screen.warn(notice)
    return 0


def _until(events: list[ev.Event], step: str) -> list[ev.Event]:
    ends = (ev.StepCompleted, ev.StepReused, ev.StepEnded)
    ended = {event.step: index for index, event in enumerate(events) if isinstance(event, ends)}
    if step in ended:
        return events[: ended[step] + 1]
    steps = fold(events).steps
    if step in steps:
        raise InputError(f"Step '{step}' has not ended. Leave out --at to see the run as it stands.")
    raise InputError(f"The run has no step '{step}'.{nearest(step, steps)}")


async def plan(app: App, arguments: Namespace) -> None:
    from agent.terminal.plan_tree import show_tree

    state = await app.state(arguments.run)
    statuses = scheduler.statuses(state)
    own = (s for s in state.steps.values() if s.origin != "system" and s.status != "superseded" and not s.parent)
    specs = [step.stored_spec for step in own]
    if state.created.kind == "code":  # its plan is the steps that Context gave out
        specs = [step.stored_spec for step in state.steps.values() if step.parent]
    proposed = [spec for q in state.open_questions.values() for spec in q.data.get("workflow", {}).get("steps", ())]
    app.screen.data([spec | {"status": statuses[spec["id"]]} for spec in specs] + proposed)
    app.screen.hang("", (one_line(state.created.task or state.created.name, 400), "bold"))
    show_tree(app.screen, specs, statuses)
    if proposed:
        app.screen.heading("Waiting for approval")
        show_tree(app.screen, proposed)
    elif not specs:
        app.screen.say("The run has no plan yet.")


async def outputs(app: App, arguments: Namespace) -> None:
    instance = WorkflowInstance(await app.state(arguments.run))
    app.screen.data(instance.outputs)
    for path in instance.outputs:
        app.screen.say((path, ACCENT))
    for notice in instance.gone if instance.outputs else ["The run has written no files."]:
        app.screen.warn(notice)
