"""Chat completions, as vLLM, llama.cpp, Ollama or a server that says nothing about itself ("plain") offers them."""

import json
import uuid
from dataclasses import dataclass

from tests.support.providers import script
from tests.support.providers.wire import TOOL_NAME, as_json, data, pieces, require

MODEL = "test-model"


@dataclass
class OpenAIWire:
    flavour: str = "vllm"
    window: int = 131_072
    native_tools: bool = True
    parameters: int = 70_000_000_000
    loaded: bool = True  # Ollama reports a window only for a model that is in memory
    capabilities: tuple = ()  # older versions of Ollama list none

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
                return {"model_info": trained} | ({"capabilities": self.capabilities} if self.capabilities else {})
        return None

    def read(self, path, body):
        require(path == "/v1/chat/completions" and body.get("stream"), f"not a streamed completion: {path}")
        tools, messages = [tool["function"] for tool in body.get("tools", [])], body["messages"]
        require(body.get("tools") != [] and (tools or "tool_choice" not in body), "tool options without tools")
        require(not (tools and "response_format" in body), "response_format suppresses tool calls")
        require("max_tokens" in body or self.flavour == "plain", "max_tokens is missing")
        for tool in tools:
            require(TOOL_NAME.fullmatch(tool["name"]), f"invalid function name {tool['name']}")
            require(tool["parameters"].get("type") == "object", "parameters must be an object")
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

        events = [chunk({"role": "assistant", "content": None})]
        events += [chunk({"reasoning_content": piece}) for piece in pieces(say.remark)]
        events += [chunk({"content": piece}) for piece in pieces(say.text)]
        for index, (name, arguments) in enumerate(say.calls):
            call = {"index": index, "type": "function", "function": {"name": name, "arguments": ""}}
            if self.flavour == "llama.cpp":  # some builds send no id, and the arguments as an object
                events.append(chunk({"tool_calls": [call | {"function": {"name": name, "arguments": arguments}}]}))
                continue
            call |= {"id": f"call_{uuid.uuid4().hex[:12]}", "extra_content": {"signature": "signed"}}
            events.append(chunk({"tool_calls": [call]}))
            for piece in pieces(as_json(arguments)):
                events.append(chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}))
        ending = [chunk({}, say.stop or ("tool_calls" if say.calls else "stop"))]
        if body.get("stream_options", {}).get("include_usage"):
            drops_input = self.flavour in ("ollama", "plain")
            usage = {
                "prompt_tokens": min(say.input_tokens, self.window) if drops_input else say.input_tokens,
                "completion_tokens": say.output_tokens,
                "prompt_tokens_details": {"cached_tokens": say.cached_tokens},
            }
            ending.append(data({"id": "c1", "object": "chat.completion.chunk", "choices": [], "usage": usage}))
        return events, [*ending, "data: [DONE]\n\n"]

    def stream_error(self):
        return data(self.error(script.Overloaded(), "")[1])

    def error(self, fault, key):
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
        return _error(fault.code, fault.message)


def _error(status, message, code=None, headers=None):
    return status, {"error": {"message": message, "type": code or "error", "code": code}}, headers or {}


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
