import os

import pytest

from tests.coding.git.repositories import Repository


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Git sees none of this machine's settings, and no repository above the test's folder."""
    for name in [name for name in os.environ if name.startswith("GIT_")] + ["XDG_CONFIG_HOME", "EMAIL"]:
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(
        "[user]\nname = Ada\nemail = ada@example.com\nuseConfigOnly = true\n[init]\ndefaultBranch = main\n"
    )
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    return folder


@pytest.fixture
def unborn(tmp_path):
    return Repository.create(tmp_path / "repo")


@pytest.fixture
def repo(unborn):
    unborn.commit("Start", {"a.txt": unborn.LINES, "b.txt": unborn.LINES})
    return unborn
