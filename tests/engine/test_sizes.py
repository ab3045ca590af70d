"""What is small as it is written and huge once written out is refused, with the limit."""

import json

import pytest

from agent import load_workflow
from agent.engine.expressions import render
from agent.engine.validation import validate
from agent.engine.workflow_file import parse_document, parse_workflow
from agent.errors import InputError
from tests.support.workflows import flow, step


def tower(first, level, height):
    lines = [f"a{n}: &a{n} " + level.replace("@", f"*a{n - 1}") for n in range(1, height)]
    return "\n".join([f"a0: &a0 {first}", *lines])


TEN = f"[{', '.join('@' * 10)}]"
LONG = "x" * 20_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tower(LONG, TEN, 6), "more than 20 MB"),
        (tower(f"{{? {LONG} : 1}}", TEN, 6), "more than 20 MB"),
        (f"k: &k {LONG}\n" + tower("{*k : 1}", TEN, 6), "more than 20 MB"),
        (tower(f"!!binary {LONG}", TEN, 6), "more than 20 MB"),
        (tower("[]", TEN, 30), "more than 2,000,000 values"),
        (tower("{k: 1}", f"{{<<: {TEN}}}", 30), "more than 2,000,000 values"),
        (tower("[]", "!!pairs [{? @ : @}]", 60), "more than 2,000,000 values"),
        ("&a {<<: *a}", "inside itself"),
        ("&a {k: [*a]}", "inside itself"),
        ("[" * 5000, "nested more than 200 deep"),
        ("1:" * 300 + "1.5", "not valid YAML"),
    ],
    ids=range(11),
)
def test_yaml_that_expands_too_far_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_document(text)


def test_ordinary_aliases_and_merges_work():
    text = "a: &a {x: 1, y: [2]}\nb: {<<: *a, x: 3}\nc: [*a]"
    assert parse_document(text) == {"a": {"x": 1, "y": [2]}, "b": {"x": 3, "y": [2]}, "c": [{"x": 1, "y": [2]}]}


def test_a_file_counts_as_often_as_it_is_included(tmp_path):
    (tmp_path / "0.json").write_text(json.dumps({"steps": [{"id": "a", "type": "approval", "prompt": LONG * 5}]}))
    for level in range(1, 5):
        steps = [{"id": f"s{n}", "type": "subworkflow", "sub_workflow": f"{level - 1}.json"} for n in range(10)]
        (tmp_path / f"{level}.json").write_text(json.dumps({"steps": steps}))
    assert len(load_workflow(tmp_path / "2.json").steps) == 10
    with pytest.raises(InputError, match=r"3\.json: with its sub-workflows written out, it holds more than 20 MB"):
        load_workflow(tmp_path / "4.json")


def test_a_file_with_no_end_is_refused():
    with pytest.raises(InputError, match="over 20 MB"):
        load_workflow("/dev/zero")


@pytest.mark.parametrize("field", ["{{a.output}}" * 5000, ["{{a.output}}"] * 5000], ids=["text", "list"])
def test_templates_cannot_multiply_a_value_without_end(field):
    with pytest.raises(InputError, match="insert more than 20 MB"):
        render(field, {"a": {"rows": [LONG]}}.get)


def test_one_large_result_can_be_passed_on():
    large = "x" * 30 * 2**20
    assert render({"a": "{{b.output}}", "c": "{{a.output}}"}, {"a": large, "b": 1}.get) == {"a": 1, "c": large}


async def test_a_value_that_doubles_from_step_to_step_fails_its_step(rig, monkeypatch):
    monkeypatch.setattr("agent.engine.sizes.MOST_VALUES", 1000)
    doubling = [step(f"s{n}", after=[f"s{n - 1}"], value=[f"{{{{s{n - 1}.output}}}}"] * 2) for n in range(1, 40)]
    instance = await rig.run(flow(step("s0", value=1), *doubling))
    assert instance.status == "failed" and "more than 1,000 values" in instance.steps["s10"].error


@pytest.mark.parametrize("items", [list(range(100)), "{{parameters.items}}"], ids=["written", "parameter"])
def test_nested_maps_over_known_lists_are_refused_beforehand(items):
    def nested(depth):
        return {"id": "m", "type": "map", "map_input": items, "map_step": nested(depth - 1)} if depth else step("a")

    validate(flow(nested(2)), ["echo"], {"items": [0] * 100})
    with pytest.raises(InputError, match="at most 500,000 steps"):
        validate(flow(nested(3)), ["echo"], {"items": [0] * 100})


def over(items, each, id="m", after=()):
    return {"id": id, "type": "map", "map_input": items, "map_step": each, "depends_on": list(after)}


def holding(*steps, **inputs):
    return {"id": "inner", "type": "subworkflow", "sub_workflow": {"name": "inner", "steps": steps}, "inputs": inputs}


@pytest.mark.parametrize(
    ("each", "message"),
    [
        (step("a", value=LONG * 50), "are over 256 MB"),
        (holding(step("a", value=LONG * 50)), "are over 256 MB"),
        (step("a", value="{{data.output.text}}"), "insert over 1,024 MB"),
        (holding(step("a"), text="{{data.output.text}}"), "insert over 1,024 MB"),
        (over(["{{data.output.text}}"], step("a")), "insert over 1,024 MB"),
    ],
    ids=range(5),
)
async def test_a_map_cannot_multiply_a_long_text(rig, each, message):
    data = step("data", value={"items": [0] * 2000, "text": LONG * 50})
    instance = await rig.run(flow(data, over("{{data.output.items}}", each, after=["data"])))
    assert message in instance.steps["m"].error and len(instance.steps) == 2


async def test_nested_maps_over_results_stop_at_the_limit_on_steps(rig, monkeypatch):
    monkeypatch.setattr("agent.engine.growth.MOST_STEPS_IN_A_RUN", 300)
    items = "{{data.output}}"
    nested = over(items, over(items, over(items, step("a"))), after=["data"])
    instance = await rig.run(flow(step("data", value=[0] * 20), nested))
    assert instance.status == "failed" and len(instance.steps) <= 300
    assert "Pass the items in batches" in instance.steps["m.19"].error


async def test_one_long_inner_list_among_short_ones_is_let_in(rig, monkeypatch):
    monkeypatch.setattr("agent.engine.growth.LARGEST_DEFINITIONS", 100_000)
    instance = await rig.run(flow(over([[0] * 100, *[[0]] * 99], over("{{item}}", step("a")))))
    assert instance.status == "completed"


def test_of_many_steps_that_produce_one_file_an_unordered_pair_is_found():
    chain = [step(f"s{n}", after=[f"s{n - 1}"] if n else [], options={"produces": "x.md"}) for n in range(3000)]
    validate(flow(*chain), ["echo"])
    with pytest.raises(InputError, match=r"'late'.* both produce 'x\.md'"):
        validate(flow(*chain, step("late", after=["s1500"], options={"produces": "x.md"})), ["echo"])


def test_too_many_steps_are_refused_before_each_is_read():
    with pytest.raises(InputError, match="at most 100,000 steps"):
        parse_workflow({"steps": [None] * 100_001})
