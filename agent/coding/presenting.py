"""A change as its review shows it: data for the terminal, the page and editors, and the same as plain text."""

from collections.abc import Sequence
from typing import Any

from agent.coding.checks import is_test_file
from agent.coding.workspace.changes import Change, describe
from agent.engine.effects import StepContext
from agent.tracer.text import count

MOST_DIFF_CHARACTERS = 2_000_000  # in one review


async def described(context: StepContext, changes: Sequence[Change]) -> list[dict[str, Any]]:
    entries, room = [], MOST_DIFF_CHARACTERS
    for change in sorted(changes, key=lambda change: (is_test_file(change.path), change.path)):
        entry = await describe(context, change)
        if (room := room - len(entry["diff"])) < 0:
            entry["diff"] = f"The change is too large to show in full. This file is in {context.folder}"
        entries.append(entry | {"existing_test": change.before is not None and is_test_file(change.path)})
    return entries


def title_of(entry: dict[str, Any]) -> str:
    return f"{entry['path']} ({entry['status']}, +{entry['added']} -{entry['removed']})"


def size_of(entries: Sequence[dict[str, Any]]) -> str:
    added, removed = (sum(entry[side] for entry in entries) for side in ("added", "removed"))
    return f"{count(len(entries), 'file')}, +{added:,} -{removed:,}"


def diff_text(entries: Sequence[dict[str, Any]]) -> str:
    return "\n\n".join(f"=== {title_of(entry)}\n{entry['diff'].rstrip()}" for entry in entries)


def checks_text(checks: Sequence[dict[str, str]]) -> str:
    return "\n".join(f"{check['label']}: {outcome_of(check)}" for check in checks)


def outcome_of(check: dict[str, str]) -> str:
    """With its verdict, unless the words give that already."""
    text, verdict = check["text"], check["verdict"]
    is_plain = verdict == "passed" or text.startswith("Not ") or verdict in text.partition("\n")[0]
    return text if is_plain else f"{verdict}, {text}"


def as_text(review: dict[str, Any]) -> str:
    parts = [
        review["summary"],
        "\n".join(["Plan", *(f"{number}. {step}" for number, step in enumerate(review["plan"], start=1))]),
        diff_text(review["changes"]),
        checks_text(review["checks"]),
        "\n".join(f"Warning: {warning}" for warning in review["warnings"]),
        f"Apply this ({size_of(review['changes'])}) to {review['project']}?" if review["changes"] else "",
    ]
    return "\n\n".join(filter(None, parts))
