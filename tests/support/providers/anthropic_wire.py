"""The Messages API: Claude's, under the rules of its strictest model, or a compatible server's."""

import hashlib
import json
import re
import uuid

from tests.support.providers import script
from tests.support.providers.openai_wire import MODEL, OpenAIWire
from tests.support.providers.schema_rules import lacks_items, names_type
from tests.support.providers.wire import TOOL_NAME, as_json, data, pieces, require, subschemas

THINKING = ("thinking", "redacted_thinking")
PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
FORMAT_KEYWORDS = {
    *("type", "title", "description", "default", "enum", "const", "anyOf", "allOf", "$ref", "$defs"),
    *("properties", "required", "additionalProperties", "items", "minItems", "pattern", "format"),
}
TOOL_KEYWORDS = FORMAT_KEYWORDS | {
    *("oneOf", "not", "prefixItems", "maxItems", "uniqueItems", "minLength", "maxLength", "minimum", "maximum"),
    *("exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}


class AnthropicWire:
    """With a `flavour` it is a compatible server: "llama.cpp", "ollama", or "bare", which has only /v1/messages."""

    def __init__(self, flavour=None, **facts):
        self.flavour = flavour
        self.spec = f"anthropic:{MODEL}" if flavour else "anthropic:claude-sonnet-5-5"
        self._other_routes = OpenAIWire(flavour, **facts) if flavour in ("llama.cpp", "ollama") else None

    def env(self, url, key):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def describe(self, path, body):
        return self._other_routes.describe(path, body) if self._other_routes else None

    def read(self, path, body):
        require(path == "/v1/messages" and body.get("stream"), f"not a streamed message: {path}")
        messages = [{"role": message["role"], "content": _blocks(message["content"])} for message in body["messages"]]
        _check_turns(messages)
        blocks = [(message["role"], block) for message in messages for block in message["content"]]
        if self.flavour:
            _check_for_server(body)
        else:
            _check_parameters(body)
            _check_signatures(body)
            require(body.get("tools") or all(b["type"] != "tool_use" for _, b in blocks), "tool_use needs `tools`")
        return script.Seen(
            system=_text(body.get("system", [])),
            text="\n".join(b["text"] for role, b in blocks if role == "user" and b["type"] == "text"),
            tools=[tool["name"] for tool in body.get("tools", []) if "input_schema" in tool],
            schema=body.get("output_config", {}).get("format", {}).get("schema"),
            results=[_text(b.get("content", [])) for _, b in blocks if b["type"] == "tool_result"],
            calls=[(b["name"], b["input"]) for _, b in blocks if b["type"] == "tool_use"],
            body=body,
        )

    def stream(self, say, body):
        """The events that carry the content, and those that finish the reply."""
        usage = {
            "input_tokens": say.input_tokens - say.cached_tokens,
            "cache_read_input_tokens": say.cached_tokens or None,
            "output_tokens": 1,
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        events = [_event("message_start", message=message | {"stop_reason": None, "usage": usage}), _event("ping")]
        content = _servers_content(say, body, self.flavour) if self.flavour else _content(say, body)
        for index, (block, deltas) in enumerate(content):
            events.append(_event("content_block_start", index=index, content_block=block))
            events += [_event("content_block_delta", index=index, delta=delta) for delta in deltas]
            events.append(_event("content_block_stop", index=index))
        delta = {"stop_reason": say.stop or ("tool_use" if say.calls else "end_turn"), "stop_sequence": None}
        if say.stop == "refusal":
            delta["stop_details"] = {"type": "refusal", "category": "reasoning_extraction", "explanation": None}
        total = {"output_tokens": say.output_tokens}
        if say.sources:
            total["server_tool_use"] = {"web_search_requests": len(say.queries), "web_fetch_requests": 0}
        return events, [_event("message_delta", delta=delta, usage=total), _event("message_stop")]

    def stream_error(self):
        return _event("error", error={"type": "overloaded_error", "message": "Overloaded"})

    def error(self, fault, key):
        match fault:
            case script.BadKey():
                return _error(401, "authentication_error", f"invalid key {key}")
            case script.SpentQuota():
                return _error(400, "invalid_request_error", "Your credit balance is too low to access the API.")
            case script.SpendLimit(None):
                message = "You have reached your specified workspace API usage limits. You regain access on 2027-01-01."
                return _error(400, "invalid_request_error", message)
            case script.SpendLimit(code):
                return _error(429, "rate_limit_error", "Limit reached", error_code=code)
            case script.UnknownModel():
                return _error(404, "not_found_error", "model: not found")
            case script.Overflow():
                return _error(400, "invalid_request_error", "prompt is too long: 1000001 tokens > 1000000 maximum")
            case script.Overloaded():
                return _error(529, "overloaded_error", "Overloaded")
            case script.RateLimited(seconds):
                return _error(429, "rate_limit_error", "Slow down", {"retry-after": str(seconds)})
        return _error(fault.code, "invalid_request_error" if fault.code < 500 else "api_error", fault.message)


def with_personal_key(workspace, respond):
    """A `respond` for a key that is not scoped to one workspace."""

    def checked(seen):
        named = seen.headers.get("anthropic-workspace-id")
        if named is None:
            return script.Status(400, "anthropic-workspace-id is required when authenticating with this API key")
        return respond(seen) if named == workspace else script.Status(404, f"Workspace `{named}` not found.")

    return checked


def _error(status, kind, message, headers=None, **details):
    return status, {"type": "error", "error": {"type": kind, "message": message, "details": details}}, headers or {}


def _event(kind, **fields):
    return f"event: {kind}\n" + data({"type": kind, **fields})


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(content):
    return "".join(block["text"] for block in _blocks(content))


def _content(say, body):
    shown = say.remark if body.get("thinking", {}).get("display") == "summarized" else ""
    earlier = [b["signature"] for m in body["messages"] for b in _blocks(m["content"]) if b["type"] in THINKING]
    signature = f"{_prefix(body, len(body['messages']))}.{earlier[-1].split('.')[0] if earlier else ''}"
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(shown)]
    deltas.append({"type": "signature_delta", "signature": signature})
    yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces(say.text)]
    if say.sources:
        yield {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}}, []
        pages = [{"url": url, "title": title} for url, title in say.sources]
        found = [page | {"type": "web_search_result", "encrypted_content": "sealed"} for page in pages]
        yield {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": found}, []
        cited = {"type": "web_search_result_location", "encrypted_index": "sealed"}
        cited["cited_text"] = say.quote or say.text
        if say.text:  # only text can cite, so a turn that goes straight to a call has no citation
            deltas += [{"type": "citations_delta", "citation": page | cited} for page in pages]
    yield {"type": "text", "text": ""}, deltas  # sent even when empty, as the model sometimes does
    for name, arguments in say.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(as_json(arguments))]
        yield {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}, deltas


def _servers_content(say, body, flavour):
    """Its model thinks unless told not to, in the server's own way. Nothing is signed."""
    if flavour == "llama.cpp":
        thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
    else:
        thinks = body.get("thinking", {}).get("type") != "disabled"
    if thinks:
        yield {"type": "thinking", "thinking": ""}, [{"type": "thinking_delta", "thinking": say.remark or "Hm."}]
    if say.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(say.text)]
    for name, arguments in say.calls:
        block = {"type": "tool_use", "id": uuid.uuid4().hex, "name": name}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(as_json(arguments))]
        yield block if flavour == "llama.cpp" else block | {"input": {}}, deltas


def _check_for_server(body):
    """A real one ignores these, or acts on them in a way that was not meant."""
    require("effort" not in body.get("output_config", {}), "an effort turns thinking on")
    require(body.get("tool_choice", {}).get("type") != "none", "a tool_choice of none is ignored")
    require(all("input_schema" in tool for tool in body.get("tools", [])), "there are no server tools")


def _prefix(body, count):
    """A digest of everything ahead of message `count`. It needs no state, so it holds across servers."""

    def plain(content):
        blocks = (block for block in _blocks(content) if block["type"] not in THINKING)
        return [{key: value for key, value in block.items() if key != "cache_control"} for block in blocks]

    turns = [(message["role"], plain(message["content"])) for message in body["messages"][:count]]
    ahead = [plain(body.get("system", [])), body.get("tools"), turns]
    return hashlib.sha256(json.dumps(ahead, sort_keys=True).encode()).hexdigest()[:24]


def _check_signatures(body):
    previous = None
    for position, message in enumerate(body["messages"]):
        for block in _blocks(message["content"]):
            if block["type"] in THINKING:
                own, _, predecessor = block.get("signature", "").partition(".")
                holds = own == _prefix(body, position) and previous in (None, predecessor)
                require(holds, f"messages.{position}: thinking block is bound to a different conversation")
                previous = own


def _check_turns(messages):
    require(messages and messages[0]["role"] == "user", "the first message must be the user's")
    paused = any(block["type"] == "server_tool_use" for block in messages[-1]["content"])
    require(messages[-1]["role"] == "user" or paused, "this model does not support assistant prefill")
    open_calls, every_call = [], []
    for position, message in enumerate(messages):
        blocks = message["content"]
        require(blocks, f"messages.{position}: content must not be empty")
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "text blocks must contain non-whitespace text")
            require(not {"parsed_output"} & set(block), f"messages.{position}: extra inputs are not permitted")
            require(not block.get("is_error") or block.get("content"), "content cannot be empty if is_error is true")
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(answered) == sorted(open_calls), f"messages.{position}: tool_use ids and results do not pair")
        require(all(b["type"] == "tool_result" for b in blocks[: len(answered)]), "tool_result blocks must come first")
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        every_call += open_calls
    require(not open_calls, "tool_use ids were found without tool_result blocks")
    require(len(set(every_call)) == len(every_call), "tool_use ids must be unique")
    require(all(re.fullmatch(r"[\w-]+", name, re.ASCII) for name in every_call), "tool_use.id: invalid characters")


def _check_parameters(body):
    require(not {"temperature", "top_p", "top_k"} & set(body), "sampling parameters are not supported")
    require(0 < body.get("max_tokens", 0) <= 128_000, "max_tokens is missing or too high")
    require(body.get("thinking", {"type": "adaptive"})["type"] == "adaptive", "thinking must be adaptive")
    require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "forced tool_choice is not supported")
    require(body.get("tools") or "tool_choice" not in body, "tool_choice needs tools")
    require("system" not in body or _text(body["system"]).strip(), "system: text must not be empty")
    for tool in body.get("tools", []):
        require(TOOL_NAME.fullmatch(tool["name"]), f"invalid tool name {tool['name']}")
        if not tool.get("type", "").startswith("web_search_"):
            schema = tool["input_schema"]
            require(schema.get("type") == "object", "input_schema.type must be object")
            require(not {"anyOf", "oneOf", "allOf"} & set(schema), "input_schema: no combinators at the top level")
            require(not lacks_items(schema), "input_schema: an array needs items")
            for node in subschemas(schema):
                require(all(map(PROPERTY_NAME.fullmatch, node.get("properties", {}))), "invalid property key")
                require(set(node) <= TOOL_KEYWORDS, f"unknown keywords {sorted(set(node) - TOOL_KEYWORDS)}")
    nodes = list(subschemas(body.get("output_config", {}).get("format", {}).get("schema")))
    for node in nodes:
        require(set(node) <= FORMAT_KEYWORDS, f"format: unsupported keywords {sorted(set(node) - FORMAT_KEYWORDS)}")
        require(not names_type(node, "object") or node.get("additionalProperties") is False, "objects must be closed")
        require({"type", "anyOf"} & set(node), "format: a schema needs a type")
        # The service takes this, and may then skip the property, which loses a value in silence.
        needed = [name in node.get("required", []) for name in node.get("properties", {})]
        require(needed == sorted(needed, reverse=True), "format: an optional property comes before a required one")
        require(node.get("minItems", 0) <= 1, "minItems must be 0 or 1")
        require(not {"anyOf", "type"} <= set(node), "anyOf may not stand next to type")
    optional = sum(len(set(node.get("properties", {})) - set(node.get("required", []))) for node in nodes)
    require(optional <= 24, "format: the schema has too many optional parameters")
    unions = sum("anyOf" in node or isinstance(node.get("type"), list) for node in nodes)
    require(unions <= 16, "format: the schema has too many parameters with union types")
