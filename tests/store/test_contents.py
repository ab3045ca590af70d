"""A content is stored once and goes with its last run. A copy of a store never touches the original."""

import os
import shutil
from pathlib import Path

import pytest

from agent.engine import runs
from agent.store.files import FileStore
from tests.support.stores import LASTING, contents_of, execute, lines, types

CONTENT = b"salary 4711 " * 20_000


def copies(location):
    if "://" not in location:
        return len({path.stat().st_ino for path, content in contents_of(location).items() if content == CONTENT})
    tables = (f"SELECT 1 FROM journeyman_{table} WHERE length(content) > 0" for table in ("blobs", "contents"))
    return len(execute(location, " UNION ALL ".join(tables)))


async def add(store, run_id):
    digest = await store.put_blob(run_id, CONTENT)
    await (await store.create(run_id, lines("a"))).release()
    return digest


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_a_content_is_stored_once_and_goes_with_its_last_run(location, connect):
    [digest] = {await add(connect(), name) for name in "abc"}
    for name in "abc":
        assert copies(location) == 1 and await connect().get_blob("c", digest) == CONTENT
        await connect().delete(name)
    assert copies(location) == 0


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_a_delete_spares_a_run_that_is_being_created_and_clears_one_that_was_given_up(location, connect):
    await add(connect(), "old")
    starting, killed = connect(), connect()
    digest = await starting.put_blob("new", CONTENT)
    left = await killed.put_blob("never", b"left behind")
    await killed.close()
    await connect().delete("old")
    await (await starting.create("new", lines("a"))).release()
    assert await connect().get_blob("new", digest) == CONTENT
    assert await connect().get_blob("never", left) is None


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_a_new_run_is_not_given_a_damaged_copy(location, connect):
    digest = await add(connect(), "old")
    if "://" in location:
        execute(location, "UPDATE journeyman_contents SET content = substr(content, 2)")
    else:
        Path(location, "runs/old/blobs", digest).write_bytes(CONTENT[1:])
    assert await connect().get_blob("old", digest) is None
    await add(connect(), "new")
    assert await connect().get_blob("new", digest) == CONTENT


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
async def test_deleted_rows_leave_sqlites_files_while_others_have_them_open(connect, tmp_path):
    store, server = connect(), connect()
    await add(store, "r")
    await store.append("r", lines("salary 4711"), 1, ())
    await server.read("r")
    await store.delete("r")
    assert [path for path, content in contents_of(tmp_path).items() if b"salary 4711" in content] == []
    assert (tmp_path / "runs.db").stat().st_size < len(CONTENT)


@pytest.mark.parametrize("copy_file", [shutil.copy2, os.link])
async def test_nothing_done_in_a_copy_touches_the_original(tmp_path, copy_file):
    original = FileStore(tmp_path / "original")
    [digest] = {await add(original, name) for name in ("driven", "answered", "deleted")}
    await original.keep_summaries([run._replace(stamp="1", summary={}) for run in await original.newest(3)])
    before = contents_of(original.path)
    copy = FileStore(Path(shutil.copytree(original.path, tmp_path / "copy", copy_function=copy_file)))
    lease = await copy.acquire("driven")
    assert not await original.is_driven("driven") and await copy.is_driven("driven")
    await copy.append("driven", lines("answer"), 1, ())
    assert types(await lease.append(lines("z"))) == ["answer"]
    await lease.release()
    await copy.append("answered", lines("answer"), 1, ())
    await copy.keep_summaries([run._replace(stamp="2", summary={}) for run in await copy.newest(3)])
    await copy.delete("deleted")
    assert contents_of(original.path) == before
    shutil.rmtree(original.path)
    assert types(await copy.read("driven")) == ["a", "answer", "z"]
    assert await copy.get_blob(await runs.resolve(copy, "last"), digest) == CONTENT
