import gc
from contextlib import asynccontextmanager

import pytest

from agent.errors import InputError, StoreError
from agent.store.sql import SqlStore
from tests.support.postgres import Cut, CuttingRelay, postgres_url


async def test_a_drop_at_any_point_of_connecting_is_one_error_and_logs_nothing(caplog):
    with postgres_url() as url:
        for number in range(1, 25):
            with CuttingRelay(url, Cut("reply", number, stays_down=True)) as relay:
                store = SqlStore(relay.url)
                with pytest.raises(StoreError, match="Cannot use the database"):
                    await store.init()
                await store.close()
        gc.collect()  # a connection that was left open complains only now
    assert caplog.text == ""


@pytest.mark.parametrize("unless", [(), ("b",)])
async def test_an_append_whose_commit_goes_unanswered_is_made_once_and_succeeds(unless):
    async with store_that_misses_its_first_commit() as store:
        assert await store.append("r", ['{"type":"b"}', '{"type":"c"}'], 1, unless)
        assert await store.read("r") == [{"type": "a"}, {"type": "b"}, {"type": "c"}]


async def test_a_delete_whose_commit_goes_unanswered_succeeds():
    async with store_that_misses_its_first_commit() as store:
        await store.delete("r")
        assert await store.run_ids() == []
        with pytest.raises(InputError, match="no run"):
            await store.delete("r")


@asynccontextmanager
async def store_that_misses_its_first_commit():
    with postgres_url() as url, CuttingRelay(url, Cut("commit", 1)) as relay:
        direct, store = SqlStore(url), SqlStore(relay.url)
        await (await direct.create("r", ['{"type":"a"}'])).release()
        await direct.close()
        yield store
        await store.close()
        assert relay.has_cut
