"""What every store must do, run against all four."""

import asyncio
import hashlib
import json
import subprocess
import sys

import pytest

from agent.errors import InputError, RunBusyError
from tests.support.stores import LASTING, lines, types

HOLDER = """
import asyncio, sys
from pathlib import Path
if "://" in sys.argv[1]:
    from agent.store.sql import SqlStore as Store
else:
    from agent.store.files import FileStore
    Store = lambda folder: FileStore(Path(folder))
store = Store(sys.argv[1])
lease = asyncio.run(store.create("r", ['{"type":"a"}']))
print("holding", flush=True)
sys.stdin.read()
"""


async def test_a_journal_comes_back_in_order(connect):
    store, other = connect(), connect()
    await asyncio.gather(store.init(), other.init(), store.init())
    odd = {"type": "c", "text": "nul \0, line\nbreak, \u2028, naïve 🙂, 100% ':x'", "n": [1, 2.5, None, 10**30]}
    lease = await store.create("r", lines("a", "b"))
    assert await lease.append([json.dumps(odd, ensure_ascii=False)]) == []
    assert await other.read("r") == [{"type": "a"}, {"type": "b"}, odd]
    assert await other.read("r", after=2) == [odd]
    assert await other.read("r", after=3) == []
    await lease.release()
    again = await other.acquire("r")
    assert types(again.history) == ["a", "b", "c"]
    await again.release()


async def test_one_driver_at_a_time(connect):
    store, other = connect(), connect()
    lease = await store.create("r", lines("a"))
    assert await store.is_driven("r") and await other.is_driven("r")
    refusals = await asyncio.gather(store.acquire("r"), other.acquire("r"), other.delete("r"), return_exceptions=True)
    assert [type(refusal) for refusal in refusals] == [RunBusyError] * 3
    await lease.append(lines("b"))
    await lease.release()
    assert not await other.is_driven("r")
    rivals = await asyncio.gather(*(connect().acquire("r") for _ in range(4)), return_exceptions=True)
    [winner] = [rival for rival in rivals if not isinstance(rival, RunBusyError)]
    await winner.release()


async def test_the_driver_is_given_what_others_append(connect):
    store, other = connect(), connect()
    lease = await store.create("r", lines("a"))
    await lease.append(lines("busy"))
    assert await other.append("r", lines("answer"), 1, ["answer"])
    assert not await other.append("r", lines("answer"), 1, ["answer"])
    assert types(await lease.append([])) == ["answer"]
    assert await other.append("r", lines("cancel"), 3, ["answer"])
    assert types(await lease.append(lines("z"))) == ["cancel"]
    assert types(await other.read("r")) == ["a", "busy", "answer", "cancel", "z"]
    await lease.release()


async def test_of_rival_appends_exactly_one_lands(connect):
    await (await connect().create("r", lines("a"))).release()
    landed = await asyncio.gather(*(connect().append("r", lines("answer"), 1, ["answer"]) for _ in range(5)))
    assert sum(landed) == 1
    assert types(await connect().read("r")) == ["a", "answer"]


async def test_contents_are_kept_by_hash_and_by_run(connect):
    store, content = connect(), bytes(range(256)) * 1000
    digest = await store.put_blob("r", content)
    assert digest == await store.put_blob("r", content) == hashlib.sha256(content).hexdigest()
    assert await store.run_ids() == []
    assert await connect().get_blob("r", digest) == content
    assert await store.get_blob("r", await store.put_blob("r", b"")) == b""
    assert await store.get_blob("other", digest) is None
    assert await store.get_blob("r", "../journal.jsonl") is None


async def test_listing_and_deleting(connect):
    store = connect()
    assert await store.ends() == {}
    for name in ("one", "two"):
        await (await store.create(name, lines(name, "middle", "last"))).release()
    digest = await store.put_blob("one", b"x")
    ends = {run: types(pair) for run, pair in (await store.ends()).items()}
    assert ends == {"one": ["one", "last"], "two": ["two", "last"]}
    await store.delete("one")
    assert await store.run_ids() == ["two"]
    assert await store.get_blob("one", digest) is None
    for action in (store.read, store.acquire, store.delete, lambda run: store.append(run, lines("a"), 0, ())):
        with pytest.raises(InputError, match="no run 'one'"):
            await action("one")


async def test_many_runs_are_driven_at_once(connect):
    store = connect()
    leases = await asyncio.gather(*(store.create(f"r{n}", lines("a")) for n in range(120)))
    await asyncio.gather(*(lease.append(lines(str(n))) for n, lease in enumerate(leases)))
    assert {run: last["type"] for run, (_, last) in (await store.ends()).items()} == {
        f"r{n}": str(n) for n in range(120)
    }
    await asyncio.gather(*(lease.release() for lease in leases))


@pytest.mark.parametrize("location", LASTING, indirect=True)
@pytest.mark.parametrize("ending", ["killed", "exits without closing"])
async def test_a_run_is_free_once_its_process_is_gone(location, connect, ending):
    store = connect()
    with subprocess.Popen([sys.executable, "-c", HOLDER, location], stdin=-1, stdout=-1, stderr=-1) as holder:
        assert holder.stdout.readline() == b"holding\n"
        assert await store.is_driven("r")
        if ending == "killed":
            holder.kill()
        assert holder.communicate(timeout=30)[1] == b""
    lease = await store.acquire("r")
    assert types(lease.history) == ["a"]
    await lease.release()
