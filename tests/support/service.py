"""A real server process on loopback.

    with serving(tmp_path, "--project", str(project), env=provider.env) as server:
        run_id = server.start(task="...")
        run = server.settled(run_id)

`home` is its --home, and also holds its user folder. Started again on the same `home`, it has the same store.
"""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from websockets.sync.client import connect

from tests.support.terminal import PATIENCE, PROGRAM, environment, eventually


@dataclass
class Server:
    url: str
    token: str
    client: httpx2.Client
    process: subprocess.Popen

    def start(self, **body):
        response = self.client.post("/runs", json=body)
        assert response.status_code == 200, response.text
        return response.json()["run_id"]

    def run(self, run_id):
        return self.client.get(f"/runs/{run_id}").raise_for_status().json()

    def settled(self, run_id):
        """The run, once it has ended or waits."""
        return eventually(lambda: (run := self.run(run_id))["status"] not in ("running", "interrupted") and run)

    def answer(self, run_id, id, choice, text=None):
        return self.client.post(f"/runs/{run_id}/answers", json={"id": id, "choice": choice, "text": text})

    def socket(self, path, **options):
        options.setdefault("additional_headers", {"Authorization": f"Bearer {self.token}"})
        return connect(self.url.replace("http", "ws", 1) + path, proxy=None, max_size=None, **options)


@contextmanager
def serving(home, *args, env=None, cwd=None):
    home = Path(home)
    home.mkdir(parents=True, exist_ok=True)
    variables = environment(home, JOURNEYMAN_HOME=str(home)) | (env or {})
    command = [*PROGRAM, "serve", "--json", "--port", "0", *map(str, args)]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, cwd=cwd or home, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as process,
    ):
        try:
            line = process.stdout.readline()
            if b'"url"' not in line:
                process.wait(PATIENCE)
                errors.seek(0)
                raise AssertionError(f"The server did not start: {errors.read()}")
            ready = json.loads(line)
            headers = {"Authorization": f"Bearer {ready['token']}"}
            with httpx2.Client(base_url=ready["url"], headers=headers, timeout=PATIENCE, trust_env=False) as client:
                yield Server(ready["url"], ready["token"], client, process)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
