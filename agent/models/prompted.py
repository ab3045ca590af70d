"""Tool use for a model that has none of its own, by asking for each action as schema-constrained JSON.

The models that need this are small and read slowly. So every text here is short, and each prompt begins with the one
before it, which lets the engine reuse what it has already read.
"""

import json
import secrets
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

from agent.models.base import (
    Message,
    Model,
    Progress,
    Reply,
    Request,
    ToolCall,
    ToolResults,
    ToolSpec,
    Traits,
    Usage,
    UserMessage,
)

ANSWER_CUE = "Answer my question from that result, in plain words and not JSON."


class PromptedTools:
    """Gives tools to any model that honours `Request.schema`. A reply holds at most one call."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def spec(self) -> str:
        return self._model.spec

    @spec.setter
    def spec(self, value: str) -> None:
        self._model.spec = value

    async def traits(self) -> Traits:
        return replace(await self._model.traits(), native_tools=False)

    def price(self, usage: Usage) -> float | None:
        return self._model.price(usage)

    async def close(self) -> None:
        await self._model.close()

    async def complete(self, request: Request, progress: Progress) -> Reply:
        plain = replace(request, messages=_as_text(request.messages), tools=(), tool_choice="auto")
        has_acted = any(isinstance(message, ToolResults) for message in request.messages)
        if not request.tools or (request.tool_choice == "none" and not has_acted):
            return await self._model.complete(plain, progress)

        finish = _finish_name(request.tools)
        plain = replace(plain, system=f"{request.system}\n\n{_describe(request.tools, finish)}".lstrip())
        spent = Usage()
        if request.tool_choice != "none":
            way_out = finish if request.tool_choice == "auto" else None
            if way_out:
                plain = _with_reminder(plain, request.messages[-1], way_out)
            schema = _action_schema(request.tools, way_out)
            chosen = await self._model.complete(replace(plain, schema=schema), _Unspoken(progress))
            if chosen.stop != "end":
                return replace(chosen, text="", native=None)
            name, arguments = _parse_action(chosen.text)
            if name is None or (name == finish and way_out is None):
                return Reply(stop="malformed", usage=chosen.usage)
            if name != finish:
                return Reply(tool_calls=(_call(name, arguments),), stop="tool_calls", usage=chosen.usage)
            spent = chosen.usage

        closing = [*_as_text(request.messages), UserMessage(ANSWER_CUE)]
        answer = await self._model.complete(replace(plain, messages=closing), progress)
        return replace(answer, usage=Usage(*map(sum, zip(astuple(spent), astuple(answer.usage), strict=True))))


class _Unspoken:
    """An action's JSON is not something the model said to the person."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def text(self, delta: str) -> None:
        pass

    def retry(self, reason: str, delay: float) -> None:
        self._progress.retry(reason, delay)


def _with_reminder(plain: Request, last: Message, finish: str) -> Request:
    """After a call that worked, says how to finish. Without that a small model copies its last call for ever."""
    if not isinstance(last, ToolResults) or any(outcome.is_error for outcome in last.outcomes):
        return plain
    reminder = f"If the task is done, reply {json.dumps({'tool': finish})}."
    return replace(plain, messages=[*plain.messages[:-1], UserMessage(f"{_results(last)}\n\n{reminder}")])


def _finish_name(tools: Sequence[ToolSpec]) -> str:
    name = "finish"
    while any(tool.name == name for tool in tools):
        name += "_"
    return name


def _describe(tools: Sequence[ToolSpec], finish: str) -> str:
    lines = ['To use a tool, reply {"tool": NAME, "arguments": {...}}. Tools:']
    for tool in tools:
        summary = " ".join(tool.description.strip().split("\n\n")[0].split())
        forms = tool.input_schema.get("anyOf", [tool.input_schema])
        arguments = dict.fromkeys(name for form in forms for name in form.get("properties", {}))
        lines.append(f"{tool.name}({', '.join(arguments)}): {summary}")
    lines.append(f"{finish}: when you are ready to answer.")
    return "\n".join(lines)


def _action_schema(tools: Sequence[ToolSpec], finish: str | None) -> dict[str, Any]:
    definitions: dict[str, Any] = {}
    actions = []
    for number, tool in enumerate(tools):
        # References resolve from the root, where two tools' definitions could have the same name.
        arguments = _rename_references(tool.input_schema, f"t{number}_")
        definitions |= {f"t{number}_{name}": value for name, value in arguments.pop("$defs", {}).items()}
        actions.append(_exactly({"tool": {"const": tool.name}, "arguments": arguments}))
    if finish:
        actions.append(_exactly({"tool": {"const": finish}}))
    return {"anyOf": actions} | ({"$defs": definitions} if definitions else {})


def _exactly(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _rename_references(node: Any, prefix: str) -> Any:
    if isinstance(node, list):
        return [_rename_references(item, prefix) for item in node]
    if not isinstance(node, dict):
        return node
    copy = {key: _rename_references(value, prefix) for key, value in node.items()}
    if isinstance(copy.get("$ref"), str):
        copy["$ref"] = copy["$ref"].replace("#/$defs/", f"#/$defs/{prefix}", 1)
    return copy


def _parse_action(text: str) -> tuple[str | None, Any]:
    """The tool's name and its arguments. Some servers accept a schema and then ignore it, which gives no name."""
    try:
        action = json.loads(text)
    except ValueError:
        return None, None
    if isinstance(action, dict) and isinstance(action.get("tool"), str):
        return action["tool"], action.get("arguments", {})
    return None, None


def _call(name: str, arguments: Any) -> ToolCall:
    call_id = f"call_{secrets.token_hex(6)}"
    if isinstance(arguments, dict):
        return ToolCall(call_id, name, arguments)
    return ToolCall(call_id, name, {}, error="The arguments must be a JSON object.")


def _results(results: ToolResults) -> str:
    return "\n\n".join(
        f"{'Error' if o.is_error else 'Result'} of {o.call.name}:\n{o.content}" for o in results.outcomes
    )


def _as_text(messages: Sequence[Message]) -> list[Message]:
    history: list[Message] = []
    for message in messages:
        if isinstance(message, ToolResults):
            history.append(UserMessage(_results(message)))
        elif isinstance(message, Reply) and message.tool_calls:
            actions = ({"tool": call.name, "arguments": call.arguments} for call in message.tool_calls)
            history.append(Reply("\n".join(json.dumps(action, ensure_ascii=False) for action in actions)))
        else:
            history.append(message)
    return history
