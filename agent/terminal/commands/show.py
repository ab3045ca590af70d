"""The `show` command."""

from argparse import Namespace

from agent.engine import events as ev
from agent.engine.state import fold
from agent.errors import InputError, nearest
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.origin import strategy_of
from agent.run.details import with_strategy
from agent.terminal.app import App
from agent.terminal.commands.runs import when
from agent.terminal.progress import step_time
from agent.terminal.screen import mark, status_word, styled
from agent.terminal.summary import show_result
from agent.tracer.text import one_line

MOST_STEPS = 200


async def show(app: App, arguments: Namespace) -> int:
    run_id = await app.find(arguments.run)
    driven = await (await app.session.store()).is_driven(run_id)
    events = await app.events(run_id)
    if arguments.at is not None:
        events, driven = _until(events, arguments.at), True
    state = fold(events)
    instance = WorkflowInstance(state, driven=driven)
    app.screen.hang("", (one_line(state.created.task or state.created.name, 400), "bold"))
    model = state.model and with_strategy(state.model, strategy_of(state))
    facts = [when(state.created.ts), model, f"as it stood after '{arguments.at}'" if arguments.at else ""]
    app.screen.hang("", (" · ".join(filter(None, facts)), "dim"))
    steps = list(instance.view.steps.items())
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
    show_result(app, instance)
    if arguments.at is None:  # or else a later step may have removed a file
        for notice in instance.gone:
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
