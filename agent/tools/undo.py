"""Takes back a script's merge that no outcome records, so that running the script again cannot append twice."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from agent.engine.files import file_hash, write_atomically

MANIFEST = "manifest.json"


def prepare(place: Path, folder: Path, new_hashes: Mapping[str, str | None]) -> None:
    """Before a merge: keep what it is about to replace. The place is removed once the call's outcome is durable."""
    place.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(new_hashes):
        if (folder / name).is_file():
            write_atomically(place / str(number), (folder / name).read_bytes())
    write_atomically(place / MANIFEST, json.dumps(dict(new_hashes)).encode())


def take_back(place: Path, folder: Path) -> None:
    """A file that someone has changed since the merge is theirs, and stays."""
    if (place / MANIFEST).exists():
        for number, (name, merged) in enumerate(json.loads((place / MANIFEST).read_bytes()).items()):
            path, old = folder / name, place / str(number)
            if (file_hash(path) if path.is_file() else None) != merged:
                continue
            if old.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, old.read_bytes())
            else:
                path.unlink(missing_ok=True)
    shutil.rmtree(place, ignore_errors=True)
