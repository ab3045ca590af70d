"""Keeps a run's inputs in the store, and puts back what it needs, so that it finishes on what it began with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine.effects import LARGEST_KEPT_FILE
from agent.engine.files import Location, place_of
from agent.engine.journal import Journal
from agent.engine.kept_files import hash_if_there, is_unchanged, put_back
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.run.details import RunKind


async def keep(store: Store, created: ev.RunCreated) -> None:
    """Up to LARGEST_KEPT_FILE in all. A file that holds one of the user's keys is not copied."""
    room, redactor = LARGEST_KEPT_FILE, Redactor()
    for path in (Path(given["path"]) for given in created.inputs):
        if path.is_file() and (size := path.stat().st_size) <= room:
            content = path.read_bytes()
            if not redactor.finds(content.decode("latin-1")):
                await store.put_blob(created.run_id, content)
                room -= size


async def locate(store: Store, state: RunState, cache: Path) -> tuple[Location, list[str]]:
    """The run's location, with the kept copy of each input that has changed or gone, and a notice for each."""
    inputs, notices = [], []
    advice = f"To use the new one: journeyman rerun {state.run_id} --input PATH"
    for given in state.inputs:
        if await is_unchanged(given):
            inputs.append(given)
            continue
        folder, name = cache / "inputs" / given.sha256, Path(given.path).name
        problem = f"{given.path} has changed or gone since the run began"
        if await put_back(store, state.run_id, folder, {name: given.sha256}):
            raise InputError(f"{problem}, and no copy was kept. Put it back. {advice}")
        inputs.append(replace(given, path=str(folder / name)))
        notices.append(f"{problem}, so the run goes on with its own copy. {advice}")
    return Location(state.folder, tuple(inputs)), notices


async def ready_inputs(journal: Journal, cache: Path) -> list[str]:
    """Have the run go on with the inputs that it began with. `journal.state` may be new afterwards."""
    location, notices = await locate(journal.store, journal.state, cache)
    journal.work_in(location)
    return notices


async def ready_folder(journal: Journal, scratch: Path | None) -> list[str]:
    """Fill the folder that the run recorded, or a new one in `scratch`. `journal.state` may be new afterwards."""
    if scratch:
        journal.work_in(Location(scratch / journal.state.folder.name, journal.state.inputs))
    store, state = journal.store, journal.state
    if state.created.kind == RunKind.CODE:  # a working copy is more than the run's files, and its team rebuilds it
        return []
    if scratch:
        return _not_kept(await put_back(store, state.run_id, state.folder, _own_files(state)))
    if notices := await restore_folder(store, state):
        return notices
    return await _catch_up(store, state, journal.events) if may_move(state) else []


def may_move(state: RunState) -> bool:
    """Whether workers, which leave nothing in its folder, may have driven the run."""
    return state.details.service is not None


async def restore_folder(store: Store, state: RunState) -> list[str]:
    """Put back the run's files if its whole folder has gone. One file that a person deleted stays deleted."""
    if not (files := _own_files(state)) or state.folder.exists():
        return []
    lost = await put_back(store, state.run_id, state.folder, files)
    but = f", except {', '.join(lost)}, of which no copy was kept" if lost else ""
    return [f"{state.folder} had gone, so the run's files were put back from the store{but}."]


@dataclass
class _PastWrites:
    """What the run has written anywhere, and how it left the folder on this machine."""

    last_epoch_here: int
    versions: defaultdict[str, set[str | None]] = field(default_factory=lambda: defaultdict(lambda: {None}))
    left_here: dict[str, str | None] = field(default_factory=dict)
    left_at: float = 0.0


def _past_writes(state: RunState, events: Sequence[ev.Event]) -> _PastWrites:
    past, epoch = _PastWrites(state.places.get(place_of(state.folder), 0)), 0
    for event in events:
        if isinstance(event, ev.DriverStarted):
            epoch = event.epoch
        if not isinstance(event, ev.EffectFinished | ev.ValueRecorded | ev.DriverStopped):
            continue
        changed = {} if isinstance(event, ev.DriverStopped) else event.changed
        for name, digest in changed.items():
            past.versions[name].add(digest)
        if epoch <= past.last_epoch_here:
            past.left_here |= changed
            past.left_at = event.ts
    return past


def _is_behind(state: RunState, past: _PastWrites, name: str) -> bool:
    path, latest = state.folder / name, state.writes[name]
    if Path(name).is_absolute() or latest.epoch <= past.last_epoch_here:
        return False
    found = hash_if_there(path)
    # Both times are this machine's. If its clock went back, only a copy of what the store has is replaced.
    if found and found == past.left_here.get(name) and path.stat().st_mtime > past.left_at:
        return False  # a person has saved it again since
    return found != latest.digest and found in past.versions[name]


async def _catch_up(store: Store, state: RunState, events: Sequence[ev.Event]) -> list[str]:
    """Bring in what the run has written on other machines since it last worked here. A person's changes stay."""
    past = _past_writes(state, events)
    behind = await in_thread(lambda: [name for name in state.writes if _is_behind(state, past, name)])
    latest = {name: state.writes[name].digest for name in behind}
    return _not_kept(await put_back(store, state.run_id, state.folder, latest))


def _own_files(state: RunState) -> dict[str, str]:
    return {name: digest for name, digest in state.files.items() if not Path(name).is_absolute()}


def _not_kept(lost: list[str]) -> list[str]:
    return [f"No copy was kept of {', '.join(lost)}, which the run wrote on another machine."] if lost else []
