"""What typed text is taken to mean."""

import random

import pytest

from agent.errors import InputError
from agent.run.questions import (
    Clarification,
    DocumentReview,
    PlanApproval,
    ToolPermission,
    UnknownOutcome,
    node_question,
)
from agent.terminal.attachments import attached
from agent.terminal.choices import offers, understand, without
from agent.terminal.screen import styled
from tests.terminal.cards import card_for

STEPS = [{"id": "a"}, {"id": "b", "depends_on": ["a"]}, {"id": "c", "depends_on": ["b"]}]
WORKFLOW = {"steps": [step | {"type": "approval"} for step in STEPS]}
PLAN = card_for(PlanApproval(workflow=WORKFLOW).ask(""))
ON_FIGURES = ["approve", "revise", "accept", "confirm", "remove", "correct", "reject"]
REVIEW = card_for(DocumentReview(documents=["a.md"]).ask("", ON_FIGURES))
INPUT = card_for(Clarification().ask(""))
PERMISSION = card_for(ToolPermission(scope="http_request example.com").ask(""))


@pytest.mark.parametrize(
    ("question", "typed", "meant"),
    [
        (PLAN, "Yes", ("approve", "")),
        (PLAN, "drop b, c", ("drop", "b, c")),
        (PLAN, "drop the last step", ("revise", "drop the last step")),
        (PLAN, "no charts please", ("revise", "no charts please")),
        (PLAN, "yes but shorter", ("revise", "yes but shorter")),
        (REVIEW, "remove 1, 3-4", ("remove", "1, 3-4")),
        (REVIEW, "remove 2 paragraphs", ("revise", "remove 2 paragraphs")),
        (REVIEW, "correct 1=26.5%", ("correct", "1=26.5%")),
        (REVIEW, "t", ("accept", "")),
        (REVIEW, "t 2", ("accept", "2")),
        (REVIEW, "a shorter summary", ("revise", "a shorter summary")),
        (INPUT, "no", ("approve", "no")),
        (INPUT, "reject orders under $5", ("approve", "reject orders under $5")),
        (INPUT, "", ("reject", "")),
        (PERMISSION, "no wrong host", ("reject", "wrong host")),
    ],
)
def test_answers(question, typed, meant):
    assert understand(question, typed) == meant


@pytest.mark.parametrize("typed", ["", "yy", "y if safe", "a moment"])
def test_nothing_but_a_plain_yes_gives_permission(typed):
    with pytest.raises(InputError):
        understand(PERMISSION, typed)


def test_a_letter_means_the_same_at_every_question():
    outcome = card_for(UnknownOutcome().ask(""))
    own = card_for(node_question("review", "", ["accept", "escalate", "defer", "reject"], []))
    meanings = {
        (offer.key, offer.choice) for card in (PLAN, REVIEW, PERMISSION, outcome, own) for offer in offers(card)
    }
    assert len({key for key, _ in meanings}) == len(meanings)
    assert understand(own, "1") == ("escalate", "")


def test_dropping_a_step_keeps_the_order_of_the_rest():
    assert without({"steps": STEPS}, ["b"])["steps"] == [{"id": "a"}, {"id": "c", "depends_on": ["a"]}]


def test_attachments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "q 3.csv").touch()
    for typed in ('@"q 3.csv"', "@q\\ 3.csv", "@./q\\ 3.csv"):
        text, (path,) = attached(f"Sum {typed}, then tell @sam at a@b.md")
        assert text == "Sum q 3.csv, then tell @sam at a@b.md"
        assert (tmp_path / path).is_file()
    with pytest.raises(InputError, match=r"q4\.csv"):
        attached("Sum @q4.csv.")


def test_no_text_becomes_a_control_sequence():
    chance = random.Random(5)
    for _ in range(200):
        text = "".join(chance.choices([*map(chr, range(160)), "\u202e", "\udc80"], k=30))
        assert all(character.isprintable() or character in "\n\t" for character in styled(text).plain)
