"""POST /check, on a real server."""

import base64

import pytest

from agent.server import schemas
from tests.support.exports import invoices
from tests.support.terminal import tool_step

DRAFT = "MRR was $1,000 in October.\n\nCash is $77,123. We have 23 staff.\n"
DOCUMENT = {"name": "update.md", "content": DRAFT}
NOTES = {"name": "notes.md", "content": "Nothing."}


def statuses(reply):
    assert reply.status_code == 200, reply.text
    return {figure.text: figure.status for figure in schemas.Checked.model_validate(reply.json()).figures}


def test_a_document_is_checked_against_the_files_sent_with_it_but_not_against_itself(api):
    parts = [("document", ("update.md", DRAFT)), ("files", ("update.md", DRAFT)), ("files", ("in.csv", invoices()))]
    found = statuses(api.client.post("/check", files=parts, data={"parameters": '{"period": "2026-10"}'}))
    assert (found["$1,000"], found["$77,123"]) == ("sourced", "unsupported")


def test_a_document_is_checked_against_a_run(api):
    steps = [tool_step("save", "write_file", path="a.txt", content="Done.")]
    run_id = api.start(workflow={"name": "staff", "steps": steps}, context="We have 23 staff.")
    api.settled(run_id)
    reply = api.client.post("/check", json={"document": DOCUMENT, "run_id": run_id, "annotate": True})
    found, copy = statuses(reply), reply.json()["annotated"]
    assert copy["name"] == "update-checked.html" and b"$77,123" in base64.b64decode(copy["content_base64"])
    assert (found["23"], found["$77,123"]) == ("sourced", "unsupported")


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"files": [NOTES]}, 422, "'document'"),
        ({"document": DOCUMENT}, 422, "'files' or 'run_id'"),
        ({"document": DOCUMENT, "run_id": "nothing"}, 404, "no run"),
        ({"document": DOCUMENT | {"name": "../update.md"}, "files": [NOTES]}, 422, "cannot name a file"),
        ({"document": DOCUMENT | {"name": "update.docx"}, "files": [NOTES]}, 422, "update.docx"),
        ({"document": DOCUMENT, "files": [NOTES], "parameters": {"period": "soon"}}, 422, "not a period"),
        ({"document": DOCUMENT, "files": [NOTES], "parameters": {"perod": "2026"}}, 422, "perod"),
        ({"document": DOCUMENT, "files": [NOTES | {"content": "x" * 2**20}]}, 413, "--max-"),
    ],
)
def test_a_check_that_cannot_be_made_says_why(api, body, status, words):
    reply = api.client.post("/check", json=body)
    assert (reply.status_code, words in reply.text, "journeyman-check" in reply.text) == (status, True, False), (
        reply.text
    )


def test_a_check_needs_the_token(api):
    reply = api.client.post("/check", json={"document": DOCUMENT, "files": [NOTES]}, headers={"Authorization": ""})
    assert reply.status_code == 401
