"""The coding team from the command line and at the prompt, in real processes."""

import json
import shutil

from tests.support.coding_team import Team, change, plan
from tests.support.colleague import is_turn
from tests.support.desk import calls
from tests.support.projects import snapshot, write
from tests.support.providers import provider_server
from tests.support.terminal import start, terminal, tool_step, workflow

TASK = "Write a Python function that greets"
FIRST, SECOND = "def greet():\n    return '[bold]hi\x1b[2J'\n", "def greet():\n    return 'hello'\n"


def team():
    steps = plan(("code", "Write greet", ["greet.py"]))
    return Team([steps], code=[change(("greet.py", FIRST)), change(("greet.py", SECOND))])


def test_review_changes_approve_and_undo_each_in_a_new_process(tmp_path):
    project = write(tmp_path / "project", {})
    with provider_server("openai", team()) as server:

        def journeyman(*words):
            process = start(tmp_path, *words, **server.env)
            out, err = process.communicate(timeout=120)
            assert "Traceback" not in err
            return process.returncode, out + err * bool(process.returncode == 2)

        status, out = journeyman("code", TASK, "--project", "project", "--model", server.spec, "--yes")
        assert status == 3 and "+    return '[bold]hi\\x1b[2J'" in out and "--approve reviewer.1" in out
        status, out = journeyman("resume", "--answer", "reviewer.1=revise", "--text", "reviewer.1=Say hello", "--json")
        assert status == 3 and "'hello'" in json.loads(out)["questions"][0]["text"] and not any(project.iterdir())
        status, out = journeyman("resume", "--approve", "reviewer.2")
        assert status == 0 and "Tests: not run" in out and (project / "greet.py").read_text() == SECOND
        assert journeyman("undo", "last")[0] == 0 and not any(project.iterdir())
        status, out = journeyman("undo", "last")
        assert status == 2 and "nothing to undo" in out
    assert server.violations == []


def test_a_copied_home_asks_again_and_works_on_its_own_project(tmp_path):
    original, copy = tmp_path / "original", tmp_path / "copy"
    write(original / "project", {})
    with provider_server("openai", team()) as server:

        def journeyman(home, *words):
            process = start(tmp_path, *words, "--home", str(home), **server.env)
            out, err = process.communicate(timeout=120)
            return out or err

        journeyman(original, "code", TASK, "--project", "original/project", "--model", server.spec)
        shutil.copytree(original, copy, symlinks=True)
        untouched = snapshot(original)
        [question] = json.loads(journeyman(copy, "resume", "--approve", "reviewer.1", "--json"))["questions"]
        assert str(copy / "project") in question["text"] and not any((copy / "project").iterdir())
        run = json.loads(journeyman(copy, "resume", "--approve", question["id"], "--json"))["run_id"]

        journeyman(copy, "run", "--workflow", workflow(tmp_path, tool_step("a", "write_file", path="a", content="a")))
        assert "not a coding run" in journeyman(copy, "undo", "last")
        assert (copy / "project/greet.py").read_text() == FIRST
        assert "Undid the changes" in journeyman(copy, "undo", run)
    assert snapshot(original) == untouched


def test_a_typed_code_change_goes_to_the_team(tmp_path):
    project = write(tmp_path / "project", {})
    member = team()

    def respond(seen):
        return calls("change_code", text=TASK) if is_turn(seen) else member(seen)

    with (
        provider_server("openai", respond) as server,
        terminal(tmp_path, "--model", server.spec, **server.env) as term,
    ):
        term.see("Coding Team")
        term.type("", TASK)
        term.type("project", "nowhere")
        term.see("nowhere is not a folder")
        term.child.send("\x15")  # the draft is kept, and Ctrl-U clears it
        term.type("project", "project")
        term.see("+def greet():")
        term.type("review", "looks good")
        term.see("To approve, type y")
        term.type("review", "yes, but say hello")
        term.see("+    return 'hello'")
        assert not any(project.iterdir())
        term.type("review", "y")
        term.see("/undo")
        assert (project / "greet.py").read_text() == SECOND
        term.type("", "/undo")
        term.see("Undid the changes to 1 file")
        term.type("", "c")
        term.see(f"work in {project}")
