"""Deleting a run: its record, and every copy of its data in the home that no other run uses."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from agent.coding.start import work_folder
from agent.coding.workspace import file_state
from agent.documents.tables.cache import cached_tables
from agent.engine import codec
from agent.engine import events as ev
from agent.engine.files import write_atomically
from agent.engine.storage import Store, Stored
from agent.errors import InputError, RunBusyError, StoreError
from agent.memory.session import STATE, TRACE
from agent.server.cluster.scratch import PREFIX
from agent.server.uploads import folder_of
from agent.tracer.logs import trace_id
from agent.wiring.places import Places
from agent.wiring.session import Session

BLANKED = b'{"msg": "Deleted with its run."}'


async def delete_runs(session: Session, store: Store, run_ids: Collection[str]) -> None:
    """Or the turns of a conversation. A record goes last, so that a delete that was killed can be given again."""
    for run_id in run_ids:
        if await store.is_driven(run_id):
            raise RunBusyError(f"Run {run_id} is already running in another process. Wait for it, or stop it first.")
    own_places = [path for run_id in run_ids for path in _own_places(session.places, run_id)]
    for path in (*await _unshared_copies(session, store, run_ids), *own_places):
        with suppress(FileNotFoundError):
            file_state.remove(path)
    for run_id in run_ids:
        session.forget_views(run_id)
        for log in session.log_file.parent.glob(f"{session.log_file.name}*"):
            _blank_lines(log, trace_id(run_id))
        await store.delete(run_id)


def _own_places(places: Places, run_id: str) -> Iterator[Path]:
    work = work_folder(places.storage, run_id)
    yield work
    yield from work.parent.glob(f"{PREFIX}{run_id}-*")
    yield folder_of(places, run_id)
    yield from (places.cache / "unrecorded").glob(f"{run_id}-*")
    for name in (STATE, TRACE):
        for draft in places.storage.glob(f".{name}.*"):  # left by a kill, so it may be cut off
            with suppress(FileNotFoundError), draft.open("rb") as file:
                if json.dumps(run_id).encode() in file.read(256):
                    yield draft


async def _unshared_copies(session: Session, store: Store, run_ids: Collection[str]) -> list[Path]:
    """What the caches hold of their inputs. If those cannot be read, all in the home that no other run uses."""
    cache, work = session.places.cache, await session.store()
    copies = [*cached_tables(cache), *((path.name, path) for path in (cache / "inputs").glob("*"))]
    from_python = cached_tables(user_cache_path("journeyman"))
    if not (copies or from_python):
        return []
    ends = await work.ends()
    each = [await _inputs(store, run_id, ends.pop(run_id, None)) for run_id in run_ids]
    if None not in each:
        own = {digest for digests in each for digest in digests or ()}
        copies = [(digest, path) for digest, path in (*copies, *from_python) if digest in own]
    unshared = {digest for digest, _ in copies}
    for other, its_ends in ends.items():
        if not unshared:
            break
        unshared -= await _inputs(work, other, its_ends) or set()
    return [path for digest, path in copies if digest in unshared]


async def _inputs(store: Store, run_id: str, ends: tuple[Stored, Stored] | None) -> set[str] | None:
    """The hashes of a run's inputs, or None if it cannot be read."""
    with suppress(StoreError, InputError):
        entries = ends or await store.read(run_id)
        for event in await codec.decode(entries[:1], store, run_id):
            if isinstance(event, ev.RunCreated):
                return {given["sha256"] for given in event.inputs}
    return None


def _blank_lines(log: Path, trace: str) -> None:
    """In place, since other processes may be appending."""
    mark, offset = f'"trace_id": "{trace}"'.encode(), 0
    with suppress(FileNotFoundError):
        if log.stat().st_nlink > 1:  # a copy of the home keeps its own lines
            write_atomically(log, log.read_bytes())
    with suppress(FileNotFoundError), log.open("r+b") as file:
        for line in file.readlines():
            if mark in line:
                os.pwrite(file.fileno(), BLANKED.ljust(len(line) - 1), offset)
            offset += len(line)
