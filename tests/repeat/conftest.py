import pytest

from tests.support.monthly import open_office


@pytest.fixture
async def office(tmp_path, monkeypatch):
    async with open_office(tmp_path, monkeypatch) as office:
        office.say_yes()
        yield office
