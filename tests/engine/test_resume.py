"""Waiting, answering, cancelling and resuming."""

import asyncio
import json
import resource
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from agent import WorkflowStore
from agent.errors import InputError, RunBusyError, StoreError
from agent.tools import HttpRequestTool
from tests.support.postgres import Relay, postgres_url, store_location
from tests.support.workflows import Rig, approval, asked, flow, statuses, step

ROOT = Path(__file__).parents[2]
ANSWER = """
import asyncio, sys
from agent import ToolRegistry, WorkflowRunner, WorkflowStore
asyncio.run(WorkflowRunner(ToolRegistry(), store=WorkflowStore(sys.argv[1])).answer(*sys.argv[2:]))
"""
RUN = """
import asyncio, sys
from agent import WorkflowDefinition, WorkflowRunner, WorkflowStore
asyncio.run(WorkflowRunner(store=WorkflowStore(sys.argv[1])).run(WorkflowDefinition.model_validate_json(sys.argv[2])))
"""


@pytest.fixture(params=["files", "sqlite", "postgres"])
def any_rig(request, tmp_path):
    with store_location(request.param, tmp_path) as location:
        yield Rig(location)


async def until_gate(rig, definition):
    driving = asyncio.create_task(rig.run(definition))
    await asyncio.wait_for(rig.at_gate.wait(), 20)
    return driving, (await rig.only_run()).run_id


async def test_work_before_an_approval_is_not_redone_after_a_restart(any_rig):
    rig = any_rig
    instance = await rig.run(
        flow(step("a", "send", value=1), approval("ok", ["a"]), step("b", "send", ["ok"], value=2))
    )
    assert (await rig.only_run()).status == (await rig.resume(instance)).status == "waiting"
    assert (await rig.resume(instance, {"ok": "approve"})).status == (await rig.only_run()).status == "completed"
    assert (await rig.resume(instance)).status == "completed"
    assert rig.sent == [1, 2]


async def test_parallel_questions_are_answered_one_by_one(rig):
    steps = [s for name in "ab" for s in (approval(name), step(f"{name}2", "send", [name], value=name))]
    instance = await rig.run(flow(*steps))
    for question, choice, message in [("", "approve", "a, b"), ("a", "yes", "Choose from: approve, reject")]:
        with pytest.raises(InputError, match=message):
            await rig.runner().answer(instance.instance_id, question, choice)
    instance = await rig.resume(instance, {"a": "approve", "b": "reject"})
    with pytest.raises(InputError, match=r"already answered \(reject\)"):
        await rig.runner().answer(instance.instance_id, "b", "approve")
    instance = await rig.resume(instance, retry_failed=True)
    assert statuses(instance) == {"a": "completed", "a2": "completed", "b": "rejected", "b2": "blocked"}
    assert (instance.status, rig.sent) == ("failed", ["a"])


@pytest.mark.parametrize(("choice", "posts"), [("approve", 2), ("done", 1)])
async def test_a_kill_after_a_post_arrived_is_asked_about(rig, choice, posts):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["content-length"])))
            if len(received) == 1:
                return child.kill()
            self.send_response(200)
            return self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        post = step("post", "http_request", method="POST", url=f"http://127.0.0.1:{server.server_port}/", body="pay")
        child = subprocess.Popen([sys.executable, "-c", RUN, rig.location, flow(post).model_dump_json()], cwd=ROOT)
        assert child.wait(60) == -9
        rig.registry.register(HttpRequestTool())
        entry = await rig.only_run()
        assert entry.status == "interrupted"
        instance = await rig.resume(entry.run_id)
        assert asked(instance) == [("post", "unknown_outcome")] and "unknown" in instance.questions[0].text
        assert len(received) == 1
        assert ((await rig.resume(instance, {"post": choice})).status, len(received)) == ("completed", posts)
        server.shutdown()


async def test_a_yes_covers_one_repeat(rig):
    instance = await rig.run(flow(step("a", "send", options={"timeout": 0.2}, hang=True)))
    instance = await rig.resume(await rig.resume(instance), {"a": "approve"})
    instance = await rig.resume(instance)
    assert (asked(instance), len(rig.sent)) == ([("a:2", "unknown_outcome")], 2)
    assert statuses(await rig.resume(instance, {"a:2": "reject"})) == {"a": "rejected"}


async def test_a_failed_call_is_really_made_again(rig, tmp_path):
    @rig.registry.register
    def save():
        (tmp_path / "reports" / "a.txt").write_text("saved")

    instance = await rig.run(flow(step("a", "send"), step("b", "save", ["a"])))
    (tmp_path / "reports").mkdir()
    assert "FileNotFoundError" in (await rig.resume(instance, retry_failed=False)).steps["b"].error
    instance = await rig.resume(instance, retry_failed=True)
    assert (instance.status, instance.steps["b"].error, len(rig.sent)) == ("completed", None, 1)
    assert (tmp_path / "reports" / "a.txt").read_text() == "saved"


async def test_a_changed_definition_keeps_what_the_change_does_not_reach(rig):
    def version(a, b, *more):
        return flow(
            step("same", "send", value="same"),
            step("a", value=a),
            step("b", value=b),
            step("after_a", "send", ["a"], value="{{a.output}}"),
            step("after_b", "send", ["b"], value="{{b.output}}"),
            *more,
            parameters={"two": 2},
        )

    instance = await rig.run(version(1, 2, approval("dropped")))
    instance = await rig.resume(instance, definition=version(10, "{{parameters.two}}", step("new", value=3)))
    assert (instance.status, rig.sent) == ("completed", ["same", 1, 2, 10])
    assert instance.steps["after_b"].reused and instance.steps["dropped"].status == "superseded"
    assert "Changed: a, b. Added: new. Removed: dropped. Finished and kept: same." in instance.summary()
    assert (await rig.runner().load(instance.instance_id))[0].steps == instance.steps


async def test_a_changed_map_keeps_the_items_that_are_the_same(rig):
    def version(*items):
        return flow({"id": "m", "type": "map", "map_input": items, "map_step": step("", "send", value="{{item}}")})

    instance = await rig.resume(await rig.run(version("\\{{x}}", 2, 3)), definition=version("\\{{x}}", 5))
    assert (instance.status, instance.steps["m"].output) == ("completed", ["{{x}}", 5])
    assert rig.sent == ["{{x}}", 2, 3, 5]


async def test_changing_a_definition_again_and_again_never_repeats_an_action_unasked(rig):
    def version(n):
        return flow(step("a", value=n), step("pay", "send", ["a"], value="invoice"))

    instance = await rig.run(version(1))
    for n in (2, 3):
        instance = await rig.resume(instance, definition=version(n))
        assert ([kind for _, kind in asked(instance)], rig.sent) == (["approval"], ["invoice"])
    assert (await rig.resume(instance, {instance.questions[0].id: "approve"})).status == "completed"
    assert rig.sent == ["invoice"] * 2


async def test_a_live_run_refuses_a_second_driver_and_follows_an_answer_from_another_process(any_rig):
    rig = any_rig

    @rig.registry.register
    async def release():
        rig.gate.set()

    driving, run_id = await until_gate(rig, flow(approval("ok"), step("slow", "hold"), step("b", "release", ["ok"])))
    with pytest.raises(RunBusyError, match="already running"):
        await rig.resume(run_id)
    assert (await rig.only_run()).status == "running"
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", ANSWER, rig.location, run_id, "ok", "approve", cwd=ROOT
    )
    assert await child.wait() == 0
    assert (await asyncio.wait_for(driving, 20)).status == "completed"


async def test_an_interrupted_run_resumes_and_a_cancelled_one_does_not(any_rig):
    rig = any_rig
    driving, run_id = await until_gate(rig, flow(step("a", "send"), step("b", "hold", ["a"]), step("c", "send", ["b"])))
    driving.cancel()
    with pytest.raises(asyncio.CancelledError):
        await driving
    assert (await rig.only_run()).status == "interrupted"
    rig.at_gate.clear()
    driving = asyncio.create_task(rig.resume(run_id))
    await rig.at_gate.wait()
    await rig.runner().cancel(run_id)
    assert (await asyncio.wait_for(driving, 20)).status == (await rig.only_run()).status == "cancelled"
    with pytest.raises(InputError, match="was cancelled"):
        await rig.resume(run_id)
    assert len(rig.sent) == 1


async def test_a_busy_run_can_be_cancelled(any_rig):
    rig = any_rig
    chain = [step(f"s{n}", after=[f"s{n - 1}"] if n else []) for n in range(2000)]
    driving, run_id = await until_gate(rig, flow(step("slow", "hold"), *chain))
    await rig.runner().cancel(run_id)
    assert (await driving).status == "cancelled" and rig.calls["echo"] < 2000


@pytest.mark.parametrize("kind", ["files", "sqlite"])
async def test_a_full_disk_is_a_clear_error_and_the_run_resumes(tmp_path, kind):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with store_location(kind, tmp_path) as location:
        rig = Rig(location)

        @rig.registry.register
        async def fill():
            resource.setrlimit(
                resource.RLIMIT_FSIZE,
                (max(f.stat().st_size for f in tmp_path.rglob("*") if f.is_file()) + 40, limits[1]),
            )

        try:
            with pytest.raises(StoreError, match="resume") as raised:
                await rig.run(
                    flow(step("a", "send", value=1), step("b", "fill", ["a"]), step("c", "send", ["b"], value=2))
                )
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "\n" not in str(raised.value) and rig.sent == [1]
        instance = await rig.resume((await rig.only_run()).run_id)
        assert ((await rig.resume(instance, {"b": "done"})).status, rig.sent) == ("completed", [1, 2])


async def test_a_run_stops_when_its_database_goes_away_and_resumes_when_it_is_back():
    with postgres_url() as url, Relay(url) as relay:
        rig = Rig(relay.url)
        driving, run_id = await until_gate(rig, flow(step("a", "send"), step("b", "hold", ["a"])))
        relay.go_down()
        with pytest.raises(StoreError, match="Cannot use the database") as raised:
            await asyncio.wait_for(driving, 20)
        assert relay.password not in str(raised.value)
        with pytest.raises(StoreError):
            await WorkflowStore(relay.url).init()
        relay.is_up = True
        rig.gate.set()
        assert ((await rig.resume(run_id)).status, len(rig.sent)) == ("completed", 1)


@pytest.mark.parametrize("key", ['sk-é"quoted\\-0123456789', "123456789012345"])
async def test_keys_reach_tools_but_never_the_journal(rig, tmp_path, monkeypatch, key):
    monkeypatch.setenv("BILLING_API_KEY", key)
    monkeypatch.setenv("OTHER_TOKEN", "never-given-to-this-run")
    monkeypatch.setenv("DATABASE_URL", "postgresql://me:a-long-password@127.0.0.1/db")

    @rig.registry.register
    def leak(fail: bool):
        if fail:
            raise ValueError(f"bad key {key}")
        return {key: "x" * 100_000 + key, "number": 123456789012345 * 10, "url": "me:a-long-password"}

    arguments = [f"Bearer {key}", "[redacted:OTHER_TOKEN]"]
    steps = step("a", "leak", fail=False), step("b", "leak", fail=True), approval("ok", prompt=f"Use {key}?")
    instance = await rig.run(flow(*steps, step("use", "send", ["ok"], value=arguments)))
    with monkeypatch.context() as elsewhere:
        elsewhere.delenv("BILLING_API_KEY")
        with pytest.raises(InputError, match="BILLING_API_KEY"):
            await rig.resume(instance, {"ok": "approve"})
    instance, tracer = await rig.runner().resume(instance.instance_id)
    assert rig.sent == [arguments]
    stored = "".join(path.read_text() for path in (tmp_path / "store").rglob("*") if path.is_file())
    shown = f"{stored}{json.dumps(instance.to_json(), ensure_ascii=False)}{tracer.events}".replace(
        "1234567890123450", ""
    )
    assert "[redacted]" in stored and key[-10:] not in shown and "a-long-password" not in shown


async def test_new_retry_settings_are_on_record_and_redo_nothing(rig):
    def workflow(**options):
        steps = [step("pay", "send", value=1, options=options), approval("go", ["pay"])]
        return flow(*steps, step("fetch", "flaky", ["go"], options, failures=2))

    instance = await rig.run(workflow())
    instance = await rig.resume(instance, definition=workflow(max_retries=2, retry_delay=0))
    assert (asked(instance), instance.notices) == ([("go", "approval")], [])

    instance = await rig.resume(instance, {"go": "approve"})
    assert (instance.status, rig.sent, rig.calls["flaky"]) == ("completed", [1], 3)
