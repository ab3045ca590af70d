"""Going on with a run that was stopped at a limit. The no stays in its record, and a later yes overrules it."""

from dataclasses import replace

from agent.engine import events as ev
from agent.engine.limits import FLAGS
from agent.engine.state import RunState
from agent.engine.step_state import Question
from agent.run.questions import HigherLimit, topic_of
from agent.server.run_policy import RunPolicy


def declined(state: RunState) -> list[HigherLimit]:
    """The limits at which the run's steps were stopped."""
    return [limit for _, limit in _declined_questions(state)]


def possible(state: RunState, policy: RunPolicy, model: str) -> list[HigherLimit]:
    """Each with the value that it would be raised to. None at all, unless that would get the run further."""
    is_stopped_otherwise = any(step.status == "rejected" and not step.declined_limit for step in state.steps.values())
    if state.stopped != "failed" or state.cancelled or is_stopped_otherwise:
        return []
    raises = [replace(one, proposed=min(one.proposed, policy.ceiling(one.limit, model))) for one in declined(state)]
    return raises if all(one.proposed > one.value for one in raises) else []


def events(state: RunState, policy: RunPolicy, model: str) -> list[ev.Event]:
    raised = {limit.limit: limit.proposed for limit in possible(state, policy, model)}
    if not raised:
        return []
    added: list[ev.Event] = []
    for old, limit in _declined_questions(state):
        name = f"{FLAGS[limit.limit].lstrip('-')}:again:{len(state.questions)}"
        added += [
            ev.QuestionAsked(id=name, step=old.step, kind=old.kind, text=old.text, choices=old.choices, data=old.data),
            ev.QuestionAnswered(id=name, choice="approve", text=str(raised[limit.limit]), by=ev.CLIENT),
        ]
    stopped = (step for step in state.steps.values() if step.status == "rejected")
    return [*added, *(ev.StepRetried(step=step.id, why="The limit was raised.") for step in stopped)]


def _declined_questions(state: RunState) -> list[tuple[Question, HigherLimit]]:
    """The last about each such limit."""
    names = {step.declined_limit for step in state.steps.values() if step.status == "rejected"}
    last = {}
    for question in state.questions.values():
        if isinstance(topic := topic_of(question), HigherLimit) and topic.limit in names:
            last[topic.limit] = question, topic
    return list(last.values())
