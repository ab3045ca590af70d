"""Names that are not UTF-8, as old archives and shared drives have them, and halves of characters from a model."""

import sys

import pytest

from agent.coding import tools as coding
from agent.documents.export.files import export
from agent.documents.options import ReadingOptions
from agent.errors import InputError
from agent.tools.registry import ToolRegistry
from agent.writing.checking import figures_of
from tests.support.desk import CUSTOMERS, calls, open_desk, tool_step, writer
from tests.support.tables import given, load_tables
from tests.support.tool_calls import Workplace

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
LATIN = "caf\udce9"
TOOL = ToolRegistry.with_builtins().get


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write_file", {"content": "x"}),
        ("edit_file", {"old": "a", "new": "b"}),
        ("read_file", {}),
        ("list_files", {}),
        ("search_files", {"query": "x"}),
        ("make_chart", {"sql": "select 1, 2", "title": "x"}),
    ],
)
async def test_half_a_character_in_a_path_is_a_mistake_like_any_other(work, tool, arguments):
    for path in ("a\ud83d.png", f"{work.elsewhere}/a\ud83d.png"):
        assert work.ask(TOOL(tool), path=path, **arguments) is None
        assert "holds a broken character" in await work.error(TOOL(tool), path=path, **arguments)


async def test_a_file_is_found_by_the_name_that_a_model_was_shown(work):
    work.give(f"{LATIN}/in.md", "given")
    made = work.put(f"{LATIN}.md", "made")
    assert await work.output(TOOL("read_file"), path="caf?/in.md") == "given"
    assert await work.output(TOOL("list_files"), path="caf?") == [f"{LATIN}/in.md"]
    assert "read-only" in await work.error(TOOL("write_file"), path="caf?/in.md", content="")
    await work.output(TOOL("edit_file"), path="caf?.md", old="made", new="edited")
    assert made.read_text() == "edited"
    assert "not valid UTF-8" in await work.error(coding.ReadFileTool(), path="caf?.md")
    work.put("caf\udce8.md", "another")
    assert "stands for 2 names" in await work.error(TOOL("read_file"), path="caf?.md")
    work.put("caf?.md", "exact")
    assert await work.output(TOOL("read_file"), path="caf?.md") == "exact"


async def test_a_chart_takes_only_a_name_that_a_document_can_link_to(work):
    assert "not valid UTF-8" in await work.error(TOOL("make_chart"), sql="select 1, 2", title="x", path=f"{LATIN}.png")


def test_a_cache_with_such_a_path_is_named_as_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"not valid UTF-8.*--home"):
        load_tables([given(tmp_path, "a.csv", "a\n1\n")], tmp_path / LATIN, ReadingOptions())


async def test_a_run_goes_from_such_an_input_to_such_a_document(tmp_path, monkeypatch):
    table = given(tmp_path, f"{LATIN}/{LATIN}.csv", CUSTOMERS)
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "storage")) as desk:
        desk.script(calls("write_file", path="a\ud83d.md", content="x"), "We have 137 customers.")
        count = tool_step("count", "measure", {"statistic": "count", "by": "plan", "chart": "plans.png"})
        await desk.start(count, writer(file=f"{LATIN}.md", depends_on=["count"]), inputs=[table.path])
        assert desk.run.status == "waiting", [step.error for step in desk.run.steps.values()]
        run = await desk.answer("approve")
    assert run.status == "completed"
    assert "We have 137 customers." in desk.text(f"{LATIN}.md")
    figures = figures_of(await desk.state())[f"{LATIN}.md"]
    *_, evidence = export(run.folder / f"{LATIN}.md", figures, tmp_path / "copies")
    assert "caf?" in evidence.read_text()
