"""A run that waits at one question, with no driver."""

from agent.engine import events as ev
from agent.engine.state import RunState, fold
from agent.orchestrator.cards import card_of
from agent.run.card import Card
from agent.run.questions import Ask


def waiting_at(ask: Ask, step: str = "work") -> RunState:
    return fold(
        [
            ev.RunCreated(run_id="r1", name="Work", kind="workflow", format=2, folder="/runs/r1"),
            ev.StepsAdded(steps=[{"id": step, "type": "approval"}]),
            ev.StepStarted(step=step),
            ev.QuestionAsked(id="q", step=step, kind=ask.kind, text=ask.text, choices=[*ask.choices], data=ask.data),
            ev.StepWaited(step=step, question="q"),
        ]
    )


def card_for(ask: Ask, step: str = "work") -> Card:
    state = waiting_at(ask, step)
    return card_of(state.questions["q"], state)
