"""The work that the crash benchmark disturbs: a workflow, a graph and a planned task, and the model that serves them.

Every call is entered in a ledger outside the store, and returns a receipt that is new each time. So the ledger shows
how often a call really happened, and the receipts in the journal show which of those calls are on record.
"""

import asyncio
import json
import re
import secrets
import zlib
from collections.abc import Callable
from typing import Any

from agent import Graph, ToolRegistry, WorkflowDefinition, node, tool
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say, Seen

Enter = Callable[[str], str]  # enters a call in the ledger by its key, and returns the receipt

KINDS = ("workflow", "graph", "task")
UNREPEATABLE = ("send:", "pay:")
RECEIPT = re.compile(r"receipt-[g-v]{16}")
LAPS = 4
CALL_SECONDS = 0.002

TASK = "Tell the team, then write that we sold 5 apples to note.md"
DRAFT = "We sold 5 apples."
UNSOURCED = "61.3%"
REVISED = f"{DRAFT}\n\nThe margin is {UNSOURCED} this year."
MENDED = f"Our margin is {UNSOURCED} this year"
PREFERENCE = "From now on, always use bullet points."
REQUEST = f"Add the margin. {PREFERENCE}"


def _lines(name: str, count: int) -> str:
    return "".join(f"line {number} of {name}\n" for number in range(count))


# The files that each kind of run ends with. The longer ones do not fit in a line of the journal.
FILES = {
    "workflow": {"short.log": _lines("short", 30), "long.log": _lines("long", 5000)},
    "graph": {f"lap-{lap}.log": _lines("a lap", 1200 * lap) for lap in range(1, LAPS + 1)},
    "task": {"note.md": REVISED},
}
# How many different calls it makes, apart from the model's, whose number depends on the errors that it is shown.
CALLS = {"workflow": 12, "graph": 3 * LAPS, "task": 1}
# In a chain, each call builds on the one before it.
CHAINS = {
    "workflow": [
        ["look:first", "send:large", "look:right", "send:right", "send:last"],
        ["look:first", "look:inner-look", "send:inner-send", "send:last"],
        ["look:first", "look:left", "send:left", "send:last"],
    ],
    "graph": [[f"{name}{lap}" for lap in range(1, LAPS + 1) for name in ("count:", "pay:", "send:lap-")]],
    "task": [],
}


def new_receipt() -> str:
    """It has no digits, which the figure check would take for claims."""
    return "receipt-" + "".join(secrets.choice("ghijklmnopqrstuv") for _ in range(16))


async def _act(enter: Enter, key: str) -> str:
    await asyncio.sleep(CALL_SECONDS)
    receipt = enter(key)
    await asyncio.sleep(CALL_SECONDS)
    return receipt


def registry(enter: Enter) -> ToolRegistry:
    @tool
    async def send(key: str, padding: int = 0) -> str:
        """Something that must not happen twice."""
        return await _act(enter, f"send:{key}") + " " * padding

    @tool(repeatable=True)
    async def look(key: str) -> str:
        """Something that is safe to repeat."""
        return await _act(enter, f"look:{key}")

    return ToolRegistry([send, look, ToolRegistry.with_builtins().get("write_file")])


def _call(name: str, key: str, *after: str, **more: Any) -> dict[str, Any]:
    return {"id": key, "type": "tool", "tool": name, "inputs": {"key": key, **more}, "depends_on": list(after)}


def _write(name: str, after: str) -> dict[str, Any]:
    inputs = {"path": f"{name}.log", "content": FILES["workflow"][f"{name}.log"]}
    return {"id": name, "type": "tool", "tool": "write_file", "inputs": inputs, "depends_on": [after]}


def _ask_model(name: str, after: str) -> dict[str, Any]:
    return {"id": name, "type": "llm", "prompt": f"Work on <{name}>.", "tools": ["look", "send"], "depends_on": [after]}


def workflow() -> WorkflowDefinition:
    each = {"type": "tool", "tool": "send", "inputs": {"key": "each-{{item}}"}}
    inner = {"steps": [_call("look", "inner-look"), _call("send", "inner-send", "inner-look")]}
    steps = [
        _call("look", "first"),
        _call("send", "large", "first", padding=100_000),  # too long for a line of the journal
        {"id": "each", "type": "map", "map_input": [1, 2, 3], "map_step": each, "depends_on": ["first"]},
        {"id": "inner", "type": "subworkflow", "sub_workflow": inner, "depends_on": ["first"]},
        _ask_model("left", "first"),
        _write("short", "left"),
        {"id": "sign", "type": "approval", "depends_on": ["large", "each"]},
        _ask_model("right", "sign"),
        _write("long", "right"),
        _call("send", "last", "inner", "short", "long"),
    ]
    return WorkflowDefinition.model_validate({"name": "crash", "steps": steps})


def graph(enter: Enter) -> Graph:
    """Its state gains a receipt and 20,000 characters on each lap."""

    @node(repeatable=True)
    async def count(state: dict[str, Any]) -> dict[str, Any]:
        lap = state.get("lap", 0) + 1
        return {"lap": lap, "seen": [*state.get("seen", []), await _act(enter, f"count:{lap}") + " " * 20_000]}

    async def pay(state: dict[str, Any]) -> dict[str, Any]:
        return {"paid": await _act(enter, f"pay:{state['lap']}")}

    async def tell(state: dict[str, Any], context: Any) -> dict[str, Any]:
        name = f"lap-{state['lap']}"
        await context.complete(f"Work on <{name}>.")
        await context.write(f"{name}.log", FILES["graph"][f"{name}.log"])
        await context.call("send", key=name)
        return {"next": "count" if state["lap"] < LAPS else "end"}

    return Graph({"count": count, "pay": pay, "tell": tell}, {"count": "pay", "pay": "tell"})


def respond(enter: Enter, seen: Seen) -> Say:
    """A call's key is its topic and the length of the conversation, so asking the same again gives the same key."""
    if is_planning(seen):
        return _plan(enter, seen)
    if seen.schema and "sentences" in seen.schema["properties"]:
        return _mend(enter, seen)
    topic = "revision" if "The user has read this and asks" in seen.text else _topic(seen)
    receipt = enter(f"model:{topic}-{len(seen.body['messages'])}")
    if topic == "revision" or topic.startswith("draft"):
        if any(result.startswith("Saved") for result in seen.results):
            return Say(receipt)
        content = REVISED if topic == "revision" else DRAFT
        return Say(receipt, calls=[("write_file", {"path": "note.md", "content": content})])
    if seen.tools and len(seen.results) < 2:
        return Say(receipt, calls=[(("look", "send")[len(seen.results)], {"key": topic})])
    return Say(receipt)


def _mend(enter: Enter, seen: Seen) -> Say:
    """It rewords the revision's sentence and keeps the figure. Asked about its own wording, it leaves that alone."""
    if MENDED in seen.text:
        # No sentence has the number 0, so this only puts the receipt on record.
        sentence = {"number": 0, "text": enter("model:mend-again")}
    else:
        sentence = {"number": 1, "text": f"{MENDED} ({enter('model:mend')})."}
    return Say(json.dumps({"sentences": [sentence]}))


def _topic(seen: Seen) -> str:
    return re.findall(r"Work on <([\w-]+)>", seen.text)[-1]


def _plan(enter: Enter, seen: Seen) -> Say:
    """A full disk can fail the draft. The plan that follows has only a new draft, since the team has been told."""
    is_first = "draft_" not in seen.text
    receipt = enter("model:plan" if is_first else f"model:replan-{zlib.crc32(seen.text.encode())}")
    name = f"draft_{receipt[-8:]}"
    draft = llm(name, prompt=f"Work on <{name}>.", produces=["note.md"], explanation=receipt)
    if is_first:
        return plan(call("tell", "send", {"key": "team"}), draft | {"depends_on": ["tell"]})
    return plan(draft)
