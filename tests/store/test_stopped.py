"""A process that is stopped in the middle of a write, as by Ctrl-Z."""

import os
import subprocess
import sys

import pytest

from agent.engine import runs
from agent.errors import StoreError
from agent.store import database, files
from tests.support.stores import LASTING, lines, types

WRITER = """
import asyncio, os, signal, sys
from agent.store import journal_file, sql_rows
from agent.wiring.parts import open_store

def then_stop(write):
    return lambda *arguments: (write(*arguments), signal.raise_signal(signal.SIGSTOP))

async def main():
    lease = await open_store(sys.argv[1]).create("stopped", ['{"type":"a"}'])
    journal_file._sync, sql_rows.insert = then_stop(journal_file._sync), then_stop(sql_rows.insert)
    await lease.append(['{"type":"b"}'])

asyncio.run(main())
"""


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_a_stopped_writer_holds_up_no_reader_and_only_the_writers_that_it_must(location, connect, monkeypatch):
    store = connect()
    await (await store.create("other", lines("a"))).release()
    with subprocess.Popen([sys.executable, "-c", WRITER, location]) as writer:
        try:
            assert os.WIFSTOPPED(os.waitpid(writer.pid, os.WUNTRACED)[1])
            monkeypatch.setattr(files, "WAIT_SECONDS", 0.1)
            monkeypatch.setattr(database, "SQLITE_WAIT_SECONDS", 0.1)
            reader = connect()
            assert [entry.run_id for entry in await runs.list_runs(reader)] == ["stopped", "other"]
            assert types(await reader.read("stopped"))[0] == "a" and await reader.is_driven("stopped")
            if location.startswith("sqlite"):
                with pytest.raises(StoreError, match=r"one process write at a time.*Ctrl-Z"):
                    await store.append("other", lines("b"), 1, ())
            else:
                await store.append("other", lines("b"), 1, ())
                await (await store.create("new", lines("a"))).release()
                await store.delete("other")
            if "://" not in location:
                with pytest.raises(StoreError, match=r"write to run stopped.*Ctrl-Z"):
                    await store.append("stopped", lines("answer"), 1, ())
        finally:
            writer.kill()
    assert await store.append("stopped", lines("answer"), 1, ())
