"""Stores, models and workbenches from the user's choices."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agent.engine.storage import Store
from agent.errors import missing_extra
from agent.executor.workbench import Workbench
from agent.models.base import Model
from agent.models.choose import open_model, resolve_spec
from agent.store.files import FileStore
from agent.tools.registry import ToolRegistry

DEFAULT_TOOLS = ("read_file", "write_file", "query_data")  # of a model step in a workflow file


def open_store(location: str | os.PathLike[str]) -> Store:
    """A folder of JSON files, or a database by its URL."""
    if "://" not in (location := os.fspath(location)):
        return FileStore(Path(location).expanduser().absolute())
    try:
        from agent.store.sql import SqlStore
    except ModuleNotFoundError:
        raise missing_extra("A database store", "sql") from None
    return SqlStore(location)


@dataclass
class Benches:
    """Makes workbenches, and keeps their models open from one run to the next."""

    registry: ToolRegistry
    cache: Path
    memory: str | None = None  # a folder or a URL; None remembers nothing
    default_tools: tuple[str, ...] | None = None
    web_search: bool = False
    on_download: Callable[[int, int], None] = lambda done, total: None
    models: dict[str, Model] = field(default_factory=dict)

    def __call__(self, spec: str | None, workspace: str | None) -> Workbench:
        spec = spec if spec in self.models else resolve_spec(spec)
        if spec not in self.models:
            self.models[spec] = open_model(spec)
        memory, registry = None, self.registry
        if self.memory is not None:
            from agent.memory.long_term import Memory
            from agent.memory.tool import with_recall

            memory = Memory(self.memory, scope=f"workspace:{workspace or 'default'}")
            registry = with_recall(registry, memory)
        return Workbench(
            registry, self.models[spec], self.cache, memory, self.default_tools, self.web_search, self.on_download
        )

    async def close(self) -> None:
        models, self.models = self.models, {}
        for model in models.values():
            await model.close()
