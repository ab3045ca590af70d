"""Keeps a history inside the model's window. It is a pure function of the history, so a replay trims alike."""

import json
from dataclasses import replace

from agent.models.base import Message, Reply, ToolCall, ToolResults, UserMessage, estimate_tokens

PER_MESSAGE = 12  # tokens of framing
KEPT_CHARACTERS = 200
TRIM_TO = 0.6  # of the room, so that the prefix then stays the same for many turns
DROPPED = UserMessage("[Your earliest turns were removed to fit the window. Call a tool again if you need its result.]")


def size(message: Message) -> int:
    if isinstance(message, ToolResults):
        return sum(estimate_tokens(outcome.content) + PER_MESSAGE for outcome in message.outcomes)
    if isinstance(message, Reply):
        calls = sum(estimate_tokens(json.dumps(call.arguments)) + PER_MESSAGE for call in message.tool_calls)
        thinking = message.usage.output_tokens if message.native else 0
        return max(estimate_tokens(message.text) + calls, thinking) + PER_MESSAGE
    return estimate_tokens(message.text) + PER_MESSAGE


def fit(history: list[Message], room: int) -> list[Message] | None:
    """The history itself if it fits; else with old turns shortened, then dropped; None if even that is too long."""
    if sum(map(size, history)) <= room:
        return history
    # A provider's signed reasoning is bound to the messages before it, so an edit has to drop all of it.
    opening, *rest = (replace(m, native=None) if isinstance(m, Reply) else m for m in history if m != DROPPED)
    last_turn = max((index for index, message in enumerate(rest) if isinstance(message, Reply)), default=0)
    old, recent = [*map(_shortened, rest[:last_turn])], rest[last_turn:]
    fixed = sum(map(size, [opening, DROPPED, *recent]))
    if fixed > room:
        recent = [*map(_shortened, recent)]
        fixed = sum(map(size, [opening, DROPPED, *recent]))
    start, total = 0, fixed + sum(map(size, old))
    while start < len(old) and (total > room * TRIM_TO or (start and not isinstance(old[start], Reply))):
        total -= size(old[start])
        start += 1
    notice = [DROPPED] if start or DROPPED in history else []
    pinned = [message for message in old[:start] if isinstance(message, UserMessage) and message.is_pinned]
    total += sum(map(size, pinned))
    return [opening, *notice, *pinned, *old[start:], *recent] if total <= room else None


def fits(text: str, tokens: int) -> bool:
    return len(text) <= tokens * 3 and estimate_tokens(text) <= tokens


def clip(text: str, tokens: int) -> str:
    """The start and the end of a text, with what was left out named."""
    if fits(text, tokens):
        return text
    keep = tokens * 3
    while keep > 40 and estimate_tokens(text[: keep * 3 // 4] + text[-keep // 4 :]) > tokens - 15:
        keep = keep * 4 // 5
    head, tail = text[: keep * 3 // 4], text[len(text) - keep // 4 :]
    return f"{head}\n[... {len(text) - len(head) - len(tail):,} characters left out ...]\n{tail}"


def _shortened(message: Message) -> Message:
    if isinstance(message, ToolResults):
        return ToolResults(
            tuple(replace(o, call=_short_call(o.call), content=_short(o.content)) for o in message.outcomes)
        )
    if isinstance(message, Reply):
        return replace(message, text=_short(message.text), tool_calls=tuple(map(_short_call, message.tool_calls)))
    return message


def _short_call(call: ToolCall) -> ToolCall:
    return replace(call, arguments={k: _short(v) if isinstance(v, str) else v for k, v in call.arguments.items()})


def _short(text: str) -> str:
    return text if len(text) <= KEPT_CHARACTERS + 40 else f"{text[:KEPT_CHARACTERS]} [trimmed to fit the window]"
