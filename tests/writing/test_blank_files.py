import pytest

from agent.writing.blank_files import is_blank
from tests.support.desk import calls, open_desk, tool_step, writer


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


def write(content, name="note.md"):
    return calls("write_file", path=name, content=content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_is_blank(encoding):
    assert is_blank("".encode(encoding))
    assert is_blank(" \r\n\t\xa0\u200b".encode(encoding))
    assert not is_blank((" " * 70_000 + "0").encode(encoding))


async def test_a_model_that_leaves_its_file_empty_fails(desk):
    desk.script(write(" \n"), "The summary covers all of the points that you asked about.")
    run = await desk.start(writer())
    assert "left note.md empty, although it was reminded twice" in run.steps["note"].error


async def test_a_reminder_about_an_empty_file_is_replayed_alike(desk):
    desk.script(write(""), "Saved.", write("# Note\n\nAll is well."), calls("ask_user", question="Good?"), "Saved.")
    await desk.start(writer(), review=False)
    run = await desk.answer("approve", "Yes")
    assert (run.status, len(desk.server.requests), run.notices) == ("completed", 5, [])
    assert "note.md is empty" in desk.server.requests[-1].text


async def test_a_model_may_leave_a_marker_empty(desk):
    desk.script(write("", "shop/__init__.py"), "Saved.")
    assert (await desk.start(writer(file="shop/__init__.py"))).status == "completed"


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("a.md", "failed"),
        ("a.csv", "failed"),
        (".gitkeep", "completed"),
        ("errors.log", "completed"),
        ("ready", "completed"),
    ],
)
async def test_a_tool_step(desk, name, status):
    run = await desk.start(tool_step("s", "write_file", {"path": name, "content": "\n"}, produces=[name]))
    assert run.status == status
    assert status == "completed" or f"left {name} empty" in run.steps["s"].error
