"""The service in one process, with a scripted model, a real SQLite store and real HTTP to the payments stand-in."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from fastapi.testclient import TestClient

from agent.testing import ScriptedModel

from .payments import Payments
from .service import Triage, create_app

TICKET = {"text": "I was charged twice.", "cents": 1900}
REFUND = Triage(category="refund", reason="A double charge.")
DAY = 24 * 60 * 60


@pytest.fixture(autouse=True)
def payments(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Payments]:
    with Payments() as server:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("DATABASE_URL", "sqlite:///triage.db")
        monkeypatch.setenv("PAYMENTS_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("COOL_OFF_SECONDS", "0")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def wait_for(client: TestClient, field: str) -> Any:
    deadline = time.monotonic() + 120
    while (progress := client.get("/tickets/T-1").json())[field] is None:
        assert progress["status"] != "failed" and time.monotonic() < deadline
        time.sleep(0.02)
    return progress[field]


def test_a_ticket_that_is_submitted_again_is_classified_and_refunded_once(payments: Payments) -> None:
    model = ScriptedModel(REFUND)
    with TestClient(create_app(model)) as client:
        assert client.put("/tickets/T-1", json=TICKET).status_code == 202
        assert client.put("/tickets/T-1", json=TICKET).status_code == 202
        assert wait_for(client, "question") == "Refund 1900 cents? A double charge."
        assert payments.requests == []

        client.post("/tickets/T-1/approve")
        assert wait_for(client, "outcome") == "refunded"
        assert client.put("/tickets/T-1", json=TICKET).status_code == 202
    assert (len(model.requests), payments.requests, payments.refunds) == (1, ["T-1"], {"T-1": 1900})


def test_the_first_decision_stands(payments: Payments) -> None:
    with TestClient(create_app(ScriptedModel(REFUND))) as client:
        client.put("/tickets/T-1", json=TICKET)
        wait_for(client, "question")
        assert client.post("/tickets/T-1/reject").status_code == 202
        assert client.post("/tickets/T-1/approve").status_code == 409
        assert wait_for(client, "outcome") == "declined"
    assert payments.requests == []


def test_a_reply_that_is_not_a_triage_goes_back_to_the_model() -> None:
    model = ScriptedModel({"category": "urgent"}, Triage(category="bug", reason="It crashes."))
    with TestClient(create_app(model)) as client:
        client.put("/tickets/T-1", json=TICKET)
        assert wait_for(client, "outcome") == "bug"


def test_the_wait_is_a_day_from_the_approval(monkeypatch: pytest.MonkeyPatch, payments: Payments) -> None:
    monkeypatch.delenv("COOL_OFF_SECONDS")
    with TestClient(create_app(ScriptedModel(REFUND))) as client:
        client.put("/tickets/T-1", json=TICKET)
        wait_for(client, "question")
        approved = time.time()
        client.post("/tickets/T-1/approve")
        assert approved + DAY <= wait_for(client, "wakes_at") <= time.time() + DAY
    assert payments.requests == []


def test_an_unknown_ticket_and_a_changed_one_are_refused() -> None:
    with TestClient(create_app(ScriptedModel(REFUND))) as client:
        assert client.get("/tickets/T-1").status_code == 404
        client.put("/tickets/T-1", json=TICKET)
        assert client.put("/tickets/T-1", json=TICKET | {"cents": 190000}).status_code == 409
