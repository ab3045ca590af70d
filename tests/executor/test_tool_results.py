"""What a model is shown of a tool's result."""

import random
import re
from functools import partial

import pytest

from agent.coding.start import coding_assignment
from agent.engine.driver import Hooks
from agent.executor.window import fits
from agent.orchestrator.policy import YES, Policy
from agent.tools import sandbox
from agent.tools.files import ReadFileTool
from agent.tools.paging import Position, first_page
from tests.support.coding_team import Team, change, plan, role_of
from tests.support.desk import calls, open_desk, tool_step, writer
from tests.support.projects import write
from tests.support.providers import Say
from tests.support.tool_calls import Workplace, put

NOTICE = re.compile(
    r"(?:\[Stopped at|\n\[Stopped within) line \d+(?: of \d+)?\. Read on with offset (\d+)(?: and column (\d+))?\.\]\Z"
)
LINES = "".join(f"Line {n} of the file, which has nothing else to say.\n" for n in range(1400))
LONG = f"{LINES}{' '.join(f'wörd{n}' for n in range(5000))}\n[Stopped at line 1 of 9. Read on with offset 2.]\nThe end"
needs_sandbox = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")


def split(page):
    """A page's text, and the arguments that read on."""
    if not (notice := NOTICE.search(page)):
        return page, None
    return page[: notice.start()], {"offset": int(notice[1]), "column": int(notice[2] or 1)}


class Reader:
    """A model that reads a file to its end."""

    def __init__(self, path):
        self.path, self.pages, self.started = path, [], False

    def __call__(self, seen):
        if not self.started:
            self.started = True
            return calls("read_file", path=self.path)
        text, onward = split(seen.results[-1])
        self.pages.append(text)
        return calls("read_file", path=self.path, **onward) if onward else Say("Done.")


@pytest.mark.parametrize("compact", [False, True])
async def test_following_the_offsets_reads_every_character_once(tmp_path, monkeypatch, compact):
    async with open_desk(tmp_path, monkeypatch, compact=compact) as desk:
        desk.server.respond = reader = Reader("long.txt")
        content = LONG[-52_000:-40_000] if compact else LONG
        step = writer(produces=[], tools=["read_file"])
        run = await desk.start(step, inputs=[put(tmp_path / "long.txt", content)], review=False)
    assert run.status == "completed"
    assert len(reader.pages) > 3
    assert "".join(reader.pages) == content


@pytest.mark.parametrize("seed", range(12))
async def test_pages_fit_any_room_and_leave_no_gap(tmp_path, seed):
    chance, work = random.Random(seed), Workplace(tmp_path)
    pieces = ["\n", "\n\n", "word ", "12345", "売上", "🙂", "\x0c", "\u2028", "x" * 700]
    content = "".join(chance.choices(pieces, k=150))
    work.put("a.txt", content)
    room = partial(fits, tokens=chance.choice([100, 170, 400]))
    read, onward = "", {}
    while onward is not None:
        page = await work.output(ReadFileTool().for_model(room), path="a.txt", **onward)
        assert room(page)
        text, onward = split(page)
        read += text
    assert read == content


def test_a_result_that_was_recorded_whole_is_paged_from_where_it_started():
    text, onward = split(first_page(LINES, Position(11), partial(fits, tokens=500)))
    assert LINES.startswith(text)
    assert onward == {"offset": 11 + text.count("\n"), "column": 1}


def test_a_long_line_is_not_cut_inside_a_key():
    line = "word " * 30 + "sk-" + "a1" * 30 + " word" * 90
    for most in range(140, 230):
        assert split(first_page(line, Position(), lambda _: True, most))[0].count("a") in (0, 30)


@needs_sandbox
@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("run_shell", {"command": "echo 42; echo careful >&2"}),
        ("run_python", {"code": "import sys; print(42); print('careful', file=sys.stderr)"}),
    ],
)
async def test_a_model_sees_both_streams_and_a_workflow_gets_standard_output(tmp_path, monkeypatch, tool, arguments):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(calls(tool, **arguments), "Done.")
        run = await desk.start(writer(produces=[]), tool_step("own", tool, arguments, depends_on=["note"]))
        assert desk.server.requests[-1].results == ["42\n[Standard error]\ncareful\n"]
    assert run.steps["own"].output == "42\n"


@needs_sandbox
async def test_the_coding_team_gets_whole_pages_and_both_streams(tmp_path, monkeypatch):
    project, reader = write(tmp_path / "project", {"long.txt": LONG}), Reader("long.txt")
    turn = [calls("run_shell", command="echo 42; echo careful >&2"), change(("a.txt", "a\n"))]
    team = Team([plan(("code", "Write it", ["a.txt"]))], code=[turn])

    def respond(seen):
        is_reading = role_of(seen) == "code" and not "".join(reader.pages).endswith("The end")
        return say if is_reading and (say := reader(seen)).calls else team(seen)

    async with open_desk(tmp_path, monkeypatch, hooks=Hooks(policy=Policy(YES, "--yes"))) as desk:
        desk.server.respond = respond
        await desk.runner.start(coding_assignment("Write a.txt", project, tmp_path / "storage"))
    assert "".join(reader.pages) == LONG
    assert "42\n[Standard error]\ncareful\n" in team.told("code")
