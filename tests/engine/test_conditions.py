"""A condition gives the answer that Python would, and cannot cost more than its limits."""

import ast
import asyncio
import os
import random
import subprocess

import pytest
from simpleeval import EvalWithCompoundTypes

from agent.engine import conditions, confined, evaluation
from agent.engine.conditions import condition_names, holds
from agent.errors import InputError
from tests.support.workflows import flow, step

NAMES = {
    "rows": [{"n": n, "tag": f"t{n % 3}"} for n in range(2000)],
    "item": {"name": "apple pie", "n": 7, "price": 2.5, "tags": ["a", "b"], "none": None},
    "huge": 10**9,
}
SHARED = "1"
for _ in range(45):
    SHARED = f"[(a, a) for a in [{SHARED}]][0]"
COSTLY = [
    "round(1, -huge)",
    "3999999 ** 3999999",
    "'%2000000000d' % 1",
    "f'{1:2000000000}'",
    "f'{1.5:.2000000000f}'",
    "'a'.ljust(huge)",
    "'1'.zfill(huge)",
    "'\\t'.expandtabs(huge)",
    "('a' * 99999).replace('a', 'b' * 99999)",
    "('a' * 99999).join(['b'] * 99999)",
    "sorted([huge], key='a'.center)",
    "(1).to_bytes(huge, 'big')",
    "sum([[1] * 90000] * 90000, [])",
    "str([[[1] * 9999] * 9999] * 9999)",
    "[[[1] * 9999] * 9999] * 9999 == [[[1] * 9999] * 9999] * 9999",
    f"{SHARED} in item",
    f"item[{SHARED}]",
    "[a * a for a in " * 40 + "[huge]" + "]" * 40,
]


@pytest.mark.parametrize("condition", COSTLY, ids=lambda text: text[:30])
async def test_a_costly_condition_is_stopped_at_a_stated_limit(condition, monkeypatch):
    monkeypatch.setattr(conditions, "SECONDS", 0.1)
    with pytest.raises(InputError, match=r"needs more than (0.1 s of processor time|256 MB of memory)"):
        await holds(condition, NAMES.get)


@pytest.mark.parametrize("condition", ["1 + " * 6000 + "1", "-" * 9000 + "1", "(" * 300 + "1" + ")" * 300], ids=len)
def test_a_very_long_or_deep_condition_is_refused_in_a_short_message(condition):
    with pytest.raises(InputError, match=r"over 20,000 characters|not an expression") as raised:
        condition_names(condition)
    assert len(str(raised.value)) < 300


async def test_usual_conditions_need_no_child_process(monkeypatch):
    monkeypatch.delattr(confined, "call_confined")
    for condition in (
        "len(rows) > 0",
        "item.name not in rows and 'n' in item",
        "item.name.startswith('a') and rows[-1].n % 2 == 1",
        "item.get('x') is null and item['price'] * 2 >= 5",
        "any(tag in ('a', 'z') for tag in item.tags)",
    ):
        assert await holds(condition, NAMES.get)


async def test_the_answer_is_the_librarys_wherever_it_is_worked_out():
    chance, in_place = random.Random(5), 0
    values = [
        *(
            "item.n",
            "item.price",
            "item.name",
            "item.tags",
            "item.none",
            "item.gone",
            "rows[3]",
            "len(rows)",
            "2",
            "''",
        ),
        *("item.name.split()", "item.name[:2]", "item.name.replace('p', '')", "round(item.price)", "f'{item.n:03}'"),
        *("max(r.n for r in rows)", "sorted(item.tags)", "str(item.n)", "item.get('n', 0)", "{'a': 1}", "(1, 'a')"),
    ]
    signs = ["+", "-", "*", "/", "%", "<", "==", "!=", "in", "not in", "and", "or"]
    for _ in range(250):
        condition = f"{chance.choice(values)} {chance.choice(signs)} {chance.choice(values)}"
        names = NAMES | {"rows": NAMES["rows"][:200]}
        try:
            expected = bool(EvalWithCompoundTypes(names=names, functions=dict(evaluation.FUNCTIONS)).eval(condition))
        except Exception as error:
            with pytest.raises(InputError, match=type(error).__name__):
                await holds(condition, names.get)
        else:
            assert await holds(condition, names.get) is expected, condition
        in_place += evaluation.has_cheap_syntax(list(ast.walk(ast.parse(condition, mode="eval").body)))
    assert 50 < in_place < 240


async def test_a_condition_changes_no_result():
    assert await holds("item.tags.pop() == 'b'", NAMES.get)
    assert NAMES["item"]["tags"] == ["a", "b"]


@pytest.fixture
def children(monkeypatch):
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.environment = options["env"]
            started.append(self)

    confined._close_idle()
    monkeypatch.setattr(subprocess, "Popen", Watched)
    return started


async def test_a_maps_conditions_share_one_child_that_has_no_keys(rig, children, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-value")
    each = step("", value="{{item}}", options={"when": "2 ** item > 2 ** 47"})
    instance = await rig.run(flow({"id": "m", "type": "map", "map_input": list(range(50)), "map_step": each}))
    assert instance.steps["m"].output == [None] * 48 + [48, 49]
    assert len(children) == 1 and "SOME_API_KEY" not in children[0].environment


async def test_a_costly_condition_holds_up_no_other_run_and_ends_when_cancelled(children, monkeypatch):
    monkeypatch.setattr(conditions, "SECONDS", 10)
    slow = asyncio.create_task(holds("round(1, -huge)", NAMES.get, "one"))
    await asyncio.sleep(0)
    assert await holds("2 ** 3 == 8", NAMES.get, "other") and not slow.done()
    slow.cancel()
    await asyncio.gather(slow, return_exceptions=True)
    assert children[0].wait(5) == -9
    with pytest.raises(ProcessLookupError):
        os.kill(children[0].pid, 0)
