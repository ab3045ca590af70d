import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent.terminal.command_table import COMMANDS
from agent.wiring.settings import OPTIONS
from tests.support.providers import BadKey, Say, provider_server, unreachable_env
from tests.support.terminal import PROGRAM, ROOT, environment, eventually, start, tool_step, workflow

WRITE = tool_step("write", "write_file", path="a.txt", content="hello")
SIGN = {"id": "sign", "type": "approval", "prompt": "Send it?", "depends_on": ["write"]}


def test_a_waiting_run_prints_the_command_that_answers_it(journeyman, tmp_path):
    waiting = journeyman("run", "--workflow", workflow(tmp_path, WRITE, SIGN), "--yes", "--home", "my home")
    assert waiting.status == 3
    assert "\x1b" not in waiting.out + waiting.err
    assert journeyman("resume", "last", "--home", "my home").status == 3
    printed = shlex.split(next(line for line in waiting.out.splitlines() if "--approve" in line))
    done = journeyman(*printed[printed.index("resume") :], "--json")
    assert (done.status, done.json["status"], done.err) == (0, "completed", "")
    assert Path(done.json["outputs"][0]).read_text() == "hello"


def test_reading_commands_and_the_views(journeyman, tmp_path):
    run_id = journeyman("run", "--workflow", workflow(tmp_path, WRITE, SIGN), "--json").json["run_id"]
    storage = tmp_path / "home/storage"
    state, trace = (json.loads((storage / name).read_text()) for name in ("agent_state.json", "decision_trace.json"))
    assert (state["version"], state["completed_steps"], state["pending_steps"]) == (1, ["write"], ["sign"])
    assert trace["decisions"] == journeyman("trace", run_id[:4], "--json").json
    assert {"ts", "level", "logger", "msg", "trace_id"} <= json.loads(
        (storage / "logs/journeyman.jsonl").read_text().splitlines()[0]
    ).keys()
    assert journeyman("resume", run_id, "--reject", "sign").status == 1
    assert [(run["run_id"], run["status"]) for run in journeyman("runs", "--json").json] == [(run_id, "failed")]
    assert journeyman("show", run_id, "--at", "write", "--json").json["steps"]["sign"]["status"] == "pending"
    assert {decision["run_id"] for decision in journeyman("trace", "--all", "--json").json} == {run_id}
    assert "└─ ✗ sign" in journeyman("plan").out
    assert journeyman("report", "--json").json["totals"]["tool_calls"] == 1
    assert "<svg" in Path(journeyman("report", "last", "--html").out.strip()).read_text()
    assert journeyman("delete", "last").status == 0
    assert journeyman("runs", "--json").json == []
    assert not (storage / "decision_trace.json").exists()


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("rnu", "Did you mean 'run'?"),
        ("--yes run x", "Options follow the command"),
        ("run", "Give one of"),
        ("run write a note", "in quotes"),
        ("run ' '", "empty"),
        ("run x --imput a", "Did you mean '--input'?"),
        ("run x --input missing.csv", "missing.csv does not exist"),
        ("run x --max-cost nan", "--max-cost must be"),
        ("run x --parallel 0", "--parallel must be"),
        ("run x --model gpt-5", "openai:gpt-5"),
        ("run x --set period", "KEY=VALUE"),
        ("run x --store runs.db", "sqlite:///"),
        ("run --use-case investor", "investor-update"),
        ("run --workflow nothing.yaml", "nothing.yaml"),
        ("show nothing", "no run 'nothing'"),
        ("resume", "no runs yet"),
        ("memory forget", "memory forget ID"),
        ("export --format odt", "no format 'odt'"),
    ],
)
def test_bad_input_is_one_json_error_and_status_2(journeyman, words, told):
    ended = journeyman(*shlex.split(words), "--json")
    assert ended.status == 2
    assert told in ended.json["error"]


def test_answers_name_their_question(journeyman, tmp_path):
    ask = tool_step("ask", "ask_user", question="Which city?")
    journeyman("run", "--workflow", workflow(tmp_path, WRITE, SIGN, ask))
    for words in ("--answer approve", "--text sign=yes", "--approve sign --reject sign", "--answer sign=maybe"):
        assert journeyman("resume", "last", *words.split()).status == 2
    ended = journeyman("resume", "last", "--text", "ask=Oslo=north", "--json").json
    assert "Oslo=north" in ended["steps"]["ask"]["output"]
    assert [question["id"] for question in ended["questions"]] == ["sign"]


def test_always_by_flag_is_saved_until_revoked(journeyman, tmp_path):
    (tmp_path / "outside.txt").write_text("x")
    flow = workflow(tmp_path, tool_step("read", "read_file", path=str(tmp_path / "outside.txt")))
    assert journeyman("run", "--workflow", flow).status == 3
    assert journeyman("resume", "last", "--answer", "read=always").status == 0
    assert journeyman("run", "--workflow", flow).status == 0
    assert journeyman("permissions", "revoke", journeyman("permissions", "--json").json[0]["scope"]).status == 0
    assert journeyman("run", "--workflow", flow).status == 3


def test_set_keeps_types_and_a_changed_definition_keeps_finished_steps(journeyman, tmp_path):
    echo = tool_step("echo", "write_file", path="p.txt", content="{{parameters.all}} {{parameters.zip}}")
    broken = tool_step("read", "read_file", path="missing.txt")
    flow = workflow(tmp_path, echo | {"when": "parameters['n'] == 2"}, broken)
    failed = journeyman(
        "run", "--workflow", flow, "--set", "n=2", "--set", "all=[1,true]", "--set", "zip=007", "--json"
    )
    assert (failed.status, Path(failed.json["outputs"][0]).read_text()) == (1, "[1, true] 007")
    workflow(tmp_path, echo | {"when": "parameters['n'] == 2"}, tool_step("read", "read_file", path="p.txt"))
    assert journeyman("resume", "last", "--workflow", flow).status == 0
    assert journeyman("report", "--json").json["totals"]["tool_calls"] == 3


def test_markup_and_escapes_stay_text(journeyman, tmp_path):
    name = "[bold]a\x1b[31m.txt"
    steps = tool_step("write", "write_file", path="a.txt", content="x"), tool_step("read", "read_file", path=name)
    (tmp_path / "flow.json").write_text(json.dumps({"name": "[/:] \x1b[2J", "steps": steps}))
    ends = [journeyman(*words.split()) for words in ("run --workflow flow.json", "runs", "show", "trace", "report")]
    shown = "".join(ended.out + ended.err for ended in ends)
    assert "\x1b" not in shown
    assert "[/:] \\x1b[2J" in ends[1].out
    assert "[bold]a\\x1b[31m.txt" in ends[3].out


def test_save_rerun_fork_export_and_check(journeyman, tmp_path):
    (tmp_path / "sales.csv").write_text("amount\n1200\n345\n")
    total = tool_step("total", "query_data", sql="select sum(amount) as total from sales")
    note = tool_step("note", "write_file", ["total"], path="note.md", content="Sales were {{total.output.rows.0.0}}.")
    assert journeyman("run", "--workflow", workflow(tmp_path, total, note), "--input", "sales.csv").status == 0
    assert all(step["reused"] for step in journeyman("rerun", "last", "--json").json["steps"].values())
    forked = journeyman("fork", "last", "--at", "note", "--json").json["steps"]
    assert (forked["total"]["reused"], forked["note"]["reused"]) == (True, False)
    assert "1545" in Path(journeyman("export", "--format", "md", "--json").json["files"][0]).read_text()
    (tmp_path / "draft.md").write_text("Sales were 1,545 and refunds were 873.")
    checked = journeyman("check", "draft.md", "--run", "last", "--json")
    assert (checked.status, [figure["status"] for figure in checked.json["figures"]]) == (1, ["sourced", "unsupported"])
    assert [journeyman("save", "last", "monthly.yaml").status for _ in range(2)] == [0, 2]
    (tmp_path / "next.csv").write_text("amount\n7000\n11\n")
    again = journeyman("run", "--workflow", "monthly.yaml", "--input", "sales=next.csv", "--json")
    assert again.json["steps"]["total"]["output"]["rows"] == [[7011]]
    menu = subprocess.run(PROGRAM, input="/runs\n", env=environment(tmp_path), capture_output=True, text=True)
    assert (menu.returncode, menu.stdout.count("completed")) == (0, 4)
    assert " 9  monthly" in menu.stdout


def test_memory_is_kept_by_workspace(journeyman, tmp_path):
    entry = journeyman("memory", "add", "Report", "revenue in EUR", "--workspace", "acme", "--json").json
    assert journeyman("memory", "search", "revenue", "--json").json == []
    assert entry["text"] in journeyman("memory", "search", "revenue", JOURNEYMAN_WORKSPACE="acme").out
    assert journeyman("memory", "forget", entry["id"], "--workspace", "acme").status == 0
    journeyman("run", "--workflow", workflow(tmp_path, WRITE), "--workspace", "acme", "--no-memory")
    assert journeyman("memory", "list", "--workspace", "acme", "--json").json == []


def test_a_resumed_run_keeps_its_model_and_web_search_reaches_it(journeyman, tmp_path):
    flow = workflow(tmp_path, WRITE, SIGN, {"id": "say", "type": "llm", "prompt": "Hi", "depends_on": ["sign"]})
    with provider_server("anthropic", lambda seen: Say("Hello.")) as server:
        journeyman("run", "--workflow", flow, "--model", server.spec, **server.env)
        words = "resume", "last", "--approve", "sign", "--web-search", "--json"
        assert journeyman(*words, JOURNEYMAN_MODEL="gemini", **server.env).json["answer"] == "Hello."
    tools = {tool["name"] for tool in server.requests[0].body["tools"]}
    assert tools == {"read_file", "write_file", "query_data", "web_search"}


def test_a_code_review_is_resumed_from_the_command_line(journeyman):
    waiting = journeyman("run", "--use-case", "code-review", "--sample", "--yes", "--json")
    assert waiting.status == 3
    name = waiting.json["questions"][0]["id"]
    ended = journeyman("resume", "last", "--answer", f"{name}=replace", "--text", f"{name}=x = 1", "--json")
    assert (ended.status, ended.json["state"]["input"].strip()) == (0, "x = 1")


def test_doctor_calls_the_model(journeyman):
    for reply, status in ((Say("ok"), 0), (BadKey(), 1)):
        with provider_server("anthropic", lambda seen, reply=reply: reply) as server:
            ended = journeyman("doctor", "--json", **server.env)
        problems = [check["check"] for check in ended.json["checks"] if check["status"] == "problem"]
        assert (ended.status, problems) == (status, ["model"] * status)


def test_a_database_that_is_down_needs_the_explicit_option(journeyman, tmp_path):
    pytest.importorskip("psycopg")
    closed = unreachable_env("anthropic")["ANTHROPIC_BASE_URL"].removeprefix("http://")
    words = "run", "--workflow", workflow(tmp_path, WRITE), "--store", f"postgresql://me:hunter2@{closed}/db"
    refused, ran = journeyman(*words), journeyman(*words, "--fallback-in-memory")
    assert (refused.status, ran.status) == (1, 0)
    assert "--fallback-in-memory" in refused.err
    assert "Running in memory" in ran.err
    assert "hunter2" not in refused.err + ran.err


def test_sigterm_leaves_a_resumable_run(journeyman, tmp_path):
    process = start(
        tmp_path, "run", "--workflow", workflow(tmp_path, tool_step("nap", "run_shell", command="sleep 60")), "--json"
    )
    eventually(lambda: any("effect_started" in path.read_text() for path in tmp_path.glob("home/*/runs/*/*.jsonl")))
    assert "another process" in journeyman("resume", "last").err
    process.send_signal(signal.SIGTERM)
    assert json.loads(process.communicate()[0])["status"] == "interrupted"
    assert process.returncode == 130


def test_missing_packages_say_what_to_run():
    ended = subprocess.run([sys.executable, "-S", "-E", ROOT / "main.py"], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "make run" in ended.stderr


def test_the_menu_imports_nothing_heavy():
    code = "import sys, agent.cli.program, agent.terminal.repl; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not {"pydantic", "anthropic", "duckdb", "yaml", "markdown_it", "agent.engine.events"} & {
        *loaded.stdout.split()
    }


def test_the_manual_names_every_command_and_setting():
    manual = (ROOT / "docs" / "reference.md").read_text()
    names = [f"`{'' if command.in_shell else '/'}{command.name}" for command in COMMANDS]
    names += [name for command in COMMANDS for name, _ in command.arguments if name.startswith("--")]
    assert [name for name in (*names, *(option.flag for option in OPTIONS)) if name not in manual] == []
