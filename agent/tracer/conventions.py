"""A span's name and attributes in the terms of the GenAI conventions and of LangSmith.

The names are plain strings, because the constants of the OpenTelemetry packages are marked deprecated.
"""

import json
from typing import Any

from agent.engine.state import RunState
from agent.run.details import RunKind
from agent.run.steps import ModelStep
from agent.run.stored import Json
from agent.tracer.spans import Span
from agent.tracer.text import bounded

LONGEST_CONTENT = 32_000  # characters in one attribute, roughly
PROVIDERS = {"gemini": "gcp.gemini"}
LANGSMITH_KINDS = {"model": "llm", "tool": "tool"}

Attributes = dict[str, Any]
Description = tuple[str, Attributes, Attributes]  # a span's name, the facts about it, and what was said in it


def describe(span: Span, state: RunState, content: bool) -> tuple[str, Attributes]:
    """Without `content`, nothing that a person, a model or a file said is included, only names and numbers."""
    name, facts, said = {"model": _model, "tool": _tool, "step": _step, "run": _run}[span.kind](span, state)
    facts |= {
        "gen_ai.conversation.id": state.run_id,
        "langsmith.span.kind": LANGSMITH_KINDS.get(span.kind, "chain"),
        "langsmith.metadata.run_id": state.run_id,
        "journeyman.step": span.step or None,
        "journeyman.status": span.status,
        "error.type": span.status if span.status in ("failed", "interrupted") else None,
    }
    if content:
        facts |= {key: _as_json(value) for key, value in said.items() if value}
    return name, {key: value for key, value in facts.items() if value is not None}


def as_text(text: str) -> str:
    """Protobuf refuses a whole batch over one lone surrogate, which a file name can hold."""
    return text[: 2 * LONGEST_CONTENT].encode(errors="replace").decode()


def _as_json(value: Any) -> str:
    text = json.dumps(bounded(value, LONGEST_CONTENT, LONGEST_CONTENT // 2), ensure_ascii=False, default=str)
    return text.encode(errors="replace").decode()


def _run(span: Span, state: RunState) -> Description:
    said = {"gen_ai.prompt": span.request and {"task": span.request}}
    if state.created.kind == RunKind.TASK:  # its name is taken from the task, which is content
        facts = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "journeyman"}
        return "invoke_agent journeyman", facts, said
    return f"invoke_workflow {as_text(span.name)}", {"gen_ai.operation.name": "invoke_workflow"}, said


def _step(span: Span, state: RunState) -> Description:
    spec = state.steps[span.step].spec
    facts = {"journeyman.step.type": spec.type}
    said = {"gen_ai.completion": _completion(span)}
    if isinstance(spec, ModelStep):
        facts |= {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": span.step}
        return f"invoke_agent {span.step}", facts, said
    return f"step {span.step}", facts, said


def _completion(span: Span) -> Attributes | None:
    return None if span.output is None else {"output": span.output}


def _tool(span: Span, state: RunState) -> Description:
    said = {
        "gen_ai.tool.call.arguments": span.request,
        "gen_ai.tool.call.result": span.output,
        "gen_ai.prompt": span.request,
        "gen_ai.completion": _completion(span),
    }
    name = as_text(span.name)
    return f"execute_tool {name}", {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}, said


def _model(span: Span, state: RunState) -> Description:
    provider, _, model = span.name.partition(":")
    model, request, reply = model or provider, span.request or {}, span.output or {}
    facts = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": PROVIDERS.get(provider, provider),
        "gen_ai.request.model": model,
        "gen_ai.request.max_tokens": request.get("max_tokens"),
        "gen_ai.response.finish_reasons": [reply["stop"]] if "stop" in reply else None,
        "gen_ai.usage.input_tokens": span.usage.get("input_tokens"),
        "gen_ai.usage.output_tokens": span.usage.get("output_tokens"),
        "gen_ai.usage.cache_read.input_tokens": span.usage.get("cache_read_tokens") or None,
        "gen_ai.usage.cache_write.input_tokens": span.usage.get("cache_write_tokens") or None,
        "journeyman.purpose": span.purpose or None,
        "journeyman.cost_usd": span.cost_usd,
    }
    return f"chat {model}", facts, _prompt(request) | _reply(reply)


def _prompt(request: Json) -> Attributes:
    system, texts = request.get("system"), request.get("messages", [])
    turns = [{"role": "user", "content": text} for text in texts]
    if system:
        turns.insert(0, {"role": "system", "content": system})
    if not turns:
        return {}
    return {
        "gen_ai.system_instructions": _parts(system),
        "gen_ai.input.messages": [{"role": "user", "parts": _parts(text)} for text in texts],
        "gen_ai.prompt": {"messages": turns},
    }


def _reply(reply: Json) -> Attributes:
    if not reply:
        return {}
    text = reply.get("text", "")
    calls = [{key: call[key] for key in ("id", "name", "arguments")} for call in reply.get("tool_calls", ())]
    parts = _parts(text) + [{"type": "tool_call"} | call for call in calls]
    return {
        "gen_ai.output.messages": [{"role": "assistant", "parts": parts, "finish_reason": reply.get("stop")}],
        "gen_ai.completion": {"messages": [{"role": "assistant", "content": text, "tool_calls": calls}]},
    }


def _parts(text: str | None) -> list[dict[str, Any]]:
    return [{"type": "text", "content": text}] if text else []
