"""A home that was moved or copied takes its runs' paths with it, so that a copy never touches the original."""

import os
from dataclasses import replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine.storage import Store
from agent.run.details import with_paths_changed


def followed(created: ev.RunCreated, store: Store) -> ev.RunCreated:
    """The run's first event, with each path inside the home that it was started in now inside the store's home."""
    if store.home is None or created.home == str(store.home):
        return created
    old, new = _home_of(created), store.home
    if old is None or old == new or not _has_moved(created, old, new, store):
        return created

    def moved(path: str) -> str:
        return str(new / Path(path).relative_to(old)) if Path(path).is_relative_to(old) else path

    def moved_if_there(path: str) -> str:
        return moved(path) if os.path.exists(moved(path)) else path

    inputs = [given | {"path": moved_if_there(given["path"])} for given in created.inputs]
    # A project is written to. While the original has its journal, a copy that lacks the project does without.
    original = _original_store(old, new, store)
    follow = moved if original and os.path.exists(original) else moved_if_there
    details = with_paths_changed(created.details, follow)
    return replace(created, folder=moved(created.folder), inputs=inputs, details=details)


def _home_of(created: ev.RunCreated) -> Path | None:
    if created.home:
        return Path(created.home)
    folder = Path(created.folder)  # format 1 did not record it, but a run's folder has a fixed place in its home
    if folder.parts[-4:] == ("storage", "work", created.run_id, "copy"):
        return folder.parents[3]
    return folder.parents[1] if created.format == 1 and folder.parent.name == "outputs" else None


def _original_store(old: Path, new: Path, store: Store) -> Path | None:
    """Where the store was, if it is inside the home."""
    if store.path is None or not store.path.is_relative_to(new):
        return None
    return old / store.path.relative_to(new)


def _has_moved(created: ev.RunCreated, old: Path, new: Path, store: Store) -> bool:
    """A run is also read from another home when two share a database, or when its outputs were put elsewhere."""
    folder = Path(created.folder)
    if not folder.is_relative_to(old):
        return False
    if os.path.exists(new / folder.relative_to(old)):
        return True
    if (original := _original_store(old, new, store)) is None:
        return not os.path.exists(old)
    if created.home:  # its journal has come along. Only if its files were left behind, with no journal, are they used.
        return os.path.exists(original) or not os.path.exists(folder)
    return not os.path.exists(old) or os.path.exists(
        original if original.is_file() else original / "runs" / created.run_id
    )
