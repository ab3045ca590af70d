"""Each kind of question reads the same in the terminal and in the service's JSON."""

import json

import pytest

from agent.run import questions as q
from agent.server import schemas
from agent.server.views import View
from agent.terminal.card_view import show_card, show_offers
from agent.terminal.screen import Screen
from tests.terminal.cards import card_for, waiting_at

WORKFLOW = {"steps": [{"id": "sum", "type": "llm", "prompt": "Add up.", "tools": ["read_file", "http_request"]}]}
FIGURE = q.FlaggedFigure(number=1, file="a.md", text="42%", sentence="It grew 42%.")
DIFF = q.FileDiff(path="a.py", status="added", diff="@@ -0,0 +1 @@\n+x = 1\n", added=1)
CHECK = q.CheckRow("Tests", "passed", "3 passed")

CASES = [
    (q.PlanApproval(goal="Sum", workflow=WORKFLOW), "Plan", ["Approve", "Request changes…", "Edit…", "Reject"]),
    (
        q.DocumentReview(documents=["a.md"], flagged=[FIGURE]),
        "Review",
        ["Approve", "Request changes…", "Confirm…", "Remove…", "Correct…", "Reject"],
    ),
    (q.ChangeReview(changes=[DIFF], checks=[CHECK]), "Review", ["Approve", "Request changes…", "Reject"]),
    (q.ChangePlan(edits=["Edit a.py"], assumptions=[]), "Plan", ["Approve", "Request changes…", "Reject"]),
    (q.OtherReview(), "Review", ["Approve", "Reject"]),
    (q.ToolPermission(scope="http_request example.com"), "Permission", ["Allow once", "No"]),
    (q.DownloadPermission(download="some/model"), "Permission", ["Allow once", "No"]),
    (q.UnconfinedTests(tests="pytest"), "Permission", ["Allow once", "No"]),
    (q.ColumnRepair(repair={"old": "new"}), "Approval", ["Approve", "Reject"]),
    (q.GoAhead(), "Approval", ["Approve", "Reject"]),
    (q.Clarification(), "Question", ["Send answer…", "Go on with an assumption"]),
    (q.UnknownOutcome(), "Unknown outcome", ["Do it again", "It happened, go on", "Stop this step"]),
    (q.HigherLimit(limit="max_cost", value=1, proposed=2), "Limit reached", ["Raise it", "Stop here"]),
]
# In the terminal these choices are not named: the person just types.
TYPED_FREELY = {"Request changes": "or say what to change", "Send answer": "or type your answer"}


def sent(ask):
    run = json.loads(json.dumps(View(waiting_at(ask), driven=False, seq=5).as_run()))
    schemas.Run.model_validate(run)
    return run["questions"][0]["card"]


def drawn(card, capsys):
    screen = Screen()
    show_card(screen, card)
    show_offers(screen, card)
    return capsys.readouterr().out.strip().splitlines()


def test_every_topic_has_a_case():
    assert {type(topic) for topic, _, _ in CASES} == set(q.Topic.__subclasses__())


@pytest.mark.parametrize(("topic", "title", "labels"), CASES, ids=[type(case[0]).__name__ for case in CASES])
def test_the_terminal_and_the_api_give_the_same_title_and_labels(topic, title, labels, capsys):
    ask = topic.ask("Go on?")
    card, lines = sent(ask), drawn(card_for(ask), capsys)

    assert q.topic_of(ask) == topic
    assert card["title"] == title == lines[0].removeprefix("? ").split("  ")[0]
    assert [c["label"] + ("…" if c["text"] == "required" else "") for c in card["choices"]] == labels
    for choice in card["choices"]:
        assert TYPED_FREELY.get(choice["label"], f" {choice['label'].lower()}") in lines[-1]


def test_only_the_terminal_offers_a_lasting_permission(capsys):
    ask = q.ToolPermission(scope="http_request example.com").ask("GET https://example.com")
    lines = drawn(card_for(ask), capsys)
    assert "  Always would allow: http_request example.com" in lines
    assert lines[-1] == "y allow once · a always allow · n no"
    assert [choice["name"] for choice in sent(ask)["choices"]] == ["approve", "reject"]


def test_a_nodes_own_choices_go_by_their_names(capsys):
    ask = q.node_question("approval", "Where to?", ["US", "other"], needs_text=["other"])
    assert [(choice["label"], choice["text"]) for choice in sent(ask)["choices"]] == [
        ("US", "optional"),
        ("Other", "required"),
    ]
    assert drawn(card_for(ask), capsys)[-1] == "1 US · 2 other"


def test_a_key_that_was_set_later_is_hidden(capsys, monkeypatch):
    key = "sk-ant-0123456789abcdefghij"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    for topic in (q.PlanApproval(goal=key, workflow=WORKFLOW), q.ChangeReview(summary=key, changes=[]), q.GoAhead()):
        assert key not in "".join(drawn(card_for(topic.ask(key)), capsys))
