"""A table is loaded when a step needs it."""

import pytest

from agent.documents import overview
from agent.documents.tables import likely_names
from agent.documents.tables.cache import cached_tables
from agent.engine.driver import Hooks
from agent.engine.files import InputFile, file_hash
from agent.errors import InputError
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.policy import YES, Policy
from agent.tools import query_hints
from agent.tools.context import ToolContext
from agent.tools.script_tables import tables_for
from tests.support.desk import open_desk, tool_step
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say
from tests.support.tables import given


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "WHOLE_FOLDER", 4)
    monkeypatch.setattr(overview, "EXAMPLES", 1)
    monkeypatch.setattr(query_hints, "MOST_OPENED", 1)
    folder = tmp_path / "in"
    for n in range(1, 9):
        given(folder, f"day_{n}.csv", f"due,amount\n03/04/2026,{n}70\n05/06/2026,{n}31\n")
    given(folder, "empty.csv", "")
    given(folder, "later.xlsx", "not a workbook")
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.runner.hooks = Hooks(policy=Policy(YES, "a flag"))
        desk.inputs = [folder]

        def loaded():
            hashes = {digest for digest, path in cached_tables(desk.cache) if path.is_dir()}
            return sorted(path.stem for path in folder.iterdir() if file_hash(path) in hashes)

        desk.loaded = loaded
        yield desk


async def test_a_workflow_loads_and_tells_of_only_what_it_names(desk):
    total = tool_step("total", "query_data", {"sql": "SELECT sum(amount) AS due FROM\nday_3"})
    note = tool_step(
        "note", "write_file", {"path": "note.md", "content": "{{total.output.rows}}"}, depends_on=["total"]
    )
    run = await desk.start(total, note, inputs=desk.inputs, review=False)
    assert (run.status, desk.loaded()) == ("completed", ["day_3"])
    assert [notice.partition(":")[0] for notice in run.notices] == ["day_3.csv"]


async def test_an_unknown_table_is_answered_with_names_and_a_bad_file_with_its_fault(desk):
    steps = [tool_step(name, "query_data", {"sql": f"FROM {name}"}) for name in ("dya_8", "empty")]
    run = await desk.start(*steps, inputs=desk.inputs)
    assert "Did you mean day_8?" in run.steps["dya_8"].error and "day_7" in run.steps["dya_8"].error
    assert "empty.csv cannot be read" in run.steps["empty"].error
    assert run.notices == ["empty.csv cannot be read: it is empty. Export it again."]
    assert desk.loaded() == ["day_1"]


async def test_a_task_profiles_what_it_names_and_may_use_what_is_only_listed(desk):
    measure = call("sum", "measure", {"table": "day_7", "statistic": "sum", "column": "amount"})
    drafted = plan(measure, llm("note", depends_on=["sum"], produces=["note.md"]))
    desk.server.respond = lambda seen: drafted if is_planning(seen) else Say("The total is 1,501. Another is 831.")
    desk.run, _ = await desk.runner.start(Assignment("Look at day 5.", desk.inputs))
    (asked,) = [seen.text for seen in desk.server.requests if is_planning(seen)]
    assert "Table day_5" in asked and "Table day_7" not in asked and "day_6, day_7, day_8" in asked
    assert desk.flagged == ["831"]  # a cell of a table that nobody read is no source


async def test_a_task_fails_at_once_only_if_none_of_many_inputs_can_be_read(desk, tmp_path):
    bad = [given(tmp_path, f"bad_{n}.csv", "") for n in range(6)]
    with pytest.raises(InputError, match=r"bad_0\.csv cannot be read"):
        await desk.runner.start(Assignment("Look.", bad))
    desk.server.respond = lambda seen: plan(llm("a")) if is_planning(seen) else Say("Done.")
    run, _ = await desk.runner.start(Assignment("Look.", [*bad, given(tmp_path, "bad_9.csv", "n\n1\n")]))
    assert run.status == "completed"


@pytest.mark.parametrize(
    ("about", "chosen"),
    [
        ("", ["bank.csv", "2026-01/pay.csv"]),
        ("Compare DAY_17 with day 3.", ["day_17.csv", "day_3.csv", "bank.csv", "2026-01/pay.csv"]),
        ("pay_3 or 2026-09/pay.csv", ["2026-01/pay.csv", "2026-03/pay.csv", "2026-09/pay.csv", "bank.csv"]),
    ],
)
def test_of_a_large_folder_the_named_files_come_first_and_then_one_of_each_sort(monkeypatch, about, chosen):
    monkeypatch.setattr(overview, "EXAMPLES", 2)
    names = [*(f"day_{n}.csv" for n in range(50)), "bank.csv", *(f"2026-{n:02}/pay.csv" for n in range(1, 13))]
    files = [InputFile(name, f"/in/{name}", "") for name in names]
    assert [file.name for file in dict.fromkeys(overview._chosen(files, about, named_only=False))] == chosen
    assert likely_names(files)[files[-1]] == "pay_12"


@pytest.mark.parametrize(
    ("code", "loaded"),
    [
        ("print(1)  # not the tables a or b", ""),
        ("b.sum()", "b"),
        ("tables['a'], tables['c.csv']", "ac"),
        ("[len(frame) for frame in tables.values()]", "abc"),
        ("tables[name]", "abc"),
        ("def (", ""),
    ],
)
def test_a_script_gets_the_tables_that_it_can_reach(tmp_path, code, loaded):
    inputs = tuple(given(tmp_path, f"{name}.csv", "n\n1\n") for name in "abc")
    known, _ = tables_for(code, ToolContext(tmp_path, tmp_path / "cache", inputs))
    assert sorted(known) == ["a", "b", "c"]
    assert "".join(name for name in sorted(known) if known[name]["path"]) == loaded
