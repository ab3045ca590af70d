"""What the journal says about a working copy: enough to make it again from the project and the store."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agent.coding.workspace import file_state
from agent.coding.workspace.changes import Change, Loaded, load
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.state import RunState, Write
from agent.engine.step_state import Effect, Record, StepState
from agent.run.values import Value


@dataclass(frozen=True, kw_only=True)
class CopySnapshot:
    format: int = 1
    changes: list[Change]  # all that set the copy apart from its base at that moment
    originals: str | None = None  # the hash of the list of the base's files. Journal format 1 kept no such list.


@dataclass(frozen=True, kw_only=True)
class Rebased(CopySnapshot):
    dropped: list[str]  # the paths whose changes did not fit the new base


RECORDED: Value[CopySnapshot] = Value("project_changes", CopySnapshot)
PUT_BACK: Value[CopySnapshot] = Value("project_put_back", CopySnapshot)
REBASED: Value[Rebased] = Value("project_rebased", Rebased)


def records(state: RunState) -> Iterator[tuple[StepState, Record]]:
    """Every step's records, those of displaced steps too, in the order in which they were made."""
    found: list[tuple[int, StepState, Record]] = []
    for latest in state.steps.values():
        step: StepState | None = latest
        while step:
            found += [(slot.written_at, step, slot.record) for slot in step.history() if slot.record]
            step = step.previous
    return ((step, record) for _, step, record in sorted(found, key=lambda entry: entry[0]))


def _writes(state: RunState) -> Iterator[ev.EffectFinished | ev.ValueRecorded]:
    for _, record in records(state):
        holder = record.outcome if isinstance(record, Effect) else record
        if isinstance(holder, ev.EffectFinished | ev.ValueRecorded):
            yield holder


def _snapshot_in(write: ev.EffectFinished | ev.ValueRecorded) -> CopySnapshot | None:
    if isinstance(write, ev.ValueRecorded):
        for value in (RECORDED, PUT_BACK, REBASED):
            if write.name == value.name:
                return value.read(write.value)
    return None


def _is_inside(label: str) -> bool:
    return not (os.path.isabs(label) or label.startswith("input:") or ".git" in label.lower().split("/"))


def last_written(state: RunState) -> dict[str, Write]:
    """For each path in the working copy that the run wrote or deleted."""
    return {name: write for name, write in state.writes.items() if _is_inside(name)}


def listed(state: RunState) -> tuple[dict[str, Change], set[str]]:
    """The last snapshot with what tools have written since, and the paths that the snapshot does not have."""
    changes: dict[str, Change] = {}
    unlisted: set[str] = set()
    seen: dict[str, str] = {}  # what a tool read while the file was still the original
    for write in _writes(state):
        if snapshot := _snapshot_in(write):
            changes, unlisted = {change.path: change for change in snapshot.changes}, set()
            seen = {} if isinstance(snapshot, Rebased) else _unchanged(seen, changes)
            continue
        if isinstance(write, ev.EffectFinished):
            seen |= _unchanged(write.read, changes)
        for name in filter(_is_inside, write.changed):
            if name not in changes:
                changes[name] = Change(name, seen.get(name), None)
                unlisted.add(name)
            changes[name] = _rewritten(changes[name], write.changed[name])
    return changes, unlisted


def _unchanged(digests: dict[str, str], changes: dict[str, Change]) -> dict[str, str]:
    return {name: digest for name, digest in digests.items() if name not in changes}


def _rewritten(change: Change, digest: str | None) -> Change:
    """A tool writes only files, so what was a link is one no more."""
    mode = None if change.after_mode == file_state.LINK else change.after_mode
    return replace(change, after=digest, after_mode=mode)


def last_snapshot(state: RunState) -> CopySnapshot:
    snapshots = map(_snapshot_in, reversed(list(_writes(state))))
    return next(filter(None, snapshots), CopySnapshot(changes=[]))


async def known_changes(context: StepContext, project: Path) -> list[Loaded]:
    changes, unlisted = listed(context.state)
    loaded = await load(context, changes.values())
    originals = None
    if unlisted and (digest := last_snapshot(context.state).originals):
        originals = json.loads(await context.content(digest) or b"{}")
    return [_completed(one, project, originals) if one.path in unlisted else one for one in loaded]


def _completed(loaded: Loaded, project: Path, originals: dict[str, str] | None) -> Loaded:
    """Take what the journal lacks from the project: the mode, and the original of a file that was never read.

    If that file is not the one in `originals`, it counts as not having been there, so an apply cannot overwrite it.
    With no list it is taken as it is, and the review's diff shows all that the change replaces.
    """
    name, before, after = loaded
    if (theirs := file_state.read(project, name)) is None or theirs.mode == file_state.LINK:
        return loaded
    if before is None and (originals is None or originals.get(name) == theirs.digest):
        before = theirs
    return Loaded(name, before and replace(before, mode=theirs.mode), after and replace(after, mode=theirs.mode))
