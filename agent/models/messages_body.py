"""The parameters of a Messages request, other than its history."""

from typing import Any

from agent.models.base import Reply, Request
from agent.models.reply_schemas import claude_schema
from agent.models.retry import unenforceable
from agent.models.schemas import CONSTRAINTS, simplify
from agent.models.thinking import wants_thinking
from agent.models.turns import encodable

Json = dict[str, Any]

CACHE = {"type": "ephemeral"}
# "direct" keeps the search out of code execution, which not every model has.
WEB_SEARCH = {"type": "web_search_20260318", "name": "web_search", "max_uses": 5, "allowed_callers": ["direct"]}


def claude_body(model: str, request: Request, tools: list[Json]) -> Json:
    """By the rules of the strictest current model."""
    body: Json = {"model": model, "max_tokens": request.max_tokens}
    if request.system.strip():  # marked by itself, so that steps with one prompt share its cache entry
        body["system"] = [{"type": "text", "text": encodable(request.system), "cache_control": CACHE}]
    if request.web_search:
        tools = [*(tool for tool in tools if tool["name"] != WEB_SEARCH["name"]), WEB_SEARCH]
    if tools:  # only then will this conversation be sent again, and repay the fee for caching it
        body |= {"tools": tools, "cache_control": CACHE}
        if request.tool_choice == "none":  # forcing a call is refused, so "required" is "auto"
            body["tool_choice"] = {"type": "none"}
    elif used := {call.name: None for m in request.messages if isinstance(m, Reply) for call in m.tool_calls}:
        declared = [{"name": name, "input_schema": {"type": "object"}} for name in used]
        body |= {"tools": declared, "tool_choice": {"type": "none"}}  # a history with calls needs its tools
    if "-4-5" not in model:  # the 4.5 models know neither adaptive thinking nor effort
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
        body["output_config"] = {"effort": "medium"}
    if request.schema:
        if (schema := claude_schema(request.schema)) is None:
            raise unenforceable()
        body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": schema}
    return body


def server_body(model: str, request: Request, tools: list[Json]) -> Json:
    """For a compatible server, which has no search and no cache to switch on."""
    body: Json = {"model": model, "max_tokens": request.max_tokens}
    if request.system.strip():
        body["system"] = encodable(request.system)
    if tools and request.tool_choice != "none":  # these servers ignore a choice of none
        body["tools"] = tools
        if request.tool_choice == "required":
            body["tool_choice"] = {"type": "any"}
    if request.schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": simplify(request.schema, CONSTRAINTS)}}
    return body


def thinking_switch(request: Request) -> Json:
    """For a compatible server. Ollama reads `thinking`, and llama.cpp only what its chat template is given."""
    is_on = wants_thinking()
    thinking = {"type": "enabled", "budget_tokens": request.max_tokens // 2} if is_on else {"type": "disabled"}
    return {"thinking": thinking, "extra_body": {"chat_template_kwargs": {"enable_thinking": is_on}}}
