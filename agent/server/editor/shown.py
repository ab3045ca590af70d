"""A run as an editor shows it."""

from collections.abc import Sequence
from dataclasses import replace

from agent.engine.events import Event
from agent.run.card import Card, ChangeBody, TextBody
from agent.run.questions import ChangePlan, topic_of
from agent.run.stored import Json, to_json
from agent.run.view import RunView
from agent.server import raising
from agent.server.editor.prose import nodes_of
from agent.server.editor.steps import step_lines
from agent.server.editor.wording import amount, not_allowed, standing, without_flags
from agent.server.listing import is_rejected
from agent.server.run_policy import RunPolicy
from agent.server.views import View
from agent.tracer.text import one_line

VERDICTS = {"applied": "Applied", "undone": "Undone"}
CHANGE_TITLES = {"applied": "What was applied", "undone": "What was undone", "rejected": "What was rejected"}
KEPT = "Finished work is kept."


def shown_run(view: View, events: Sequence[Event], policy: RunPolicy, model: str) -> Json:
    """Blocking."""
    run, state = view.run, view.state
    failure, earlier = _failure(view), state.details.follows
    has_outside_cause = any(step.unavailable and step.error for step in state.steps.values())
    return {
        "id": run.run_id,
        "task": run.task or run.name,
        "follows": {"id": earlier.run_id, "task": one_line(earlier.request, 200)} if earlier else None,
        "requests": _requests(view),
        "status": _status(view),
        "is_working": run.status == "running",
        "has_ended": run.has_ended,
        "steps": to_json(step_lines(state, events, has_ended=run.has_ended)),
        "card": _card(view, run.cards[0], policy, model) if run.cards else None,
        "change": _last_change(run),
        "answer": nodes_of(*_answer(view), run.places),
        "places": to_json(run.places),
        "failure": failure,
        "notices": [notice for notice in _notices(view) if notice not in failure],
        "points_to_settings": bool(view.refused) or has_outside_cause,
        "again": _again(view, policy, model),
        # After an approval it is too late to promise that nothing is applied.
        "may_cancel": not run.has_ended and run.review not in ("approved", *VERDICTS),
        "undo": _undo(view),
    }


def _requests(view: View) -> list[str]:
    """What the person has asked to have changed since the task, in order."""
    answers = (question.answer for question in view.state.questions.values())
    return [answer.text for answer in answers if answer and answer.choice == "revise" and answer.text]


def _status(view: View) -> str:
    run = view.run
    if run.status == "completed" and run.review in VERDICTS:
        return VERDICTS[run.review]
    if run.status == "completed" and run.answer_format == "markdown":
        return "Answered"
    if run.status == "failed" and raising.declined(view.state):
        return "Stopped at a limit"
    return standing(run.status, is_rejected=is_rejected(view.state))


def _card(view: View, card: Card, policy: RunPolicy, model: str) -> Json:
    question, refusal = view.state.questions[card.id], ""
    if policy.refusal(question, model):
        card = card.without(*(choice.name for choice in card.choices if choice.name != "reject"))
        refusal = f"{not_allowed(question)} A terminal can still answer it."
    if card.kind == "limit" and isinstance(card.body, TextBody):
        card = replace(card, text=without_flags(card.text), body=replace(card.body, text=without_flags(card.body.text)))
    drawn: Json = to_json(card)
    if isinstance(topic := topic_of(question), ChangePlan):  # as lists, since its text is laid out for a terminal
        drawn["body"] = {"type": "edits", "edits": topic.edits, "assumptions": topic.assumptions}
    return drawn | {"text_label": card.text_label, "refusal": refusal}


def _last_change(run: RunView) -> Json | None:
    """It stays in view when its review has been answered."""
    if run.change is None or any(isinstance(card.body, ChangeBody) for card in run.cards[:1]):
        return None
    title = CHANGE_TITLES.get(run.review, "The change, as last reviewed")
    return {"title": title, "body": to_json(run.change), "is_settled": run.review in CHANGE_TITLES}


def _answer(view: View) -> tuple[str, bool]:
    """Its text, and whether that is Markdown."""
    run = view.run
    if is_rejected(view.state):
        reason = f" Your reason: {run.rejection}" if run.rejection else ""
        return f"Your files were not changed.{reason}", False
    if run.was_refused:
        return "", False  # it is shown as a failure
    return run.answer, run.answer_format == "markdown"


def _failure(view: View) -> str:
    if view.run.was_refused:
        return view.run.answer
    if view.status != "failed" or is_rejected(view.state):
        return ""
    limits = raising.declined(view.state)
    causes = [f"It stopped at its limit of {amount(limit.limit, limit.value)}." for limit in limits]
    for step in view.state.steps.values():
        if step.status in ("failed", "rejected") and step.error and not step.declined_limit:
            causes.append(without_flags(step.error))
    return "\n".join(dict.fromkeys(causes))


def _notices(view: View) -> list[str]:
    plain = {question.answer.text: not_allowed(question) for question in view.refused if question.answer}
    return list(dict.fromkeys(plain.get(notice) or without_flags(notice) for notice in view.run.notices))


def _again(view: View, policy: RunPolicy, model: str) -> Json | None:
    if view.run.may_resume:
        return {"label": "Try again" if view.status == "failed" else "Continue", "hint": KEPT, "raises_limit": False}
    if raises := raising.possible(view.state, policy, model):
        higher = " and ".join(amount(limit.limit, limit.proposed) for limit in raises)
        return {"label": "Try again", "hint": f"This raises the limit to {higher}. {KEPT}", "raises_limit": True}
    return None


def _undo(view: View) -> str:
    """What an undo would do, if one is possible."""
    run = view.run
    if not (run.may_undo and run.has_ended) or view.state.cancelled:
        return ""
    kept = "An undo keeps the edits that you have made since."
    return f"{kept} It adds a commit that reverts {run.commit[:7]}." if run.commit else kept
