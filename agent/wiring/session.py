"""One process's stores, tools and models, built from the settings. Each is loaded on first use: the menu needs none."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.engine.threads import in_thread
from agent.errors import StoreError
from agent.models.choose import preload, resolve_spec
from agent.run.details import with_strategy
from agent.wiring import plugins
from agent.wiring.homes import HomeRecords
from agent.wiring.places import places
from agent.wiring.settings import DEFAULT_LIMITS, Settings
from agent.wiring.sources import Sources

if TYPE_CHECKING:
    from agent.documents.options import ReadingOptions
    from agent.documents.told import Told
    from agent.engine.driver import Answer, Observer
    from agent.engine.runs import RunEntry
    from agent.engine.state import RunState
    from agent.engine.step_state import Question
    from agent.engine.storage import Store
    from agent.memory.long_term import Memory
    from agent.orchestrator.runner import Runner
    from agent.wiring.parts import ServicesFactory
    from use_cases import UseCase


class Session:
    def __init__(self, settings: Settings, sources: Sources) -> None:
        self.id = os.urandom(4).hex()
        self.sources = sources
        self.settings = settings
        self.folder = Path.cwd()  # whose settings these are, even if it has no files that set any
        self.places = places(settings.home)
        self.log_file = self.places.storage / "logs" / "journeyman.jsonl"
        self.permissions = HomeRecords(self.places.storage / "permissions.json")  # scope -> the day it was given
        self.workflows = HomeRecords(self.places.storage / "workflows.json")  # path -> name
        self.on_notice: Callable[[str], None] = lambda notice: None
        self.broken: list[str] = []  # plugins and MCP servers
        self._location = settings.store or str(self.places.storage)
        self.watchers: list[Observer] = []  # of every run that the service drives in this process
        self._store: Store | None = None
        self._is_transient = False
        self._services_for: ServicesFactory | None = None
        self._closing = AsyncExitStack()

    @contextmanager
    def as_in(self, state: "RunState | None") -> Iterator[None]:
        """Work on a run with the options that it began with, unless this command gives others."""
        own, recorded = self.settings, state.details.options.stored() if state else {}
        self.settings = replace(own, **{name: value for name, value in recorded.items() if name not in own.flagged})
        try:
            yield
        finally:
            self.settings = own

    @property
    def model(self) -> str:
        return resolve_spec(self.settings.model)

    @property
    def model_in_words(self) -> str:
        return with_strategy(self.model, self.settings.strategy)

    @property
    def reading(self) -> "ReadingOptions":
        """How files are read. For those of a run, ask inside `as_in`."""
        from agent.documents.options import ReadingOptions
        from agent.run.details import RunOptions

        return ReadingOptions.of(RunOptions.read(self.settings.lasting))

    def for_exports(self, rates: object = None) -> tuple["ReadingOptions", "Told"]:
        """Blocking. How files are read outside any run, and what the workspace has been told about them."""
        from agent.documents.told import Told, workspace_folder

        told = Told(workspace_folder(self.places.storage, self.settings.workspace), rates=rates)
        return replace(self.reading, data_rows=told.data_rows()), told

    async def store(self, *, for_new_run: bool = False) -> "Store":
        from agent.wiring.parts import open_store

        if self._store is None:
            self._store = open_store(self._location, self.places.storage.parent)
            self._closing.push_async_callback(self._store.close)
        try:
            await self._store.init()
        except StoreError as error:
            if not (for_new_run and self.settings.store):
                raise
            if not self.settings.fallback_in_memory:
                raise StoreError(f"{error} To run without it, and keep nothing: --fallback-in-memory") from None
            from agent.store.transient import TransientStore

            self._store, self._is_transient = TransientStore(), True
            self.on_notice(
                f"{str(error).partition(' Once it works')[0]} Running in memory: files are written, but nothing is "
                "recalled or remembered, and the run cannot be resumed or traced once this process ends."
            )
        return self._store

    @cached_property
    def turns(self) -> "Store":
        """The journals of the conversations' turns. They are apart from the runs, so that no list of work has them."""
        from agent.wiring.parts import open_store

        store = open_store(self.places.conversations, self.places.storage.parent)
        self._closing.push_async_callback(store.close)
        return store

    async def unfinished(self) -> list["RunEntry"]:
        """This workspace's, newest first. A thread with a store of its own reads them, so typing is not held up."""

        async def read() -> list["RunEntry"]:
            from agent.engine import runs
            from agent.wiring.parts import open_store

            store = open_store(self._location)
            try:
                await store.init()
                listed = await runs.list_runs(store, settled=runs.FINISHED)
                return [entry for entry in listed if entry.status in runs.UNFINISHED]
            finally:
                await store.close()

        entries = await in_thread(lambda: asyncio.run(read()))
        return [entry for entry in entries if (entry.workspace or "default") == (self.settings.workspace or "default")]

    def forget_views(self, run_id: str) -> None:
        from agent.memory.session import remove_views

        remove_views(self.places.storage, run_id)

    def memory(self) -> "Memory":
        from agent.memory.long_term import Memory

        return Memory(self._location, scope=f"workspace:{self.settings.workspace or 'default'}")

    @cached_property
    def use_cases(self) -> dict[str, "UseCase"]:
        from use_cases import USE_CASES, UseCase

        cases = dict(USE_CASES)

        def add(case: Any) -> None:
            if not isinstance(case, UseCase):
                raise TypeError(f"it is a {type(case).__name__}, not a UseCase")
            cases[case.name] = case

        self._report(plugins.load("use_cases", UseCase, self.sources, add))
        return cases

    async def services_for(self) -> "ServicesFactory":
        """The first call loads plugins and starts MCP servers."""
        if self._services_for is None:
            from agent.tools import mcp
            from agent.tools.base import BaseTool
            from agent.tools.registry import ToolRegistry
            from agent.wiring.parts import ServicesFactory, default_tools
            from use_cases.code_review.nodes import NODES

            registry = ToolRegistry.with_builtins()
            for name, node in NODES.items():  # a graph is resumed from its nodes' names
                registry.register_node(node, name)
            problems = plugins.load("tools", BaseTool, self.sources, registry.register)
            served, broken = await self._closing.enter_async_context(mcp.connect(self.sources.mcp_servers))
            for tool in served:
                registry.register(tool)
            self._report(problems + broken)
            self._services_for = ServicesFactory(
                registry, self.places.cache, default_tools=default_tools(), storage=self.places.storage
            )
            self._closing.push_async_callback(self._services_for.close)
        self._services_for.memory = None if self._is_transient else self._location
        return self._services_for

    def _report(self, problems: list[str]) -> None:
        self.broken += problems
        for problem in problems:
            self.on_notice(problem)

    async def runner(
        self,
        observers: Sequence["Observer"],
        asker: "Callable[[Question], Awaitable[Answer | None]] | None",
        *,
        resuming: bool,
    ) -> "Runner":
        from agent.engine.driver import Hooks
        from agent.orchestrator.policy import policy_of_flags
        from agent.wiring.runner import build_runner

        settings = self.settings.with_defaults(**DEFAULT_LIMITS)
        self.permissions.read()  # a broken file is reported now, not in the middle of a step
        policy = replace(
            policy_of_flags(yes=settings.yes, auto_plan=settings.auto_plan),
            is_granted=lambda scope: scope in self.permissions.read(),
        )
        store = await self.store(for_new_run=not resuming)  # first, since a run that falls back has no memory
        services_for = await self.services_for()
        hooks = Hooks([*observers, *self.recorders, *self._views], policy, asker)
        return build_runner(
            settings, store, self.places.outputs, services_for, hooks, on_notice=self.on_notice, folder=self.folder
        )

    @cached_property
    def _views(self) -> list["Observer"]:
        from agent.memory.session import SessionViews

        return [] if self.settings.store else [SessionViews(self.places.storage, self.id, _decisions)]

    @cached_property
    def recorders(self) -> list["Observer"]:
        """These can follow many runs at once."""
        from agent.tracer import logs, otel

        recorders: list[Observer] = [logs.RunLog()]
        if exporter := otel.from_environment(lambda problem: self.on_notice(problem)):
            self._closing.callback(exporter.close)
            recorders.append(exporter)
        return recorders

    def note_answer(self, question: "Question", choice: str) -> None:
        from agent.orchestrator.policy import scope_of

        if choice == "always" and (scope := scope_of(question)):
            self.permissions.put(scope, time.strftime("%Y-%m-%d"))

    def warm_up(self) -> None:
        """Blocking: imports what the first task will need, while the user types."""
        for module in ("agent.writing.model_step", "agent.planner.step"):
            import_module(module)
        preload(self.model)

    async def close(self) -> None:
        await self._closing.aclose()


def _decisions(events: Sequence[Any]) -> list[dict[str, Any]]:
    from agent.tracer.tracer import Tracer

    return [decision.to_json() for decision in Tracer(events).decisions]
