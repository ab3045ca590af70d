"""`schedule` and `run --once-per`, through the command line."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date

import pytest

from agent.repeat.schedule import Schedule
from agent.terminal.commands.schedule import printable_store
from agent.terminal.timers import cron_line, systemd_units
from tests.support.monthly import TASK, payments, reporter
from tests.support.providers import provider_server
from tests.support.terminal import PATIENCE, environment, eventually, start, tool_step, workflow

ODD = 'Acme\'s 100% "Q" $HOME \\% \\\\ é;'
NOTE = tool_step("note", "write_file", path="note.txt", content="kept")
ONCE = ("run", "--workflow", "flow.json", "--once-per", "month", "--json")


def as_cron_reads(line, *, halves_backslashes=True):
    """Its command ends at a bare percent sign."""
    command = re.match(r"(?:\\.|[^%\\])*", line.split(maxsplit=5)[5])[0]
    return re.sub(r"\\(.)", lambda m: m[1] if m[1] in ("%\\" if halves_backslashes else "%") else m[0], command)


def test_two_starts_of_the_cron_line_give_one_run_which_waits_at_its_review(journeyman, tmp_path):
    folder = tmp_path / ODD
    folder.mkdir()
    with provider_server("openai", reporter()) as model:
        given = ["--model", model.spec, "--workspace", "acme"]
        september = payments(folder / "payments-2026-09.csv")
        assert journeyman("run", TASK, "--input", september, "--yes", *given, **model.env).status == 0
        assert journeyman("save", "last", "note.yaml").status == 0
        once = ["run", "--workflow", "note.yaml", "--once-per", "month", "--input", ODD, *given]
        early = journeyman(*once, **model.env)
        assert early.status == 2 and "nothing new for payments" in early.err

        printed = journeyman("schedule", "note.yaml", "--every", "month", "--input", ODD, *given, **model.env)
        assert printed.status == 0 and model.env["OPENAI_API_KEY"] not in printed.out + printed.err
        assert "OPENAI_API_KEY, OPENAI_BASE_URL" in printed.err
        keys = tmp_path / re.search(r"reads keys from (.+?\.env)", printed.err)[1]
        keys.parent.mkdir(parents=True, exist_ok=True)
        keys.write_text("".join(f"{name}={value}\n" for name, value in model.env.items()))

        payments(folder / "payments-2026-10.csv", through=10)
        os.utime(september)
        (line,) = printed.out.splitlines()
        bare = {"HOME": environment(tmp_path)["HOME"], "PATH": "/usr/bin:/bin"}
        command = ["/bin/sh", "-c", f"{as_cron_reads(line)} --json"]
        starts = [subprocess.Popen(command, cwd="/", env=bare, stdout=subprocess.PIPE) for _ in range(2)]
        first, second = (json.loads(one.communicate(timeout=PATIENCE)[0]) for one in starts)
        assert [one.returncode for one in starts] == [3, 3] and first["run_id"] == second["run_id"]
        for run in (first, second):
            assert [question["kind"] for question in run["questions"]] == ["review"]
            assert "payments: payments-2026-10.csv" in str(run["notices"])
        assert "5,241" in next((tmp_path / "home" / "outputs").glob(f"*{first['run_id'][:6]}/note.md")).read_text()

        model.requests.clear()
        payments(folder / "payments-2026-11.csv", through=10, more="n,2026-11-29,9,paid\n")
        flow = tmp_path / "note.yaml"
        flow.write_text(flow.read_text().replace("Write it.", "Write it briefly."))
        third = journeyman(*once, "--json", **model.env)
        assert (third.status, third.json["run_id"], model.requests) == (3, first["run_id"], [])
        assert "are not in it: payments-2026-11.csv." in third.err
        assert journeyman("resume", first["run_id"], "--approve", "review", **model.env).status == 0
        assert journeyman(*once).status == 0
    assert len(journeyman("runs", "--json").json) == 2


def test_a_failed_run_stays_until_it_is_deleted(journeyman, tmp_path):
    workflow(tmp_path, tool_step("read", "read_file", path="missing.txt"))
    failed = journeyman(*ONCE)
    workflow(tmp_path, NOTE)
    again = journeyman(*ONCE, "--context", "late")
    assert (failed.status, again.status, again.json["status"]) == (1, 1, "failed")
    assert f"delete {failed.json['run_id']}" in again.err and "keeps the context" in again.err
    journeyman("delete", "last")
    assert journeyman(*ONCE).json["status"] == "waiting"


def test_a_run_that_was_killed_is_carried_on(journeyman, tmp_path):
    os.mkfifo(tmp_path / "gate")
    (tmp_path / "gated.py").write_text(
        "import os\nfrom agent import tool\n\n@tool(repeatable=True)\ndef gate() -> str:\n"
        "    'Blocks the first time.'\n    open('reached', 'a').write('.')\n"
        "    return open('gate').read() if os.path.exists('gate') else 'open'\n"
    )
    (tmp_path / "journeyman.toml").write_text('tools = ["gated.py"]')
    journeyman("trust")
    workflow(tmp_path, tool_step("gate", "gate"))
    with start(tmp_path, *ONCE) as process:
        eventually(lambda: process.poll() is not None or (tmp_path / "reached").exists())
        process.kill()
    assert journeyman("show", "--json").json["status"] == "interrupted"
    (tmp_path / "gate").unlink()
    ended = journeyman(*ONCE)
    assert (ended.status, ended.json["run_id"]) == (0, journeyman("runs", "--json").json[-1]["run_id"])


@pytest.mark.parametrize("halves_backslashes", [True, False])
def test_every_word_survives_cron_and_the_shell(tmp_path, halves_backslashes):
    line = cron_line(str(tmp_path), ["printf", "%s|", ODD, "a%b", "\\"], hourly=False)
    command = as_cron_reads(line, halves_backslashes=halves_backslashes)
    assert subprocess.check_output(["/bin/sh", "-c", command], text=True) == f"{ODD}|a%b|\\|"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    units = systemd_units("odd", ODD, f"{tmp_path}/{ODD}", [sys.executable, ODD], hourly=False)
    assert r'''"Acme's 100%% \"Q\" $$HOME \\%% \\\\ é;"''' in units["odd.service"]
    for name, text in units.items():
        (tmp_path / name).write_text(text)
    checked = subprocess.run(["systemd-analyze", "verify", *units], cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0 and "odd." not in checked.stderr


@pytest.mark.parametrize("secret", [":p%40ss@db:5432/runs?", "@db:5432/runs?password=a%40b&", "@db:5432/runs?"])
def test_a_store_is_printed_without_its_password(secret):
    printed = printable_store(f"postgresql://me{secret}sslmode=require")
    assert printed == ("postgresql://me@db:5432/runs?sslmode=require", "ss" in secret)


def test_a_store_in_a_settings_file_is_left_to_that_file(journeyman, tmp_path):
    (tmp_path / "journeyman.toml").write_text('store = "sqlite:///runs.db"')
    journeyman("trust")
    line = journeyman("schedule", workflow(tmp_path, NOTE), "--every", "week").out
    assert line.startswith(f"0 9 * * * cd {tmp_path} && ") and "--store" not in line


def test_the_units_have_the_settings_of_this_shell_as_flags(journeyman, tmp_path):
    workflow(tmp_path, NOTE)
    words = ["schedule", "flow.json", "--every", "day", "--systemd", "--store", "sqlite:///runs.db", "--json"]
    printed = journeyman(*words, "--set", 'code="7"', JOURNEYMAN_MAX_COST="0", JOURNEYMAN_WORKSPACE="acme").json
    service, timer = printed["units"].values()
    for part in (f"--store=sqlite:///{tmp_path}/runs.db", "--workspace=acme", "--max-cost=0.0", r'"code=\"7\""'):
        assert f" {part}" in service
    assert f"--home={tmp_path}/home" in service and "OnCalendar=hourly\nPersistent=true" in timer
    assert printed["name"] == Schedule.of("flow.json", "day", [], {}, "acme").name
    assert f"makes the run of {date.today()}" in printed["notices"][0] and "model is local" in str(printed["notices"])


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["flow.json", "--input", "nowhere"], "nowhere does not exist"),
        (["wrong.json"], "no_such_tool"),
        (["flow.json", "--yes"], "--yes would skip"),
        (["flow.json", "--set", "period=2026-10"], "every run would report on that period"),
        (["flow.json", "--context", "sk-a-key-0123456789abcdef"], "one of your keys"),
        (["flow.json", "--context", "long " * 200], "too long for cron"),
        (["flow.json", "--workspace", "a\n* * * * * b"], "line break"),
        (["flow.json", "--temporal"], "JOURNEYMAN_TEMPORAL"),
    ],
)
def test_a_schedule_that_could_not_work_is_refused(journeyman, tmp_path, words, why):
    workflow(tmp_path, NOTE)
    workflow(tmp_path, tool_step("a", "no_such_tool"), name="wrong.json")
    refused = journeyman("schedule", "--every", "month", *words, OPENAI_API_KEY="sk-a-key-0123456789abcdef")
    assert (refused.status, refused.out) == (2, "") and why in refused.err
