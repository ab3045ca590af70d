"""Flips single bits of a new journal, one at a time, and counts those that go unnoticed.

python benchmarks/bit_flips.py [--flips N] [--seed N] [--store URL]

A flip is noticed if loading the run is refused with the flip's position, the journal is left as it was, and the listing
gives no ordinary status. One in ten falls in a large event, which is kept outside the journal. A URL must name an
empty database.
"""

import argparse
import asyncio
import random
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from agent import ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore
from agent.engine import runs
from agent.engine.codec import LARGEST_LINE
from agent.engine.storage import Store
from agent.errors import StoreError
from agent.wiring.parts import open_store


async def record(location: str, folder: Path) -> str:
    """A real run that waits at an approval."""

    async def repeat(text: str, times: int) -> str:
        return text * times

    steps = [
        {"id": "small", "type": "tool", "tool": "repeat", "inputs": {"text": "Pay 1,200 € * 3 to J.", "times": 2}},
        {"id": "large", "type": "tool", "tool": "repeat", "inputs": {"text": "x", "times": LARGEST_LINE}},
        {"id": "sign", "type": "approval", "depends_on": ["small", "large"]},
    ]
    runner = WorkflowRunner(ToolRegistry([repeat]), store := WorkflowStore(location), outputs=folder / "outputs")
    instance, _ = await runner.run(WorkflowDefinition.model_validate({"steps": steps}))
    await store.close()
    return instance.instance_id


class Files:
    def __init__(self, location: str, run_id: str) -> None:
        folder = Path(location, "runs", run_id)
        self._paths = {"journal": folder / "journal.jsonl", "blob": next((folder / "blobs").iterdir())}

    def get(self, part: str) -> bytes:
        return self._paths[part].read_bytes()

    def put(self, part: str, content: bytes, line: int) -> None:
        with self._paths[part].open("r+b") as file:
            file.write(content)


class Tables:
    """Its journal is the rows, each followed by a newline that is not stored."""

    def __init__(self, url: str) -> None:
        import sqlalchemy as sa

        from agent.store.database import Address

        self._engine = sa.create_engine(Address(url).url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        self._db, self._text = self._engine.connect(), sa.text
        self.is_sqlite = url.startswith("sqlite")

    def get(self, part: str) -> bytes:
        if part == "blob":
            return bytes(self._db.scalar(self._text("SELECT content FROM journeyman_contents")))
        event = "CAST(event AS BLOB)" if self.is_sqlite else "convert_to(event, 'UTF8')"
        rows = self._db.scalars(self._text(f"SELECT {event} FROM journeyman_events ORDER BY seq"))
        return b"".join(row + b"\n" for row in rows)

    def put(self, part: str, content: bytes, line: int) -> None:
        if part == "blob":
            self._db.execute(self._text("UPDATE journeyman_contents SET content = :content"), {"content": content})
            return
        event = "CAST(:content AS TEXT)" if self.is_sqlite else "convert_from(:content, 'UTF8')"
        update = self._text(f"UPDATE journeyman_events SET event = {event} WHERE seq = :line")
        self._db.execute(update, {"content": content, "line": line})

    def can_hold(self, row: bytes) -> bool:
        """PostgreSQL takes only valid text."""
        return self.is_sqlite or (b"\0" not in row and row.decode(errors="ignore").encode() == row)

    def close(self) -> None:
        self._db.close()


def flipped(content: bytes, bit: int) -> bytes:
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


@contextmanager
def changed(place: Files | Tables, part: str, old: bytes, new: bytes, line: int) -> Iterator[None]:
    place.put(part, new, line)
    yield
    place.put(part, old, line)


async def is_noticed(store: Store, run_id: str, line: int, *, in_listing: bool) -> bool:
    if in_listing and (await runs.list_runs(store))[0].status not in ("damaged", "upgrade"):
        return False
    try:
        await (await store.acquire(run_id)).release()
        await runs.load_state(store, run_id)
    except StoreError as error:
        return bool(re.search(rf"at (line|event) {line}\b", str(error)))
    return False


async def measure(location: str, folder: Path, flips: int, seed: int) -> list[str]:
    """Returns the flips that went unnoticed."""
    run_id, chance = await record(location, folder), random.Random(seed)
    store, missed, done = open_store(location), [], 0
    place = Tables(location) if "://" in location else Files(location, run_id)
    journal, blob = place.get("journal"), place.get("blob")
    rows = journal.splitlines()
    blob_line = next(number for number, row in enumerate(rows, start=1) if b'"blob":' in row)
    while done < flips:
        if done % 10 == 9:
            part, old, line = "blob", blob, blob_line
        elif isinstance(place, Files):
            part, old, line = "journal", journal, 0
        else:
            line = chance.choices(range(1, len(rows) + 1), [len(row) for row in rows])[0]
            part, old = "journal", rows[line - 1]
        bit = chance.randrange(len(old) * 8)
        line, new = line or journal.count(b"\n", 0, bit // 8) + 1, flipped(old, bit)
        if part == "journal" and isinstance(place, Tables) and not place.can_hold(new):
            continue
        assert (await runs.list_runs(store))[0].status == "waiting"
        with changed(place, part, old, new, line):
            before = place.get(part)
            if not await is_noticed(store, run_id, line, in_listing=part == "journal") or place.get(part) != before:
                missed.append(f"{part}, line {line}, bit {bit}")
        done += 1
    await store.close()
    if isinstance(place, Tables):
        place.close()
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--flips", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", help="also try this database")
    options, missed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        stores = {"files": f"{folder}/storage", "SQLite": f"sqlite:///{folder}/runs.db", "--store": options.store}
        for name, location in stores.items():
            if location:
                found = asyncio.run(measure(location, Path(folder), options.flips, options.seed))
                print(f"{name}: {options.flips - len(found):,} of {options.flips:,} noticed", *found, sep="\n")
                missed += found
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
