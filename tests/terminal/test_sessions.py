"""Whole sessions in a pseudo-terminal."""

import json
import os
import signal
import sys
from pathlib import Path

from tests.support.colleague import is_turn, message_in
from tests.support.desk import calls
from tests.support.providers import Hang, Say, provider_server
from tests.support.terminal import eventually, start, terminal, tool_step, workflow

MARKUP = "[/:] [/a/b] [bold]a[/bold]"
TITLE = "\x1b]0;owned\x07"
RESPONSES = {
    "Write a note": calls("plan_work", text="Write a note"),
    "make it shorter": calls("revise_document", text="Shorten it"),
    "why did you write that?": Say("Because the team asked for it."),
}


def planned(id, **more):
    return {"id": id, "title": f"Do {id}", "explanation": "It is needed.", "type": "llm", "prompt": f"DO {id}"} | more


def writer(seen):
    if seen.schema:
        steps = [planned("note", produces=["note.md"]), planned("extra", depends_on=["note"])]
        return Say(json.dumps({"goal": "A friendly note" if "friendly" in seen.text else "A note", "steps": steps}))
    if is_turn(seen):
        return RESPONSES[message_in(seen)]
    if seen.results:
        return Say("Wrote it.")
    content = "Short.\n" if "shorter" in seen.text else "Edited.\n" if "DO other" in seen.text else "Long.\n"
    return Say(calls=[("write_file", {"path": "note.md", "content": f"# Note\n\n{content}"})])


def status_of(folder):
    return json.loads((folder / "home/storage/agent_state.json").read_text())["status"]


def test_menu_paste_and_commands(tmp_path):
    (tmp_path / "sales data.csv").write_text("a\n1\n")
    with terminal(tmp_path) as term:
        term.prompt()
        for text in ("session ", "model local", "ANTHROPIC_API_KEY", "Quarterly Investor Update", "Custom Task"):
            assert text in term.text
        for paste in ("\x1b[200~one\r/quit\rthree\r\x1b[201~", "one\r/quit\rthree\r"):  # marked, and not
            term.child.send(paste)
            term.see("› one\n  /quit\n  three")
            term.child.sendintr()
            term.until(lambda: "three" not in term.text)
        term.child.send("see @sal")
        term.see("sales data.csv")
        term.child.send("\t")
        term.see("see @sales\\ data.csv")
        term.child.sendintr()
        term.type("", "/remember Always report in EUR, don't round")
        term.see("Remembered as a preference")
        term.type("", "7")
        term.see("Always report in EUR, don't round", times=2)
        term.type("", "/trce")
        term.see("Did you mean 'trace'?")
        term.prompt()
        term.child.send("\x12EUR")
        term.see("/remember Always", times=2)
        term.child.send("\x07")
        term.type("", "8")
        assert term.exit_status() == 0
    assert not list(tmp_path.glob("home/storage/runs/*"))


def test_plan_is_revised_edited_and_followed_up(tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import os, sys, pathlib\n"
        "assert 'ANTHROPIC_API_KEY' not in os.environ\n"
        "path = pathlib.Path(sys.argv[1]); text = path.read_text()\n"
        "broken = text.replace('prompt: DO note', 'promt: DO other')\n"
        "path.write_text(text.replace('promt', 'prompt') if 'promt' in text else broken)\n"
    )
    with (
        provider_server("anthropic", writer) as server,
        terminal(tmp_path, EDITOR=f"{sys.executable} {editor}", **server.env) as term,
    ):
        term.type("", "Write a note")
        term.see("└─ extra  Do extra")
        term.type("plan", "make it friendly")
        term.see("A friendly note")
        term.type("plan", "drop extra")
        term.see("A friendly note", times=2)
        term.type("plan", "e")
        term.see("unknown key 'promt'")
        term.type("plan", "e")
        term.see("A friendly note", times=4)
        term.type("plan", "y")
        term.type("review", "y")
        term.see("1 completed")
        (note,) = tmp_path.glob("home/outputs/*/note.md")
        assert "Edited." in note.read_text()

        term.type("", "make it shorter")
        term.type("review", "y")
        term.see("Completed", times=2)
        assert "Short." in note.read_text()
        assert any("Edited." in path.read_text() for path in note.parent.rglob("*.md"))

        term.type("", "why did you write that?")
        term.see("Because the team asked for it.")
        term.type("", "/why note.md")
        term.see("Call write_file: note.md")
        term.type("", "/cost")
        term.see("This session: ")
    assert sum(bool(seen.schema) for seen in server.requests) == 2
    assert len(list(tmp_path.glob("home/storage/runs/*"))) == 1


def test_permission_in_a_narrow_window_is_saved_and_revoked(tmp_path):
    (outside := tmp_path / "outside.txt").write_text(f"{MARKUP} {TITLE}")
    flow = workflow(tmp_path, tool_step("read", "read_file", path=str(outside)))
    with terminal(tmp_path, columns=120) as term:
        term.type("", f"/run --workflow {flow}\ry")  # a paste, which is not sent
        term.see("  y")
        term.child.sendintr()
        term.type("", f"/run --workflow {flow}")
        term.prompt("allow")
        assert str(outside) in term.text
        term.resize(20)
        term.type("allow", "yes, if it is safe")
        term.see("Type one of")
        term.type("allow", "a")
        term.see("Completed")
        term.prompt()
        term.resize(120)
        term.type("", f"/run --workflow {flow}")
        term.see(f"{MARKUP} \\x1b]0;owned\\x07")
        term.type("", "/permissions revoke 1")
        term.see("Revoked: read_file")
        term.type("", f"/run --workflow {flow}")
        term.type("allow", "n")
        term.see("1 rejected")
        assert TITLE.encode() not in term.raw


def sleepers(seconds):
    def is_sleeper(path):
        try:
            return path.read_bytes() == f"sleep\0{seconds}\0".encode()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if is_sleeper(path)]


def test_ctrl_c_ends_children_and_the_run_resumes(tmp_path):
    seconds = f"60.{os.getpid()}"
    steps = [tool_step("wait", "run_shell", command=f"test -e go || sleep {seconds}; echo woke")]
    steps.append({"id": "send", "type": "approval", "prompt": "Send it?", "depends_on": ["wait"]})
    with terminal(tmp_path) as term:
        term.type("", f"/run --workflow {workflow(tmp_path, *steps)}")
        term.see("run_shell test -e go")
        term.until(lambda: sleepers(seconds) or sys.platform != "linux")
        term.child.sendintr()
        term.see("Interrupted")
        eventually(lambda: not sleepers(seconds))
        term.prompt()
        term.child.kill(signal.SIGTERM)
        assert term.exit_status() == 130
    folder = Path(json.loads((tmp_path / "home/storage/agent_state.json").read_text())["folder"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "go").touch()
    with terminal(tmp_path) as term:
        term.see("1 unfinished run")
        term.type("", "5")
        term.type("resume", "1")
        term.see("getting ready")
        term.child.send("y\r")  # typed before the question, so no answer to it
        term.prompt("approval")
        term.child.sendeof()
        term.see("Waiting")
        assert status_of(tmp_path) == "waiting"
        term.type("", "/resume")
        term.type("approval", "y")
        term.see("2 completed")


def test_streaming_text_is_shown_literally_and_ctrl_c_exits_130(tmp_path):
    flow = workflow(tmp_path, {"id": "think", "type": "llm", "prompt": "Think"})
    with (
        provider_server("openai", lambda seen: Hang(Say(f"{MARKUP} {TITLE}"))) as server,
        terminal(tmp_path, "run", "--workflow", flow, "--model", server.spec, **server.env) as term,
    ):
        term.see(f"│ {MARKUP} \\x1b]0;owned")
        term.child.sendintr()
        assert term.exit_status() == 130
        assert "journeyman resume " in term.text
        assert not term.screen.cursor.hidden


def test_a_dumb_terminal_gets_plain_lines_and_can_answer(tmp_path):
    flow = workflow(tmp_path, {"id": "send", "type": "approval", "prompt": "Send it?"})
    with terminal(tmp_path, "run", "--workflow", flow, TERM="dumb") as term:
        term.type("approval", "y")
        assert term.exit_status() == 0
        assert b"\x1b" not in term.raw


def test_an_untrusted_folder_is_asked_about_once(tmp_path):
    (tmp_path / ".env").write_text("OPENAI_BASE_URL=http://127.0.0.1:1/v1\n")
    with terminal(tmp_path) as term:
        term.see("Trust this folder?")
        assert "http://127.0.0.1:1/v1" in term.text
        term.child.send("y\r")
        term.prompt()
    assert start(tmp_path, "runs").communicate() == ("There are no runs yet.\n", "")
