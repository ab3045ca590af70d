"""Journeyman's Python API. Each name is imported on first use, so that the menu starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
    from agent.engine.graph import Graph, node
    from agent.engine.workflow_file import load_workflow
    from agent.errors import JourneymanError
    from agent.memory.long_term import Memory
    from agent.tools.base import BaseTool, ToolResult, tool
    from agent.tools.registry import ToolRegistry
    from agent.wiring.library import Agent, Orchestrator, WorkflowRunner, WorkflowStore

_HOMES = {
    "engine.definitions": ("StepDefinition", "StepType", "WorkflowDefinition"),
    "engine.graph": ("Graph", "node"),
    "engine.workflow_file": ("load_workflow",),
    "errors": ("JourneymanError",),
    "memory.long_term": ("Memory",),
    "tools.base": ("BaseTool", "ToolResult", "tool"),
    "tools.registry": ("ToolRegistry",),
    "wiring.library": ("Agent", "Orchestrator", "WorkflowRunner", "WorkflowStore"),
}

__all__ = [
    "Agent",
    "BaseTool",
    "Graph",
    "JourneymanError",
    "Memory",
    "Orchestrator",
    "StepDefinition",
    "StepType",
    "ToolRegistry",
    "ToolResult",
    "WorkflowDefinition",
    "WorkflowRunner",
    "WorkflowStore",
    "load_workflow",
    "node",
    "tool",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"agent.{module}"), name)
    raise AttributeError(f"module 'agent' has no attribute '{name}'")
