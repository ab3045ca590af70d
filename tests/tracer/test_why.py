from pathlib import Path

import pytest

from agent.errors import InputError


def calls(chain):
    return [decision.what for decision in chain if decision.kind == "tool"]


async def test_figures_and_files(run_note):
    instance, tracer = await run_note()

    chain = tracer.why("37.5%")
    assert [decision.kind for decision in chain] == ["task", "plan", "step", "tool", "tool", "figure"]
    assert "avg(churned)" in calls(chain)[0] and calls(chain)[1] == "Call write_file: note.md"
    assert chain[-1].what == "37.5% in note.md, line 3, is verified"
    assert tracer.why("37.5") == tracer.why(' "37.5%" ') == chain

    invented = tracer.why("9100")
    assert calls(invented) == ["Call write_file: note.md"]
    assert invented[-1].why == "Unsupported: No source has it."

    written = tracer.why("note.md")
    assert {decision.step for decision in written} == {"", "warm_up", "note"}
    assert tracer.why(str(Path(instance.outputs[0]))) == tracer.why("./Note.MD") == tracer.why("note") == written
    assert [what.split(":")[0] for what in calls(tracer.why("customers.csv"))] == ["Call query_data"] * 2

    with pytest.raises(InputError, match=r"no step, file or figure 'notes.md'. Did you mean 'note.md'\?"):
        tracer.why("notes.md")
    with pytest.raises(InputError):
        tracer.why("")


async def test_a_figure_keeps_its_source_in_a_rerun(run_note):
    first, _ = await run_note()
    _, tracer = await run_note(reuses=first.instance_id)
    chain = tracer.why("37.5%")
    assert [decision.kind for decision in chain] == ["task", "plan", "reuse", "tool", "tool", "figure"]
    assert "avg(churned)" in calls(chain)[0]


async def test_the_same_query_with_other_values_is_another_source(rig):
    (table := rig.folder / "sales.csv").write_text("region,amount\nnorth,4312\nsouth,8765\n")
    sql = "select amount from sales where region = $region"
    queries = [
        {"id": name, "tool": "query_data", "inputs": {"sql": sql, "params": {"region": name}}, "depends_on": after}
        for name, after in (("north", []), ("south", ["north"]))
    ]
    text = {"path": "sales.md", "content": "The amount is {{north.output.rows.0.0}}."}
    _, tracer = await rig.run(
        *queries,
        {"id": "write", "tool": "write_file", "inputs": text, "depends_on": ["north", "south"]},
        inputs=[table],
    )
    assert [decision.step for decision in tracer.why("4312") if decision.kind == "tool"] == ["north", "write"]


async def test_one_item_of_a_map_leaves_out_the_others(rig):
    each = {"type": "tool", "tool": "echo", "inputs": {"value": "{{item}}"}}
    _, tracer = await rig.run(
        {"id": "list", "tool": "echo", "inputs": {"value": ["x", "y"]}},
        {"id": "each", "type": "map", "map_input": "{{list.output}}", "map_step": each, "depends_on": ["list"]},
    )
    assert {decision.step for decision in tracer.why("each.1")} == {"", "list", "each", "each.1"}
    assert {decision.step for decision in tracer.why("each")} == {"", "list", "each", "each.0", "each.1"}


async def test_a_step_that_never_started_says_what_holds_it_up(rig):
    _, tracer = await rig.run(
        {"id": "save", "tool": "use", "inputs": {"thing": "disk"}}, {"id": "tell", "tool": "echo", "depends_on": "save"}
    )
    failure, last = tracer.why("tell")[-2:]
    assert "disk is broken" in failure.why
    assert (last.what, last.why) == ("'tell' has not started", "It needs 'save', which failed.")
