"""The format of OpenAI's Responses API. Nothing is stored there, so each request holds the whole conversation."""

from typing import Any

from agent.models.base import Progress, Reply, Request, Stop, ToolResults, Usage, UserMessage
from agent.models.chat_format import arguments_text, result_text
from agent.models.meter import CHARACTERS_A_PART
from agent.models.openai_errors import body_fault
from agent.models.reply_schemas import strict_schema
from agent.models.retry import Cause, Fault, unenforceable
from agent.models.schemas import CONSTRAINTS, Schema, simplify, tool_schema
from agent.models.turns import encodable, parse_call, remark, replay_ids, replayable, tagged

Json = dict[str, Any]

LEAST_OUTPUT = 16  # a lower limit is refused
INCOMPLETE: dict[str, Stop] = {"max_output_tokens": "length", "content_filter": "refusal"}


def responses_body(spec: str, request: Request) -> Json:
    body: Json = {
        "input": _input(spec, request),
        "max_output_tokens": max(request.max_tokens, LEAST_OUTPUT),
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if request.system.strip():
        body["instructions"] = encodable(request.system)
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool_schema(tool.input_schema),
                "strict": False,  # the default would make every optional argument a required one
            }
            for tool in request.tools
        ]
        body["tool_choice"] = request.tool_choice
    elif request.schema:
        body["text"] = {"format": _format(request.schema)}
    return body


def _format(source: Schema) -> Json:
    """Strict, and so enforced while decoding, unless that would forbid a reply that the schema asks for."""
    strict = strict_schema(source)
    schema = strict or simplify(source, CONSTRAINTS)
    if schema.get("type") != "object":
        raise unenforceable()
    return {"type": "json_schema", "name": "reply", "schema": schema, "strict": strict is not None}


def _input(spec: str, request: Request) -> list[Json]:
    items: list[Json] = []
    turn: list[Json] = []
    for position, message in enumerate(replayable(spec, request.messages)):
        if isinstance(message, UserMessage):
            items.append({"role": "user", "content": message.text})
        elif isinstance(message, ToolResults):
            for call, outcome in zip(_of_type(turn, "function_call"), message.outcomes, strict=True):
                items.append(
                    {"type": "function_call_output", "call_id": call["call_id"], "output": result_text(outcome)}
                )
        else:
            turn = (message.native or {}).get("output") or _rebuilt(message, position)
            items += turn
    return items


def _rebuilt(reply: Reply, position: int) -> list[Json]:
    """A turn from another model, or from chat completions. Items with no `id` need no reasoning before them."""
    items: list[Json] = [{"role": "assistant", "content": encodable(reply.text)}] if reply.text.strip() else []
    for call_id, call in zip(replay_ids(reply, position), reply.tool_calls, strict=True):
        items.append(
            {"type": "function_call", "call_id": call_id, "name": call.name, "arguments": arguments_text(call)}
        )
    return items


class ResponsesTurn:
    """Gathers the events of one streamed reply."""

    def __init__(self) -> None:
        self._streamed: list[str] = []
        self._items: list[Json] = []
        self._response: Json | None = None

    def add(self, event: Json, progress: Progress) -> tuple[int, int]:
        """Returns the characters of answer and of thinking that the event brought."""
        delta = event.get("delta") or ""
        match event.get("type"):
            case "response.output_text.delta" if delta:
                self._streamed.append(delta)
                progress.text(delta)
                return len(delta), 0
            case "response.function_call_arguments.delta" | "response.refusal.delta":
                return len(delta), 0
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                return 0, len(delta)
            case "response.output_item.done":  # only here is an item's encrypted reasoning whole
                self._items.append(event["item"])
                return CHARACTERS_A_PART, 0
            case "response.completed" | "response.incomplete":
                self._response = event["response"]
            case "response.failed":
                raise body_fault(event["response"].get("error") or "the response failed")
            case "error":
                raise body_fault(event)
        return 0, 0

    def reply(self, spec: str) -> Reply:
        if self._response is None:
            raise Fault(Cause.CUT_OFF)
        usage = _usage(self._response.get("usage") or {})
        items = self._items or self._response.get("output") or []
        messages = _of_type(items, "message")
        if refusals := [part for message in messages for part in _of_type(message["content"], "refusal")]:
            return Reply(stop="refusal", usage=usage, explanation=" ".join(part["refusal"] for part in refusals))
        if self._response.get("status") == "incomplete":
            reason = (self._response.get("incomplete_details") or {}).get("reason") or "incomplete"
            stop = INCOMPLETE.get(reason, "malformed")
            return Reply(
                "".join(self._streamed), stop=stop, usage=usage, explanation="" if stop == "length" else reason
            )
        return _whole_reply(spec, items, usage)


def _whole_reply(spec: str, items: list[Json], usage: Usage) -> Reply:
    """Of a turn that the model ended itself."""
    messages, reasoning = _of_type(items, "message"), _of_type(items, "reasoning")
    # Without its encrypted content, a reasoning item refers to something that was not stored.
    native = tagged(spec, output=items) if all(item.get("encrypted_content") for item in reasoning) else None
    if calls := [parse_call(one["call_id"], one["name"], one["arguments"]) for one in _of_type(items, "function_call")]:
        summary = "\n\n".join(part["text"] for item in reasoning for part in item.get("summary") or [])
        return Reply(_text(messages), tuple(calls), "tool_calls", usage, remark(summary), native)
    answers = [message for message in messages if message.get("phase") != "commentary"]
    if messages and not answers:
        return Reply(stop="malformed", usage=usage, explanation="commentary with no answer")
    return Reply(_text(answers), usage=usage, native=native)


def _text(messages: list[Json]) -> str:
    texts = ("".join(part["text"] for part in _of_type(message["content"], "output_text")) for message in messages)
    return "\n\n".join(filter(None, texts))


def _of_type(items: list[Json], kind: str) -> list[Json]:
    return [item for item in items if item.get("type") == kind]


def _usage(counts: Json) -> Usage:
    details = counts.get("input_tokens_details") or {}
    return Usage(
        input_tokens=counts.get("input_tokens") or 0,
        output_tokens=counts.get("output_tokens") or 0,
        cache_read_tokens=details.get("cached_tokens") or 0,
        cache_write_tokens=details.get("cache_write_tokens") or 0,
    )
