"""The tools and graph nodes that a run may use, by name."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from agent import tools
from agent.engine.graph import Node, as_node
from agent.errors import InputError, nearest
from agent.tools.base import TOOL_NAME, BaseTool, FunctionTool


class ToolRegistry:
    def __init__(self, tools: Iterable[BaseTool | Callable[..., Any]] = ()) -> None:
        self._tools: dict[str, BaseTool] = {}
        self.nodes: dict[str, Node] = {}
        for tool in tools:
            self.register(tool)

    @classmethod
    def with_builtins(cls) -> "ToolRegistry":
        return cls(getattr(tools, name)() for name in tools.BUILTIN)

    def register(self, tool: BaseTool | Callable[..., Any]) -> BaseTool:
        """Add a tool, or a typed function as one. It takes the place of an earlier tool of that name."""
        if isinstance(tool, type):
            raise InputError(f"Register an instance, not the class: registry.register({tool.__name__}()).")
        if not isinstance(tool, BaseTool):
            tool = FunctionTool(tool)
        if not TOOL_NAME.fullmatch(getattr(tool, "name", "")):
            raise InputError(
                f"{type(tool).__name__} needs a name of up to 64 letters, digits, _ and -, starting with a letter."
            )
        self._tools[tool.name] = tool
        return tool

    def register_node(self, function: Callable[..., Any], name: str | None = None) -> Node:
        """Make a node known by name, so that a graph can list it and a later process can resume it."""
        name = name or (function.name if isinstance(function, Node) else function.__name__)
        self.nodes[name] = as_node(name, function)
        return self.nodes[name]

    def get(self, name: str) -> BaseTool:
        if name not in self._tools:
            raise InputError(f"There is no tool '{name}'.{nearest(name, self._tools)}")
        return self._tools[name]

    def names(self) -> list[str]:
        return list(self._tools)

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    def __iter__(self) -> Iterator[BaseTool]:
        return iter(self._tools.values())
