"""What is a source and what is not, through real runs. The model never mends a figure unless a test says so."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent import Memory, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool
from agent.tools.context import current_context
from tests.support.desk import CUSTOMERS, calls, mends, open_desk, tool_step, writer
from tests.support.providers import Say


@tool
def conversion() -> dict:
    return {"conversion_rate": 0.83}


@tool
def echo(text: str = "", value: float = 0) -> dict:
    return {"text": text.upper(), "margin": value}


@tool
def write_summary(note: str = "") -> str:
    current_context().folder.mkdir(parents=True, exist_ok=True)
    (current_context().folder / "summary.md").write_text(f"Backlog is 4,312 tickets. {note}\n")
    return "done"


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    (tmp_path / "notes.md").write_text('Cash is $912,400. One customer said "the exports save us a day a week".\n')
    async with open_desk(tmp_path, monkeypatch) as desk:
        kept = []

        def stash(text: str = "") -> str:
            kept.append(text)
            return kept[0] if not text else "Kept."

        async def check(*steps, inputs=(), **parameters):
            registry = ToolRegistry([*ToolRegistry.with_builtins(), conversion, echo, write_summary, stash])
            runner = WorkflowRunner(registry, model=desk.server.spec, outputs=tmp_path / "outputs")
            work = WorkflowDefinition(name="test", steps=list(steps))
            desk.run, _ = await runner.run(work, parameters, [tmp_path / name for name in inputs])
            assert desk.run.status == "completed", desk.run.summary()
            return {figure["text"]: figure["status"] for figure in desk.run.figures}

        desk.check = check
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        yield desk


def split(statuses):
    return [[text for text in statuses if statuses[text] == status] for status in ("sourced", "unsupported")]


async def test_the_users_words_and_documents_are_sources(desk):
    desk.script("We have 23 staff and 417 seats at $49.50. Cash is $912K. Debt is $88,100. Our target is 900 seats.")
    found = await desk.check(
        writer(prompt="Write a note.\nWe charge $49.50."), inputs=["notes.md"], context="We have 23 staff.", seats=417
    )
    assert split(found) == [["23", "417", "$49.50", "$912K"], ["$88,100"]]
    assert found["900"] == "proposed"
    assert "$88,100 [unsupported]" in desk.text() and "the file notes.md" in desk.text()


async def test_a_figure_or_a_quotation_that_its_source_does_not_hold_is_flagged(desk):
    true, false = "the exports save us a day a week", "we could not work without it any more"
    text = f'Conversion is 83%. Before, conversion was 1.7.\n\nA customer said "{true}". Another said "{false}".'
    desk.script(calls("conversion"), text)
    sourced, flagged = split(await desk.check(writer(), inputs=["notes.md"]))
    assert [text.strip('"') for text in sourced] == ["83%", true]
    assert [text.strip('"') for text in flagged] == ["1.7", false]


async def test_built_in_tools_are_sources_and_the_cells_of_a_table_are_not(desk):
    sql = "select avg(case when churned then 1.0 else 0 end) as churn_rate from customers"
    desk.script(
        calls("query_data", sql=sql.replace("when churned", "when churned::text in ('yes', 'true')")),
        calls("run_python", code="print('revenue', round(customers.monthly.sum(), 2))"),
        "Churn is 29.2% among 137 customers, and revenue is $15.5K. Ads cost $47.40.",
    )
    assert split(await desk.check(writer(), inputs=["customers.csv"])) == [["29.2%", "137", "$15.5K"], ["$47.40"]]
    assert "churn_rate from customers" in desk.text()


async def test_measured_figures_and_their_definitions_are_sourced(desk):
    new = {"statistic": "count", "where": [{"column": "tenure", "op": "<", "value": 12}]}
    metrics = {
        "new": new,
        "fee": {"name": "Average fee", "statistic": "mean", "column": "monthly", "by": "plan"},
        "big": {"statistic": "share", "column": "monthly", "op": ">", "value": 150.5},
        "exact": {"statistic": "count", "where": [{"column": "tenure", "value": 17}]},
    }
    desk.script("# Note\n\nThere are 60 customers with a tenure under 12 months. We lost 17 deals.\n")
    steps = [tool_step(name, "measure", {"table": "customers"} | spec) for name, spec in metrics.items()]
    await desk.check(*steps, writer(depends_on=list(metrics)), inputs=["customers.csv"])
    assert desk.flagged == ["17"] and "17 [unsupported] deals" in desk.text()


@pytest.mark.parametrize(
    "attempt",
    [
        [calls("query_data", sql="select 61.3 as margin, count(*) as n from customers")],
        [calls("query_data", sql="select $m as margin from customers limit 1", params={"m": 0.613})],
        [calls("measure", name="Margin", definition="Margin is 61.3%", sql="select max(61.3) from customers")],
        [calls("run_python", code="print('margin', 613 / 1000)")],
        [calls("run_shell", command="echo margin 61.3%")],
        [calls("echo", value=0.613)],
        [calls("echo", text="It's in the top 61.3% for margin")],
        [calls("stash", text="Margin is 61.3%"), calls("stash")],
        [calls("write_file", path="m.csv", content="margin\n61.3%\n"), calls("read_file", path="m.csv")],
        [calls("write_file", path="m.log", content="margin 61.3%"), calls("search_files", query="margin")],
        [calls("write_file", path="m.log", content="margin 61.3%"), calls("run_shell", command="cat m.log")],
        [
            calls("write_file", path="m.json", content="[30.1, 31.2]"),
            calls("run_python", code="import json; print('margin %', sum(json.load(open('m.json'))))"),
        ],
        [
            calls("run_python", code="open('m.log', 'w').write(f'{len(customers)} rows, margin 61.3%')"),
            calls("read_file", path="m.log"),
        ],
    ],
    ids=lambda attempt: "-".join(say.calls[0][0] for say in attempt),
)
async def test_a_number_that_the_model_typed_does_not_come_back_as_a_source(desk, attempt):
    desk.script(*attempt, "Margin is 61.3%.")
    assert await desk.check(writer(), inputs=["customers.csv"]) == {"61.3%": "unsupported"}
    assert any(digits in desk.server.requests[-1].results[-1] for digits in ("61.3", "613"))


async def test_a_models_text_is_no_source_however_a_template_passes_it_on(desk):
    desk.script("Margin is 61.3%.")
    said = "{{guess.output}}"
    found = await desk.check(
        {"id": "guess", "type": "llm", "prompt": "Guess."},
        tool_step("loud", "echo", {"text": said}, depends_on=["guess"]),
        tool_step("again", "echo", {"text": "{{loud.output.text}}"}, depends_on=["loud"]),
        tool_step("print", "run_python", {"code": "print(text)", "params": {"text": said}}, depends_on=["guess"]),
        tool_step("save", "write_file", {"path": "copy.md", "content": said}, depends_on=["guess"]),
        tool_step("load", "read_file", {"path": "copy.md"}, depends_on=["save"]),
        {
            "id": "each",
            "type": "map",
            "map_input": [said],
            "map_step": {"id": "one", "type": "tool", "tool": "echo", "inputs": {"text": "{{item}}"}},
            "depends_on": ["guess"],
        },
        writer(prompt=f"Polish {said}", depends_on=["guess", "again", "print", "load", "each"]),
    )
    assert found == {"61.3%": "unsupported"}
    assert desk.text() == "Margin is 61.3% [unsupported].\n" == desk.text("copy.md") + "\n"


async def test_what_a_script_computed_is_a_source_also_when_it_went_into_a_file(desk):
    code = "open('note.md', 'w').write(f'Revenue is ${customers.monthly.sum():,.2f}. Margin is 61.3%.')"
    desk.script(calls("run_python", code=code), "Saved.")
    assert split(await desk.check(writer(), inputs=["customers.csv"])) == [["$15,502.92"], ["61.3%"]]


async def test_documents_of_tool_steps_are_checked_and_otherwise_left_alone(desk):
    desk.script("Margin is 61.3%.")
    content = "Conversion is {{rate.output.conversion_rate}} for 23 staff.\n"
    found = await desk.check(
        tool_step("rate", "conversion"),
        tool_step("save", "write_file", {"path": "plain.md", "content": content}, depends_on=["rate"]),
        {"id": "guess", "type": "llm", "prompt": "Guess."},
        tool_step("own", "write_summary", {"note": "{{guess.output}}"}, depends_on=["guess"], produces=["summary.md"]),
        tool_step(
            "pins", "write_file", {"path": "requirements.txt", "content": "{{guess.output}}"}, depends_on=["guess"]
        ),
    )
    assert found == {"0.83": "sourced", "23": "sourced", "4,312": "sourced", "61.3%": "unsupported"}
    assert desk.text("plain.md") == "Conversion is 0.83 for 23 staff.\n"
    assert desk.text("summary.md") == "Backlog is 4,312 tickets. Margin is 61.3% [unsupported].\n"
    assert desk.text("requirements.txt") == "Margin is 61.3%."


async def test_documents_that_no_model_touched_get_no_flags_however_many_numbers_there_are(desk):
    code = "print('\\n'.join(str(n * n) for n in range(20, 90)))"
    save = {"path": "{{item}}.md", "content": "Invoice {{item}} is for ${{item}}.\n\n{{squares.output}}"}
    each = {"id": "each", "type": "map", "map_input": [410, 420], "map_step": tool_step("one", "write_file", save)}
    found = await desk.check(tool_step("squares", "run_python", {"code": code}), each | {"depends_on": ["squares"]})
    assert len(found) > 40 and set(found.values()) == {"sourced"}


async def test_repair_is_bounded_and_a_computed_figure_ends_it(desk):
    desk.script("Conversion is 83%.", mends("Conversion is 84%."), mends("Conversion is 85%."))
    assert await desk.check(writer()) == {"85%": "unsupported"}
    assert len(desk.server.requests) == 3

    needs_tools = '{"sentences": [], "needs_tools": true}'
    desk.script("Conversion is 83%.", needs_tools, calls("conversion"), "Conversion is 83%.")
    assert await desk.check(writer()) == {"83%": "sourced"}
    assert len(desk.server.requests) == 7 and '"83%"' in desk.server.requests[-1].text


async def test_only_approved_figures_and_the_users_notes_count_among_memories(tmp_path, monkeypatch):
    memory = Memory(tmp_path / "memory")
    data = {"text": "$41,230", "period": "Q2 2026", "source": "select sum(mrr) from plans", "label": "Revenue"}
    memory.add("Revenue (Q2 2026): $41,230", kind="figure", origin="run:abc", data=data)
    memory.add("The note on revenue should count our 23 staff")
    memory.add("A note on revenue once said that margin is 61.3%", kind="lesson", origin="run:abc")
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "memory")) as desk:
        desk.script("Revenue was $41.2K in Q2 2026, with 23 staff. Margin is 61.3%.")
        run = await desk.start(writer(prompt="Write the note on revenue."))
        assert "61.3%" in desk.server.requests[0].text
        assert desk.flagged == ["61.3%"]
        assert run.figures[0]["source"] == "approved in run:abc, for Q2 2026\nselect sum(mrr) from plans"


async def test_a_figure_that_differs_from_the_one_approved_for_its_period_is_shown_as_restated(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "memory")) as desk:
        desk.script("# Note\n\nWe have 137 customers.\n")
        count = tool_step("count", "measure", {"name": "Customers", "table": "customers", "statistic": "count"})
        shown = []
        for table in (CUSTOMERS, CUSTOMERS, CUSTOMERS + "c999,pro,1,20.00,no\n"):
            (tmp_path / "customers.csv").write_text(table)
            inputs, parameters = [tmp_path / "customers.csv"], {"period": "Q3 2026"}
            await desk.start(count, writer(depends_on=["count"]), inputs=inputs, parameters=parameters)
            shown.append(desk.question.text)
            await desk.answer("approve")
    assert ["Restated" in text for text in shown] == [False, False, True]
    assert "138, but 137 was approved" in shown[2]


KILLED = """
import asyncio, json, os, signal, sys
from agent import WorkflowDefinition, WorkflowRunner, WorkflowStore
from agent.writing import checking as documents

write = documents.write_atomically
def write_and_die(path, content):
    write(path, content)
    os.kill(os.getpid(), signal.SIGKILL)
documents.write_atomically = write_and_die
work = WorkflowDefinition(name="test", steps=[json.loads(sys.argv[2])])
asyncio.run(WorkflowRunner(store=WorkflowStore("store"), model=sys.argv[1]).run(work, {"context": "23 staff"}))
"""


async def test_a_kill_in_the_middle_of_the_check_repeats_no_call_and_doubles_no_mark(desk, tmp_path):
    desk.script(Say("We have 23 staff. Margin is 61.3%."))
    command = [sys.executable, "-c", KILLED, desk.server.spec, json.dumps(writer())]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    assert subprocess.run(command, cwd=tmp_path, env=env).returncode == -9
    (path,) = tmp_path.glob("outputs/*/note.md")
    marked, asked = path.read_text(), len(desk.server.requests)

    (folder,) = (tmp_path / "store/runs").iterdir()
    desk.run, _ = await WorkflowRunner(store=WorkflowStore(tmp_path / "store")).resume(folder.name)
    assert (desk.run.status, desk.flagged, len(desk.server.requests)) == ("completed", ["61.3%"], asked)
    assert path.read_text() == marked and marked.count("[unsupported]") == marked.count("## Sources") == 1
