"""Folders with settings of their own on one home: a run's words reach no other folder's model."""

import json
import logging
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent import WorkflowRunner, WorkflowStore
from agent.engine.workflow_file import parse_workflow
from tests.support.collector import collecting
from tests.support.providers import KEY, Hang, Say, provider_server
from tests.support.service import serving
from tests.support.terminal import PROGRAM, environment, eventually, tool_step

PAUSE = {"id": "go", "type": "approval"}
ASK = {"id": "ask", "type": "llm", "prompt": "Summarise the private contract."}
LATER = {"steps": [PAUSE, ASK | {"depends_on": ["go"]}]}


@pytest.fixture
def desk(tmp_path):
    """The folders `client` and `hobby` have no files. Each is told its model by the environment."""
    top = tmp_path.resolve()
    desk = SimpleNamespace(top=top, home=top / "home", reply=Say("Done."))

    def settings(model):
        return model.env | {"JOURNEYMAN_MODEL": model.spec, "JOURNEYMAN_NO_MEMORY": "1"}

    @contextmanager
    def server(folder, model, *words, **more):
        (top / folder).mkdir(exist_ok=True)
        with serving(desk.home, *words, env=(settings(model) if model else {}) | more, cwd=top / folder) as started:
            yield started

    def command(folder, model, *words, **more):
        (top / folder).mkdir(exist_ok=True)
        env = environment(top, **(settings(model) if model else {}) | more)
        return subprocess.run([*PROGRAM, *words, "--json"], cwd=top / folder, env=env, capture_output=True, text=True)

    desk.server, desk.command = server, command
    with (
        provider_server("openai", lambda seen: desk.reply) as desk.ours,
        provider_server("openai", lambda seen: Say("Done.")) as desk.theirs,
    ):
        yield desk


def journal(desk, run_id):
    return (desk.home / "storage" / "runs" / run_id / "journal.jsonl").read_text()


def logged(desk, text):
    file = desk.home / "storage" / "logs" / "journeyman.jsonl"
    return file.read_text().count(text) if file.exists() else 0


def test_a_run_waits_for_its_own_folder_after_a_stop_in_a_queue_and_after_an_answer(desk):
    desk.reply = Hang()
    with desk.server("client", desk.ours, "--concurrency", "1") as client:
        answered = client.start(workflow=LATER)
        plain = client.start(workflow={"steps": [PAUSE, tool_step("w", "write_file", ["go"], path="a", content="a")]})
        client.settled(answered), client.settled(plain)
        stopped = client.start(workflow={"steps": [ASK]})
        eventually(lambda: desk.ours.requests)
        queued = client.start(task="Summarise the private contract.")
        graph = {"graph_id": "code-review", "state": {"input": "x = 1"}, "wait": False}
        graph = client.client.post("/graph/run", json=graph).json()["run_id"]
    left = {run_id: journal(desk, run_id) for run_id in (stopped, queued, graph)}
    assert KEY not in "".join(left.values())

    desk.reply = Say("Done.")
    with desk.server("hobby", desk.theirs) as hobby:
        for run_id in left:
            eventually(lambda run_id=run_id: logged(desk, f"Run {run_id} is not driven here"))
            run = hobby.run(run_id)
            assert (run["status"], journal(desk, run_id)) == ("interrupted", left[run_id])
            assert str(desk.top / "client") in run["waits_for"] and desk.ours.env["OPENAI_BASE_URL"] in run["waits_for"]
        assert "It waits for a server" in hobby.client.get(f"/page/runs/{queued}").text
        assert hobby.client.get(f"/graph/state/{graph}").json()["waits_for"]
        hobby.client.post(f"/runs/{queued}/cancel").raise_for_status()
        hobby.answer(plain, "go", "approve")
        assert hobby.settled(plain)["status"] == "completed"  # it uses nothing of any folder's

        with desk.server("client", desk.ours) as client:
            assert [client.settled(run_id)["status"] for run_id in (stopped, graph)] == ["completed"] * 2
            assert hobby.answer(answered, "go", "approve").status_code == 200
            assert hobby.settled(answered)["status"] == "completed"
    assert desk.theirs.requests == []


def test_a_server_reads_a_runs_data_with_the_options_that_the_run_began_with(desk):
    (desk.top / "days.csv").write_text("day\n03/04/2026\n")
    steps = [PAUSE, tool_step("a", "query_data", ["go"], sql="select day from days")]
    (desk.top / "days.json").write_text(json.dumps({"steps": steps}))
    words = ("run", "--workflow", "../days.json", "--input", "../days.csv", "--date-order", "dmy")
    run_id = json.loads(desk.command("client", desk.ours, *words).stdout)["run_id"]
    with desk.server("client", desk.ours, "--date-order", "mdy") as client:
        client.answer(run_id, "go", "approve")
        assert client.settled(run_id)["steps"]["a"]["output"]["rows"] == [["2026-04-03"]]


def test_a_run_that_took_the_local_model_by_default_is_kept_from_a_hosted_one(desk):
    with desk.server("client", None) as client:
        run_id = client.start(workflow=LATER)
        client.settled(run_id)
    with desk.server("hobby", desk.theirs) as hobby:
        run = hobby.answer(run_id, "go", "approve").json()
        eventually(lambda: logged(desk, "is not driven here"))
    assert run["status"] == "interrupted" and "the local model" in run["waits_for"]
    assert '"question_answered"' in journal(desk, run_id).splitlines()[-1]


def test_a_terminals_run_follows_its_folder_and_a_person_is_told_what_differs(desk):
    (flow := desk.top / "flow.json").write_text(json.dumps(LATER))
    first, second, third = (
        json.loads(desk.command("client", desk.ours, "run", "--workflow", flow).stdout)["run_id"] for _ in range(3)
    )
    resumed = desk.command("hobby", desk.theirs, "resume", first, "--approve", "go")
    repeated = desk.command("hobby", desk.theirs, "rerun", second, "--web-search")
    for done in (resumed, repeated):
        [notice] = [text for text in json.loads(done.stdout)["notices"] if "not the settings" in text]
        assert f"not {desk.top / 'client'}" in notice and f"not {desk.ours.env['OPENAI_BASE_URL']}" in notice
        assert "not the settings" in done.stderr
    assert "web search is on" in repeated.stderr and "web search" not in resumed.stderr
    assert (resumed.returncode, len(desk.theirs.requests)) == (0, 1)

    with desk.server("elsewhere", desk.ours) as server:  # the same address and key
        assert str(desk.top / "hobby") in server.answer(json.loads(repeated.stdout)["run_id"], "go", "approve").text
        server.answer(second, "go", "approve")
        assert server.settled(second)["status"] == "completed"

    home = desk.home
    for name in ("home", "client"):
        shutil.copytree(desk.top / name, desk.top / "copied" / name)
    desk.home = desk.top / "copied" / "home"
    with desk.server("copied/client", desk.theirs) as server:  # another project, which began as a copy
        assert server.answer(third, "go", "approve").json()["waits_for"]

    moved = home.with_name("moved")
    moved.mkdir()
    for name in ("home", "client"):
        shutil.move(desk.top / name, moved)
    desk.home = moved / "home"
    with desk.server("moved/client", desk.theirs) as server:  # the same folder, with another address
        server.answer(third, "go", "approve")
        assert server.settled(third)["status"] == "completed"
    assert (len(desk.ours.requests), len(desk.theirs.requests)) == (1, 2)


def test_a_folder_that_has_lost_its_trust_does_not_send_its_runs_to_the_usual_address(desk):
    (desk.top / "client").mkdir()
    (file := desk.top / "client" / ".env").write_text(f"OPENAI_BASE_URL={desk.ours.env['OPENAI_BASE_URL']}\n")
    (usual := desk.home / "user" / ".config" / "journeyman").mkdir(parents=True)
    (usual / ".env").write_text(f"OPENAI_BASE_URL={desk.theirs.env['OPENAI_BASE_URL']}\n")
    assert desk.command("client", None, "trust", "--yes", HOME=str(desk.home / "user")).returncode == 0
    with desk.server("client", None, "--model", desk.ours.spec) as client:
        client.settled(run_id := client.start(workflow=LATER))
    file.write_text(file.read_text() + "JOURNEYMAN_MAX_STEPS=9\n")
    with desk.server("client", None, "--model", desk.ours.spec) as client:
        assert "journeyman trust" in client.answer(run_id, "go", "approve").json()["waits_for"]
        eventually(lambda: logged(desk, "is not driven here"))
    assert desk.theirs.requests == []


def test_a_folder_with_the_same_model_lends_a_run_neither_its_other_keys_nor_its_collector(desk):
    pytest.importorskip("opentelemetry.sdk")
    pay = tool_step("pay", "write_file", ["go"], path="a", content="the-clients-account")
    (flow := desk.top / "flow.json").write_text(json.dumps({"steps": [PAUSE, pay]}))
    started = desk.command("client", desk.ours, "run", "--workflow", flow, BANK_KEY="the-clients-account")
    paying = json.loads(started.stdout)["run_id"]
    with desk.server("client", desk.ours) as client:
        client.settled(guest := client.start(workflow=LATER | {"name": "private"}))
        assert "BANK_KEY" in client.answer(paying, "go", "approve").json()["waits_for"]
    with collecting() as collector:
        more = {"BANK_KEY": "the-hobbys-account", "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        with desk.server("hobby", desk.ours, JOURNEYMAN_TRACE_CONTENT="1", **more) as hobby:
            hobby.answer(guest, "go", "approve")
            assert hobby.settled(guest)["status"] == "completed"
            hobby.settled(hobby.start(workflow={"steps": [ASK | {"prompt": "Name a kite."}]}))
            assert str(desk.top / "client") in hobby.run(paying)["waits_for"]
    assert b"Name a kite" in collector.raw and b"private" not in collector.raw


def test_two_editor_windows_keep_their_code_to_their_own_models(desk):
    def window(name, model, key):  # as the extension starts a server
        return desk.server(name, model, "--project", desk.top / name, OPENAI_API_KEY=key)

    (desk.top / "client").mkdir()
    (desk.top / "client" / "greeting.txt").write_text("Hello\n")
    desk.reply = Hang()
    with window("client", desk.ours, KEY) as client:
        run_id = client.start(task="Greet in French.", project=str(desk.top / "client"))
        eventually(lambda: desk.ours.requests)
    with window("hobby", desk.theirs, "the-hobbys-own-key") as hobby:
        eventually(lambda: logged(desk, "is not driven here"))
        assert str(desk.top / "client") in hobby.run(run_id)["waits_for"]
        assert journal(desk, run_id).count("driver_started") == 1
        with window("client", desk.ours, "the-clients-new-key"):
            eventually(lambda: journal(desk, run_id).count("driver_started") == 2)
    assert desk.theirs.requests == []


async def test_a_programs_run_is_not_given_to_a_server_and_the_program_hears_what_differs(desk, monkeypatch, caplog):
    def use(folder, model):
        (desk.top / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(desk.top / folder)
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        return WorkflowRunner(store=WorkflowStore(desk.home / "storage"), model=model.spec)

    instance, _ = await use("client", desk.ours).run(parse_workflow(LATER))
    with desk.server("hobby", desk.theirs) as hobby:
        assert hobby.answer(instance.instance_id, "go", "approve").json()["waits_for"]
        eventually(lambda: logged(desk, "is not driven here"))
    assert desk.theirs.requests == []
    heard = []
    desk.theirs.respond = lambda seen: heard.append(caplog.text) or Say("Done.")
    with caplog.at_level(logging.WARNING):
        instance, _ = await use("hobby", desk.theirs).resume(instance.instance_id)
    assert instance.status == "completed" and "not the settings" in heard[0]


def test_a_coding_run_of_version_1_waits_for_a_server_of_its_project(desk):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "coding-v1", desk.top, dirs_exist_ok=True)
    for path in desk.top.rglob("*.json*"):
        path.write_text(path.read_text().replace("HOME", str(desk.top)))
    desk.home = desk.top
    with desk.server("hobby", desk.theirs) as hobby:
        [waiting] = hobby.client.get("/runs?status=waiting").json()
        run_id = waiting["run_id"]
        assert str(desk.top / "project") in hobby.answer(run_id, "reviewer.2", "approve").json()["waits_for"]
        eventually(lambda: logged(desk, "is not driven here"))
        assert not (desk.top / "project" / "farewell.txt").exists()
    with desk.server("client", desk.ours, "--project", desk.top / "project") as client:
        assert client.settled(run_id)["status"] == "completed"
    assert (desk.top / "project" / "farewell.txt").read_text() == "Adieu\n"
