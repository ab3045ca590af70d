"""OpenAI's own service, and Azure's: the Responses API, beside chat completions that newer models take no tools on."""

import json
import uuid
from dataclasses import dataclass

from tests.support.providers import script
from tests.support.providers.openai_wire import OpenAIWire
from tests.support.providers.schema_rules import lacks_items
from tests.support.providers.wire import TOOL_NAME, as_json, data, pieces, require, subschemas

MODEL = "gpt-6.1-sol"
FIELDS = {"model", "input", "instructions", "max_output_tokens", "store", "include", "stream"}
FIELDS |= {"tools", "tool_choice", "text"}
NOT_STRICT = {"allOf", "oneOf", "not", "default", "uniqueItems", "patternProperties", "prefixItems"}
INCOMPLETE = ("max_output_tokens", "content_filter", "reasoning_deadline_exceeded")


@dataclass
class ResponsesWire(OpenAIWire):
    """`Say.stop` is "refusal", a reason in INCOMPLETE, "commentary", or else the code of a response that failed."""

    flavour: str = "openai"
    api: str = "responses"  # the value of JOURNEYMAN_OPENAI_API, since a loopback address is not OpenAI's
    organisation: str = "ours"  # only it can read the reasoning that it encrypted
    reasons: bool = True
    encrypts: bool = True
    serves_responses: bool = True  # Azure does not, for some other makers' models
    preamble: str = ""  # commentary before the answer

    spec = f"openai:{MODEL}"

    def env(self, url, key):
        return super().env(url, key) | {"JOURNEYMAN_OPENAI_API": self.api, "JOURNEYMAN_CONTEXT_WINDOW": "400000"}

    def read(self, path, body):
        if path != "/v1/responses":
            return super().read(path, body)
        require(body.keys() <= FIELDS, f"Unknown parameter: {body.keys() - FIELDS}")
        require(body.get("stream") and body.get("store") is False, "not streamed, or stored")
        require(body["max_output_tokens"] >= 16, "max_output_tokens is below the minimum of 16")
        tools, items = body.get("tools", []), body["input"]
        require(tools or "tool_choice" not in body, "tool_choice without tools")
        for tool in tools:
            require(TOOL_NAME.fullmatch(tool["name"]), f"invalid function name {tool['name']}")
            _check_schema(tool["parameters"], tool.get("strict", True))
        if form := body.get("text", {}).get("format", {}):
            _check_schema(form["schema"], form["strict"])
        _check_items(items)
        calls = [item for item in items if item.get("type") == "function_call"]
        return script.Seen(
            system=body.get("instructions", ""),
            text="\n".join(item["content"] for item in items if item.get("role") == "user"),
            tools=[tool["name"] for tool in tools],
            schema=form.get("schema"),
            results=[item["output"] for item in items if item.get("type") == "function_call_output"],
            calls=[(call["name"], _decoded(call["arguments"])) for call in calls],
            body=body,
        )

    def refuse(self, seen):
        if "input" not in seen.body:
            return super().refuse(seen)
        if not self.serves_responses:
            return script.Status(400, "The requested operation is unsupported.")
        if "include" in seen.body and not self.reasons:
            return script.Status(400, "Encrypted content is not supported with this model.")
        for item in seen.body["input"]:
            if item.get("type") == "reasoning" and not item["encrypted_content"].startswith(self.organisation):
                return script.Status(400, "The encrypted content gAAA...ng== could not be verified.")
        return None

    def stream(self, say, body):
        if "input" not in body:
            return super().stream(say, body)
        events = [_event("response.created", response={"status": "in_progress", "output": []})]
        items = self._items(say)
        for index, item in enumerate(items):
            events += _item_events(index, item)
        details = {"cached_tokens": say.cached_tokens, "cache_write_tokens": self.cache_writes}
        usage = {"input_tokens": say.input_tokens, "output_tokens": say.output_tokens, "input_tokens_details": details}
        response = {"status": "completed", "output": items, "usage": usage}
        if say.stop in INCOMPLETE:
            response |= {"status": "incomplete", "incomplete_details": {"reason": say.stop}}
        elif say.stop not in (None, "refusal", "commentary"):
            response |= {"status": "failed", "error": {"code": say.stop, "message": f"It failed: {say.stop}."}}
        return events, [_event(f"response.{response['status']}", response=response)]

    def _items(self, say):
        """The ids of a turn share its mark, by which a replay can be seen to have lost the turn's reasoning."""
        mark = uuid.uuid4().hex[:12] + ("-reasoned" if self.reasons else "")
        items = []
        if self.reasons:
            summary = [{"type": "summary_text", "text": say.remark}] if say.remark else []
            sealed = {"encrypted_content": f"{self.organisation}:{mark}:whole"} if self.encrypts else {}
            items.append({"type": "reasoning", "id": f"rs_{mark}", "summary": summary} | sealed)
        if self.preamble:
            items.append(_message(f"msg0_{mark}", "commentary", {"type": "output_text", "text": self.preamble}))
        if say.stop == "refusal":
            items.append(_message(f"msg1_{mark}", "final_answer", {"type": "refusal", "refusal": say.text}))
        elif say.text:
            phase = "commentary" if say.calls or say.stop == "commentary" else "final_answer"
            items.append(_message(f"msg1_{mark}", phase, {"type": "output_text", "text": say.text}))
        for index, (name, arguments) in enumerate(say.calls):
            ids = {"id": f"fc{index}_{mark}", "call_id": f"call{index}_{mark}"}
            items.append({"type": "function_call", "name": name, "arguments": as_json(arguments)} | ids)
        return items

    def stream_error(self):
        return _event("error", code="server_error", message="The server had an error.", param=None)


def _event(kind, **fields):
    return f"event: {kind}\n" + data({"type": kind, **fields})


def _message(item_id, phase, part):
    return {"type": "message", "id": item_id, "role": "assistant", "phase": phase, "content": [part]}


def _item_events(index, item):
    if item["type"] == "reasoning":
        kind, text = "reasoning_summary_text", "".join(part["text"] for part in item["summary"])
        start = {"summary": [], "encrypted_content": "unfinished"}
    elif item["type"] == "function_call":
        kind, text, start = "function_call_arguments", item["arguments"], {"arguments": ""}
    else:
        part = item["content"][0]
        kind, text, start = part["type"], part.get("text") or part["refusal"], {"content": []}
    return [
        _event("response.output_item.added", output_index=index, item=item | start),
        *(_event(f"response.{kind}.delta", output_index=index, delta=piece) for piece in pieces(text)),
        _event("response.output_item.done", output_index=index, item=item),
    ]


def _check_schema(schema, strict):
    require(schema.get("type") == "object", "Invalid schema: the root must be of type object")
    require(not lacks_items(schema), "Invalid schema: array schema missing items")
    if not strict:
        return
    for node in subschemas(schema):
        require("type" in node or "anyOf" in node, "Invalid schema: it must have a 'type' key")
        require(not node.keys() & NOT_STRICT, f"Invalid schema: {node.keys() & NOT_STRICT} is not permitted")
        if "object" in node.get("type", ""):
            require(node.get("additionalProperties") is False, "Invalid schema: additionalProperties must be false")
            require(set(node.get("required", [])) == set(node["properties"]), "Invalid schema: all must be required")


def _check_items(items):
    require(items, "input is empty")
    open_calls, reasoned = [], set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        require(item.get("role") != "tool" and "tool_calls" not in item, "a message of chat completions")
        mark = item.get("id", "").partition("_")[2]
        if item.get("type") == "reasoning":
            require(item.get("encrypted_content", "").endswith(":whole"), "Items are not persisted with store: false")
            require(following.get("id", "").endswith(mark), "reasoning was provided without its following item")
            reasoned.add(mark)
        require(mark in reasoned or not mark.endswith("-reasoned"), "provided without its required reasoning item")
        if item.get("type") == "function_call":
            open_calls.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            require(item["call_id"] in open_calls, "No tool call found for function call output")
            open_calls.remove(item["call_id"])
    require(not open_calls, "No tool output found for function call")


def _decoded(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments
