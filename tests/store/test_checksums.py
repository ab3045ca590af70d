"""Any changed bit is noticed, and what a later release wrote is not taken for damage."""

import json
import shutil
from pathlib import Path

import pytest

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.storage import NewerError
from agent.errors import StoreError
from agent.store.files import FileStore
from benchmarks import bit_flips
from tests.support.stores import LASTING, execute, lines
from tests.support.workflows import Rig

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "journal-v1"


async def test_every_bit_of_a_journal_is_covered(tmp_path):
    store = FileStore(tmp_path)
    lease = await store.create("r", [f'{{"type":"a","format":{ev.FORMAT}}}'])
    await lease.append(['{"type":"é"}', '{"type":"z","inner":{"crc":"00000000"}}'])
    await lease.release()
    journal = tmp_path / "runs/r/journal.jsonl"
    content = journal.read_bytes()
    with journal.open("r+b", buffering=0) as file:
        for bit in range(len(content) * 8):
            file.seek(0)
            file.write(bit_flips.flipped(content, bit))
            line = content.count(b"\n", 0, bit // 8) + 1
            with pytest.raises(StoreError, match=rf"at (line|event) {line}\b"):
                await store.read("r")


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_flips_in_a_real_run_and_its_blob_are_noticed(location, tmp_path):
    assert await bit_flips.measure(location, tmp_path, flips=30, seed=7) == []


@pytest.mark.parametrize("location", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE journeyman_events SET event = (SELECT event FROM journeyman_events WHERE seq = 2) WHERE seq = 3",
        "UPDATE journeyman_events SET seq = 7 WHERE seq = 3",
        "UPDATE journeyman_runs SET length = 2",
    ],
)
async def test_a_row_out_of_its_place_is_noticed(location, connect, change):
    await (await connect().create("r", lines("a", "b", "c"))).release()
    execute(location, change)
    with pytest.raises(StoreError, match=r"damaged at event [34]"):
        await connect().read("r")


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_a_later_format_with_other_checksums_asks_for_an_upgrade(location, connect):
    await (await connect().create("r", lines("a", "b"))).release()
    first, second = f'{{"type":"run_created","ts":1,"format":{ev.FORMAT + 1},"crc":"other"}}', "no longer JSON"
    if "://" in location:
        execute(location, f"UPDATE journeyman_events SET event = CASE seq WHEN 1 THEN '{first}' ELSE '{second}' END")
    else:
        Path(location, "runs/r/journal.jsonl").write_text(f"{first}\n{second}\n")
    store = connect()
    for action in (store.read, store.acquire, lambda run_id: store.read(run_id, after=1)):
        with pytest.raises(NewerError, match="Upgrade"):
            await action(await runs.resolve(store, "last"))
    assert [entry.status for entry in await runs.list_runs(store)] == ["upgrade"]


async def test_what_is_added_to_a_journal_of_format_1_is_sealed_and_first_names_its_format(tmp_path):
    """The first release asks for an upgrade at a later format, but takes an unknown member before it for damage."""
    rig = Rig(shutil.copytree(FORMAT_1, tmp_path / "storage"))
    journal = tmp_path / "storage/runs/v1/journal.jsonl"
    before = journal.read_bytes()
    await rig.resume("v1", {"sign": "approve"})
    added = [json.loads(line) for line in journal.read_bytes().removeprefix(before).splitlines()]
    assert added[0]["format"] == ev.FORMAT and all("crc" in entry for entry in added)
