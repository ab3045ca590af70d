import codecs
import os
import random
import subprocess
import sys

import pytest

from agent import Agent, ToolRegistry
from agent.coding.tools import ChangeFilesTool, ListFilesTool, ReadFileTool, SearchFilesTool
from agent.coding.workspace import file_edits, project_workspace, source
from agent.coding.workspace.source import read_source
from agent.engine.effects import StepContext
from agent.engine.files import file_hash
from agent.errors import StoreError
from agent.executor.schemas import schema_mistake
from agent.tools.context import ToolContext
from tests.support.desk import open_desk, tool_step
from tests.support.providers import PROVIDERS, Say, provider_server
from tests.support.tool_calls import Workplace, put

READING = READ, LIST, SEARCH = ReadFileTool(), ListFilesTool(), SearchFilesTool()
CHANGE = ChangeFilesTool()
UNUSED = ("content", "old", "new", "replace_all", "delete", "move_to", "executable")


@pytest.fixture
def work(tmp_path):
    work = Workplace(tmp_path)
    work.folder.mkdir()
    return work


def state(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mode & 0o777) for path in found}


async def test_many_files_change_at_once(work):
    for name in ("a.py", "gone.py", "run.sh"):
        work.put(name, "x = 1\n").chmod(0o750 if name == "run.sh" else 0o640)
    changes = [
        {"path": "a.py", "old": "1", "new": "2"},
        {"path": "./a.py", "old": "x = 2", "new": "y = 2"},
        {"path": "gone.py", "delete": True},
        {"path": "run.sh", "move_to": "bin/run.sh"},
        {"path": "data.csv", "content": "a\n=1+1\n", "executable": True},
    ]
    output = await work.output(CHANGE, changes=changes)
    assert output == "Changed a.py\nDeleted gone.py\nDeleted run.sh\nCreated bin/run.sh\nCreated data.csv"
    found = state(work.folder)
    content, mode = found.pop("data.csv")
    assert content == b"a\n=1+1\n" and mode & 0o100
    assert found == {"a.py": (b"y = 2\n", 0o640), "bin/run.sh": (b"x = 1\n", 0o750)}
    hashes = {name: file_hash(work.folder / name) for name in state(work.folder)}
    assert work.last.changed == hashes | {"gone.py": None, "run.sh": None}


@pytest.mark.parametrize("filler", [None, ""])
async def test_fields_that_a_model_fills_in_without_using_them(work, filler):
    work.put("a.py", "one two\n").chmod(0o755)
    for name in ("b.py", "c.py", "d.py"):
        work.put(name, "kept\n")
    changes = [
        {"path": "a.py", "old": " two", "new": "", "executable": False, "delete": False},
        {"path": "b.py", "delete": True},
        {"path": "c.py", "move_to": "e.py"},
        {"path": "d.py", "executable": True},
        {"path": "pkg/__init__.py", "content": ""},
        {"path": "f.py", "new": "made\n"},
    ]
    arguments = {"changes": [dict.fromkeys(UNUSED, filler) | change for change in changes]}
    assert schema_mistake(CHANGE.input_schema(), arguments, "") is None
    await work.output(CHANGE, **arguments)
    contents = {name: content for name, (content, _) in state(work.folder).items()}
    assert contents == {
        "a.py": b"one\n",
        "d.py": b"kept\n",
        "e.py": b"kept\n",
        "pkg/__init__.py": b"",
        "f.py": b"made\n",
    }
    assert os.access(work.folder / "a.py", os.X_OK) and os.access(work.folder / "d.py", os.X_OK)
    assert await work.output(READ, path="a.py", offset=filler, limit=filler) == "one\n"
    assert schema_mistake(CHANGE.input_schema(), {"changes": [{"path": "a.py", "delete": "false"}]}, "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"path": "a.py", "old": "absent", "new": ""}, "does not contain"),
        ({"path": "a.py", "old": "x", "new": "y"}, "lines 1 and 2"),
        ({"path": "a.py", "old": "x = 1"}, "old without new"),
        ({"path": "a.py", "new": "z"}, "'old' is empty"),
        ({"path": "a.py", "content": "z", "delete": True}, "Give one of"),
        ({"path": "a.py", "content": "z\0"}, "NUL"),
        ({"path": "a.py"}, "Nothing is said"),
        ({"path": "src/a.py", "delete": True}, "Did you mean 'a.py'"),
        ({"path": "a.py", "move_to": "logo.png"}, "exists"),
        ({"path": "a.py/b.py", "content": "z"}, "is a file"),
        ({"path": "new", "content": "z"}, "is a folder"),
        ({"path": ".", "content": "z"}, "is a folder"),
        ({"path": "logo.png", "content": "z"}, "binary"),
        ({"path": "old.txt", "old": "caf", "new": "→"}, "\\u2192"),
        ({"path": "link.py", "delete": True}, "is a link"),
        ({"path": "n" * 300, "content": "z"}, "too long"),
    ],
)
async def test_one_bad_change_stops_them_all(work, change, message):
    (work.folder / "link.py").symlink_to(work.put("a.py", "x = 1\nx = 2\n"))
    work.put("logo.png", b"\x89PNG\0\0")
    work.put("old.txt", b"caf\xe9\n")
    before = state(work.folder)
    error = await work.error(CHANGE, changes=[{"path": "new/b.py", "content": "b"}, change])
    assert message in error and "Nothing was changed" in error
    assert state(work.folder) == before and not work.last.changed


async def test_no_path_leads_out_or_into_git(work):
    secret = put(work.elsewhere / "note.txt", "private")
    work.put(".git/config", "private")
    work.put("a.py", "a")
    (work.folder / "out").symlink_to(work.elsewhere)
    (work.folder / "note.txt").symlink_to(secret)
    (work.folder / "settings").symlink_to(".git/config")
    for path in ("../elsewhere/note.txt", str(secret), "out/note.txt", "note.txt", ".git/config", "settings", ".GIT/x"):
        calls = [(tool, {"path": path}) for tool in (READ, LIST)] + [(SEARCH, {"path": path, "query": "private"})]
        calls += [
            (CHANGE, {"changes": [one]}) for one in ({"path": path, "content": "x"}, {"path": "a.py", "move_to": path})
        ]
        for tool, arguments in calls:
            assert work.ask(tool, **arguments) is None
            error = await work.error(tool, **arguments)
            assert "outside the project" in error or "belongs to git" in error
    assert "No line contains" in await work.output(SEARCH, query="private")
    assert secret.read_text() == (work.folder / ".git/config").read_text() == "private"


async def test_journeymans_own_names_cannot_be_written(work):
    for path in (".journeyman-copy", ".Journeyman-apply-1/open.json"):
        assert "are Journeyman's" in await work.error(CHANGE, changes=[{"path": path, "content": "9"}])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding", "head"),
    [
        (b"", "utf-8", "# é"),
        (codecs.BOM_UTF8, "utf-8", "# é"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "# é"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "# é"),
        (codecs.BOM_UTF32_LE, "utf-32-le", "# é"),
        (b"", "cp1252", "# é €"),
        (b"", "mac-roman", "# -*- coding: mac-roman -*-"),
    ],
)
async def test_edits_and_rewrites_keep_a_files_form(work, mark, encoding, head, ending):
    def saved(body):
        return mark + f"{head}\n{body}".replace("\n", ending).encode(encoding)

    path = work.put("a.py", saved("a = 1\nb = 2\n"))
    assert await work.output(READ, path="a.py") == f"{head}\na = 1\nb = 2\n"
    await work.output(CHANGE, changes=[{"path": "a.py", "old": "1\nb", "new": "'ü'\n\nb"}])
    assert path.read_bytes() == saved("a = 'ü'\n\nb = 2\n")
    await work.output(CHANGE, changes=[{"path": "a.py", "content": f"{head}\nc = 'ñ'\n"}])
    assert path.read_bytes() == saved("c = 'ñ'\n")


async def test_python_is_saved_as_its_coding_line_says(work):
    path = work.put("a.py", b"# coding: latin-1\nx = '\xe9'\n")
    await work.output(CHANGE, changes=[{"path": "a.py", "old": "# coding: latin-1\n", "new": ""}])
    assert path.read_bytes() == "x = 'é'\n".encode()
    await work.output(CHANGE, changes=[{"path": "b.py", "content": "# coding: koi8-r\nx = 'я'\n"}])
    assert (work.folder / "b.py").read_bytes().endswith(b"'\xd1'\n")


async def test_untouched_lines_keep_their_bytes(work):
    chance = random.Random(7)
    for _ in range(60):
        bodies = [chance.choice([b"", b"}", b"\x81 %d" % n, b"caf\xe9 %d" % n]) for n in range(chance.randrange(12))]
        lines = [body + chance.choice([b"\n", b"\r\n"]) for body in bodies]
        at = chance.randint(0, len(lines))
        head, tail = b"".join(lines[:at]), b"".join(lines[at:])
        path = work.put("a.txt", head + b"OLD\r\n" + tail)
        shown = read_source(path)
        rewrite = {"content": shown.replace("OLD", "one\ntwo")}
        for change in (rewrite, {"old": shown, "new": rewrite["content"]}, {"old": "OLD", "new": "one\ntwo"}):
            work.put("a.txt", head + b"OLD\r\n" + tail)
            await work.output(CHANGE, changes=[{"path": "a.txt", **change}])
            assert path.read_bytes() == head + b"one\r\ntwo\r\n" + tail


async def test_a_new_file_ends_its_lines_like_its_neighbours(work):
    work.put("src/a.cs", "a\r\n")
    work.put("src/b.py", "a\n")
    work.put("README.md", "a\r\n")
    wanted = {"src/new/c.cs": b"x\r\n", "src/c.py": b"x\n", "notes.txt": b"x\r\n", "go.sh": b"x\n"}
    await work.output(CHANGE, changes=[{"path": name, "content": "x\n"} for name in wanted])
    assert {name: (work.folder / name).read_bytes() for name in wanted} == wanted


async def test_an_edit_that_does_not_match_gets_the_nearest_lines(work):
    work.put("a.py", "".join(f"def f{n}(x):\n\ty = x + {n}\n\treturn y\n" for n in range(2000)))
    error = await work.error(CHANGE, changes=[{"path": "a.py", "old": "    y = x + 1500\n    return y", "new": ""}])
    assert "spaces or tabs differ" in error and " 4502| \ty = x + 1500\n 4503| \treturn y" in error
    assert len(error.splitlines()) < 10
    error = await work.error(CHANGE, changes=[{"path": "a.py", "old": "def f77(value):", "new": ""}])
    assert "232| def f77(x):" in error and "tabs" not in error


CHANGES = [
    {"path": "a.py", "old": "x", "new": "xx"},
    {"path": "run.sh", "move_to": "bin/run.sh"},
    {"path": "b.py", "content": "b\n", "executable": True},
]
KILLED = """
import os, pathlib, sys
from agent.coding.workspace.file_edits import change_files
from agent.tools.context import ToolContext
from tests.support.desk import open_desk, tool_step

for point, root in enumerate(map(pathlib.Path, sys.argv[1:])):
    if os.fork() == 0:
        steps = iter(range(point))
        os.fsync = lambda descriptor: next(steps, None) is None and os._exit(9)
        change_files(ToolContext(root / "copy", root, undo=root / "undo"), CHANGES)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def small_project(root):
    put(root / "copy/a.py", "x\n")
    put(root / "copy/run.sh", "echo\n").chmod(0o750)
    return ToolContext(root / "copy", root, undo=root / "undo")


def test_a_call_that_was_killed_at_any_write_is_made_once(tmp_path):
    whole, *killed = (small_project(tmp_path / str(number)) for number in range(18))
    output = file_edits.change_files(whole, CHANGES)
    command = [sys.executable, "-c", KILLED.replace("CHANGES", repr(CHANGES)), *(str(one.cache) for one in killed)]
    exits = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert (exits[0], exits[-1]) == ("9", "0")
    for context in killed:
        assert file_edits.change_files(context, CHANGES) == output
        assert state(context.folder) == state(whole.folder) and context.changed == whole.changed


async def test_a_run_that_lost_the_outcome_resumes_without_a_question(tmp_path, monkeypatch):
    async def fail(context, path):
        if path.read_text() == "xx\n":
            raise StoreError("The disk is full.")

    monkeypatch.setattr(ToolRegistry, "with_builtins", lambda: ToolRegistry([CHANGE]))
    create = tool_step("create", "change_files", {"changes": [{"path": "a.py", "content": "x\n"}]})
    edit = tool_step("edit", "change_files", {"changes": CHANGES[:1]}, depends_on=["create"])
    async with open_desk(tmp_path, monkeypatch) as desk:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(StepContext, "keep", fail)
            await desk.start(create, edit, review=False)
        [written] = tmp_path.glob("outputs/*/a.py")
        assert written.read_text() == "xx\n"
        [stored] = await desk.runner.store.run_ids()
        run, _ = await desk.runner.resume(stored)
    assert (run.status, written.read_text()) == ("completed", "xx\n")
    assert not list(desk.cache.glob("unrecorded/*"))


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_each_provider_takes_the_tools(provider, monkeypatch):
    with provider_server(provider, None) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        server.respond = lambda seen: Say("Fine.")
        await Agent(ToolRegistry([*READING, CHANGE]), model=server.spec).run("Say fine.")
    assert "move_to" in str(server.requests[0]) and server.violations == []


async def test_a_write_that_fails_takes_back_the_others(work):
    work.put("a.py", "x\n")
    work.put("run.sh", "echo\n").chmod(0o750)
    (work.folder / "bin").symlink_to("bin")  # a loop, so the folder cannot be made
    before = state(work.folder)
    assert "cannot be saved" in await work.error(CHANGE, changes=CHANGES)
    assert state(work.folder) == before


async def test_reading_is_raw_and_bounded(work, monkeypatch):
    work.put("page.rtf", "{\\rtf1}\r\n\x0c\nthree\n")
    assert await work.output(READ, path="page.rtf") == "{\\rtf1}\n\x0c\nthree\n"
    assert await work.output(READ, path="page.rtf", offset=3, limit=1) == "three\n"
    assert set(work.last.read) == {"page.rtf"}
    assert "only 3 lines" in await work.error(READ, path="page.rtf", offset=9)
    monkeypatch.setattr(project_workspace, "MOST_READ", 10)
    assert (await work.output(READ, path="page.rtf")).endswith("\n[Stopped at line 2 of 3. Read on with offset 3.]")
    work.put("min.js", "x" * 99)
    assert (
        await work.output(READ, path="min.js")
        == "x" * 10 + "\n[Stopped within line 1 of 1. Read on with offset 1 and column 11.]"
    )
    assert await work.output(READ, path="min.js", offset=1, column=91) == "x" * 9
    os.mkfifo(work.folder / "pipe")
    assert "special file" in await work.error(READ, path="pipe")
    monkeypatch.setattr(source, "LARGEST_SOURCE", 50)
    assert "the limit" in await work.error(READ, path="min.js")


async def test_listing_and_searching_see_dotfiles_but_not_ignored_ones(work):
    work.put(".gitignore", "build/\n")
    for name in (".github/ci.yml", "build/a.py", "src/a.py"):
        work.put(name, "run: Pytest\n")
    assert await work.output(LIST) == ".github/ci.yml\n.gitignore\nsrc/a.py"
    assert await work.output(LIST, path="src/", pattern="*.py") == "src/a.py"
    assert await work.output(SEARCH, query="pytest") == ".github/ci.yml:1: run: Pytest\nsrc/a.py:1: run: Pytest"
    assert not work.last.read
    assert "will not get" in await work.output(CHANGE, changes=[{"path": "build/b.py", "content": "b"}])
    for number in range(310):
        work.put(f"src/many/{number}.py", "pytest\n")
    assert (await work.output(LIST, path="src")).startswith("src/many/ (310 files)\nsrc/a.py\n[311 files in all")
    assert "Stopped after 200 lines" in await work.output(SEARCH, query="pytest")
