"""What steps work with."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.told import Told
from agent.engine.effects import StepContext
from agent.engine.state import RunState
from agent.executor.agreed import Agreed, agreed_in
from agent.executor.strategy import Strategy
from agent.models.base import Model, Traits
from agent.run.details import RATES, RunOptions
from agent.run.steps import ModelStep, PlanStep
from agent.tools import catalogue
from agent.tools.conduct import Conduct
from agent.tools.context import ToolContext
from agent.tools.registry import ToolRegistry

if TYPE_CHECKING:
    from agent.memory.long_term import Memory

ValueCheck = Callable[[Any], str | None]  # what is wrong with a model's value, beyond its schema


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
    reading_for: Callable[[RunOptions], ReadingOptions] = options_or_variables
    workspace: Path | None = None  # the folder of its readings and its own metrics
    value_check: ValueCheck | None = None

    def reading(self, state: RunState) -> ReadingOptions:
        """How this run's files are read."""
        options = self.reading_for(state.details.options)
        data_rows = Told(self.workspace).data_rows() if state.inputs else ()
        return replace(options, data_rows=data_rows) if data_rows else options

    def told(self, state: RunState) -> Told:
        """What this run's tables mean, as far as anyone has said."""
        agreed = agreed_in(state) if state.inputs else Agreed()
        return Told(self.workspace, agreed.proposed, agreed.readings, agreed.likely_scales, state.parameters.get(RATES))

    def conduct_of(self, name: str) -> Conduct:
        """A user's tool that takes a built-in one's place, and declares nothing, is taken to do the same job."""
        if name in self.registry and (declared := self.registry.get(name).conduct) != Conduct():
            return declared
        return catalogue.conduct_of(name)

    def tool_context(self, context: StepContext, *, trusted: bool = False) -> ToolContext:
        by_model = context.step.origin == "model" or isinstance(context.step.spec, ModelStep | PlanStep)
        return ToolContext(
            context.folder,
            self.cache,
            context.state.inputs,
            trusted,
            by_model,
            context.state.parameters.get("amounts_in"),
            reading=self.reading(context.state),
            told=self.told(context.state),
        )
