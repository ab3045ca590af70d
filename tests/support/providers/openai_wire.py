"""Chat completions, as each flavour of server offers them.

The flavours are "vllm", "llama.cpp", "ollama", "lmstudio", "openrouter", and "plain", which says nothing about itself.
"""

import json
import re
import uuid
from dataclasses import dataclass, replace

from tests.support.providers import script
from tests.support.providers.schema_rules import lacks_items
from tests.support.providers.wire import TOOL_NAME, as_json, data, pieces, require

MODEL = "test-model"
TOOLS_NEED_RESPONSES = re.compile(r"gpt-(5\.6|6)")
THINKING_TOKENS = 600
LM_STUDIO_OVERFLOW = "The number of tokens to keep from the initial prompt is greater than the context length."


class Filtered:
    """Azure's content filter blocks the prompt."""


@dataclass
class OpenAIWire:
    flavour: str = "vllm"
    window: int = 131_072
    native_tools: bool = True
    parameters: int = 70_000_000_000
    loaded: bool = True  # Ollama and LM Studio report a window only for a model that is in memory
    capabilities: tuple = ()  # older versions of Ollama list none
    thinks: bool = False  # for THINKING_TOKENS of the reply's limit, unless it is told not to
    cache_writes: int = 0

    spec = f"openai:{MODEL}"

    def env(self, url, key):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key}

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def describe(self, path, body):
        """The answer of a route that tells about the server, if this flavour has it."""
        match self.flavour, path.partition("?")[0]:
            case _, "/v1/models":
                extra = {"vllm": {"max_model_len": self.window}, "llama.cpp": {"meta": {"n_params": self.parameters}}}
                extra["openrouter"] = {"context_length": self.window}
                owner = {"llama.cpp": "llamacpp", "ollama": "library"}.get(self.flavour, self.flavour)
                return {"object": "list", "data": [{"id": MODEL, "owned_by": owner} | extra.get(self.flavour, {})]}
            case "llama.cpp", "/props":
                return {
                    "default_generation_settings": {"n_ctx": self.window},
                    "chat_template_caps": {
                        "supports_tools": self.native_tools,
                        "supports_tool_calls": self.native_tools,
                    },
                }
            case "ollama", "/api/ps":
                return {"models": [{"name": f"{MODEL}:latest", "context_length": self.window}] if self.loaded else []}
            case "ollama", "/api/generate":
                self.loaded = True
                return {"model": MODEL, "done": True, "done_reason": "load"}
            case "ollama", "/api/show":
                trained = {"general.parameter_count": self.parameters, "llama.context_length": 262_144}
                shown = {"model_info": trained, "parameters": 'stop           "<|im_end|>"\ntemperature    0.6'}
                return shown | ({"capabilities": self.capabilities} if self.capabilities else {})
            case "lmstudio", route:
                return self._lm_studio(route, body)
        return None

    def _lm_studio(self, route, body):
        if route == "/api/v1/models":
            instances = [{"id": MODEL, "config": {"context_length": self.window}}] if self.loaded else []
            entry = {"key": MODEL, "loaded_instances": instances, "max_context_length": 262_144}
            entry["params_string"] = f"{self.parameters / 1e9:g}B"
            return {"models": [entry | {"capabilities": {"trained_for_tool_use": self.native_tools}}]}
        if route != "/v1/chat/completions":
            return {"error": f"Unexpected endpoint or method. ({route})"}
        self.loaded = True
        return None if body.get("stream") else {"choices": [{"message": {"role": "assistant", "content": "Hi"}}]}

    def read(self, path, body):
        require(path == "/v1/chat/completions" and body.get("stream"), f"not a streamed completion: {path}")
        tools, messages = [tool["function"] for tool in body.get("tools", [])], body["messages"]
        require(body.get("tools") != [] and (tools or "tool_choice" not in body), "tool options without tools")
        require(not (tools and "response_format" in body), "response_format suppresses tool calls")
        require("max_tokens" in body or self.flavour in ("plain", "openai"), "max_tokens is missing")
        if self.flavour in ("plain", "openai", "lmstudio", "openrouter"):
            require(not body.keys() & {"chat_template_kwargs", "reasoning_effort"}, "another server's field")
        if self.flavour == "openrouter":
            _check_reasoning_details(messages)
        for tool in tools:
            require(TOOL_NAME.fullmatch(tool["name"]), f"invalid function name {tool['name']}")
            require(tool["parameters"].get("type") == "object", "parameters must be an object")
            require(not lacks_items(tool["parameters"]), "Invalid schema: array schema missing items")
        _check_turns(messages)
        calls = [call["function"] for message in messages for call in message.get("tool_calls", [])]
        return script.Seen(
            system=messages[0]["content"] if messages[0]["role"] == "system" else "",
            text="\n".join(message["content"] for message in messages if message["role"] == "user"),
            tools=[tool["name"] for tool in tools],
            schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
            results=[message["content"] for message in messages if message["role"] == "tool"],
            calls=[(call["name"], json.loads(call["arguments"])) for call in calls],
            body=body,
        )

    def refuse(self, seen):
        """A fault that a well-formed request meets on this server."""
        if seen.tools and self.flavour == "openai" and TOOLS_NEED_RESPONSES.match(seen.body["model"]):
            return script.Status(
                400,
                f"Function tools with reasoning_effort are not supported for {seen.body['model']} in "
                "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            )
        if seen.tools and not self.native_tools and self.flavour == "ollama":
            return script.Status(400, f"{MODEL} does not support tools")
        if seen.tools and not self.native_tools and self.flavour == "vllm":
            return script.Status(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser')
        if self.flavour in ("vllm", "llama.cpp") and len(json.dumps(seen.body)) // 4 > self.window:
            return script.Overflow()
        return None

    def stream(self, say, body):
        """The events that carry the content, and those that finish the reply."""

        def chunk(delta, finish=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return data({"id": "c1", "object": "chat.completion.chunk", "model": MODEL, "choices": [choice]})

        say = self._after_thinking(say, body)
        events = [chunk({"role": "assistant", "content": None})]
        if self.flavour == "openrouter":
            events += [chunk({"reasoning_details": [detail]}) for detail in _streamed_details(say.remark)]
        name = "reasoning" if self.flavour in ("ollama", "openrouter") else "reasoning_content"
        events += [chunk({name: piece}) for piece in pieces(say.remark)]
        events += [chunk({"refusal" if say.stop == "refusal" else "content": piece}) for piece in pieces(say.text)]
        for index, (name, arguments) in enumerate(say.calls):
            call = {"index": index, "type": "function", "function": {"name": name, "arguments": ""}}
            if self.flavour == "llama.cpp":  # some builds send no id, and the arguments as an object
                events.append(chunk({"tool_calls": [call | {"function": {"name": name, "arguments": arguments}}]}))
                continue
            call |= {"id": f"call_{uuid.uuid4().hex[:12]}", "extra_content": {"signature": "signed"}}
            events.append(chunk({"tool_calls": [call]}))
            for piece in pieces(as_json(arguments)):
                events.append(chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}))
        ending = [chunk({}, "stop" if say.stop == "refusal" else say.stop or ("tool_calls" if say.calls else "stop"))]
        if body.get("stream_options", {}).get("include_usage"):
            drops_input = self.flavour in ("ollama", "plain")
            usage = {
                "prompt_tokens": min(say.input_tokens, self.window) if drops_input else say.input_tokens,
                "completion_tokens": say.output_tokens,
                "prompt_tokens_details": {"cached_tokens": say.cached_tokens, "cache_write_tokens": self.cache_writes},
            }
            ending.append(data({"id": "c1", "object": "chat.completion.chunk", "choices": [], "usage": usage}))
        return events, [*ending, "data: [DONE]\n\n"]

    def _after_thinking(self, say, body):
        """Ollama and the servers that run a chat template each have their own switch, and ignore the other."""
        if self.flavour == "ollama":
            is_off = body.get("reasoning_effort") == "none"
        else:
            is_off = body.get("chat_template_kwargs", {}).get("enable_thinking") is False
        if not self.thinks or is_off:
            return say
        if body["max_tokens"] <= THINKING_TOKENS:
            return replace(say, text="", calls=[], remark="Let me", stop="length", output_tokens=body["max_tokens"])
        return replace(say, remark="Let me see.", output_tokens=say.output_tokens + THINKING_TOKENS)

    def stream_error(self):
        return data(self.error(script.Overloaded(), "")[1])

    def error(self, fault, key):
        status, body, headers = self._usual_error(fault, key)
        if self.flavour == "lmstudio":
            body = {"error": LM_STUDIO_OVERFLOW if isinstance(fault, script.Overflow) else body["error"]["message"]}
        elif self.flavour == "openrouter":
            metadata = {"raw": json.dumps(body), "provider_name": "Upstream"}
            body = {"error": {"message": "Provider returned error", "code": status, "metadata": metadata}}
        return status, body, headers

    def _usual_error(self, fault, key):
        match fault:
            case script.BadKey():
                return _error(401, f"Incorrect API key provided: {key}", "invalid_api_key")
            case script.SpentQuota():
                return _error(429, "You exceeded your current quota.", "insufficient_quota")
            case script.UnknownModel():
                return _error(404, "The model does not exist.", "model_not_found")
            case script.Overflow() if self.flavour == "llama.cpp":
                return _error(400, "the request exceeds the available context size")
            case script.Overflow():
                return _error(400, f"This model's maximum context length is {self.window} tokens.")
            case script.Overloaded():
                return _error(503, "The server is overloaded.")
            case script.RateLimited(seconds):
                return _error(429, "Slow down.", "rate_limit_exceeded", {"retry-after": str(seconds)})
            case Filtered():
                return _error(400, "The prompt triggered the content management policy.", "content_filter")
        return _error(fault.code, fault.message)


def _error(status, message, code=None, headers=None):
    return status, {"error": {"message": message, "type": code or "error", "code": code}}, headers or {}


def _streamed_details(thinking):
    """A signed block in pieces, with the signature last, and then an encrypted block under the same index."""
    block = {"type": "reasoning.text", "index": 0}
    parts = [block | {"text": piece, "signature": ""} for piece in pieces(thinking)]
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "sealed"}
    return [*parts, block | {"signature": f"signed:{thinking}"}, sealed]


def _check_reasoning_details(messages):
    for message in messages:
        if not any(call["id"].startswith("call_") for call in message.get("tool_calls", [])):
            continue  # not a turn of this server's
        details = message.get("reasoning_details")
        require(details, "reasoning details must be preserved in each request")
        signed, *others = details
        require(signed.get("signature") == f"signed:{signed.get('text', '')}", "Invalid signature in thinking block")
        require([other.get("data") for other in others] == ["sealed"], "the encrypted reasoning is missing")


def _check_turns(messages):
    require(messages and messages[-1]["role"] in ("user", "tool"), "the last message must be a user's or a tool's")
    require(all(message["role"] != "system" for message in messages[1:]), "only the first message may be `system`")
    open_calls, previous = [], None
    for message in messages:
        if message["role"] == "tool":
            require(message["tool_call_id"] in open_calls, "a tool message must answer a call")
            open_calls.remove(message["tool_call_id"])
        else:
            require(not open_calls, "every tool call needs a tool message")
            require(message["role"] != previous, "conversation roles must alternate")
            require(message.get("tool_calls") != [], "tool_calls must not be empty")
            require(message.get("tool_calls") or isinstance(message.get("content"), str), "content is missing")
            for call in message.get("tool_calls", []):
                require(call.get("id") and call["id"] not in open_calls, "tool calls need distinct ids")
                require(_is_object(call["function"]["arguments"]), "arguments must be a JSON object in a string")
                open_calls.append(call["id"])
        previous = message["role"]
    require(not open_calls, "every tool call needs a tool message")


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False
