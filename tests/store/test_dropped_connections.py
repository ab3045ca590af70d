import gc

import pytest

from agent.errors import StoreError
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
