"""Everything around a run: its home, the model, two web sites, and a ledger of what really happened."""

import json
import os
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

from tests.support.providers import provider_server

# What a run may lose without harm, and what belongs to the machine.
DERIVED = ("user/*", "tmp/*", "storage/cache/tables*", "storage/logs*", "*.lock", "*.log", "*.index*", "*.tmp")
DERIVED += ("*/agent_state.json", "*/decision_trace.json", "*/summary.json", "*/order.json", "*/__pycache__*")
CONFIG = 'tools = ["tests.releases.scenarios.own_tools"]\n'

ledger = []  # of this process, which plays one run


@dataclass
class Act:
    """A call that reached the world, or an answer that the person gave."""

    kind: str  # "model", "tool", "node", "value" or "answer"
    name: str  # the journal's name for the tool, node or value, or the question's id
    label: str  # what tells it from other acts, in the scenario's own words
    result: str = ""
    once: bool = False  # it must not be repeated
    needs: str = ""  # how the label of the answer that allows it starts


def note(*fields, **more):
    ledger.append(act := Act(*fields, **more))
    return act.result


def times(label):
    return sum(act.label == label for act in ledger)


@dataclass
class World:
    home: Path
    model: str
    model_address: str
    site: str
    other_site: str

    @property
    def placeholders(self):
        """What differs between machines and between runs. A longer path comes before one that it may start with."""
        return {
            "<<HOME>>": str(self.home),
            "<<PYTHON>>": sys.executable,
            "<<ENVIRONMENT>>": sys.prefix,
            "<<INSTALLATION>>": sys.base_prefix,
            "<<PRODUCT>>": str(Path(find_spec("agent").origin).parents[1]),
            "<<MODEL>>": self.model_address,
            "<<SITE>>": self.site,
            "<<OTHER SITE>>": self.other_site,
        }

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


@contextmanager
def open_world(home, scenario):
    """Takes over this process's folder and environment, so call it in a process of its own."""

    def respond(seen):
        label, reply = scenario.reply(seen)
        note("model", "", f"model {label}")
        return reply

    with ExitStack() as stack:
        provider = stack.enter_context(provider_server(scenario.provider, respond, **scenario.provider_options))
        other_site = stack.enter_context(_site(scenario, moved_to=None))
        site = stack.enter_context(_site(scenario, moved_to=other_site))
        world = World(home, provider.spec, f"127.0.0.1:{provider.server_port}", site, other_site)
        world.write("user/.config/journeyman/config.toml", CONFIG)
        os.environ.update(provider.env, HOME=str(home / "user"), JOURNEYMAN_HOME=str(home))
        os.chdir(home)
        yield world
    assert provider.violations == []


@contextmanager
def _site(scenario, moved_to):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Site) as server:
        server.moved_to, server.post_needs = moved_to, scenario.post_needs
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Site(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        if self.server.moved_to:
            note("tool", "http_request", f"GET {self.path}, which has moved")
            self._send(302, "", location=f"http://{self.server.moved_to}{self.path}")
        else:
            note("tool", "http_request", f"GET {self.path}")
            self._send(200, json.dumps({"currency": "EUR"}), **{"content-type": "application/json"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        reply = note("tool", "http_request", f"POST {self.path} {body}", "Received.", True, self.server.post_needs)
        self._send(200, reply, **{"content-type": "text/plain; charset=utf-8"})

    def _send(self, status, text, **headers):
        self.send_response(status)
        for name, value in (headers | {"content-length": len(text)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())
