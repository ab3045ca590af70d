"""Stores, models and services from the user's choices."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from agent.engine.storage import Store
from agent.errors import missing_extra
from agent.executor.services import Services
from agent.models.base import Model
from agent.models.choose import open_model, resolve_spec
from agent.store.files import FileStore
from agent.tools.registry import ToolRegistry
from agent.wiring.strategy import strategy_for

if TYPE_CHECKING:
    from agent.memory.long_term import Memory

DEFAULT_TOOLS = ("read_file", "write_file", "query_data")  # of a model step in a workflow file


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

    registry: ToolRegistry
    cache: Path
    memory: str | None = None  # a folder or a URL; None remembers nothing
    default_tools: tuple[str, ...] | None = None
    web_search: bool = False
    on_download: Callable[[int, int], None] = lambda done, total: None
    models: dict[str, Model] = field(default_factory=dict)
    memories: dict[tuple[str, str], "Memory"] = field(default_factory=dict)  # by location and scope
    downloading: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __call__(self, spec: str | None, workspace: str | None) -> Services:
        spec = spec if spec in self.models else resolve_spec(spec)
        if spec not in self.models:
            self.models[spec] = open_model(spec)
        memory, registry = None, self.registry
        if self.memory is not None:
            from agent.memory.long_term import Memory
            from agent.memory.recall_tool import with_recall

            if (key := (self.memory, f"workspace:{workspace or 'default'}")) not in self.memories:
                self.memories[key] = Memory(self.memory, scope=key[1])
            memory = self.memories[key]
            registry = with_recall(registry, memory)
        shared = self.default_tools, self.web_search, self.on_download, self.downloading
        return Services(registry, self.models[spec], self.cache, strategy_for, memory, *shared)

    async def close(self) -> None:
        models, self.models = self.models, {}
        for model in models.values():
            await model.close()
