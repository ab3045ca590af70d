"""`journeyman mcp`, through the official client over real standard input and output."""

import json

import pytest

from agent.errors import InputError
from agent.server.confined import Folders
from tests.support.exports import invoices
from tests.support.terminal import PROGRAM, environment

mcp = pytest.importorskip("mcp")

DRAFT = "MRR was $1,000 in October.\n\nCash is $77,123.\n"


@pytest.fixture
def served(tmp_path):
    """Beside it is a file that must not be read."""
    (tmp_path / "private.csv").write_text("name,salary\nAda,471100\n")
    folder = tmp_path / "exports"
    folder.mkdir()
    (folder / "invoices.csv").write_text(invoices())
    (folder / "draft.md").write_text(DRAFT)
    return folder


async def test_an_agent_lists_and_calls_the_tools_and_stays_in_the_folder(served, tmp_path):
    words = [*PROGRAM[1:], "mcp", "--input", str(served)]
    program = mcp.StdioServerParameters(command=PROGRAM[0], args=words, env=environment(tmp_path), cwd=tmp_path)
    async with mcp.Client(program) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content[0].text
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        async def refusal(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error and "471100" not in result.content[0].text
            return result.content[0].text

        assert [tool.name for tool in (await client.list_tools()).tools] == ["metrics", "query", "check"]
        facts = (await call("metrics", metrics=["mrr"]))["facts"]
        assert {fact["id"]: fact["value"] for fact in facts} == {"mrr@2026-10": 1000, "mrr@2026-09": 1000}
        assert "It takes: period" in await refusal("metrics", month="2026-09")

        assert (await call("query"))["tables"][0]["columns"]["Status"] == "text: paid"
        assert "invoices(Invoice, " in await refusal("query", sql="select nothing from invoices")
        many = await call("query", sql="select a.Invoice from invoices a, invoices b")
        assert len(many["rows"]) == 200 and "of 3,600" in many["rows_cut"]
        count = "select count(*) as n from invoices"
        assert (await call("query", sql=count))["rows"] == [[60]]

        for draft in ({"document": "draft.md"}, {"text": DRAFT.strip()}):
            checked = await call("check", **draft, period="2026-10")
            assert [[one["text"] for one in checked[key]] for key in ("flagged", "others")] == [["$77,123"], ["$1,000"]]

        (served / "invoices.csv").write_text(invoices(months=[10]))
        assert (await call("query", sql=count))["rows"] == [[10]]

        private = tmp_path / "private.csv"
        assert "outside the folders" in await refusal("check", document=str(private))
        assert "outside the folders" in await refusal("metrics", paths=["../private.csv"])
        for source in (f"'{private}'", f"read_csv('{private}')"):
            assert "can read no file" in await refusal("query", sql=f"select * from {source}")
        (served / "link.csv").symlink_to(private)
        assert "link.csv leads to what is outside" in await refusal("query", sql="select * from link")
        assert (await call("query", sql=count, paths=["invoices.csv"]))["rows"] == [[10]]


@pytest.mark.parametrize("path", ["..", "../absent.csv", "../exports-old", "out/private.csv", "deep", ".env", "env.md"])
def test_no_path_leads_out_or_to_a_hidden_file(served, tmp_path, path):
    (tmp_path / "exports-old").mkdir()
    (served / "deep" / "er").mkdir(parents=True)
    (served / ".env").write_text("KEY=1")
    for link, target in (("out", tmp_path), ("deep/er/out", tmp_path), ("env.md", served / ".env")):
        (served / link).symlink_to(target)
    with pytest.raises(InputError, match="outside the folders"):
        Folders([str(served)]).inputs([path])


def test_a_path_may_start_at_any_folder_unless_two_have_it(served, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    folders = Folders([str(other), str(served)])
    assert [given.name for given in folders.inputs([])] == ["draft.md", "invoices.csv"]
    (other / "draft.md").write_text("Another.")
    assert folders.find("invoices.csv") == folders.find(str(served / "invoices.csv"))
    with pytest.raises(InputError, match="Give the whole path"):
        folders.find("draft.md")
