"""A change as its review shows it: the diff of each file, and the whole as plain text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from agent.coding.checks import is_test_file
from agent.coding.roles.base.role_context import RoleContext
from agent.coding.workspace.changes import Change, Described, describe
from agent.executor.prompts import joined
from agent.run.questions import ChangeReview, CheckRow, FileDiff
from agent.words import counted

MOST_DIFF_CHARACTERS = 2_000_000  # in one review
NO_LINE_END = "\\ No newline at end of file"
IMPORT = re.compile(r"(?:import|from \S+ import|use) |(?:const|let|var) [^=]*= *require\(")


async def diffs_of(turn: RoleContext, changes: Sequence[Change]) -> list[FileDiff]:
    return [entry.file for entry in await entries_of(turn, changes)]


async def entries_of(turn: RoleContext, changes: Sequence[Change]) -> list[Described]:
    """The code first, and then the tests."""
    entries, room = [], MOST_DIFF_CHARACTERS
    for change in sorted(changes, key=lambda change: (is_test_file(change.path), change.path)):
        file, remarks = await describe(turn.context, change, turn.encoding)
        room -= len(file.diff)
        if room < 0:
            file = replace(file, diff=f"The change is too large to show in full. This file is in {turn.copy.folder}")
        file = replace(file, existing_test=change.before is not None and is_test_file(change.path))
        entries.append(Described(file, remarks))
    return entries


def is_only_added_to(file: FileDiff) -> bool:
    """Whether each of its lines is still there. An import may have gained a name, and the last line its end."""
    lines = file.diff.split("\n")
    removed = [line[1:] for line in lines if line.startswith("-")]
    if not file.added or len(removed) != file.removed:  # the diff does not show it all
        return False
    unended = {line[1:] for line, below in pairwise(lines) if below == NO_LINE_END}
    added = {line[1:] for line in lines if line.startswith("+")}
    return all(IMPORT.match(line) or (line in unended and line in added) for line in removed)


def size_of(review: ChangeReview) -> str:
    return f"{counted(len(review.changes), 'file')}, +{review.added:,} -{review.removed:,}"


def diff_text(diffs: Sequence[FileDiff]) -> str:
    return "\n\n".join(
        f"=== {file.path} ({file.status}, +{file.added} -{file.removed})\n{file.diff.rstrip()}" for file in diffs
    )


def checks_text(checks: Sequence[CheckRow]) -> str:
    return "\n".join(f"{check.label}: {check.outcome}" for check in checks)


def review_text(review: ChangeReview) -> str:
    parts = [
        review.summary,
        "\n".join(["Plan", *(f"{number}. {step}" for number, step in enumerate(review.plan, start=1))]),
        diff_text(review.changes),
        "\n".join(f"The team notes: {caveat}" for caveat in review.caveats),
        checks_text(review.checks),
        "\n".join(f"Warning: {warning}" for warning in review.warnings),
    ]
    if review.changes:
        parts.append(f"Apply this ({size_of(review)}) to {review.project}?")
    return joined(*parts)
