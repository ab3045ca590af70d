import asyncio
import os

import pytest

from agent import ToolRegistry, WorkflowDefinition, tool
from agent.engine.driver import Hooks
from agent.orchestrator.assignment import Assignment
from agent.store.files import FileStore
from agent.wiring.parts import ServicesFactory
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from tests.support.providers import Say, provider_server

CHURN = "select round(100.0 * avg(churned), 1) as churn_percent from customers"
NOTE = "# Churn\n\nChurn is 37.5% of customers.\n\nWe hold $9,100 in cash.\n"


@pytest.fixture(autouse=True)
def no_ambient_export(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OTEL_", "LANGSMITH_", "JOURNEYMAN_TRACE"))]:
        monkeypatch.delenv(name)


class Rig:
    """Real runs on a file store, with a few plain tools and the observers that a test gives."""

    def __init__(self, folder):
        self.folder, self.store, self.observers = folder, FileStore(folder / "storage"), []
        self.broken = {"disk"}

        @tool(repeatable=True)
        async def echo(value: object = None) -> object:
            """Return the value."""
            return value

        @tool(repeatable=True)
        async def use(thing: str) -> str:
            """Fail while the thing is broken."""
            if thing in self.broken:
                raise OSError(f"{thing} is broken")
            return thing

        @tool(repeatable=True)
        async def pause(seconds: float) -> None:
            """Wait."""
            await asyncio.sleep(seconds)

        self.registry = ToolRegistry.with_builtins()
        for function in (echo, use, pause):
            self.registry.register(function)

    async def _drive(self, go, model):
        services_for = ServicesFactory(self.registry, self.folder / "cache")
        try:
            settings, hooks = Settings().with_flags(model=model), Hooks(self.observers)
            return await go(build_runner(settings, self.store, self.folder / "outputs", services_for, hooks))
        finally:
            await services_for.close()

    async def start(self, work, inputs=(), model="local", **options):
        return await self._drive(lambda runner: runner.start(Assignment(work, inputs, trusted=True, **options)), model)

    async def run(self, *steps, name="demo", **options):
        return await self.start(self.workflow(*steps, name=name), **options)

    async def resume(self, instance, definition=None):
        return await self._drive(lambda runner: runner.resume(instance.instance_id, definition), None)

    @staticmethod
    def workflow(*steps, name="demo"):
        return WorkflowDefinition(name=name, steps=[{"type": "tool"} | step for step in steps])

    def keep_only(self, instance, length):
        """Leave the journal as a kill after that many events would."""
        journal = self.folder / "storage" / "runs" / instance.instance_id / "journal.jsonl"
        journal.write_bytes(b"".join(journal.read_bytes().splitlines(keepends=True)[:length]))


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def write_the_note(seen):
    used = {"input_tokens": 1000, "output_tokens": 50, "cached_tokens": 400}
    if not seen.calls:
        count = {"sql": "select count(*) as customers from customers", "why": "To see the size of the table."}
        return Say(calls=[("query_data", count), ("query_data", {"sql": CHURN, "why": "The note needs it."})], **used)
    if len(seen.calls) == 2:
        return Say("Now I can write it.", [("write_file", {"path": "note.md", "content": NOTE})], **used)
    return Say("The note is ready.", **used)


@pytest.fixture
def run_note(rig, monkeypatch):
    """A model step that queries a table and writes one sourced and one invented figure."""
    table = rig.folder / "customers.csv"
    table.write_text("id,churned\n" + "".join(f"{n},{int(n < 3)}\n" for n in range(8)))
    note = {"id": "note", "type": "llm", "prompt": "Write on churn, confidentially.", "produces": ["note.md"]}
    note |= {"tools": ["query_data", "write_file"], "explanation": "Investors asked for it.", "depends_on": ["warm_up"]}

    async def run(provider="anthropic", respond=write_the_note, **options):
        with provider_server(provider, respond) as server:
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            steps = {"id": "warm_up", "tool": "echo"}, {"id": "aside", "tool": "echo"}, note
            return await rig.run(*steps, inputs=[table], model=server.spec, **options)

    return run
