"""What was changed in a run's documents after their writers had finished, and what is left in them to confirm."""

from collections.abc import Iterator, Mapping

from agent.engine.state import RunState
from agent.run.alterations import (
    ALTERATIONS,
    INSERTIONS,
    UNCONFIRMED,
    Insertion,
    ListedAlteration,
    Unconfirmed,
)
from agent.run.values import T, Value
from agent.tracer.text import one_line

LONGEST_QUOTE = 80


def alterations_of(state: RunState, texts: Mapping[str, str] | None = None) -> list[ListedAlteration]:
    """Those of every step. With the documents' `texts`, an insertion that has been deleted since is left out."""
    listed: dict[tuple[str, str, str], ListedAlteration] = {}
    for name, insertions in _recorded(state, INSERTIONS):
        for one in insertions:
            if texts is None or _stands(one, texts.get(name, "")):
                listed.setdefault((name, one.old, one.new), ListedAlteration(name, one.old, one.new, one.why))
    for name, alterations in _recorded(state, ALTERATIONS):
        listed |= {(name, one.old, one.new): ListedAlteration(name, one.old, one.new, one.why) for one in alterations}
    return list(listed.values())


def unconfirmed_in(state: RunState, texts: Mapping[str, str] | None = None) -> list[Unconfirmed]:
    """Those of each document's latest writer. With the documents' `texts`, only those that are still there."""
    latest = dict(_recorded(state, UNCONFIRMED))
    listed = dict.fromkeys(one for found in latest.values() for one in found)
    return [one for one in listed if texts is None or one.text in texts.get(one.file, "")]


def _stands(insertion: Insertion, text: str) -> bool:
    """A table that a person has edited is still that table."""
    lines = {line.strip() for line in text.splitlines()}
    return any(line in lines for line in insertion.new.splitlines() if any(map(str.isalnum, line)))


def _recorded(state: RunState, value: Value[dict[str, list[T]]]) -> Iterator[tuple[str, list[T]]]:
    """Oldest first, for each file that the run still has."""
    records = [
        (step.written_at[pos], by_file)
        for step in list(state.steps.values())
        if step.status != "superseded"
        for pos, by_file in step.each_recorded(value)
    ]
    for _, by_file in sorted(records, key=lambda found: found[0]):
        for name, items in (by_file or {}).items():
            if name in state.files:
                yield name, items


def alteration_lines(alterations: list[ListedAlteration]) -> list[str]:
    """One line for each change, with all the files that it was made in."""
    files: dict[tuple[str, str, str], list[str]] = {}
    for one in alterations:
        files.setdefault((one.old, one.new, one.why), []).append(one.file)
    return [f"{', '.join(names)}: {_change(old, new)}. {why}" for (old, new, why), names in files.items()]


def _change(old: str, new: str) -> str:
    if not old:
        return f"added {_quoted(new)}"
    return f"{_quoted(old)} is now {_quoted(new)}" if new else f"removed {_quoted(old)}"


def _quoted(text: str) -> str:
    first, *rest = text.strip().splitlines() or [""]
    more = sum(1 for line in rest if line.strip())
    return f'"{one_line(first, LONGEST_QUOTE)}"' + (f" and {more} more line{'s' * (more > 1)}" if more else "")


def unconfirmed_line(one: Unconfirmed) -> str:
    within = "" if one.sentence.rstrip(".") == one.text else f' in "{one_line(one.sentence, 160).rstrip(".")}"'
    return f"{one.file}: {one.text}{within}. {one.why}"
