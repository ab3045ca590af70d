"""The typed records hold the JSON that released journals hold."""

import json
from pathlib import Path

from agent.coding.roles.base.records import BRIEFING
from agent.coding.workspace.applied import FITTED

RUNS = Path(__file__).parents[2] / "fixtures" / "coding-v1" / "storage" / "runs"


def recorded(value):
    lines = (line for path in RUNS.glob("*/journal.jsonl") for line in path.read_text().splitlines())
    events = (event for event in map(json.loads, lines) if event["type"] == "value_recorded")
    found = [event["value"] for event in events if event["name"] == value.name]
    assert found
    return found


def test_a_round_of_applying_is_stored_as_it_was_read():
    for data in recorded(FITTED):
        assert FITTED.stored(FITTED.read(data)) == data


def test_a_briefing_from_before_blocked_tests_were_told_apart_is_read():
    for data in recorded(BRIEFING):
        baseline = BRIEFING.read(data).baseline
        assert (baseline.verdict, baseline.blocked) == ("not run", None)
