"""The process that `crash.py` kills, and the work that it does.

Every call adds a line to a ledger outside the store: its key, and a receipt that is new each time. So the ledger
shows how often a call really happened, and the receipts show which of those calls later steps built on.
"""

import asyncio
import os
import secrets
from pathlib import Path
from typing import Any

from agent import Graph, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, node, tool

LAPS = 4
CALL_SECONDS = 0.002


def enter(ledger: Path, key: str) -> str:
    receipt = secrets.token_hex(8)
    with ledger.open("a") as file:
        file.write(f"{key} {receipt}\n")
    return receipt


def entries(ledger: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in ledger.read_text().splitlines():
        key, receipt = line.split()
        found.setdefault(key, []).append(receipt)
    return found


def _call(name: str, key: str, *after: str, **more: Any) -> dict[str, Any]:
    return {"id": key, "type": "tool", "tool": name, "inputs": {"key": key, **more}, "depends_on": list(after)}


def workflow() -> WorkflowDefinition:
    each = {"type": "tool", "tool": "send", "inputs": {"key": "each-{{item}}"}}
    inner = {"steps": [_call("look", "inner-look"), _call("send", "inner-send", "inner-look")]}
    steps = [
        _call("look", "first"),
        _call("send", "large", "first", padding=100_000),  # too long for a line of the journal
        {"id": "each", "type": "map", "map_input": [1, 2, 3], "map_step": each, "depends_on": ["first"]},
        {"id": "inner", "type": "subworkflow", "sub_workflow": inner, "depends_on": ["first"]},
        {"id": "left", "type": "llm", "prompt": "Work on <left>.", "depends_on": ["first"]},
        {"id": "sign", "type": "approval", "depends_on": ["large", "each"]},
        {"id": "right", "type": "llm", "prompt": "Work on <right>.", "depends_on": ["sign"]},
        _call("send", "last", "inner", "left", "right"),
    ]
    return WorkflowDefinition.model_validate({"name": "crash", "steps": steps})


async def _work(kind: str, location: str, ledger: Path, run_id: str | None, model: str) -> None:
    async def act(key: str) -> str:
        await asyncio.sleep(CALL_SECONDS)
        receipt = enter(ledger, key)
        await asyncio.sleep(CALL_SECONDS)
        return receipt

    @tool
    async def send(key: str, padding: int = 0) -> str:
        """Something that must not happen twice."""
        return await act(f"send:{key}") + " " * padding

    @tool(repeatable=True)
    async def look(key: str) -> str:
        """Something that is safe to repeat."""
        return await act(f"look:{key}")

    @node(repeatable=True)
    async def count(state: dict[str, Any]) -> dict[str, Any]:
        return {"lap": state["lap"] + 1, "seen": await act(f"count:{state['lap'] + 1}")}

    async def pay(state: dict[str, Any]) -> dict[str, Any]:
        return {"paid": await act(f"pay:{state['lap']}")}

    async def tell(state: dict[str, Any], context: Any) -> dict[str, Any]:
        await context.complete(f"Work on <lap-{state['lap']}>.")
        await context.call("send", key=f"lap-{state['lap']}")
        return {"next": "count" if state["lap"] < LAPS else "end"}

    graph = Graph({"count": count, "pay": pay, "tell": tell}, {"count": "pay", "pay": "tell"})
    definition = graph if kind == "graph" else workflow()
    store = WorkflowStore(location)
    await store.init()
    runner = WorkflowRunner(ToolRegistry([send, look]), store=store, model=model)
    if run_id is None:
        await runner.run(definition, parameters={"lap": 0})
    else:
        await runner.resume(instance_id=run_id, definition=definition)


def main(kind: str, location: str, ledger: Path, run_id: str | None, model: str, environment: dict[str, str]) -> None:
    os.environ.update(environment)
    os.chdir(ledger.parent)
    asyncio.run(_work(kind, location, ledger, run_id, model))
