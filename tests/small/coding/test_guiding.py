"""A small model's answer to a question about the code."""

import json

from agent.coding.start import coding_assignment
from tests.support.desk import open_desk
from tests.support.projects import write

CLIENT = """\
def close():
    pass


def send(call):
    return retry(call)


def retry(call):
    return call() or call()
"""


async def test_it_can_only_pick_a_real_definition_and_sees_only_that(tmp_path, monkeypatch):
    project = write(tmp_path / "project", {"client.py": CLIENT})
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.script(json.dumps({"place": "client.py:9 retry"}), "It calls twice.")
        run, _ = await desk.runner.start(coding_assignment("Where is the retry logic?", project, tmp_path / "storage"))
        choice, answer = desk.server.requests
    assert choice.schema["properties"]["place"]["enum"] == ["client.py:9 retry", "client.py:5 send"]
    assert "call() or call()" in answer.text and "def send" not in answer.text
    assert "It calls twice." in run.answer and [place.line for place in run.view.places] == [9, 5]
