"""Holds many runs at once in one server, each with a stream, and reports the server's peak memory.

    python benchmarks/service.py [--runs 200] [--store URL]

Each run gets a CSV file, and has a model step read it and write a document, whose figures are checked. The model is a
script on loopback. It answers no run's first call until every run has made one, so all of them really are under way
together. Every stream is then compared with its run's journal. Linux only: memory is read from /proc.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

from websockets.asyncio.client import connect

sys.path.insert(0, str(Path(__file__).parents[1]))

from agent.engine import events as ev
from agent.engine.runs import load_events
from agent.wiring.parts import open_store
from tests.support.providers import Say, provider_server
from tests.support.service import serving

TARGET_MB = 500
PATIENCE = 900
STEP = {"id": "note", "type": "llm", "prompt": "Write a note on sales.csv.", "produces": ["note.md"]}


def scripted(together):
    def respond(seen):
        if not seen.results:
            together.wait(PATIENCE)
            return Say(calls=[("read_file", {"path": "sales.csv"})])
        if len(seen.results) == 1:
            amount = re.search(r"north,(\d+)", seen.results[0])[1]
            return Say(calls=[("write_file", {"path": "note.md", "content": f"# Sales\n\nNorth sold {amount}.\n"})])
        return Say("The note is saved.")

    return respond


async def follow(server, run_id):
    address = f"{server.url.replace('http', 'ws', 1)}/runs/{run_id}/stream"
    options = {"additional_headers": {"Authorization": f"Bearer {server.token}"}, "proxy": None}
    async with connect(address, open_timeout=PATIENCE, ping_interval=None, **options) as socket:
        return [json.loads(message) async for message in socket]


async def load(server, count):
    streams = {}
    for number in range(count):
        file = {"name": "sales.csv", "content": f"region,amount\nnorth,{1000 + number}\nsouth,80\n"}
        run_id = await asyncio.to_thread(server.start, workflow={"steps": [STEP]}, files=[file])
        streams[run_id] = asyncio.create_task(follow(server, run_id))
    return {run_id: await stream for run_id, stream in streams.items()}


async def journals(location, run_ids):
    store = open_store(location)
    try:
        loaded = {run_id: await load_events(store, run_id) for run_id in run_ids}
    finally:
        await store.close()
    return {name: [ev.to_json(e) | {"seq": n} for n, e in enumerate(events, 1)] for name, events in loaded.items()}


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--store", help="a database's URL, in place of files")
    options = parser.parse_args()
    count, together = options.runs, threading.Barrier(options.runs)
    words = ["--runs-per-hour", count, "--concurrency", count, "--timeout", PATIENCE]
    words += ["--store", options.store] if options.store else []
    with (
        tempfile.TemporaryDirectory() as home,
        provider_server("openai", scripted(together)) as model,
        serving(home, "--model", model.spec, *words, env=model.env) as server,
    ):
        began = time.monotonic()
        streams = asyncio.run(load(server, count))
        seconds, peak = time.monotonic() - began, megabytes(server.process.pid, "VmHWM")
        stored = asyncio.run(journals(options.store or f"{home}/storage", streams))
    completed = sum(events[-1].get("status") == "completed" for events in stored.values())
    equal = sum(streams[run_id] == events for run_id, events in stored.items())
    print(f"Runs that completed, all in a model call at one moment: {completed} of {count}, in {seconds:.0f} s")
    print(f"Streams equal to their journal: {equal} of {count} ({sum(map(len, stored.values())):,} events)")
    print(f"The server's peak resident memory: {peak:.0f} MB (target: under {TARGET_MB} MB)")
    return 0 if completed == equal == count and not together.broken and peak < TARGET_MB else 1


if __name__ == "__main__":
    sys.exit(main())
