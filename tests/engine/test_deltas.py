import copy
import json
import random
from pathlib import Path

import pytest

from agent import Graph, node
from agent.engine import deltas


def anything(chance, depth):
    kind = chance.choice("ldt" if depth == 3 else "ldtnnn" if depth else "tn")
    if kind == "l":
        return [anything(chance, depth - 1) for _ in range(chance.randrange(8))]
    if kind == "d":
        return {chance.choice("abcdefgh"): anything(chance, depth - 1) for _ in range(chance.randrange(8))}
    if kind == "t":
        return "".join(chance.choices("ab\né", k=chance.choice((0, 3, 700))))
    return chance.choice((0, 1, 1.0, True, False, None, -0.0, 0.0))


def changed(chance, value):
    if not isinstance(value, list | dict | str) or not value or chance.random() < 0.1:
        return anything(chance, 2)
    if isinstance(value, dict):
        items = [(k, changed(chance, v) if chance.random() < 0.3 else v) for k, v in value.items()]
        items = chance.sample(items, len(items)) if chance.random() < 0.1 else items
        return {k: v for k, v in items if chance.random() < 0.9} | {chance.choice("xy"): 1}
    at = chance.randrange(len(value))
    put = "new" if isinstance(value, str) else [changed(chance, value[at])]
    return value[:at] + put + value[at + chance.randrange(3) :]


def test_a_value_comes_back_exactly_from_its_delta():
    chance, used = random.Random(1), 0
    for _ in range(1500):
        old = {"value": anything(chance, 3)}
        new, untouched = {"value": changed(chance, old["value"])}, copy.deepcopy(old)
        whole, changes = json.loads(json.dumps(deltas.split(old, new)))
        assert repr(deltas.join(old, whole, changes)) == repr(new) and repr(old) == repr(untouched)
        used += bool(changes)
    assert used > 400


GROWTH = {
    "a list": lambda old, new: [*(old or []), new],
    "a list, at its head": lambda old, new: [new, *(old or [])],
    "a text": lambda old, new: f"{old or ''}{new}\n",
    "a dict": lambda old, new: {**(old or {}), new[:8]: new},
    "a list in a dict": lambda old, new: {"title": "Chat", "said": [*(old["said"] if old else []), new]},
    "the last 20 of a list": lambda old, new: [*(old or []), new][-20:],
    "the last 20 lines of a text": lambda old, new: "".join(f"{old or ''}{new}\n".splitlines(True)[-20:]),
    "two places of a list": lambda old, new: [new[:8], *(old or [0])[1:], new],
}


@pytest.mark.parametrize("takes_context", [False, True])
@pytest.mark.parametrize("grow", GROWTH.values(), ids=GROWTH)
async def test_a_journal_grows_with_what_changed(rig, grow, takes_context):
    visits, expected = 60, None

    def message(number):
        return f"{number:08} {'words ' * 300}"

    def talk(state):
        n = state["n"] + 1
        return {"n": n, "log": grow(state.get("log"), message(n)), "next": "talk" if n < visits else "end"}

    function = (lambda state, context: talk(state)) if takes_context else node(repeatable=True)(talk)
    instance = await rig.run(Graph({"talk": function}), parameters={"n": 0})
    loaded, _ = await rig.runner().load(instance.instance_id)
    for number in range(1, visits + 1):
        expected = grow(expected, message(number))
        assert loaded.steps[f"talk.{number}"].output["log"] == expected
    assert instance.state["log"] == loaded.state["log"] == expected
    stored = sum(path.stat().st_size for path in Path(rig.location).rglob("*") if path.is_file())
    assert stored < 3 * visits * len(message(0))
