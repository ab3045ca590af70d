import json
import random
import socket

import httpx2
import pytest
from websockets.exceptions import InvalidStatus

from agent import Graph, WorkflowRunner, WorkflowStore
from agent.engine import events as ev
from agent.engine import runs
from agent.store.files import FileStore
from tests.support.terminal import tool_step


async def journal(shared, run_id):
    events = await runs.load_events(FileStore(shared.home / "storage"), run_id)
    return [ev.to_json(event) | {"seq": seq} for seq, event in enumerate(events, start=1)]


async def test_reconnecting_at_random_loses_and_repeats_nothing(shared, api):
    steps = [tool_step(f"s{n}", "list_files", [f"s{n - 1}"] * (n > 0)) for n in range(60)]
    run_id, received, chance = api.start(workflow={"steps": steps}), [], random.Random(1)
    while not received or received[-1]["type"] != "driver_stopped":
        with api.socket(f"/runs/{run_id}/stream?after={len(received)}", max_queue=None) as opened:
            received += (json.loads(message) for _, message in zip(range(chance.randint(1, 30)), opened, strict=False))
    assert received == await journal(shared, run_id)
    with api.socket(f"/runs/{run_id}/stream?after={len(received)}") as opened:
        assert (list(opened), opened.close_code) == ([], 1000)


async def test_a_client_that_reads_nothing_holds_up_no_run_and_then_gets_everything(shared, api):
    copies = [tool_step(f"s{n}", "read_file", ["go"], path="a.txt") for n in range(24)]  # more than the buffers take
    files = [{"name": "a.txt", "content": "Some words in a line.\n" * 24_000}]
    run_id = api.start(workflow={"steps": [{"id": "go", "type": "approval"}, *copies]}, files=files)
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    narrow.connect(("127.0.0.1", httpx2.URL(api.url).port))
    with api.socket(f"/runs/{run_id}/stream", sock=narrow, max_queue=1) as opened:
        api.settled(run_id)
        api.answer(run_id, "go", "approve")
        assert api.settled(run_id)["status"] == "completed"
        received = list(opened)
    assert sum(map(len, received)) > 10 * 2**20
    assert [*map(json.loads, received)] == await journal(shared, run_id)


def test_there_is_no_stream_of_an_unknown_run(api):
    with pytest.raises(InvalidStatus) as refused:
        api.socket("/runs/unknown/stream")
    assert refused.value.response.status_code == 404


async def test_a_follower_of_a_file_journal_sees_a_torn_line_only_once_it_is_replaced(tmp_path):
    writer, follower = FileStore(tmp_path), FileStore(tmp_path)
    await (await writer.create("run", ['{"n":1}'])).release()
    assert await follower.read("run") == [{"n": 1}]
    with (tmp_path / "runs" / "run" / "journal.jsonl").open("a") as file:
        file.write('{"seq":2,"n":')
    assert await follower.read("run", after=1) == []
    await writer.append("run", ['{"n":2}', '{"n":3}'], 1, ())
    assert await follower.read("run", after=1) == [{"n": 2}, {"n": 3}]
    await writer.delete("run")
    await (await writer.create("run", ['{"other":1}'] * 4)).release()
    assert await follower.read("run", after=3) == [{"other": 1}]


async def test_a_graphs_outputs_are_whole_wherever_the_stream_starts(shared, api):
    def plain(state):
        return {"lines": [*state["lines"], "plain"]}

    async def helped(state, context):
        return {"lines": [*state["lines"], "helped"]}

    lines = [f"line {n}" for n in range(100)]
    runner = WorkflowRunner(store=WorkflowStore(shared.home / "storage"), outputs=shared.folder / "outputs")
    run, _ = await runner.run(Graph({"plain": plain, "helped": helped}, {"plain": "helped"}), {"lines": lines})
    assert sum("deltas" in event for event in await journal(shared, run.instance_id)) == 2

    def streamed(after):
        with api.socket(f"/graph/stream/{run.instance_id}?after={after}") as opened:
            return [*map(json.loads, opened)]

    received = streamed(0)
    outputs = [event["output"] for event in received if "output" in event]
    assert outputs == [{"lines": [*lines, "plain"]}, {"lines": [*lines, "plain", "helped"]}]
    assert not any("deltas" in event for event in received)
    for after in range(1, len(received) + 2):
        assert streamed(after) == received[after:]
