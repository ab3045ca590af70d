"""Stands in for the property names that Claude refuses in a tool's schema, such as an MCP tool's `$filter`."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agent.models.base import Message, Reply, ToolSpec
from agent.models.schemas import Schema, nodes, tool_schema

ALLOWED = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
NOT_ALLOWED = re.compile(r"[^a-zA-Z0-9_.-]+")
LONGEST_STEM = 56
DIGEST_DIGITS = 6


class Aliases:
    """An alias ends in a digest of its name. So it is the same on every turn, and no key of free-form data equals it.

    That lets arguments be renamed at any depth, also below the point where a recursive schema was cut.
    """

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        schemas = [tool_schema(tool.input_schema) for tool in tools]
        objects = [node for schema in schemas for node in nodes(schema) if "properties" in node]
        names = {name for node in objects for name in node["properties"]}
        self._aliases: dict[str, str] = {}
        for name in sorted(names):
            if not ALLOWED.fullmatch(name):
                self._aliases[name] = _alias(name, taken={*names, *self._aliases.values()})
        for node in objects:
            self._rename_properties(node)
        self.tools = [
            {"name": tool.name, "description": tool.description, "input_schema": schema}
            for tool, schema in zip(tools, schemas, strict=True)
        ]

    def outgoing(self, messages: Sequence[Message]) -> list[Message]:
        return [_with_keys(message, self._aliases) if isinstance(message, Reply) else message for message in messages]

    def incoming(self, reply: Reply) -> Reply:
        """`native` keeps the aliases, since it is replayed as it came."""
        return _with_keys(reply, {alias: name for name, alias in self._aliases.items()})

    def _rename_properties(self, node: Schema) -> None:
        for name, child in node["properties"].items():
            if name in self._aliases:  # the tool's description and its errors use the real name
                child["description"] = f"Stands for {name!a}. {child.get('description', '')}".strip()
        node["properties"] = {self._aliases.get(name, name): child for name, child in node["properties"].items()}
        if "required" in node:
            node["required"] = [self._aliases.get(name, name) for name in node["required"]]


def _alias(name: str, taken: set[str]) -> str:
    stem = NOT_ALLOWED.sub("_", name).strip("_")[:LONGEST_STEM]
    digest = name
    while True:
        digest = hashlib.sha256(ascii(digest).encode()).hexdigest()
        alias = f"{stem}_{digest[:DIGEST_DIGITS]}"
        if alias not in taken:
            return alias


def _with_keys(reply: Reply, keys: Mapping[str, str]) -> Reply:
    if not keys:
        return reply
    calls = tuple(replace(call, arguments=_renamed(call.arguments, keys)) for call in reply.tool_calls)
    return replace(reply, tool_calls=calls)


def _renamed(value: Any, keys: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {keys.get(key, key): _renamed(item, keys) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, keys) for item in value]
    return value
