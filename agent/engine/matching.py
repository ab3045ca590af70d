"""Whether what a step's record holds is the very call, question or addition that the step makes now.

A recorded result or answer is given back only for a match. `stored` gives a value as the journal would hold it, so
that a key which the journal took out is no difference.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from agent.engine import events as ev
from agent.engine.step_state import Question, Slot
from agent.run.questions import Ask

ABOUT_A_CALL = ("permission", "unknown_outcome")  # questions of these kinds never stand alone

Stored = Callable[[Any], Any]


def is_call(slot: Slot, intent: ev.EffectStarted, arguments: Sequence[str] | None, stored: Stored) -> bool:
    if slot.effect is None or slot.effect.intent.kind != intent.kind:
        return False
    recorded = slot.effect.intent
    # A resume may bring another model, which carries on from the first one's replies.
    if recorded.name != intent.name and intent.kind != "model":
        return False
    old, new = recorded.request, intent.request
    if arguments is not None:
        old, new = ([request.get(key) for key in arguments] for request in (old, new))
    return _as_json(old, stored) == _as_json(new, stored)


def awaits_call(slot: Slot, questions: Callable[[int], list[Ask]], stored: Stored) -> bool:
    """Whether it was left by a call that failed, or holds only questions about a call that was not made yet."""
    if slot.record is not None:
        return False
    if all(question.call or question.kind in ABOUT_A_CALL for question in slot.questions.values()):
        return True
    return any(is_question(slot, ask, stored) for ask in questions(slot.pos))  # format 1 did not mark them


def hash_of(intent: ev.EffectStarted, stored: Stored) -> str:
    """What a question records of the call that it is about."""
    return hashlib.sha256(_as_json([intent.name, intent.request], stored).encode()).hexdigest()[:32]


def _as_json(value: Any, stored: Stored) -> str:
    """What is compared. For `==`, True is 1."""
    return json.dumps(stored(value), sort_keys=True)


def is_question(slot: Slot, ask: Ask, stored: Stored) -> bool:
    question = slot.questions.get(ask.kind)
    return slot.record is None and question is not None and has_subject(question, ask, None, stored)


def is_answered(slot: Slot, ask: Ask, call: str | None, stored: Stored) -> bool:
    question = slot.questions.get(ask.kind)
    return question is not None and question.answer is not None and has_subject(question, ask, call, stored)


def has_subject(question: Question, ask: Ask, call: str | None, stored: Stored) -> bool:
    if question.call not in (None, call):
        return False
    if question.answer and question.answer.choice not in ask.choices:
        return False
    if not ask.subject:
        return bool(stored(question.text) == stored(ask.text))
    return all(stored(question.data.get(key)) == stored(ask.data[key]) for key in ask.subject)


def adds_alike(slot: Slot, added: ev.StepsAdded) -> bool:
    record = slot.record
    return isinstance(record, ev.StepsAdded) and bool(record.steps) == bool(added.steps)
