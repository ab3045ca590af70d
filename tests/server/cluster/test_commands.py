import json
import os
import signal
import socket
import time

import httpx2
import pytest

from agent.server.cluster.programs import free_port
from agent.server.cluster.scratch import scratch_in
from tests.support.postgres import postgres_url
from tests.support.temporal import require_programs
from tests.support.terminal import PATIENCE, eventually, start, tool_step


def refusal(folder, *words, **variables):
    with start(folder, *words, **variables) as process:
        _, errors = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in errors
    return process.returncode, errors


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_the_cluster_command_serves_replaces_a_worker_and_stops_everything(tmp_path):
    require_programs()
    steps = [tool_step("note", "write_file", path="note.log", content="kept")]
    with start(tmp_path, "cluster", "--json", "--port", "0", "--workers", "1") as process:
        try:
            line = process.stdout.readline()
            assert line.startswith('{"url"'), line + process.stderr.read()
            ready = json.loads(line)
            os.kill(ready["workers"][0], signal.SIGKILL)
            headers = {"Authorization": f"Bearer {ready['token']}"}
            with httpx2.Client(base_url=ready["url"], headers=headers, timeout=PATIENCE, trust_env=False) as client:
                run_id = client.post("/runs", json={"workflow": {"steps": steps}}).json()["run_id"]
                status, errors = refusal(tmp_path, "cluster")
                assert status == 2 and "already running" in errors
                eventually(lambda: client.get(f"/runs/{run_id}").json()["status"] == "completed")
                assert client.get(f"/runs/{run_id}/files/note.log").text == "kept"
            folder = tmp_path / "home" / "storage" / "cluster"
            postgres = int((folder / "postgres" / "data" / "postmaster.pid").read_text().split()[0])
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    assert not is_alive(postgres) and (folder / "temporal" / "temporal.db").exists()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", httpx2.URL(ready["url"]).port))


def test_a_missing_program_is_named_with_its_install_command(tmp_path):
    status, errors = refusal(tmp_path, "cluster", PATH=str(tmp_path))
    assert status == 2 and "is not on the PATH. Install it with: " in errors
    assert not (tmp_path / "home" / "storage" / "cluster").exists()


@pytest.mark.parametrize("command", ["serve --port 0", "worker --store sqlite:///runs.db"])
def test_temporal_needs_postgresql(tmp_path, command):
    status, errors = refusal(tmp_path, *command.split(), "--temporal", f"127.0.0.1:{free_port()}")
    assert status == 2 and "--store postgresql://" in errors


def test_a_worker_takes_database_url_and_says_when_temporal_is_not_there(tmp_path):
    with postgres_url() as url:
        variables = {"DATABASE_URL": url.replace("postgresql://", "postgres://")}
        status, errors = refusal(tmp_path, "worker", "--temporal", address := f"127.0.0.1:{free_port()}", **variables)
    assert status == 1 and f"Cannot reach Temporal at {address}" in errors


async def test_a_dead_workers_folder_is_removed_and_a_live_ones_stays(tmp_path):
    (dead := tmp_path / "turn-r-dead" / "copy").mkdir(parents=True)
    (coding := tmp_path / "0123456789ab").mkdir()
    async with scratch_in(tmp_path, "a") as live:
        for folder in (live, dead.parent, coding):
            os.utime(folder, (time.time() - 3600,) * 2)
        async with scratch_in(tmp_path, "b"):
            pass
        assert set(tmp_path.iterdir()) == {live, coding}
    assert list(tmp_path.iterdir()) == [coding]
