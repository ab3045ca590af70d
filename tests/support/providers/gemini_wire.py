"""Gemini's generateContent API."""

import base64
import json
import re

from tests.support.providers import script
from tests.support.providers.schema_rules import lacks_items
from tests.support.providers.wire import TOOL_NAME, data, pieces, require, subschemas

SIGNATURE = b"\xfb\xff\x00signed\xfe"  # not UTF-8, and different in the two base64 alphabets
SIGNATURES = (SIGNATURE, b"skip_thought_signature_validator")
KEYWORDS = {
    *("type", "format", "title", "description", "enum", "items", "prefixItems", "minItems", "maxItems", "minimum"),
    *("maximum", "anyOf", "oneOf", "properties", "additionalProperties", "required", "$defs", "$ref", "$id", "$anchor"),
}
RPC = "type.googleapis.com/google.rpc."


class GeminiWire:
    spec = "gemini:gemini-3.8-flash"

    def env(self, url, key):
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": key}

    def key(self, headers):
        return headers.get("x-goog-api-key", "")

    def describe(self, path, body):
        return None

    def read(self, path, body):
        require(re.fullmatch(r"/v1(beta)?/models/[\w.-]+:streamGenerateContent\?alt=sse", path), f"no route {path}")
        config = body.get("generationConfig", {})
        declared = [one for tool in body.get("tools", []) for one in tool.get("functionDeclarations", [])]
        _check_parameters(body, config, declared)
        _check_turns(body["contents"])
        parts = [(content["role"], part) for content in body["contents"] for part in content["parts"]]
        responses = [part["functionResponse"]["response"] for _, part in parts if "functionResponse" in part]
        calls = [part["functionCall"] for _, part in parts if "functionCall" in part]
        return script.Seen(
            system="".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", [])),
            text="\n".join(part["text"] for role, part in parts if role == "user" and "text" in part),
            tools=[one["name"] for one in declared],
            schema=config.get("responseJsonSchema"),
            results=[response.get("output", response.get("error")) for response in responses],
            calls=[(call["name"], call.get("args", {})) for call in calls],
            body=body,
        )

    def stream(self, say, body):
        """The events that carry the content, and those that finish the reply."""
        thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
        shown = say.remark if thinking.get("include_thoughts") or thinking.get("includeThoughts") else ""
        signed = {"thoughtSignature": base64.b64encode(SIGNATURE).decode()}
        broken = any(isinstance(arguments, str) for _, arguments in say.calls)
        parts = [{"text": piece, "thought": True} for piece in pieces(shown)]
        if say.sources and body.get("toolConfig", {}).get("includeServerSideToolInvocations"):
            search = {"id": "search_1", "toolType": "GOOGLE_SEARCH_WEB"}
            parts.append({"toolCall": search | {"args": {"queries": list(say.queries)}}} | signed)
            parts.append({"toolResponse": search | {"response": {"search_suggestions": "<div></div>"}}} | signed)
        parts += [{"text": piece} for piece in pieces(say.text)]
        for index, (name, arguments) in enumerate([] if broken else say.calls):
            call = {"name": name, "args": arguments} if arguments else {"name": name}
            parts.append({"functionCall": call} | (signed if index == 0 else {}))
        early = {"promptTokenCount": say.input_tokens, "candidatesTokenCount": 1}
        events = [
            data({"candidates": [{"content": {"role": "model", "parts": [part]}}], "usageMetadata": early})
            for part in parts
        ]
        usage = {
            "promptTokenCount": say.input_tokens,
            "cachedContentTokenCount": say.cached_tokens,
            "thoughtsTokenCount": say.output_tokens // 2,
            "candidatesTokenCount": say.output_tokens - say.output_tokens // 2,
        }
        if say.stop == "PROMPT_BLOCKED":
            return [], [data({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": usage})]
        last = {
            "content": {"role": "model", "parts": [{"text": ""} | ({} if say.calls else signed)]},
            "finishReason": say.stop or ("MALFORMED_FUNCTION_CALL" if broken else "STOP"),
        }
        if say.sources and not say.calls:  # a segment is a piece of the reply, and never of a page
            support = {"segment": {"text": say.text}, "groundingChunkIndices": list(range(len(say.sources)))}
            last["groundingMetadata"] = {
                "webSearchQueries": list(say.queries),
                "groundingChunks": [{"web": {"uri": url, "title": title}} for url, title in say.sources],
                "groundingSupports": [support],
            }
        return events, [data({"candidates": [last], "usageMetadata": usage})]

    def stream_error(self):
        return data(self.error(script.Overloaded(), "")[1])

    def error(self, fault, key):
        match fault:
            case script.BadKey():
                reason = {"@type": RPC + "ErrorInfo", "reason": "API_KEY_INVALID"}
                return _error(400, "INVALID_ARGUMENT", f"API key {key} not valid.", reason)
            case script.SpentQuota():
                quota = {"@type": RPC + "QuotaFailure", "violations": [{"quotaId": "RequestsPerDayPerProject"}]}
                return _error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", quota, _delay(0.01))
            case script.NoSearchQuota():
                message = "You exceeded your current quota, please check your plan and billing details."
                return _error(429, "RESOURCE_EXHAUSTED", message, {"@type": RPC + "Help", "links": []})
            case script.UnknownModel():
                return _error(404, "NOT_FOUND", "The model is not found for API version v1.")
            case script.Overflow():
                return _error(400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens.")
            case script.Overloaded():
                return _error(503, "UNAVAILABLE", "The model is overloaded.")
            case script.RateLimited(seconds):
                return _error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", _delay(seconds))
        return _error(fault.code, "INVALID_ARGUMENT" if fault.code < 500 else "INTERNAL", fault.message)


def with_free_key(respond):
    """A `respond` for a key without billing."""

    def checked(seen):
        may_search = any("googleSearch" in tool for tool in seen.body.get("tools", []))
        return script.NoSearchQuota() if may_search else respond(seen)

    return checked


def _error(code, status, message, *details):
    return code, {"error": {"code": code, "status": status, "message": message, "details": list(details)}}, {}


def _delay(seconds):
    return {"@type": RPC + "RetryInfo", "retryDelay": f"{seconds}s"}


def _check_turns(contents):
    require(contents and contents[-1]["role"] == "user", "the last turn must be the user's")
    open_calls, previous = [], None
    for content in contents:
        parts = content.get("parts")
        require(content["role"] in ("user", "model") and parts, "a turn needs a valid role and parts")
        require(all(part.get("text") != "" or "thoughtSignature" in part for part in parts), "empty text part")
        responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
        answered = [(response["name"], response.get("id")) for response in responses]
        require(answered == open_calls, "function responses must match the calls of the turn before")
        require(not responses or len(responses) == len(parts), "a function response turn may hold nothing else")
        require(not re.search(r'(?<!\\)"\$ref":', json.dumps(responses)), "$ref in a function response")
        calls = [part for part in parts if "functionCall" in part]
        if calls:
            require(previous == "user", "a function call turn must follow a user turn or a function response turn")
            signature = base64.urlsafe_b64decode(calls[0].get("thoughtSignature", ""))
            require(signature in SIGNATURES, "function call is missing a valid thought_signature")
        open_calls = [(part["functionCall"]["name"], part["functionCall"].get("id")) for part in calls]
        previous = content["role"]


def _check_parameters(body, config, declared):
    forbidden = {"temperature", "topP", "topK", "presencePenalty", "frequencyPenalty", "responseSchema"} & set(config)
    require(not forbidden, f"unsupported parameters {sorted(forbidden)}")
    require(config.get("maxOutputTokens", 1) <= 65_536, "maxOutputTokens is too high")
    thinking = json.dumps(config.get("thinkingConfig", {})).lower()
    require("budget" not in thinking and "minimal" not in thinking, "unsupported thinking setting")
    tool_config = body.get("toolConfig", {})
    require(declared or "functionCallingConfig" not in tool_config, "a calling mode needs function declarations")
    if declared and any("googleSearch" in tool for tool in body["tools"]):
        require(tool_config.get("includeServerSideToolInvocations"), "enable include_server_side_tool_invocations")
    schemas = [config.get("responseJsonSchema")]
    require(schemas == [None] or config.get("responseMimeType") == "application/json", "a schema needs the JSON type")
    for one in declared:
        require(TOOL_NAME.fullmatch(one["name"]), f"invalid function name {one['name']}")
        schemas.append(one.get("parameters_json_schema") or one["parametersJsonSchema"])
        require(schemas[-1].get("type") == "object", "parameters must be an object")
    require(not any(map(lacks_items, schemas)), "an array needs items")
    for node in (node for schema in schemas for node in subschemas(schema)):
        require(set(node) <= KEYWORDS, f"unsupported keywords {sorted(set(node) - KEYWORDS)}")
        require("$ref" not in node or all(key.startswith("$") for key in node), "$ref may have no siblings")
