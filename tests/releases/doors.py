"""The three ways in. Each method returns the run, as `show --json` has it, once it has ended or waits."""

import asyncio
import io
import json
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout

import httpx2

from agent import ToolRegistry, WorkflowRunner, WorkflowStore
from agent.cli import main
from tests.releases.scenarios import own_tools

PATIENCE = 90  # seconds


def command(*words):
    printed, errors = io.StringIO(), io.StringIO()
    with redirect_stdout(printed), redirect_stderr(errors):
        main([*map(str, words), "--json"])
    result = json.loads(printed.getvalue())
    assert "Traceback" not in errors.getvalue(), errors.getvalue()
    assert "error" not in result, f"{words[0]}: {result['error']}"
    return result


class CommandLine:
    def __init__(self, world):
        self.world = world

    def enter(self, play):
        return play()

    def start(self, *words):
        return command(*words, "--model", self.world.model)

    def resume(self, run_id, flags=()):
        return command("resume", run_id, *flags)

    def answer(self, run_id, question_id, choice, text):
        words = ["--text", f"{question_id}={text}"] if text else []
        return command("resume", run_id, "--answer", f"{question_id}={choice}", *words)


class Library:
    def __init__(self, world, graph):
        registry = ToolRegistry([own_tools.send, own_tools.look_up])
        store = WorkflowStore(world.home / "storage")
        self._runner = WorkflowRunner(registry, store, world.model, outputs=world.home / "outputs")
        self._graph = graph

    def enter(self, play):
        return play()

    def start(self, parameters):
        return asyncio.run(self._runner.run(self._graph, parameters))[0].to_json()

    def resume(self, run_id, flags=()):
        """The runner has its settings."""
        return asyncio.run(self._runner.resume(run_id, self._graph))[0].to_json()

    def answer(self, run_id, question_id, choice, text):
        asyncio.run(self._runner.answer(run_id, question_id, choice, text))
        return self.resume(run_id)


class Service:
    """This process becomes `journeyman serve`, and the client is a thread."""

    def __init__(self, world, *options):
        self._options = ["--model", world.model, "--port", "0", *options]
        self._client = None

    def enter(self, play):
        reading, writing = os.pipe()
        with open(reading) as announcement, ThreadPoolExecutor(1) as pool:
            played = pool.submit(self._as_client, announcement, play)
            with open(writing, "w") as sys.__stdout__:  # where the server says its address
                main(["serve", "--json", *self._options])
            return played.result()

    def _as_client(self, announcement, play):
        ready = json.loads(announcement.readline())
        headers = {"Authorization": f"Bearer {ready['token']}"}
        try:
            with httpx2.Client(base_url=ready["url"], headers=headers, timeout=PATIENCE) as self._client:
                return play()
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    def start(self, body):
        return self.resume(self._client.post("/runs", json=body).raise_for_status().json()["run_id"])

    def resume(self, run_id, flags=()):
        """A server takes the run up by itself, with its own settings."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            run = self._client.get(f"/runs/{run_id}").raise_for_status().json()
            if run["status"] not in ("running", "interrupted"):
                return run
            time.sleep(0.1)
        raise AssertionError(f"The server left the run {run['status']}.")

    def answer(self, run_id, question_id, choice, text):
        body = {"id": question_id, "choice": choice, "text": text}
        self._client.post(f"/runs/{run_id}/answers", json=body).raise_for_status()
        return self.resume(run_id)
