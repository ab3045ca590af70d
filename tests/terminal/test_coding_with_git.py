"""The coding team in a repository that has the user's own edits, from scripts and at the prompt."""

import json
import signal

import pytest

from tests.coding.git.repositories import Repository
from tests.coding.team_rig import DOUBLE, ONE_STEP, TESTS, WRONG
from tests.support.coding_team import Team, change, finishing, plan
from tests.support.colleague import is_turn
from tests.support.desk import calls
from tests.support.providers import provider_server
from tests.support.terminal import start, terminal

CLIENT = "".join(f"def step_{number}():\n    return {number}\n\n\n" for number in range(9))


@pytest.fixture
def repo(tmp_path):
    """With a staged and an unstaged edit in the file that the team will change, and a new file."""
    repo = Repository.create(tmp_path / "project")
    repo.git("config", "user.name", "Tester")
    repo.git("config", "user.email", "tester@example.com")
    repo.commit("client: add the steps", {"client.py": CLIENT.encode(), "README": b"Steps.\n"})
    repo.write({"client.py": CLIENT.replace("return 0", "return 'staged'").encode()})
    repo.git("add", "client.py")
    repo.write(
        {"client.py": CLIENT.replace("return 0", "return 'staged'").replace("return 8", "return 'unstaged'").encode()}
    )
    repo.write({"scratch.txt": b"mine\n"})
    return repo


@pytest.fixture
def journeyman(tmp_path):
    def run(team, *words):
        with provider_server("openai", team) as server:
            process = start(tmp_path, *words, JOURNEYMAN_MODEL=server.spec, **server.env)
            out, err = process.communicate(timeout=120)
        assert "Traceback" not in err and server.violations == []
        return process.returncode, out, err

    return run


def subjects(repo):
    return repo.git("log", "--format=%s").splitlines()


def test_a_script_applies_and_commits_a_green_change_and_undo_adds_a_commit(repo, journeyman):
    mine = repo.own_edits()
    team = Team([ONE_STEP], code=[change(DOUBLE, TESTS)], message="double: add it")
    words = ("code", "Write double", "--project", "project", "--apply-if-green", "--commit", "--json")
    status, out, _ = journeyman(team, *words)
    assert status == 0 and json.loads(out)["commit"] == repo.head and "client: add the steps" in team.told("commit")
    assert repo.git("show", "--format=", "--name-only").split() == ["double.py", "test_double.py"]
    status, _, err = journeyman(team, "commit")
    assert status == 2 and "committed already" in err

    status, out, _ = journeyman(team, "undo")
    assert status == 0 and "stays in the history" in out and not (repo.folder / "double.py").exists()
    assert subjects(repo) == ['Revert "double: add it"', "double: add it", "client: add the steps"]
    assert repo.own_edits() == mine


def test_a_change_that_is_not_green_waits_and_its_patch_applies(repo, journeyman):
    team = Team([ONE_STEP], code=[change(WRONG, TESTS, ("client.py", "return 4", "return 'four'"))])
    status, out, _ = journeyman(team, "code", "Write double", "--project", "project", "--apply-if-green")
    assert status == 3 and "--approve reviewer.1" in out and not (repo.folder / "double.py").exists()
    repo.git("apply", feed=journeyman(team, "diff", "last")[1].encode())
    assert (repo.folder / "double.py").read_text() == WRONG[1] and "four" in (repo.folder / "client.py").read_text()


def test_a_commit_that_would_take_the_users_lines_is_refused_before_its_message_is_paid_for(repo, journeyman):
    team = Team([ONE_STEP], code=[change(("client.py", "'unstaged'", "'unstaged', 8"))])
    journeyman(team, "code", "Return both", "--project", "project", "--commit")
    made = len(team.seen)
    status, out, _ = journeyman(team, "resume", "--approve", "reviewer.1")
    assert status == 1 and "applied, and not committed" in out and len(team.seen) == made
    assert len(subjects(repo)) == 1 and "'unstaged', 8" in (repo.folder / "client.py").read_text()


def test_a_commit_outside_a_repository_is_refused_before_any_work(tmp_path, journeyman):
    (tmp_path / "plain").mkdir()
    team = Team([ONE_STEP])
    status, _, err = journeyman(team, "code", "Write double", "--project", "plain", "--commit")
    assert status == 2 and "repository" in err and team.seen == []


def test_a_killed_script_has_been_told_its_run(repo, tmp_path):
    def respond(seen):
        process.send_signal(signal.SIGKILL)
        return Team([ONE_STEP])(seen)

    with provider_server("openai", respond) as server:
        process = start(tmp_path, "code", "Do", "--project", "project", "--json", "--model", server.spec, **server.env)
        _, err = process.communicate(timeout=120)
    [run] = (tmp_path / "home/storage" / "runs").glob("*/journal.jsonl")
    assert run.parent.name in err


def test_one_conversation_asks_changes_follows_up_commits_and_undoes(repo, tmp_path):
    mine = repo.own_edits()
    first = finishing(change(("client.py", "return 3", "return 30"), ("README", "Steps.", "Tens.")))
    second = finishing(change(("client.py", "return 5", "return 50")), caveats=["Step 6 is as it was."])
    plans = [plan(("code", "Three", ["client.py", "NEWS"])), plan(("code", "Five", ["client.py"]))]
    team = Team(plans, code=[first, second], answers=["It is at client.py:13."], message="client: scale a step")
    turns = iter(
        [
            calls("ask_about_code", text="Where is step 3?"),
            calls("change_code", text="Make step 3 return 30"),
            calls("change_code", text="Do the same for step 5"),
            calls("commit_code"),
            calls("undo_code"),
        ]
    )
    with (
        provider_server("openai", lambda seen: next(turns) if is_turn(seen) else team(seen)) as server,
        terminal(tmp_path, "--model", server.spec, **server.env) as term,
    ):
        term.see("Coding Team")
        term.type("", "Where is step 3?")
        term.type("project", "project")
        term.see("client.py:13  def step_3():")
        assert not (tmp_path / "home/storage" / "work").exists()
        term.type("", "Make it return 30")
        term.type("plan", "y")
        term.type("review", "t 2")
        term.see("Left out: 'README'")
        term.type("", "Now do the same for step 5")
        term.see("Step 6 is as it was.")
        assert "+    return 30" in team.told("context")
        term.type("review", "y")
        term.type("", "Commit that")
        term.type("commit", "y")
        term.see("Committed", times=2)
        term.type("", "No, take the last one back")
        term.type("undo", "y")
        term.see("stays in the history")
    assert subjects(repo)[:3] == ['Revert "client: scale a step"', "client: scale a step", "client: scale a step"]
    text = (repo.folder / "client.py").read_text()
    assert "return 30" in text and "return 50" not in text and repo.own_edits() == mine
    assert len(list((tmp_path / "home/storage" / "runs").glob("*/journal.jsonl"))) == 2
