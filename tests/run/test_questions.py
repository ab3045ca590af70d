"""What each topic stores is a format: an answer holds only for the same subject."""

import json
from pathlib import Path

import pytest

from agent.run import questions as q

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_questions_of_earlier_releases_are_built_again_to_the_letter():
    lines = (line for journal in FIXTURES.rglob("journal.jsonl") for line in journal.read_text().splitlines())
    asked = [event for line in lines if '"question_asked"' in line and "kind" in (event := json.loads(line))]
    topics = set()
    for event in asked:
        stored = q.Ask(event["kind"], event["text"], event["choices"], event.get("data", {}))
        topic = q.topic_of(stored)
        assert json.dumps(topic.stored()) == json.dumps(stored.data)
        assert list(topic.choices) == stored.choices
        topics.add(type(topic))
    assert {q.PlanApproval, q.DocumentReview, q.ChangeReview} <= topics


@pytest.mark.parametrize("kind", ["plan", "limit"])
def test_a_nodes_question_without_the_keys_of_its_kind_is_a_plain_one(kind):
    assert q.topic_of(q.node_question(kind, "Go on?", ["yes"], needs_text=[])) == q.GoAhead()
