import pytest

from agent.coding.checks import find_test_command, run_tests
from tests.support.projects import write


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


@pytest.fixture
def run(tmp_path):
    """Runs the tests of a working copy whose project is an empty folder, unless the test fills it."""
    project = write(tmp_path / "project", {})

    async def run(files, command=None, **options):
        folder = write(tmp_path / "copy", files)
        return await run_tests(folder, project, command or find_test_command(folder, project), **options)

    return run
