"""The `plan` command."""

from argparse import Namespace

from agent.engine import scheduler
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.orchestrator.cards import planned_steps
from agent.run.details import RunKind
from agent.run.questions import ChangePlan, PlanApproval, topic_of
from agent.terminal.app import App
from agent.terminal.plan_tree import show_tree
from agent.tracer.text import one_line


async def plan(app: App, arguments: Namespace) -> None:
    state, screen = await app.state(arguments.run), app.screen
    statuses = scheduler.statuses(state)
    specs = [step.spec for step in _planned(state)]
    topics = [topic_of(question) for question in state.open_questions.values()]
    proposed = [spec for topic in topics if isinstance(topic, PlanApproval) for spec in topic.steps]
    listed = [step.stored_spec | {"status": statuses[step.id]} for step in _planned(state)]
    screen.data(listed + [spec.stored() for spec in proposed])

    screen.hang("", (one_line(state.created.task or state.created.name, 400), "bold"))
    show_tree(screen, planned_steps(specs, definitions={}), statuses)
    if proposed:
        screen.heading("Waiting for approval")
        show_tree(screen, planned_steps(proposed, definitions={}))
    elif edits := [edit for topic in topics if isinstance(topic, ChangePlan) for edit in topic.edits]:
        screen.heading("Waiting for approval")
        for number, edit in enumerate(edits, start=1):
            screen.hang(f"  {number}. ", edit)
    elif not specs:
        screen.say("The run has no plan yet.")


def _planned(state: RunState) -> list[StepState]:
    steps = state.steps.values()
    if state.created.kind == RunKind.CODE:  # its plan is the steps that Context gave out
        return [step for step in steps if step.parent]
    return [step for step in steps if step.origin != "system" and step.status != "superseded" and not step.parent]
