"""A scripted model that plays the coding team, behind an address that can go down and come back."""

import json
import select
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from agent.coding import committing
from tests.support.coding_team import change, role_of
from tests.support.providers import Say, provider_server


@dataclass
class Job:
    task: str
    step: str = ""
    changes: list = field(default_factory=list)
    summary: str = ""
    caveats: list = field(default_factory=list)
    assumptions: list = field(default_factory=list)
    answer: str = ""  # makes it a question
    command: str = ""  # that it asks to run outside the sandbox first
    planning_tokens: int = 20

    @property
    def files(self):
        return list(dict.fromkeys(one["path"] if isinstance(one, dict) else one[0] for one in self.changes))


class Model:
    def __init__(self):
        self.job = None
        self.fault = None  # given in place of every reply
        self.may_write = threading.Event()  # holds a run at a known point, so that its progress can be seen
        self.may_write.set()
        self.server = None
        self.port = 0
        self._sockets = []

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def requests(self):
        return self.server.requests

    def __call__(self, seen):
        job = self.job
        if self.fault:
            return self.fault
        if seen.system.startswith(committing.SYSTEM):
            return Say(json.dumps({"message": job.step}))
        match role_of(seen):
            case "orchestrator":
                kind = "question" if job.answer else "change"
                verdict = {"kind": kind} if "Is this a fix" in seen.text else {"complete": True}
                return Say(json.dumps({"why": "That is what it says."} | verdict))
            case "guide":
                return Say(job.answer)
            case "context":
                plan = {"steps": [{"role": "code", "do": job.step, "files": job.files}], "assumptions": job.assumptions}
                return Say(json.dumps(plan), output_tokens=job.planning_tokens)
            case "reviewer":
                return Say(job.summary)
        if job.command and not seen.results:
            return Say(calls=[("run_shell", {"command": job.command, "unsandboxed": True, "why": "To look around."})])
        self.may_write.wait(300)
        edits, finish = change(*job.changes), {"summary": job.summary, "caveats": job.caveats, "why": "It is done."}
        return replace(edits, calls=[*edits.calls, ("finish", finish)])

    def come_up(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._sockets.append(listener)
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def go_down(self):
        while self._sockets:
            with self._sockets.pop() as one, suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", self.server.server_port))
                self._sockets += ends
                threading.Thread(target=_relay, args=ends, daemon=True).start()


def _relay(near, far):
    with suppress(OSError, ValueError), near, far:
        while True:
            for source in select.select([near, far], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)


@contextmanager
def scripted_model():
    model = Model()
    with provider_server("anthropic", model) as model.server:
        model.come_up()
        try:
            yield model
        finally:
            model.may_write.set()
            model.go_down()
    assert model.server.violations == []
