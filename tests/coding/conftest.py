import pytest

from agent.engine.driver import Hooks
from agent.orchestrator.policy import YES, Policy
from tests.support.desk import open_desk
from tests.support.projects import write


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {})


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    hooks = Hooks(policy=Policy(YES, "--yes"))  # which must never answer a code review
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "storage"), hooks=hooks) as desk:
        yield desk
