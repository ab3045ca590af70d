"""The chat completions format, read with the tolerance that its many servers need."""

import json
import re
from typing import Any

from agent.models.base import Progress, Reply, Request, Stop, ToolCall, ToolOutcome, ToolResults, Usage, UserMessage
from agent.models.meter import CHARACTERS_A_PART
from agent.models.openai_errors import body_fault
from agent.models.retry import Cause, Fault
from agent.models.schemas import tool_schema
from agent.models.turns import encodable, parse_call, remark, replay_ids, replayable, tagged

Json = dict[str, Any]

REASONING = ("reasoning", "reasoning_content")
STREAMED_DETAILS = ("text", "summary")  # the fields of OpenRouter's `reasoning_details` that come in pieces
THINK_OPEN, THINK_CLOSE = "<think>", "</think>"
PRINTED_CALL = re.compile(r"^<tool_call>((?:(?!<tool_call>).)*?)</tool_call>", re.DOTALL | re.MULTILINE)
STOPS: dict[str, Stop] = {"length": "length", "content_filter": "refusal", "error": "malformed", "abort": "malformed"}


def chat_body(spec: str, request: Request) -> Json:
    body: Json = {
        "messages": _messages(spec, request),
        "max_tokens": request.max_tokens,
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool_schema(tool.input_schema)}
            for tool in request.tools
        ]
        body["tools"] = [{"type": "function", "function": function} for function in functions]
        if request.tool_choice != "auto":
            body["tool_choice"] = request.tool_choice
    elif request.schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.schema}}
    return body


def _messages(spec: str, request: Request) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": encodable(request.system)}] if request.system.strip() else []
    for position, message in enumerate(replayable(spec, request.messages)):
        if isinstance(message, UserMessage):
            messages.append({"role": "user", "content": message.text})
        elif isinstance(message, ToolResults):
            for call, outcome in zip(messages[-1]["tool_calls"], message.outcomes, strict=True):
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result_text(outcome)})
        elif message.native and "message" in message.native:  # a turn from the Responses API has none
            messages.append(message.native["message"])
        else:
            calls = list(map(_wire_call, replay_ids(message, position), message.tool_calls))
            turn: Json = {"role": "assistant", "content": encodable(message.text)}
            messages.append(turn | ({"tool_calls": calls} if calls else {}))
    return messages


def _wire_call(call_id: str, call: ToolCall) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": arguments_text(call)}}


def arguments_text(call: ToolCall) -> str:
    """They are written anew, because servers refuse a history that holds the broken ones they sent."""
    return encodable(json.dumps(call.arguments, ensure_ascii=False))


def result_text(outcome: ToolOutcome) -> str:
    """OpenAI's formats have no flag for a call that failed, so the text has to say it."""
    unmarked = outcome.is_error and not outcome.content.lower().startswith("error")
    return f"Error: {outcome.content}" if unmarked else outcome.content


class ChatTurn:
    """Gathers the chunks of one streamed reply."""

    def __init__(self) -> None:
        self._text: list[str] = []
        self._held: str | None = ""  # the start of the reply, while it may still be a <think> block
        self._inline_thinking = ""
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[Json] = []
        self._refusal: list[str] = []
        self._calls: list[Json] = []
        self._by_index: dict[int | None, Json] = {}
        self._usage: Json = {}
        self._finish: str | None = None

    def add(self, chunk: Json, progress: Progress) -> tuple[int, int]:
        """Returns the characters of answer and of thinking that the chunk brought."""
        self._usage = chunk.get("usage") or self._usage
        answer = thinking = 0
        for choice in (chunk.get("choices") or [])[:1]:
            if choice.get("error"):
                raise body_fault(choice["error"])
            self._finish = choice.get("finish_reason") or self._finish
            delta = choice.get("delta") or {}
            if isinstance(content := delta.get("content"), str):
                if visible := self._visible(content):
                    self._text.append(visible)
                    progress.text(visible)
                    answer += len(visible)
                else:
                    thinking += len(content)
            if refusal := delta.get("refusal"):
                self._refusal.append(str(refusal))
                answer += len(self._refusal[-1])
            thinking = max(thinking, self._add_reasoning(delta))
            legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
            for fragment in delta.get("tool_calls") or legacy:
                answer += self._add_fragment(fragment)
        return answer, thinking

    def _add_reasoning(self, delta: Json) -> int:
        """Returns its characters. Some servers send the same thinking under several names."""
        sizes = [0]
        for name in REASONING:
            if isinstance(delta.get(name), str):
                self._reasoning.setdefault(name, []).append(delta[name])
                sizes.append(len(delta[name]))
        details = [detail for detail in delta.get("reasoning_details") or [] if isinstance(detail, dict)]
        self._details += details
        return max(*sizes, sum(len(str(value)) for detail in details for value in detail.values()))

    def _visible(self, delta: str) -> str:
        """The part of a delta that is answer, and not thinking that the server left in the text."""
        if self._held is None:
            return delta if self._text else delta.lstrip()
        self._held = (self._held + delta).lstrip()
        if self._held.startswith(THINK_OPEN):
            if THINK_CLOSE not in self._held[-len(delta) - len(THINK_CLOSE) :]:
                return ""
            self._inline_thinking, _, self._held = self._held.removeprefix(THINK_OPEN).partition(THINK_CLOSE)
        elif THINK_OPEN.startswith(self._held):
            return ""
        visible, self._held = self._held.lstrip(), None
        return visible

    def _add_fragment(self, fragment: Json) -> int:
        """Returns how many characters it counts for."""
        size = 0
        call = self._by_index.get(fragment.get("index"))
        function, call_id = fragment.get("function") or {}, fragment.get("id")
        # Some servers give every call the same index, or none; a new id then marks the next call.
        if call is None or (call_id and function.get("name") and call_id != call["id"]):
            call = self._by_index[fragment.get("index")] = {"id": call_id, "name": "", "arguments": [], "extra": {}}
            self._calls.append(call)
            size += CHARACTERS_A_PART
        call["name"] = call["name"] or function.get("name") or ""
        if arguments := function.get("arguments"):
            call["arguments"].append(arguments if isinstance(arguments, str) else json.dumps(arguments))
            size += len(call["arguments"][-1])
        call["extra"] |= {k: v for k, v in fragment.items() if v and k not in ("index", "id", "type", "function")}
        return size

    def reply(self, spec: str, request: Request) -> Reply:
        if self._finish is None:
            raise Fault(Cause.CUT_OFF)
        usage = self._total()
        if self._refusal:
            return Reply(stop="refusal", usage=usage, explanation="".join(self._refusal))
        text, stop = "".join(self._text), STOPS.get(self._finish, "end")
        calls = [parse_call(call["id"], call["name"], "".join(call["arguments"])) for call in self._calls]
        if calls and calls[-1].error and usage.output_tokens >= request.max_tokens:
            stop = "length"  # vLLM reports a call that the limit cut off as a finished one
        if stop != "end":
            return Reply(text, stop=stop, usage=usage, explanation="" if stop == "length" else self._finish)
        return self._whole_reply(spec, request, text, calls, usage)

    def _whole_reply(self, spec: str, request: Request, text: str, calls: list[ToolCall], usage: Usage) -> Reply:
        """Of a turn that the model ended itself."""
        reasoning = {name: "".join(pieces) for name, pieces in self._reasoning.items() if any(pieces)}
        native: Json | None = tagged(spec, message=self._message(text, reasoning, calls))
        if request.tool_choice == "none" and calls:  # the server ignored the choice
            calls, native = [], None
        elif request.tool_choice != "none" and not calls and (calls := _printed_calls(text, request)):
            text, native = PRINTED_CALL.sub("", text).strip(), None
        if not calls:
            return Reply(text, stop="end", usage=usage, native=native)
        thinking = next(iter(reasoning.values()), self._inline_thinking)
        return Reply(text, tuple(calls), "tool_calls", usage, remark(thinking), native)

    def _total(self) -> Usage:
        details = self._usage.get("prompt_tokens_details") or {}
        return Usage(
            input_tokens=self._usage.get("prompt_tokens") or 0,
            output_tokens=self._usage.get("completion_tokens") or 0,
            cache_read_tokens=details.get("cached_tokens") or 0,
            cache_write_tokens=details.get("cache_write_tokens") or 0,
        )

    def _message(self, text: str, reasoning: dict[str, str], calls: list[ToolCall]) -> Json:
        """The turn as the server wants it back, with any fields of its own."""
        message: Json = {"role": "assistant", "content": text, **reasoning}
        if self._details:
            message["reasoning_details"] = _whole_details(self._details)
        if calls:
            sent = zip(calls, self._calls, strict=True)
            message["tool_calls"] = [_wire_call(call.id, call) | raw["extra"] for call, raw in sent]
        return message


def _whole_details(fragments: list[Json]) -> list[Json]:
    """OpenRouter streams a block of reasoning in pieces, and its signature holds only for the whole."""
    blocks: list[list[Json]] = []
    for fragment in fragments:
        if blocks and _continues(blocks[-1][-1], fragment):
            blocks[-1].append(fragment)
        else:
            blocks.append([fragment])
    return [_joined(pieces) for pieces in blocks]


def _continues(previous: Json, fragment: Json) -> bool:
    """An encrypted block comes whole, and a signature ends a block. Indexes alone do not do: some are always 0."""
    if fragment.get("type") == "reasoning.encrypted" or previous.get("signature"):
        return False
    return all(previous.get(key) == fragment.get(key) for key in ("type", "index"))


def _joined(pieces: list[Json]) -> Json:
    block = pieces[0] | {key: value for piece in pieces for key, value in piece.items() if value}
    for key in STREAMED_DETAILS:
        if key in block:
            block[key] = "".join(piece.get(key) or "" for piece in pieces)
    return block


def _printed_calls(text: str, request: Request) -> list[ToolCall]:
    """Calls to offered tools that end the text, where a server with no parser for the model leaves them."""
    if not text.rstrip().endswith("</tool_call>"):
        return []
    printed = [parse_call(None, "", found).arguments for found in PRINTED_CALL.findall(text)]
    offered = [tool.name for tool in request.tools]
    return [parse_call(None, one["name"], one.get("arguments")) for one in printed if one.get("name") in offered]
