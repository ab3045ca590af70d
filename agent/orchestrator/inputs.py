"""Keeps a run's inputs in the store, and puts back what it needs, so that it finishes on what it began with."""

from dataclasses import replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine.effects import LARGEST_KEPT_FILE
from agent.engine.files import file_hash, write_atomically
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


async def restore_folder(store: Store, state: RunState) -> list[str]:
    """Put back the run's files if its whole folder has gone. One file that a person deleted stays deleted."""
    files = {name: digest for name, digest in state.files.items() if not Path(name).is_absolute()}
    if not files or state.folder.exists():
        return []
    lost = []
    for name, digest in files.items():
        if (content := await store.get_blob(state.run_id, digest)) is None:
            lost.append(name)
        else:
            (state.folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(state.folder / name, content)
    but = f", except {', '.join(lost)}, of which no copy was kept" if lost else ""
    return [f"{state.folder} had gone, so the run's files were put back from the store{but}."]
