"""A graph from Python, with a loop, plain nodes and a node that uses its context."""

from agent import Graph, node
from tests.releases.doors import Library
from tests.releases.scenarios.base import Scenario
from tests.releases.world import note
from tests.support.providers import Say


@node(repeatable=True)
def count(state):
    note("node", "count", f"count {state['round']}")
    return {"round": state["round"] + 1, "next": "draft" if state["round"] < 2 else "close"}


async def draft(state, context):
    number = state["round"]
    weather = await context.read("weather", note, "value", "weather", f"weather {number}", "Rain")
    desk = await context.call("look_up", name=f"round {number}")
    text = await context.complete(f"Greet {desk}. Weather: {weather}.")
    answer = await context.ask(f"Send this in round {number}? {text}", ["approve", "skip"])
    sent = await context.call("send", to=desk, message=text) if answer.choice == "approve" else answer.text
    return {"log": [*state["log"], sent]}


def stamp(state):
    note("node", "stamp", f"stamp {state['round']}", once=True)


async def close(state):
    note("node", "close", "close")
    return {"answer": " ".join(state["log"])}


GRAPH = Graph(
    nodes={"count": count, "draft": draft, "stamp": stamp, "close": node(repeatable=True)(close)},
    edges={"draft": "stamp", "stamp": "count"},
    start="count",
)


class Loop(Scenario):
    kind = "graph"

    def door(self, world):
        return Library(world, GRAPH)

    def start(self, world, door):
        return door.start({"round": 0, "log": []})

    def reply(self, seen):
        return (
            ("first greeting", Say("Good morning.")) if "round 1" in seen.text else ("second greeting", Say("Hello."))
        )

    def answer(self, world, question):
        return ("approve", None) if "round 1" in question["text"] else ("skip", "Once is enough.")
