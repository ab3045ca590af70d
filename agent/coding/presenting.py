"""The earlier form of `CheckRow.outcome`."""

from agent.run.questions import CheckRow
from agent.run.stored import from_json


def outcome_of(check: dict[str, str]) -> str:
    return str(from_json(CheckRow, check).outcome)
