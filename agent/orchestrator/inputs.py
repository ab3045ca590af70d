"""Keeps a run's inputs in the store, and puts back what it needs, so that it finishes on what it began with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine.effects import LARGEST_KEPT_FILE
from agent.engine.files import file_hash, place_of, write_atomically
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError


async def keep(store: Store, created: ev.RunCreated) -> None:
    """Up to LARGEST_KEPT_FILE in all. A file that holds one of the user's keys is not copied."""
    room, redact = LARGEST_KEPT_FILE, Redactor()
    for path in (Path(given["path"]) for given in created.inputs):
        if path.is_file() and (size := path.stat().st_size) <= room:
            text = path.read_bytes().decode("latin-1")
            if redact(text) == text:
                await store.put_blob(created.run_id, text.encode("latin-1"))
                room -= size


async def restore(store: Store, state: RunState, cache: Path) -> list[str]:
    """Point the state at the kept copy of each input that has changed or gone. Returns a notice for each."""
    notices, inputs = [], list(state.inputs)
    for index, given in enumerate(inputs):
        path = Path(given.path)
        if path.is_file() and await in_thread(file_hash, path) == given.sha256:
            continue
        advice = f"To use the new one: journeyman rerun {state.run_id} --input PATH"
        if (content := await store.get_blob(state.run_id, given.sha256)) is None:
            raise InputError(
                f"{path} has changed or gone since the run began, and no copy was kept. Put it back. {advice}"
            )
        copy = cache / "inputs" / given.sha256 / path.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(copy, content)
        inputs[index] = replace(given, path=str(copy))
        notices.append(
            f"{path} has changed or gone since the run began, so the run goes on with its own copy. {advice}"
        )
    state.inputs = tuple(inputs)
    return notices


async def restore_files(store: Store, state: RunState, events: Sequence[ev.Event], scratch: Path | None) -> list[str]:
    """Get the run's folder ready for a resume: the one that it recorded, or a new one in `scratch`."""
    if scratch:
        state.folder = scratch / state.folder.name
    if state.created.kind == "code":  # a working copy is more than the run's files, and its team rebuilds it
        return []
    if scratch:
        return _not_kept(await _put_back(store, state, _own_files(state)))
    notices = await restore_folder(store, state)
    return notices or (await _catch_up(store, state, events) if may_move(state) else [])


def may_move(state: RunState) -> bool:
    """Whether workers, which leave nothing in its folder, may have driven the run."""
    return "service" in state.created.details


async def restore_folder(store: Store, state: RunState) -> list[str]:
    """Put back the run's files if its whole folder has gone. One file that a person deleted stays deleted."""
    if not (files := _own_files(state)) or state.folder.exists():
        return []
    lost = await _put_back(store, state, files)
    but = f", except {', '.join(lost)}, of which no copy was kept" if lost else ""
    return [f"{state.folder} had gone, so the run's files were put back from the store{but}."]


async def _catch_up(store: Store, state: RunState, events: Sequence[ev.Event]) -> list[str]:
    """Bring in what the run has written on other machines since it last worked here. A person's changes stay."""
    last_here = state.places.get(place_of(state.folder), 0)
    versions: defaultdict[str, set[str | None]] = defaultdict(lambda: {None})
    left_here: dict[str, str | None] = {}
    epoch, left_at = 0, 0.0
    for event in events:
        if isinstance(event, ev.DriverStarted):
            epoch = event.epoch
        if not isinstance(event, ev.EffectFinished | ev.ValueRecorded | ev.DriverStopped):
            continue
        changed = {} if isinstance(event, ev.DriverStopped) else event.changed
        for name, digest in changed.items():
            versions[name].add(digest)
        if epoch <= last_here:
            left_here |= changed
            left_at = event.ts

    def is_behind(name: str) -> bool:
        path, latest = state.folder / name, state.writes[name]
        if Path(name).is_absolute() or latest.epoch <= last_here:
            return False
        found = file_hash(path) if path.is_file() else None
        # Both times are this machine's. If its clock went back, only a copy of what the store has is replaced.
        if found and found == left_here.get(name) and path.stat().st_mtime > left_at:
            return False  # a person has saved it again since
        return found != latest.digest and found in versions[name]

    behind = await in_thread(lambda: [name for name in state.writes if is_behind(name)])
    return _not_kept(await _put_back(store, state, {name: state.writes[name].digest for name in behind}))


def _own_files(state: RunState) -> dict[str, str]:
    return {name: digest for name, digest in state.files.items() if not Path(name).is_absolute()}


def _not_kept(lost: list[str]) -> list[str]:
    return [f"No copy was kept of {', '.join(lost)}, which the run wrote on another machine."] if lost else []


async def _put_back(store: Store, state: RunState, files: Mapping[str, str | None]) -> list[str]:
    """Returns the names of which the store has no copy."""
    lost = []
    for name, digest in files.items():
        path = state.folder / name
        if digest is None:
            path.unlink(missing_ok=True)
        elif (content := await store.get_blob(state.run_id, digest)) is None:
            lost.append(name)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
    return lost
