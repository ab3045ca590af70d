"""The Messages API's form of a conversation: the history that is sent, and the turn that is streamed back."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from agent.models.base import Progress, Reply, Request, Stop, ToolCall, ToolResults, Usage, UserMessage
from agent.models.meter import CHARACTERS_A_PART, current_meter
from agent.models.turns import parse_call, remark, replay_ids, replayable, tagged

Json = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")
SEARCH_RESULT = "web_search_tool_result"
# A page's own words come only with a citation, and only a reply's text can have one: never a call's arguments.
CITE_THE_SEARCH = (
    "Figures from a web search can be checked only against the passages that you cite. If you put any in a tool call, "
    "state each of them again in your final reply, citing its page."
)
STOPS: dict[str, Stop] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "pause_turn": "pause",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
}


def bound_history(spec: str, request: Request, body: Json) -> tuple[list[Json], str]:
    """The messages to send, and a digest of the whole prompt for the next turn to be bound to.

    A thinking block is valid only behind the very prompt that produced it, and blocks may be left out only from the
    oldest onward. So each stored turn carries a digest of its prompt and itself, and thinking is dropped up to and
    including the last turn whose digest no longer matches.
    """
    messages: list[Json] = []
    prefix = _digest(body.get("system"), body.get("tools"))
    stale = 0
    ids: list[str] = []
    has_searched = False  # since the user's last turn
    for position, message in enumerate(replayable(spec, request.messages)):
        content: list[Json]
        if isinstance(message, UserMessage):
            content = [{"type": "text", "text": message.text}]
        elif isinstance(message, ToolResults):
            content = [
                {
                    "type": "tool_result",
                    "tool_use_id": call_id,
                    "content": outcome.content,
                    "is_error": outcome.is_error,
                }
                for call_id, outcome in zip(ids, message.outcomes, strict=True)
            ]
            if has_searched:
                content.append({"type": "text", "text": CITE_THE_SEARCH})
        else:
            content = message.native["content"] if message.native else _rebuilt(message, position)
            ids = [block["id"] for block in content if block["type"] == "tool_use"]
            if not message.native or message.native["binding"] != _digest(prefix, content):
                stale = position + 1
        has_searched = isinstance(message, Reply) and (has_searched or _holds_a_search(content))
        messages.append({"role": "assistant" if isinstance(message, Reply) else "user", "content": content})
        prefix = _digest(prefix, without_thinking(messages[-1:]))
    return without_thinking(messages[:stale]) + messages[stale:], prefix


def _holds_a_search(content: list[Json]) -> bool:
    return any(block["type"] == SEARCH_RESULT for block in content)


def _rebuilt(reply: Reply, position: int) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
    for call_id, call in zip(replay_ids(reply, position), reply.tool_calls, strict=True):
        blocks.append({"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments})
    return blocks


def without_thinking(messages: Iterable[Json]) -> list[Json]:
    return [m | {"content": [block for block in m["content"] if block["type"] not in THINKING]} for m in messages]


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


class MessagesTurn:
    """Gathers a stream's raw events. The SDK's own helper would pass off half-written arguments as whole ones."""

    def __init__(self) -> None:
        self.ending: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._usage: Json = {}

    def add(self, event: Json, progress: Progress) -> None:
        answer = thinking = 0
        match event:
            case {"type": "message_start", "message": {"usage": usage}}:
                self._usage = usage or {}
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks.setdefault(index, block)  # llama.cpp may start a block twice
                answer = CHARACTERS_A_PART + len(block.get("text") or "")
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                self._blocks[index]["citations"] = [*(self._blocks[index].get("citations") or []), citation]
                answer = CHARACTERS_A_PART
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                answer, thinking = self._add_delta(index, delta, progress)
            case {"type": "message_delta", "delta": delta}:
                self.ending = delta
                usage = event.get("usage") or {}
                self._usage |= {name: count for name, count in usage.items() if count is not None}
        current_meter().chunk(answer, thinking)

    def _add_delta(self, index: int, delta: Json, progress: Progress) -> tuple[int, int]:
        """Returns the characters of answer and of thinking that it brought."""
        for field in ("text", "thinking", "signature", "partial_json"):
            if delta.get(field):
                self._pieces.setdefault((index, field), []).append(delta[field])
        answer = len(delta.get("text") or "") + len(delta.get("partial_json") or "")
        thinking = len(delta.get("thinking") or "")
        if delta.get("text"):
            progress.text(delta["text"])
        return answer, thinking

    def reply(self, spec: str, prefix: str) -> Reply:
        blocks = self._whole_blocks()
        calls = _parse_calls(blocks)
        stop = self._stop(calls)
        content = [block for block in blocks if block["type"] != "text" or block.get("text", "").strip()]
        is_whole = stop == "tool_calls" or (stop in ("end", "pause") and not calls)
        return Reply(
            text="".join(block.get("text", "") for block in blocks if block["type"] == "text"),
            tool_calls=tuple(calls) if stop == "tool_calls" else (),
            stop=stop,
            usage=self._total(),
            explanation=self._explanation(stop, blocks),
            native=tagged(spec, content=content, binding=_digest(prefix, content)) if is_whole else None,
            citations=_citations(blocks),
        )

    def _whole_blocks(self) -> list[Json]:
        for (index, field), pieces in self._pieces.items():
            if block := self._blocks.get(index):
                block[field] = (block.get(field) or "") + "".join(pieces)
        return list(self._blocks.values())

    def _stop(self, calls: list[ToolCall]) -> Stop:
        reason = self.ending["stop_reason"]
        if reason == "tool_use" and not calls:
            return "end"
        return STOPS.get(reason, "malformed")

    def _explanation(self, stop: Stop, blocks: list[Json]) -> str:
        reason: str = self.ending["stop_reason"]
        if stop == "tool_calls":
            return remark("\n\n".join(block.get("thinking", "") for block in blocks if block["type"] == "thinking"))
        if stop == "refusal":
            details = self.ending.get("stop_details") or {}
            return ": ".join(filter(None, [details.get("category"), details.get("explanation")])) or reason
        return reason if stop == "malformed" else ""

    def _total(self) -> Usage:
        read = self._usage.get("cache_read_input_tokens") or 0
        written = self._usage.get("cache_creation_input_tokens") or 0
        return Usage(
            input_tokens=(self._usage.get("input_tokens") or 0) + read + written,
            output_tokens=self._usage.get("output_tokens") or 0,
            cache_read_tokens=read,
            cache_write_tokens=written,
            web_searches=(self._usage.get("server_tool_use") or {}).get("web_search_requests") or 0,
        )


def _parse_calls(blocks: list[Json]) -> list[ToolCall]:
    """Puts each call's parsed arguments in its block. Returns the calls that are ours to make, not the server's."""
    calls = []
    for block in blocks:
        if block["type"] not in ("tool_use", "server_tool_use"):
            continue
        call = parse_call(block.get("id"), block["name"], block.pop("partial_json", block.get("input")))
        block |= {"id": call.id, "input": call.arguments}  # a compatible server may leave either out
        if block["type"] == "tool_use":
            calls.append(call)
    return calls


def _citations(blocks: list[Json]) -> tuple[dict[str, str], ...]:
    """The passages that were cited, and then with no text the other pages found, whose content is encrypted."""
    cited = [one for block in blocks for one in block.get("citations") or [] if "url" in one]
    quoted = {one["url"] for one in cited}
    results = [block.get("content") for block in blocks if block["type"] == SEARCH_RESULT]
    found = [page for pages in results if isinstance(pages, list) for page in pages]  # a failure is an object
    others = {page["url"]: page for page in found if page.get("url") and page["url"] not in quoted}
    return tuple(
        {"url": page["url"], "title": page.get("title") or "", "text": page.get("cited_text") or ""}
        for page in [*cited, *others.values()]
    )
