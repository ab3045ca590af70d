import random

import pytest

from agent.coding.git.patch import patch
from agent.coding.workspace.changes import Loaded
from agent.coding.workspace.file_state import LINK, Version, read
from agent.errors import InputError
from tests.coding.git.repositories import Repository

NAMES = ["a b.txt", 'say "hi"', "it's", "café/naïve.py", "-rf", ":(top)x", "*", "tab\there", "new\nline", "back\\slash"]
PIECES = [
    b"one\n",
    b"two\r\n",
    b"\n",
    b"caf\xe9\n",
    b"no end",
    b"space \n",
    b"-- a\n",
    b"\\ No newline\n",
    b"\r",
    b"\0",
]
EVERY_KIND = [
    Loaded("new.txt", None, Version(b"new\n")),
    Loaded("gone.txt", Version(b"gone\n"), None),
    Loaded("new empty", None, Version(b"")),
    Loaded("gone empty", Version(b""), None),
    Loaded("picture.png", Version(b"\x89PNG\0one"), Version(b"\x89PNG\0two")),
    Loaded("run.sh", Version(b"ls\n"), Version(b"ls\n", 0o755)),
    Loaded("link", Version(b"one", LINK), Version(b"two", LINK)),
    Loaded("now a link", Version(b"text\n"), Version(b"new.txt", LINK)),
    Loaded("dos.txt", Version(b"a\r\nb\r\n"), Version(b"a\r\nc\r\n")),
    Loaded("latin.txt", Version(b"caf\xe9"), Version(b"th\xe9")),
    Loaded("module", Version(b"a file\n"), None),
    Loaded("module/part.py", None, Version(b"now a folder\n")),
]


def assert_round_trip(project, changes):
    project.write({one.path: one.before for one in changes if one.before})
    project.git("apply", feed=patch(project.folder, changes))
    for path, _, after in changes:
        found = read(project.folder, path)
        assert (found and (found.content, found.mode & 0o170100)) == (after and (after.content, after.mode & 0o170100))


@pytest.mark.parametrize("where", ["top", "subfolder", "no repository", "sha256", "worktree"])
def test_git_apply_gives_the_after_side(repo, tmp_path, where):
    folder = {"top": repo.folder, "subfolder": repo.folder / "sub földer" / "app"}.get(where, tmp_path / "other")
    if where == "sha256":
        Repository.create(folder, "--object-format=sha256")
    if where == "worktree":
        repo.git("worktree", "add", str(folder))
    folder.mkdir(parents=True, exist_ok=True)
    assert_round_trip(Repository(folder), EVERY_KIND)


def random_version(rng):
    kind = rng.random()
    if kind < 0.15:
        return None
    if kind < 0.25:
        return Version(rng.choice([b"there", b"../caf\xc3\xa9"]), LINK)
    return Version(b"".join(rng.choices(PIECES, [5] * 9 + [1], k=rng.randint(0, 12))), rng.choice([0o644, 0o755]))


@pytest.mark.parametrize("seed", range(10))
def test_random_changes_make_the_round_trip(unborn, seed):
    rng = random.Random(seed)
    assert_round_trip(unborn, [Loaded(name, random_version(rng), random_version(rng)) for name in NAMES])


def test_the_users_settings_do_not_reach_the_patch(repo, home):
    plain = patch(repo.folder, EVERY_KIND)
    settings = {"diff.noprefix": "true", "diff.external": "false", "color.ui": "always", "core.autocrlf": "input"}
    for name, value in (settings | {"core.abbrev": "20"}).items():
        repo.git("config", "--global", name, value)
    Repository(home).write({".config/git/attributes": b"* -diff\n"})
    assert patch(repo.folder, EVERY_KIND) == plain
    assert_round_trip(repo, EVERY_KIND)


def test_a_crlf_checkout_takes_the_patch(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.commit("Add", {"dos.txt": b"a\r\nb\r\n"})
    assert_round_trip(repo, [Loaded("dos.txt", Version(b"a\r\nb\r\n"), Version(b"a\r\nc\r\n"))])


def test_a_name_that_git_refuses_is_not_dropped_in_silence(unborn):
    with pytest.raises(InputError, match="git~1/x"):
        patch(unborn.folder, [Loaded("git~1/x", None, Version(b"x"))])


def test_without_git_the_error_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Install git"):
        patch(tmp_path, EVERY_KIND)
