import asyncio
import os
import random

import pytest

from agent.engine.files import file_hash
from agent.tools import paths
from agent.tools.edit import EditFileTool, WriteFileTool
from agent.tools.files import ListFilesTool, ReadFileTool, SearchFilesTool
from tests.support.tool_calls import Workplace, put

READ, WRITE, EDIT, LIST, SEARCH = ReadFileTool(), WriteFileTool(), EditFileTool(), ListFilesTool(), SearchFilesTool()


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


async def test_what_is_written_and_read_is_noted(work):
    assert work.ask(WRITE, path="a/b/note.md", content="é\n") is None
    await work.output(WRITE, path="a/b/note.md", content="é\n")
    noted = {"a/b/note.md": file_hash(work.folder / "a/b/note.md")}
    assert work.last.changed == noted
    assert await work.output(READ, path=str(work.folder / "a/b/note.md")) == "é\n"
    assert work.last.read == noted


async def test_inputs_are_read_by_name_without_asking(work):
    path = work.give("data/notes.txt", "hello")
    for name in ("data/notes.txt", "./data/notes.txt", "notes.txt", str(path)):
        assert work.ask(READ, path=name) is None
        assert await work.output(READ, path=name) == "hello"
        assert work.last.read == {"input:data/notes.txt": file_hash(path)}


async def test_a_word_input_is_read_as_text(work):
    import docx

    document = docx.Document()
    document.add_paragraph("Churn fell in March.")
    document.save(work.elsewhere / "memo.docx")
    work.give("memo.docx", (work.elsewhere / "memo.docx").read_bytes())
    assert "Churn fell in March." in await work.output(READ, path="memo.docx")


async def test_reading_by_pages(work):
    work.put("a.txt", "one\ntwo\nthree\n")
    assert await work.output(READ, path="a.txt", offset=2, limit=1) == "two\n"
    assert await work.output(READ, path="a.txt", offset=2) == "two\nthree\n"
    assert "only 3 lines" in await work.error(READ, path="a.txt", offset=4)


async def test_bad_paths_are_explained(work):
    work.give("customers.csv", "a\n1\n")
    work.put("sub/a.txt", "")
    os.mkfifo(work.folder / "pipe")
    assert "Did you mean 'customers.csv'" in await work.error(READ, path="customer.csv")
    assert "is a folder" in await work.error(READ, path="sub")
    assert "not a regular file" in await work.error(READ, path="pipe")
    assert "NUL" in await work.error(READ, path="a\0")
    assert "too long" in await work.error(WRITE, path="x" * 300, content="")
    assert "Give the name of a file" in await work.error(WRITE, path="", content="")
    assert "not plain text" in await work.error(WRITE, path="report.docx", content="# Report")


@pytest.mark.parametrize("trusted", [False, True])
async def test_an_input_is_never_written(work, trusted):
    work.trusted = trusted
    path = work.give("model.csv", "total\n=1+1\n")
    (work.elsewhere / "link.csv").symlink_to(path)
    for name in ("model.csv", "sub/../model.csv", str(path), str(work.elsewhere / "link.csv")):
        assert "read-only" in await work.error(WRITE, path=name, content="x")
        assert "read-only" in await work.error(EDIT, path=name, old="total", new="x")
    assert path.read_text() == "total\n=1+1\n"


@pytest.mark.parametrize("name", ["../elsewhere/a.txt", "link/a.txt", "{folder}/link/a.txt", "{folder}/../elsewhere"])
async def test_dots_and_links_never_leave_the_folder(work, name):
    outside = put(work.elsewhere / "a.txt", "private")
    work.folder.mkdir()
    (work.folder / "link").symlink_to(work.elsewhere)
    calls = [
        (READ, {}),
        (LIST, {}),
        (SEARCH, {"query": "p"}),
        (WRITE, {"content": ""}),
        (EDIT, {"old": "p", "new": ""}),
    ]
    for tool, arguments in calls:
        assert "leads out" in await work.error(tool, path=name.format(folder=work.folder), **arguments)
    assert await work.output(LIST) == []
    assert outside.read_text() == "private"


async def test_a_run_folder_behind_a_link_is_still_inside(work, tmp_path):
    (tmp_path / "alias").symlink_to(work.elsewhere)
    work.folder = tmp_path / "alias" / "run"
    assert work.ask(WRITE, path=str(work.elsewhere / "run/a.md"), content="x") is None
    await work.output(WRITE, path="a.md", content="x")
    assert list(work.last.changed) == ["a.md"]


def test_outside_paths_ask_with_the_real_path_or_the_diff(work):
    path = put(work.elsewhere / "a.txt", "one\ntwo\n")
    (work.elsewhere / "harmless.txt").symlink_to(path)
    assert work.ask(READ, path=str(work.elsewhere / "harmless.txt")).text == f"Read {path}"
    assert work.ask(SEARCH, query="x", path=str(work.elsewhere)).scope == f"search_files {work.elsewhere}"
    assert "-two\n+2" in work.ask(EDIT, path=str(path), old="two", new="2").text
    assert "-one\n-two\n+new" in work.ask(WRITE, path=str(path), content="new").text
    assert "absent" in work.ask(EDIT, path=str(path), old="absent", new="2").text
    assert path.read_text() == "one\ntwo\n"
    work.trusted = True
    assert work.ask(READ, path=str(path)) is work.ask(WRITE, path=str(path), content="") is None


def test_the_diff_of_a_long_file_shows_only_the_change(work):
    path = put(work.elsewhere / "a.txt", "same\n" * 9000 + "old\n" + "same\n" * 9000)
    hunk = ["@@ -8998,7 +8998,7 @@", *[" same"] * 3, "-old", "+new", *[" same"] * 3]
    assert work.ask(EDIT, path=str(path), old="old", new="new").text.splitlines()[1:] == hunk


async def test_only_a_trusted_step_reads_from_the_current_folder(work, monkeypatch):
    path = put(work.elsewhere / "local.txt", "here")
    monkeypatch.chdir(work.elsewhere)
    assert "does not exist" in await work.error(READ, path="local.txt")
    work.trusted = True
    assert await work.output(READ, path="local.txt") == "here"
    assert work.last.read == {str(path): file_hash(path)}


async def test_a_missing_folder_outside_is_not_made(work):
    path = work.elsewhere / "missing" / "a.txt"
    assert "does not exist. Create it" in await work.error(WRITE, path=str(path), content="x")
    path.parent.mkdir()
    await work.output(WRITE, path=str(path), content="x")
    assert path.read_text() == "x"


async def test_written_cells_do_not_become_formulas(work):
    await work.output(WRITE, path="a.csv", content="name,change\n=SUM(A1),-5\nb,1\n")
    await work.output(EDIT, path="a.csv", old="b,1", new="=1+1,1")
    written = (work.folder / "a.csv").read_text()
    assert "\n=" not in written
    assert "SUM(A1),-5" in written
    assert work.last.changed == {"a.csv": file_hash(work.folder / "a.csv")}


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "b", "c", b"a\r\nc\r\n"),
        (b"a\r\nb\r\nz\n", "a\nb", "x\ny\nw", b"x\r\ny\r\nw\r\nz\n"),
        (b"a\r\nb", "\nb", "\nc", b"a\r\nc"),
        (b"\xef\xbb\xbfa b", "b", r"\1", b"\xef\xbb\xbfa \\1"),
        (b"caf\xe9 b\n", "b", "c", b"caf\xe9 c\n"),
    ],
)
async def test_an_edit_keeps_every_other_byte_and_the_mode(work, name, before, old, new, after):
    path = work.put(name, before)
    path.chmod(0o750)
    await work.output(EDIT, path=name, old=old, new=new)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (after, 0o750)


async def test_random_edits_equal_plain_replacement(work):
    chance = random.Random(1)
    for _ in range(40):
        head, tail, new = ("".join(chance.choices("ab .*\\(é\n", k=chance.randrange(12))) for _ in range(3))
        path = work.put("a.txt", f"{head}[X]{tail}")
        await work.output(EDIT, path="a.txt", old="[X]", new=new)
        assert path.read_bytes().decode() == head + new + tail


async def test_an_edit_after_a_partial_read_keeps_the_tail(work):
    lines = [f"line {number}\n" for number in range(1, 3001)]
    path = work.put("long.txt", "".join(lines))
    await work.output(READ, path="long.txt", limit=10)
    await work.output(EDIT, path="long.txt", old="line 5\n", new="five\n")
    assert path.read_text() == "".join([*lines[:4], "five\n", *lines[5:]])


async def test_unclear_edits_change_nothing(work):
    path = work.put("a.txt", b"Revenue grew\nx x caf\xe9\n")
    assert "1| Revenue grew" in await work.error(EDIT, path="a.txt", old="revenue grew", new="")
    assert "more than once" in await work.error(EDIT, path="a.txt", old="x", new="y")
    assert "is empty" in await work.error(EDIT, path="a.txt", old="", new="y")
    assert "not UTF-8" in await work.error(EDIT, path="a.txt", old="grew", new="€")
    await work.output(EDIT, path="a.txt", old="x", new="y", replace_all=True)
    assert path.read_bytes() == b"Revenue grew\ny y caf\xe9\n"


async def test_parallel_edits_all_land(work):
    path = work.put("a.txt", "".join(f"<{number}>" for number in range(20)))
    await asyncio.gather(*(work.output(EDIT, path="a.txt", old=f"<{n}>", new=f"[{n}]") for n in range(20)))
    assert path.read_text() == "".join(f"[{number}]" for number in range(20))


async def test_listing(work, monkeypatch):
    assert await work.output(LIST) == []
    work.give("data/a.CSV", "x")
    for name in ("data/b.md", "c.md", ".git/config"):
        work.put(name, "x")
    assert await work.output(LIST) == ["c.md", "data/a.CSV", "data/b.md"]
    assert await work.output(LIST, path="data") == ["data/a.CSV", "data/b.md"]
    assert await work.output(LIST, pattern="*.csv") == ["data/a.CSV"]
    assert "does not exist" in await work.error(LIST, path="nowhere")
    monkeypatch.setattr(paths, "MOST_FILES", 2)
    assert "more than 2 files" in await work.error(LIST)


async def test_searching(work):
    work.give("notes.txt", "intro\nChurn (monthly) rose\n")
    work.put("long.md", "x" * 5000 + "churn (monthly)" + "y" * 5000)
    work.put("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    long, note, skipped = (await work.output(SEARCH, query="churn (monthly)")).splitlines()
    assert long.startswith("long.md:1: ...x") and len(long) < 400
    assert (note, skipped) == ("notes.txt:2: Churn (monthly) rose", "[Not readable as text: picture.png]")
    assert set(work.last.read) == {"long.md", "input:notes.txt"}
    work.put("many.txt", "hit\n" * 1000)
    assert "Stopped after 200 lines" in await work.output(SEARCH, query="hit", path="many.txt")


def test_a_diff_has_the_text_that_released_runs_are_waiting_on(work):
    (path := work.elsewhere / "notes.md").write_text("# T\n\nA\n\nBbb\nCcc\nDdd\n")
    question = work.ask(WriteFileTool(), path=str(path), content="# T\n\nBbb\nCcc\nDdd\n")
    assert question.text.endswith("@@ -1,6 +1,4 @@\n # T\n-\n-A\n \n Bbb\n Ccc")
