"""For the tests of programs that use Journeyman."""

import json
from collections import deque
from dataclasses import replace
from typing import Any

from agent.engine.codec import as_stored
from agent.models.base import ModelError, Progress, Reply, Request, ToolCall, Traits, Usage

__all__ = ["ScriptedModel"]


class ScriptedModel:
    """A model that gives these replies in order, and keeps what it was asked in `requests`.

    A reply is text; a dict, dataclass or pydantic value, which is sent as JSON; a `call` of a tool; an exception to
    raise; or a function from the request to one of those. One list stands for the replies in it.
    """

    spec = "scripted"

    def __init__(self, *replies: object, repeat_last: bool = False) -> None:
        first = replies[0] if len(replies) == 1 else None
        self.replies: deque[object] = deque(first if isinstance(first, list) else replies)  # that are still to come
        self.requests: list[Request] = []
        self._repeat_last = repeat_last

    @staticmethod
    def call(tool: str, /, **arguments: Any) -> Reply:
        return Reply(tool_calls=(ToolCall("", tool, arguments),), stop="tool_calls")

    async def complete(self, request: Request, progress: Progress) -> Reply:
        self.requests.append(request)
        if not self.replies:
            raise ModelError(f"The ScriptedModel has no reply left for request {len(self.requests)}. Give it more.")
        scripted = self.replies[0] if self._repeat_last and len(self.replies) == 1 else self.replies.popleft()
        if callable(scripted):
            scripted = scripted(request)
        if isinstance(scripted, BaseException):
            raise scripted
        if isinstance(scripted, Reply):
            calls = (replace(call, id=call.id or f"call_{len(self.requests)}") for call in scripted.tool_calls)
            return replace(scripted, tool_calls=tuple(calls))
        text = scripted if isinstance(scripted, str) else json.dumps(as_stored(scripted, None, "A scripted reply"))
        progress.text(text)
        return Reply(text)

    async def traits(self) -> Traits:
        return Traits(window=200_000, max_output=16_000, hosted=False)

    def price(self, usage: Usage) -> float:
        return 0.0

    async def close(self) -> None:
        """There is nothing to close."""
