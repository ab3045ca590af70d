"""The triage example as a real server, killed with a ticket at each stage. The model is a loopback provider."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx2
import pytest

from examples.triage.payments import Payments
from tests.support.postgres import store_location
from tests.support.providers import Hang, Say, provider_server
from tests.support.terminal import PATIENCE, ROOT, environment, eventually

DAY = 24 * 60 * 60
REFUND = Say(json.dumps({"category": "refund", "reason": "A double charge."}))


class StallingPayments(Payments):
    """Until `carry_on` is set, it holds each request at the point that the ticket is named after."""

    def __init__(self):
        super().__init__()
        self.carry_on, self.may_reply, self.has_replied = threading.Event(), threading.Event(), threading.Event()
        self.arrivals = {}

    def refund(self, key, cents):
        self.arrivals.setdefault(key, time.time())
        if key == "before" and not self.carry_on.is_set():
            self.carry_on.wait()
            raise ConnectionResetError  # it never counts as received
        super().refund(key, cents)
        if key == "during":
            self.carry_on.wait()
        if key == "after":
            self.may_reply.wait()

    def shutdown_request(self, request):
        super().shutdown_request(request)
        if self.may_reply.is_set():
            self.has_replied.set()

    def handle_error(self, request, client_address):
        """Its clients are killed in mid-call."""


@pytest.fixture
def payments():
    with StallingPayments() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.carry_on.set()
        server.may_reply.set()
        server.shutdown()


class Tickets:
    def __init__(self, client):
        self.client = client

    def submit(self, *names):
        for name in names:
            self.client.put(name, json={"text": f"<{name}>", "cents": 1900}).raise_for_status()

    def look_up(self, name):
        progress = self.client.get(name).raise_for_status().json()
        assert progress["status"] != "failed"
        return progress

    def wait_for(self, name, field):
        return eventually(lambda: self.look_up(name)[field])

    def approve(self, *names):
        for name in names:
            self.wait_for(name, "question")
            self.client.post(f"{name}/approve").raise_for_status()


@contextmanager
def until_killed(folder, variables):
    """The server gets SIGKILL when the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}/tickets/", listener.fileno()
        command = [sys.executable, "-m", "uvicorn", "--factory", "examples.triage.service:create_app"]
        command += ["--fd", str(descriptor), "--log-level", "warning"]
        process = subprocess.Popen(command, cwd=folder, env=environment(folder, **variables), pass_fds=[descriptor])
    with process, httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False) as client:
        try:
            yield Tickets(client)
        finally:
            process.kill()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_kill_at_any_stage_loses_no_ticket_and_refunds_none_twice(kind, tmp_path, payments):
    def times_classified(name):
        return sum(f"<{name}>" in seen.text for seen in model.requests)

    def classify(seen):
        return Hang() if "<classifying>" in seen.text and times_classified("classifying") == 1 else REFUND

    with store_location(kind, tmp_path) as store, provider_server("openai", classify) as model:
        a_day = model.env | {"MODEL": model.spec, "DATABASE_URL": store, "PAYMENTS_URL": payments.url}

        with until_killed(tmp_path, a_day) as tickets:
            tickets.submit("classifying", "asking", "sleeping", "napping", "before", "during", "after")
            approved = time.time()
            tickets.approve("sleeping")
            wakes_at = tickets.wait_for("sleeping", "wakes_at")
            assert approved + DAY <= wakes_at <= time.time() + DAY
            for name in ("asking", "napping", "before", "during", "after"):
                tickets.wait_for(name, "question")
            eventually(lambda: times_classified("classifying"))

        with until_killed(tmp_path, a_day | {"COOL_OFF_SECONDS": "1"}) as tickets:
            tickets.approve("asking", "before", "during", "after", "classifying")
            for name in ("asking", "classifying"):
                assert tickets.wait_for(name, "outcome") == "refunded"
            eventually(lambda: {"before", "during", "after"} <= payments.arrivals.keys())
            nap_began = time.time()
            tickets.approve("napping")
            eventually(lambda: tickets.look_up("napping")["wakes_at"] or "napping" in payments.arrivals)
            payments.may_reply.set()
            assert payments.has_replied.wait(PATIENCE)
        assert "before" not in payments.refunds and {"during", "after"} <= payments.refunds.keys()
        payments.carry_on.set()

        # A wait that began again would now take a day.
        with until_killed(tmp_path, a_day) as tickets:
            refunded = ["classifying", "asking", "napping", "before", "during", "after"]
            assert [tickets.wait_for(name, "outcome") for name in refunded] == ["refunded"] * 6
            assert tickets.look_up("sleeping")["wakes_at"] == wakes_at

    assert payments.arrivals["napping"] >= nap_began + 1
    assert payments.refunds == dict.fromkeys(refunded, 1900)
    # Only a call that the kill cut off is sent again, and its key makes that harmless.
    assert [payments.requests.count(name) for name in ("classifying", "asking", "before", "during")] == [1, 1, 1, 2]
    assert (times_classified("classifying"), len(model.requests), model.violations) == (2, 8, [])


def test_the_service_is_under_100_lines_and_the_manual_has_its_count():
    lines = len((ROOT / "examples/triage/service.py").read_text().splitlines())
    assert lines < 100
    assert f"at 120 columns | {lines} |" in (ROOT / "docs/coming-from.md").read_text()
