"""What steps work with."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agent.engine.effects import StepContext
from agent.executor.strategy import Strategy
from agent.models.base import Model, Traits
from agent.tools.context import ToolContext
from agent.tools.registry import ToolRegistry

if TYPE_CHECKING:
    from agent.memory.long_term import Memory


@dataclass(frozen=True)
class Services:
    registry: ToolRegistry
    model: Model
    cache: Path
    strategy_for: Callable[[Traits], Strategy]  # by the traits on record, since a resume may bring another model
    memory: "Memory | None" = None
    default_tools: tuple[str, ...] | None = None  # of a model step that names none; None is the whole registry
    web_search: bool = False
    on_download: Callable[[int, int], None] = lambda done, total: None  # bytes; called from a thread
    downloading: asyncio.Lock = field(default_factory=asyncio.Lock)

    def tool_context(self, context: StepContext, *, trusted: bool = False) -> ToolContext:
        by_model = context.step.origin == "model" or context.step.type == "llm"
        return ToolContext(
            context.folder,
            self.cache,
            context.state.inputs,
            trusted,
            by_model,
            context.state.parameters.get("amounts_in"),
        )
