"""Journeyman's Python API. Each name is imported on first use, so that the menu starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
    from agent.engine.following import RunEvent
    from agent.engine.graph import Graph, node
    from agent.engine.workflow_file import load_workflow
    from agent.errors import InputError, JourneymanError, OutcomeUnknownError, RunNotFoundError
    from agent.executor.node_context import NodeContext
    from agent.memory.long_term import Memory
    from agent.models.base import Model
    from agent.orchestrator.instance import WorkflowInstance
    from agent.tools.base import BaseTool, ToolResult, tool
    from agent.tools.registry import ToolRegistry
    from agent.wiring.library import Agent, Orchestrator, RunSummary, WorkflowRunner, WorkflowStore

_HOMES = {
    "engine.definitions": ("StepDefinition", "StepType", "WorkflowDefinition"),
    "engine.graph": ("Graph", "node"),
    "engine.workflow_file": ("load_workflow",),
    "engine.following": ("RunEvent",),
    "errors": ("InputError", "JourneymanError", "OutcomeUnknownError", "RunNotFoundError"),
    "models.base": ("Model",),
    "executor.node_context": ("NodeContext",),
    "orchestrator.instance": ("WorkflowInstance",),
    "memory.long_term": ("Memory",),
    "tools.base": ("BaseTool", "ToolResult", "tool"),
    "tools.registry": ("ToolRegistry",),
    "wiring.library": ("Agent", "Orchestrator", "RunSummary", "WorkflowRunner", "WorkflowStore"),
}

__all__ = [
    "Agent",
    "BaseTool",
    "Graph",
    "InputError",
    "JourneymanError",
    "Memory",
    "Model",
    "NodeContext",
    "Orchestrator",
    "OutcomeUnknownError",
    "RunEvent",
    "RunNotFoundError",
    "RunSummary",
    "StepDefinition",
    "StepType",
    "ToolRegistry",
    "ToolResult",
    "WorkflowDefinition",
    "WorkflowInstance",
    "WorkflowRunner",
    "WorkflowStore",
    "load_workflow",
    "node",
    "tool",
]


def _from_its_home(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"agent.{module}"), name)
    raise AttributeError(f"module 'agent' has no attribute '{name}'")


if not TYPE_CHECKING:  # or a type checker would accept any name from here
    __getattr__ = _from_its_home
