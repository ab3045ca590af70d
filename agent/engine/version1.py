"""Format 1 told some things only by their wording. Here, and nowhere else, that wording becomes types."""

from collections.abc import Iterable
from dataclasses import replace

from agent.engine import events as ev

OVERFLOW = "The request did not fit the model's window."
CUT_OFF = (
    "TimeoutError:",
    "ConnectionError:",
    "ConnectionResetError:",
    "ConnectionAbortedError:",
    "BrokenPipeError:",
    "RemoteDisconnected:",
    "RemoteProtocolError:",
    "ReadTimeout:",
    "ReadError:",
    "TimeoutExpired:",
)
LIMITS = {"--max-cost": "max_cost", "--max-steps": "max_steps", "--timeout": "timeout"}


def outcome(
    event: ev.EffectFinished, intent: ev.EffectStarted, answers: Iterable[ev.QuestionAnswered]
) -> ev.EffectFinished:
    """`answers` are those to the questions that stood before the call."""
    if event.error is None:
        # A redirect was stored in the same shape as a page that answered with this JSON.
        output = event.output
        has_the_shape = isinstance(output, dict) and output.keys() == {"continues_with"}
        if intent.name == "http_request" and has_the_shape and isinstance(output["continues_with"], dict):
            return replace(event, continues_with=output["continues_with"], ending="unclear")
        return event
    if any(answer.choice == "reject" for answer in answers):
        return replace(event, ending="declined")
    if intent.kind == "model" and event.error == OVERFLOW:
        return replace(event, ending="overflow")
    if not intent.repeatable and event.error.startswith(CUT_OFF):
        return replace(event, ending="cut_off")
    return event


def read_by_node(event: ev.ValueRecorded) -> ev.ValueRecorded:
    """A node's own reads shared their names with the values that mean something to Journeyman."""
    return event if event.name in ("traits", "failure") else replace(event, name=f"{ev.NODE_READ}{event.name}")


def declined_limit(event: ev.StepEnded) -> str | None:
    flag, found, _ = event.why.partition(" was not raised. ")
    return LIMITS.get(flag) if found else None
