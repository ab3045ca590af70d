"""A model cannot replace a file with the part of it that it has seen."""

import random
import re

import pytest

from agent.coding.start import coding_assignment
from agent.coding.tools import ChangeFilesTool
from agent.tools.context import ToolContext
from agent.tools.paging import Position, read_page, without_notice
from agent.tools.seen import Edit, Page, Seen
from tests.support.coding_team import Team, change, plan
from tests.support.desk import calls, open_desk, tool_step, writer
from tests.support.projects import write
from tests.support.providers import Say

LIST = "".join(f"entry {number}\n" for number in range(1, 7))
LONG = "".join(f"entry {number} of the list of this year's deliveries\n" for number in range(1, 1001))
WRITE = calls("write_file", path="a.log", content="new\n")
REFUSED = "Nothing was changed: 'a.log' exists"


def read(**paging):
    return calls("read_file", path="a.log", **paging)


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


def steps(content=LIST, name="a.log", **fields):
    """The step between them keeps the file out of the model's briefing."""
    return (
        tool_step("make", "write_file", {"path": name, "content": content}),
        tool_step("then", "list_files", depends_on=["make"]),
        writer(**{"produces": [], "depends_on": ["then"]} | fields),
    )


@pytest.mark.parametrize(
    ("before", "unseen_from"),
    [
        ([], 1),
        ([read(limit=2), read(limit=2), read(offset=4)], 3),
        ([calls("search_files", query="entry 1")], 1),
        ([calls("edit_file", path="a.log", old="entry 1", new="first")], 1),
        ([read()], None),
        ([read(offset=4, limit=3), read(limit=3)], None),
        ([read(limit=3), calls("edit_file", path="./a.log", old="y 2\n", new="y 2\nmore\n"), read(offset=5)], None),
        ([calls("write_file", path="a.log", content=f"{LIST}more\n")], None),
    ],
)
async def test_a_file_is_replaced_only_once_all_of_it_was_seen(desk, before, unseen_from):
    desk.script(*before, WRITE, "Done.")
    await desk.start(*steps())
    result = desk.server.requests[-1].results[-1]
    assert (desk.text("a.log") == "new\n") == (unseen_from is None)
    if unseen_from:
        assert (
            f"use edit_file. To replace it all, first read the rest with read_file, from offset {unseen_from}" in result
        )


async def test_a_page_that_is_asked_for_in_the_same_turn_is_not_yet_seen(desk):
    desk.script(Say(calls=[*read().calls, *WRITE.calls]), "Done.")
    await desk.start(*steps())
    assert desk.text("a.log") == LIST


async def test_pages_that_have_left_the_window_do_not_count(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.server.window = 40_000
        monkeypatch.setenv("JOURNEYMAN_CONTEXT_WINDOW", "40000")
        pages = [read(offset=offset, limit=300) for offset in range(1, 3000, 300)]
        desk.script(*pages, WRITE, "Done.")
        await desk.start(*steps(LONG * 3, tools=["read_file", "write_file"]))
        results = desk.server.requests[-1].results
        assert not any("Stopped" in result for result in results)
        assert REFUSED in results[-1]
        assert "this step needs edit_file" in results[-1]


@pytest.mark.parametrize(("limit", "text"), [(2, LIST), (6, "new\n")])
async def test_it_holds_after_a_resume(desk, limit, text):
    desk.script(read(limit=limit), calls("ask_user", question="Go on?"), WRITE, "Done.")
    await desk.start(*steps())
    await desk.answer("approve", "Yes")
    assert (desk.run.status, desk.text("a.log")) == ("completed", text)


@pytest.mark.parametrize(("content", "is_replaced"), [(LIST, True), (LONG * 3, False)], ids=["whole", "cut"])
@pytest.mark.parametrize("tools", [[], ["write_file"]])
async def test_a_briefing_counts_unless_it_was_cut(desk, content, is_replaced, tools):
    desk.script("# Deliveries\n\nThere were none.")
    run = await desk.start(*steps(content, "a.sql", depends_on=["make"], produces=["a.sql"], tools=tools))
    assert (run.status == "completed", desk.text("a.sql") != content) == (is_replaced, is_replaced)
    assert is_replaced or "would lose that text" in run.steps["note"].error


async def test_a_checked_document_in_the_briefing_may_be_rewritten(desk):
    desk.script("# Note\n\nThere are no more deliveries.")
    first = tool_step("make", "write_file", {"path": "note.md", "content": "# Note\n\nSales were $4,321 in all.\n"})
    run = await desk.start(first, writer(depends_on=["make"]), review=False)
    assert (run.status, "no more" in desk.text()) == ("completed", True)


async def test_a_model_may_replace_what_it_wrote_in_another_go_and_a_person_anything(desk):
    desk.script(WRITE, "Done.", calls("write_file", path="a.log", content="other\n"), "Done.")
    between = tool_step("list", "list_files", depends_on=["one"])
    last = tool_step("last", "write_file", {"path": "a.log", "content": "mine"}, depends_on=["two"])
    await desk.start(writer("one", "a.log"), between, writer("two", "a.log", depends_on=["list"]), last)
    assert (desk.server.requests[-1].results, desk.text("a.log")) == (["Saved a.log"], "mine")


@pytest.mark.parametrize(
    ("changes", "is_refused"),
    [
        ([{"path": "a.py", "content": "x"}], True),
        ([{"path": "b.py", "content": "x"}, {"path": "./a.py", "content": "", "old": None}], True),
        ([{"path": "a.py", "move_to": "b.py"}, {"path": "b.py", "content": "x"}], True),
        ([{"path": "a.py", "move_to": "b.py"}, {"path": "a.py", "content": "x"}], False),
        ([{"path": "a.py", "content": "", "old": "entry 1", "new": "x"}], False),
        ([{"path": "a.py", "content": "", "delete": True}], False),
    ],
)
def test_the_coding_team_s_changes(tmp_path, changes, is_refused):
    (tmp_path / "a.py").write_text(LIST)
    seen = Seen([], {"a.py": [Page(Position(), "entry 1\n")]}, {}, (), ["read_file", ChangeFilesTool.name])
    refusal = seen.refusal(ToolContext(tmp_path, tmp_path), {"changes": changes})
    assert ("give old and new in place of content" in (refusal or "")) == is_refused


@pytest.mark.parametrize("seed", range(20))
def test_all_the_pages_in_any_order_make_the_file_and_fewer_do_not(tmp_path, seed):
    chance = random.Random(seed)
    text = "".join("same " * chance.choice([1, 2, 90]) + "line\n" for _ in range(40))
    (tmp_path / "a.log").write_bytes(text.replace("\n", chance.choice(["\n", "\r\n"])).encode())
    pages, start = [], Position()
    while start.line <= 40:
        pages.append(Page(start, without_notice(read_page(text, "a", start, None, lambda page: len(page) < 300))))
        start = start.after(pages[-1].text)
    chance.shuffle(pages)

    def refusal(parts):
        seen = Seen([], {"a.log": parts}, {}, (), ())
        return seen.refusal(ToolContext(tmp_path, tmp_path), {"path": "a.log", "content": "new"})

    assert refusal(pages) is None
    assert refusal(pages[1:] * 2)
    assert refusal([*pages, Edit("line", "what the file does not say")])


async def test_the_coding_team_may_write_only_a_short_file_afresh_unread(desk, tmp_path):
    files = {"short.txt": LIST, "long.txt": LONG, "paged.txt": LIST + "p\n", "found.txt": LIST + "f\n"}
    looks = calls("read_file", path="paged.txt", limit=2), calls("search_files", query="entry 1", path="found.txt")
    turn = [*looks, *(change((name, "new\n")) for name in files)]
    desk.server.respond = Team([plan(("code", "Shorten the lists", []))], code=[turn])
    project = write(tmp_path / "project", files)
    await desk.runner.start(coding_assignment("Shorten the lists", project, tmp_path / "storage"))
    told = desk.server.respond.told("code")
    assert "Changed short.txt" in told
    assert re.findall(r"Nothing was changed: '(\w+)", told) == ["long", "paged", "found"]
