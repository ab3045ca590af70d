"""When a call that must not be repeated needs a person's word first, although no permission is missing."""

from collections.abc import Callable, Iterator
from typing import Any

from agent.engine import events as ev
from agent.engine.expressions import as_text
from agent.engine.step_state import Effect, StepState

LONGEST_ARGUMENTS = 2000  # characters in a question


def describe(intent: ev.EffectStarted) -> str:
    arguments = "" if intent.request is None else as_text(intent.request)
    return f"{intent.name}({arguments[:LONGEST_ARGUMENTS]}{'...' if len(arguments) > LONGEST_ARGUMENTS else ''})"


def may_have_happened(effect: Effect) -> bool:
    return effect.outcome is None or effect.outcome.error is None or effect.outcome.ending == "cut_off"


def actions_set_aside(step: StepState) -> list[Effect]:
    """The unrepeatable calls that the step made before it started again, and has not come back to."""
    effects = (slot.effect for slot in step.set_aside.values() if slot.effect)
    return [effect for effect in effects if not effect.intent.repeatable and may_have_happened(effect)]


def after_restart(step: StepState, intent: ev.EffectStarted, pos: int) -> str | None:
    """The question for a new call of a step that started again. Its earlier answers were given to other code."""
    if done := actions_set_aside(step):
        return f"Before it started again, this step called {describe(done[-1].intent)}. Also call {describe(intent)}?"
    if not step.restart_pos or _has_new_yes(step, pos):
        return None
    return f"This step started again, because its code had changed. Call {describe(intent)}?"


def _has_new_yes(step: StepState, call: int) -> bool:
    """Whether a person has let the step go on since it started again, or has permitted the call at that position."""
    for (pos, kind), question in step.asked.items():
        answer = question.answer
        if pos is None or answer is None or answer.by not in ev.PEOPLE or answer.choice == "reject":
            continue
        if pos == call:
            if kind == "permission":
                return True
        elif pos >= step.restart_pos:
            return True
    return False


def after_earlier_step(
    step: StepState, earlier: StepState | None, intent: ev.EffectStarted, stored: Callable[[Any], Any]
) -> str | None:
    """The question for a call that was made under an earlier definition, or by the run that this one repeats."""
    for effect in _calls_of(earlier):
        if (effect.intent.kind, effect.intent.name) != (intent.kind, intent.name) or not may_have_happened(effect):
            continue
        if step.previous is None or stored(effect.intent.request) == stored(intent.request):
            return f"This step has called {intent.name} before. Call it again?\n{describe(intent)}"
    return None


def _calls_of(step: StepState | None) -> Iterator[Effect]:
    while step:
        yield from (slot.effect for slot in step.history() if slot.effect)
        step = step.previous
