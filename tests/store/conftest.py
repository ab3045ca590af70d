from pathlib import Path

import pytest

from agent.store.files import FileStore
from agent.store.sql import SqlStore
from agent.store.transient import TransientStore
from tests.support.postgres import store_location
from tests.support.stores import LASTING


@pytest.fixture(params=["memory", *LASTING])
def location(request, tmp_path):
    if request.param == "memory":
        yield None
        return
    with store_location(request.param, tmp_path) as location:
        yield location


@pytest.fixture
async def connect(location):
    """Opens the store again, as another process would."""
    opened, in_memory = [], TransientStore()

    def connect():
        opened.append(location and (SqlStore(location) if "://" in location else FileStore(Path(location))))
        return opened[-1] or in_memory

    yield connect
    for store in filter(None, opened):
        await store.close()
