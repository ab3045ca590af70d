"""Questions about the code, follow-ups and attached files."""

import pytest

from agent.errors import InputError
from tests.coding.team_rig import DOUBLE, ONE_STEP, begin, start
from tests.support.coding_team import Team, change, role_of
from tests.support.desk import calls
from tests.support.projects import snapshot, write
from tests.support.providers import Say

CLIENT = '"""A client.\n\nIt retries.\n"""\n\n\ndef retry(call):\n    return call() or call()\n'
WHERE = "Where is the retry logic?"


def guide(*answers):
    return Team([], kind="question", answers=list(answers))


async def test_a_question_is_answered_with_checked_lines_and_no_working_copy(desk, project, tmp_path):
    write(project, {"src/client.py": CLIENT})
    untouched = snapshot(project)
    team = guide(calls("read_file", path="src/client.py", offset=7), "In `client.py:7-8`. It calls localhost:8080.")
    run = await begin(desk, team, project, WHERE)
    assert (run.status, run.view.answer_format, run.view.review) == ("completed", "markdown", "none")
    assert run.to_json()["places"] == [{"path": "src/client.py", "line": 7, "text": "def retry(call):"}]
    assert run.answer == "In `client.py:7-8`. It calls localhost:8080."
    assert " 7 def retry(call)\n" in team.told("guide") and "\n8     return call()" in team.told("guide")
    assert snapshot(project) == untouched and not (tmp_path / "storage" / "work").exists()
    assert set(team.seen[-1].tools) == {"list_files", "search_files", "read_file"}


async def test_a_line_that_is_not_there_goes_back_once_and_is_then_flagged(desk, project):
    write(project, {"client.py": CLIENT})
    team = guide("See client.py:70.", "See client.py:7 and backoff.py:3.")
    run = await begin(desk, team, project, WHERE)
    assert "no such line: client.py:70" in team.told("guide")
    assert run.answer.endswith("Not found in the project: `backoff.py:3`") and len(run.view.places) == 1


async def test_a_question_cannot_read_what_a_working_copy_would_leave_out(desk, project, tmp_path):
    secret = "hunter-two"
    write(project, {".env": secret, ".gitignore": "local.py\n", "local.py": secret, "node_modules/x/.env": secret})
    (tmp_path / "beside.txt").write_text(secret)
    (project / "link.txt").symlink_to(tmp_path / "beside.txt")
    paths = [".env", "local.py", "link.txt", "../beside.txt", "node_modules/x/.env", "node_modules/../.env"]
    searches = [("search_files", {"query": "hunter", "path": path}) for path in (".", "node_modules")]
    team = guide(Say(calls=[*(("read_file", {"path": path}) for path in paths), *searches]), "In link.txt:1.", "No.")
    run = await begin(desk, team, project, WHERE)
    assert len(team.seen[2].results) == 8 and secret not in team.told("guide") and run.view.places == []


async def test_an_installed_package_can_be_read_and_searched_and_not_changed(desk, project):
    library = ".venv/lib/site-packages/y.py"
    write(project, {"node_modules/x/index.js": "exports.x = 41\n", ".venv/pyvenv.cfg": "", library: "y = 42\n"})
    looks = [("read_file", {"path": "node_modules/x/index.js"}), ("search_files", {"query": "y =", "path": ".venv"})]
    team = Team([ONE_STEP], code=[[Say(calls=looks), change(DOUBLE, ("node_modules/x/index.js", "0\n"))]])
    await start(desk, team, project)
    assert "exports.x = 41" in team.told("code") and f"{library}:1: y = 42" in team.told("code")
    assert (project / "node_modules/x/index.js").read_text() == "exports.x = 41\n"


async def test_a_follow_up_is_shown_the_last_change_and_what_became_of_it(desk, project):
    await start(desk, Team([ONE_STEP], code=[change(DOUBLE)]), project, test="true")
    await desk.answer("revise", "No docstring")
    with pytest.raises(InputError, match="waits for its review"):
        await start(desk, Team([ONE_STEP]), project, follows=await desk.state())
    await desk.answer("approve")
    team = Team([ONE_STEP], code=[change(("triple.py", "x = 3\n"))])
    await start(desk, team, project, "Now do the same for three", follows=await desk.state())
    assert "was applied, so the project has it" in team.told("context") and "+    return 2 * n" in team.told("context")
    assert "a number\nThe user added: No docstring" in team.told("code") and (await desk.state()).details.test == "true"

    await desk.answer("reject")
    team = Team([ONE_STEP], code=[change(("triple.py", "x = 3\n"))])
    await start(desk, team, project, "Try that again", follows=await desk.state())
    assert "was not applied" in team.told("context")


async def test_attached_files_are_shown_in_part_and_can_be_searched_whole(desk, project, tmp_path):
    log = "".join(f"line {number} of the log\n" for number in range(9_000))
    given = write(tmp_path / "given", {"issue.md": "It must double.\n", "app.log": log})
    team = Team([calls("search_files", query="line 4500 ", path="input:app.log"), ONE_STEP], code=[change(DOUBLE)])
    review = await start(desk, team, project, inputs=[given])
    assert "input:app.log:4501: line 4500" in team.told("context")
    assert "It must double." in team.told("code") and "line 4500 " not in team.told("code")
    assert [file["path"] for file in review["changes"]] == ["double.py"]
    assert len(next(seen for seen in team.seen if role_of(seen) == "orchestrator").text) < 5_000
