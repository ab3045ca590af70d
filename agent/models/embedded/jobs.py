"""Translates a request into the engine's terms, and its answer back."""

import json
from typing import Any

from agent.models.base import Reply, Request, ToolResults, Traits, Usage
from agent.models.thinking import wants_thinking

# No penalty for repetition: it bends what a reply rightly copies, such as a figure or the text under revision.
SAMPLING = {"temperature": 0.2, "top_k": 40, "min_p": 0.05}
VARIED_TEMPERATURE = 0.8
# One fixed layout leaves no room for endless whitespace, and is the one that `json.dumps` puts in the history.
JSON_LAYOUT = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
SCHEMA_MAPS = ("properties", "$defs", "definitions")
SCHEMA_HOLDERS = ("items", "prefixItems", "anyOf", "oneOf", "additionalProperties")


def to_job(request: Request, traits: Traits) -> dict[str, Any]:
    """The request has no tools: `PromptedTools` has made a schema of them. A schema leaves no place for thinking."""
    thinks = request.schema is None and wants_thinking()
    options: dict[str, Any] = {"messages": _messages(request), "enable_thinking": thinks, **SAMPLING}
    if request.schema is not None:
        grammar = _closed(request.schema) | {"x-guidance": JSON_LAYOUT}
        options |= {"grammar_type": "json_schema", "grammar": json.dumps(grammar)}
    if request.stop_at:
        options["stop_seqs"] = list(request.stop_at)
    if request.varied:
        options["temperature"] = VARIED_TEMPERATURE
    return {"options": options, "window": traits.window, "max_tokens": min(request.max_tokens, traits.max_output)}


def to_reply(answer: dict[str, Any]) -> Reply:
    return Reply(answer["text"], stop=answer["stop"], usage=Usage(*answer["tokens"]))


def _closed(schema: Any) -> Any:
    """The schema with no unlisted properties, which JSON Schema allows by default and a small model would invent."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closed = schema | {key: _closed(schema[key]) for key in SCHEMA_HOLDERS if key in schema}
    closed |= {key: {name: _closed(part) for name, part in schema[key].items()} for key in SCHEMA_MAPS if key in schema}
    if "properties" in schema:
        closed.setdefault("additionalProperties", False)
    return closed


def _messages(request: Request) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        assert not isinstance(message, ToolResults)
        if isinstance(message, Reply):
            messages.append({"role": "assistant", "content": message.text})
        elif messages and messages[-1]["role"] == "user":  # many templates insist that turns alternate
            messages[-1]["content"] += f"\n\n{message.text}"
        else:
            messages.append({"role": "user", "content": message.text})
    return messages
