import pytest

from agent import Graph, tool
from agent.engine.graph import node
from agent.errors import InputError
from agent.orchestrator.assignment import Assignment
from tests.support.desk import CUSTOMERS, calls, revising, tool_step, writer
from tests.support.monthly import QUERIED_PLAN, TASK, payments, redone, reporter
from tests.support.providers import Say

TWO_BRANCHES = [
    tool_step("revenue", "query_data", {"sql": "SELECT sum(amount) FROM payments WHERE status = 'paid'"}),
    tool_step("customers", "query_data", {"sql": "SELECT count(*) FROM customers"}),
    writer("on_revenue", "revenue.md", depends_on=["revenue"]),
    writer("on_customers", "customers.md", depends_on=["customers"]),
]


@pytest.fixture
async def first(office, tmp_path):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    return await office.flow(*TWO_BRANCHES, inputs=[payments(tmp_path / "payments.csv"), tmp_path / "customers.csv"])


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


async def test_with_nothing_changed_nothing_runs(office, first, tmp_path):
    original = [first.folder, tmp_path / "storage" / "runs" / first.instance_id]
    before = contents(*original)
    for _ in range(2):
        run = await office.rerun()
        assert (run.status, redone(run), office.prompts, run.usage.model_calls) == ("completed", [], [], 0)
        assert run.folder != first.folder and office.text("revenue.md") == (first.folder / "revenue.md").read_text()
        assert sorted(map(str, run.figures)) == sorted(map(str, first.figures))
    assert [figure["status"] for figure in run.figures] == ["sourced"] * 2 and contents(*original) == before


@pytest.mark.parametrize("given", ["", "{}/new/payments.csv", "payments={}/new/x.csv", "{}/new/export.csv"])
async def test_only_the_dependants_of_a_changed_input_run(office, first, tmp_path, given):
    (tmp_path / "new").mkdir()
    path = given.format(tmp_path).rpartition("=")[2] or "payments.csv"
    payments(tmp_path / path, through=10)
    run = await office.rerun(*filter(None, [given.format(tmp_path)]))
    assert redone(run) == ["revenue", "on_revenue"] and len(office.prompts) == 1
    assert "12691" in office.text("revenue.md") and "137" in office.text("customers.md")
    assert redone(await office.rerun()) == []


async def test_the_same_content_or_the_same_result_changes_nothing_more(office, first, tmp_path):
    assert redone(await office.rerun(payments(tmp_path / "copy.csv"))) == []
    assert redone(await office.rerun(payments(tmp_path / "more.csv", more="p,2026-09-30,5,failed\n"))) == ["revenue"]


async def test_what_cannot_be_matched_is_refused(office, first, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=r"--input payments=other\.csv or --input customers=other\.csv"):
        await office.rerun(tmp_path / "other.csv")
    with pytest.raises(InputError, match="not clear which input"):
        await office.rerun(payments(tmp_path / "a.csv"), payments(tmp_path / "b.csv"))
    with pytest.raises(InputError, match=r"no parameter 'perod'.*period"):
        await office.rerun(perod="2026-10")


async def test_a_fork_redoes_a_step_and_what_follows_on_the_data_of_that_time(office, first, tmp_path):
    payments(tmp_path / "payments.csv", through=10)
    (tmp_path / "customers.csv").unlink()
    run = await office.fork("revenue")
    assert redone(run) == ["revenue", "on_revenue"] and "7450" in office.text("revenue.md")
    run = await office.fork("on_customers", "Mention {{this}}.")
    assert redone(run) == ["on_customers"] and "Mention {{this}}." in office.prompts[0]
    assert {figure["status"] for figure in run.figures} == {"sourced"}
    with pytest.raises(InputError, match=r"takes no instruction.*on_revenue"):
        await office.fork("revenue", "Be brief.")
    with pytest.raises(InputError, match=r"no step 'revenu'.*revenue"):
        await office.fork("revenu")


async def test_a_task_is_not_planned_again_and_moves_on_with_its_data(office, tmp_path):
    office.server.respond = reporter(QUERIED_PLAN)
    await office.start(Assignment(TASK, [payments(tmp_path / "payments-2026-09.csv")]))
    assert redone(await office.rerun()) == [] and office.prompts == []
    run = await office.rerun(payments(tmp_path / "export.csv", through=10))
    assert run.status == "completed" and run.outputs == [str(run.folder / "note-2026-10.md")]
    assert "Revenue was 5241." in office.text("note-2026-10.md") and "Analyse October 2026." in office.prompts[0]
    assert not any(seen.schema or seen.tools for seen in office.server.requests)


async def test_a_task_follows_its_parameters_and_forks_at_its_plan(office, tmp_path):
    await office.start(Assignment(TASK, [payments(tmp_path / "payments.csv")]))
    await office.rerun(period="2026-08")
    assert "3,333" in office.text() and office.prompts == []
    await office.rerun(amounts_in="cents")
    assert "33.33" in office.text()
    run = await office.fork("plan", "Leave refunds out.")
    assert run.status == "completed" and office.server.requests[0].schema and "Leave refunds out." in office.prompts[0]


async def test_a_revision_is_kept_with_its_sources_but_not_saved(office, tmp_path):
    await office.start(Assignment(TASK, [payments(tmp_path / "payments.csv")]))
    office.desk.script(
        calls("query_data", sql="SELECT max(amount) AS largest FROM payments"), "# Note\n\nLargest: 2617."
    )
    await office.desk.resume(more=revising("Make it about the largest payment"))
    assert [step.id for step in (await office.save()).steps] == ["revenue", "note"]
    run = await office.rerun()
    assert office.prompts == [] and "2617" in office.text()
    assert [figure["status"] for figure in run.figures if figure["text"] == "2617"] == ["sourced"]


async def test_the_world_is_read_again_and_an_action_is_not_repeated_unasked(office):
    rates, sent = [1, 1, 2], []
    rate = tool(lambda: rates.pop(0), name="rate", repeatable=True)
    rate.volatile = True
    office.runner.services_for.registry.register(rate)
    office.runner.services_for.registry.register(tool(lambda value: sent.append(value), name="send"))
    await office.flow(
        tool_step("rate", "rate"), tool_step("send", "send", {"value": "{{rate.output}}"}, depends_on="rate")
    )
    assert redone(await office.rerun()) == ["rate"] and sent == [1]
    assert (await office.rerun()).status == "waiting" and sent == [1]
    await office.answer("approve")
    assert sent == [1, 2]
    assert (await office.fork("send")).steps["rate"].reused and sent == [1, 2]


async def test_an_approval_is_asked_again_by_a_rerun_and_kept_by_a_later_fork(office):
    await office.flow({"id": "ok", "type": "approval"}, writer(depends_on=["ok"]))
    await office.answer("approve")
    assert (await office.rerun()).status == "waiting"
    assert redone(await office.answer("approve")) == ["ok"] and office.prompts == []
    assert redone(await office.fork("note")) == ["note"]


async def test_a_map_redoes_only_the_items_that_changed(office):
    office.server.respond = lambda seen: Say("Hello.")
    greet = {
        "id": "m",
        "type": "map",
        "map_input": "{{parameters.to}}",
        "map_step": {"type": "llm", "prompt": "{{item}}"},
    }
    await office.flow(greet, parameters={"to": ["a", "b"]})
    assert redone(await office.rerun(to=["a", "c"])) == ["m", "m.1"] and len(office.prompts) == 1
    assert redone(await office.fork("m.0")) == ["m", "m.0"]


async def test_a_graph_is_rerun_and_forked(office):
    visits = []

    @node(repeatable=True)
    def count(state):
        visits.append(state["n"])
        return {"n": state["n"] + 1} | ({"next": "count"} if state["n"] < 2 else {})

    office.runner.services_for.registry.register_node(count)
    await office.start(Assignment(Graph(["count"]), parameters={"n": 0}))
    for _ in range(2):
        assert (await office.rerun()).state["n"] == 3 and visits == [0, 1, 2]
    assert redone(await office.fork("count.2")) == ["count.2", "count.3"] and visits[3:] == [1, 2]
    assert (await office.rerun(n=2)).state["n"] == 3 and visits[5:] == [2]


async def test_a_file_name_that_looks_like_a_template_stays_a_name(office, tmp_path):
    names = ["notes.txt", "{{parameters.secret}}.txt", "{{read}}.txt"]
    for name in names:
        (tmp_path / name).write_text(f"I am {name}")
    await office.flow(tool_step("read", "read_file", {"path": "notes.txt"}), inputs=[f"notes={tmp_path / names[0]}"])
    for name in names[1:]:
        run = await office.rerun(f"notes={tmp_path / name}")
        assert run.status == "completed" and f"I am {name}" in run.answer
