"""The parts of reading and replaying a conversation that do not depend on the provider."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent.models.base import Message, Reply, ToolCall, ToolResults, UserMessage

NATIVE_VERSION = 1
LONGEST_REMARK = 600
GO_ON = UserMessage("Continue.")


def tagged(spec: str, **turn: Any) -> dict[str, Any]:
    """A value for `Reply.native`."""
    provider, _, model = spec.partition(":")
    return {"provider": provider, "model": model, "version": NATIVE_VERSION, **turn}


def replayable(spec: str, messages: Sequence[Message]) -> list[Message]:
    """The history as every provider takes it: no empty turn, no two turns of one side in a row, the user's last.

    `native` is kept only on this model's own turns, since signatures mean nothing to another. A turn that this
    model paused is the one exception to the order: it is continued with nothing in between.
    """
    history: list[Message] = []
    for message in messages:
        if isinstance(message, ToolResults):
            history.append(_never_empty(message))
        elif isinstance(message, UserMessage):
            _add_words(history, encodable(message.text))
        else:
            _add_reply(history, message, spec)
    return [*history, GO_ON] if _awaits_user(history) else history


def _never_empty(results: ToolResults) -> ToolResults:
    outcomes = (
        replace(outcome, content=encodable(outcome.content) if outcome.content.strip() else "(empty)")
        for outcome in results.outcomes
    )
    return ToolResults(tuple(outcomes))


def _add_words(history: list[Message], text: str) -> None:
    if not text.strip():
        return
    if history and isinstance(previous := history[-1], UserMessage):
        history[-1] = UserMessage(f"{previous.text}\n\n{text}")
    else:
        history.append(UserMessage(text))


def _add_reply(history: list[Message], reply: Reply, spec: str) -> None:
    is_own = reply.native and tagged(spec).items() <= reply.native.items()
    if not is_own:
        reply = replace(reply, native=None, text=encodable(reply.text))
    if not (reply.text.strip() or reply.tool_calls or _paused(reply)):
        return
    if _awaits_user(history):
        history.append(GO_ON)
    history.append(reply)


def _paused(reply: Reply) -> bool:
    return reply.stop == "pause" and reply.native is not None


def _awaits_user(history: list[Message]) -> bool:
    return not history or (isinstance(last := history[-1], Reply) and not _paused(last))


def encodable(text: str) -> str:
    """Lone surrogates, which come from undecodable file names, cannot be sent."""
    return text.encode(errors="replace").decode()


def replay_ids(reply: Reply, position: int) -> list[str]:
    """Ids for the calls of a rebuilt turn: unique, stable, and nine letters or digits, which every API accepts."""
    return [f"c{position:05d}{index:03d}" for index in range(len(reply.tool_calls))]


def parse_call(call_id: str | None, name: str, arguments: object) -> ToolCall:
    """`arguments` is JSON text or an already decoded value."""
    call_id = call_id or f"call_{uuid.uuid4().hex[:16]}"
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            return ToolCall(call_id, name, {}, f"The arguments are not valid JSON: {error}")
    if arguments is None or isinstance(arguments, dict):
        return ToolCall(call_id, name, arguments or {})
    return ToolCall(call_id, name, {}, "The arguments must be a JSON object.")


def remark(thinking: str) -> str:
    """The last paragraph of a model's thinking, which is the one that leads to its calls."""
    last = " ".join(thinking.strip().rpartition("\n\n")[2].split())
    return last if len(last) <= LONGEST_REMARK else f"...{last[-LONGEST_REMARK:]}"
