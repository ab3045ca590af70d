import pytest

from tests.support.workflows import Rig


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Rig(tmp_path / "store")
