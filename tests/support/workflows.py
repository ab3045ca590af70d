"""Short ways to write workflows in tests, and tools that count what really happened."""

import asyncio
from collections import Counter

from agent import ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool
from agent.engine import runs
from agent.wiring.parts import open_store


def step(name, /, tool="echo", after=(), options=None, **inputs):
    return {"id": name, "type": "tool", "tool": tool, "depends_on": list(after), "inputs": inputs, **(options or {})}


def approval(name, after=(), **fields):
    return {"id": name, "type": "approval", "depends_on": list(after), **fields}


def flow(*steps, **fields):
    return WorkflowDefinition.model_validate({"steps": list(steps), **fields})


def statuses(instance):
    return {name: step.status for name, step in instance.steps.items()}


def asked(instance):
    return [(question.id, question.kind) for question in instance.questions]


class Rig:
    def __init__(self, location):
        self.location = str(location)
        self.sent = []
        self.calls = Counter()
        self.gate = asyncio.Event()
        self.at_gate = asyncio.Event()

        @tool(repeatable=True)
        async def echo(value=None):
            self.calls["echo"] += 1
            return value

        @tool
        async def send(value=None, hang: bool = False):
            self.sent.append(value)
            if hang:
                await hold.function()
            return value

        @tool(repeatable=True)
        async def hold():
            self.calls["hold"] += 1
            self.at_gate.set()
            await self.gate.wait()

        @tool
        async def flaky(failures: int, name: str = "flaky"):
            self.calls[name] += 1
            if self.calls[name] <= failures:
                raise ConnectionRefusedError(f"failure {self.calls[name]}")
            return self.calls[name]

        self.registry = ToolRegistry([echo, send, hold, flaky])

    def runner(self, **options):
        """A new runner on a newly opened store, as after a restart."""
        return WorkflowRunner(self.registry, store=WorkflowStore(self.location), **options)

    async def only_run(self):
        [entry] = await runs.list_runs(open_store(self.location))
        return entry

    async def run(self, definition, **options):
        return (await self.runner().run(definition, **options))[0]

    async def resume(self, instance, answers=None, **options):
        run_id = getattr(instance, "instance_id", instance)
        for question, choice in (answers or {}).items():
            await self.runner().answer(run_id, question, choice)
        return (await self.runner().resume(instance_id=run_id, **options))[0]
