"""Stores, models and services from the user's choices.

Tools, services and memory are imported on first use: a command that only reads the store does without them.
"""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.told import workspace_folder
from agent.engine.storage import Store
from agent.errors import missing_extra
from agent.models.choose import open_model, resolve_spec
from agent.run.details import RunOptions
from agent.store.files import FileStore

if TYPE_CHECKING:
    from agent.executor.services import Services, ValueCheck
    from agent.memory.long_term import Memory
    from agent.models.base import Model
    from agent.tools.registry import ToolRegistry

NO_OPTIONS = RunOptions()


def default_tools() -> tuple[str, ...]:
    """Of a model step in a workflow file."""
    from agent.tools.catalogue import names_where

    return names_where(lambda conduct: conduct.is_default)


def open_store(location: str | os.PathLike[str], home: Path | None = None) -> Store:
    """A folder of JSON files, or a database by its URL."""
    if "://" not in (location := os.fspath(location)):
        return FileStore(Path(location).expanduser().absolute(), home)
    try:
        from agent.store.sql import SqlStore
    except ModuleNotFoundError:
        raise missing_extra("A database store", "sql") from None
    return SqlStore(location, home)


@dataclass
class ServicesFactory:
    """Makes services, and keeps their models and memories open from one run to the next."""

    registry: "ToolRegistry"
    cache: Path
    memory: str | None = None  # a folder or a URL; None remembers nothing
    default_tools: tuple[str, ...] | None = None
    storage: Path | None = None  # where workspaces keep their readings and metrics
    value_check: "ValueCheck | None" = None
    on_download: Callable[[int, int], None] = lambda done, total: None
    models: dict[str, "Model"] = field(default_factory=dict)
    memories: dict[tuple[str, str], "Memory"] = field(default_factory=dict)  # by location and scope
    downloading: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __call__(self, spec: str | None, workspace: str | None, options: RunOptions = NO_OPTIONS) -> "Services":
        from agent.executor.services import Services
        from agent.wiring.strategy import strategy_for

        memory = None if options.no_memory else self._memory_of(workspace)
        return Services(
            self._registry_with(memory),
            self._model(spec),
            self.cache,
            strategy_for,
            memory=memory,
            default_tools=self.default_tools,
            web_search=bool(options.web_search),
            on_download=self.on_download,
            downloading=self.downloading,
            reading_for=cache(partial(_reading, options)),  # every tool call asks
            workspace=workspace_folder(self.storage, workspace) if self.storage else None,
            value_check=self.value_check,
        )

    def _model(self, spec: str | None) -> "Model":
        if spec not in self.models:  # a program's own model object may have any spec
            spec = resolve_spec(spec)
        if spec not in self.models:
            self.models[spec] = open_model(spec)
        return self.models[spec]

    def _memory_of(self, workspace: str | None) -> "Memory | None":
        if self.memory is None:
            return None
        from agent.memory.long_term import Memory

        scope = f"workspace:{workspace or 'default'}"
        if (self.memory, scope) not in self.memories:
            self.memories[self.memory, scope] = Memory(self.memory, scope=scope)
        return self.memories[self.memory, scope]

    def _registry_with(self, memory: "Memory | None") -> "ToolRegistry":
        if memory is None:
            return self.registry
        from agent.memory.recall_tool import with_recall

        return with_recall(self.registry, memory)

    async def close(self) -> None:
        models, self.models = self.models, {}
        for model in models.values():
            await model.close()


def _reading(chosen: RunOptions, recorded: RunOptions) -> ReadingOptions:
    """The options that were chosen for this drive, else those that the run began with."""
    return options_or_variables(RunOptions.read(recorded.stored() | chosen.stored()))
