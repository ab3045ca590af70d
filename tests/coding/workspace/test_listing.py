import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from agent.coding.workspace import listing
from agent.coding.workspace.listing import project_files, scan
from agent.errors import InputError
from tests.coding.apply_rig import write

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
NAMES = ["a", "b", "ab", "a.log", "b.py", "é x", "#c", "!d"]
GLOBS = ["a", "b", "*", "**", "a*", "*.log", "?", "[ab]", "[!a]*", "é x", "\\#c", "\\!d", "*.py"]


def git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True).stdout


def random_rules(rng):
    def line():
        glob = "/".join(rng.choices(GLOBS, k=rng.choice([1, 1, 1, 2, 2, 3])))
        return rng.choice(["", "", "", "/", "!", "!", "!/", "#"]) + glob + rng.choice(["", "", "", "/", " "])

    return rng.choice(["\n", "\r\n"]).join(line() for _ in range(rng.randint(1, 5)))


def grow(rng, folder, depth=0):
    folder.mkdir(exist_ok=True)
    for name in rng.sample(NAMES, 4):
        if depth < 3 and rng.random() < 0.4:
            grow(rng, folder / name, depth + 1)
        else:
            write(folder, {name: Path(".") if rng.random() < 0.1 else ""})
    if rng.random() < 0.5:
        write(folder, {".gitignore": random_rules(rng)})


@needs_git
@pytest.mark.parametrize("seed", range(int(os.environ.get("LISTING_SEEDS", 40))))
def test_it_lists_what_git_lists(tmp_path, seed):
    rng = random.Random(seed)
    grow(rng, tmp_path)
    everything = sorted(str(Path(parent, name)) for parent, _, files in os.walk(tmp_path) for name in files)
    without_git = project_files(tmp_path)
    git(tmp_path, "init", "-q", "--template=")

    def by_git(folder):
        return sorted(os.fsdecode(git(folder, "ls-files", "-coz", "--exclude-standard")).split("\0")[:-1])

    assert without_git == by_git(tmp_path)
    write(tmp_path, {".git/info/exclude": random_rules(rng)})
    inner = {name.split("/")[0] for name in by_git(tmp_path) if "/" in name}
    git(tmp_path, "--literal-pathspecs", "add", "-f", *rng.sample(everything, 2))
    for folder in (tmp_path, *(tmp_path / name for name in inner)):
        assert project_files(folder) == by_git(folder)


def test_environments_caches_secrets_and_skipped_folders_are_left_out(tmp_path):
    kept = [".env.example", "env/settings.py", "src/main.py"]
    left_out = [".env", "src/.env.local", "any/pyvenv.cfg", "any/lib/x.py", "web/node_modules/x.js", "storage/runs/j"]
    write(tmp_path, dict.fromkeys([*kept, *left_out, "src/__pycache__/main.pyc", ".git/HEAD"], ""))
    os.mkfifo(tmp_path / "pipe")
    assert sorted(name for name, _ in scan(tmp_path, [tmp_path / "storage"])) == kept


def test_the_rules_hold_without_git_installed_and_broken_ones_match_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    write(tmp_path, {".git/info/exclude": "*.tmp", ".gitignore": "\ufeff/app/out\n[z-a]\n!\nx\\\n[", "app/x": ""})
    write(tmp_path, {"app/out/a": "", "app/b.tmp": ""})
    assert project_files(tmp_path / "app") == ["x"]


def test_a_folder_that_its_repository_ignores_is_a_project_of_its_own(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".gitignore": "*", "code/app/main.py": ""})
    assert project_files(tmp_path / "code/app") == ["main.py"]


def test_a_worktree_has_its_repositorys_excludes(tmp_path):
    write(tmp_path, {"main/.git/info/exclude": "*.tmp", "main/.git/worktrees/w/commondir": "../..\n"})
    write(tmp_path, {"w/.git": "gitdir: ../main/.git/worktrees/w\n", "w/a.tmp": "", "w/a.py": ""})
    assert project_files(tmp_path / "w") == ["a.py"]


@needs_git
def test_a_repositorys_file_monitor_is_not_run(tmp_path):
    write(tmp_path, {".gitignore": "*.log", "a.log": "", "monitor": (f"#!/bin/sh\ntouch '{tmp_path}/ran'\n", 0o755)})
    git(tmp_path, "init", "-q", "--template=")
    git(tmp_path, "add", "-f", "a.log")
    git(tmp_path, "config", "core.fsmonitor", str(tmp_path / "monitor"))
    assert "a.log" in project_files(tmp_path)
    assert not (tmp_path / "ran").exists()
    git(tmp_path, "ls-files")
    assert (tmp_path / "ran").exists()


def test_too_much_is_refused_with_the_fix(tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys("abc", ""))
    os.truncate(tmp_path / "a", listing.MOST_BYTES + 1)
    with pytest.raises(InputError, match=r"more than 4 GiB.*--project"):
        project_files(tmp_path)
    os.truncate(tmp_path / "a", 0)
    monkeypatch.setattr(listing, "MOST_ENTRIES", 2)
    with pytest.raises(InputError, match="more than 2 files"):
        project_files(tmp_path)
    with pytest.raises(InputError, match="cannot be read"):
        project_files(tmp_path / "absent")
