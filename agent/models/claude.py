"""Claude, through the Messages API. Requests follow the rules of the strictest current model."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from agent.engine.threads import in_thread
from agent.models import prices
from agent.models.base import Progress, Reply, Request, Stop, ToolCall, ToolResults, Traits, Usage, UserMessage
from agent.models.meter import CHARACTERS_A_PART, current_meter, meter_response
from agent.models.remote import CONNECT_SECONDS, SILENCE_SECONDS, RemoteModel
from agent.models.retry import Cause, Fault, http_fault, network_fault, retry_after
from agent.models.schemas import Schema, nodes, simplify, tool_schema
from agent.models.turns import encodable, parse_call, remark, replay_ids, replayable, tagged

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

Json = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")
CACHE = {"type": "ephemeral"}
# "direct" keeps the search out of code execution, which not every model has.
WEB_SEARCH = {"type": "web_search_20260318", "name": "web_search", "max_uses": 5, "allowed_callers": ["direct"]}
UNLISTED_WINDOW = 200_000
MOST_OPTIONAL, MOST_UNIONS = 24, 16  # in the schema of a reply
BROKEN_BINDING = re.compile(r"bound to a different conversation|invalid `?signature", re.IGNORECASE)
STOPS: dict[str, Stop] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "pause_turn": "pause",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
}
# An error inside a stream arrives under status 200, so its type stands in for the status.
STREAM_STATUSES = {"overloaded_error": 529, "api_error": 500, "timeout_error": 504, "rate_limit_error": 429}


class ClaudeModel(RemoteModel["AsyncAnthropic"]):
    provider = "anthropic"
    label = "Anthropic"
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._adaptive = "-4-5" not in name  # the 4.5 models know neither adaptive thinking nor effort
        self._max_output = 128_000 if "sonnet-5-" in name else 64_000

    async def traits(self) -> Traits:
        window = await in_thread(prices.listed_window, self.name, "anthropic")
        return Traits(window or UNLISTED_WINDOW, self._max_output, web_search=True)

    def price(self, usage: Usage) -> float | None:
        return prices.price(usage, self.name, "anthropic")

    def _connect(self, key: str) -> "AsyncAnthropic":
        import anthropic

        return anthropic.AsyncAnthropic(
            api_key=key,
            base_url=self.url,
            max_retries=0,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(event_hooks={"response": [meter_response]}),
            open_telemetry={"traces": False, "propagation": False},  # our tracer counts each call already
        )

    async def _disconnect(self, client: "AsyncAnthropic") -> None:
        await client.close()

    async def _attempt(self, client: "AsyncAnthropic", request: Request, progress: Progress) -> Reply:
        body = self._parameters(request)
        body["messages"], prefix = _history(self.spec, request, body)
        try:
            turn = await _stream(client, body, progress)
        except Fault as fault:
            if not BROKEN_BINDING.search(fault.detail):
                raise
            turn = await _stream(client, body | {"messages": _without_thinking(body["messages"])}, progress)
        return turn.reply(self.spec, prefix)

    def _parameters(self, request: Request) -> Json:
        body: Json = {"model": self.name, "max_tokens": min(request.max_tokens, self._max_output)}
        if request.system.strip():  # marked by itself, so that steps with one prompt share its cache entry
            body["system"] = [{"type": "text", "text": encodable(request.system), "cache_control": CACHE}]
        tools: list[Json] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool_schema(tool.input_schema)}
            for tool in request.tools
        ]
        if request.web_search:
            tools = [*(tool for tool in tools if tool["name"] != WEB_SEARCH["name"]), WEB_SEARCH]
        if tools:  # only then will this conversation be sent again, and repay the fee for caching it
            body |= {"tools": tools, "cache_control": CACHE}
            if request.tool_choice == "none":  # forcing a call is refused, so "required" is "auto"
                body["tool_choice"] = {"type": "none"}
        elif used := {call.name: None for m in request.messages if isinstance(m, Reply) for call in m.tool_calls}:
            declared = [{"name": name, "input_schema": {"type": "object"}} for name in used]
            body |= {"tools": declared, "tool_choice": {"type": "none"}}  # a history with calls needs its tools
        if self._adaptive:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
            body["output_config"] = {"effort": "medium"}
        if request.schema:
            body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": _closed(request.schema)}
        return body


def _closed(source: Schema) -> Schema:
    """The schema with every object closed, as Claude requires, unless that would forbid what it asks for."""
    schema = simplify(source)
    optional = unions = 0
    for node in nodes(schema):
        kinds = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
        if "object" in kinds:
            if node.get("additionalProperties", not node.get("properties")) is not False:
                raise Fault(Cause.REJECTED, "the schema has a free-form object")
            node["additionalProperties"] = False
        if kinds == [None] and "anyOf" not in node:
            raise Fault(Cause.REJECTED, "the schema has a value of any type")
        optional += len(node.get("properties", {})) - len(node.get("required", []))
        unions += "anyOf" in node or len(kinds) > 1
    if optional > MOST_OPTIONAL or unions > MOST_UNIONS:
        raise Fault(Cause.REJECTED, "the schema has too many optional parts")
    return schema


def _history(spec: str, request: Request, body: Json) -> tuple[list[Json], str]:
    """The messages to send, and a digest of the whole prompt for the next turn to be bound to.

    A thinking block is valid only behind the very prompt that produced it, and blocks may be left out only from the
    oldest onward. So each stored turn carries a digest of its prompt and itself, and thinking is dropped up to and
    including the last turn whose digest no longer matches.
    """
    messages: list[Json] = []
    prefix = _digest(body.get("system"), body.get("tools"))
    stale = 0
    ids: list[str] = []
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
        else:
            content = message.native["content"] if message.native else _rebuilt(message, position)
            ids = [block["id"] for block in content if block["type"] == "tool_use"]
            if not message.native or message.native["binding"] != _digest(prefix, content):
                stale = position + 1
        messages.append({"role": "assistant" if isinstance(message, Reply) else "user", "content": content})
        prefix = _digest(prefix, _without_thinking(messages[-1:]))
    return _without_thinking(messages[:stale]) + messages[stale:], prefix


def _rebuilt(reply: Reply, position: int) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text.strip() else []
    for call_id, call in zip(replay_ids(reply, position), reply.tool_calls, strict=True):
        blocks.append({"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments})
    return blocks


def _without_thinking(messages: Iterable[Json]) -> list[Json]:
    return [m | {"content": [block for block in m["content"] if block["type"] not in THINKING]} for m in messages]


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


async def _stream(client: "AsyncAnthropic", body: Json, progress: Progress) -> "_Turn":
    import anthropic
    import httpx2

    turn = _Turn()
    try:
        async with await client.messages.create(**body, stream=True) as events:
            async for event in events:
                turn.add(event.to_dict(mode="json", warnings=False), progress)
    except anthropic.APIStatusError as error:
        status = STREAM_STATUSES.get(error.type or "", 400) if error.status_code == 200 else error.status_code
        delay = retry_after(error.response.headers)
        raise http_fault(status, error.api_message or error.message, error.error_code, delay) from None
    except (anthropic.APIConnectionError, httpx2.RequestError, json.JSONDecodeError) as error:
        raise network_fault(error) from None
    if not turn.ending.get("stop_reason"):
        raise Fault(Cause.CUT_OFF)
    return turn


class _Turn:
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
                self._usage = usage
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = block
                answer = CHARACTERS_A_PART + len(block.get("text") or "")
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                self._blocks[index]["citations"] = [*(self._blocks[index].get("citations") or []), citation]
                answer = CHARACTERS_A_PART
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                answer, thinking = self._add_delta(index, delta, progress)
            case {"type": "message_delta", "delta": delta, "usage": usage}:
                self.ending = delta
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
        content = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        is_whole = stop == "tool_calls" or (stop in ("end", "pause") and not calls)
        return Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            tool_calls=tuple(calls) if stop == "tool_calls" else (),
            stop=stop,
            usage=self._total(),
            explanation=self._explanation(stop, blocks),
            native=tagged(spec, content=content, binding=_digest(prefix, content)) if is_whole else None,
            citations=_citations(blocks),
        )

    def _whole_blocks(self) -> list[Json]:
        for (index, field), pieces in self._pieces.items():
            self._blocks[index][field] = self._blocks[index].get(field, "") + "".join(pieces)
        return list(self._blocks.values())

    def _stop(self, calls: list[ToolCall]) -> Stop:
        reason = self.ending["stop_reason"]
        if reason == "tool_use" and not calls:
            return "end"
        return STOPS.get(reason, "malformed")

    def _explanation(self, stop: Stop, blocks: list[Json]) -> str:
        reason: str = self.ending["stop_reason"]
        if stop == "tool_calls":
            return remark("\n\n".join(block["thinking"] for block in blocks if block["type"] == "thinking"))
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
        call = parse_call(block["id"], block["name"], block.pop("partial_json", block["input"]))
        block["input"] = call.arguments
        if block["type"] == "tool_use":
            calls.append(call)
    return calls


def _citations(blocks: list[Json]) -> tuple[dict[str, str], ...]:
    return tuple(
        {"url": cited["url"], "title": cited.get("title") or "", "text": cited.get("cited_text") or ""}
        for block in blocks
        for cited in block.get("citations") or []
        if "url" in cited
    )
